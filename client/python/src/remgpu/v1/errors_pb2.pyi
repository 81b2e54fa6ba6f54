from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class ErrorReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ERROR_REASON_UNSPECIFIED: _ClassVar[ErrorReason]
    ERROR_REASON_MISSING_FIELD: _ClassVar[ErrorReason]
    ERROR_REASON_INVALID_VALUE: _ClassVar[ErrorReason]
    ERROR_REASON_TYPE_MISMATCH: _ClassVar[ErrorReason]
    ERROR_REASON_LENGTH_MISMATCH: _ClassVar[ErrorReason]
    ERROR_REASON_OVERLAP: _ClassVar[ErrorReason]
    ERROR_REASON_OUT_OF_BOUNDS: _ClassVar[ErrorReason]
    ERROR_REASON_SIZE_OVERFLOW: _ClassVar[ErrorReason]
    ERROR_REASON_OUT_OF_MEMORY: _ClassVar[ErrorReason]
    ERROR_REASON_LIMIT_EXCEEDED: _ClassVar[ErrorReason]
    ERROR_REASON_UNKNOWN_HANDLE: _ClassVar[ErrorReason]
    ERROR_REASON_FREED_HANDLE: _ClassVar[ErrorReason]
    ERROR_REASON_HANDLE_IN_USE: _ClassVar[ErrorReason]
    ERROR_REASON_UNKNOWN_DEVICE: _ClassVar[ErrorReason]
    ERROR_REASON_UNKNOWN_CONTEXT: _ClassVar[ErrorReason]
    ERROR_REASON_CONTEXT_CLOSED: _ClassVar[ErrorReason]
    ERROR_REASON_LEASE_EXPIRED: _ClassVar[ErrorReason]
    ERROR_REASON_SERVER_RESTARTED: _ClassVar[ErrorReason]
    ERROR_REASON_WRONG_NODE: _ClassVar[ErrorReason]
    ERROR_REASON_UNSUPPORTED: _ClassVar[ErrorReason]
    ERROR_REASON_UNKNOWN_COMMAND: _ClassVar[ErrorReason]
    ERROR_REASON_SKIPPED: _ClassVar[ErrorReason]
    ERROR_REASON_STALE_EPOCH: _ClassVar[ErrorReason]
    ERROR_REASON_SEQUENCE_GAP: _ClassVar[ErrorReason]
    ERROR_REASON_UPLOAD_INCOMPLETE: _ClassVar[ErrorReason]
    ERROR_REASON_SHUTTING_DOWN: _ClassVar[ErrorReason]
    ERROR_REASON_DEVICE_FAILURE: _ClassVar[ErrorReason]
    ERROR_REASON_INTERNAL: _ClassVar[ErrorReason]
    ERROR_REASON_WRONG_LOCATION: _ClassVar[ErrorReason]
    ERROR_REASON_READ_ONLY: _ClassVar[ErrorReason]
    ERROR_REASON_BUFFER_BUSY: _ClassVar[ErrorReason]
    ERROR_REASON_UNKNOWN_NAME: _ClassVar[ErrorReason]
    ERROR_REASON_NOT_ISOLATED: _ClassVar[ErrorReason]
    ERROR_REASON_BUILD_FAILED: _ClassVar[ErrorReason]
    ERROR_REASON_NOT_BUILT: _ClassVar[ErrorReason]
    ERROR_REASON_ARGUMENT_MISMATCH: _ClassVar[ErrorReason]
    ERROR_REASON_KERNEL_FAULT: _ClassVar[ErrorReason]
    ERROR_REASON_KERNEL_TIMEOUT: _ClassVar[ErrorReason]
    ERROR_REASON_BUILD_TIMEOUT: _ClassVar[ErrorReason]
    ERROR_REASON_WORKER_CRASHED: _ClassVar[ErrorReason]
    ERROR_REASON_WORKER_UNAVAILABLE: _ClassVar[ErrorReason]
    ERROR_REASON_EVENT_FAILED: _ClassVar[ErrorReason]
    ERROR_REASON_UNAUTHENTICATED: _ClassVar[ErrorReason]
    ERROR_REASON_PERMISSION_DENIED: _ClassVar[ErrorReason]
    ERROR_REASON_QUOTA_EXCEEDED: _ClassVar[ErrorReason]
    ERROR_REASON_RESERVATION_TIMEOUT: _ClassVar[ErrorReason]
    ERROR_REASON_DEVICE_DRAINING: _ClassVar[ErrorReason]
    ERROR_REASON_CONTEXT_ENDED: _ClassVar[ErrorReason]
    ERROR_REASON_INVALID_CONFIG: _ClassVar[ErrorReason]
    ERROR_REASON_UNKNOWN_JOB: _ClassVar[ErrorReason]
    ERROR_REASON_WRONG_JOB_STATE: _ClassVar[ErrorReason]
    ERROR_REASON_IDEMPOTENCY_CONFLICT: _ClassVar[ErrorReason]
    ERROR_REASON_JOB_CANCELLED: _ClassVar[ErrorReason]
    ERROR_REASON_JOB_TIMEOUT: _ClassVar[ErrorReason]
    ERROR_REASON_TOO_MANY_ATTEMPTS: _ClassVar[ErrorReason]
    ERROR_REASON_STORAGE_FULL: _ClassVar[ErrorReason]
    ERROR_REASON_STORAGE_FAILURE: _ClassVar[ErrorReason]
    ERROR_REASON_FORKED: _ClassVar[ErrorReason]
    ERROR_REASON_DEPENDENCY_FAILED: _ClassVar[ErrorReason]
    ERROR_REASON_RUN_TIME_EXCEEDED: _ClassVar[ErrorReason]
    ERROR_REASON_BAD_MATRIX: _ClassVar[ErrorReason]
    ERROR_REASON_TENANT_SUSPENDED: _ClassVar[ErrorReason]
    ERROR_REASON_IDLE_TIMEOUT: _ClassVar[ErrorReason]
