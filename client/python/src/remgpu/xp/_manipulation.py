"""Other shapes for the same elements, which are views where they can be, and joining."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from remgpu import _core, _view
from remgpu._array import Array
from remgpu._core import view_of
from remgpu._failures import invalid, mismatched
from remgpu._view import as_shape
from remgpu.errors import OutOfBoundsError

Shape: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Axes: TypeAlias = int | Sequence[int]


def axis_in(axis: int, dimensions: int) -> int:
    """Counted from the first."""
    if not -dimensions <= operator.index(axis) < dimensions:
        message = f"there is no axis {axis} in {dimensions} dimensions"
        raise OutOfBoundsError(message, "OUT_OF_BOUNDS")
    return operator.index(axis) % dimensions


def axes_in(axes: Axes | None, dimensions: int) -> list[int]:
    """Counted from the first. None is all."""
    if axes is None:
        return list(range(dimensions))
    found = [axis_in(axis, dimensions) for axis in as_shape(axes)]
    if len(set(found)) < len(found):
        raise invalid(f"an axis is given twice in {axes}")
    return found


def along(x: Array, axis: int, index: Any) -> Array:
    """`x` with one axis indexed."""
    return x[(*[slice(None)] * axis_in(axis, x.ndim), index)]


def matrix_shape(x: Array) -> tuple[int, int]:
    if x.ndim < 2:
        raise mismatched(f"a matrix has at least two dimensions, not the shape {x.shape}")
    return x.shape[-2], x.shape[-1]


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    return np.broadcast_shapes(*shapes)


def broadcast_to(x: Array, /, shape: tuple[int, ...]) -> Array:
    """A view that repeats its elements, and so cannot be written."""
    extents = as_shape(shape)
    _view.check_shape(extents)
    if len(extents) < x.ndim:
        raise mismatched(f"shape {x.shape} cannot be broadcast to {extents}")
    return Array(_view.broadcast_to(view_of("x", x), extents))


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    shape = broadcast_shapes(*(array.shape for array in arrays))
    return tuple(array if array.shape == shape else broadcast_to(array, shape) for array in arrays)


def reshape(x: Array, /, shape: tuple[int, ...], *, copy: bool | None = None) -> Array:
    result = (+x if copy else x).reshape(shape)
    if copy is False and result._view.buffer is not x._view.buffer:
        raise invalid(f"these strides cannot have the shape {shape} without a copy")
    return result


def permute_dims(x: Array, /, axes: tuple[int, ...]) -> Array:
    order = axes_in(axes, x.ndim)
    if len(order) != x.ndim:
        raise invalid(f"{axes} is no order of {x.ndim} axes")
    return Array(_view.permuted(x._view, order))


def matrix_transpose(x: Array, /) -> Array:
    return x.mT


def moveaxis(x: Array, source: Axes, destination: Axes, /) -> Array:
    moved = axes_in(source, x.ndim)
    places = axes_in(destination, x.ndim)
    if len(moved) != len(places):
        raise invalid(f"the axes {source} cannot go to the places {destination}")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return permute_dims(x, tuple(order))


def expand_dims(x: Array, /, axis: Axes = 0) -> Array:
    dimensions = x.ndim + len(as_shape(axis))
    new = axes_in(axis, dimensions)
    return x[tuple(None if each in new else slice(None) for each in range(dimensions))]


def squeeze(x: Array, /, axis: Axes) -> Array:
    gone = axes_in(axis, x.ndim)
    if any(x.shape[each] != 1 for each in gone):
        raise mismatched(f"in the shape {x.shape}, axis {axis} has more than one element or none")
    return x[tuple(0 if each in gone else slice(None) for each in range(x.ndim))]


def flip(x: Array, /, *, axis: Axes | None = None) -> Array:
    flipped = axes_in(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if each in flipped else 1) for each in range(x.ndim))]


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    """Joins along an axis that they have. With None they are flattened first."""
    parts = [array.reshape(array.size) for array in arrays] if axis is None else list(arrays)
    if not parts:
        raise invalid("there are no arrays to join")
    return Array(_core.concatenate(parts[0], parts[1:], axis_in(axis or 0, parts[0].ndim)))


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    """Joins along a new axis."""
    return concat([expand_dims(array, axis) for array in arrays], axis=axis)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    return tuple(moveaxis(x, axis, 0))


def roll(x: Array, /, shift: Axes, *, axis: Axes | None = None) -> Array:
    if axis is None:
        return roll(x.reshape(x.size), shift, axis=0).reshape(x.shape)
    result = x
    for steps, each in np.broadcast(np.array(shift, object), np.array(axis, object)):
        extent = x.shape[axis_in(each, x.ndim)]
        cut = extent - steps % extent if extent else 0
        halves = [along(result, each, part) for part in (slice(cut, None), slice(cut))]
        result = concat(halves, axis=each)
    return +x if result is x else result


def tile(x: Array, repetitions: tuple[int, ...], /) -> Array:
    counts = as_shape(repetitions)
    dimensions = max(x.ndim, len(counts))
    counts = (1,) * (dimensions - len(counts)) + counts
    pairs = list(zip(counts, (1,) * (dimensions - x.ndim) + x.shape, strict=True))
    spread = x.reshape([each for _, extent in pairs for each in (1, extent)])
    repeated = broadcast_to(spread, tuple(each for pair in pairs for each in pair))
    return (+repeated).reshape([count * extent for count, extent in pairs])
