//! Measures a server through the public client, beside local baselines from the same run.
//!
//! Every row checks its result before it counts. docs/performance.md describes the method.
//!
//! This crate is a part of remgpu, and its API may change in any release.

mod delay;
mod echo;
mod figure;
mod footprint;
mod gemm;
mod isolated;
mod latency;
mod level1;
#[allow(unsafe_code)]
mod local;
mod memory;
mod parking;
mod reference;
mod routines;
mod sharing;
mod solver;
mod sweep;
mod tls;
mod transfer;

use std::any::Any;
use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Result, ensure};
use remgpu_client::{Blocking, Client, Context, ContextOptions, Credentials, Float};
use serde::Serialize;

use figure::{Figure, median, median_seconds, repeated};
pub use latency::first_local_result;
use local::Local;

/// A server, and the ways into it.
pub struct Endpoint {
    /// Its URL.
    pub url: String,
    /// Whom it measures as.
    pub credentials: Credentials,
    /// What only a server that the benchmark has started offers.
    pub own: Option<OwnServer>,
}

/// A server on this host that serves nobody else.
pub struct OwnServer {
    /// A tenant with three times the weight, for the rows that need two.
    pub heavy_tenant: Credentials,
    /// The URL of its Unix socket.
    pub unix_url: Option<String>,
    /// Its process.
    pub pid: u32,
    /// Stops it when dropped.
    pub guard: Box<dyn Any>,
}

/// What to measure.
pub struct Plan {
    /// Where.
    pub endpoint: Endpoint,
    /// Starts a second server of its own, which has TLS.
    pub start_with_tls: fn() -> Result<Endpoint>,
    /// Starts one that parks contexts at once, and serves this many bytes of each device.
    pub start_with_parking: fn(u64) -> Result<Endpoint>,
    /// The device and BLAS implementation.
    pub options: ContextOptions,
    /// Only rows whose names contain this.
    pub filter: String,
    /// The size of a large vector. By default 1 GiB, or a quarter of that on a CPU.
    pub vector_bytes: Option<usize>,
    /// Makes a command that, given a card's UUID, prints [`first_local_result`].
    pub fresh_process: fn() -> Result<Command>,
}

impl Plan {
    fn open(&self, options: ContextOptions) -> Result<Context> {
        open(&self.endpoint.url, &self.endpoint.credentials, options)
    }
}

/// A context on a connection of its own.
fn open(url: &str, credentials: &Credentials, options: ContextOptions) -> Result<Context> {
    Ok(Client::connect_with(url, credentials).wait()?.context(options).wait()?)
}

/// One measurement.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Row {
    pub name: String,
    pub unit: &'static str,
    pub value: f64,
    /// The range of its runs, without the lowest and the highest twentieth. A single run has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spread: Option<[f64; 2]>,
    pub baselines: BTreeMap<&'static str, f64>,
}

/// All measurements of one device.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Report {
    pub device: String,
    pub rows: Vec<Row>,
}

struct Bench<'a> {
    plan: &'a Plan,
    gpu: Context,
    /// For the rows that measure each call as a kernel of its own.
    unfused: Context,
    /// The same device without remgpu, if this host has it and a BLAS for it.
    local: Option<Box<dyn Local>>,
    vector_bytes: usize,
    on_row: &'a dyn Fn(&Row),
    rows: Vec<Row>,
}

/// Runs the plan, and shows each row to `on_row` as it is measured.
pub fn run(plan: &Plan, on_row: &dyn Fn(&Row)) -> Result<Report> {
    let gpu = plan.open(plan.options.clone())?;
    let is_cpu = gpu.device().r#type() == remgpu_client::DeviceType::Cpu;
    let vector_bytes = plan.vector_bytes.unwrap_or(if is_cpu { 1 << 28 } else { 1 << 30 });
    let local = local::open(gpu.device())?;
    let unfused = plan.open(plan.options.clone().without_fusion())?;
    let mut bench = Bench { plan, gpu, unfused, local, vector_bytes, on_row, rows: Vec::new() };
    level1::run(&mut bench)?;
    gemm::run(&mut bench)?;
    latency::run(&mut bench)?;
    solver::run(&mut bench)?;
    sweep::run(&mut bench)?;
    transfer::run(&mut bench)?;
    footprint::run(&mut bench)?;
    tls::run(&mut bench)?;
    delay::run(&mut bench)?;
    isolated::run(&mut bench)?;
    sharing::run(&mut bench)?;
    memory::run(&mut bench)?;
    parking::run(&mut bench)?;
    ensure!(!bench.rows.is_empty(), "no row's name contains {:?}", plan.filter);
    let device = bench.gpu.device().name.clone();
    [bench.gpu, bench.unfused].into_iter().try_for_each(|gpu| gpu.close().wait())?;
    Ok(Report { device, rows: bench.rows })
}

impl Bench<'_> {
    fn wants(&self, name: &str) -> bool {
        name.contains(&self.plan.filter)
    }

    fn can(&self, capability: &str) -> bool {
        self.gpu.device().capabilities.iter().any(|has| has == capability)
    }

    fn record(
        &mut self,
        name: &str,
        unit: &'static str,
        figure: Figure,
        baselines: &[(&'static str, Option<Figure>)],
    ) {
        let baselines =
            baselines.iter().filter_map(|&(name, figure)| Some((name, figure?.median))).collect();
        let row =
            Row { name: name.into(), unit, value: figure.median, spread: figure.spread, baselines };
        (self.on_row)(&row);
        self.rows.push(row);
    }
}

/// Parts between -1 and 1. Constant data would let a card run faster than real data does.
fn random<T: Float>(len: usize, seed: u64) -> Vec<T> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| T::from_parts(rng.f64() * 2.0 - 1.0, rng.f64() * 2.0 - 1.0)).collect()
}
