from remgpu.v1 import buffer_pb2 as _buffer_pb2
from remgpu.v1 import types_pb2 as _types_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ChannelOrder(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CHANNEL_ORDER_UNSPECIFIED: _ClassVar[ChannelOrder]
    CHANNEL_ORDER_R: _ClassVar[ChannelOrder]
    CHANNEL_ORDER_A: _ClassVar[ChannelOrder]
    CHANNEL_ORDER_RG: _ClassVar[ChannelOrder]
    CHANNEL_ORDER_RA: _ClassVar[ChannelOrder]
    CHANNEL_ORDER_RGBA: _ClassVar[ChannelOrder]
    CHANNEL_ORDER_BGRA: _ClassVar[ChannelOrder]
    CHANNEL_ORDER_ARGB: _ClassVar[ChannelOrder]
    CHANNEL_ORDER_INTENSITY: _ClassVar[ChannelOrder]
    CHANNEL_ORDER_LUMINANCE: _ClassVar[ChannelOrder]

class ChannelType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CHANNEL_TYPE_UNSPECIFIED: _ClassVar[ChannelType]
    CHANNEL_TYPE_SNORM_INT8: _ClassVar[ChannelType]
    CHANNEL_TYPE_SNORM_INT16: _ClassVar[ChannelType]
    CHANNEL_TYPE_UNORM_INT8: _ClassVar[ChannelType]
    CHANNEL_TYPE_UNORM_INT16: _ClassVar[ChannelType]
    CHANNEL_TYPE_SIGNED_INT8: _ClassVar[ChannelType]
    CHANNEL_TYPE_SIGNED_INT16: _ClassVar[ChannelType]
    CHANNEL_TYPE_SIGNED_INT32: _ClassVar[ChannelType]
    CHANNEL_TYPE_UNSIGNED_INT8: _ClassVar[ChannelType]
    CHANNEL_TYPE_UNSIGNED_INT16: _ClassVar[ChannelType]
    CHANNEL_TYPE_UNSIGNED_INT32: _ClassVar[ChannelType]
    CHANNEL_TYPE_HALF_FLOAT: _ClassVar[ChannelType]
    CHANNEL_TYPE_FLOAT: _ClassVar[ChannelType]

class ImageKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    IMAGE_KIND_UNSPECIFIED: _ClassVar[ImageKind]
    IMAGE_KIND_IMAGE2D: _ClassVar[ImageKind]
    IMAGE_KIND_IMAGE3D: _ClassVar[ImageKind]
    IMAGE_KIND_IMAGE2D_ARRAY: _ClassVar[ImageKind]
    IMAGE_KIND_IMAGE1D: _ClassVar[ImageKind]
    IMAGE_KIND_IMAGE1D_ARRAY: _ClassVar[ImageKind]
    IMAGE_KIND_IMAGE1D_BUFFER: _ClassVar[ImageKind]
CHANNEL_ORDER_UNSPECIFIED: ChannelOrder
CHANNEL_ORDER_R: ChannelOrder
CHANNEL_ORDER_A: ChannelOrder
CHANNEL_ORDER_RG: ChannelOrder
CHANNEL_ORDER_RA: ChannelOrder
CHANNEL_ORDER_RGBA: ChannelOrder
CHANNEL_ORDER_BGRA: ChannelOrder
CHANNEL_ORDER_ARGB: ChannelOrder
CHANNEL_ORDER_INTENSITY: ChannelOrder
CHANNEL_ORDER_LUMINANCE: ChannelOrder
CHANNEL_TYPE_UNSPECIFIED: ChannelType
CHANNEL_TYPE_SNORM_INT8: ChannelType
CHANNEL_TYPE_SNORM_INT16: ChannelType
CHANNEL_TYPE_UNORM_INT8: ChannelType
CHANNEL_TYPE_UNORM_INT16: ChannelType
CHANNEL_TYPE_SIGNED_INT8: ChannelType
CHANNEL_TYPE_SIGNED_INT16: ChannelType
CHANNEL_TYPE_SIGNED_INT32: ChannelType
CHANNEL_TYPE_UNSIGNED_INT8: ChannelType
CHANNEL_TYPE_UNSIGNED_INT16: ChannelType
CHANNEL_TYPE_UNSIGNED_INT32: ChannelType
CHANNEL_TYPE_HALF_FLOAT: ChannelType
CHANNEL_TYPE_FLOAT: ChannelType
IMAGE_KIND_UNSPECIFIED: ImageKind
IMAGE_KIND_IMAGE2D: ImageKind
IMAGE_KIND_IMAGE3D: ImageKind
IMAGE_KIND_IMAGE2D_ARRAY: ImageKind
IMAGE_KIND_IMAGE1D: ImageKind
IMAGE_KIND_IMAGE1D_ARRAY: ImageKind
IMAGE_KIND_IMAGE1D_BUFFER: ImageKind

class ImageFormat(_message.Message):
    __slots__ = ("order", "type")
    ORDER_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    order: ChannelOrder
    type: ChannelType
    def __init__(self, order: _Optional[_Union[ChannelOrder, str]] = ..., type: _Optional[_Union[ChannelType, str]] = ...) -> None: ...

class Image(_message.Message):
    __slots__ = ("handle", "format", "width", "height", "pixel_bytes", "access", "allocated_bytes", "kind", "depth")
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    PIXEL_BYTES_FIELD_NUMBER: _ClassVar[int]
    ACCESS_FIELD_NUMBER: _ClassVar[int]
    ALLOCATED_BYTES_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    handle: int
    format: ImageFormat
    width: int
    height: int
    pixel_bytes: int
    access: _buffer_pb2.KernelAccess
    allocated_bytes: int
    kind: ImageKind
    depth: int
    def __init__(self, handle: _Optional[int] = ..., format: _Optional[_Union[ImageFormat, _Mapping]] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., pixel_bytes: _Optional[int] = ..., access: _Optional[_Union[_buffer_pb2.KernelAccess, str]] = ..., allocated_bytes: _Optional[int] = ..., kind: _Optional[_Union[ImageKind, str]] = ..., depth: _Optional[int] = ...) -> None: ...

class Rectangle(_message.Message):
    __slots__ = ("x", "y", "width", "height", "z", "depth")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    Z_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    x: int
    y: int
    width: int
    height: int
    z: int
    depth: int
    def __init__(self, x: _Optional[int] = ..., y: _Optional[int] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., z: _Optional[int] = ..., depth: _Optional[int] = ...) -> None: ...

class ListImageFormatsRequest(_message.Message):
    __slots__ = ("context", "queue", "kind")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    kind: ImageKind
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., kind: _Optional[_Union[ImageKind, str]] = ...) -> None: ...

