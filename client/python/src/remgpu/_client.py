"""The way in: a server, or a pool of them."""

import atexit
import os
import warnings
from collections.abc import Iterable, Mapping
from datetime import datetime

from google.protobuf.timestamp_pb2 import Timestamp

from remgpu import _core, _credentials, _device, _job_set, _usage
from remgpu._admin import AdminCalls
from remgpu._context import Context
from remgpu._credentials import File
from remgpu._device import Blas, Device
from remgpu._job import Job
from remgpu._job_builder import JobBuilder
from remgpu.errors import UnreachableError
from remgpu.v1 import admin_pb2, context_pb2, device_pb2, job_options_pb2, job_pb2, job_queue_pb2

_DEFAULT_URL = "http://127.0.0.1:50051"

atexit.register(_core.close_all)


def connect(
    url: str | None = None,
    *,
    token: str | None = None,
    token_file: File | None = None,
    ca_file: File | None = None,
    cert_file: File | None = None,
    key_file: File | None = None,
) -> "Client":
    """Connects to `http://HOST:PORT`, `https://HOST:PORT`, `unix:///PATH`, or several with commas.

    What is not given comes from REMGPU_SERVER, REMGPU_TOKEN or REMGPU_TOKEN_FILE, REMGPU_CA_FILE,
    REMGPU_CERT_FILE and REMGPU_KEY_FILE. A token file is read again when it changes.
    """
    if url is None:
        url = os.environ.get("REMGPU_SERVER") or _DEFAULT_URL
    authority = _credentials.authority(ca_file)
    identity = _credentials.identity(cert_file, key_file)
    core = _core.Client.connect(url.strip(", "), token, token_file, authority, identity)
    # A wrong address or token should fail here, not at some later call.
    core.survey()
    return Client(core)


