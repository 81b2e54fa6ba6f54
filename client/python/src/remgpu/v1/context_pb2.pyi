from remgpu.v1 import command_pb2 as _command_pb2
from remgpu.v1 import device_pb2 as _device_pb2
from remgpu.v1 import event_pb2 as _event_pb2
from remgpu.v1 import printf_pb2 as _printf_pb2
from remgpu.v1 import queue_pb2 as _queue_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class BlasImplementation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    BLAS_IMPLEMENTATION_UNSPECIFIED: _ClassVar[BlasImplementation]
    BLAS_IMPLEMENTATION_AUTO: _ClassVar[BlasImplementation]
    BLAS_IMPLEMENTATION_VENDOR: _ClassVar[BlasImplementation]
BLAS_IMPLEMENTATION_UNSPECIFIED: BlasImplementation
BLAS_IMPLEMENTATION_AUTO: BlasImplementation
BLAS_IMPLEMENTATION_VENDOR: BlasImplementation

class Reservation(_message.Message):
    __slots__ = ("bytes", "priority", "wait_seconds")
    BYTES_FIELD_NUMBER: _ClassVar[int]
    PRIORITY_FIELD_NUMBER: _ClassVar[int]
    WAIT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    bytes: int
    priority: int
    wait_seconds: float
    def __init__(self, bytes: _Optional[int] = ..., priority: _Optional[int] = ..., wait_seconds: _Optional[float] = ...) -> None: ...

class OpenContextRequest(_message.Message):
    __slots__ = ("device", "lease_seconds", "blas", "required_features", "isolated", "labels", "reservation", "disable_fusion", "silent_lease_seconds", "worker_environment")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class WorkerEnvironmentEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    LEASE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    BLAS_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_FEATURES_FIELD_NUMBER: _ClassVar[int]
    ISOLATED_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    RESERVATION_FIELD_NUMBER: _ClassVar[int]
    DISABLE_FUSION_FIELD_NUMBER: _ClassVar[int]
    SILENT_LEASE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    WORKER_ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    device: _device_pb2.DeviceSelector
    lease_seconds: float
    blas: BlasImplementation
    required_features: _containers.RepeatedScalarFieldContainer[str]
    isolated: bool
    labels: _containers.ScalarMap[str, str]
    reservation: Reservation
    disable_fusion: bool
    silent_lease_seconds: float
    worker_environment: _containers.ScalarMap[str, str]
    def __init__(self, device: _Optional[_Union[_device_pb2.DeviceSelector, _Mapping]] = ..., lease_seconds: _Optional[float] = ..., blas: _Optional[_Union[BlasImplementation, str]] = ..., required_features: _Optional[_Iterable[str]] = ..., isolated: bool = ..., labels: _Optional[_Mapping[str, str]] = ..., reservation: _Optional[_Union[Reservation, _Mapping]] = ..., disable_fusion: bool = ..., silent_lease_seconds: _Optional[float] = ..., worker_environment: _Optional[_Mapping[str, str]] = ...) -> None: ...

class OpenContextResponse(_message.Message):
    __slots__ = ("context", "device", "lease_seconds", "blas", "node", "isolated", "silent_lease_seconds")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    LEASE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    BLAS_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    ISOLATED_FIELD_NUMBER: _ClassVar[int]
    SILENT_LEASE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    context: str
    device: _device_pb2.Device
    lease_seconds: float
    blas: BlasImplementation
    node: _device_pb2.Node
    isolated: bool
    silent_lease_seconds: float
    def __init__(self, context: _Optional[str] = ..., device: _Optional[_Union[_device_pb2.Device, _Mapping]] = ..., lease_seconds: _Optional[float] = ..., blas: _Optional[_Union[BlasImplementation, str]] = ..., node: _Optional[_Union[_device_pb2.Node, _Mapping]] = ..., isolated: bool = ..., silent_lease_seconds: _Optional[float] = ...) -> None: ...

class RenewContextRequest(_message.Message):
    __slots__ = ("context",)
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    context: str
    def __init__(self, context: _Optional[str] = ...) -> None: ...

class RenewContextResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CloseContextRequest(_message.Message):
    __slots__ = ("context",)
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    context: str
    def __init__(self, context: _Optional[str] = ...) -> None: ...

class CloseContextResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Attach(_message.Message):
    __slots__ = ("context", "epoch")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    context: str
    epoch: int
    def __init__(self, context: _Optional[str] = ..., epoch: _Optional[int] = ...) -> None: ...

class ExecuteRequest(_message.Message):
    __slots__ = ("attach", "commands", "replies_received")
    ATTACH_FIELD_NUMBER: _ClassVar[int]
    COMMANDS_FIELD_NUMBER: _ClassVar[int]
    REPLIES_RECEIVED_FIELD_NUMBER: _ClassVar[int]
    attach: Attach
    commands: _containers.RepeatedCompositeFieldContainer[_command_pb2.Command]
    replies_received: int
    def __init__(self, attach: _Optional[_Union[Attach, _Mapping]] = ..., commands: _Optional[_Iterable[_Union[_command_pb2.Command, _Mapping]]] = ..., replies_received: _Optional[int] = ...) -> None: ...

class ExecuteResponse(_message.Message):
    __slots__ = ("accepted_sequence", "replies", "draining_seconds", "printf_output")
    ACCEPTED_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    REPLIES_FIELD_NUMBER: _ClassVar[int]
    DRAINING_SECONDS_FIELD_NUMBER: _ClassVar[int]
    PRINTF_OUTPUT_FIELD_NUMBER: _ClassVar[int]
    accepted_sequence: int
    replies: _containers.RepeatedCompositeFieldContainer[_command_pb2.Reply]
    draining_seconds: float
    printf_output: _printf_pb2.PrintfOutput
    def __init__(self, accepted_sequence: _Optional[int] = ..., replies: _Optional[_Iterable[_Union[_command_pb2.Reply, _Mapping]]] = ..., draining_seconds: _Optional[float] = ..., printf_output: _Optional[_Union[_printf_pb2.PrintfOutput, _Mapping]] = ...) -> None: ...