class ListImageFormatsResponse(_message.Message):
    __slots__ = ("formats",)
    FORMATS_FIELD_NUMBER: _ClassVar[int]
    formats: _containers.RepeatedCompositeFieldContainer[ImageFormat]
    def __init__(self, formats: _Optional[_Iterable[_Union[ImageFormat, _Mapping]]] = ...) -> None: ...

class CreateImageRequest(_message.Message):
    __slots__ = ("context", "queue", "handle", "format", "width", "height", "access", "kind", "depth", "buffer")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    ACCESS_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    handle: int
    format: ImageFormat
    width: int
    height: int
    access: _buffer_pb2.KernelAccess
    kind: ImageKind
    depth: int
    buffer: _types_pb2.Element
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., handle: _Optional[int] = ..., format: _Optional[_Union[ImageFormat, _Mapping]] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., access: _Optional[_Union[_buffer_pb2.KernelAccess, str]] = ..., kind: _Optional[_Union[ImageKind, str]] = ..., depth: _Optional[int] = ..., buffer: _Optional[_Union[_types_pb2.Element, _Mapping]] = ...) -> None: ...

class CreateImageResponse(_message.Message):
    __slots__ = ("image",)
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    image: Image
    def __init__(self, image: _Optional[_Union[Image, _Mapping]] = ...) -> None: ...

class GetImageRequest(_message.Message):
    __slots__ = ("context", "queue", "image")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    image: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., image: _Optional[int] = ...) -> None: ...

class GetImageResponse(_message.Message):
    __slots__ = ("image",)
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    image: Image
    def __init__(self, image: _Optional[_Union[Image, _Mapping]] = ...) -> None: ...

class WriteImageRequest(_message.Message):
    __slots__ = ("context", "queue", "image", "region", "row_pitch", "data")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    ROW_PITCH_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    image: int
    region: Rectangle
    row_pitch: int
    data: bytes
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., image: _Optional[int] = ..., region: _Optional[_Union[Rectangle, _Mapping]] = ..., row_pitch: _Optional[int] = ..., data: _Optional[bytes] = ...) -> None: ...

class WriteImageResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ReadImageRequest(_message.Message):
    __slots__ = ("context", "queue", "image", "region", "row_pitch")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    ROW_PITCH_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    image: int
    region: Rectangle
    row_pitch: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., image: _Optional[int] = ..., region: _Optional[_Union[Rectangle, _Mapping]] = ..., row_pitch: _Optional[int] = ...) -> None: ...

class ReadImageResponse(_message.Message):
    __slots__ = ("data",)
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...

class ReleaseImageRequest(_message.Message):
    __slots__ = ("context", "queue", "image")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    image: int
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., image: _Optional[int] = ...) -> None: ...

class ReleaseImageResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class FillImageRequest(_message.Message):
    __slots__ = ("context", "queue", "image", "region", "color")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    COLOR_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    image: int
    region: Rectangle
    color: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., image: _Optional[int] = ..., region: _Optional[_Union[Rectangle, _Mapping]] = ..., color: _Optional[_Iterable[float]] = ...) -> None: ...

class FillImageResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PixelOrigin(_message.Message):
    __slots__ = ("image", "buffer", "x", "y", "z")
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    Z_FIELD_NUMBER: _ClassVar[int]
    image: int
    buffer: _types_pb2.Element
    x: int
    y: int
    z: int
    def __init__(self, image: _Optional[int] = ..., buffer: _Optional[_Union[_types_pb2.Element, _Mapping]] = ..., x: _Optional[int] = ..., y: _Optional[int] = ..., z: _Optional[int] = ...) -> None: ...

class CopyImageRequest(_message.Message):
    __slots__ = ("context", "queue", "source", "destination", "size")
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    DESTINATION_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    context: str
    queue: int
    source: PixelOrigin
    destination: PixelOrigin
    size: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, context: _Optional[str] = ..., queue: _Optional[int] = ..., source: _Optional[_Union[PixelOrigin, _Mapping]] = ..., destination: _Optional[_Union[PixelOrigin, _Mapping]] = ..., size: _Optional[_Iterable[int]] = ...) -> None: ...

class CopyImageResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
