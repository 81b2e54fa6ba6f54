//! `AdminService`: tenants, contexts, usage, draining and reloading.

use prost::Message;
use remgpu_proto::v1::{self, ErrorReason, Failure, admin_service_server::AdminService};
use tonic::{Request, Response};

use super::control::{audited, with_options};
use super::{Answer, Api, actor, caller};
use crate::context::Context;
use crate::fault::off_thread;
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
        let by = actor(&request)?;
        let (caller, v1::EndContextRequest { number }) = caller(request)?;
        let contexts = self.node.contexts.clone();
        let is_meant =
            |context: &Context| context.number == number && caller.oversees(&context.tenant.name);
        let id = contexts.ids_where(is_meant).pop();
        let owner = contexts.all().into_iter().find(|context| is_meant(context));
        let owner = owner.map(|context| format!(" of {}", context.tenant.name)).unwrap_or_default();
        let end = async move {
            let message = format!("no context that you may end has the number {number}");
            let id = id.ok_or_else(|| Failure::new(ErrorReason::UnknownContext, message))?;
            contexts.end(&id, ErrorReason::ContextEnded).await
        };
        audited(&self.node, by, "context.end", format!("context {number}{owner}"), end).await?;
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
        let by = actor(&request)?;
        let (caller, request) = caller(request)?;
        let action = if request.undo { "device.undrain" } else { "device.drain" };
        let options = [(request.end_contexts, "ending contexts"), (request.persist, "persisting")];
        let device = request.device.map(|index| format!("device {index}")).unwrap_or_default();
        let node = self.node.clone();
        let drain = async move {
            caller.check_admin()?;
            node.drain(request).await
        };
        let open = audited(&self.node, by, action, with_options(device, &options), drain).await?;
        Ok(Response::new(v1::DrainDeviceResponse { contexts: Some(open) }))
    }

    async fn reload_config(
        &self,
        request: Request<v1::ReloadConfigRequest>,
    ) -> Answer<v1::ReloadConfigResponse> {
        let by = actor(&request)?;
        let (caller, _) = caller(request)?;
        let node = self.node.clone();
        if let refusal @ Err(_) = caller.check_admin() {
            node.audit.record(&by, "config.reload", "", &refusal);
            refusal?;
        }
        off_thread(move || node.reload(&by, "")).await?;
        Ok(Response::new(v1::ReloadConfigResponse {}))
    }
}
