from remgpu.v1 import errors_pb2 as _errors_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class EventStatus(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EVENT_STATUS_UNSPECIFIED: _ClassVar[EventStatus]
    EVENT_STATUS_PENDING: _ClassVar[EventStatus]
    EVENT_STATUS_COMPLETE: _ClassVar[EventStatus]
    EVENT_STATUS_FAILED: _ClassVar[EventStatus]
EVENT_STATUS_UNSPECIFIED: EventStatus
EVENT_STATUS_PENDING: EventStatus
EVENT_STATUS_COMPLETE: EventStatus
EVENT_STATUS_FAILED: EventStatus

class Profile(_message.Message):
    __slots__ = ("queued_ns", "submitted_ns", "started_ns", "ended_ns")
    QUEUED_NS_FIELD_NUMBER: _ClassVar[int]
    SUBMITTED_NS_FIELD_NUMBER: _ClassVar[int]
    STARTED_NS_FIELD_NUMBER: _ClassVar[int]
    ENDED_NS_FIELD_NUMBER: _ClassVar[int]
    queued_ns: int
    submitted_ns: int
    started_ns: int
    ended_ns: int
    def __init__(self, queued_ns: _Optional[int] = ..., submitted_ns: _Optional[int] = ..., started_ns: _Optional[int] = ..., ended_ns: _Optional[int] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("handle", "status", "failure", "profile")
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    handle: int
    status: EventStatus
    failure: _errors_pb2.Failure
    profile: Profile
    def __init__(self, handle: _Optional[int] = ..., status: _Optional[_Union[EventStatus, str]] = ..., failure: _Optional[_Union[_errors_pb2.Failure, _Mapping]] = ..., profile: _Optional[_Union[Profile, _Mapping]] = ...) -> None: ...

class RecordEventRequest(_message.Message):
    __slots__ = ("context", "queue", "handle")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    handle: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., handle: _Optional[int] = ...) -> None: ...

class RecordEventResponse(_message.Message):
    __slots__ = ("handle",)
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    handle: int
    def __init__(self, handle: _Optional[int] = ...) -> None: ...

class BarrierRequest(_message.Message):
    __slots__ = ("context", "queue", "wait_for")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    WAIT_FOR_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    wait_for: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., wait_for: _Optional[_Iterable[int]] = ...) -> None: ...

class BarrierResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class WaitForEventsRequest(_message.Message):
    __slots__ = ("context", "queue", "events")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    events: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., events: _Optional[_Iterable[int]] = ...) -> None: ...

class WaitForEventsResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetEventRequest(_message.Message):
    __slots__ = ("context", "queue", "event")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    event: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., event: _Optional[int] = ...) -> None: ...

class GetEventResponse(_message.Message):
    __slots__ = ("event",)
    EVENT_FIELD_NUMBER: _ClassVar[int]
    event: Event
    def __init__(self, event: _Optional[_Union[Event, _Mapping]] = ...) -> None: ...

class ReleaseEventRequest(_message.Message):
    __slots__ = ("context", "queue", "event")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    event: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., event: _Optional[int] = ...) -> None: ...

class ReleaseEventResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class TakeProfileRequest(_message.Message):
    __slots__ = ("context", "queue")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ...) -> None: ...

class TakeProfileResponse(_message.Message):
    __slots__ = ("profile",)
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    profile: Profile
    def __init__(self, profile: _Optional[_Union[Profile, _Mapping]] = ...) -> None: ...
