"""Routines on matrices. `side` is 0 for a on the left of b, and 1 for the right."""

from typing import Literal

from remgpu._choices import choose
from remgpu._core import Operand, view_of
from remgpu._dtypes import BLAS_DTYPES
from remgpu._failures import mismatched
from remgpu._operands import AnArray, Coefficient
from remgpu._view import Shape
from remgpu.blas._matrices import (
    CONJUGATE_TRANSPOSE,
    MatrixCall,
    fill,
    matrix_shape,
    operation,
    side_of,
    triangle,
)
from remgpu.errors import DTypeError
from remgpu.v1 import matrix_pb2 as pb

Compute = Literal["float16", "fast_tf32", "fast_float16", "fast_bfloat16"] | None

_COMPUTE_TYPES: dict[Compute, pb.ComputeType] = {
    None: pb.COMPUTE_TYPE_UNSPECIFIED,
    "float16": pb.COMPUTE_TYPE_FLOAT16,
    "fast_tf32": pb.COMPUTE_TYPE_FAST_TF32,
    "fast_float16": pb.COMPUTE_TYPE_FAST_FLOAT16,
    "fast_bfloat16": pb.COMPUTE_TYPE_FAST_BFLOAT16,
}
# Beside BLAS's four types, gemm takes these, each into one of some others.
_MIXED_OUTPUTS = {"float16": ("float16", "float32"), "int8": ("float32", "int32")}


def _is_mixed(a: Operand, c: Operand | None) -> bool:
    dtype = a._view.dtype
    if dtype in BLAS_DTYPES or dtype.name not in _MIXED_OUTPUTS:
        return False
    output = dtype if c is None else view_of("c", c).dtype
    if output.name not in _MIXED_OUTPUTS[dtype.name]:
        allowed = " or ".join(_MIXED_OUTPUTS[dtype.name])
        message = f"gemm multiplies {dtype} into a c of {allowed}, not {output}"
        raise DTypeError(message, "TYPE_MISMATCH")
    return True


def _batch_shape(a: Operand, b: Operand) -> Shape:
    """A lone matrix, or a batch of one, is repeated."""
    first = a._view.shape[:-2]
    second = b._view.shape[:-2]
    if first in ((), (1,)):
        return second or first
    if second not in ((), (1,), first):
        raise mismatched(f"a is a batch of {first[0]}, but b is a batch of {second[0]}")
    return first


def gemm(
    alpha: Coefficient,
    a: AnArray,
    b: AnArray,
    beta: Coefficient = 0.0,
    c: AnArray | None = None,
    *,
    trans_a: int = 0,
    trans_b: int = 0,
    compute: Compute = None,
) -> AnArray:
    """c = alpha op(a) op(b) + beta c. Three dimensions are a batch. `compute` allows rounding."""
    rows, inner = matrix_shape("a", a, trans_a, may_be_batch=True)
    other_inner, columns = matrix_shape("b", b, trans_b, may_be_batch=True)
    if inner != other_inner:
        raise mismatched(f"cannot multiply shapes {(rows, inner)} and {(other_inner, columns)}")
    batch = _batch_shape(a, b)
    conjugates = CONJUGATE_TRANSPOSE in (trans_a, trans_b)
    call = MatrixCall("a", a, needs_one_layout=conjugates, is_mixed=_is_mixed(a, c))
    c = call.or_zeros(c, (*batch, rows, columns), beta)
    request = pb.GemmRequest(
        operation_a=operation(trans_a),
        operation_b=operation(trans_b),
        compute_type=choose("compute", compute, _COMPUTE_TYPES),
        batch_count=batch[0] if batch else 1,
        a=call.matrix("a", a),
        b=call.matrix("b", b),
        c=call.output("c", c, (*batch, rows, columns)),
        **call.scalars(alpha, beta),
    )
    call.send(gemm=request)
    return c


def symm(
    alpha: Coefficient,
    a: AnArray,
    b: AnArray,
    beta: Coefficient = 0.0,
    c: AnArray | None = None,
    *,
    side: int = 0,
    lower: bool = False,
) -> AnArray:
    """c = alpha a b + beta c, or with b a, from one triangle of a symmetric a."""
    request = pb.SymmRequest(side=side_of(side), fill=fill(lower))
    return _symm(request, alpha, a, b, beta, c)


