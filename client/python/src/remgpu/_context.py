"""A context on one device."""

import time
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import SupportsIndex

from numpy.typing import DTypeLike

from remgpu import _core, _device, _graph, _image, _queue
from remgpu._admin import ContextInfo, describe_context
from remgpu._array import Array
from remgpu._copying import as_whole_buffer
from remgpu._core import Resource, Session, View, view_of
from remgpu._device import Device
from remgpu._dtypes import from_wire, supported
from remgpu._program import Program, Source
from remgpu._queue import Event, Queue
from remgpu._shared_memory import SharedMemory
from remgpu._view import as_shape
from remgpu._workspace import Workspace
from remgpu.v1 import manager_pb2
from remgpu.v1.command_pb2 import Command
from remgpu.v1.control_pb2 import GetContextInfoRequest, GetContextInfoResponse
from remgpu.v1.program_pb2 import (
    BUILD_PRODUCT_EXECUTABLE,
    BUILD_PRODUCT_LIBRARY,
    BUILD_PRODUCT_OBJECT,
)
from remgpu.v1.queue_pb2 import CreateQueueRequest


@dataclass(frozen=True, kw_only=True)
class MemoryInfo:
    """What the context's arrays and its cache hold, and what the whole device has."""

    live_bytes: int
    live_buffers: int
    cached_bytes: int
    free_bytes: int | None
    total_bytes: int


