"""Jobs that a server has accepted."""

import math
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from remgpu._dtypes import from_wire, memory_of
from remgpu._failures import describe
from remgpu._net.link import Link
from remgpu._net.retry import Retry
from remgpu._net.transfer import Filling
from remgpu.errors import JobFailedError, NotFoundError, UnavailableError, UnreachableError
from remgpu.v1 import job_pb2 as pb

# How long a wait outlasts a server that is away, as for a restart.
_PATIENCE_SECONDS = 60.0
# Even a timeout of 0 looks at the job once.
_SHORTEST_WATCH_SECONDS = 0.2

STATES = {
    "queued": pb.JOB_STATE_QUEUED,
    "running": pb.JOB_STATE_RUNNING,
    "succeeded": pb.JOB_STATE_SUCCEEDED,
    "failed": pb.JOB_STATE_FAILED,
    "cancelled": pb.JOB_STATE_CANCELLED,
}
_STATE_NAMES = {state: name for name, state in STATES.items()}


class Job:
    """A submitted job. Its attributes are as of the last `refresh`, `wait` or `cancel`."""

    def __init__(self, link: Link, job: pb.Job) -> None:
        self._link, self._job = link, job

    @property
    def id(self) -> str:
        return self._job.id

    @property
    def name(self) -> str:
        return self._job.name

    @property
    def state(self) -> str:
        """queued, running, succeeded, failed or cancelled."""
        return _STATE_NAMES.get(self._job.state, "unknown")

    @property
    def outputs(self) -> list[str]:
        """The names that `output` takes."""
        return [output.name for output in self._job.outputs]

    def refresh(self) -> "Job":
        request = pb.GetJobRequest(id=self.id)
        self._job = self._link.call("JobService/GetJob", request, pb.GetJobResponse).job
        return self

    def wait(self, timeout: float | None = None) -> "Job":
        """Waits for its end, even across a restart. Raises JobFailedError or TimeoutError."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        retry = Retry(_PATIENCE_SECONDS)

        def update(message: bytes) -> None:
            retry.succeeded()
            self._job = pb.WatchJobResponse.FromString(message).job

        request = pb.WatchJobRequest(id=self.id)
        while not self._job.HasField("ended"):
            left = max(deadline - time.monotonic(), _SHORTEST_WATCH_SECONDS)
            try:
                limit = left if left < math.inf else None
                self._link.receive_all("JobService/WatchJob", request, update, limit)
            except (UnavailableError, UnreachableError) as error:
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"{self} has not ended after {timeout} s") from None
                retry.pause(UnreachableError(str(error)))
        self._check_not_failed()
        return self

    def output(self, name: str) -> NDArray[Any]:
        """Waits for the job, and downloads one of its outputs."""
        self.wait()
        found = next((each for each in self._job.outputs if each.name == name), None)
        if found is None:
            raise NotFoundError(f"the job has no output {name!r}: {self.outputs}", "UNKNOWN_NAME")
        array = np.empty(tuple(found.shape), from_wire(found.type))
        filling, retry = Filling(memory_of(array)), Retry(_PATIENCE_SECONDS)

        def take(message: bytes) -> None:
            retry.succeeded()
            filling.take(message)

        def fetch_rest() -> None:
            request = pb.FetchJobOutputRequest(id=self.id, name=name, offset_bytes=filling.filled)
            self._link.receive_all("JobService/FetchJobOutput", request, take)
            filling.check_full()

        retry.run(fetch_rest)
        return array

    def cancel(self) -> None:
        """Ends it. A job that has ended already stays as it is."""
        request = pb.CancelJobRequest(id=self.id)
        self._job = self._link.call("JobService/CancelJob", request, pb.CancelJobResponse).job

    def delete(self) -> None:
        """Has the server forget a job that has ended, with its outputs and idempotency key."""
        request = pb.DeleteJobRequest(id=self.id)
        self._link.call("JobService/DeleteJob", request, pb.DeleteJobResponse)

    def _check_not_failed(self) -> None:
        if self._job.state == pb.JOB_STATE_CANCELLED:
            raise JobFailedError(f"job {self.id} was cancelled", "JOB_CANCELLED")
        if self._job.state != pb.JOB_STATE_SUCCEEDED:
            failure = self._job.failure
            why = describe(failure.message, failure.reason, failure.metadata)
            raise JobFailedError(f"job {self.id}: {why}", failure.reason, failure.metadata)

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        waiting = f", waiting for {self._job.waiting_for}" if self._job.waiting_for else ""
        return f"<remgpu.Job {self.id}{name}: {self.state}{waiting}>"
