"""Tenants, their contexts, and the calls that stop tenants or take devices out of service."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import TypeVar

from remgpu import _audit, _core, errors
from remgpu.v1 import admin_pb2 as pb
from remgpu.v1 import control_pb2
from remgpu.v1.device_pb2 import GetServerInfoRequest, GetServerInfoResponse

_Answer = TypeVar("_Answer")


@dataclass(frozen=True, kw_only=True)
class Quota:
    """One of a tenant's limits on a server."""

    limit: int | None
    used: int


@dataclass(frozen=True, kw_only=True)
class Credential:
    """A way to act as a tenant. `last_used` counts from the server's start."""

    person: str | None
    description: str
    expires: datetime | None
    last_used: datetime | None


@dataclass(frozen=True, kw_only=True)
class Tenant:
    """A team that shares a server. `device_seconds` counts from the server's start.

    One that is `removed` has left the configuration, but still has jobs or contexts. While it is
    suspended, `suspension` is the reason that was given, which may be empty.
    """

    name: str
    admin: bool
    weight: int
    may_run_kernels: bool
    devices: tuple[int, ...]
    quotas: dict[str, Quota]
    device_seconds: float
    queued_jobs: int
    running_jobs: int
    removed: bool
    suspension_reason: str | None = None
    credentials: tuple[Credential, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ContextInfo:
    """An open context. `job` is the id of the job that it runs, if any.

    `unused_seconds` counts from its last device work or transfer. `waiting_for` says why a parked
    context that has work cannot return yet.
    """

    number: int
    tenant: str
    device: int
    isolated: bool
    labels: dict[str, str]
    job: str | None
    age_seconds: float
    idle_seconds: float
    device_seconds: float
    device_bytes: int
    unused_seconds: float = 0.0
    parked_bytes: int = 0
    waiting_for: str | None = None


class AdminCalls:
    """Calls about a server.

    In a pool, suspending, draining and reloading reach every node that answers, and then fail if
    any did not. Make the other calls on each of `Client.nodes`.

    An admin sees and touches everyone's; any other tenant, only its own.
    """

    def __init__(self, core: _core.Client) -> None:
        self._core = core

    def tenants(self) -> list[Tenant]:
        """Tenants, with their quotas and what they use now."""
        request = pb.ListTenantsRequest()
        listing = self._core.call("AdminService/ListTenants", request, pb.ListTenantsResponse)
        return [_tenant(tenant) for tenant in listing.tenants]

    def contexts(self) -> list[ContextInfo]:
        """Open contexts, oldest first, as many as fit one message."""
        request = pb.ListContextsRequest()
        listing = self._core.call("AdminService/ListContexts", request, pb.ListContextsResponse)
        return [describe_context(context) for context in listing.contexts]

    def end_context(self, number: int) -> None:
        """Ends a context, by the number that `contexts` gives it."""
        request = pb.EndContextRequest(number=number)
        self._core.call("AdminService/EndContext", request, pb.EndContextResponse)

    def suspend_tenant(
        self,
        name: str,
        *,
        reason: str = "",
        keep_contexts: bool = False,
        delete_published: bool = False,
    ) -> int:
        """Ends a tenant's contexts, holds its jobs and refuses new ones, also after a restart.

        Its calls are told the `reason`. Returns how many contexts have been ended.
        """
        request = control_pb2.SuspendTenantRequest(
            tenant=name,
            reason=reason,
            keep_contexts=keep_contexts,
            delete_published=delete_published,
        )
        method, response = "ControlService/SuspendTenant", control_pb2.SuspendTenantResponse
        answers = self._on_every_node(lambda node: node.call(method, request, response))
        return sum(answer.ended_contexts for answer in answers)

    def resume_tenant(self, name: str) -> bool:
        """Ends a suspension. Returns whether there was one."""
        request = control_pb2.ResumeTenantRequest(tenant=name)
        method, response = "ControlService/ResumeTenant", control_pb2.ResumeTenantResponse
        answers = self._on_every_node(lambda node: node.call(method, request, response))
        return any(answer.was_suspended for answer in answers)

    def audit_log(
        self,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        tenant: str = "",
        person: str = "",
        action: str = "",
        limit: int = 100,
    ) -> list[_audit.AuditEntry]:
        """Who did what, newest first. `action` keeps the actions that start with it."""
        request = control_pb2.ListAuditEntriesRequest(tenant=tenant, person=person, action=action)
        for stamp, time in [(request.since, since), (request.until, until)]:
            if time is not None:
                stamp.FromDatetime(time.astimezone(timezone.utc))
        return _audit.fetch(self._core, request, limit)

    def drain_device(self, index: int, *, end_contexts: bool = False, persist: bool = False) -> int:
        """Keeps new contexts and jobs off a device. Returns how many contexts are open on it.

        With `end_contexts` those end, and their jobs go back to the queue. With `persist` it stays
        drained after a restart.
        """
        request = pb.DrainDeviceRequest(device=index, end_contexts=end_contexts, persist=persist)
        return self._drain(request)

    def undrain_device(self, index: int) -> int:
        """Serves a drained device again. Returns how many contexts are open on it."""
        return self._drain(pb.DrainDeviceRequest(device=index, undo=True))

    def reload_config(self) -> list[str]:
        """Has the server read its tenants and certificates again. Returns its warnings."""
        return [warning for warnings in self._on_every_node(_reload) for warning in warnings]

    def _drain(self, request: pb.DrainDeviceRequest) -> int:
        method, response = "AdminService/DrainDevice", pb.DrainDeviceResponse
        answers = self._on_every_node(lambda node: node.call(method, request, response))
        return sum(answer.contexts for answer in answers)

    def _on_every_node(self, call: Callable[[_core.Client], _Answer]) -> list[_Answer]:
        """No node's failure or absence keeps the call from the others."""
        nodes, failure = self._core.survey()
        answers = []
        for node, _ in nodes:
            try:
                answers.append(call(node))
            except errors.Error as error:
                failure = failure or error
        if failure is not None:
            raise failure
        return answers


def _reload(node: _core.Client) -> list[str]:
    node.call("AdminService/ReloadConfig", pb.ReloadConfigRequest(), pb.ReloadConfigResponse)
    info = node.call("DeviceService/GetServerInfo", GetServerInfoRequest(), GetServerInfoResponse)
    return list(info.config_warnings)


def _credential(credential: pb.Credential) -> Credential:
    expires, last_used = (
        getattr(credential, name).ToDatetime(timezone.utc) if credential.HasField(name) else None
        for name in ("expires", "last_used")
    )
    return Credential(
        person=credential.person or None,
        description=credential.description,
        expires=expires,
        last_used=last_used,
    )


def _tenant(tenant: pb.Tenant) -> Tenant:
    return Tenant(
        name=tenant.name,
        admin=tenant.admin,
        weight=tenant.weight,
        may_run_kernels=tenant.may_run_kernels,
        devices=tuple(tenant.devices),
        quotas={
            quota.name: Quota(
                limit=quota.limit if quota.HasField("limit") else None, used=quota.used
            )
            for quota in tenant.quotas
        },
        device_seconds=tenant.device_seconds,
        queued_jobs=tenant.queued_jobs,
        running_jobs=tenant.running_jobs,
        removed=tenant.removed,
        suspension_reason=tenant.suspension_reason
        if tenant.HasField("suspension_reason")
        else None,
        credentials=tuple(map(_credential, tenant.credentials)),
    )


def describe_context(context: pb.ContextInfo) -> ContextInfo:
    return ContextInfo(
        number=context.number,
        tenant=context.tenant,
        device=context.device,
        isolated=context.isolated,
        labels=dict(context.labels),
        job=context.job or None,
        age_seconds=context.age_seconds,
        idle_seconds=context.idle_seconds,
        device_seconds=context.device_seconds,
        device_bytes=context.device_bytes,
        unused_seconds=context.unused_seconds,
        parked_bytes=context.parked_bytes,
        waiting_for=context.waiting_for or None,
    )
