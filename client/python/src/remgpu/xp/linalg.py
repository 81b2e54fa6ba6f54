"""The standard's linear algebra, and `lu`. Axes before a matrix's last two are a batch.

Each factorisation waits, and raises `errors.LinAlgError` for a matrix that is singular or otherwise
unfit. docs/arrays.md says where they run.
"""

import builtins
import math
from typing import Any, Literal, NamedTuple

from numpy.typing import DTypeLike

from remgpu import _core
from remgpu._array import Array
from remgpu._choices import choose
from remgpu._failures import invalid, mismatched
from remgpu._indexing import checked
from remgpu._view import axes
from remgpu.xp._creation import eye, tril, triu
from remgpu.xp._elementwise import abs, conj, exp, real, sqrt, where
from remgpu.xp._manipulation import (
    Axes,
    axis_in,
    broadcast_to,
    expand_dims,
    matrix_shape,
    matrix_transpose,
    moveaxis,
    stack,
)
from remgpu.xp._products import matmul, tensordot, vecdot
from remgpu.xp._statistics import max, min, sum
from remgpu.xp._types import finfo, result_type

__all__ = [
    "matmul",
    "matrix_transpose",
    "tensordot",
    "vecdot",
]


class Eigen(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class LU(NamedTuple):
    """`x[rows]` is `L @ U`."""

    rows: Array
    L: Array
    U: Array


class QR(NamedTuple):
    Q: Array
    R: Array


class SVD(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class LogDeterminant(NamedTuple):
    sign: Array
    logabsdet: Array


def _factorize(kind: Any, x: Array, is_full: bool = False) -> list[Array]:
    results = _core.factorize(kind, x, is_full)
    checked(results[0])
    return list(map(Array, results))


def _identity(x: Array) -> Array:
    return broadcast_to(eye(matrix_shape(x)[0], dtype=x.dtype, device=x.device), x.shape)


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """From the triangle that the factor has."""
    if upper:
        return cholesky(x.mT).mT
    return _factorize("cholesky", x)[0]


def lu(x: Array, /) -> LU:
    """With partial pivoting."""
    both, rows = _factorize("lu", x)
    m, n = matrix_shape(x)
    k = builtins.min(m, n)
    lower = tril(both[..., :k], k=-1) + eye(m, k, dtype=both.dtype, device=x.device)
    return LU(rows, lower, triu(both[..., :k, :]))


def solve(x1: Array, x2: Array, /) -> Array:
    return Array(checked(_core.solve(x1, x2)))


def inv(x: Array, /) -> Array:
    return solve(x, eye(matrix_shape(x)[0], dtype=x.dtype, device=x.device))


def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QR:
    return QR(*_factorize("qr", x, choose("mode", mode, {"reduced": False, "complete": True})))


def svd(x: Array, /, *, full_matrices: bool = True) -> SVD:
    return SVD(*_factorize("svd", x, full_matrices))


def svdvals(x: Array, /) -> Array:
    return _factorize("svdvals", x)[0]


def eigh(x: Array, /) -> Eigen:
    """From the lower triangle, with the smallest eigenvalue first."""
    return Eigen(*_factorize("eigh", x))


def eigvalsh(x: Array, /) -> Array:
    return _factorize("eigvalsh", x)[0]


def eig(x: Array, /) -> Eigen:
    """Both are complex, and in no order."""
    return Eigen(*_factorize("eig", x))


def eigvals(x: Array, /) -> Array:
    return eig(x).eigenvalues


def slogdet(x: Array, /) -> LogDeterminant:
    return LogDeterminant(*_factorize("slogdet", x))


def det(x: Array, /) -> Array:
    sign, logarithm = slogdet(x)
    return sign * exp(logarithm)


def _significant(x: Array, values: Array, rtol: float | Array | None) -> Array:
    """Which of its singular values are not lost in rounding."""
    if rtol is None:
        rtol = builtins.max(matrix_shape(x)) * finfo(values).eps
    return values > values[..., :1] * (expand_dims(rtol, -1) if isinstance(rtol, Array) else rtol)


def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    return sum(_significant(x, svdvals(x), rtol), axis=-1)


def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    u, values, vh = svd(x, full_matrices=False)
    inverses = where(_significant(x, values, rtol), 1 / values, 0)
    return conj((u * expand_dims(inverses, -2)) @ vh).mT


def matrix_power(x: Array, n: int, /) -> Array:
    rows, columns = matrix_shape(x)
    if rows != columns:
        raise mismatched(f"the matrix must be square, not of the shape {x.shape}")
    if n < 0:
        return matrix_power(inv(x), -n)
    if n < 2:
        return +x if n else +_identity(x)
    half = matrix_power(x @ x, n // 2)
    return half @ x if n % 2 else half


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """A view."""
    matrix_shape(x)
    view = (x[..., offset:] if offset >= 0 else x[..., -offset:, :])._view
    *batch, (rows, down), (columns, across) = axes(view)
    shape, strides = zip(*batch, (builtins.min(rows, columns), down + across), strict=True)
    return Array(view.with_layout(shape, view.offset, strides))


def trace(x: Array, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    return sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


def outer(x1: Array, x2: Array, /) -> Array:
    if (x1.ndim, x2.ndim) != (1, 1):
        raise mismatched(f"outer takes two vectors, not shapes {x1.shape} and {x2.shape}")
    return x1[:, None] * x2


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    if any(x.shape[axis_in(axis, x.ndim)] != 3 for x in (x1, x2)):
        raise mismatched(f"cross needs 3 elements along axis {axis} of {x1.shape} and {x2.shape}")
    a = moveaxis(x1, axis, 0)
    b = moveaxis(x2, axis, 0)
    return stack([a[i] * b[j] - a[j] * b[i] for i, j in [(1, 2), (2, 0), (0, 1)]], axis=axis)


def vector_norm(
    x: Array, /, *, axis: Axes | None = None, keepdims: bool = False, ord: float = 2
) -> Array:
    floats = x.astype(result_type(x, 1.0), copy=False)
    sizes = abs(floats)
    if math.isinf(ord) and x.size:
        return (max if ord > 0 else min)(sizes, axis=axis, keepdims=keepdims)
    if ord == 2:
        return sqrt(sum(real(conj(floats) * floats), axis=axis, keepdims=keepdims))
    if ord in (0, 1) or math.isinf(ord):
        terms = sizes if ord else sizes != 0
        return sum(terms, axis=axis, keepdims=keepdims, dtype=sizes.dtype)
    return sum(sizes**ord, axis=axis, keepdims=keepdims) ** (1 / ord)


def matrix_norm(
    x: Array, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Array:
    matrix_shape(x)
    if ord in ("fro", None):
        norms = vector_norm(x, axis=(-2, -1))
    elif ord == "nuc":
        norms = sum(svdvals(x), axis=-1)
    elif isinstance(ord, int | float) and builtins.abs(ord) in (1, 2, math.inf):
        if builtins.abs(ord) == 2:
            sizes = svdvals(x)
        else:
            sizes = vector_norm(x, axis=-1 if math.isinf(ord) else -2, ord=1)
        norms = vector_norm(sizes, axis=-1, ord=math.copysign(math.inf, ord))
    else:
        raise invalid(f"ord must be 'fro', 'nuc', or 1, 2 or inf of either sign, not {ord!r}")
    return norms[..., None, None] if keepdims else norms
