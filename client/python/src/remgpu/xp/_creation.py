"""New arrays. Without a `device` they are in the newest open context, or beside their model."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from remgpu import _copying, _core
from remgpu._array import Array
from remgpu._dtypes import WIRE_TYPES, packed, supported
from remgpu._failures import invalid
from remgpu._places import Place, session_of
from remgpu._view import as_shape, check_shape
from remgpu.xp._elementwise import where
from remgpu.xp._manipulation import Shape, broadcast_arrays, matrix_shape, stack


def _positions(shape: tuple[int, ...], axis: int, device: Place | None) -> Array:
    check_shape(shape)
    return Array(_core.positions(session_of(device), shape, axis))


def _holds_arrays(obj: Any) -> bool:
    return isinstance(obj, list | tuple) and len(obj) > 0 and all(isinstance(x, Array) for x in obj)


def asarray(
    obj: Any,
    /,
    *,
    dtype: DTypeLike | None = None,
    device: Place | None = None,
    copy: bool | None = None,
) -> Array:
    """Uploads anything that `np.asarray` takes. An array that will do as it is, is returned."""
    if isinstance(obj, Array):
        moved = obj if device is None else obj.to_device(device)
        result = moved.astype(obj.dtype if dtype is None else dtype, copy=bool(copy))
    elif _holds_arrays(obj):
        result = asarray(stack(obj), dtype=dtype, device=device)
    else:
        result = Array(_copying.upload(session_of(device), packed(obj, dtype)))
    if copy is False and result is not obj:
        raise invalid("another dtype or device needs a copy")
    return result


def from_dlpack(x: Any, /, *, device: Place | None = None, copy: bool | None = None) -> Array:
    """Another library's array, which must be in this process's memory."""
    if isinstance(x, Array):
        return asarray(x, device=device, copy=copy)
    if copy is False:
        raise BufferError("an array cannot reach the server without a copy")
    return asarray(np.from_dlpack(x), device=device)


def full(
    shape: Shape,
    fill_value: complex,
    *,
    dtype: DTypeLike | None = None,
    device: Place | None = None,
) -> Array:
    extents = as_shape(shape)
    check_shape(extents)
    value = fill_value if isinstance(fill_value, Array) else packed(fill_value, dtype)
    own = value.dtype if dtype is None else supported(dtype)
    if isinstance(value, Array) or value.ndim:
        source = asarray(value, device=device)
        return broadcast_arrays(source, zeros(extents, device=source.device))[0].astype(own)
    number = float(value) if own.kind == "V" else value.item()
    return Array(_core.full(session_of(device), extents, number, WIRE_TYPES[own]))


def zeros(shape: Shape, *, dtype: DTypeLike | None = None, device: Place | None = None) -> Array:
    return full(shape, 0.0, dtype=dtype, device=device)


def ones(shape: Shape, *, dtype: DTypeLike | None = None, device: Place | None = None) -> Array:
    return full(shape, 1.0, dtype=dtype, device=device)


def full_like(
    x: Array, /, fill_value: complex, *, dtype: DTypeLike | None = None, device: Place | None = None
) -> Array:
    own = x.dtype if dtype is None else dtype
    return full(x.shape, fill_value, dtype=own, device=device or x.device)


def zeros_like(
    x: Array, /, *, dtype: DTypeLike | None = None, device: Place | None = None
) -> Array:
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(x: Array, /, *, dtype: DTypeLike | None = None, device: Place | None = None) -> Array:
    return full_like(x, 1, dtype=dtype, device=device)


# No array ever shows what its memory held before.
empty = zeros
empty_like = zeros_like


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DTypeLike | None = None,
    device: Place | None = None,
) -> Array:
    """Evenly spaced numbers from `start` up to, but never at, `stop`."""
    edges = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = (each.item() if hasattr(each, "item") else each for each in edges)
    if step == 0:
        raise invalid("a step cannot be 0")
    is_whole = all(isinstance(each, int) for each in (start, stop, step))
    count = -int((start - stop) // step) if is_whole else math.ceil((stop - start) / step)
    own = supported((np.int64 if is_whole else np.float64) if dtype is None else dtype)
    steps = _positions((max(count, 0),), 0, device)
    if is_whole and own.kind in "iu":
        # The sum wraps, as the conversion does.
        return (steps.astype(np.uint64) * (step % 2**64) + start % 2**64).astype(own)
    return (steps * float(step) + float(start)).astype(own)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DTypeLike | None = None,
    device: Place | None = None,
    endpoint: bool = True,
) -> Array:
    """`num` evenly spaced numbers from `start` to `stop`."""
    is_complex = np.iscomplexobj(start) or np.iscomplexobj(stop)
    first, last = (complex(each) if is_complex else float(each.real) for each in (start, stop))
    steps = _positions((num,), 0, device)
    intervals = max(num - 1 if endpoint else num, 1)
    values = where(steps == 0, first, steps * (last / intervals - first / intervals) + first)
    if endpoint and num > 1:
        values = where(steps == num - 1, last, values)
    return values if dtype is None else values.astype(dtype)


def _diagonal_numbers(shape: tuple[int, ...], device: Place | None) -> Array:
    """For each element, how far it is above the main diagonal."""
    return _positions(shape, 1, device) - _positions(shape, 0, device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: Place | None = None,
) -> Array:
    """Ones on the `k`th diagonal."""
    shape = (n_rows, n_rows if n_cols is None else n_cols)
    return (_diagonal_numbers(shape, device) == k).astype(np.float64 if dtype is None else dtype)


def tril(x: Array, /, *, k: int = 0) -> Array:
    """With zeros above the `k`th diagonal."""
    return where(_diagonal_numbers(matrix_shape(x), x.device) <= k, x, False)


def triu(x: Array, /, *, k: int = 0) -> Array:
    """With zeros below the `k`th diagonal."""
    return where(_diagonal_numbers(matrix_shape(x), x.device) >= k, x, False)


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """Each vector, repeated along the others' axes."""
    if indexing not in ("xy", "ij"):
        raise invalid(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    lines = [
        array.reshape([array.size if each == axis else 1 for each in range(len(arrays))])
        for array, axis in zip(arrays, axes, strict=True)
    ]
    return tuple(+grid for grid in broadcast_arrays(*lines))
