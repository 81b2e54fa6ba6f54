"""NumPy arrays, BLAS, kernels and jobs on a remote GPU.

with remgpu.connect("http://gpu-node:50051").context() as gpu:
    a = gpu.asarray([[1.0, 2.0], [3.0, 4.0]])
    print(a @ a.T + 1, remgpu.blas.nrm2(a[:, 0]))
"""

from remgpu import blas, errors, random, sparse, xp
from remgpu._admin import ContextInfo, Credential, Quota, Tenant
from remgpu._array import Array
from remgpu._audit import AuditEntry
from remgpu._client import Client, connect
from remgpu._context import Context, MemoryInfo
from remgpu._device import Device
from remgpu._graph import Graph, JobGraph, RunReport
from remgpu._image import Image
from remgpu._job import Job
from remgpu._job_builder import JobBuilder
from remgpu._job_set import FairShare, JobSet
from remgpu._kernel import Kernel, LocalMemory, Sampler
from remgpu._program import Program
from remgpu._queue import Event, Profile, Queue
from remgpu._shared_memory import SharedMemory
from remgpu._usage import Usage
from remgpu.errors import Error

__all__ = [
    "Array",
    "AuditEntry",
    "Client",
    "Context",
    "ContextInfo",
    "Credential",
    "Device",
    "Error",
    "Event",
    "FairShare",
    "Graph",
    "Image",
    "Job",
    "JobBuilder",
    "JobGraph",
    "JobSet",
    "Kernel",
    "LocalMemory",
    "MemoryInfo",
    "Profile",
    "Program",
    "Queue",
    "Quota",
    "RunReport",
    "Sampler",
    "SharedMemory",
    "Tenant",
    "Usage",
    "blas",
    "connect",
    "errors",
    "random",
    "sparse",
    "xp",
]
