//! Moves an account's device memory to the host and back.
//!
//! Allocations keep their identity and change only their block, so whatever holds one goes on
//! holding it. The caller sees to it that no work uses the account meanwhile.

use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::Mutex;

use super::heap::Block;
use super::holdings::Recall;
use super::{Account, Allocation, Location, Pool};
use crate::backend::STAGING_BYTES;
use crate::error::Result;
use crate::task::to_usize;

/// A card has 16 staging buffers, and other contexts' transfers need some.
const MOST_THREADS: usize = 12;
/// What a thread copies in one go. Long runs keep threads off each other's page tables.
const RUN_BYTES: usize = 16 << 20;

/// The allocations that a pool has backed, where they may be parked one by one.
#[derive(Default)]
pub(super) struct Movable(Mutex<Vec<Weak<Allocation>>>);

impl Movable {
    pub fn note(&self, allocation: &Arc<Allocation>) {
        if allocation.heap.parker().is_none() || allocation.heap.memory().is_remote() {
            return;
        }
        let mut all = self.0.lock();
        if all.len() == all.capacity() {
            all.retain(|known| known.strong_count() > 0);
            // Leaves enough room that this is rare.
            let alive = all.len();
            all.reserve(alive);
        }
        all.push(Arc::downgrade(allocation));
    }
}

/// Room on the device for all that an account has parked, which nobody else can take until it is dropped.
pub struct Promise<'a>(&'a Account);

impl Drop for Promise<'_> {
    fn drop(&mut self) {
        self.0.pool(Location::Device).change(|holdings| holdings.recall = Recall::Unwanted);
    }
}

/// The host's memory that an account has left. Dropping it takes long, so work may start first.
#[derive(Default)]
pub struct Vacated {
    _blocks: Vec<Block>,
}

impl Pool {
    /// One that has been published belongs to another pool, and other contexts may be reading it.
    fn allocations(
        self: &Arc<Self>,
        is_wanted: impl Fn(&Allocation) -> bool,
    ) -> Vec<Arc<Allocation>> {
        let mut all: Vec<_> = self.movable.0.lock().iter().filter_map(Weak::upgrade).collect();
        all.retain(|allocation| Arc::ptr_eq(&allocation.pool(), self) && is_wanted(allocation));
        all
    }
}

impl Account {
    /// Moves all its device buffers to the host's memory or, if that fails, none. Blocks.
    pub fn park(&self) -> Result<()> {
        let pool = self.pool(Location::Device);
        let host = &self.pool(Location::Host).heap;
        pool.collect();
        let leaving = pool.allocations(|allocation| allocation.memory(None).is_ok());
        let on_host = |allocation: &Arc<Allocation>| {
            host.allocate(allocation.extent, None, || allocation.size()).map(|(block, _)| block)
        };
        let copies = leaving.iter().map(on_host).collect::<Result<Vec<_>>>()?;
        copy_all(&leaving, &copies)?;
        for (allocation, copy) in leaving.iter().zip(copies) {
            drop(allocation.move_to(copy, true));
        }
        pool.heap.memory().trim();
        pool.change(|holdings| holdings.parked += total_bytes(&leaving));
        (pool.owner.announce_freed)();
        Ok(())
    }

    /// `None` if the device lacks the room now, even with others parked. Blocks.
    pub fn ask_to_return(&self) -> Result<Option<Promise<'_>>> {
        let pool = self.pool(Location::Device);
        let promise = Promise(self);
        pool.change(|holdings| holdings.recall = Recall::Asked);
        if !pool.heap.can_promise(pool.holdings().away())? {
            return Ok(None);
        }
        pool.change(|holdings| holdings.recall = Recall::Promised);
        Ok(Some(promise))
    }

    /// Counts all that it holds of the device as parked with its worker, or as back.
    pub(crate) fn set_worker_parked(&self, is_parked: bool) {
        let pool = self.pool(Location::Device);
        pool.change(|holdings| holdings.is_worker_parked = is_parked);
        (pool.owner.announce_freed)();
    }
}

impl Promise<'_> {
    pub(crate) fn account(&self) -> &Account {
        self.0
    }

    /// Undoes [`Account::park`] or, if that fails, leaves all as it was. Blocks.
    pub fn unpark(self) -> Result<Vacated> {
        let pool = self.0.pool(Location::Device);
        let returning = pool.allocations(Allocation::is_parked);
        let on_device = |allocation: &Arc<Allocation>| {
            pool.heap.allocate(allocation.extent, None, || 0).map(|(block, _)| block)
        };
        let blocks = returning.iter().map(on_device).collect::<Result<Vec<_>>>();
        let blocks = blocks.inspect_err(|_| pool.heap.memory().trim())?;
        // The driver now shows the memory as taken, so the promise must not count it again.
        let bytes = total_bytes(&returning);
        pool.change(|holdings| holdings.parked -= bytes);
        if let Err(error) = copy_all(&returning, &blocks) {
            pool.change(|holdings| holdings.parked += bytes);
            return Err(error);
        }
        let moves = returning.iter().zip(blocks);
        let left = moves.filter_map(|(allocation, block)| allocation.move_to(block, false));
        Ok(Vacated { _blocks: left.collect() })
    }
}

fn total_bytes(allocations: &[Arc<Allocation>]) -> u64 {
    allocations.iter().map(|allocation| allocation.size()).sum()
}

/// Copies each allocation whole into its block, so nothing shows of what the block held before.
fn copy_all(allocations: &[Arc<Allocation>], blocks: &[Block]) -> Result<()> {
    let held: Vec<_> = allocations.iter().map(|allocation| allocation.block.lock()).collect();
    let sources: Vec<_> = held.iter().map(|block| block.as_ref()).collect();
    let pairs = sources.into_iter().zip(blocks).filter_map(|(from, to)| Some((from?, to)));
    let runs = Mutex::new(pairs.flat_map(|(from, to)| {
        (0..to.extent.bytes).step_by(RUN_BYTES).map(move |start| (from, to, start))
    }));
    let next_run = || runs.lock().next();
    let copy = || -> Result<()> {
        while let Some((from, to, start)) = next_run() {
            let end = to.extent.bytes.min(start + RUN_BYTES as u64);
            for offset in (start..end).step_by(STAGING_BYTES) {
                from.copy_part(to, offset, to_usize(end - offset).min(STAGING_BYTES))?;
            }
        }
        Ok(())
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    thread::scope(|scope| {
        // This thread does all of it, if no other can be started.
        let start = |_| thread::Builder::new().name("remgpu-park".into()).spawn_scoped(scope, copy);
        let helpers: Vec<_> = (1..threads).flat_map(start).collect();
        let join = |helper: thread::ScopedJoinHandle<'_, _>| {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        helpers.into_iter().fold(copy(), |outcome, helper| outcome.and(join(helper)))
    })
}
