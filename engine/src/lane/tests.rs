//! A lane on backends that lack something, or that fail.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::Lane;
use crate::backend::{Backend, Stream};
use crate::cpu;
use crate::data_type::DataType;
use crate::description::Implementation;
use crate::error::{Reason, Result, error};
use crate::memory::{Account, Budget, Buffer, Heap, Location};
use crate::op::{Op, Reduce, Vector};
use crate::task::{Answer, Task};

fn small_cpu() -> cpu::Cpu {
    cpu::Cpu::new(&cpu::Host::inspect().unwrap(), Arc::new(Budget::new(1 << 20)))
}

fn open(backend: cpu::Cpu) -> (Account, Lane) {
    let heaps = Location::ALL.map(|location| Heap::new(location, backend.memory(), Arc::default()));
    let account = Account::new(&heaps, &Arc::default());
    let supports_double = backend.description.supports_double;
    let stream = Arc::new(backend).stream().unwrap();
    (account, Lane::new(stream, heaps[Location::Device as usize].clone(), supports_double))
}

fn bytes(account: &Account, count: u64) -> (Buffer, Op) {
    Op::allocate(account, Location::Device, DataType::Uint8, &[count], Vec::new()).unwrap()
}

#[test]
fn a_device_without_doubles_refuses_them_by_name() {
    let mut backend = small_cpu();
    backend.description.supports_double = false;
    let (account, mut lane) = open(backend);

    for data_type in DataType::BLAS {
        let (buffer, op) =
            Op::allocate(&account, Location::Device, data_type, &[3], Vec::new()).unwrap();
        lane.start(&op, Implementation::Auto).unwrap();
        let op =
            Op::reduce(Reduce::Asum, None, Vector { buffer: &buffer, offset: 0, stride: 1 }, None)
                .unwrap();
        let refusal =
            lane.start(&op, Implementation::Auto).err().map(|error| (error.reason, error.details));
        let expected = (Reason::Unsupported, vec![("feature", "float64".into())]);
        assert_eq!(refusal, (data_type.real() == DataType::Float64).then_some(expected));
    }
}

/// As a worker's does, it tells of a failure only once.
struct FailsOnce(Option<crate::error::Error>);

impl Stream for FailsOnce {
    fn submit(&mut self, _: &Task, _: &[u64], _: Implementation) -> Result<()> {
        Ok(())
    }

    fn is_idle(&mut self) -> Result<bool> {
        self.0.clone().map_or(Ok(true), Err)
    }

    fn wait(&mut self) -> Result<()> {
        self.0.take().map_or(Ok(()), Err)
    }

    fn answer(&mut self) -> Result<Answer> {
        unreachable!()
    }
}

#[test]
fn a_failure_that_an_allocation_meets_also_reaches_the_next_wait() {
    let backend = small_cpu();
    let (account, mut lane) = open(backend);
    lane.stream = Box::new(FailsOnce(Some(error!(Unsupported, "earlier work was refused"))));

    // Both stay alive, so the second finds no memory to reuse, and waits.
    let planned = [(); 2].map(|()| bytes(&account, 3));
    let outcomes = planned.each_ref().map(|(_, op)| lane.start(op, Implementation::Auto).is_ok());
    assert_eq!(outcomes, [true, false]);
    assert_eq!(lane.wait(Duration::ZERO).unwrap_err().reason, Reason::Unsupported);
    assert!(lane.wait(Duration::ZERO).is_ok());
}

/// Counts a lane's waits for its device, each of which starts with one poll.
struct CountsWaits(Arc<AtomicUsize>);

impl Stream for CountsWaits {
    fn submit(&mut self, _: &Task, _: &[u64], _: Implementation) -> Result<()> {
        Ok(())
    }

    fn is_idle(&mut self) -> Result<bool> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ok(true)
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn answer(&mut self) -> Result<Answer> {
        unreachable!()
    }
}

#[test]
fn a_freed_buffers_memory_is_reused_without_a_wait_but_only_in_its_own_account() {
    let backend = small_cpu();
    let heaps = Location::ALL.map(|location| Heap::new(location, backend.memory(), Arc::default()));
    let [account, other] = [(); 2].map(|()| Account::new(&heaps, &Arc::default()));
    let waits = Arc::new(AtomicUsize::new(0));
    let stream = Box::new(CountsWaits(waits.clone()));
    let mut lane = Lane::new(stream, heaps[Location::Device as usize].clone(), true);
    let mut allocate = |account: &Account, count: u64| {
        let (buffer, op) = bytes(account, count);
        lane.start(&op, Implementation::Auto).unwrap();
        let memory = buffer.allocation.memory(Some(lane.id)).unwrap();
        (buffer, memory)
    };
    let waits = || waits.load(Ordering::Relaxed);

    let (_, first) = allocate(&account, 100);
    for _ in 0..100 {
        assert_eq!(allocate(&account, 200).1, first);
    }
    assert_eq!(waits(), 0);
    assert_eq!(account.counters(Location::Device).alloc_buffers, 1);

    let (kept, memory) = allocate(&account, 100);
    assert_eq!(memory, first);
    assert!(kept.allocation.memory(None).is_err(), "other lanes must wait for the earlier work");
    let (_, second) = allocate(&account, 100);
    assert_ne!(second, first, "a live buffer keeps its memory");
    assert_ne!(allocate(&other, 100).1, second);
    assert_eq!(waits(), 2);
}
