"""Routines on matrices. `side` is 0 for a on the left of b, and 1 for the right."""

from typing import Literal

from remgpu._array import Array
from remgpu._choices import choose
from remgpu._failures import mismatched
from remgpu._operands import Coefficient
from remgpu._session import Shape
from remgpu.blas._matrices import (
    CONJUGATE_TRANSPOSE,
    MatrixCall,
    fill,
    matrix_shape,
    operation,
    side_of,
    triangle,
)
from remgpu.v1 import matrix_pb2 as pb

Compute = Literal["float16", "fast_tf32", "fast_float16", "fast_bfloat16"] | None

_COMPUTE_TYPES: dict[Compute, pb.ComputeType] = {
    None: pb.COMPUTE_TYPE_UNSPECIFIED,
    "float16": pb.COMPUTE_TYPE_FLOAT16,
    "fast_tf32": pb.COMPUTE_TYPE_FAST_TF32,
    "fast_float16": pb.COMPUTE_TYPE_FAST_FLOAT16,
    "fast_bfloat16": pb.COMPUTE_TYPE_FAST_BFLOAT16,
}


def _batch_shape(a: Array, b: Array) -> Shape:
    """A lone matrix, or a batch of one, is repeated."""
    first, second = a.shape[:-2], b.shape[:-2]
    if first in ((), (1,)):
        return second or first
    if second not in ((), (1,), first):
        raise mismatched(f"a is a batch of {first[0]}, but b is a batch of {second[0]}")
    return first


def gemm(
    alpha: Coefficient,
    a: Array,
    b: Array,
    beta: Coefficient = 0.0,
    c: Array | None = None,
    *,
    trans_a: int = 0,
    trans_b: int = 0,
    compute: Compute = None,
) -> Array:
    """c = alpha op(a) op(b) + beta c. Three dimensions are a batch. `compute` allows rounding."""
    rows, inner = matrix_shape("a", a, trans_a, may_be_batch=True)
    other_inner, columns = matrix_shape("b", b, trans_b, may_be_batch=True)
    if inner != other_inner:
        raise mismatched(f"cannot multiply shapes {(rows, inner)} and {(other_inner, columns)}")
    batch = _batch_shape(a, b)
    call = MatrixCall(a, needs_one_layout=CONJUGATE_TRANSPOSE in (trans_a, trans_b))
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
    a: Array,
    b: Array,
    beta: Coefficient = 0.0,
    c: Array | None = None,
    *,
    side: int = 0,
    lower: bool = False,
) -> Array:
    """c = alpha a b + beta c, or with b a, from one triangle of a symmetric a."""
    request = pb.SymmRequest(side=side_of(side), fill=fill(lower))
    return _symm(request, alpha, a, b, beta, c)


def hemm(
    alpha: Coefficient,
    a: Array,
    b: Array,
    beta: Coefficient = 0.0,
    c: Array | None = None,
    *,
    side: int = 0,
    lower: bool = False,
) -> Array:
    """As `symm`, for a Hermitian a."""
    request = pb.SymmRequest(side=side_of(side), fill=fill(lower), hermitian=True)
    return _symm(request, alpha, a, b, beta, c)


def _symm(
    flags: pb.SymmRequest,
    alpha: Coefficient,
    a: Array,
    b: Array,
    beta: Coefficient,
    c: Array | None,
) -> Array:
    matrix_shape("a", a)
    shape = matrix_shape("b", b)
    call = MatrixCall(a, needs_one_layout=True)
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
    a: Array,
    beta: Coefficient = 0.0,
    c: Array | None = None,
    *,
    trans: int = 0,
    lower: bool = False,
) -> Array:
    """One triangle of c = alpha op(a) op(a)^T + beta c."""
    return _syrk(False, alpha, a, beta, c, trans, lower)


def herk(
    alpha: Coefficient,
    a: Array,
    beta: Coefficient = 0.0,
    c: Array | None = None,
    *,
    trans: int = 0,
    lower: bool = False,
) -> Array:
    """One triangle of c = alpha op(a) op(a)^H + beta c, with real coefficients."""
    return _syrk(True, alpha, a, beta, c, trans, lower)


def _syrk(
    hermitian: bool,
    alpha: Coefficient,
    a: Array,
    beta: Coefficient,
    c: Array | None,
    trans: int,
    lower: bool,
) -> Array:
    rows, _ = matrix_shape("a", a, trans)
    call = MatrixCall(a, needs_one_layout=hermitian)
    c = call.or_zeros(c, (rows, rows), beta)
    request = pb.SyrkRequest(
        hermitian=hermitian,
        operation=operation(trans),
        fill=fill(lower),
        a=call.matrix("a", a),
        c=call.output("c", c, (rows, rows)),
        **call.scalars(alpha, beta),
    )
    call.send(syrk=request)
    return c


def trmm(
    alpha: Coefficient,
    a: Array,
    b: Array,
    *,
    side: int = 0,
    lower: bool = False,
    trans_a: int = 0,
    diag: bool = False,
) -> Array:
    """b = alpha op(a) b, or alpha b op(a), for a triangular a."""
    return _triangular("trmm", alpha, a, b, side, triangle(lower, trans_a, diag))


def trsm(
    alpha: Coefficient,
    a: Array,
    b: Array,
    *,
    side: int = 0,
    lower: bool = False,
    trans_a: int = 0,
    diag: bool = False,
) -> Array:
    """Solves op(a) x = alpha b, or x op(a) = alpha b, for a triangular a, and stores x in b."""
    return _triangular("trsm", alpha, a, b, side, triangle(lower, trans_a, diag))


def _triangular(
    routine: str, alpha: Coefficient, a: Array, b: Array, side: int, flags: dict[str, object]
) -> Array:
    matrix_shape("a", a)
    conjugates = flags["operation"] == pb.OPERATION_CONJUGATE_TRANSPOSE
    call = MatrixCall(a, needs_one_layout=conjugates)
    operands = {
        "side": side_of(side),
        "alpha": call.scalar("alpha", alpha),
        "a": call.matrix("a", a),
        "b": call.output("b", b, matrix_shape("b", b)),
    }
    call.send(**{routine: operands | flags})
    return b
