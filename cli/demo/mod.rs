//! Least squares on a famously ill-conditioned problem, using only nrm2, scal, dot and axpy.
//!
//! The data is J. W. Longley's (1967, public domain). It and the certified coefficients are as
//! in NIST's Statistical Reference Datasets.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use remgpu_client::{Blocking, Client, Context};

use crate::output;
use crate::own_server;
use crate::target::{self, DeviceArgs, Target};

const DATA: &str = include_str!("longley.csv");
const CERTIFIED: [(&str, f64); 7] = [
    ("constant", -3_482_258.634_595_82),
    ("GNPDEFL", 15.061_872_271_373_3),
    ("GNP", -0.035_819_179_292_591),
    ("UNEMP", -2.020_229_803_816_83),
    ("ARMED", -1.033_226_867_173_59),
    ("POP", -0.051_104_105_653_580_7),
    ("YEAR", 1_829.151_464_613_55),
];
const CERTIFIED_DIGITS: f64 = 15.0;
const REQUIRED_DIGITS: f64 = 10.0;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(server: &Target, args: Args) -> Result<()> {
    let rows: Vec<Vec<f64>> =
        csv::Reader::from_reader(DATA.as_bytes()).deserialize().collect::<Result<_, _>>()?;
    let column = |index: usize| rows.iter().map(|row| row[index]).collect();
    let mut columns = vec![vec![1.0; rows.len()]];
    columns.extend((1..CERTIFIED.len()).chain([0]).map(column));

    let endpoint = own_server::endpoint(server, &["--max-workers", "0"])?;
    let client = Client::connect_with(&endpoint.url, &endpoint.credentials).wait()?;
    let (device, fitted) = target::with_context(&client, args.device.options(), |gpu| {
        Ok((gpu.device().name.clone(), least_squares(gpu, &columns)?))
    })?;

    let digits = |index: usize| {
        let error = (fitted[index] / CERTIFIED[index].1 - 1.0).abs();
        if error.is_nan() { 0.0 } else { (-error.log10()).min(CERTIFIED_DIGITS) }
    };
    writeln!(
        io::stdout(),
        "Longley's regression of US employment, solved over gRPC on {device}\n"
    )?;
    let table = CERTIFIED.iter().enumerate().map(|(index, (term, certified))| {
        [
            term.to_string(),
            format!("{:21.14e}", fitted[index]),
            format!("{certified:21.14e}"),
            format!("{:.1}", digits(index)),
        ]
    });
    output::table(["TERM", "FITTED", "NIST CERTIFIED", "DIGITS"], table)?;
    let least = (0..CERTIFIED.len()).map(digits).fold(f64::MAX, f64::min).floor();
    ensure!(least >= REQUIRED_DIGITS, "a coefficient has only {least} correct digits");
    Ok(writeln!(io::stdout(), "\nEvery coefficient matches to {least} digits or more.")?)
}

/// Modified Gram-Schmidt on the predictors and, in the last column, the response.
fn least_squares(gpu: &Context, columns: &[Vec<f64>]) -> Result<Vec<f64>> {
    let mut q =
        columns.iter().map(|column| gpu.upload(column).wait()).collect::<Result<Vec<_>, _>>()?;
    let unknowns = columns.len() - 1;
    let mut r = vec![vec![0.0; unknowns + 1]; unknowns];
    for (k, row) in r.iter_mut().enumerate() {
        let (done, later) = q.split_at_mut(k + 1);
        let pivot = &mut done[k];
        row[k] = gpu.nrm2(&*pivot).wait()?;
        gpu.scal(1.0 / row[k], &mut *pivot).wait()?;
        for (column, entry) in later.iter_mut().zip(&mut row[k + 1..]) {
            *entry = gpu.dot(&*pivot, &*column).wait()?;
            gpu.axpy(-*entry, &*pivot, column).wait()?;
        }
    }
    let mut solution = vec![0.0; unknowns];
    for (k, row) in r.iter().enumerate().rev() {
        let known: f64 = (k + 1..unknowns).map(|j| row[j] * solution[j]).sum();
        solution[k] = (row[unknowns] - known) / row[k];
    }
    Ok(solution)
}
