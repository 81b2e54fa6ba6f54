"""Jobs that a server has accepted."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from remgpu import _core
from remgpu._dtypes import from_wire, memory_of
from remgpu._failures import describe
from remgpu._graph import RunReport, report_of
from remgpu.errors import JobFailedError, NotFoundError
from remgpu.v1 import job_pb2 as pb
from remgpu.v1 import job_queue_pb2, types_pb2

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


def _is_integer(data_type: types_pb2.DataType) -> bool:
    return "INT" in types_pb2.DataType.Name(data_type)


class Job:
    """A submitted job. Its attributes are as of the last `refresh`, `wait` or `cancel`."""

    def __init__(self, servers: _core.Client, job: pb.Job) -> None:
        self._servers = servers
        self._job = job

    @cached_property
    def _node(self) -> _core.Client:
        return self._servers.node_of_job(self.id)

    @property
    def id(self) -> str:
        return self._job.id

    @property
    def name(self) -> str:
        return self._job.name

    @property
    def labels(self) -> dict[str, str]:
        return dict(self._job.labels)

    @property
    def state(self) -> str:
        """queued, running, succeeded, failed or cancelled."""
        return _STATE_NAMES.get(self._job.state, "unknown")

    @property
    def outputs(self) -> list[str]:
        """The names that `output` takes."""
        return [output.name for output in self._job.outputs]

    @property
    def sweep(self) -> str | None:
        """The id of the sweep that it is one of."""
        return self._job.sweep.id or None

    @property
    def parameters(self) -> dict[str, float]:
        """Its own values of its sweep's parameters."""
        return {
            each.name: int(each.values[0]) if _is_integer(each.type) else each.values[0]
            for each in self._job.options.parameters
        }

    @property
    def progress(self) -> tuple[int, int] | None:
        """How many of its commands are done, and how many it has. None until it has started."""
        progress = self._job.progress
        return (progress.commands_done, progress.commands) if progress.commands else None

    @property
    def preemptions(self) -> int:
        """How often it has been stopped for another tenant, and queued again."""
        return self._job.preemptions

    def log(self) -> str:
        """What its kernels have printed so far. Once it has ended, only the last 64 KiB."""
        request = job_queue_pb2.ReadJobLogRequest(id=self.id)
        response = job_queue_pb2.ReadJobLogResponse
        return self._node.call("JobQueueService/ReadJobLog", request, response).output.text

    def refresh(self) -> "Job":
        request = pb.GetJobRequest(id=self.id)
        self._job = self._node.call("JobService/GetJob", request, pb.GetJobResponse).job
        return self

    def wait(self, timeout: float | None = None) -> "Job":
        """Waits for its end, even across a restart. Raises JobFailedError or TimeoutError."""
        if not self._job.HasField("ended"):
            limit = None if timeout is None else max(timeout, _SHORTEST_WATCH_SECONDS)
            self._job = self._servers.watch_job(self.id, limit) or self._job
        if not self._job.HasField("ended"):
            raise TimeoutError(f"{self} has not ended after {timeout} s")
        self._check_not_failed()
        return self

    def output(self, name: str) -> NDArray[Any]:
        """Waits for the job, and downloads one of its outputs."""
        self.wait()
        found = self._find_output(name)
        array = np.empty(tuple(found.shape), from_wire(found.type))
        self._node.read_job_output(self.id, name, memory_of(array))
        return array

    def reports(self) -> list[RunReport]:
        """Waits for the job, and says how each run of its graphs ended, in order."""
        # A listing leaves the results out.
        results = self.wait().refresh()._job.results
        return [report_of(reply.run_graph) for reply in results if reply.HasField("run_graph")]

    def cancel(self) -> None:
        """Ends it. A job that has ended already stays as it is."""
        request = pb.CancelJobRequest(id=self.id)
        self._job = self._node.call("JobService/CancelJob", request, pb.CancelJobResponse).job

    def delete(self) -> None:
        """Has the server forget a job that has ended, with its outputs and idempotency key."""
        request = pb.DeleteJobRequest(id=self.id)
        self._node.call("JobService/DeleteJob", request, pb.DeleteJobResponse)

    def _find_output(self, name: str) -> pb.JobOutput:
        found = next((each for each in self._job.outputs if each.name == name), None)
        if found is None:
            raise NotFoundError(f"the job has no output {name!r}: {self.outputs}", "UNKNOWN_NAME")
        return found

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
