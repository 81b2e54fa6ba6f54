"""Contexts and jobs as the Array API's devices."""

import weakref

from remgpu._core import Session
from remgpu._failures import invalid

# By the identity of their sessions, oldest first.
_KNOWN: "weakref.WeakValueDictionary[int, Place]" = weakref.WeakValueDictionary()


class Place:
    """Where arrays live. All that stand for one context or job are equal."""

    def __init__(self, session: Session) -> None:
        self._session = session
        _KNOWN.setdefault(id(session), self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and other._session is self._session

    def __hash__(self) -> int:
        return id(self._session)


def place_of(session: Session) -> Place:
    """Its context or job or, if only arrays still keep that open, a stand-in."""
    return _KNOWN.get(id(session)) or Place(session)


def open_contexts() -> list[Place]:
    """Oldest first."""
    places = list(_KNOWN.values())
    return [each for each in places if not (each._session.is_job or each._session.has_ended)]


def session_of(device: Place | None) -> Session:
    """Without a device, that of the newest open context."""
    if device is None:
        contexts = open_contexts()
        if not contexts:
            raise invalid("no context is open; open one with connect().context()")
        return contexts[-1]._session
    if not isinstance(device, Place):
        raise TypeError(f"a device must be a remgpu.Context or a job, not {device!r}")
    return device._session
