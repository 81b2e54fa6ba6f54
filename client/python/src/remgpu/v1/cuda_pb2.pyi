from remgpu.v1 import device_pb2 as _device_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class StartCudaRequest(_message.Message):
    __slots__ = ("context", "queue", "encoding")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    encoding: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., encoding: _Optional[int] = ...) -> None: ...

class StartCudaResponse(_message.Message):
    __slots__ = ("libraries", "fingerprint")
    LIBRARIES_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    libraries: _containers.RepeatedScalarFieldContainer[str]
    fingerprint: str
    def __init__(self, libraries: _Optional[_Iterable[str]] = ..., fingerprint: _Optional[str] = ...) -> None: ...

class RunCudaRequest(_message.Message):
    __slots__ = ("context", "queue", "batch", "calls", "answer_bytes")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    ANSWER_BYTES_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    batch: int
    calls: bytes
    answer_bytes: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., batch: _Optional[int] = ..., calls: _Optional[bytes] = ..., answer_bytes: _Optional[int] = ...) -> None: ...

class RunCudaResponse(_message.Message):
    __slots__ = ("answer",)
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    answer: bytes
    def __init__(self, answer: _Optional[bytes] = ...) -> None: ...

class FindCudaModuleRequest(_message.Message):
    __slots__ = ("context", "queue", "object", "sha256")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    object: int
    sha256: bytes
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., object: _Optional[int] = ..., sha256: _Optional[bytes] = ...) -> None: ...

class FindCudaModuleResponse(_message.Message):
    __slots__ = ("found",)
    FOUND_FIELD_NUMBER: _ClassVar[int]
    found: bool
    def __init__(self, found: bool = ...) -> None: ...

class SendCudaModuleRequest(_message.Message):
    __slots__ = ("context", "queue", "object", "size_bytes", "data")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    object: int
    size_bytes: int
    data: bytes
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., object: _Optional[int] = ..., size_bytes: _Optional[int] = ..., data: _Optional[bytes] = ...) -> None: ...

class SendCudaModuleResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetTenantMemoryRequest(_message.Message):
    __slots__ = ("device",)
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    device: _device_pb2.DeviceSelector
    def __init__(self, device: _Optional[_Union[_device_pb2.DeviceSelector, _Mapping]] = ...) -> None: ...

class GetTenantMemoryResponse(_message.Message):
    __slots__ = ("total_bytes", "free_bytes", "used_bytes")
    TOTAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    USED_BYTES_FIELD_NUMBER: _ClassVar[int]
    total_bytes: int
    free_bytes: int
    used_bytes: int
    def __init__(self, total_bytes: _Optional[int] = ..., free_bytes: _Optional[int] = ..., used_bytes: _Optional[int] = ...) -> None: ...
