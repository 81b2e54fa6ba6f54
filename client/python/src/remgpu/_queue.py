"""Lines of work that run side by side, and the events that order and time them."""

from dataclasses import dataclass
from typing import Literal

from remgpu import _core
from remgpu._core import Resource, Session
from remgpu._failures import invalid
from remgpu.v1 import event_pb2 as pb
from remgpu.v1.command_pb2 import Command
from remgpu.v1.queue_pb2 import SynchronizeRequest

EventStatus = Literal["pending", "complete", "failed", "unknown"]

_STATUSES: dict[int, EventStatus] = {
    pb.EVENT_STATUS_PENDING: "pending",
    pb.EVENT_STATUS_COMPLETE: "complete",
    pb.EVENT_STATUS_FAILED: "failed",
}


class Queue:
    """An ordered line of work, from `Context.queue`. Within `with`, this thread's calls go to it.

    Leaving the block waits for nothing.
    """

    def __init__(self, session: Session, queue: _core.Queue | None) -> None:
        self._session = session
        self._queue = queue

    def synchronize(self) -> None:
        """Waits for its earlier work, and raises the error of any that failed."""
        with self:
            self._session.call(Command(synchronize=SynchronizeRequest()))

    def __enter__(self) -> "Queue":
        self._session.enter(self._queue)
        return self

    def __exit__(self, *_: object) -> None:
        self._session.leave()

    def __repr__(self) -> str:
        return f"<remgpu.Queue on {self._session.device.name}>"


@dataclass(frozen=True, kw_only=True)
class Profile:
    """When an operation passed each stage, in nanoseconds since its context was opened."""

    queued_ns: int
    submitted_ns: int
    started_ns: int
    ended_ns: int


class Event:
    """A point in a queue, from `Context.event`."""

    def __init__(self, session: Session) -> None:
        self._resource = Resource(session, "event")
        session.send(Command(record_event=pb.RecordEventRequest(handle=self._resource.handle)))

    def status(self) -> EventStatus:
        """How the work before it has gone so far. It does not wait for that work."""
        return _STATUSES.get(self._describe().status, "unknown")

    def wait(self) -> None:
        """Waits for the work before it, and for nothing else. Fails if that work did."""
        request = pb.WaitForEventsRequest(events=[self._resource.handle])
        self._resource.session.call(Command(wait_for_events=request))

    def profile(self) -> Profile | None:
        """Waits, and gives the times of the last operation before it if its queue is profiling."""
        self.wait()
        event = self._describe()
        if not event.HasField("profile"):
            return None
        return Profile(
            queued_ns=event.profile.queued_ns,
            submitted_ns=event.profile.submitted_ns,
            started_ns=event.profile.started_ns,
            ended_ns=event.profile.ended_ns,
        )

    def _describe(self) -> pb.Event:
        request = pb.GetEventRequest(event=self._resource.handle)
        return self._resource.session.call(Command(get_event=request)).get_event.event

    def __repr__(self) -> str:
        return f"<remgpu.Event on {self._resource.session.device.name}>"


def barrier(session: Session, events: tuple[Event, ...]) -> None:
    for event in events:
        if not isinstance(event, Event):
            raise TypeError(f"a barrier takes remgpu.Event, not {type(event).__name__}")
        if event._resource.session is not session:
            raise invalid("the event belongs to another context")
    handles = [event._resource.handle for event in events]
    session.send(Command(barrier=pb.BarrierRequest(wait_for=handles)))