def hemm(
    alpha: Coefficient,
    a: AnArray,
    b: AnArray,
    beta: Coefficient = 0.0,
    c: AnArray | None = None,
    *,
    side: int = 0,
    lower: bool = False,
) -> AnArray:
    """As `symm`, for a Hermitian a."""
    request = pb.SymmRequest(side=side_of(side), fill=fill(lower), hermitian=True)
    return _symm(request, alpha, a, b, beta, c)


def _symm(
    flags: pb.SymmRequest,
    alpha: Coefficient,
    a: AnArray,
    b: AnArray,
    beta: Coefficient,
    c: AnArray | None,
) -> AnArray:
    matrix_shape("a", a)
    shape = matrix_shape("b", b)
    call = MatrixCall("a", a, needs_one_layout=True)
    c = call.or_zeros(c, shape, beta)
    request = pb.SymmRequest(
        a=call.matrix("a", a),
        b=call.matrix("b", b),
        c=call.output("c", c, shape),
        **call.scalars(alpha, beta),
    )
    request.MergeFrom(flags)
    call.send(symm=request)
    return c


def syrk(
    alpha: Coefficient,
    a: AnArray,
    beta: Coefficient = 0.0,
    c: AnArray | None = None,
    *,
    trans: int = 0,
    lower: bool = False,
) -> AnArray:
    """One triangle of c = alpha op(a) op(a)^T + beta c."""
    return _syrk(False, alpha, a, beta, c, trans, lower)


def herk(
    alpha: Coefficient,
    a: AnArray,
    beta: Coefficient = 0.0,
    c: AnArray | None = None,
    *,
    trans: int = 0,
    lower: bool = False,
) -> AnArray:
    """One triangle of c = alpha op(a) op(a)^H + beta c, with real coefficients."""
    return _syrk(True, alpha, a, beta, c, trans, lower)


def _syrk(
    hermitian: bool,
    alpha: Coefficient,
    a: AnArray,
    beta: Coefficient,
    c: AnArray | None,
    trans: int,
    lower: bool,
) -> AnArray:
    rows, _ = matrix_shape("a", a, trans)
    call = MatrixCall("a", a, needs_one_layout=hermitian)
    c = call.or_zeros(c, (rows, rows), beta)
    request = pb.SyrkRequest(
        hermitian=hermitian,
        operation=operation(trans),
        fill=fill(lower),
        a=call.matrix("a", a),
        c=call.output("c", c, (rows, rows)),
        **call.scalars(alpha, beta, are_real=hermitian),
    )
    call.send(syrk=request)
    return c


def trmm(
    alpha: Coefficient,
    a: AnArray,
    b: AnArray,
    *,
    side: int = 0,
    lower: bool = False,
    trans_a: int = 0,
    diag: bool = False,
) -> AnArray:
    """b = alpha op(a) b, or alpha b op(a), for a triangular a."""
    return _triangular("trmm", alpha, a, b, side, triangle(lower, trans_a, diag))


def trsm(
    alpha: Coefficient,
    a: AnArray,
    b: AnArray,
    *,
    side: int = 0,
    lower: bool = False,
    trans_a: int = 0,
    diag: bool = False,
) -> AnArray:
    """Solves op(a) x = alpha b, or x op(a) = alpha b, for a triangular a, and stores x in b."""
    return _triangular("trsm", alpha, a, b, side, triangle(lower, trans_a, diag))


def _triangular(
    routine: str, alpha: Coefficient, a: AnArray, b: AnArray, side: int, flags: dict[str, object]
) -> AnArray:
    matrix_shape("a", a)
    conjugates = flags["operation"] == pb.OPERATION_CONJUGATE_TRANSPOSE
    call = MatrixCall("a", a, needs_one_layout=conjugates)
    operands = {
        "side": side_of(side),
        "alpha": call.scalar("alpha", alpha),
        "a": call.matrix("a", a),
        "b": call.output("b", b, matrix_shape("b", b)),
    }
    call.send(**{routine: operands | flags})
    return b
