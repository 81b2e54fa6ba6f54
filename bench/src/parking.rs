//! The `park/*` and `unpark/*` rows, on a server of their own whose cap leaves room for one context.
//!
//! Each is timed as a client feels it: the allocation that has the holder parked, and the holder's next read.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use remgpu_client::{Backend, Blocking, Buffer, Context};

use crate::transfer::random_bytes;
use crate::{Bench, Figure, open};

const SMALL_BYTES: usize = 1 << 20;
/// More than a worker holds of a card besides its buffers.
const WORKER_BYTES: usize = 2 << 30;
/// Lets the holder become idle, and the server free what the last move left.
const PAUSE: Duration = Duration::from_millis(1000);

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    if bench.plan.endpoint.own.is_none() {
        return Ok(());
    }
    let is_cuda = bench.gpu.device().backend() == Backend::Cuda;
    let vectors = if is_cuda { 8 } else { 1 };
    for (kind, is_isolated) in [("shared", false), ("isolated", true)] {
        let names = ["park", "unpark"].map(|row| format!("{row}/{kind}"));
        let is_offered = !is_isolated || is_cuda && bench.can("isolated");
        if !is_offered || !names.iter().any(|name| bench.wants(name)) {
            continue;
        }
        let data = random_bytes(bench.vector_bytes);
        let seconds = moves(bench, &data, vectors, is_isolated)?;
        let card = bench.local.as_mut().and_then(|local| local.cuda());
        let pageable = card.map(|card| card.pageable_seconds(&data, 5)).transpose()?;
        let gigabytes = data.len() as f64 / 1e9;
        for (index, name) in names.iter().enumerate() {
            if bench.wants(name) {
                let baseline = pageable.map(|both| both[index].map(|seconds| gigabytes / seconds));
                let rate = seconds[index].map(|seconds| vectors as f64 * gigabytes / seconds);
                bench.record(name, "GB/s", rate, &[("pageable", baseline)]);
            }
        }
    }
    Ok(())
}

/// The median seconds that it takes to park this many copies of the data, and to bring them back.
fn moves(bench: &Bench<'_>, data: &[u8], vectors: usize, is_isolated: bool) -> Result<[Figure; 2]> {
    let slack = if is_isolated { WORKER_BYTES } else { 0 };
    let server = (bench.plan.start_with_parking)((vectors * data.len() + slack) as u64)?;
    let options = bench.plan.options.clone();
    let rival = open(&server.url, &server.credentials, options.clone())?;
    let options = if is_isolated { options.isolated() } else { options };
    let holder = open(&server.url, &server.credentials, options)?;
    let held: Vec<_> =
        (0..vectors).map(|_| holder.upload(data).wait()).collect::<Result<_, _>>()?;
    let runs = if is_isolated { 1 } else { 3 };
    let cycle = |_| park_and_return(&holder, &held[0], &rival, slack + SMALL_BYTES);
    let (out, back) = (0..runs).map(cycle).collect::<Result<(Vec<_>, Vec<_>)>>()?;
    let mut found = vec![0; data.len()];
    for buffer in &held {
        holder.read(buffer, &mut found).wait()?;
        ensure!(found == data, "a buffer has changed while it was parked");
    }
    Ok([out, back].map(|seconds| Figure::of(seconds).expect("there are runs")))
}

fn park_and_return(
    holder: &Context,
    held: &Buffer<u8>,
    rival: &Context,
    wanted_bytes: usize,
) -> Result<(f64, f64)> {
    thread::sleep(PAUSE);
    let started = Instant::now();
    let wanted = rival.zeros::<u8>(wanted_bytes).wait()?;
    rival.synchronize().wait()?;
    let out = started.elapsed().as_secs_f64();
    ensure!(holder.info().wait()?.parked_bytes >= held.len() as u64, "the context was not parked");
    drop(wanted);
    rival.free_cache().wait()?;
    let started = Instant::now();
    holder.download(held.slice(..1)).wait()?;
    Ok((out, started.elapsed().as_secs_f64()))
}