def _words(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _timestamp(time: datetime | None) -> Timestamp | None:
    return None if time is None else Timestamp(seconds=int(time.timestamp()))


class Client(AdminCalls):
    """One or more servers, from `connect`."""

    def nodes(self) -> list["Client"]:
        """Each server that answers now, as a client of its own."""
        return [Client(node) for node, _ in self._survey()]

    def devices(self) -> list[Device]:
        """The devices that the tenant may use, node by node."""
        return [
            _device.describe(node.name, device)
            for node, listing in self._survey()
            for device in listing.devices
        ]

    def context(
        self,
        device: Device | int | str | None = None,
        *,
        isolated: bool = False,
        blas: Blas = None,
        fusion: bool = True,
        require: Iterable[str] = (),
        labels: Mapping[str, str] | None = None,
        reserve: int = 0,
        priority: int = 0,
        wait: float | None = None,
        lease: float | None = None,
    ) -> Context:
        """Opens a context on the best device, or the best with this index or backend.

        An `isolated` one may run kernels. `reserve` bytes are waited for, at a `priority` from -10
        to 10, for up to `wait` seconds. The context outlives a lost connection by `lease` seconds:
        by default ten minutes of silence, or 20 s once its socket has closed.
        """
        reservation = context_pb2.Reservation(bytes=reserve, priority=priority, wait_seconds=wait)
        request = context_pb2.OpenContextRequest(
            device=_device.selector(device),
            isolated=isolated,
            blas=_device.implementation(blas),
            disable_fusion=not fusion,
            required_features=_words(require),
            labels=labels,
            reservation=reservation if reserve else None,
            lease_seconds=lease,
        )
        return Context(*self._servers_for(device).open(request))

    def new_job(
        self,
        device: Device | int | str | None = None,
        *,
        name: str = "",
        blas: Blas = None,
        fusion: bool = True,
        require: Iterable[str] = (),
        labels: Mapping[str, str] | None = None,
        reserve: int = 0,
        priority: int = 0,
        deadline: float | None = None,
        idempotency_key: str = "",
        max_run_time: float | None = None,
    ) -> JobBuilder:
        """Starts to record work that a server will keep and run without this client.

        It fails `deadline` seconds after its submission, or once it has run for `max_run_time`
        seconds. Submitting the same job with the same `idempotency_key` again returns the first.
        """
        spec = job_pb2.JobSpec(
            device=_device.selector(device),
            name=name,
            blas=_device.implementation(blas),
            disable_fusion=not fusion,
            required_features=_words(require),
            labels=labels,
            reserve_bytes=reserve,
            priority=priority,
            deadline_seconds=deadline,
            idempotency_key=idempotency_key,
        )
        options = job_options_pb2.JobOptions(max_run_seconds=max_run_time)
        return JobBuilder(self._core.new_job(), spec, options, lambda: self._servers_for(device))

    def job(self, job_id: str) -> Job:
        """Finds a job on whichever node has it."""
        return Job(self._core, job_pb2.Job(id=job_id)).refresh()

    def jobs(
        self,
        state: str | Iterable[str] | None = None,
        *,
        name: str | None = None,
        labels: Mapping[str, str] | None = None,
        tenant: str | None = None,
    ) -> list[Job]:
        """The jobs that the tenant may see and that match all that is given, newest first."""
        wanted = _job_set.selector(state, name, labels, tenant)
        wanted.all_tenants = True
        found = [job for node, _ in self._survey() for job in _list_jobs(node, wanted)]
        return sorted(found, key=lambda job: job._job.submitted.ToNanoseconds(), reverse=True)

    def select_jobs(
        self,
        state: str | Iterable[str] | None = None,
        *,
        name: str | None = None,
        labels: Mapping[str, str] | None = None,
        tenant: str | None = None,
    ) -> _job_set.JobSet:
        """Jobs to wait for, fetch, cancel or delete together: by default only the tenant's own."""
        return _job_set.JobSet(self._core, _job_set.selector(state, name, labels, tenant))

    def sweep(self, sweep_id: str) -> _job_set.JobSet:
        """The jobs of a sweep, on whichever node has it."""
        return _job_set.JobSet(self._core, job_queue_pb2.JobSelector(id=sweep_id))

    def fair_shares(self) -> list[_job_set.FairShare]:
        """The recent use by which each node's queue orders tenants. Only an admin sees others'."""
        return [share for node, _ in self._survey() for share in _job_set.fair_shares_of(node)]

    def usage(
        self,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        by: Iterable[str] = (),
    ) -> list[_usage.Usage]:
        """Past use on all nodes, for each tenant and each value of the labels in `by`.

        It fails if a node is away.
        """
        request = admin_pb2.GetUsageRequest(
            since=_timestamp(since), until=_timestamp(until), by_labels=_words(by)
        )
        rows = map(_usage.describe, self._core.usage(request).rows)
        return sorted(rows, key=lambda row: (row.tenant, sorted(row.labels.items())))

    def _survey(self) -> list[tuple[_core.Client, device_pb2.ListDevicesResponse]]:
        """The nodes that answer, with a warning to the method's caller if one does not."""
        nodes, absence = self._core.survey()
        if absence is not None:
            warnings.warn(f"leaving out a node: {absence}", stacklevel=3)
        return nodes

    def _servers_for(self, device: Device | int | str | None) -> _core.Client:
        """A listed device is on one node. Anything else may be on any."""
        if not isinstance(device, Device):
            return self._core
        nodes, _ = self._core.survey()
        for node, _ in nodes:
            if node.name == device.node:
                return node
        raise UnreachableError(f"cannot reach {device.node} through this client")

    def __repr__(self) -> str:
        return f"<remgpu.Client of {self._core.url.replace(',', ', ')}>"


def _list_jobs(node: _core.Client, wanted: job_queue_pb2.JobSelector) -> list[Job]:
    if wanted.name or wanted.labels or len(wanted.states) > 1:
        return _job_set.find(node, wanted)
    # ListJobs is on older servers too.
    request = job_pb2.ListJobsRequest(tenant=wanted.tenant, state=next(iter(wanted.states), None))
    jobs: list[Job] = []
    while True:
        page = node.call("JobService/ListJobs", request, job_pb2.ListJobsResponse)
        jobs.extend(Job(node, job) for job in page.jobs)
        if not page.next_page_token:
            return jobs
        request.page_token = page.next_page_token
