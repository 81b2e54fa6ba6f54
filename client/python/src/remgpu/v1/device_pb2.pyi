from remgpu.v1 import properties_pb2 as _properties_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Backend(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    BACKEND_UNSPECIFIED: _ClassVar[Backend]
    BACKEND_CUDA: _ClassVar[Backend]
    BACKEND_OPENCL: _ClassVar[Backend]
    BACKEND_CPU: _ClassVar[Backend]
BACKEND_UNSPECIFIED: Backend
BACKEND_CUDA: Backend
BACKEND_OPENCL: Backend
BACKEND_CPU: Backend

class DeviceSelector(_message.Message):
    __slots__ = ("index", "backend")
    INDEX_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    index: int
    backend: Backend
    def __init__(self, index: _Optional[int] = ..., backend: _Optional[_Union[Backend, str]] = ...) -> None: ...

class Device(_message.Message):
    __slots__ = ("index", "backend", "name", "platform", "toolkit", "compute_capability", "uuid", "total_memory_bytes", "free_memory_bytes", "supports_double", "capabilities", "type", "hardware", "properties", "cuda", "telemetry", "draining", "available_memory_bytes", "node")
    INDEX_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PLATFORM_FIELD_NUMBER: _ClassVar[int]
    TOOLKIT_FIELD_NUMBER: _ClassVar[int]
    COMPUTE_CAPABILITY_FIELD_NUMBER: _ClassVar[int]
    UUID_FIELD_NUMBER: _ClassVar[int]
    TOTAL_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    SUPPORTS_DOUBLE_FIELD_NUMBER: _ClassVar[int]
    CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    HARDWARE_FIELD_NUMBER: _ClassVar[int]
    PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    CUDA_FIELD_NUMBER: _ClassVar[int]
    TELEMETRY_FIELD_NUMBER: _ClassVar[int]
    DRAINING_FIELD_NUMBER: _ClassVar[int]
    AVAILABLE_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    index: int
    backend: Backend
    name: str
    platform: str
    toolkit: str
    compute_capability: str
    uuid: str
    total_memory_bytes: int
    free_memory_bytes: int
    supports_double: bool
    capabilities: _containers.RepeatedScalarFieldContainer[str]
    type: _properties_pb2.DeviceType
    hardware: int
    properties: _properties_pb2.DeviceProperties
    cuda: _properties_pb2.CudaProperties
    telemetry: _properties_pb2.Telemetry
    draining: bool
    available_memory_bytes: int
    node: Node
    def __init__(self, index: _Optional[int] = ..., backend: _Optional[_Union[Backend, str]] = ..., name: _Optional[str] = ..., platform: _Optional[str] = ..., toolkit: _Optional[str] = ..., compute_capability: _Optional[str] = ..., uuid: _Optional[str] = ..., total_memory_bytes: _Optional[int] = ..., free_memory_bytes: _Optional[int] = ..., supports_double: bool = ..., capabilities: _Optional[_Iterable[str]] = ..., type: _Optional[_Union[_properties_pb2.DeviceType, str]] = ..., hardware: _Optional[int] = ..., properties: _Optional[_Union[_properties_pb2.DeviceProperties, _Mapping]] = ..., cuda: _Optional[_Union[_properties_pb2.CudaProperties, _Mapping]] = ..., telemetry: _Optional[_Union[_properties_pb2.Telemetry, _Mapping]] = ..., draining: bool = ..., available_memory_bytes: _Optional[int] = ..., node: _Optional[_Union[Node, _Mapping]] = ...) -> None: ...

class Platform(_message.Message):
    __slots__ = ("name", "backend", "vendor", "version", "profile", "extensions", "devices")
    NAME_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    VENDOR_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    EXTENSIONS_FIELD_NUMBER: _ClassVar[int]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    name: str
    backend: Backend
    vendor: str
    version: str
    profile: str
    extensions: _containers.RepeatedScalarFieldContainer[str]
    devices: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., backend: _Optional[_Union[Backend, str]] = ..., vendor: _Optional[str] = ..., version: _Optional[str] = ..., profile: _Optional[str] = ..., extensions: _Optional[_Iterable[str]] = ..., devices: _Optional[_Iterable[int]] = ...) -> None: ...

class Node(_message.Message):
    __slots__ = ("name", "instance", "address")
    NAME_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    name: str
    instance: str
    address: str
    def __init__(self, name: _Optional[str] = ..., instance: _Optional[str] = ..., address: _Optional[str] = ...) -> None: ...

