from remgpu.v1 import types_pb2 as _types_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class JobOptions(_message.Message):
    __slots__ = ("max_run_seconds", "parameters", "after", "stored_inputs")
    MAX_RUN_SECONDS_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    STORED_INPUTS_FIELD_NUMBER: _ClassVar[int]
    max_run_seconds: float
    parameters: _containers.RepeatedCompositeFieldContainer[SweepParameter]
    after: _containers.RepeatedCompositeFieldContainer[JobDependency]
    stored_inputs: _containers.RepeatedCompositeFieldContainer[StoredInput]
    def __init__(self, max_run_seconds: _Optional[float] = ..., parameters: _Optional[_Iterable[_Union[SweepParameter, _Mapping]]] = ..., after: _Optional[_Iterable[_Union[JobDependency, _Mapping]]] = ..., stored_inputs: _Optional[_Iterable[_Union[StoredInput, _Mapping]]] = ...) -> None: ...

class SweepParameter(_message.Message):
    __slots__ = ("name", "handle", "type", "values")
    NAME_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    name: str
    handle: int
    type: _types_pb2.DataType
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, name: _Optional[str] = ..., handle: _Optional[int] = ..., type: _Optional[_Union[_types_pb2.DataType, str]] = ..., values: _Optional[_Iterable[float]] = ...) -> None: ...

class JobDependency(_message.Message):
    __slots__ = ("id", "may_fail")
    ID_FIELD_NUMBER: _ClassVar[int]
    MAY_FAIL_FIELD_NUMBER: _ClassVar[int]
    id: str
    may_fail: bool
    def __init__(self, id: _Optional[str] = ..., may_fail: bool = ...) -> None: ...

class StoredInput(_message.Message):
    __slots__ = ("handle", "type", "shape", "output", "published")
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_FIELD_NUMBER: _ClassVar[int]
    handle: int
    type: _types_pb2.DataType
    shape: _containers.RepeatedScalarFieldContainer[int]
    output: JobOutputReference
    published: str
    def __init__(self, handle: _Optional[int] = ..., type: _Optional[_Union[_types_pb2.DataType, str]] = ..., shape: _Optional[_Iterable[int]] = ..., output: _Optional[_Union[JobOutputReference, _Mapping]] = ..., published: _Optional[str] = ...) -> None: ...

class JobOutputReference(_message.Message):
    __slots__ = ("id", "name", "sweep_size")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SWEEP_SIZE_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    sweep_size: int
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., sweep_size: _Optional[int] = ...) -> None: ...

class SweepMember(_message.Message):
    __slots__ = ("id", "index", "size", "shared_bytes")
    ID_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    SHARED_BYTES_FIELD_NUMBER: _ClassVar[int]
    id: str
    index: int
    size: int
    shared_bytes: int
    def __init__(self, id: _Optional[str] = ..., index: _Optional[int] = ..., size: _Optional[int] = ..., shared_bytes: _Optional[int] = ...) -> None: ...

class JobProgress(_message.Message):
    __slots__ = ("commands_done", "commands")
    COMMANDS_DONE_FIELD_NUMBER: _ClassVar[int]
    COMMANDS_FIELD_NUMBER: _ClassVar[int]
    commands_done: int
    commands: int
    def __init__(self, commands_done: _Optional[int] = ..., commands: _Optional[int] = ...) -> None: ...
