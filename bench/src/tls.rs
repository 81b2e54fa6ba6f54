//! The `*-tls` rows: the same work on a second server that has TLS.

use anyhow::Result;
use remgpu_client::Context;

use crate::latency::{pipelined_micros, round_trip_micros};
use crate::transfer::{random_bytes, rates};
use crate::{Bench, open};

const ROWS: [(&str, &str); 4] = [
    ("round-trip-tls", "us"),
    ("pipelined-tls", "us"),
    ("upload-tls", "GB/s"),
    ("download-tls", "GB/s"),
];

pub(crate) fn run(bench: &mut Bench<'_>) -> Result<()> {
    if bench.plan.endpoint.own.is_none() || !ROWS.iter().any(|(name, _)| bench.wants(name)) {
        return Ok(());
    }
    let endpoint = (bench.plan.start_with_tls)()?;
    let sent = random_bytes(bench.vector_bytes);
    let measure = |gpu: &Context| -> Result<_> {
        let [up, down] = rates(gpu, &sent)?;
        Ok([round_trip_micros(gpu)?, pipelined_micros(gpu, None)?, up, down])
    };
    let plain = measure(&bench.gpu)?;
    let secure = measure(&open(&endpoint.url, &endpoint.credentials, bench.plan.options.clone())?)?;
    for ((name, unit), (value, plain)) in ROWS.into_iter().zip(secure.into_iter().zip(plain)) {
        if bench.wants(name) {
            bench.record(name, unit, value, &[("plain", Some(plain))]);
        }
    }
    Ok(())
}
