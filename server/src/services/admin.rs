//! `AdminService`: tenants, contexts, usage, draining and reloading.

use std::sync::atomic::Ordering;

use futures_util::future::join_all;
use prost::Message;
use remgpu_proto::v1::{
    self, ErrorReason, Failure, admin_service_server::AdminService, device_selector::By,
};
use tonic::{Request, Response};

use super::{Answer, Api, caller};
use crate::fault::{off_thread, required};
use crate::{limits, report};

#[tonic::async_trait]
impl AdminService for Api {
    async fn list_tenants(
        &self,
        request: Request<v1::ListTenantsRequest>,
    ) -> Answer<v1::ListTenantsResponse> {
        let (caller, _) = caller(request)?;
        self.node.gather_usage();
        let seen = self
            .node
            .access
            .tenants()
            .into_iter()
            .filter(|tenant| caller.oversees(&tenant.name) && tenant.is_listed());
        let tenants = seen.map(|tenant| report::tenant::tenant(&self.node, &tenant)).collect();
        Ok(Response::new(v1::ListTenantsResponse { tenants, caller: caller.name.clone() }))
    }

    async fn list_contexts(
        &self,
        request: Request<v1::ListContextsRequest>,
    ) -> Answer<v1::ListContextsResponse> {
        let (caller, _) = caller(request)?;
        let mut response = v1::ListContextsResponse::default();
        let mut bytes = 0;
        for context in
            self.node.contexts.all().iter().filter(|context| caller.oversees(&context.tenant.name))
        {
            if bytes < limits::LISTING_BYTES {
                bytes += response.contexts.push_mut(report::tenant::context(context)).encoded_len();
            } else {
                response.omitted += 1;
            }
        }
        Ok(Response::new(response))
    }

    async fn end_context(
        &self,
        request: Request<v1::EndContextRequest>,
    ) -> Answer<v1::EndContextResponse> {
        let (caller, v1::EndContextRequest { number }) = caller(request)?;
        let ids = self
            .node
            .contexts
            .ids_where(|context| context.number == number && caller.oversees(&context.tenant.name));
        let id = ids.first().ok_or_else(|| {
            Failure::new(
                ErrorReason::UnknownContext,
                format!("no context that you may end has the number {number}"),
            )
        })?;
        tracing::info!(context = number, by = caller.name, "ending a context");
        self.node.contexts.end(id, ErrorReason::ContextEnded).await?;
        Ok(Response::new(v1::EndContextResponse {}))
    }

    async fn get_usage(
        &self,
        request: Request<v1::GetUsageRequest>,
    ) -> Answer<v1::GetUsageResponse> {
        let (caller, request) = caller(request)?;
        let node = self.node.clone();
        let tenant = caller.scope(&request.tenant)?;
        limits::check("labels", request.by_labels.len(), limits::LABELS)?;
        let turn = node.contexts.ledger.turn_to_report(&caller).await;
        node.gather_usage();
        let report = off_thread(move || {
            let _turn = turn;
            node.contexts.ledger.report(&request, tenant.as_deref())
        });
        Ok(Response::new(report.await?))
    }

    async fn drain_device(
        &self,
        request: Request<v1::DrainDeviceRequest>,
    ) -> Answer<v1::DrainDeviceResponse> {
        let (caller, v1::DrainDeviceRequest { device, undo, end_contexts }) = caller(request)?;
        caller.check_admin()?;
        let index = required("device", device)?;
        let device = self
            .node
            .devices
            .matching(Some(v1::DeviceSelector { by: Some(By::Index(index)) }))?
            .remove(0);
        device.hardware.is_draining.store(!undo, Ordering::SeqCst);
        self.node.reservations.wake_all();
        tracing::info!(
            device = index,
            draining = !undo,
            by = caller.name,
            "a device's draining changed"
        );
        let open =
            || self.node.contexts.ids_where(|context| context.device.is_same_hardware(&device));
        if end_contexts && !undo {
            join_all(
                open().iter().map(|id| self.node.contexts.end(id, ErrorReason::DeviceDraining)),
            )
            .await;
        }
        Ok(Response::new(v1::DrainDeviceResponse { contexts: Some(open().len() as u64) }))
    }

    async fn reload_config(
        &self,
        request: Request<v1::ReloadConfigRequest>,
    ) -> Answer<v1::ReloadConfigResponse> {
        let (caller, _) = caller(request)?;
        let node = self.node.clone();
        caller.check_admin()?;
        off_thread(move || {
            node.reload()
                .map_err(|error| Failure::new(ErrorReason::InvalidConfig, error.to_string()))
        })
        .await?;
        Ok(Response::new(v1::ReloadConfigResponse {}))
    }
}
