//! The `upload` and `download` rows.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use anyhow::{Result, ensure};
use remgpu_client::{Blocking, Context};

use crate::{Bench, median_seconds};

const RUNS: usize = 5;

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    if !bench.wants("upload") && !bench.wants("download") {
        return Ok(());
    }
    let sent = random_bytes(bench.vector_bytes);
    let (rates, tcp) = (rates(&bench.gpu, &sent)?, rate(&sent, raw_tcp_seconds(&sent)?));
    for (name, rate) in ["upload", "download"].into_iter().zip(rates) {
        if bench.wants(name) {
            bench.record(name, "GB/s", rate, &[("tcp", Some(tcp))]);
        }
    }
    Ok(())
}

pub(crate) fn random_bytes(len: usize) -> Vec<u8> {
    let mut bytes = vec![0u8; len];
    fastrand::Rng::with_seed(5).fill(&mut bytes);
    bytes
}

fn rate(data: &[u8], seconds: f64) -> f64 {
    data.len() as f64 / seconds / 1e9
}

/// GB/s up, and down.
pub(crate) fn rates(gpu: &Context, sent: &[u8]) -> Result<[f64; 2]> {
    let (mut buffer, mut received) = (gpu.zeros::<u8>(sent.len()).wait()?, vec![0u8; sent.len()]);
    let up = median_seconds(RUNS, || Ok(gpu.write(&mut buffer, sent).wait()?))?;
    let down = median_seconds(RUNS, || Ok(gpu.read(&buffer, &mut received).wait()?))?;
    ensure!(sent == received, "the download differs from the upload");
    Ok([up, down].map(|seconds| rate(sent, seconds)))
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
