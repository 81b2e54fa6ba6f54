//! Suspending tenants and reading the audit log, on one server or on all of a pool.

use std::time::SystemTime;

use futures_util::future::join_all;
use remgpu_proto::v1::{self, control_service_client::ControlServiceClient};

use crate::client::pool::PoolSurvey;
use crate::net::link::unary;
use crate::{Client, Result};

/// Whom to suspend, and how. A tenant's name converts to the default, which ends its contexts.
#[derive(Debug, Clone)]
#[must_use]
pub struct Suspension(v1::SuspendTenantRequest);

impl From<&str> for Suspension {
    fn from(tenant: &str) -> Self {
        Self(v1::SuspendTenantRequest { tenant: tenant.into(), ..Default::default() })
    }
}

impl Suspension {
    /// What the tenant's calls are told.
    pub fn reason(mut self, reason: impl Into<String>) -> Self {
        self.0.reason = reason.into();
        self
    }

    /// Whether its open contexts go on.
    pub fn keep_contexts(mut self, keeps: bool) -> Self {
        self.0.keep_contexts = keeps;
        self
    }

    /// Whether its published buffers are freed too.
    pub fn delete_published(mut self, deletes: bool) -> Self {
        self.0.delete_published = deletes;
        self
    }
}

/// Which device to drain, and how.
#[derive(Debug, Clone)]
#[must_use]
pub struct Drain(pub(crate) v1::DrainDeviceRequest);

impl Drain {
    /// The device with this index, until the server restarts.
    pub fn device(index: u32) -> Self {
        Self(v1::DrainDeviceRequest { device: Some(index), ..Default::default() })
    }

    /// Whether its contexts end now. Their jobs go back to the queue.
    pub fn end_contexts(mut self, ends: bool) -> Self {
        self.0.end_contexts = ends;
        self
    }

    /// Whether it stays drained after a restart.
    pub fn persist(mut self, persists: bool) -> Self {
        self.0.persist = persists;
        self
    }
}

/// Narrows the audit log. The default is the newest hundred entries that the caller may see.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct AuditQuery(v1::ListAuditEntriesRequest);

impl From<v1::ListAuditEntriesRequest> for AuditQuery {
    fn from(request: v1::ListAuditEntriesRequest) -> Self {
        Self(request)
    }
}

impl AuditQuery {
    /// From this time on.
    pub fn since(mut self, time: SystemTime) -> Self {
        self.0.since = Some(time.into());
        self
    }

    /// Before this time.
    pub fn until(mut self, time: SystemTime) -> Self {
        self.0.until = Some(time.into());
        self
    }

    /// Only what this tenant did.
    pub fn tenant(mut self, name: impl Into<String>) -> Self {
        self.0.tenant = name.into();
        self
    }

    /// Only what this person did.
    pub fn person(mut self, name: impl Into<String>) -> Self {
        self.0.person = name.into();
        self
    }

    /// Only actions that start with this, such as `job`.
    pub fn action(mut self, start: impl Into<String>) -> Self {
        self.0.action = start.into();
        self
    }

    /// At most this many entries.
    pub fn limit(mut self, entries: u32) -> Self {
        self.0.page_size = entries;
        self
    }
}

impl Client {
    /// Keeps a tenant from opening contexts and from submitting or running jobs, until
    /// [`Client::resume_tenant`]. Returns how many contexts that has ended.
    ///
    /// In a pool it acts on every node that answers, and then fails if any did not.
    pub async fn suspend_tenant(&self, suspension: impl Into<Suspension>) -> Result<u64> {
        let Suspension(request) = suspension.into();
        let suspend =
            |node: &Self| unary!(node.link, ControlServiceClient::suspend_tenant(request.clone()));
        let answers = self.on_every_node(suspend).await?;
        Ok(answers.iter().map(v1::SuspendTenantResponse::ended_contexts).sum())
    }

    /// Ends a suspension, on every node of a pool. Returns whether any had one.
    pub async fn resume_tenant(&self, tenant: &str) -> Result<bool> {
        let request = v1::ResumeTenantRequest { tenant: tenant.into() };
        let resume =
            |node: &Self| unary!(node.link, ControlServiceClient::resume_tenant(request.clone()));
        Ok(self.on_every_node(resume).await?.iter().any(v1::ResumeTenantResponse::was_suspended))
    }

    /// One server's audit log, newest first.
    pub async fn audit_log(&self, query: AuditQuery) -> Result<Vec<v1::AuditEntry>> {
        let AuditQuery(mut request) = query;
        let node = self.only_node().await?;
        let mut entries = Vec::new();
        loop {
            let page = unary!(node.link, ControlServiceClient::list_audit_entries(request.clone()));
            let page = page.await?;
            let count = page.entries.len().try_into().unwrap_or(u32::MAX);
            entries.extend(page.entries);
            request.page_size = request.page_size.saturating_sub(count);
            request.page_token = page.next_page_token;
            if request.page_size == 0 || request.page_token.is_empty() {
                return Ok(entries);
            }
        }
    }

    pub(crate) async fn context_info(&self, context: &str) -> Result<v1::ContextInfo> {
        let request = v1::GetContextInfoRequest { context: context.into() };
        let answer = unary!(self.link, ControlServiceClient::get_context_info(request)).await?;
        Ok(answer.info.unwrap_or_default())
    }

    /// No node's failure or absence keeps the call from the others.
    pub(super) async fn on_every_node<T, F: Future<Output = Result<T>>>(
        &self,
        call: impl Fn(&Self) -> F,
    ) -> Result<Vec<T>> {
        if let Some(node) = self.lone_node().await? {
            return Ok(vec![call(&node).await?]);
        }
        let PoolSurvey { nodes, absence } = self.survey(Default::default()).await?;
        let answers = join_all(nodes.iter().map(|(node, _)| call(node))).await;
        answers.into_iter().chain(absence.map(Err)).collect()
    }
}
