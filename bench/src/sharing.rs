//! The rows of two tenants on one device: `neighbour` and `fair-share`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use parking_lot::Mutex;
use remgpu_client::array::Function;
use remgpu_client::{Blocking, Context, Credentials};

use crate::gemm::Product;
use crate::latency::round_trip_p99_micros;
use crate::{Bench, Figure, open, random};

const SETTLE: Duration = Duration::from_millis(500);
/// How long the heavy tenant is timed with no neighbour.
const ALONE: Duration = Duration::from_millis(1500);
const MOST_TRIES: usize = 10;
const WINDOW: Duration = Duration::from_secs(4);
/// Calls between two events. A client keeps two such rounds in flight, so it never runs dry.
const ROUND: u64 = 8;

/// Queues one round of a neighbour's work.
type Round<'a> = Box<dyn FnMut() -> Result<()> + Send + 'a>;

/// A tenant that keeps a device full.
struct Load {
    gpu: Context,
    /// When each round ended.
    rounds: Mutex<Vec<Instant>>,
}

impl Load {
    fn open(bench: &Bench<'_>, credentials: &Credentials, is_isolated: bool) -> Result<Self> {
        // Fused, its calls would ask less of the card.
        let options = bench.plan.options.clone().without_fusion();
        let gpu = open(
            &bench.plan.endpoint.url,
            credentials,
            if is_isolated { options.isolated() } else { options },
        )?;
        Ok(Self { gpu, rounds: Mutex::default() })
    }

    fn product<'a>(
        &'a self,
        product: &'a Product<f64>,
    ) -> (Round<'a>, impl FnOnce() -> Result<()>) {
        (Box::new(|| product.queue(&self.gpu)), || product.check(&self.gpu))
    }

    /// saxpy and snrm2 in turn. y gains and loses x, so that the last norm checks every call.
    fn vectors(&self, bytes: usize) -> Result<(Round<'_>, impl FnOnce() -> Result<()>)> {
        let gpu = &self.gpu;
        let part = random::<f32>(1 << 16, 6);
        let host = part.repeat(bytes / size_of_val(&part[..]));
        let x = gpu.upload(&host).wait()?;
        let mut y = gpu.zeros::<f32>(host.len()).wait()?;
        let norm = gpu.zeros::<f32>(1).wait()?;
        let expected = gpu.nrm2(&x).wait()?;
        let seen = gpu.alias::<f32>(&norm, 0, &[]).wait()?;
        let round = move || {
            for alpha in [-1.0, 1.0].repeat(usize::try_from(ROUND)? / 4) {
                gpu.axpy(alpha, &x, &mut y).wait()?;
                if alpha < 0.0 {
                    gpu.nrm2_into(&y, norm.at(0)).wait()?;
                    gpu.nrm2_into(&y, norm.at(0)).wait()?;
                }
            }
            Ok(())
        };
        let check = move || {
            let found = gpu.download(&seen).wait()?[0];
            ensure!(found == expected, "a neighbour's norm is {found}, not {expected}");
            Ok(())
        };
        Ok((Box::new(round), check))
    }

    /// An expression that the server has never seen, so often that it earns a kernel of its own.
    /// Each takes the larger or the smaller of x and x, so all give x.
    fn new_expressions(&self, bytes: usize) -> Result<(Round<'_>, impl FnOnce() -> Result<()>)> {
        let host = random::<f32>(bytes / 64, 7);
        let x = self.gpu.array(&host, &[host.len()]).wait()?;
        let result = self.gpu.adopt(self.gpu.zeros::<f32>(host.len()).wait()?);
        let seen = result.clone();
        let mut number = 0u32;
        let round = move || {
            number += 1;
            let choose = |bit: u32| match number >> bit & 1 {
                0 => Function::Minimum,
                _ => Function::Maximum,
            };
            for _ in 0..ROUND {
                let chain = (0..16).try_fold(x.clone(), |value, bit| value.binary(choose(bit), &x));
                result.assign(chain?)?;
            }
            Ok(())
        };
        let check = move || {
            ensure!(seen.to_vec::<f32>().wait()? == host, "a neighbour's expression is wrong");
            Ok(())
        };
        Ok((Box::new(round), check))
    }

    /// What `measure` gives, and the rounds a second meanwhile. Only whole rounds count, so on a slow
    /// device it measures again until there is one.
    fn rate_during<T>(&self, mut measure: impl FnMut() -> Result<T>) -> Result<(T, Figure)> {
        let before = self.rounds.lock().len();
        for _ in 0..MOST_TRIES {
            let measured = measure()?;
            let rounds = self.rounds.lock();
            if let [first, .., last] = rounds[before..] {
                let whole_rounds = rounds.len() - before - 1;
                return Ok((measured, (whole_rounds as f64 / (last - first).as_secs_f64()).into()));
            }
        }
        bail!("the heavy tenant has finished no round; try a smaller --vector-size")
    }

    fn saturate(&self, mut round: Round<'_>, is_done: &AtomicBool) -> Result<()> {
        let mut in_flight = None;
        while !is_done.load(Ordering::Relaxed) {
            round()?;
            if let Some(earlier) = in_flight.replace(self.gpu.event().wait()?) {
                self.gpu.wait_for_events(&[&earlier]).wait()?;
                self.rounds.lock().push(Instant::now());
            }
        }
        Ok(self.gpu.synchronize().wait()?)
    }
}

