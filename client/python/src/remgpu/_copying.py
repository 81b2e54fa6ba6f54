"""Moving the elements of views of any layout: up, down, and on the device."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from remgpu._core import Session, View
from remgpu._dtypes import BLAS_DTYPES, MAX_INLINE_BYTES, HostArray, memory_of
from remgpu._failures import mismatched
from remgpu._view import allocate, broadcast_to, is_whole_buffer, select
from remgpu.errors import DTypeError
from remgpu.v1.blas_pb2 import CopyRequest
from remgpu.v1.command_pb2 import Command
from remgpu.v1.memory_pb2 import CopyBufferRequest, FillRequest

# About as many bytes as download in the time that one more command takes.
_BYTES_PER_COMMAND = 32 << 10


def upload(session: Session, content: HostArray) -> View:
    return allocate(session, content.shape, content.dtype, content)


def download(view: View) -> HostArray:
    if not view.is_row_major() and _is_worth_gathering(view):
        view = duplicate(view)
    _, elements = _download_span(view)
    return elements if view.is_row_major() else elements.copy()


def download_into(view: View, out: HostArray) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    if out.dtype != view.dtype:
        raise DTypeError(f"out is {out.dtype}, but must be {view.dtype}", "TYPE_MISMATCH")
    if out.shape != view.shape:
        raise mismatched(f"out must have shape {view.shape}, not {out.shape}")
    if view.is_row_major() and out.flags.c_contiguous and out.flags.writeable:
        view.session.read(view.span(), memory_of(np.asarray(out)))
    else:
        out[...] = download(view)


def store(content: HostArray, target: View) -> None:
    """Assigns packed content of the target's dtype, broadcasting it."""
    session = target.session
    if target.is_row_major():
        span = target.span()
        if content.ndim == 0:
            session.send(Command(fill=FillRequest(range=span, data=content.tobytes())))
            return
        if content.shape == target.shape and not session.is_recording:
            session.write(span, memory_of(content))
            return
    assign(upload(session, content), target)


def assign(source: View, target: View) -> None:
    """As in NumPy, the source is broadcast, and may overlap the target."""
    if source.dtype != target.dtype:
        raise DTypeError(f"cannot assign {source.dtype} to {target.dtype}", "TYPE_MISMATCH")
    if source.buffer is target.buffer and _spans_overlap(source, target):
        source = duplicate(source)
    _copy(broadcast_to(source, target.shape), target)


def duplicate(view: View) -> View:
    """A row-major copy."""
    copy = allocate(view.session, view.shape, view.dtype)
    _copy(view, copy)
    return copy


def as_whole_buffer(view: View) -> View:
    """The view itself if it is all of its buffer, and otherwise a copy."""
    return view if is_whole_buffer(view) else duplicate(view)


def _spans_overlap(first: View, second: View) -> bool:
    one = first.span()
    other = second.span()
    return one.offset < other.offset + other.count and other.offset < one.offset + one.count


def _is_worth_gathering(view: View) -> bool:
    gap_bytes = (view.span().count - view.size) * view.dtype.itemsize
    lines = view.size // max(view.shape)
    return view.dtype in BLAS_DTYPES and gap_bytes > MAX_INLINE_BYTES + lines * _BYTES_PER_COMMAND


def _download_span(view: View) -> tuple[HostArray, HostArray]:
    """All from the view's lowest element to its highest, and the same view of that."""
    span = view.span()
    memory = np.empty(span.count, view.dtype)
    view.session.read(span, memory_of(memory))
    if view.is_row_major():
        return memory, memory.reshape(view.shape)
    itemsize = view.dtype.itemsize
    start = (view.offset - span.offset) * itemsize
    strides = [stride * itemsize for stride in view.strides]
    return memory, np.ndarray(view.shape, view.dtype, memory, start, strides)


def _lines(view: View, axis: int) -> Iterator[View]:
    others = [range(extent) for extent in view.shape[:axis] + view.shape[axis + 1 :]]
    return (select(view, *index[:axis], slice(None), *index[axis:]) for index in product(*others))


def _copy(source: View, target: View) -> None:
    """Between views of one shape that share no elements."""
    session = target.session
    if source.is_row_major() and target.is_row_major():
        if target.size:
            request = CopyBufferRequest(source=source.span(), destination=target.element())
            session.send(Command(copy_buffer=request))
    elif target.dtype in BLAS_DTYPES:
        axis = int(np.argmax(target.shape))
        for x, y in zip(_lines(source, axis), _lines(target, axis), strict=True):
            session.send(Command(copy=CopyRequest(n=y.size, x=x.vector(), y=y.vector())))
    else:
        # The server has strided copies only for BLAS's types.
        content = download(source)
        memory, elements = _download_span(target)
        elements[...] = content
        session.write(target.span(), memory_of(memory))
