"""Moving the elements of views of any layout: up, down, and on the device."""

import numpy as np

from remgpu import _core
from remgpu._core import Operand, Session, View
from remgpu._dtypes import BLAS_DTYPES, MAX_INLINE_BYTES, HostArray, memory_of
from remgpu._failures import mismatched
from remgpu._view import allocate, is_whole_buffer
from remgpu.errors import DTypeError
from remgpu.v1.blas_pb2 import CopyRequest
from remgpu.v1.command_pb2 import Command
from remgpu.v1.memory_pb2 import CopyBufferRequest, FillRequest


def upload(session: Session, content: HostArray) -> View:
    return allocate(session, content.shape, content.dtype, content)


def download(view: View) -> HostArray:
    if not view.is_row_major() and _is_worth_gathering(view):
        view = duplicate(view)
    elements = _download_span(view)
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
    is_apart = source.buffer is not target.buffer
    if is_apart and (source.shape, source.data_type) == (target.shape, target.data_type):
        _copy(source, target)
    else:
        _core.assign(Operand(target), Operand(source))


def duplicate(view: View) -> View:
    """A row-major copy."""
    copy = allocate(view.session, view.shape, view.dtype)
    _copy(view, copy)
    return copy


def as_whole_buffer(view: View) -> View:
    """The view itself if it is all of its buffer, and otherwise a copy."""
    return view if is_whole_buffer(view) else duplicate(view)


def _is_worth_gathering(view: View) -> bool:
    return (view.span().count - view.size) * view.dtype.itemsize > MAX_INLINE_BYTES


def _download_span(view: View) -> HostArray:
    """The same view of all from its lowest element to its highest."""
    span = view.span()
    memory = np.empty(span.count, view.dtype)
    view.session.read(span, memory_of(memory))
    if view.is_row_major():
        return memory.reshape(view.shape)
    itemsize = view.dtype.itemsize
    start = (view.offset - span.offset) * itemsize
    strides = [stride * itemsize for stride in view.strides]
    return np.ndarray(view.shape, view.dtype, memory, start, strides)


def _copy(source: View, target: View) -> None:
    """Between views of one shape that share no elements."""
    session = target.session
    if source.is_row_major() and target.is_row_major():
        if target.size:
            request = CopyBufferRequest(source=source.span(), destination=target.element())
            session.send(Command(copy_buffer=request))
    elif len(target.shape) == 1 and target.dtype in BLAS_DTYPES and target.strides != (0,):
        # A device can do this one without the kernels for expressions.
        request_line = CopyRequest(n=target.size, x=source.vector(), y=target.vector())
        session.send(Command(copy=request_line))
    else:
        _core.assign(Operand(target), Operand(source))
