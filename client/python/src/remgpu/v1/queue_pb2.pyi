from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class CreateQueueRequest(_message.Message):
    __slots__ = ("context", "queue", "handle", "profiling", "out_of_order")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    PROFILING_FIELD_NUMBER: _ClassVar[int]
    OUT_OF_ORDER_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    handle: int
    profiling: bool
    out_of_order: bool
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., handle: _Optional[int] = ..., profiling: bool = ..., out_of_order: bool = ...) -> None: ...

class CreateQueueResponse(_message.Message):
    __slots__ = ("handle",)
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    handle: int
    def __init__(self, handle: _Optional[int] = ...) -> None: ...

class ReleaseQueueRequest(_message.Message):
    __slots__ = ("context", "queue")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ...) -> None: ...

class ReleaseQueueResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SynchronizeRequest(_message.Message):
    __slots__ = ("context", "queue")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ...) -> None: ...

class SynchronizeResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class FlushRequest(_message.Message):
    __slots__ = ("context", "queue")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ...) -> None: ...

class FlushResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AcknowledgeErrorRequest(_message.Message):
    __slots__ = ("context", "queue", "failed_sequence")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    FAILED_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    failed_sequence: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., failed_sequence: _Optional[int] = ...) -> None: ...

class AcknowledgeErrorResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