class Context(Workspace):
    """Arrays and ordered lines of work on one device, from `Client.context`.

    Calls without a result are not waited for, so a later call raises their errors. The context
    closes at the end of a `with` block, or once it and all its arrays are garbage.
    """

    def __init__(self, session: Session, node: _core.Client) -> None:
        super().__init__(session)
        self._node = node
        self._device = _device.describe(node.name, session.device)
        self._default_queue = Queue(session, None)
        self._queues: list[weakref.ref[Queue]] = []

    @property
    def device(self) -> Device:
        return self._device

    @property
    def draining_deadline(self) -> float | None:
        """When a stopping server will end the context, on the clock of `time.monotonic`."""
        left = self._session.draining_seconds
        return None if left is None else time.monotonic() + left

    def info(self) -> ContextInfo:
        """The context as its server sees it now. This waits for no work, and leaves it parked."""
        request = GetContextInfoRequest(context=self._session.id)
        answer = self._node.call("ControlService/GetContextInfo", request, GetContextInfoResponse)
        return describe_context(answer.info)

    def record(
        self, *, parameters: Iterable[Array] = (), watch: Array | None = None
    ) -> AbstractContextManager[_graph.Graph]:
        """Within `with`, routines, launches and assignments go into a graph instead of running.

        Each run first sets the `parameters`, and can stop on `watch`. All are single elements.
        """
        return _graph.record(_graph.Graph(self._session, self._node), parameters, watch)

    @contextmanager
    def traced(self, traceparent: str) -> Iterator[None]:
        """Within `with`, a server that exports traces puts commands under this W3C parent."""
        outer = self._session.set_traceparent(traceparent)
        try:
            yield
        finally:
            self._session.set_traceparent(outer)

    def queue(self, *, profiling: bool = False) -> Queue:
        """A new queue, whose work may run beside the others'. `profiling` times it for events."""
        request = CreateQueueRequest(profiling=profiling)
        queue = Queue(self._session, self._session.new_queue(request))
        self._queues.append(weakref.ref(queue, self._queues.remove))
        return queue

    def event(self) -> Event:
        """An event that completes when the work so far in this thread's queue has."""
        return Event(self._session)

    def barrier(self, *events: Event) -> None:
        """Holds the later work of this thread's queue until the events have completed."""
        _queue.barrier(self._session, events)

    def synchronize(self) -> None:
        """Waits for earlier work in all queues, and raises the error of any that failed."""
        for reference in self._queues.copy():
            if queue := reference():
                queue.synchronize()
        self._default_queue.synchronize()

    def publish(self, array: Array, name: str, *, retention: float | None = None) -> bool:
        """Offers an array, read-only from now on, to the tenant's other contexts on this device.

        Of a view, a copy is published. The name lasts `retention` seconds, by default an hour.
        Returns False, and changes nothing, if the name is taken.
        """
        buffer = as_whole_buffer(view_of("array", array, self._session)).buffer
        buffer.keep_out_of_cache()
        request = manager_pb2.PublishBufferRequest(
            buffer=buffer.handle, name=name, retention_seconds=retention
        )
        return self._session.call(Command(publish_buffer=request)).publish_buffer.created

    def attach(self, name: str) -> Array:
        """A published array, which can be read but not written."""
        buffer = Resource(self._session, "buffer")
        request = manager_pb2.AttachBufferRequest(handle=buffer.handle, name=name)
        found = self._session.call(Command(attach_buffer=request)).attach_buffer.buffer
        # Refuses a type that NumPy lacks.
        from_wire(found.type)
        return Array(View(buffer, found.type, list(found.shape)))

    def delete_published(self, name: str) -> None:
        """Withdraws a name. The memory lives until the last array attached to it is freed."""
        request = manager_pb2.DeletePublishedBufferRequest(name=name)
        self._session.call(Command(delete_published_buffer=request))

    def shared_memory(
        self, shape: SupportsIndex | Iterable[SupportsIndex], dtype: DTypeLike = "float64"
    ) -> SharedMemory:
        """Zeros that this process and the server both map. It needs a `unix://` connection.

        Making it takes far longer than one copy through it, so keep it.
        """
        return SharedMemory(self._session, as_shape(shape), supported(dtype))

    def image(
        self,
        width: int,
        height: int,
        *,
        order: str = "rgba",
        channel: str = "float",
        access: _image.Access = "read_write",
        kind: _image.Kind = "2d",
        depth: int = 1,
        buffer: Array | None = None,
    ) -> _image.Image:
        """A new image of zeros, in an isolated OpenCL context. `access` binds only kernels.

        An array's layers are the axis after its images' last. A "1d_buffer" is `buffer`'s bytes.
        """
        size = (depth, height, width)
        return _image.Image(self._session, kind, size, order, channel, access, buffer)

    def image_formats(self, kind: _image.Kind = "2d") -> list[tuple[str, str]]:
        """Each `order` and `channel` in which the device can make images."""
        return _image.formats(self._session, kind)

    def build(
        self,
        source: str,
        *,
        options: Sequence[str] = (),
        headers: Mapping[str, str] | None = None,
        local_headers: bool = False,
        to_link: bool = False,
    ) -> Program:
        """As `kernel`, for a whole program. With `to_link`, it makes an object for `link`."""
        program = Source(
            text=source,
            options=options,
            headers=headers or {},
            local_headers=local_headers,
            product=BUILD_PRODUCT_OBJECT if to_link else BUILD_PRODUCT_EXECUTABLE,
        )
        return Program(self._session, program)

    def link(self, *parts: Program, options: Sequence[str] = (), library: bool = False) -> Program:
        """Joins objects and libraries into a program that has kernels, or into a library."""
        product = BUILD_PRODUCT_LIBRARY if library else BUILD_PRODUCT_EXECUTABLE
        return Program(self._session, Source(link=parts, options=options, product=product))

    def load(self, binary: bytes) -> Program:
        """The program that gave this `Program.binary`."""
        return Program(self._session, Source(binary=bytes(binary)))

    def memory_info(self) -> MemoryInfo:
        """The memory in use once earlier work has finished."""
        request = manager_pb2.GetMemoryInfoRequest()
        info = self._session.call(Command(get_memory_info=request)).get_memory_info
        return MemoryInfo(
            live_bytes=info.context.lock_bytes,
            live_buffers=info.context.lock_buffers,
            cached_bytes=info.context.alloc_bytes - info.context.lock_bytes,
            free_bytes=info.free_bytes if info.HasField("free_bytes") else None,
            total_bytes=info.total_bytes,
        )

    def free_cache(self) -> None:
        """Gives the memory of freed arrays back to the driver."""
        self._session.free_cache()

    def close(self) -> None:
        """Drops queued work and frees everything. Closing again does nothing."""
        self._session.close()

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            # Otherwise a failure of the block's last commands would pass unseen.
            if error_type is None and not self._session.is_loss_known:
                self.synchronize()
        finally:
            self.close()

    def __repr__(self) -> str:
        state = "closed, " if self._session.has_ended else ""
        return f"<remgpu.Context {state}on {self._device.name} of {self._device.node}>"
