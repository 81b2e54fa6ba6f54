//! The `upload` and `download` rows, over TCP and through shared memory.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use remgpu_client::{Blocking, Context};

use crate::latency::round_trip_p99_micros;
use crate::{Bench, Figure, median_seconds, open};

const RUNS: usize = 5;

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    over_tcp(bench)?;
    beside_upload(bench)?;
    through_shared_memory(bench)
}

/// The 99th percentile of a round trip, while another queue of its context uploads.
fn beside_upload(bench: &mut Bench<'_>) -> Result<()> {
    const NAME: &str = "round-trip-beside-upload";
    if !bench.wants(NAME) {
        return Ok(());
    }
    let queue = bench.gpu.queue().wait()?;
    let sent = random_bytes(bench.vector_bytes);
    let is_done = AtomicBool::new(false);
    let mut buffer = queue.zeros::<u8>(sent.len()).wait()?;
    let alone = round_trip_p99_micros(&bench.gpu)?;
    let micros = thread::scope(|scope| {
        let uploads = scope.spawn(|| {
            while queue
                .write(&mut buffer, &sent)
                .wait()
                .map(|()| !is_done.load(Ordering::Relaxed))?
            {}
            anyhow::Ok(())
        });
        let micros = round_trip_p99_micros(&bench.gpu);
        is_done.store(true, Ordering::Relaxed);
        uploads.join().ok().context("an upload panicked")?.and(micros)
    })?;
    ensure!(queue.download(&buffer).wait()? == sent, "the download differs from the upload");
    bench.record(NAME, "us", micros, &[("alone", Some(alone))]);
    Ok(())
}

fn through_shared_memory(bench: &mut Bench<'_>) -> Result<()> {
    const NAMES: [&str; 3] = ["upload-shm", "download-shm", "register-shm"];
    let endpoint = &bench.plan.endpoint;
    let url = endpoint.own.as_ref().and_then(|own| own.unix_url.as_ref()).unwrap_or(&endpoint.url);
    if !url.starts_with("unix:") || !NAMES.iter().any(|name| bench.wants(name)) {
        return Ok(());
    }
    let gpu = open(url, &endpoint.credentials, bench.plan.options.clone())?;
    let sent = random_bytes(bench.vector_bytes);
    let mut buffer = gpu.zeros::<u8>(sent.len()).wait()?;
    let started = Instant::now();
    let mut shared = gpu.shared_memory::<u8>(sent.len()).wait()?;
    let millis = started.elapsed().as_secs_f64() * 1e3;
    shared.copy_from_slice(&sent);
    let up = median_seconds(2 * RUNS, || Ok(gpu.write_shared(&mut buffer, &shared, 0).wait()?))?;
    shared.fill(0);
    let down = median_seconds(2 * RUNS, || Ok(gpu.read_shared(&buffer, &mut shared, 0).wait()?))?;
    ensure!(*shared == sent, "the download differs from the upload");
    gpu.close().wait()?;
    let pinned = bench
        .local
        .as_mut()
        .and_then(|local| local.cuda())
        .map(|local| local.pinned_seconds(&sent, 2 * RUNS))
        .transpose()?;
    for (index, seconds) in [up, down].into_iter().enumerate() {
        if bench.wants(NAMES[index]) {
            bench.record(
                NAMES[index],
                "GB/s",
                rate(&sent, seconds),
                &[("pinned", pinned.map(|seconds| rate(&sent, seconds[index])))],
            );
        }
    }
    if bench.wants(NAMES[2]) {
        bench.record(NAMES[2], "ms", millis.into(), &[]);
    }
    Ok(())
}

fn over_tcp(bench: &mut Bench<'_>) -> Result<()> {
    if !bench.wants("upload") && !bench.wants("download") {
        return Ok(());
    }
    let sent = random_bytes(bench.vector_bytes);
    let rates = rates(&bench.gpu, &sent)?;
    let tcp = rate(&sent, raw_tcp_seconds(&sent)?);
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

fn rate(data: &[u8], seconds: Figure) -> Figure {
    seconds.map(|seconds| data.len() as f64 / seconds / 1e9)
}

/// GB/s up, and down.
pub(crate) fn rates(gpu: &Context, sent: &[u8]) -> Result<[Figure; 2]> {
    let mut buffer = gpu.zeros::<u8>(sent.len()).wait()?;
    let mut received = vec![0u8; sent.len()];
    let up = median_seconds(RUNS, || Ok(gpu.write(&mut buffer, sent).wait()?))?;
    let down = median_seconds(RUNS, || Ok(gpu.read(&buffer, &mut received).wait()?))?;
    ensure!(sent == received, "the download differs from the upload");
    Ok([up, down].map(|seconds| rate(sent, seconds)))
}

/// One loopback stream into a small buffer that stays in cache: the best that a socket can do.
fn raw_tcp_seconds(data: &[u8]) -> Result<Figure> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let sender = TcpStream::connect(listener.local_addr()?)?;
    let mut receiver = listener.accept()?.0;
    let mut buffer = vec![0; 1 << 20];
    median_seconds(RUNS, || {
        thread::scope(|scope| {
            scope.spawn(|| (&sender).write_all(data));
            let mut parts = data.chunks(buffer.len());
            Ok(parts.try_for_each(|part| receiver.read_exact(&mut buffer[..part.len()]))?)
        })
    })
}
