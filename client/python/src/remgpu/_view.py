"""New views, and views of views: NumPy's indexing, broadcasting and reshaping."""

import math
import operator
from collections.abc import Iterable
from types import EllipsisType
from typing import SupportsIndex

from remgpu._core import Resource, Session, View
from remgpu._dtypes import WIRE_TYPES, DType, HostArray, memory_of
from remgpu._failures import invalid, mismatched

Shape = tuple[int, ...]
Index = SupportsIndex | slice | EllipsisType | None

_LARGEST_SIZE = 2**63 - 1
_MOST_WIRE_DIMENSIONS = 4


def as_shape(given: SupportsIndex | Iterable[SupportsIndex]) -> Shape:
    extents = given if isinstance(given, Iterable) else [given]
    return tuple(map(operator.index, extents))


def check_shape(shape: Shape) -> None:
    if not all(0 <= extent <= _LARGEST_SIZE for extent in (*shape, math.prod(shape))):
        raise invalid(f"an array cannot have the shape {shape}")


def _wire_shape(shape: Shape) -> Shape:
    return shape if 1 <= len(shape) <= _MOST_WIRE_DIMENSIONS else (math.prod(shape),)


def allocate(
    session: Session, shape: Shape, dtype: DType, content: HostArray | None = None
) -> View:
    """All of a new buffer, of zeros or with packed content."""
    check_shape(shape)
    data_type = WIRE_TYPES[dtype]
    memory = None if content is None else memory_of(content)
    buffer = Resource.allocate(session, data_type, _wire_shape(shape), memory)
    return View(buffer, data_type, shape)


def is_whole_buffer(view: View) -> bool:
    """Whether the server, which sees only the buffer, has the same elements and shape."""
    return view.is_row_major() and tuple(view.buffer.shape) == _wire_shape(view.shape)


def axes(view: View) -> list[tuple[int, int]]:
    """The extent and stride of each."""
    return list(zip(view.shape, view.strides, strict=True))


def transposed(view: View) -> View:
    return view.with_layout(view.shape[::-1], view.offset, view.strides[::-1])


def permuted(view: View, order: Iterable[int]) -> View:
    old = axes(view)
    new = [old[axis] for axis in order]
    return view.with_layout([each[0] for each in new], view.offset, [each[1] for each in new])


def reshaped(view: View, shape: Shape) -> View | None:
    """The same elements in C's order, if strides can express that."""
    if view.is_row_major():
        return view.with_layout(shape, view.offset)
    # From the last axis to the first, each new one takes a part of a run of evenly spaced elements.
    unused = [(extent, stride) for extent, stride in axes(view) if extent > 1]
    run_length = 1
    run_stride = 1
    strides: list[int] = []
    for wanted in reversed(shape):
        while run_length % wanted:
            extent, stride = unused.pop()
            if run_length == 1:
                run_stride = stride
            elif stride != run_stride * run_length:
                return None
            run_length *= extent
        strides.append(run_stride)
        run_length //= wanted
        run_stride *= wanted
    return view.with_layout(shape, view.offset, strides[::-1])


def broadcast_to(view: View, shape: Shape) -> View:
    padded = [(1, 0)] * (len(shape) - len(view.shape)) + axes(view)
    extra = padded[: len(padded) - len(shape)]
    kept = padded[len(padded) - len(shape) :]
    fits = all(extent in (1, wanted) for (extent, _), wanted in zip(kept, shape, strict=True))
    if not fits or any(extent != 1 for extent, _ in extra):
        raise mismatched(f"shape {view.shape} cannot be broadcast to {shape}")
    strides = [0 if extent == 1 else stride for extent, stride in kept]
    return view.with_layout(shape, view.offset, strides)


def select(view: View, *indices: Index) -> View:
    """NumPy's basic indexing."""
    offset = view.offset
    old_axes = enumerate(axes(view))
    shape: list[int] = []
    strides: list[int] = []
    for index in _without_ellipsis(indices, len(view.shape)):
        if index is None:
            shape.append(1)
            strides.append(0)
            continue
        axis, (extent, stride) = next(old_axes)
        if isinstance(index, slice):
            chosen = range(extent)[index]
            offset += chosen.start * stride if chosen else 0
            shape.append(len(chosen))
            strides.append(chosen.step * stride if len(chosen) > 1 else stride)
        else:
            offset += _position(index, axis, extent) * stride
    return view.with_layout(shape, offset, strides)


def _without_ellipsis(indices: tuple[Index, ...], dimensions: int) -> tuple[Index, ...]:
    ellipses = [place for place, index in enumerate(indices) if index is ...]
    if len(ellipses) > 1:
        raise IndexError("an index can have only one ellipsis")
    used = sum(index is not None for index in indices) - len(ellipses)
    if used > dimensions:
        raise IndexError(f"{used} indices are too many for {dimensions} dimensions")
    place = ellipses[0] if ellipses else len(indices)
    return (*indices[:place], *[slice(None)] * (dimensions - used), *indices[place + 1 :])


def _position(index: object, axis: int, extent: int) -> int:
    try:
        if isinstance(index, bool) or not isinstance(index, SupportsIndex):
            raise TypeError
        position = operator.index(index)
    except TypeError:
        kind = type(index).__name__
        raise IndexError(
            f"indices are integers, slices, arrays, ... and None, not {kind}"
        ) from None
    if not -extent <= position < extent:
        raise IndexError(f"index {position} is out of bounds for axis {axis} with size {extent}")
    return position % extent
