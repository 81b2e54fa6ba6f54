"""Products of arrays of any number of dimensions."""

import math
from collections.abc import Sequence

from remgpu._array import Array
from remgpu._core import view_of
from remgpu._failures import mismatched
from remgpu.xp._elementwise import conj
from remgpu.xp._manipulation import axes_in, axis_in, moveaxis
from remgpu.xp._statistics import sum


def matmul(x1: Array, x2: Array, /) -> Array:
    view_of("the left side of @", x1)
    return x1 @ x2


def tensordot(x1: Array, x2: Array, /, *, axes: int | Sequence[Sequence[int]] = 2) -> Array:
    """The sums of products over the last `axes` of `x1` and the first of `x2`, or two lists."""
    given = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    left = axes_in(given[0], x1.ndim)
    right = axes_in(given[1], x2.ndim)
    inner = [x1.shape[axis] for axis in left]
    if inner != [x2.shape[axis] for axis in right]:
        raise mismatched(f"cannot multiply shapes {x1.shape} and {x2.shape} over the axes {axes}")
    a = moveaxis(x1, left, range(-len(left), 0))
    b = moveaxis(x2, right, range(len(right)))
    rows = a.shape[: a.ndim - len(inner)]
    columns = b.shape[len(inner) :]
    terms = math.prod(inner)
    product = a.reshape(math.prod(rows), terms) @ b.reshape(terms, math.prod(columns))
    return product.reshape(rows + columns)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The sums of conj(x1) x2 along an axis. The other axes are broadcast."""
    if x1.shape[axis_in(axis, x1.ndim)] != x2.shape[axis_in(axis, x2.ndim)]:
        raise mismatched(f"cannot multiply shapes {x1.shape} and {x2.shape} along axis {axis}")
    terms = conj(moveaxis(x1, axis, -1)) * moveaxis(x2, axis, -1)
    return sum(terms, axis=-1, dtype=terms.dtype)
