//! Which devices, jobs and use to ask about.

use std::time::SystemTime;

use remgpu_proto::v1;

use crate::{Backend, DeviceType, JobState};

/// Narrows a list of jobs. The default is the first hundred that the caller may see.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct JobFilter(pub(crate) v1::ListJobsRequest);

impl From<v1::ListJobsRequest> for JobFilter {
    fn from(request: v1::ListJobsRequest) -> Self {
        Self(request)
    }
}

impl JobFilter {
    /// Only this tenant's.
    pub fn tenant(mut self, name: impl Into<String>) -> Self {
        self.0.tenant = name.into();
        self
    }

    /// Only those in this state.
    pub fn state(mut self, state: JobState) -> Self {
        self.0.set_state(state);
        self
    }

    /// How many a page has, up to 1,000.
    pub fn page_size(mut self, jobs: u32) -> Self {
        self.0.page_size = jobs;
        self
    }

    /// The page that an earlier one's `next_page_token` names.
    pub fn page(mut self, token: impl Into<String>) -> Self {
        self.0.page_token = token.into();
        self
    }
}

/// Which use to report, and how to split it. The default is one row for each tenant, for all time.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct UsageQuery(pub(crate) v1::GetUsageRequest);

impl From<v1::GetUsageRequest> for UsageQuery {
    fn from(request: v1::GetUsageRequest) -> Self {
        Self(request)
    }
}

impl UsageQuery {
    /// From the hour that this time is in.
    pub fn since(mut self, time: SystemTime) -> Self {
        self.0.since = Some(time.into());
        self
    }

    /// Up to this time. An hour that has begun by then counts whole.
    pub fn until(mut self, time: SystemTime) -> Self {
        self.0.until = Some(time.into());
        self
    }

    /// Only this tenant's.
    pub fn tenant(mut self, name: impl Into<String>) -> Self {
        self.0.tenant = name.into();
        self
    }

    /// A row for each value of this label too.
    pub fn by_label(mut self, key: impl Into<String>) -> Self {
        self.0.by_labels.push(key.into());
        self
    }

    /// A row for each person too, under the label [`PERSON_LABEL`](remgpu_proto::wire::PERSON_LABEL).
    pub fn by_person(self) -> Self {
        self.by_label(remgpu_proto::wire::PERSON_LABEL)
    }

    /// A row for each hour.
    pub fn by_hour(mut self) -> Self {
        self.0.by_hour = true;
        self
    }

    /// A row for each device.
    pub fn by_device(mut self) -> Self {
        self.0.by_device = true;
        self
    }
}

/// Narrows a list of devices. The default keeps them all.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct DeviceFilter(pub(crate) v1::ListDevicesRequest);

impl DeviceFilter {
    /// Only those of the platform with this name, in any case.
    pub fn platform(mut self, name: impl Into<String>) -> Self {
        self.0.platform = name.into();
        self
    }

    /// Only those of this backend.
    pub fn backend(mut self, backend: Backend) -> Self {
        self.0.set_backend(backend);
        self
    }

    /// Only those of this type.
    pub fn device_type(mut self, device_type: DeviceType) -> Self {
        self.0.set_type(device_type);
        self
    }
}
