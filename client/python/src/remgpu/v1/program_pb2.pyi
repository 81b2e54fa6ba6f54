from remgpu.v1 import buffer_pb2 as _buffer_pb2
from remgpu.v1 import types_pb2 as _types_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Language(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LANGUAGE_UNSPECIFIED: _ClassVar[Language]
    LANGUAGE_OPENCL_C: _ClassVar[Language]
    LANGUAGE_CUDA: _ClassVar[Language]
    LANGUAGE_PTX: _ClassVar[Language]

class BuildStatus(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    BUILD_STATUS_UNSPECIFIED: _ClassVar[BuildStatus]
    BUILD_STATUS_NOT_BUILT: _ClassVar[BuildStatus]
    BUILD_STATUS_SUCCEEDED: _ClassVar[BuildStatus]
    BUILD_STATUS_FAILED: _ClassVar[BuildStatus]

class BuildProduct(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    BUILD_PRODUCT_UNSPECIFIED: _ClassVar[BuildProduct]
    BUILD_PRODUCT_EXECUTABLE: _ClassVar[BuildProduct]
    BUILD_PRODUCT_OBJECT: _ClassVar[BuildProduct]
    BUILD_PRODUCT_LIBRARY: _ClassVar[BuildProduct]

class ParameterKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PARAMETER_KIND_UNSPECIFIED: _ClassVar[ParameterKind]
    PARAMETER_KIND_BUFFER: _ClassVar[ParameterKind]
    PARAMETER_KIND_IMAGE: _ClassVar[ParameterKind]
    PARAMETER_KIND_LOCAL: _ClassVar[ParameterKind]
    PARAMETER_KIND_SCALAR: _ClassVar[ParameterKind]
    PARAMETER_KIND_BUFFER_OR_INTEGER: _ClassVar[ParameterKind]
    PARAMETER_KIND_SAMPLER: _ClassVar[ParameterKind]

class AddressingMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ADDRESSING_MODE_UNSPECIFIED: _ClassVar[AddressingMode]
    ADDRESSING_MODE_NONE: _ClassVar[AddressingMode]
    ADDRESSING_MODE_CLAMP_TO_EDGE: _ClassVar[AddressingMode]
    ADDRESSING_MODE_CLAMP: _ClassVar[AddressingMode]
    ADDRESSING_MODE_REPEAT: _ClassVar[AddressingMode]
    ADDRESSING_MODE_MIRRORED_REPEAT: _ClassVar[AddressingMode]
LANGUAGE_UNSPECIFIED: Language
LANGUAGE_OPENCL_C: Language
LANGUAGE_CUDA: Language
LANGUAGE_PTX: Language
BUILD_STATUS_UNSPECIFIED: BuildStatus
BUILD_STATUS_NOT_BUILT: BuildStatus
BUILD_STATUS_SUCCEEDED: BuildStatus
BUILD_STATUS_FAILED: BuildStatus
BUILD_PRODUCT_UNSPECIFIED: BuildProduct
BUILD_PRODUCT_EXECUTABLE: BuildProduct
BUILD_PRODUCT_OBJECT: BuildProduct
BUILD_PRODUCT_LIBRARY: BuildProduct
PARAMETER_KIND_UNSPECIFIED: ParameterKind
PARAMETER_KIND_BUFFER: ParameterKind
PARAMETER_KIND_IMAGE: ParameterKind
PARAMETER_KIND_LOCAL: ParameterKind
PARAMETER_KIND_SCALAR: ParameterKind
PARAMETER_KIND_BUFFER_OR_INTEGER: ParameterKind
PARAMETER_KIND_SAMPLER: ParameterKind
ADDRESSING_MODE_UNSPECIFIED: AddressingMode
ADDRESSING_MODE_NONE: AddressingMode
ADDRESSING_MODE_CLAMP_TO_EDGE: AddressingMode
ADDRESSING_MODE_CLAMP: AddressingMode
ADDRESSING_MODE_REPEAT: AddressingMode
ADDRESSING_MODE_MIRRORED_REPEAT: AddressingMode

class Program(_message.Message):
    __slots__ = ("handle", "language", "status", "options", "log", "kernels", "cached", "product")
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    LOG_FIELD_NUMBER: _ClassVar[int]
    KERNELS_FIELD_NUMBER: _ClassVar[int]
    CACHED_FIELD_NUMBER: _ClassVar[int]
    PRODUCT_FIELD_NUMBER: _ClassVar[int]
    handle: int
    language: Language
    status: BuildStatus
    options: _containers.RepeatedScalarFieldContainer[str]
    log: str
    kernels: _containers.RepeatedScalarFieldContainer[str]
    cached: bool
    product: BuildProduct
    def __init__(self, handle: _Optional[int] = ..., language: _Optional[_Union[Language, str]] = ..., status: _Optional[_Union[BuildStatus, str]] = ..., options: _Optional[_Iterable[str]] = ..., log: _Optional[str] = ..., kernels: _Optional[_Iterable[str]] = ..., cached: bool = ..., product: _Optional[_Union[BuildProduct, str]] = ...) -> None: ...

class Parameter(_message.Message):
    __slots__ = ("name", "type_name", "kind", "type", "size_bytes", "access", "address_qualifier", "access_qualifier", "type_qualifiers")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    ACCESS_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_QUALIFIER_FIELD_NUMBER: _ClassVar[int]
    ACCESS_QUALIFIER_FIELD_NUMBER: _ClassVar[int]
    TYPE_QUALIFIERS_FIELD_NUMBER: _ClassVar[int]
    name: str
    type_name: str
    kind: ParameterKind
    type: _types_pb2.DataType
    size_bytes: int
    access: _buffer_pb2.KernelAccess
    address_qualifier: int
    access_qualifier: int
    type_qualifiers: int
    def __init__(self, name: _Optional[str] = ..., type_name: _Optional[str] = ..., kind: _Optional[_Union[ParameterKind, str]] = ..., type: _Optional[_Union[_types_pb2.DataType, str]] = ..., size_bytes: _Optional[int] = ..., access: _Optional[_Union[_buffer_pb2.KernelAccess, str]] = ..., address_qualifier: _Optional[int] = ..., access_qualifier: _Optional[int] = ..., type_qualifiers: _Optional[int] = ...) -> None: ...

class Kernel(_message.Message):
    __slots__ = ("handle", "name", "parameters", "max_work_group_size", "required_work_group_size", "local_bytes", "preferred_work_group_multiple", "private_bytes", "attributes")
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    MAX_WORK_GROUP_SIZE_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_WORK_GROUP_SIZE_FIELD_NUMBER: _ClassVar[int]
    LOCAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    PREFERRED_WORK_GROUP_MULTIPLE_FIELD_NUMBER: _ClassVar[int]
    PRIVATE_BYTES_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    handle: int
    name: str
    parameters: _containers.RepeatedCompositeFieldContainer[Parameter]
    max_work_group_size: int
    required_work_group_size: _containers.RepeatedScalarFieldContainer[int]
    local_bytes: int
    preferred_work_group_multiple: int
    private_bytes: int
    attributes: str
    def __init__(self, handle: _Optional[int] = ..., name: _Optional[str] = ..., parameters: _Optional[_Iterable[_Union[Parameter, _Mapping]]] = ..., max_work_group_size: _Optional[int] = ..., required_work_group_size: _Optional[_Iterable[int]] = ..., local_bytes: _Optional[int] = ..., preferred_work_group_multiple: _Optional[int] = ..., private_bytes: _Optional[int] = ..., attributes: _Optional[str] = ...) -> None: ...

class ScalarArgument(_message.Message):
    __slots__ = ("type", "values", "data")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    type: _types_pb2.DataType
    values: _containers.RepeatedScalarFieldContainer[float]
    data: bytes
    def __init__(self, type: _Optional[_Union[_types_pb2.DataType, str]] = ..., values: _Optional[_Iterable[float]] = ..., data: _Optional[bytes] = ...) -> None: ...

class NullPointer(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Sampler(_message.Message):
    __slots__ = ("normalized_coordinates", "addressing", "linear_filter")
    NORMALIZED_COORDINATES_FIELD_NUMBER: _ClassVar[int]
    ADDRESSING_FIELD_NUMBER: _ClassVar[int]
    LINEAR_FILTER_FIELD_NUMBER: _ClassVar[int]
    normalized_coordinates: bool
    addressing: AddressingMode
    linear_filter: bool
    def __init__(self, normalized_coordinates: bool = ..., addressing: _Optional[_Union[AddressingMode, str]] = ..., linear_filter: bool = ...) -> None: ...

class Argument(_message.Message):
    __slots__ = ("buffer", "image", "scalar", "local_bytes", "null_pointer", "boolean", "sampler", "untyped_buffer")
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    SCALAR_FIELD_NUMBER: _ClassVar[int]
    LOCAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    NULL_POINTER_FIELD_NUMBER: _ClassVar[int]
    BOOLEAN_FIELD_NUMBER: _ClassVar[int]
    SAMPLER_FIELD_NUMBER: _ClassVar[int]
    UNTYPED_BUFFER_FIELD_NUMBER: _ClassVar[int]
    buffer: _types_pb2.Element
    image: int
    scalar: ScalarArgument
    local_bytes: int
    null_pointer: NullPointer
    boolean: bool
    sampler: Sampler
    untyped_buffer: _types_pb2.Element
    def __init__(self, buffer: _Optional[_Union[_types_pb2.Element, _Mapping]] = ..., image: _Optional[int] = ..., scalar: _Optional[_Union[ScalarArgument, _Mapping]] = ..., local_bytes: _Optional[int] = ..., null_pointer: _Optional[_Union[NullPointer, _Mapping]] = ..., boolean: bool = ..., sampler: _Optional[_Union[Sampler, _Mapping]] = ..., untyped_buffer: _Optional[_Union[_types_pb2.Element, _Mapping]] = ...) -> None: ...

class CreateProgramRequest(_message.Message):
    __slots__ = ("context", "queue", "handle", "language", "source", "name", "in_parts")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    IN_PARTS_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    handle: int
    language: Language
    source: str
    name: str
    in_parts: bool
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., handle: _Optional[int] = ..., language: _Optional[_Union[Language, str]] = ..., source: _Optional[str] = ..., name: _Optional[str] = ..., in_parts: bool = ...) -> None: ...

class CreateProgramResponse(_message.Message):
    __slots__ = ("handle",)
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    handle: int
    def __init__(self, handle: _Optional[int] = ...) -> None: ...

class ProgramHeader(_message.Message):
    __slots__ = ("name", "text")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    name: str
    text: str
    def __init__(self, name: _Optional[str] = ..., text: _Optional[str] = ...) -> None: ...

class ExtendProgramRequest(_message.Message):
    __slots__ = ("context", "queue", "program", "source", "header", "binary")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    PROGRAM_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    BINARY_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    program: int
    source: str
    header: ProgramHeader
    binary: bytes
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., program: _Optional[int] = ..., source: _Optional[str] = ..., header: _Optional[_Union[ProgramHeader, _Mapping]] = ..., binary: _Optional[bytes] = ...) -> None: ...

class ExtendProgramResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ReadProgramBinaryRequest(_message.Message):
    __slots__ = ("context", "queue", "program", "offset")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    PROGRAM_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    program: int
    offset: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., program: _Optional[int] = ..., offset: _Optional[int] = ...) -> None: ...

class ReadProgramBinaryResponse(_message.Message):
    __slots__ = ("data", "size_bytes")
    DATA_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    size_bytes: int
    def __init__(self, data: _Optional[bytes] = ..., size_bytes: _Optional[int] = ...) -> None: ...

class BuildProgramRequest(_message.Message):
    __slots__ = ("context", "queue", "program", "options", "timeout_seconds", "instantiations", "product", "link", "skip_typedefs")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    PROGRAM_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    INSTANTIATIONS_FIELD_NUMBER: _ClassVar[int]
    PRODUCT_FIELD_NUMBER: _ClassVar[int]
    LINK_FIELD_NUMBER: _ClassVar[int]
    SKIP_TYPEDEFS_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    program: int
    options: _containers.RepeatedScalarFieldContainer[str]
    timeout_seconds: float
    instantiations: _containers.RepeatedScalarFieldContainer[str]
    product: BuildProduct
    link: _containers.RepeatedScalarFieldContainer[int]
    skip_typedefs: bool
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., program: _Optional[int] = ..., options: _Optional[_Iterable[str]] = ..., timeout_seconds: _Optional[float] = ..., instantiations: _Optional[_Iterable[str]] = ..., product: _Optional[_Union[BuildProduct, str]] = ..., link: _Optional[_Iterable[int]] = ..., skip_typedefs: bool = ...) -> None: ...

