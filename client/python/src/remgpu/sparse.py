"""Sparse matrices in compressed rows, and a solver for them."""

from typing import Any

import numpy as np

from remgpu import _core
from remgpu._array import Array
from remgpu._dtypes import DType, HostArray
from remgpu._failures import invalid, mismatched
from remgpu._graph import RunReport, report_of
from remgpu._places import Place
from remgpu.v1.graph_pb2 import RunGraphResponse
from remgpu.xp import asarray

__all__ = ["CsrMatrix", "cg"]


def _positions(name: str, given: Any) -> HostArray:
    numbers = np.asarray(given)
    if numbers.size and numbers.min() < 0:
        raise invalid(f"{name} has the negative index {numbers.min()}")
    return np.ascontiguousarray(numbers, np.uintp)


class CsrMatrix:
    """A sparse matrix on a device. Its structure is checked, and cannot be changed."""

    def __init__(self, matrix: Any, *, device: Place | None = None) -> None:
        """Uploads any of `scipy.sparse`'s matrices, by default to the newest open context."""
        if not hasattr(matrix, "tocsr"):
            raise TypeError(f"matrix must be one of scipy.sparse's, not {type(matrix).__name__}")
        if len(matrix.shape) != 2:
            raise mismatched(f"a matrix has two dimensions, not the shape {matrix.shape}")
        rows = matrix.tocsr()
        starts = _positions("indptr", rows.indptr)
        # SciPy allows unused room after the last row.
        entries = int(starts[-1])
        self._shape: tuple[int, int] = rows.shape
        self._data = asarray(rows.data[:entries], device=device)
        columns = _positions("indices", rows.indices[:entries])
        self._matrix = _core.CsrMatrix(self._shape, starts, columns, self._data)

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._data.dtype

    @property
    def nnz(self) -> int:
        return self._data.size

    @property
    def data(self) -> Array:
        """Its entries, which may be assigned to."""
        return self._data

    def diagonal(self) -> Array:
        return Array(self._matrix.diagonal())[: min(self._shape)]

    def __matmul__(self, dense: Array) -> Array:
        """With a dense vector or matrix. It is lazy, as an element-wise result is."""
        return Array(self._matrix.matmul(dense))

    def __repr__(self) -> str:
        return f"<remgpu.sparse.CsrMatrix {self.dtype} {self.shape} with {self.nnz} entries>"


def cg(
    a: CsrMatrix,
    b: Array,
    x0: Array | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    preconditioner: Array | float | None = None,
) -> tuple[Array, RunReport]:
    """Solves `a @ x == b` for a Hermitian positive definite matrix, as one graph on the server.

    It stops once the residual's norm is at most `rtol` of that of `b`, or at most `atol`. The
    report has that norm, and its `stop_reason` says whether it did. The `preconditioner` is the
    diagonal of a matrix near the inverse: by default `1 / a.diagonal()`, and 1 for none.
    """
    if maxiter is not None and maxiter < 0:
        raise invalid(f"maxiter cannot be {maxiter}")
    scales = None if preconditioner is None else asarray(preconditioner, device=a.data.device)
    x, iterations, value, reason = a._matrix.conjugate_gradient(
        b, x0, (rtol, atol), maxiter, scales
    )
    run = RunGraphResponse(iterations=iterations, value=value, stop_reason=reason)
    return Array(x), report_of(run)
