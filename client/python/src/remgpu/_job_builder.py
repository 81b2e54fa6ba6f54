"""Recording a job, and submitting it."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from remgpu import _core, _graph
from remgpu._array import Array
from remgpu._copying import as_whole_buffer
from remgpu._dtypes import WIRE_TYPES, supported
from remgpu._failures import invalid
from remgpu._job import Job
from remgpu._job_set import JobSet
from remgpu._kernel import Language
from remgpu._view import as_shape
from remgpu._workspace import Workspace
from remgpu.v1 import device_pb2, job_options_pb2, job_queue_pb2
from remgpu.v1 import job_pb2 as pb

_BACKEND_LANGUAGES: dict[int, Language] = {
    device_pb2.BACKEND_CUDA: "cuda",
    device_pb2.BACKEND_OPENCL: "opencl",
}

_LARGEST_EXACT_INTEGER = 2**53


class JobBuilder(Workspace):
    """A job in the making, from `Client.new_job`. Work on its arrays is recorded, not run."""

    def __init__(
        self,
        session: _core.Session,
        spec: pb.JobSpec,
        options: job_options_pb2.JobOptions,
        find_servers: Callable[[], _core.Client],
    ) -> None:
        super().__init__(session)
        self._spec = spec
        self._options = options
        self._find_servers = find_servers

    def record(
        self, *, parameters: Iterable[Array] = (), watch: Array | None = None
    ) -> AbstractContextManager[_graph.JobGraph]:
        """Records a graph, as `Context.record` does."""
        return _graph.record(_graph.JobGraph(self._session), parameters, watch)

    def output(self, name: str, array: Array) -> None:
        """Keeps an array's elements when the job has succeeded. A view is copied at this point."""
        view = as_whole_buffer(_core.view_of("an output", array, self._session))
        self._spec.outputs.add(name=name, buffer=view.buffer.handle)

    def parameter(self, name: str, values: ArrayLike, dtype: DTypeLike | None = None) -> Array:
        """Makes this a sweep, with a job for each value and each combination with other parameters.

        The array has no dimensions, and holds the job's value. A kernel takes it by value.
        """
        given = np.asarray(values)
        if given.ndim != 1 or given.dtype.kind not in "fiu":
            raise invalid(f"parameter {name!r} needs a list of real numbers")
        numbers = given.tolist()
        if given.dtype.kind != "f" and any(abs(each) > _LARGEST_EXACT_INTEGER for each in numbers):
            raise invalid(f"parameter {name!r} has an integer beyond 2**53")
        data_type = WIRE_TYPES[supported(given.dtype if dtype is None else dtype)]
        buffer = _core.Resource(self._session, "buffer")
        self._options.parameters.add(
            name=name, handle=buffer.handle, type=data_type, values=numbers
        )
        return Array(_core.View(buffer, data_type, []))

    def after(self, other: Job | JobSet | str, *, may_fail: bool = False) -> None:
        """Waits for a job or a sweep to succeed, or with `may_fail` to end in any way."""
        self._options.after.add(id=_id_of(other), may_fail=may_fail)

    def output_of(self, other: Job | JobSet, name: str) -> Array:
        """A copy of an output of a job, which this one waits for. A sweep's outputs are stacked."""
        wanted = job_options_pb2.JobOutputReference(id=_id_of(other), name=name)
        first = other._some_jobs()[0] if isinstance(other, JobSet) else other
        if first._job.HasField("ended"):
            first._check_not_failed()
        found = first._find_output(name)
        count = [first._job.sweep.size] if first.sweep == wanted.id else []
        shape = [*count, *found.shape]
        return self._source(
            job_options_pb2.StoredInput(output=wanted, type=found.type, shape=shape)
        )

    def attach(
        self,
        name: str,
        shape: SupportsIndex | Iterable[SupportsIndex],
        dtype: DTypeLike = "float64",
    ) -> Array:
        """An array that is published when the job starts. It can be read but not written."""
        data_type = WIRE_TYPES[supported(dtype)]
        source = job_options_pb2.StoredInput(published=name, type=data_type, shape=as_shape(shape))
        return self._source(source)

    def submit(self) -> Job:
        """Sends the job. Once this has returned, a server has it on disk."""
        if self._options.parameters:
            raise invalid("a job with parameters is a sweep; call submit_sweep()")
        return self._submit()

    def submit_sweep(self) -> JobSet:
        """Sends the inputs once, and makes a job for each combination of the parameters' values."""
        if not self._options.parameters:
            raise invalid("a sweep needs a parameter()")
        first = self._submit()
        return JobSet(first._servers, job_queue_pb2.JobSelector(id=first.sweep))

    def _submit(self) -> Job:
        servers = self._find_servers()
        response, absence = servers.submit(self._spec, self._options, self._session)
        if absence and self._spec.idempotency_key and response.created:
            doubt = "the job is a duplicate if a node that is away has its idempotency key"
            warnings.warn(f"{doubt}: {absence}", stacklevel=3)
        return Job(servers, response.job)

    def _source(self, source: job_options_pb2.StoredInput) -> Array:
        buffer = _core.Resource(self._session, "buffer")
        source.handle = buffer.handle
        self._options.stored_inputs.append(source)
        return Array(_core.View(buffer, source.type, list(source.shape)))

    def _default_language(self, source: str) -> Language:
        """A job's language decides which devices suit it, so the server must be told."""
        by_source: Language = "cuda" if "__global__" in source else "opencl"
        return _BACKEND_LANGUAGES.get(self._spec.device.backend, by_source)

    def __repr__(self) -> str:
        inputs, commands = self._session.job_size
        return f"<remgpu.JobBuilder of {inputs} inputs and {commands} commands>"


def _id_of(other: Job | JobSet | str) -> str:
    found = other if isinstance(other, str) else other.id
    if found is None:
        raise invalid("a job can wait for a job or a sweep, but not for a filter's jobs")
    return found
