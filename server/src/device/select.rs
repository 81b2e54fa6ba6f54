//! Choosing among the devices served.

use std::sync::Arc;

use remgpu_proto::v1::{self, ErrorReason, Failure, device_selector::By};

use super::{Devices, ServedDevice};
use crate::fault::Result;
use crate::tenant::{Tenant, denied};

impl Devices {
    /// The devices that a selector allows. There is at least one.
    pub fn matching(&self, selector: Option<v1::DeviceSelector>) -> Result<Vec<Arc<ServedDevice>>> {
        let by = selector.and_then(|selector| selector.by);
        let matches = |device: &&Arc<ServedDevice>| match by {
            None => true,
            Some(By::Index(index)) => device.description.index() == index,
            Some(By::Backend(backend)) => device.description.backend == backend,
        };
        let found: Vec<_> = self.iter().filter(matches).cloned().collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let served: Vec<_> = self
            .iter()
            .map(|device| format!("{} ({})", device.description.index(), device.description.name))
            .collect();
        let message = format!("there is no {}; this server has {}", wanted(by), served.join(", "));
        Err(Failure::new(ErrorReason::UnknownDevice, message).with("device_count", served.len()))
    }

    /// As `matching`, but only those that the tenant may use.
    pub fn permitted(
        &self,
        tenant: &Tenant,
        selector: Option<v1::DeviceSelector>,
    ) -> Result<Vec<Arc<ServedDevice>>> {
        let mut found = self.matching(selector)?;
        found.retain(|device| tenant.may_use(&device.engine));
        if found.is_empty() {
            return Err(denied(format!(
                "there is no {} that tenant {} may use",
                wanted(selector.and_then(|selector| selector.by)),
                tenant.name
            )));
        }
        Ok(found)
    }

    /// The first that is permitted, or one of the same kind if that is draining.
    pub fn select(
        &self,
        tenant: &Tenant,
        selector: Option<v1::DeviceSelector>,
    ) -> Result<Arc<ServedDevice>> {
        let found = self.permitted(tenant, selector)?;
        let can_stand_in = |device: &&Arc<ServedDevice>| {
            device.description.r#type == found[0].description.r#type
                && device.check_not_draining().is_ok()
        };
        Ok(found.iter().find(can_stand_in).unwrap_or(&found[0]).clone())
    }
}

fn wanted(by: Option<By>) -> String {
    match by {
        None => "device".into(),
        Some(By::Index(index)) => format!("device {index}"),
        Some(By::Backend(backend)) => {
            let name = v1::Backend::try_from(backend).map_or("such", |known| known.as_str_name());
            format!("{} device", name.trim_start_matches("BACKEND_").to_lowercase())
        }
    }
}
