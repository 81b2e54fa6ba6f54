from remgpu.v1 import buffer_pb2 as _buffer_pb2
from remgpu.v1 import manager_pb2 as _manager_pb2
from remgpu.v1 import types_pb2 as _types_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Direction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DIRECTION_UNSPECIFIED: _ClassVar[Direction]
    DIRECTION_UPLOAD: _ClassVar[Direction]
    DIRECTION_DOWNLOAD: _ClassVar[Direction]
DIRECTION_UNSPECIFIED: Direction
DIRECTION_UPLOAD: Direction
DIRECTION_DOWNLOAD: Direction

class AllocateRequest(_message.Message):
    __slots__ = ("context", "queue", "handle", "type", "shape", "data", "values", "location", "access", "even_if_halted", "wants_credit")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    ACCESS_FIELD_NUMBER: _ClassVar[int]
    EVEN_IF_HALTED_FIELD_NUMBER: _ClassVar[int]
    WANTS_CREDIT_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    handle: int
    type: _types_pb2.DataType
    shape: _containers.RepeatedScalarFieldContainer[int]
    data: bytes
    values: _containers.RepeatedScalarFieldContainer[float]
    location: _buffer_pb2.Location
    access: _buffer_pb2.KernelAccess
    even_if_halted: bool
    wants_credit: bool
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., handle: _Optional[int] = ..., type: _Optional[_Union[_types_pb2.DataType, str]] = ..., shape: _Optional[_Iterable[int]] = ..., data: _Optional[bytes] = ..., values: _Optional[_Iterable[float]] = ..., location: _Optional[_Union[_buffer_pb2.Location, str]] = ..., access: _Optional[_Union[_buffer_pb2.KernelAccess, str]] = ..., even_if_halted: bool = ..., wants_credit: bool = ...) -> None: ...

class AllocateResponse(_message.Message):
    __slots__ = ("buffer", "credit")
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    CREDIT_FIELD_NUMBER: _ClassVar[int]
    buffer: _buffer_pb2.Buffer
    credit: AllocationCredit
    def __init__(self, buffer: _Optional[_Union[_buffer_pb2.Buffer, _Mapping]] = ..., credit: _Optional[_Union[AllocationCredit, _Mapping]] = ...) -> None: ...

class AllocationCredit(_message.Message):
    __slots__ = ("bytes", "buffers", "valid_milliseconds")
    BYTES_FIELD_NUMBER: _ClassVar[int]
    BUFFERS_FIELD_NUMBER: _ClassVar[int]
    VALID_MILLISECONDS_FIELD_NUMBER: _ClassVar[int]
    bytes: int
    buffers: int
    valid_milliseconds: int
    def __init__(self, bytes: _Optional[int] = ..., buffers: _Optional[int] = ..., valid_milliseconds: _Optional[int] = ...) -> None: ...

class ImportMemoryRequest(_message.Message):
    __slots__ = ("context", "queue", "handle", "type", "shape", "receipt")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    handle: int
    type: _types_pb2.DataType
    shape: _containers.RepeatedScalarFieldContainer[int]
    receipt: str
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., handle: _Optional[int] = ..., type: _Optional[_Union[_types_pb2.DataType, str]] = ..., shape: _Optional[_Iterable[int]] = ..., receipt: _Optional[str] = ...) -> None: ...

class ImportMemoryResponse(_message.Message):
    __slots__ = ("buffer",)
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    buffer: _buffer_pb2.Buffer
    def __init__(self, buffer: _Optional[_Union[_buffer_pb2.Buffer, _Mapping]] = ...) -> None: ...

class FreeRequest(_message.Message):
    __slots__ = ("context", "queue", "buffer")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    buffer: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., buffer: _Optional[int] = ...) -> None: ...

class FreeResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetBufferRequest(_message.Message):
    __slots__ = ("context", "queue", "buffer")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    buffer: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., buffer: _Optional[int] = ...) -> None: ...

class GetBufferResponse(_message.Message):
    __slots__ = ("buffer",)
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    buffer: _buffer_pb2.Buffer
    def __init__(self, buffer: _Optional[_Union[_buffer_pb2.Buffer, _Mapping]] = ...) -> None: ...

class CreateViewRequest(_message.Message):
    __slots__ = ("context", "queue", "handle", "buffer", "offset_bytes", "type", "shape")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    handle: int
    buffer: int
    offset_bytes: int
    type: _types_pb2.DataType
    shape: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., handle: _Optional[int] = ..., buffer: _Optional[int] = ..., offset_bytes: _Optional[int] = ..., type: _Optional[_Union[_types_pb2.DataType, str]] = ..., shape: _Optional[_Iterable[int]] = ...) -> None: ...

