//! A lane on backends that lack something, or that fail.

use std::sync::Arc;
use std::time::Duration;

use super::Lane;
use crate::backend::{Backend, Stream};
use crate::cpu;
use crate::data_type::DataType;
use crate::description::Implementation;
use crate::error::{Reason, Result, error};
use crate::memory::{Account, Budget, Heap, Location};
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

    let outcomes = [(); 2].map(|()| {
        let (_buffer, op) =
            Op::allocate(&account, Location::Device, DataType::Uint8, &[3], Vec::new()).unwrap();
        lane.start(&op, Implementation::Auto).is_ok()
    });
    assert_eq!(outcomes, [true, false]);
    assert_eq!(lane.wait(Duration::ZERO).unwrap_err().reason, Reason::Unsupported);
    assert!(lane.wait(Duration::ZERO).is_ok());
}
