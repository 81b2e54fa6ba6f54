use std::sync::Arc;
use std::time::Duration;

use crate::backend::Stream;
use crate::error::error;
use crate::memory::Budget;
use crate::task::{Answer, Task};
use crate::{DataType, Device, Implementation, Location, Op, Reason, Reduce, Result, Vector, cpu};

#[test]
fn a_device_without_doubles_refuses_them_by_name() {
    let budget = Arc::new(Budget::new(1 << 20));
    let mut backend = cpu::Cpu::new(&cpu::Host::inspect().unwrap(), budget.clone());
    backend.description.supports_double = false;
    let device = Device::new(Arc::new(backend), Arc::default(), &budget, &Arc::default());
    let (account, mut lane) = (device.account(&Arc::default()), device.lane().unwrap());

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
struct FailsOnce(Option<crate::Error>);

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
    let budget = Arc::new(Budget::new(1 << 20));
    let backend = cpu::Cpu::new(&cpu::Host::inspect().unwrap(), budget.clone());
    let device = Device::new(Arc::new(backend), Arc::default(), &budget, &Arc::default());
    let (account, mut lane) = (device.account(&Arc::default()), device.lane().unwrap());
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
