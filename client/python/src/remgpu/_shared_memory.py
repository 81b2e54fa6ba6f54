"""Memory that a client shares with a server on the same host."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from remgpu._array import Array
from remgpu._core import Resource, Session, View, require_type, view_of
from remgpu._dtypes import WIRE_TYPES, DType
from remgpu._failures import invalid, mismatched
from remgpu._view import Shape, check_shape
from remgpu.errors import UnsupportedError
from remgpu.v1.command_pb2 import Command
from remgpu.v1.memory_pb2 import CopyBufferRequest


class _Mapping:
    """The base of the NumPy array, which keeps the memory mapped for as long as any view of it."""

    def __init__(self, buffer: Resource, address: int, shape: Shape, dtype: DType) -> None:
        self._buffer = buffer
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": shape,
            "typestr": dtype.str,
        }


class SharedMemory:
    """Host memory that the device copies to and from directly, from `Context.shared_memory`."""

    def __init__(self, session: Session, shape: Shape, dtype: DType) -> None:
        if sys.platform != "linux":
            raise UnsupportedError("shared memory needs Linux", "UNSUPPORTED")
        check_shape(shape)
        buffer, address = Resource.share(session, WIRE_TYPES[dtype], math.prod(shape))
        self._view = View(buffer, WIRE_TYPES[dtype], shape)
        self._array = np.asarray(_Mapping(buffer, address, shape, dtype))

    @property
    def array(self) -> NDArray[Any]:
        """The memory itself."""
        return self._array

    def copy_to(self, target: Array, offset: int = 0) -> None:
        """Fills a contiguous array with its elements from `offset` on, and waits for that."""
        on_device, shared = self._pair("target", target, offset)
        _copy(shared, on_device)

    def copy_from(self, source: Array, offset: int = 0) -> None:
        """Stores a contiguous array in its elements from `offset` on, and waits for that."""
        on_device, shared = self._pair("source", source, offset)
        _copy(on_device, shared)

    def _pair(self, name: str, array: Array, offset: int) -> tuple[View, View]:
        """The array's view, and as many shared elements."""
        view = view_of(name, array, self._view.session)
        require_type(name, view, self._view.data_type)
        if not view.is_row_major():
            raise invalid(f"{name} must be contiguous; use a copy() of it")
        if not 0 <= offset <= self._view.size - view.size:
            have = f"the shared memory has {self._view.size}"
            raise mismatched(f"{name} takes {view.size} elements from {offset} on, but {have}")
        return view, self._view.with_layout(view.shape, offset)

    def __repr__(self) -> str:
        return f"<remgpu.SharedMemory {self._array.dtype} {self._array.shape}>"


def _copy(source: View, target: View) -> None:
    if target.size:
        request = CopyBufferRequest(source=source.span(), destination=target.element())
        target.session.call(Command(copy_buffer=request))