class Limits(_message.Message):
    __slots__ = ("max_message_bytes", "max_inline_bytes", "max_contexts", "max_buffers_per_context", "max_queues_per_context", "max_lease_seconds", "max_zero_stride_length", "max_workers", "max_source_bytes", "max_kernel_seconds", "max_build_seconds", "max_graph_commands")
    MAX_MESSAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_INLINE_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_CONTEXTS_FIELD_NUMBER: _ClassVar[int]
    MAX_BUFFERS_PER_CONTEXT_FIELD_NUMBER: _ClassVar[int]
    MAX_QUEUES_PER_CONTEXT_FIELD_NUMBER: _ClassVar[int]
    MAX_LEASE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MAX_ZERO_STRIDE_LENGTH_FIELD_NUMBER: _ClassVar[int]
    MAX_WORKERS_FIELD_NUMBER: _ClassVar[int]
    MAX_SOURCE_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_KERNEL_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MAX_BUILD_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MAX_GRAPH_COMMANDS_FIELD_NUMBER: _ClassVar[int]
    max_message_bytes: int
    max_inline_bytes: int
    max_contexts: int
    max_buffers_per_context: int
    max_queues_per_context: int
    max_lease_seconds: int
    max_zero_stride_length: int
    max_workers: int
    max_source_bytes: int
    max_kernel_seconds: float
    max_build_seconds: float
    max_graph_commands: int
    def __init__(self, max_message_bytes: _Optional[int] = ..., max_inline_bytes: _Optional[int] = ..., max_contexts: _Optional[int] = ..., max_buffers_per_context: _Optional[int] = ..., max_queues_per_context: _Optional[int] = ..., max_lease_seconds: _Optional[int] = ..., max_zero_stride_length: _Optional[int] = ..., max_workers: _Optional[int] = ..., max_source_bytes: _Optional[int] = ..., max_kernel_seconds: _Optional[float] = ..., max_build_seconds: _Optional[float] = ..., max_graph_commands: _Optional[int] = ...) -> None: ...

class GetServerInfoRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetServerInfoResponse(_message.Message):
    __slots__ = ("version", "node", "features", "limits", "config_warnings")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    CONFIG_WARNINGS_FIELD_NUMBER: _ClassVar[int]
    version: str
    node: Node
    features: _containers.RepeatedScalarFieldContainer[str]
    limits: Limits
    config_warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, version: _Optional[str] = ..., node: _Optional[_Union[Node, _Mapping]] = ..., features: _Optional[_Iterable[str]] = ..., limits: _Optional[_Union[Limits, _Mapping]] = ..., config_warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class ListPlatformsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListPlatformsResponse(_message.Message):
    __slots__ = ("platforms",)
    PLATFORMS_FIELD_NUMBER: _ClassVar[int]
    platforms: _containers.RepeatedCompositeFieldContainer[Platform]
    def __init__(self, platforms: _Optional[_Iterable[_Union[Platform, _Mapping]]] = ...) -> None: ...

class GetSummaryRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetSummaryResponse(_message.Message):
    __slots__ = ("summary",)
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    summary: str
    def __init__(self, summary: _Optional[str] = ...) -> None: ...

class ListDevicesRequest(_message.Message):
    __slots__ = ("platform", "backend", "type")
    PLATFORM_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    platform: str
    backend: Backend
    type: _properties_pb2.DeviceType
    def __init__(self, platform: _Optional[str] = ..., backend: _Optional[_Union[Backend, str]] = ..., type: _Optional[_Union[_properties_pb2.DeviceType, str]] = ...) -> None: ...

class ListDevicesResponse(_message.Message):
    __slots__ = ("devices", "node", "queued_jobs")
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    QUEUED_JOBS_FIELD_NUMBER: _ClassVar[int]
    devices: _containers.RepeatedCompositeFieldContainer[Device]
    node: Node
    queued_jobs: int
    def __init__(self, devices: _Optional[_Iterable[_Union[Device, _Mapping]]] = ..., node: _Optional[_Union[Node, _Mapping]] = ..., queued_jobs: _Optional[int] = ...) -> None: ...

class GetDeviceRequest(_message.Message):
    __slots__ = ("device",)
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    device: DeviceSelector
    def __init__(self, device: _Optional[_Union[DeviceSelector, _Mapping]] = ...) -> None: ...

class GetDeviceResponse(_message.Message):
    __slots__ = ("device",)
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    device: Device
    def __init__(self, device: _Optional[_Union[Device, _Mapping]] = ...) -> None: ...
