"""Routines on a matrix and vectors. `trans` is 0, 1 to transpose, or 2 to conjugate as well."""

from remgpu._array import Array
from remgpu._operands import Coefficient, vector, view_of
from remgpu.blas._matrices import MatrixCall, fill, matrix_shape, operation, triangle
from remgpu.v1 import matrix_pb2 as pb


def gemv(
    alpha: Coefficient,
    a: Array,
    x: Array,
    beta: Coefficient = 0.0,
    y: Array | None = None,
    *,
    trans: int = 0,
) -> Array:
    """y = alpha op(a) x + beta y."""
    rows, columns = matrix_shape("a", a, trans)
    call = MatrixCall(a)
    y = call.or_zeros(y, (rows,), beta)
    request = pb.GemvRequest(
        operation=operation(trans),
        a=call.matrix("a", a),
        x=vector("x", x, columns, call.session),
        y=vector("y", y, rows, call.session),
        **call.scalars(alpha, beta),
    )
    call.send(gemv=request)
    return y


def ger(alpha: Coefficient, x: Array, y: Array, *, a: Array | None = None) -> Array:
    """a = alpha x y^T + a."""
    return _ger(False, alpha, x, y, a)


def gerc(alpha: Coefficient, x: Array, y: Array, *, a: Array | None = None) -> Array:
    """a = alpha x y^H + a."""
    return _ger(True, alpha, x, y, a)


def _ger(conjugate: bool, alpha: Coefficient, x: Array, y: Array, a: Array | None) -> Array:
    shape = (view_of("x", x).size, view_of("y", y).size)
    call = MatrixCall(x)
    a = call.or_zeros(a, shape, beta=1)
    request = pb.GerRequest(
        conjugate=conjugate,
        alpha=call.scalar("alpha", alpha),
        x=vector("x", x, x.size, call.session),
        y=vector("y", y, y.size, call.session),
        a=call.output("a", a, shape),
    )
    call.send(ger=request)
    return a


def symv(
    alpha: Coefficient,
    a: Array,
    x: Array,
    beta: Coefficient = 0.0,
    y: Array | None = None,
    *,
    lower: bool = False,
) -> Array:
    """y = alpha a x + beta y, from one triangle of a symmetric a."""
    return _symv(False, alpha, a, x, beta, y, lower)


def hemv(
    alpha: Coefficient,
    a: Array,
    x: Array,
    beta: Coefficient = 0.0,
    y: Array | None = None,
    *,
    lower: bool = False,
) -> Array:
    """As `symv`, for a Hermitian a."""
    return _symv(True, alpha, a, x, beta, y, lower)


def _symv(
    hermitian: bool,
    alpha: Coefficient,
    a: Array,
    x: Array,
    beta: Coefficient,
    y: Array | None,
    lower: bool,
) -> Array:
    rows, columns = matrix_shape("a", a)
    call = MatrixCall(a)
    y = call.or_zeros(y, (rows,), beta)
    request = pb.SymvRequest(
        hermitian=hermitian,
        fill=fill(lower),
        a=call.matrix("a", a),
        x=vector("x", x, columns, call.session),
        y=vector("y", y, rows, call.session),
        **call.scalars(alpha, beta),
    )
    call.send(symv=request)
    return y


def trmv(a: Array, x: Array, *, lower: bool = False, trans: int = 0, diag: bool = False) -> Array:
    """x = op(a) x, for a triangular a. With `diag` its diagonal is taken to be ones."""
    return _triangular("trmv", a, x, triangle(lower, trans, diag))


def trsv(a: Array, x: Array, *, lower: bool = False, trans: int = 0, diag: bool = False) -> Array:
    """Solves op(a) y = x for a triangular a, and stores y in x."""
    return _triangular("trsv", a, x, triangle(lower, trans, diag))


def _triangular(routine: str, a: Array, x: Array, flags: dict[str, object]) -> Array:
    rows, _ = matrix_shape("a", a)
    call = MatrixCall(a)
    operands = {"a": call.matrix("a", a), "x": vector("x", x, rows, call.session)}
    call.send(**{routine: operands | flags})
    return x
