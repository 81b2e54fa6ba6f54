"""The @ operator."""

from remgpu._core import Operand, view_of
from remgpu._dtypes import BLAS_DTYPES
from remgpu._failures import mismatched
from remgpu._operands import AnArray, zeros_beside
from remgpu._view import Index, select
from remgpu.blas._level2 import gemv
from remgpu.blas._level3 import gemm
from remgpu.blas._reductions import dot


def matmul(a: AnArray, b: AnArray) -> AnArray:
    left = a._view
    right = view_of("the right side of @", b)
    dimensions = len(left.shape), len(right.shape)
    shapes = f"shapes {left.shape} and {right.shape}"
    if not all(1 <= count <= 3 for count in dimensions):
        raise mismatched(f"@ takes one to three dimensions, not {shapes}")
    if left.shape[-1] != right.shape[max(len(right.shape) - 2, 0)]:
        raise mismatched(f"cannot multiply {shapes}")
    if left.dtype in BLAS_DTYPES:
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
