"""Choosing, ordering and finding elements. A shape that depends on the data is waited for."""

from typing import Literal, NamedTuple

import numpy as np

from remgpu import _core
from remgpu._array import Array
from remgpu._choices import choose
from remgpu._failures import invalid, mismatched
from remgpu._indexing import checked
from remgpu.xp._creation import arange, full, zeros_like
from remgpu.xp._elementwise import Term, minimum
from remgpu.xp._manipulation import axis_in, broadcast_to, expand_dims
from remgpu.xp._statistics import any, cumulative_sum
from remgpu.xp._types import result_type


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


class TopK(NamedTuple):
    values: Array
    indices: Array


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """The given positions along an axis or, without one, of the flattened array."""
    source = x.reshape(x.size) if axis is None else x
    return Array(checked(_core.take(source, indices, axis_in(axis or 0, source.ndim), False)))


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    return Array(checked(_core.take(x, indices, axis_in(axis, x.ndim), True)))


def nonzero(x: Array, /) -> tuple[Array, ...]:
    if not x.ndim:
        raise mismatched("an array of no dimensions has no indices")
    return tuple(map(Array, _core.nonzero(x)))


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """It is always stable, and NaN is the largest."""
    return Array(_core.sort(x, axis_in(axis, x.ndim), descending, None)[0])


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    return Array(_core.sort(x, axis_in(axis, x.ndim), descending, None)[1])


def top_k(
    x: Array, k: int, /, *, axis: int = -1, mode: Literal["largest", "smallest"] = "largest"
) -> TopK:
    """The first `k` of what `sort` and `argsort` would give. A small `k` reads `x` about once."""
    if k < 0:
        raise invalid(f"k cannot be {k}")
    is_largest = choose("mode", mode, {"largest": True, "smallest": False})
    return TopK(*map(Array, _core.sort(x, axis_in(axis, x.ndim), is_largest, k)))


def _as_array(value: Term, beside: Term) -> Array:
    if isinstance(value, Array):
        return value
    if not isinstance(beside, Array):
        raise TypeError("at least one operand must be a remgpu.Array; upload it with asarray()")
    return full((), value, dtype=result_type(beside, value), device=beside.device)


def searchsorted(
    x1: Array, x2: Term, /, *, side: Literal["left", "right"] = "left", sorter: Array | None = None
) -> Array:
    """Where each of `x2` would go in the sorted vector `x1`."""
    is_right = choose("side", side, {"left": False, "right": True})
    ordered = x1 if sorter is None else take(x1, sorter)
    return Array(_core.search_sorted(ordered, _as_array(x2, x1), is_right))


def isin(x1: Term, x2: Term, /, *, invert: bool = False) -> Array:
    """Whether each of `x1` is among `x2`."""
    sought = _as_array(x1, x2)
    given = _as_array(x2, x1)
    among = given.reshape(given.size)
    if not among.size:
        found = zeros_like(sought, dtype=np.bool_)
    elif result_type(sought, among).kind == "c":
        found = any(expand_dims(sought, -1) == among, axis=-1)
    else:
        ordered = sort(among)
        nearest = minimum(searchsorted(ordered, sought), among.size - 1)
        found = Array(_core.take(ordered, nearest, 0, False)) == sought
    return ~found if invert else found


def unique_all(x: Array, /) -> UniqueAll:
    """The distinct values in order, each NaN being one, and where and how often they occur."""
    return UniqueAll(*map(Array, _core.unique(x)))


def unique_counts(x: Array, /) -> UniqueCounts:
    found = unique_all(x)
    return UniqueCounts(found.values, found.counts)


def unique_inverse(x: Array, /) -> UniqueInverse:
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)


def unique_values(x: Array, /) -> Array:
    return unique_all(x).values


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Each position along an axis, or each element, as many times as `repeats` says."""
    source = x.reshape(x.size) if axis is None else x
    axis = axis_in(axis or 0, source.ndim)
    extent = source.shape[axis]
    if bool(any(repeats < 0)) if isinstance(repeats, Array) else repeats < 0:
        raise invalid("repeats cannot be negative")
    if isinstance(repeats, Array):
        ends = cumulative_sum(broadcast_to(repeats, (extent,)), dtype=np.int64)
        steps = arange(int(ends[-1]) if extent else 0, device=x.device)
        indices = searchsorted(ends, steps, side="right")
    else:
        indices = arange(extent * repeats, device=x.device) // repeats
    return Array(_core.take(source, indices, axis, False))
