//! Which node and device new work goes to.

use std::cmp::Reverse;

use futures_util::future::try_join_all;
use remgpu_proto::v1::{self, device_selector::By};
use sha2::{Digest, Sha256};

use super::Unresponsive;
use crate::net::retry::random;
use crate::{Backend, Client, DeviceType, Error, ErrorReason, JobFilter, Result};

/// Refusals that say nothing about the next node.
fn is_local(error: &Error) -> bool {
    use ErrorReason::*;
    matches!(
        error.reason(),
        Some(
            ShuttingDown
                | DeviceDraining
                | UnknownDevice
                | Unsupported
                | WorkerUnavailable
                | LimitExceeded
                | QuotaExceeded
                | StorageFull
                | PermissionDenied
                | OutOfMemory
        )
    )
}

/// As a server orders its own devices: GPUs, CUDA's first, and then its own CPU device.
fn preference(device: &v1::Device) -> (bool, bool) {
    (device.r#type() != DeviceType::Gpu, device.backend() == Backend::Opencl)
}

fn describe(selector: Option<v1::DeviceSelector>) -> String {
    match selector.and_then(|selector| selector.by) {
        None => "a device".into(),
        Some(By::Index(index)) => format!("device {index}"),
        Some(By::Backend(backend)) => {
            let backend = Backend::try_from(backend).unwrap_or_default();
            format!("a device for {backend:?}").to_lowercase()
        }
    }
}

impl Client {
    /// The devices that the selector allows and that take new work, best first, with their nodes.
    async fn candidates(
        &self,
        selector: Option<v1::DeviceSelector>,
        is_for_job: bool,
    ) -> Result<Vec<(Self, v1::Device)>> {
        // A node that was silent the last time is waited for only if the others will not do.
        let had_silent_node = self.pool.as_ref().is_some_and(|pool| pool.has_unresponsive_node());
        match self.rank(selector, is_for_job, Unresponsive::PassOver).await {
            Err(_) if had_silent_node => {
                self.rank(selector, is_for_job, Unresponsive::WaitFor).await
            }
            ranked => ranked,
        }
    }

    async fn rank(
        &self,
        selector: Option<v1::DeviceSelector>,
        is_for_job: bool,
        unresponsive: Unresponsive,
    ) -> Result<Vec<(Self, v1::Device)>> {
        let is_wanted = |device: &v1::Device| match selector.and_then(|selector| selector.by) {
            None => true,
            Some(By::Index(index)) => device.index() == index,
            Some(By::Backend(backend)) => device.backend == backend,
        };
        let mut all = Vec::new();
        for (node, listing) in self.survey_with(Default::default(), unresponsive).await?.nodes {
            let ahead = if is_for_job { listing.queued_jobs } else { 0 };
            all.extend(
                listing
                    .devices
                    .into_iter()
                    .filter(is_wanted)
                    .map(|device| (ahead, node.clone(), device)),
            );
        }
        // While the GPUs drain, work is refused rather than run a hundred times slower.
        let is_gpu = |device: &v1::Device| device.r#type() == DeviceType::Gpu;
        let has_gpu = all.iter().any(|(.., device)| is_gpu(device));
        let refusal = match all.is_empty() {
            true => Error::rejected(
                ErrorReason::UnknownDevice,
                format!("no node of {} has {}", self.url(), describe(selector)),
            ),
            false => Error::rejected(
                ErrorReason::DeviceDraining,
                format!("every such device of {} is draining", self.url()),
            ),
        };
        all.retain(|(.., device)| !device.draining && is_gpu(device) == has_gpu);
        // Clients that ask at one moment see the same figures, and must not all pick one node.
        random().shuffle(&mut all);
        all.sort_by_key(|(ahead, _, device)| {
            (preference(device), *ahead, Reverse(device.available_memory_bytes))
        });
        if all.is_empty() {
            Err(refusal)
        } else {
            Ok(all.into_iter().map(|(_, node, device)| (node, device)).collect())
        }
    }

    /// Tries each candidate in turn, and reports the best one's refusal if none takes the context.
    pub(crate) async fn place_context(
        &self,
        request: v1::OpenContextRequest,
    ) -> Result<(Self, v1::OpenContextResponse)> {
        let mut first_error = None;
        for (node, device) in self.candidates(request.device, false).await? {
            let device = Some(v1::DeviceSelector { by: Some(By::Index(device.index())) });
            match node.open_here(v1::OpenContextRequest { device, ..request.clone() }).await {
                Ok(opened) => return Ok((node, opened)),
                Err(error) if is_local(&error) || error.reason().is_none() => {
                    _ = first_error.get_or_insert(error)
                }
                Err(error) => return Err(error),
            }
        }
        Err(first_error.unwrap_or_else(Error::malformed_reply))
    }

    /// After a broken connection the node may have the job, so only a refusal sends it to the next.
    pub(crate) async fn place_job(
        &self,
        spec: v1::JobSpec,
        options: v1::JobOptions,
        inputs: &[&[u8]],
    ) -> Result<v1::SubmitJobResponse> {
        if let Some(node) = self.node_with_key(&spec.idempotency_key).await? {
            return node.submit_here(spec, options, inputs).await;
        }
        let producers = options.stored_inputs.iter().filter_map(|source| match &source.from {
            Some(v1::stored_input::From::Output(output)) => Some(&output.id),
            _ => None,
        });
        // Nodes know nothing of each other's jobs.
        if let Some(id) = options.after.iter().map(|after| &after.id).chain(producers).next() {
            return self.node_of_job_or_sweep(id).await?.submit_here(spec, options, inputs).await;
        }
        let mut first_error = None;
        let mut tried = Vec::new();
        let mut candidates = self.candidates(spec.device, true).await?;
        let key = &spec.idempotency_key;
        if !key.is_empty() {
            // Two clients that submit one key at the same moment must pick the same node.
            let lot = |node: &Option<v1::Node>| {
                Sha256::digest(format!("{key}\n{}", node.as_ref().map_or("", |node| &node.address)))
            };
            candidates.sort_by_cached_key(|(_, device)| (preference(device), lot(&device.node)));
        }
        for (node, device) in candidates {
            if tried.contains(&device.node) {
                continue;
            }
            tried.push(device.node);
            match node.submit_here(spec.clone(), options.clone(), inputs).await {
                // Another node may have the published buffer.
                Err(error)
                    if is_local(&error) || error.reason() == Some(ErrorReason::UnknownName) =>
                {
                    _ = first_error.get_or_insert(error)
                }
                outcome => return outcome,
            }
        }
        Err(first_error.unwrap_or_else(Error::malformed_reply))
    }

    async fn node_with_key(&self, key: &str) -> Result<Option<Self>> {
        if key.is_empty() {
            return Ok(None);
        }
        let request = v1::ListJobsRequest { idempotency_key: key.into(), ..Default::default() };
        let nodes = self.nodes().await?;
        let listings =
            try_join_all(nodes.iter().map(|node| node.jobs(JobFilter(request.clone())))).await?;
        Ok(nodes
            .into_iter()
            .zip(listings)
            .find(|(_, listing)| !listing.jobs.is_empty())
            .map(|(node, _)| node))
    }
}
