//! What it takes to open a context, for a client or for a job.

use std::sync::Arc;

use remgpu_cuda_calls::VARIABLES;
use remgpu_engine::{Account, Charge, Implementation};
use remgpu_proto::v1::{self, BlasImplementation, ErrorReason, Failure};

use crate::describe;
use crate::device::ServedDevice;
use crate::fault::{OrFailure, Result, invalid, off_thread};
use crate::labels::Labels;
use crate::limits;
use crate::tenant::Tenant;
use crate::workers::{Isolate, Variables, Workers};

/// What is asked of a context.
#[derive(Clone)]
pub struct ContextOptions {
    pub required_features: Vec<String>,
    pub blas: i32,
    pub disable_fusion: bool,
    pub is_isolated: bool,
    pub worker_environment: Variables,
    pub labels: Labels,
    pub job: Option<String>,
}

/// All that a context is given.
pub struct ContextResources {
    pub tenant: Arc<Tenant>,
    pub device: Arc<ServedDevice>,
    pub isolate: Option<Arc<Isolate>>,
    pub account: Account,
    pub blas: Implementation,
    pub fuses: bool,
    pub labels: Labels,
    pub job: Option<String>,
    /// Its place under the quota of contexts, and under that of workers if it has one.
    pub counted: [Charge; 2],
}

impl ContextOptions {
    /// The implementation that a context on the device would have, if the device suits.
    pub fn choose_blas(&self, device: &ServedDevice) -> Result<Implementation> {
        if self.is_isolated {
            device.isolation.clone()?;
        }
        self.check_environment()?;
        self.required_features.iter().try_for_each(|feature| require(device, feature))?;
        let blas = match BlasImplementation::try_from(self.blas) {
            Ok(BlasImplementation::Unspecified) => device.engine.description().implementations[0],
            Ok(BlasImplementation::Auto) => Implementation::Auto,
            Ok(BlasImplementation::Vendor) => Implementation::Vendor,
            _ => {
                return Err(invalid("blas", "is not an implementation that this server knows"));
            }
        };
        require(device, describe::implementation(blas).1).map(|()| blas)
    }

    fn check_environment(&self) -> Result<()> {
        const FIELD: &str = "worker_environment";
        for (name, value) in &self.worker_environment {
            if !self.is_isolated {
                return Err(invalid(FIELD, "is only for an isolated context"));
            }
            if !VARIABLES.contains(&name.as_str()) {
                let known = VARIABLES.join(", ");
                return Err(invalid(FIELD, format!("can set {known}, but not {name:.64}")));
            }
            limits::check_name(name, value)?;
        }
        Ok(())
    }

    /// Takes what the context needs: its places under the quotas, its worker, and any reservation.
    pub async fn acquire(
        self,
        workers: &Arc<Workers>,
        tenant: &Arc<Tenant>,
        device: &Arc<ServedDevice>,
        reserved: Option<Account>,
    ) -> Result<ContextResources> {
        let blas = self.choose_blas(device)?;
        let counted = [
            tenant.contexts.charge(1).or_failure()?,
            tenant.workers.charge(self.is_isolated.into()).or_failure()?,
        ];
        device.check_not_draining()?;
        let isolate = match self.is_isolated {
            true => Some(workers.take(device, self.worker_environment).await?),
            false => None,
        };
        let mut account = isolate
            .as_ref()
            .map_or(&device.engine, |isolate| isolate.worker.device())
            .account(&tenant.memory);
        reserved.iter().try_for_each(|reserved| account.take_reservation(reserved)).or_failure()?;
        if let Some(overhead) = isolate.as_ref().map(|isolate| isolate.first_overhead) {
            account = off_thread(move || {
                account.set_worker_bytes(overhead).or_failure().map(|()| account)
            })
            .await?;
        }
        Ok(ContextResources {
            tenant: tenant.clone(),
            device: device.clone(),
            isolate,
            account,
            blas,
            fuses: !self.disable_fusion && blas == Implementation::Auto,
            labels: self.labels,
            job: self.job,
            counted,
        })
    }
}

fn require(device: &ServedDevice, feature: &str) -> Result<()> {
    let v1::Device { name, capabilities, .. } = &device.description;
    if describe::FEATURES.contains(&feature) || capabilities.iter().any(|has| has == feature) {
        return Ok(());
    }
    // The echo travels in a header, whose size is limited.
    let feature = format!("{feature:.64}");
    let message =
        format!("{feature:?} is not offered on {name}, which has {}", capabilities.join(", "));
    Err(Failure::new(ErrorReason::Unsupported, message).with("feature", feature))
}
