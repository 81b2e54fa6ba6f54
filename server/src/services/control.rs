//! `ControlService`: suspending tenants, the audit log, and what holds a context up.

use std::sync::Arc;

use remgpu_proto::v1;
use tonic::{Request, Response};

use super::{Answer, actor, caller};
use crate::audit::Actor;
use crate::fault::{Result, off_thread};
use crate::node::Node;
use crate::report;

/// Does something, and if that succeeds, waits until its entry in the audit log is on disk.
pub(super) async fn audited<T: Send + 'static>(
    node: &Node,
    by: Actor,
    action: &'static str,
    target: String,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let done = node.audit.follow(by, action, target, work).await?;
    let audit = node.audit.clone();
    let _ = tokio::task::spawn_blocking(move || audit.flush()).await;
    Ok(done)
}

/// A target for the audit log, with the options that were chosen.
pub(super) fn with_options(target: String, options: &[(bool, &str)]) -> String {
    let chosen = options.iter().filter(|(is_chosen, _)| *is_chosen);
    chosen.fold(target, |text, (_, option)| format!("{text}, {option}"))
}

pub(super) async fn suspend_tenant(
    node: Arc<Node>,
    request: Request<v1::SuspendTenantRequest>,
) -> Answer<v1::SuspendTenantResponse> {
    let by = actor(&request)?;
    let (caller, request) = caller(request)?;
    let options = [
        (request.keep_contexts, "keeping contexts"),
        (request.delete_published, "deleting published buffers"),
        (!request.reason.is_empty(), &*request.reason),
    ];
    let target = with_options(format!("tenant {}", request.tenant), &options);
    let server = node.clone();
    let suspend = async move {
        caller.check_admin()?;
        server.suspend(request).await
    };
    let ended = audited(&node, by, "tenant.suspend", target, suspend).await?;
    Ok(Response::new(v1::SuspendTenantResponse { ended_contexts: Some(ended) }))
}

pub(super) async fn resume_tenant(
    node: Arc<Node>,
    request: Request<v1::ResumeTenantRequest>,
) -> Answer<v1::ResumeTenantResponse> {
    let by = actor(&request)?;
    let (caller, v1::ResumeTenantRequest { tenant }) = caller(request)?;
    let (server, target) = (node.clone(), format!("tenant {tenant}"));
    let resume = async move {
        caller.check_admin()?;
        server.resume(&tenant).await
    };
    let was_suspended = audited(&node, by, "tenant.resume", target, resume).await?;
    Ok(Response::new(v1::ResumeTenantResponse { was_suspended: Some(was_suspended) }))
}

pub(super) async fn list_audit_entries(
    node: Arc<Node>,
    request: Request<v1::ListAuditEntriesRequest>,
) -> Answer<v1::ListAuditEntriesResponse> {
    let (caller, request) = caller(request)?;
    let tenant = caller.scope(&request.tenant)?;
    let turn = node.contexts.ledger.turn_to_report(&caller).await;
    let page = off_thread(move || {
        let _turn = turn;
        node.audit.list(&request, tenant.as_deref())
    });
    Ok(Response::new(page.await?))
}

pub(super) async fn get_context_info(
    node: Arc<Node>,
    request: Request<v1::GetContextInfoRequest>,
) -> Answer<v1::GetContextInfoResponse> {
    let (tenant, request) = caller(request)?;
    let context = node.contexts.get(&tenant, &request.context)?;
    Ok(Response::new(v1::GetContextInfoResponse { info: Some(report::tenant::context(&context)) }))
}