class CreateViewResponse(_message.Message):
    __slots__ = ("buffer",)
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    buffer: _buffer_pb2.Buffer
    def __init__(self, buffer: _Optional[_Union[_buffer_pb2.Buffer, _Mapping]] = ...) -> None: ...

class WriteRequest(_message.Message):
    __slots__ = ("context", "queue", "buffer", "offset", "data", "values")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    buffer: int
    offset: int
    data: bytes
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., buffer: _Optional[int] = ..., offset: _Optional[int] = ..., data: _Optional[bytes] = ..., values: _Optional[_Iterable[float]] = ...) -> None: ...

class WriteResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ReadRequest(_message.Message):
    __slots__ = ("context", "queue", "buffer", "offset", "count", "raw")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    RAW_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    buffer: int
    offset: int
    count: int
    raw: bool
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., buffer: _Optional[int] = ..., offset: _Optional[int] = ..., count: _Optional[int] = ..., raw: bool = ...) -> None: ...

class ReadResponse(_message.Message):
    __slots__ = ("data", "values")
    DATA_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, data: _Optional[bytes] = ..., values: _Optional[_Iterable[float]] = ...) -> None: ...

class FillRequest(_message.Message):
    __slots__ = ("context", "queue", "range", "value", "data", "pattern")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    range: _types_pb2.Range
    value: _types_pb2.Number
    data: bytes
    pattern: bytes
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., range: _Optional[_Union[_types_pb2.Range, _Mapping]] = ..., value: _Optional[_Union[_types_pb2.Number, _Mapping]] = ..., data: _Optional[bytes] = ..., pattern: _Optional[bytes] = ...) -> None: ...

class FillResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CopyBufferRequest(_message.Message):
    __slots__ = ("context", "queue", "source", "destination", "source_context")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    DESTINATION_FIELD_NUMBER: _ClassVar[int]
    SOURCE_CONTEXT_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    source: _types_pb2.Range
    destination: _types_pb2.Element
    source_context: str
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., source: _Optional[_Union[_types_pb2.Range, _Mapping]] = ..., destination: _Optional[_Union[_types_pb2.Element, _Mapping]] = ..., source_context: _Optional[str] = ...) -> None: ...

class CopyBufferResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class BeginTransferRequest(_message.Message):
    __slots__ = ("context", "queue", "range", "direction")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    DIRECTION_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    range: _types_pb2.Range
    direction: Direction
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., range: _Optional[_Union[_types_pb2.Range, _Mapping]] = ..., direction: _Optional[_Union[Direction, str]] = ...) -> None: ...

class BeginTransferResponse(_message.Message):
    __slots__ = ("ticket",)
    TICKET_FIELD_NUMBER: _ClassVar[int]
    ticket: int
    def __init__(self, ticket: _Optional[int] = ...) -> None: ...

class EndTransferRequest(_message.Message):
    __slots__ = ("context", "ticket")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    TICKET_FIELD_NUMBER: _ClassVar[int]
    context: str
    ticket: int
    def __init__(self, context: _Optional[str] = ..., ticket: _Optional[int] = ...) -> None: ...

class EndTransferResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Stripe(_message.Message):
    __slots__ = ("ticket", "offset_bytes", "size_bytes")
    TICKET_FIELD_NUMBER: _ClassVar[int]
    OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    ticket: int
    offset_bytes: int
    size_bytes: int
    def __init__(self, ticket: _Optional[int] = ..., offset_bytes: _Optional[int] = ..., size_bytes: _Optional[int] = ...) -> None: ...

class UploadRequest(_message.Message):
    __slots__ = ("context", "queue", "range", "stripe", "data")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    STRIPE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    range: _types_pb2.Range
    stripe: Stripe
    data: bytes
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., range: _Optional[_Union[_types_pb2.Range, _Mapping]] = ..., stripe: _Optional[_Union[Stripe, _Mapping]] = ..., data: _Optional[bytes] = ...) -> None: ...

class UploadResponse(_message.Message):
    __slots__ = ("size_bytes",)
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    size_bytes: int
    def __init__(self, size_bytes: _Optional[int] = ...) -> None: ...

class DownloadRequest(_message.Message):
    __slots__ = ("context", "queue", "range", "stripe")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    STRIPE_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    range: _types_pb2.Range
    stripe: Stripe
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., range: _Optional[_Union[_types_pb2.Range, _Mapping]] = ..., stripe: _Optional[_Union[Stripe, _Mapping]] = ...) -> None: ...

class DownloadResponse(_message.Message):
    __slots__ = ("data",)
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...
