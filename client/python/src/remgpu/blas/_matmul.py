"""The @ operator."""

from remgpu import _core
from remgpu._core import Operand, View, view_of
from remgpu._dtypes import BLAS_DTYPES
from remgpu._failures import mismatched
from remgpu._operands import AnArray, zeros_beside
from remgpu._view import Index, axes, select
from remgpu.blas._level2 import gemv
from remgpu.blas._level3 import gemm
from remgpu.blas._reductions import dot


def _suits_blas(view: View) -> bool:
    is_plain = all(extent == 1 or (extent and stride) for extent, stride in axes(view))
    return is_plain and 1 <= len(view.shape) <= 3 and view.dtype in BLAS_DTYPES


def matmul(a: AnArray, b: AnArray) -> AnArray:
    """By one BLAS routine where one will do, and otherwise as the core sees fit."""
    left = a._view
    right = view_of("the right side of @", b)
    dimensions = len(left.shape), len(right.shape)
    inner = right.shape[max(len(right.shape) - 2, 0) :]
    if not left.shape or left.shape[-1:] != inner[:1]:
        raise mismatched(f"cannot multiply shapes {left.shape} and {right.shape}")
    if not (_suits_blas(left) and _suits_blas(right) and left.data_type == right.data_type):
        return type(a)(_core.matmul(a, b))
    match dimensions:
        case 1, 1:
            return dot(a, b, out=zeros_beside("a", a, ()))
        case 2, 1:
            return gemv(1.0, a, b)
        case 1, 2:
            return gemv(1.0, b, a, trans=1)
    # As in NumPy, a vector is a row on the left and a column on the right, for the product alone.
    rows: Index = slice(None)
    columns: Index = slice(None)
    if len(left.shape) == 1:
        left = select(left, None)
        rows = 0
    if len(right.shape) == 1:
        right = select(right, ..., None)
        columns = 0
    product = gemm(1.0, Operand(left), Operand(right))
    return type(a)(select(product._view, ..., rows, columns))
