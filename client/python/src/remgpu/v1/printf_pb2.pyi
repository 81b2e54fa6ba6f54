from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PrintfOutput(_message.Message):
    __slots__ = ("offset", "text", "dropped_bytes")
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    DROPPED_BYTES_FIELD_NUMBER: _ClassVar[int]
    offset: int
    text: str
    dropped_bytes: int
    def __init__(self, offset: _Optional[int] = ..., text: _Optional[str] = ..., dropped_bytes: _Optional[int] = ...) -> None: ...

class ReadPrintfOutputRequest(_message.Message):
    __slots__ = ("context", "offset")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    context: str
    offset: int
    def __init__(self, context: _Optional[str] = ..., offset: _Optional[int] = ...) -> None: ...

class ReadPrintfOutputResponse(_message.Message):
    __slots__ = ("output",)
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    output: PrintfOutput
    def __init__(self, output: _Optional[_Union[PrintfOutput, _Mapping]] = ...) -> None: ...