ERROR_REASON_UNSPECIFIED: ErrorReason
ERROR_REASON_MISSING_FIELD: ErrorReason
ERROR_REASON_INVALID_VALUE: ErrorReason
ERROR_REASON_TYPE_MISMATCH: ErrorReason
ERROR_REASON_LENGTH_MISMATCH: ErrorReason
ERROR_REASON_OVERLAP: ErrorReason
ERROR_REASON_OUT_OF_BOUNDS: ErrorReason
ERROR_REASON_SIZE_OVERFLOW: ErrorReason
ERROR_REASON_OUT_OF_MEMORY: ErrorReason
ERROR_REASON_LIMIT_EXCEEDED: ErrorReason
ERROR_REASON_UNKNOWN_HANDLE: ErrorReason
ERROR_REASON_FREED_HANDLE: ErrorReason
ERROR_REASON_HANDLE_IN_USE: ErrorReason
ERROR_REASON_UNKNOWN_DEVICE: ErrorReason
ERROR_REASON_UNKNOWN_CONTEXT: ErrorReason
ERROR_REASON_CONTEXT_CLOSED: ErrorReason
ERROR_REASON_LEASE_EXPIRED: ErrorReason
ERROR_REASON_SERVER_RESTARTED: ErrorReason
ERROR_REASON_WRONG_NODE: ErrorReason
ERROR_REASON_UNSUPPORTED: ErrorReason
ERROR_REASON_UNKNOWN_COMMAND: ErrorReason
ERROR_REASON_SKIPPED: ErrorReason
ERROR_REASON_STALE_EPOCH: ErrorReason
ERROR_REASON_SEQUENCE_GAP: ErrorReason
ERROR_REASON_UPLOAD_INCOMPLETE: ErrorReason
ERROR_REASON_SHUTTING_DOWN: ErrorReason
ERROR_REASON_DEVICE_FAILURE: ErrorReason
ERROR_REASON_INTERNAL: ErrorReason
ERROR_REASON_WRONG_LOCATION: ErrorReason
ERROR_REASON_READ_ONLY: ErrorReason
ERROR_REASON_BUFFER_BUSY: ErrorReason
ERROR_REASON_UNKNOWN_NAME: ErrorReason
ERROR_REASON_NOT_ISOLATED: ErrorReason
ERROR_REASON_BUILD_FAILED: ErrorReason
ERROR_REASON_NOT_BUILT: ErrorReason
ERROR_REASON_ARGUMENT_MISMATCH: ErrorReason
ERROR_REASON_KERNEL_FAULT: ErrorReason
ERROR_REASON_KERNEL_TIMEOUT: ErrorReason
ERROR_REASON_BUILD_TIMEOUT: ErrorReason
ERROR_REASON_WORKER_CRASHED: ErrorReason
ERROR_REASON_WORKER_UNAVAILABLE: ErrorReason
ERROR_REASON_EVENT_FAILED: ErrorReason
ERROR_REASON_UNAUTHENTICATED: ErrorReason
ERROR_REASON_PERMISSION_DENIED: ErrorReason
ERROR_REASON_QUOTA_EXCEEDED: ErrorReason
ERROR_REASON_RESERVATION_TIMEOUT: ErrorReason
ERROR_REASON_DEVICE_DRAINING: ErrorReason
ERROR_REASON_CONTEXT_ENDED: ErrorReason
ERROR_REASON_INVALID_CONFIG: ErrorReason
ERROR_REASON_UNKNOWN_JOB: ErrorReason
ERROR_REASON_WRONG_JOB_STATE: ErrorReason
ERROR_REASON_IDEMPOTENCY_CONFLICT: ErrorReason
ERROR_REASON_JOB_CANCELLED: ErrorReason
ERROR_REASON_JOB_TIMEOUT: ErrorReason
ERROR_REASON_TOO_MANY_ATTEMPTS: ErrorReason
ERROR_REASON_STORAGE_FULL: ErrorReason
ERROR_REASON_STORAGE_FAILURE: ErrorReason
ERROR_REASON_FORKED: ErrorReason
ERROR_REASON_DEPENDENCY_FAILED: ErrorReason
ERROR_REASON_RUN_TIME_EXCEEDED: ErrorReason
ERROR_REASON_BAD_MATRIX: ErrorReason
ERROR_REASON_TENANT_SUSPENDED: ErrorReason
ERROR_REASON_IDLE_TIMEOUT: ErrorReason

class Failure(_message.Message):
    __slots__ = ("code", "reason", "message", "metadata")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CODE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    code: int
    reason: str
    message: str
    metadata: _containers.ScalarMap[str, str]
    def __init__(self, code: _Optional[int] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ..., metadata: _Optional[_Mapping[str, str]] = ...) -> None: ...
