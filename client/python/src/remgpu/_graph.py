"""Commands that are sent once, and then run on the server any number of times."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from remgpu._array import Array
from remgpu._failures import invalid
from remgpu._live_session import LiveSession
from remgpu._operands import element, number
from remgpu._session import Resource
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


@contextlib.contextmanager
def record(
    session: LiveSession, parameters: Iterable[Array], watch: Array | None
) -> Iterator["Graph"]:
    graph = Graph(session)
    # A list keeps the arrays alive until the graph holds them.
    parameters = list(parameters)
    request = CreateGraphRequest(
        handle=graph._resource.handle,
        parameters=[element("each parameter", array, session) for array in parameters],
        watch=None if watch is None else element("watch", watch, session),
    )
    with session.recording() as commands:
        yield graph
        request.commands.extend(commands)
        session.prepare(Command(create_graph=request))
    graph._is_recorded = True


class Graph:
    """Recorded work, from `Context.record`. It keeps the memory of the arrays that it uses."""

    def __init__(self, session: LiveSession) -> None:
        self._session = session
        self._resource = Resource(session, lambda handle: Command(release_graph={"graph": handle}))
        self._is_recorded = False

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
        try:
            run = self._session.call(Command(run_graph=request)).run_graph
        except KeyboardInterrupt:
            self.cancel()
            raise
        value = run.value if run.HasField("value") else None
        reason = _STOP_REASONS.get(run.stop_reason, "unknown")
        return RunReport(iterations=run.iterations, value=value, stop_reason=reason)

    def cancel(self) -> None:
        """Stops a run that another thread waits for, after a whole iteration."""
        request = pb.CancelGraphRequest(graph=self._resource.handle)
        # In the stream it cannot overtake the run. As a call, back-pressure cannot hold it up.
        self._session.pipeline.driver.post(Command(cancel_graph=request))
        request.context = self._session.id
        with contextlib.suppress(UnreachableError):
            self._session.link.call(
                "GraphService/CancelGraph", request, pb.CancelGraphResponse, _CANCEL_SECONDS
            )

    def __repr__(self) -> str:
        return f"<remgpu.Graph on {self._session.place}>"
