from remgpu.v1 import device_pb2 as _device_pb2
from remgpu.v1 import event_pb2 as _event_pb2
from remgpu.v1 import image_pb2 as _image_pb2
from remgpu.v1 import program_pb2 as _program_pb2
from remgpu.v1 import rectangle_pb2 as _rectangle_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class QueryOpenClDeviceRequest(_message.Message):
    __slots__ = ("device",)
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    device: _device_pb2.DeviceSelector
    def __init__(self, device: _Optional[_Union[_device_pb2.DeviceSelector, _Mapping]] = ...) -> None: ...

class QueryOpenClDeviceResponse(_message.Message):
    __slots__ = ("answers",)
    class AnswersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: bytes
        def __init__(self, key: _Optional[int] = ..., value: _Optional[bytes] = ...) -> None: ...
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    answers: _containers.ScalarMap[int, bytes]
    def __init__(self, answers: _Optional[_Mapping[int, bytes]] = ...) -> None: ...
