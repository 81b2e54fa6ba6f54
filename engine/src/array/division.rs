//! How a pass is divided among threads. For reductions this fixes the order of sums, so it depends
//! only on the device and on extents: never on strides, or on the expression.

use serde::{Deserialize, Serialize};

use crate::description::{Description, DeviceKind};

/// About this many threads keep any device busy.
const ENOUGH_THREADS: u64 = 1 << 20;
/// Threads that read adjacent elements together.
const WARP: u64 = 32;

/// The threads in a block. A device without blocks has 1.
pub(crate) fn block_threads(device: &Description) -> u64 {
    let wanted = if device.kind == DeviceKind::Cpu { 64 } else { 256 };
    floor_power(device.number("max_work_group_size").unwrap_or(1)).min(wanted)
}

fn floor_power(number: u64) -> u64 {
    1 << number.max(1).ilog2()
}

/// Each function takes the threads in a block, the kept positions, and the length of each.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Division {
    pub threads: u64,
    /// The threads that share a row. A power of two.
    pub lanes: u64,
    /// How far apart they are in their block: adjacent, or as far as they can be.
    pub lane_step: u64,
    /// The most elements in a row. Never 0.
    pub chunk: u64,
}

impl Division {
    pub fn chunks(&self, length: u64) -> u64 {
        length.div_ceil(self.chunk).max(1)
    }

    pub fn blocks(&self, rows: u64) -> u64 {
        rows.div_ceil(self.threads / self.lanes)
    }

    /// With `transposes`, some input has adjacent elements in adjacent rows.
    pub fn element_wise(threads: u64, kept: u64, length: u64, transposes: bool) -> Self {
        let each = if threads == 1 { 8192 } else { elements_per_thread(kept * length) };
        // A narrow tile reads whole lines of the cache in both directions.
        let lanes = if transposes { 8 } else { adjacent_lanes(length, each, WARP) }.min(threads);
        Self { threads, lanes, lane_step: 1, chunk: lanes * each }
    }

    /// `is_along` says that the last axis is reduced.
    pub fn reduction(threads: u64, kept: u64, length: u64, is_along: bool) -> Self {
        let lanes = if is_along {
            adjacent_lanes(length, elements_per_thread(kept * length), 4).min(threads)
        } else {
            (threads / kept.next_power_of_two().min(WARP)).clamp(1, length.next_power_of_two())
        };
        let (unsplit, least) = if threads == 1 { (4096, 256) } else { (16, 4) };
        let chunks = if length <= lanes * unsplit {
            1
        } else {
            ENOUGH_THREADS.div_ceil(kept * lanes).min(length.div_ceil(lanes * least))
        };
        Self {
            threads,
            lanes,
            lane_step: if is_along { 1 } else { threads / lanes },
            chunk: length.div_ceil(chunks).max(1).next_multiple_of(lanes),
        }
    }

    /// One thread walks each row.
    pub fn scan(threads: u64, kept: u64, length: u64) -> Self {
        let is_whole = threads == 1 || length <= 256;
        let chunk = if is_whole { length } else { (kept * length / ENOUGH_THREADS).max(64) };
        Self { threads, lanes: 1, lane_step: 1, chunk: chunk.max(1) }
    }
}

/// Several where there are plenty, so that a thread has several loads in flight.
fn elements_per_thread(elements: u64) -> u64 {
    floor_power(elements >> 17).min(16)
}

fn adjacent_lanes(length: u64, each: u64, least: u64) -> u64 {
    length.div_ceil(each).next_power_of_two().max(least.min(length.next_power_of_two()))
}
