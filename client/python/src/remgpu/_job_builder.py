"""Recording a job, and submitting it."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager

from remgpu import _core, _graph
from remgpu._array import Array
from remgpu._copying import as_whole_buffer
from remgpu._job import Job
from remgpu._kernel import Language
from remgpu._workspace import Workspace
from remgpu.v1 import device_pb2
from remgpu.v1 import job_pb2 as pb

_BACKEND_LANGUAGES: dict[int, Language] = {
    device_pb2.BACKEND_CUDA: "cuda",
    device_pb2.BACKEND_OPENCL: "opencl",
}


class JobBuilder(Workspace):
    """A job in the making, from `Client.new_job`. Work on its arrays is recorded, not run."""

    def __init__(
        self, session: _core.Session, spec: pb.JobSpec, find_servers: Callable[[], _core.Client]
    ) -> None:
        super().__init__(session)
        self._spec = spec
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

    def submit(self) -> Job:
        """Sends the job. Once this has returned, a server has it on disk."""
        servers = self._find_servers()
        response, absence = servers.submit(self._spec, self._session)
        if absence and self._spec.idempotency_key and response.created:
            doubt = "the job is a duplicate if a node that is away has its idempotency key"
            warnings.warn(f"{doubt}: {absence}", stacklevel=2)
        return Job(servers, response.job)

    def _default_language(self, source: str) -> Language:
        """A job's language decides which devices suit it, so the server must be told."""
        by_source: Language = "cuda" if "__global__" in source else "opencl"
        return _BACKEND_LANGUAGES.get(self._spec.device.backend, by_source)

    def __repr__(self) -> str:
        inputs, commands = self._session.job_size
        return f"<remgpu.JobBuilder of {inputs} inputs and {commands} commands>"
