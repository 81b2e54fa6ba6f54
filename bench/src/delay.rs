//! The `delay/*` rows: how many round trips some work costs, through a proxy that lengthens each.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use remgpu_client::{Blocking, Run};

use crate::routines::alpha;
use crate::{Bench, Figure, median_seconds, open, random, reference};

const CALLS: usize = 1000;
const RUNS: usize = 21;
/// A sleep can overrun by about this much, so the end of a delay is spun through.
const SLEEP_ERROR: Duration = Duration::from_micros(200);

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    for millis in [1, 10] {
        let names = ["pipelined", "graph"].map(|work| format!("delay/{work}/{millis}ms"));
        if bench.plan.endpoint.own.is_none() || !names.iter().any(|name| bench.wants(name)) {
            continue;
        }
        let delay = Duration::from_millis(millis);
        let without = seconds(bench, Duration::ZERO)?;
        let with = seconds(bench, delay)?;
        for (name, (without, with)) in names.iter().zip(without.into_iter().zip(with)) {
            if bench.wants(name) {
                bench.record(
                    name,
                    "trips",
                    with.map(|with| (with - without.median) / delay.as_secs_f64()),
                    &[("ideal", Some(1.0.into()))],
                );
            }
        }
    }
    Ok(())
}

/// For the calls pipelined and then awaited, and for as many iterations of a graph.
fn seconds(bench: &Bench<'_>, delay: Duration) -> Result<[Figure; 2]> {
    let endpoint = &bench.plan.endpoint;
    let host_x = random::<f32>(64, 1);
    let gpu = open(
        &proxy(endpoint.url.trim_start_matches("http://"), delay)?,
        &endpoint.credentials,
        bench.plan.options.clone(),
    )?;
    let x = gpu.upload(&host_x).wait()?;
    let mut y = gpu.zeros(host_x.len()).wait()?;
    let graph = gpu.new_graph();
    graph.steps().axpy(alpha::<f32>(), &x, &mut y).wait()?;
    let graph = graph.build().wait()?;
    let pipelined = median_seconds(RUNS, || {
        (0..CALLS).try_for_each(|_| gpu.axpy(alpha::<f32>(), &x, &mut y).wait())?;
        Ok(gpu.synchronize().wait()?)
    })?;
    let found = gpu.download(&y).wait()?;
    reference::check_saxpys(&host_x, &[0.0; 64], CALLS * (RUNS + 1), &found)?;
    let replayed = median_seconds(RUNS, || {
        Ok(gpu.run_graph(&graph, Run::times(CALLS as u64)).wait().map(drop)?)
    })?;
    reference::check_saxpys(&host_x, &found, CALLS * (RUNS + 1), &gpu.download(&y).wait()?)?;
    gpu.close().wait()?;
    Ok([pipelined, replayed])
}

/// Relays one connection, and adds `delay` to each round trip. Returns its URL.
fn proxy(address: &str, delay: Duration) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let server = TcpStream::connect(address)?;
    let url = format!("http://{}", listener.local_addr()?);
    thread::spawn(move || -> Result<()> {
        let (client, _) = listener.accept()?;
        thread::scope(|scope| {
            scope.spawn(|| relay(&client, &server, delay / 2));
            relay(&server, &client, delay / 2)
        })
    });
    Ok(url)
}

fn relay(mut from: &TcpStream, mut to: &TcpStream, delay: Duration) -> Result<()> {
    let (sink, in_flight) = mpsc::channel::<(Instant, Vec<u8>)>();
    let mut buffer = vec![0; 1 << 16];
    to.set_nodelay(true)?;
    thread::scope(|scope| {
        scope.spawn(move || {
            for (due, data) in in_flight {
                thread::sleep(due.saturating_duration_since(Instant::now() + SLEEP_ERROR));
                while Instant::now() < due {
                    thread::yield_now();
                }
                to.write_all(&data)?;
            }
            to.shutdown(Shutdown::Both)
        });
        while let read @ 1.. = from.read(&mut buffer)? {
            sink.send((Instant::now() + delay, buffer[..read].into()))?;
        }
        drop(sink);
        Ok(())
    })
}
