from remgpu.v1 import types_pb2 as _types_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PitchedRows(_message.Message):
    __slots__ = ("start", "row_pitch", "slice_pitch")
    START_FIELD_NUMBER: _ClassVar[int]
    ROW_PITCH_FIELD_NUMBER: _ClassVar[int]
    SLICE_PITCH_FIELD_NUMBER: _ClassVar[int]
    start: _types_pb2.Element
    row_pitch: int
    slice_pitch: int
    def __init__(self, start: _Optional[_Union[_types_pb2.Element, _Mapping]] = ..., row_pitch: _Optional[int] = ..., slice_pitch: _Optional[int] = ...) -> None: ...

class CopyRectangleRequest(_message.Message):
    __slots__ = ("context", "queue", "source", "destination", "size")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    DESTINATION_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    source: PitchedRows
    destination: PitchedRows
    size: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., source: _Optional[_Union[PitchedRows, _Mapping]] = ..., destination: _Optional[_Union[PitchedRows, _Mapping]] = ..., size: _Optional[_Iterable[int]] = ...) -> None: ...

class CopyRectangleResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
