from google.protobuf import timestamp_pb2 as _timestamp_pb2
from remgpu.v1 import job_pb2 as _job_pb2
from remgpu.v1 import job_options_pb2 as _job_options_pb2
from remgpu.v1 import printf_pb2 as _printf_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class JobSelector(_message.Message):
    __slots__ = ("tenant", "all_tenants", "id", "name", "labels", "states")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TENANT_FIELD_NUMBER: _ClassVar[int]
    ALL_TENANTS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    tenant: str
    all_tenants: bool
    id: str
    name: str
    labels: _containers.ScalarMap[str, str]
    states: _containers.RepeatedScalarFieldContainer[_job_pb2.JobState]
    def __init__(self, tenant: _Optional[str] = ..., all_tenants: bool = ..., id: _Optional[str] = ..., name: _Optional[str] = ..., labels: _Optional[_Mapping[str, str]] = ..., states: _Optional[_Iterable[_Union[_job_pb2.JobState, str]]] = ...) -> None: ...

class SubmitJobsRequest(_message.Message):
    __slots__ = ("spec", "options", "data")
    SPEC_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    spec: _job_pb2.JobSpec
    options: _job_options_pb2.JobOptions
    data: bytes
    def __init__(self, spec: _Optional[_Union[_job_pb2.JobSpec, _Mapping]] = ..., options: _Optional[_Union[_job_options_pb2.JobOptions, _Mapping]] = ..., data: _Optional[bytes] = ...) -> None: ...

class SubmitJobsResponse(_message.Message):
    __slots__ = ("job", "created")
    JOB_FIELD_NUMBER: _ClassVar[int]
    CREATED_FIELD_NUMBER: _ClassVar[int]
    job: _job_pb2.Job
    created: bool
    def __init__(self, job: _Optional[_Union[_job_pb2.Job, _Mapping]] = ..., created: bool = ...) -> None: ...

class FindJobsRequest(_message.Message):
    __slots__ = ("selector", "page_size", "page_token")
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    selector: JobSelector
    page_size: int
    page_token: str
    def __init__(self, selector: _Optional[_Union[JobSelector, _Mapping]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class FindJobsResponse(_message.Message):
    __slots__ = ("jobs", "next_page_token")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[_job_pb2.Job]
    next_page_token: str
    def __init__(self, jobs: _Optional[_Iterable[_Union[_job_pb2.Job, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class CancelJobsRequest(_message.Message):
    __slots__ = ("selector",)
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    selector: JobSelector
    def __init__(self, selector: _Optional[_Union[JobSelector, _Mapping]] = ...) -> None: ...

class CancelJobsResponse(_message.Message):
    __slots__ = ("cancelled",)
    CANCELLED_FIELD_NUMBER: _ClassVar[int]
    cancelled: int
    def __init__(self, cancelled: _Optional[int] = ...) -> None: ...

class DeleteJobsRequest(_message.Message):
    __slots__ = ("selector",)
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    selector: JobSelector
    def __init__(self, selector: _Optional[_Union[JobSelector, _Mapping]] = ...) -> None: ...

class DeleteJobsResponse(_message.Message):
    __slots__ = ("deleted", "kept")
    DELETED_FIELD_NUMBER: _ClassVar[int]
    KEPT_FIELD_NUMBER: _ClassVar[int]
    deleted: int
    kept: int
    def __init__(self, deleted: _Optional[int] = ..., kept: _Optional[int] = ...) -> None: ...

class ReadJobLogRequest(_message.Message):
    __slots__ = ("id", "offset", "started")
    ID_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    STARTED_FIELD_NUMBER: _ClassVar[int]
    id: str
    offset: int
    started: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[str] = ..., offset: _Optional[int] = ..., started: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class ReadJobLogResponse(_message.Message):
    __slots__ = ("output", "started", "complete")
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    STARTED_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    output: _printf_pb2.PrintfOutput
    started: _timestamp_pb2.Timestamp
    complete: bool
    def __init__(self, output: _Optional[_Union[_printf_pb2.PrintfOutput, _Mapping]] = ..., started: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., complete: bool = ...) -> None: ...

class ListFairSharesRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListFairSharesResponse(_message.Message):
    __slots__ = ("shares",)
    SHARES_FIELD_NUMBER: _ClassVar[int]
    shares: _containers.RepeatedCompositeFieldContainer[FairShare]
    def __init__(self, shares: _Optional[_Iterable[_Union[FairShare, _Mapping]]] = ...) -> None: ...

class FairShare(_message.Message):
    __slots__ = ("tenant", "device", "weight", "target_fraction", "used_fraction", "reserved_bytes")
    TENANT_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    TARGET_FRACTION_FIELD_NUMBER: _ClassVar[int]
    USED_FRACTION_FIELD_NUMBER: _ClassVar[int]
    RESERVED_BYTES_FIELD_NUMBER: _ClassVar[int]
    tenant: str
    device: int
    weight: int
    target_fraction: float
    used_fraction: float
    reserved_bytes: int
    def __init__(self, tenant: _Optional[str] = ..., device: _Optional[int] = ..., weight: _Optional[int] = ..., target_fraction: _Optional[float] = ..., used_fraction: _Optional[float] = ..., reserved_bytes: _Optional[int] = ...) -> None: ...
