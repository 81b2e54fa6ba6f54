"""Reductions and scans. Each reads a lazy operand's inputs once, and stores only its result."""

import numpy as np
from numpy.typing import DTypeLike

from remgpu import _core
from remgpu._array import Array
from remgpu._failures import invalid
from remgpu.v1 import array_pb2 as pb
from remgpu.xp._creation import full
from remgpu.xp._elementwise import sqrt
from remgpu.xp._manipulation import Axes, along, axes_in, axis_in, concat, expand_dims


def _kept(result: _core.Operand, axes: list[int], keepdims: bool) -> Array:
    return expand_dims(Array(result), axes) if keepdims else Array(result)


def _reduce(
    reduction: int, x: Array, axis: Axes | None, keepdims: bool, dtype: DTypeLike | None = None
) -> Array:
    axes = axes_in(axis, x.ndim)
    if dtype is None:
        return _kept(_core.reduce_axes(x, reduction, axes), axes, keepdims)
    return _reduce(reduction, x.astype(dtype, copy=False), axis, keepdims).astype(dtype, copy=False)


def sum(
    x: Array, /, *, axis: Axes | None = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Array:
    return _reduce(pb.ARRAY_REDUCTION_SUM, x, axis, keepdims, dtype)


def prod(
    x: Array, /, *, axis: Axes | None = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Array:
    return _reduce(pb.ARRAY_REDUCTION_PRODUCT, x, axis, keepdims, dtype)


def min(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    return _reduce(pb.ARRAY_REDUCTION_MIN, x, axis, keepdims)


def max(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    return _reduce(pb.ARRAY_REDUCTION_MAX, x, axis, keepdims)


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    return _reduce(pb.ARRAY_REDUCTION_ARG_MIN, x, axis, keepdims)


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    return _reduce(pb.ARRAY_REDUCTION_ARG_MAX, x, axis, keepdims)


def all(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    return prod(x, axis=axis, dtype=np.bool_, keepdims=keepdims)


def any(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    return sum(x, axis=axis, dtype=np.bool_, keepdims=keepdims)


def count_nonzero(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    return sum(x.astype(np.bool_, copy=False), axis=axis, keepdims=keepdims)


def mean(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    axes = axes_in(axis, x.ndim)
    return _kept(_core.mean(x, axes), axes, keepdims)


def var(
    x: Array, /, *, axis: Axes | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    axes = axes_in(axis, x.ndim)
    return _kept(_core.variance(x, axes, correction), axes, keepdims)


def std(
    x: Array, /, *, axis: Axes | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    return sqrt(var(x, axis=axis, correction=correction, keepdims=keepdims))


def _scan(
    reduction: int, x: Array, axis: int | None, dtype: DTypeLike | None, initial: int | None
) -> Array:
    if axis is None and x.ndim != 1:
        raise invalid(f"an array of shape {x.shape} needs an axis")
    axis = axis_in(axis or 0, x.ndim)
    result = Array(_core.scan(x if dtype is None else x.astype(dtype, copy=False), reduction, axis))
    result = result if dtype is None else result.astype(dtype, copy=False)
    if initial is None:
        return result
    shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    return concat([full(shape, initial, dtype=result.dtype, device=x.device), result], axis=axis)


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    return _scan(pb.ARRAY_REDUCTION_SUM, x, axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    return _scan(pb.ARRAY_REDUCTION_PRODUCT, x, axis, dtype, 1 if include_initial else None)


def diff(
    x: Array,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    """The `n`th differences of neighbours along an axis."""
    if n < 0:
        raise invalid(f"n cannot be {n}")
    parts = [part for part in (prepend, x, append) if part is not None]
    result = concat(parts, axis=axis) if len(parts) > 1 else x
    for _ in range(n):
        later = along(result, axis, slice(1, None))
        earlier = along(result, axis, slice(-1))
        result = later != earlier if result.dtype == np.bool_ else later - earlier
    return result
