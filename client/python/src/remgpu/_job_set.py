"""Jobs by the many, on every node."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from remgpu import _core
from remgpu._choices import choose
from remgpu._job import STATES, Job
from remgpu.errors import JobFailedError, NotFoundError
from remgpu.v1 import job_queue_pb2 as pb

_LARGEST_PAGE = 1000


@dataclass(frozen=True)
class FairShare:
    """One tenant's standing in the queue of one card, from `Client.fair_shares`."""

    node: str
    device: int
    tenant: str
    weight: int
    target_fraction: float
    """Its part of the weights of the tenants that hold or wait for the card's memory."""
    used_fraction: float
    """Its part of the card's recent use."""
    reserved_bytes: int


def fair_shares_of(node: _core.Client) -> list[FairShare]:
    rows = node.call(
        "JobQueueService/ListFairShares", pb.ListFairSharesRequest(), pb.ListFairSharesResponse
    )
    return [
        FairShare(
            node.name,
            row.device,
            row.tenant,
            row.weight,
            row.target_fraction,
            row.used_fraction,
            row.reserved_bytes,
        )
        for row in rows.shares
    ]


def selector(
    state: str | Iterable[str] | None,
    name: str | None,
    labels: Mapping[str, str] | None,
    tenant: str | None,
) -> pb.JobSelector:
    states = [state] if isinstance(state, str) else state or []
    chosen = [choose("state", each, STATES) for each in states]
    return pb.JobSelector(states=chosen, name=name, labels=labels, tenant=tenant)


def find(node: _core.Client, wanted: pb.JobSelector) -> list[Job]:
    """Newest first."""
    request = pb.FindJobsRequest(selector=wanted, page_size=_LARGEST_PAGE)
    jobs: list[Job] = []
    while True:
        page = node.call("JobQueueService/FindJobs", request, pb.FindJobsResponse)
        jobs.extend(Job(node, job) for job in page.jobs)
        if not page.next_page_token:
            return jobs
        request.page_token = page.next_page_token


class JobSet:
    """A sweep, or the jobs that match a filter. Each call looks them up again.

    A call fails if a node is away, once the other nodes have done their part.
    """

    def __init__(self, servers: _core.Client, wanted: pb.JobSelector) -> None:
        self._servers = servers
        self._selector = wanted

    @property
    def id(self) -> str | None:
        """The sweep's, if it is one."""
        return self._selector.id or None

    def jobs(self) -> list[Job]:
        """Oldest first, which is a sweep's own order."""
        found = [job for node in self._nodes() for job in reversed(find(node, self._selector))]
        return sorted(found, key=lambda job: job._job.submitted.ToNanoseconds())

    def wait(self, timeout: float | None = None) -> list[Job]:
        """Waits until all have ended. Then raises JobFailedError if one has not succeeded."""
        started = time.monotonic()
        jobs = self._some_jobs()
        for job in jobs:
            with contextlib.suppress(JobFailedError):
                job.wait(None if timeout is None else started + timeout - time.monotonic())
        return [job.wait() for job in jobs]

    def output(self, name: str) -> NDArray[Any]:
        """Waits for them, and stacks an output of each along a new first dimension."""
        return np.stack([job.output(name) for job in self.wait()])

    def cancel(self) -> int:
        """Ends them, and returns how many had not ended."""
        request = pb.CancelJobsRequest(selector=self._selector)
        return sum(
            node.call("JobQueueService/CancelJobs", request, pb.CancelJobsResponse).cancelled
            for node in self._nodes()
        )

    def delete(self) -> int:
        """Forgets those that have ended and that no other job needs, and returns how many."""
        request = pb.DeleteJobsRequest(selector=self._selector)
        return sum(
            node.call("JobQueueService/DeleteJobs", request, pb.DeleteJobsResponse).deleted
            for node in self._nodes()
        )

    def _some_jobs(self) -> list[Job]:
        if jobs := self.jobs():
            return jobs
        raise NotFoundError(f"no job matches {self}", "UNKNOWN_JOB")

    def _nodes(self) -> Iterator[_core.Client]:
        nodes, absence = self._servers.survey()
        yield from (node for node, _ in nodes)
        if absence is not None:
            raise absence

    def __repr__(self) -> str:
        return f"<remgpu.JobSet {' '.join(str(self._selector).split())}>"
