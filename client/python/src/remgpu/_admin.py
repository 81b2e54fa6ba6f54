"""Tenants, their contexts, and the calls that take devices out of service."""

from dataclasses import dataclass

from remgpu import _core
from remgpu.v1 import admin_pb2 as pb
from remgpu.v1.device_pb2 import GetServerInfoRequest, GetServerInfoResponse


@dataclass(frozen=True, kw_only=True)
class Quota:
    """One of a tenant's limits on a server."""

    limit: int | None
    used: int


@dataclass(frozen=True, kw_only=True)
class Tenant:
    """A team that shares a server. `device_seconds` counts from the server's start.

    One that is `removed` has left the configuration, but still has jobs or contexts.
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


@dataclass(frozen=True, kw_only=True)
class ContextInfo:
    """An open context. `job` is the id of the job that it runs, if any."""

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


class AdminCalls:
    """Calls about one server. In a pool, make them on each of `Client.nodes`.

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
        return [_context(context) for context in listing.contexts]

    def end_context(self, number: int) -> None:
        """Ends a context, by the number that `contexts` gives it."""
        request = pb.EndContextRequest(number=number)
        self._core.call("AdminService/EndContext", request, pb.EndContextResponse)

    def drain_device(self, index: int, *, end_contexts: bool = False) -> int:
        """Keeps new contexts and jobs off a device. Returns how many contexts are open on it.

        With `end_contexts` those end, and their jobs go back to the queue.
        """
        return self._drain(pb.DrainDeviceRequest(device=index, end_contexts=end_contexts))

    def undrain_device(self, index: int) -> int:
        """Serves a drained device again. Returns how many contexts are open on it."""
        return self._drain(pb.DrainDeviceRequest(device=index, undo=True))

    def reload_config(self) -> list[str]:
        """Has the server read its tenants and certificates again. Returns its warnings."""
        request = pb.ReloadConfigRequest()
        self._core.call("AdminService/ReloadConfig", request, pb.ReloadConfigResponse)
        info = self._core.call(
            "DeviceService/GetServerInfo", GetServerInfoRequest(), GetServerInfoResponse
        )
        return list(info.config_warnings)

    def _drain(self, request: pb.DrainDeviceRequest) -> int:
        return self._core.call("AdminService/DrainDevice", request, pb.DrainDeviceResponse).contexts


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
    )


def _context(context: pb.ContextInfo) -> ContextInfo:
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
    )