/// Measures while each load runs its rounds.
fn beside<T>(loads: Vec<(&Load, Round<'_>)>, measure: impl FnOnce() -> Result<T>) -> Result<T> {
    let is_done = &AtomicBool::new(false);
    thread::scope(|scope| {
        let threads: Vec<_> = loads
            .into_iter()
            .map(|(load, round)| scope.spawn(move || load.saturate(round, is_done)))
            .collect();
        thread::sleep(SETTLE);
        let measured = measure();
        is_done.store(true, Ordering::Relaxed);
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().map_err(|_| anyhow!("a neighbour panicked"))?)
            .and(measured)
    })
}

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    let Some(heavy) = bench.plan.endpoint.own.as_ref().map(|own| &own.heavy_tenant) else {
        return Ok(());
    };
    let can_isolate = bench.can("isolated");
    if bench.wants("neighbour-gemm") && bench.can("blas.matrix") {
        let load = Load::open(bench, heavy, false)?;
        let product = Product::<f64>::new(&load.gpu, bench.vector_bytes)?;
        neighbour(bench, "neighbour-gemm", &load, load.product(&product))?;
    }
    for (name, is_isolated) in [("neighbour", false), ("neighbour-isolated", true)] {
        if bench.wants(name) && (can_isolate || !is_isolated) {
            let load = Load::open(bench, heavy, is_isolated)?;
            let work = load.vectors(bench.vector_bytes)?;
            neighbour(bench, name, &load, work)?;
        }
    }
    if bench.wants("neighbour-expressions") {
        let load = Load::open(bench, heavy, false)?;
        let work = load.new_expressions(bench.vector_bytes)?;
        neighbour(bench, "neighbour-expressions", &load, work)?;
    }
    for (name, isolated) in [
        ("fair-share", [false, false]),
        ("fair-share-heavy-isolated", [true, false]),
        ("fair-share-light-isolated", [false, true]),
    ] {
        if bench.wants(name) && (can_isolate || !isolated.contains(&true)) {
            let ratio = fair_share(
                [
                    Load::open(bench, heavy, isolated[0])?,
                    Load::open(bench, &bench.plan.endpoint.credentials, isolated[1])?,
                ],
                bench.vector_bytes,
            )?;
            bench.record(name, "x", ratio.into(), &[("ideal", Some(3.0.into()))]);
        }
    }
    Ok(())
}

fn neighbour(
    bench: &mut Bench<'_>,
    name: &str,
    load: &Load,
    (round, check): (Round<'_>, impl FnOnce() -> Result<()>),
) -> Result<()> {
    load.gpu.synchronize().wait()?;
    let alone = round_trip_p99_micros(&bench.gpu)?;
    let (micros, rate, rate_alone) = beside(vec![(load, round)], || {
        let ((), rate_alone) = load.rate_during(|| {
            thread::sleep(ALONE);
            Ok(())
        })?;
        let (micros, rate) = load.rate_during(|| round_trip_p99_micros(&bench.gpu))?;
        Ok((micros, rate, rate_alone))
    })?;
    check()?;
    bench.record(name, "us", micros, &[("alone", Some(alone))]);
    bench.record(&format!("{name}/heavy"), "1/s", rate, &[("alone", Some(rate_alone))]);
    Ok(load.gpu.clone().close().wait()?)
}

fn fair_share([heavy, light]: [Load; 2], bytes: usize) -> Result<f64> {
    let (heavy_round, heavy_check) = heavy.vectors(bytes)?;
    let (light_round, light_check) = light.vectors(bytes)?;
    let counts = || [&heavy, &light].map(|load| load.rounds.lock().len() as f64);
    let ratio = beside(vec![(&heavy, heavy_round), (&light, light_round)], || {
        let before = counts();
        let started = Instant::now();
        // A slow device needs longer for the count to mean something.
        while started.elapsed() < WINDOW
            || counts()[1] - before[1] < 50.0 && started.elapsed() < 10 * WINDOW
        {
            thread::sleep(Duration::from_millis(10));
        }
        let after = counts();
        Ok((after[0] - before[0]) / (after[1] - before[1]))
    })?;
    heavy_check().and(light_check())?;
    [&heavy, &light].into_iter().try_for_each(|load| load.gpu.clone().close().wait())?;
    Ok(ratio)
}
