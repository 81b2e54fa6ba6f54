"""Commands that are sent once, and then run on the server any number of times."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeVar

from remgpu import _core
from remgpu._array import Array
from remgpu._core import Resource, Session, element, number
from remgpu._failures import invalid
from remgpu.errors import UnreachableError
from remgpu.v1 import graph_pb2 as pb
from remgpu.v1.command_pb2 import Command, CreateGraphRequest

StopReason = Literal["converged", "limit", "non_finite", "cancelled", "unknown"]

_STOP_REASONS: dict[int, StopReason] = {
    pb.STOP_REASON_CONVERGED: "converged",
    pb.STOP_REASON_LIMIT: "limit",
    pb.STOP_REASON_NON_FINITE: "non_finite",
    pb.STOP_REASON_CANCELLED: "cancelled",
}
_CANCEL_SECONDS = 2.0


@dataclass(frozen=True, kw_only=True)
class RunReport:
    """How a run ended. `value` is the watched element, if there is one and an iteration ran."""

    iterations: int
    value: float | None
    stop_reason: StopReason


def report_of(run: pb.RunGraphResponse) -> RunReport:
    return RunReport(
        iterations=run.iterations,
        value=run.value if run.HasField("value") else None,
        stop_reason=_STOP_REASONS.get(run.stop_reason, "unknown"),
    )


class _Recording:
    """What a context's graphs and a job's have in common."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._resource = Resource(session, "graph")
        self._is_recorded = False

    def _run_command(
        self,
        max_iterations: int | None,
        at_most: float | None,
        at_least: float | None,
        parameters: Iterable[complex],
    ) -> Command:
        if not self._is_recorded:
            raise invalid("a graph can run only after its `with` block has ended without an error")
        if at_most is not None and at_least is not None:
            raise invalid("give at_most or at_least, not both")
        if max_iterations is not None and max_iterations < 0:
            raise invalid(f"max_iterations cannot be {max_iterations}")
        request = pb.RunGraphRequest(
            graph=self._resource.handle,
            max_iterations=max_iterations,
            parameters=[number("each parameter", value) for value in parameters],
            at_most=at_most,
            at_least=at_least,
        )
        return Command(run_graph=request)


AGraph = TypeVar("AGraph", bound=_Recording)


@contextlib.contextmanager
def record(graph: AGraph, parameters: Iterable[Array], watch: Array | None) -> Iterator[AGraph]:
    session = graph._session
    arrays = list(parameters)
    session.begin_graph()
    try:
        request = CreateGraphRequest(
            handle=graph._resource.handle,
            parameters=[element("each parameter", array, session) for array in arrays],
            watch=None if watch is None else element("watch", watch, session),
        )
        yield graph
        request.commands.extend(session.graph_commands())
        session.prepare(Command(create_graph=request))
    finally:
        session.end_graph()
    graph._is_recorded = True


class Graph(_Recording):
    """Recorded work, from `Context.record`. It keeps the memory of the arrays that it uses."""

    def __init__(self, session: Session, node: _core.Client) -> None:
        super().__init__(session)
        self._node = node

    def run(
        self,
        max_iterations: int | None = None,
        *,
        at_most: float | None = None,
        at_least: float | None = None,
        parameters: Iterable[complex] = (),
    ) -> RunReport:
        """Runs it once, or `max_iterations` times, or until the watched element passes a test.

        `parameters` are stored in the recording's first. Ctrl-C cancels the run.
        """
        command = self._run_command(max_iterations, at_most, at_least, parameters)
        try:
            return report_of(self._session.call(command).run_graph)
        except KeyboardInterrupt:
            self.cancel()
            raise

    def cancel(self) -> None:
        """Stops a run that another thread waits for, after a whole iteration."""
        request = pb.CancelGraphRequest(graph=self._resource.handle)
        # In the stream it cannot overtake the run. As a call, back-pressure cannot hold it up.
        self._session.post(Command(cancel_graph=request))
        request.context = self._session.id
        with contextlib.suppress(UnreachableError, TimeoutError):
            self._node.call(
                "GraphService/CancelGraph", request, pb.CancelGraphResponse, _CANCEL_SECONDS
            )

    def __repr__(self) -> str:
        return f"<remgpu.Graph on {self._session.device.name}>"


class JobGraph(_Recording):
    """Recorded work within a job, from `JobBuilder.record`."""

    def run(
        self,
        max_iterations: int | None = None,
        *,
        at_most: float | None = None,
        at_least: float | None = None,
        parameters: Iterable[complex] = (),
    ) -> None:
        """Adds a run, as `Graph.run` describes it, to the job. `Job.reports` says how it ended."""
        self._session.send(self._run_command(max_iterations, at_most, at_least, parameters))

    def __repr__(self) -> str:
        return "<remgpu.JobGraph>"