class BuildProgramResponse(_message.Message):
    __slots__ = ("program",)
    PROGRAM_FIELD_NUMBER: _ClassVar[int]
    program: Program
    def __init__(self, program: _Optional[_Union[Program, _Mapping]] = ...) -> None: ...

class GetProgramRequest(_message.Message):
    __slots__ = ("context", "queue", "program")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    PROGRAM_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    program: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., program: _Optional[int] = ...) -> None: ...

class GetProgramResponse(_message.Message):
    __slots__ = ("program",)
    PROGRAM_FIELD_NUMBER: _ClassVar[int]
    program: Program
    def __init__(self, program: _Optional[_Union[Program, _Mapping]] = ...) -> None: ...

class ReleaseProgramRequest(_message.Message):
    __slots__ = ("context", "queue", "program")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    PROGRAM_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    program: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., program: _Optional[int] = ...) -> None: ...

class ReleaseProgramResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CreateKernelRequest(_message.Message):
    __slots__ = ("context", "queue", "handle", "program", "name")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    PROGRAM_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    handle: int
    program: int
    name: str
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., handle: _Optional[int] = ..., program: _Optional[int] = ..., name: _Optional[str] = ...) -> None: ...

class CreateKernelResponse(_message.Message):
    __slots__ = ("kernel",)
    KERNEL_FIELD_NUMBER: _ClassVar[int]
    kernel: Kernel
    def __init__(self, kernel: _Optional[_Union[Kernel, _Mapping]] = ...) -> None: ...

