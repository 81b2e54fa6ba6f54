//! Copies between a caller's slice and a transfer's messages.
//!
//! Only the caller's own thread can lend its slice, and one core copies no more than about 5 GB/s.
//! So it hands a few chunks at a time to helpers, and waits for them.

use std::sync::OnceLock;

use bytes::Bytes;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use remgpu_proto::wire::MAX_INLINE_BYTES;

use crate::net::fork::PerProcess;
use crate::{Error, Result};

const AT_ONCE: usize = 4;

/// Not rayon's global pool, which the program may keep busy. A small host has no cores to spare.
fn helpers() -> Option<&'static ThreadPool> {
    static HELPERS: PerProcess<OnceLock<Option<ThreadPool>>> = PerProcess::new();
    if remgpu_reactor::cores() < 2 * AT_ONCE {
        return None;
    }
    let pool = ThreadPoolBuilder::new().num_threads(AT_ONCE).thread_name(|_| "remgpu-copy".into());
    HELPERS.get().get_or_init(|| pool.build().ok()).as_ref()
}

fn copy_each<J: Send, R: Send>(jobs: Vec<J>, copy: impl Fn(J) -> R + Send + Sync) -> Vec<R> {
    match helpers() {
        Some(helpers) if jobs.len() > 1 => {
            helpers.install(|| jobs.into_par_iter().map(copy).collect())
        }
        _ => jobs.into_iter().map(copy).collect(),
    }
}

/// The data as chunks, which are made as they are asked for.
pub(super) fn split(data: &[u8]) -> impl Iterator<Item = Bytes> {
    data.chunks(AT_ONCE * MAX_INLINE_BYTES)
        .flat_map(|some| copy_each(some.chunks(MAX_INLINE_BYTES).collect(), Bytes::copy_from_slice))
}

/// Fills a slice from its start.
pub(super) struct Joiner<'a> {
    rest: &'a mut [u8],
    waiting: Vec<(&'a mut [u8], Bytes)>,
}

impl<'a> Joiner<'a> {
    pub fn new(data: &'a mut [u8]) -> Self {
        Self { rest: data, waiting: Vec::new() }
    }

    pub fn push(&mut self, chunk: Bytes) -> Result<()> {
        self.waiting.push((
            self.rest.split_off_mut(..chunk.len()).ok_or_else(Error::malformed_reply)?,
            chunk,
        ));
        if self.waiting.len() == AT_ONCE || self.is_full() {
            copy_each(std::mem::take(&mut self.waiting), |(to, from)| to.copy_from_slice(&from));
        }
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        self.rest.is_empty()
    }
}
