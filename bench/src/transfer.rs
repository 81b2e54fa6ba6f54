//! The `upload` and `download` rows.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use anyhow::{Result, ensure};
use remgpu_client::Blocking;

use crate::{Bench, median_seconds};

const RUNS: usize = 5;

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    if !bench.wants("upload") && !bench.wants("download") {
        return Ok(());
    }
    let (gpu, bytes) = (bench.gpu.clone(), bench.vector_bytes);
    let (mut sent, mut received) = (vec![0u8; bytes], vec![0u8; bytes]);
    fastrand::Rng::with_seed(5).fill(&mut sent);
    let mut buffer = gpu.zeros::<u8>(bytes).wait()?;
    let up = median_seconds(RUNS, || Ok(gpu.write(&mut buffer, &sent).wait()?))?;
    let down = median_seconds(RUNS, || Ok(gpu.read(&buffer, &mut received).wait()?))?;
    ensure!(sent == received, "the download differs from the upload");

    let rate = |seconds: f64| bytes as f64 / seconds / 1e9;
    let tcp = rate(raw_tcp_seconds(&sent)?);
    for (name, seconds) in [("upload", up), ("download", down)] {
        if bench.wants(name) {
            bench.record(name, "GB/s", rate(seconds), &[("tcp", Some(tcp))]);
        }
    }
    Ok(())
}

/// One loopback stream into a small buffer that stays in cache: the best that a socket can do.
fn raw_tcp_seconds(data: &[u8]) -> Result<f64> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let sender = TcpStream::connect(listener.local_addr()?)?;
    let (mut receiver, mut buffer) = (listener.accept()?.0, vec![0; 1 << 20]);
    median_seconds(RUNS, || {
        thread::scope(|scope| {
            scope.spawn(|| (&sender).write_all(data));
            let mut parts = data.chunks(buffer.len());
            Ok(parts.try_for_each(|part| receiver.read_exact(&mut buffer[..part.len()]))?)
        })
    })
}
