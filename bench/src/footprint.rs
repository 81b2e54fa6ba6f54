//! What the server's process takes of its host: `transfer-memory` and `idle-cpu`.

use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context as _, Result, ensure};
use remgpu_client::{Blocking, DeviceType};

use crate::Bench;
use crate::latency::round_trip_micros;
use crate::transfer::random_bytes;

const IDLE: Duration = Duration::from_secs(10);
/// Linux gives a process's times in these, whatever its own clock.
const TICKS_PER_SECOND: f64 = 100.0;

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    let Some(pid) = bench.plan.endpoint.own.as_ref().map(|own| own.pid) else { return Ok(()) };
    // A CPU device's buffers are themselves the server's memory.
    let has_room = bench.gpu.device().total_memory_bytes / 16 > bench.vector_bytes as u64;
    if bench.wants("transfer-memory") && bench.gpu.device().r#type() != DeviceType::Cpu && has_room
    {
        let once = peak_mib(bench, pid, 1)?;
        let ten_times = peak_mib(bench, pid, 10)?;
        bench.record("transfer-memory", "MiB", ten_times.into(), &[("tenth", Some(once.into()))]);
    }
    if bench.wants("idle-cpu") {
        round_trip_micros(&bench.gpu)?;
        let before = cpu_seconds(pid)?;
        thread::sleep(IDLE);
        let percent = (cpu_seconds(pid)? - before) / IDLE.as_secs_f64() * 100.0;
        bench.record("idle-cpu", "%", percent.into(), &[]);
    }
    Ok(())
}

/// The server's peak resident memory during one upload and one download of this many vectors.
fn peak_mib(bench: &Bench<'_>, pid: u32, vectors: usize) -> Result<f64> {
    let part = random_bytes(bench.vector_bytes);
    let mut data = part.repeat(vectors);
    let gpu = &bench.gpu;
    let mut peak = 0f64;
    thread::scope(|scope| {
        let moving = scope.spawn(|| {
            let buffer = gpu.upload(&data).wait()?;
            data.fill(0);
            gpu.read(&buffer, &mut data).wait()
        });
        while !moving.is_finished() {
            peak = peak.max(resident_mib(pid)?);
            thread::sleep(Duration::from_millis(5));
        }
        anyhow::Ok(moving.join().ok().context("a transfer panicked")??)
    })?;
    ensure!(
        data.chunks(part.len()).all(|found| found == part),
        "the download differs from the upload"
    );
    gpu.free_cache().wait()?;
    Ok(peak)
}

fn resident_mib(pid: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let kib = status.lines().find_map(|line| {
        line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<f64>().ok()
    });
    Ok(kib.context("this host does not tell a process's memory")? / 1024.0)
}

fn cpu_seconds(pid: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let after_name = status.rsplit(')').next().unwrap_or_default();
    // utime and stime.
    let ticks = after_name
        .split_whitespace()
        .skip(11)
        .take(2)
        .map(str::parse::<f64>)
        .sum::<Result<f64, _>>()?;
    Ok(ticks / TICKS_PER_SECOND)
}