class ReleaseKernelRequest(_message.Message):
    __slots__ = ("context", "queue", "kernel")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    KERNEL_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    kernel: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., kernel: _Optional[int] = ...) -> None: ...

class ReleaseKernelResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LaunchKernelRequest(_message.Message):
    __slots__ = ("context", "queue", "kernel", "arguments", "local", "offset", "timeout_seconds", "wait_for", "untimed")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    KERNEL_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    GLOBAL_FIELD_NUMBER: _ClassVar[int]
    LOCAL_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    WAIT_FOR_FIELD_NUMBER: _ClassVar[int]
    UNTIMED_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    kernel: int
    arguments: _containers.RepeatedCompositeFieldContainer[Argument]
    local: _containers.RepeatedScalarFieldContainer[int]
    offset: _containers.RepeatedScalarFieldContainer[int]
    timeout_seconds: float
    wait_for: _containers.RepeatedScalarFieldContainer[int]
    untimed: bool
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., kernel: _Optional[int] = ..., arguments: _Optional[_Iterable[_Union[Argument, _Mapping]]] = ..., local: _Optional[_Iterable[int]] = ..., offset: _Optional[_Iterable[int]] = ..., timeout_seconds: _Optional[float] = ..., wait_for: _Optional[_Iterable[int]] = ..., untimed: bool = ..., **kwargs) -> None: ...

class LaunchKernelResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
