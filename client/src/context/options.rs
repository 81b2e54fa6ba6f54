//! How to open a context or a queue.

use std::time::Duration;

use remgpu_proto::v1::{self, device_selector::By};

use crate::{Backend, BlasImplementation};

/// Which of a server's devices to use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Device {
    /// The first GPU, else the CPU.
    #[default]
    Best,
    /// By its `index`, as [`crate::Client::devices`] gives it. In a pool, on any node.
    Index(u32),
    /// The first of this backend.
    First(Backend),
}

impl From<Device> for v1::DeviceSelector {
    fn from(device: Device) -> Self {
        let by = match device {
            Device::Best => None,
            Device::Index(index) => Some(By::Index(index)),
            Device::First(backend) => Some(By::Backend(backend.into())),
        };
        Self { by }
    }
}

/// How to open a context. A [`Device`] alone gives the defaults.
#[derive(Debug, Clone)]
#[must_use]
pub struct ContextOptions {
    request: v1::OpenContextRequest,
}

impl From<Device> for ContextOptions {
    fn from(device: Device) -> Self {
        Self::new(device)
    }
}

impl ContextOptions {
    /// The defaults, on `device`.
    pub fn new(device: Device) -> Self {
        let request = v1::OpenContextRequest { device: Some(device.into()), ..Default::default() };
        Self { request }
    }

    /// Runs in a worker process of its own, where the client's own kernels may run too.
    pub fn isolated(mut self) -> Self {
        self.request.isolated = true;
        self
    }

    /// Insists on one BLAS implementation.
    pub fn blas(mut self, blas: BlasImplementation) -> Self {
        self.request.set_blas(blas);
        self
    }

    /// Runs each command as a kernel of its own. The results are the same.
    pub fn without_fusion(mut self) -> Self {
        self.request.disable_fusion = true;
        self
    }

    /// Adds a label, by which its use can be reported.
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.request.labels.insert(key.into(), value.into());
        self
    }

    /// Waits its turn for this much device memory, which no other context can then take.
    pub fn reserve(mut self, bytes: u64) -> Self {
        self.request.reservation.get_or_insert_default().bytes = bytes;
        self
    }

    /// For a reservation or a job, from -10 to 10. Each step counts as having come 30 seconds earlier.
    pub fn priority(mut self, priority: i32) -> Self {
        self.request.reservation.get_or_insert_default().priority = priority;
        self
    }

    /// How long a reservation waits. Ten minutes by default.
    pub fn wait_at_most(mut self, time: Duration) -> Self {
        self.request.reservation.get_or_insert_default().wait_seconds = Some(time.as_secs_f64());
        self
    }

    pub(crate) fn request(self) -> v1::OpenContextRequest {
        self.request
    }

    /// How long the server keeps the context without hearing from this client, and so how long
    /// the client tries to resume a dropped connection.
    ///
    /// By default a client that is suspended or offline keeps its context for ten minutes, and one
    /// whose connection has closed for 20 seconds. Calls then wait 20 seconds for a node.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.request.lease_seconds = Some(lease.as_secs_f64());
        self
    }

    /// Fails to open unless the server has this feature, or the device this capability.
    pub fn require(mut self, feature: impl Into<String>) -> Self {
        self.request.required_features.push(feature.into());
        self
    }
}

/// How to make a queue.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct QueueOptions(pub(crate) v1::CreateQueueRequest);

impl QueueOptions {
    /// Times each operation, for the [event](crate::Context::event) after it.
    pub fn profiling(mut self) -> Self {
        self.0.profiling = true;
        self
    }

    /// Accepted, as in OpenCL. The work still runs in order.
    pub fn out_of_order(mut self) -> Self {
        self.0.out_of_order = true;
        self
    }
}
