"""Routines on a matrix and vectors. `trans` is 0, 1 to transpose, or 2 to conjugate as well."""

from remgpu._core import view_of
from remgpu._operands import AnArray, Coefficient
from remgpu.blas._matrices import MatrixCall, fill, matrix_shape, operation, triangle
from remgpu.v1 import matrix_pb2 as pb


def gemv(
    alpha: Coefficient,
    a: AnArray,
    x: AnArray,
    beta: Coefficient = 0.0,
    y: AnArray | None = None,
    *,
    trans: int = 0,
) -> AnArray:
    """y = alpha op(a) x + beta y."""
    rows, columns = matrix_shape("a", a, trans)
    call = MatrixCall("a", a)
    y = call.or_zeros(y, (rows,), beta)
    request = pb.GemvRequest(
        operation=operation(trans),
        a=call.matrix("a", a),
        x=call.vector("x", x, columns),
        y=call.vector("y", y, rows),
        **call.scalars(alpha, beta),
    )
    call.send(gemv=request)
    return y


def ger(alpha: Coefficient, x: AnArray, y: AnArray, *, a: AnArray | None = None) -> AnArray:
    """a = alpha x y^T + a."""
    return _ger(False, alpha, x, y, a)


def gerc(alpha: Coefficient, x: AnArray, y: AnArray, *, a: AnArray | None = None) -> AnArray:
    """a = alpha x y^H + a."""
    return _ger(True, alpha, x, y, a)


def _ger(conjugate: bool, alpha: Coefficient, x: AnArray, y: AnArray, a: AnArray | None) -> AnArray:
    shape = (view_of("x", x).size, view_of("y", y).size)
    call = MatrixCall("x", x)
    a = call.or_zeros(a, shape, beta=1)
    request = pb.GerRequest(
        conjugate=conjugate,
        alpha=call.scalar("alpha", alpha),
        x=call.vector("x", x, shape[0]),
        y=call.vector("y", y, shape[1]),
        a=call.output("a", a, shape),
    )
    call.send(ger=request)
    return a


def symv(
    alpha: Coefficient,
    a: AnArray,
    x: AnArray,
    beta: Coefficient = 0.0,
    y: AnArray | None = None,
    *,
    lower: bool = False,
) -> AnArray:
    """y = alpha a x + beta y, from one triangle of a symmetric a."""
    return _symv(False, alpha, a, x, beta, y, lower)


def hemv(
    alpha: Coefficient,
    a: AnArray,
    x: AnArray,
    beta: Coefficient = 0.0,
    y: AnArray | None = None,
    *,
    lower: bool = False,
) -> AnArray:
    """As `symv`, for a Hermitian a."""
    return _symv(True, alpha, a, x, beta, y, lower)


def _symv(
    hermitian: bool,
    alpha: Coefficient,
    a: AnArray,
    x: AnArray,
    beta: Coefficient,
    y: AnArray | None,
    lower: bool,
) -> AnArray:
    rows, columns = matrix_shape("a", a)
    call = MatrixCall("a", a)
    y = call.or_zeros(y, (rows,), beta)
    request = pb.SymvRequest(
        hermitian=hermitian,
        fill=fill(lower),
        a=call.matrix("a", a),
        x=call.vector("x", x, columns),
        y=call.vector("y", y, rows),
        **call.scalars(alpha, beta),
    )
    call.send(symv=request)
    return y


def trmv(
    a: AnArray, x: AnArray, *, lower: bool = False, trans: int = 0, diag: bool = False
) -> AnArray:
    """x = op(a) x, for a triangular a. With `diag` its diagonal is taken to be ones."""
    return _triangular("trmv", a, x, triangle(lower, trans, diag))


def trsv(
    a: AnArray, x: AnArray, *, lower: bool = False, trans: int = 0, diag: bool = False
) -> AnArray:
    """Solves op(a) y = x for a triangular a, and stores y in x."""
    return _triangular("trsv", a, x, triangle(lower, trans, diag))


def _triangular(routine: str, a: AnArray, x: AnArray, flags: dict[str, object]) -> AnArray:
    rows, _ = matrix_shape("a", a)
    call = MatrixCall("a", a)
    operands = {"a": call.matrix("a", a), "x": call.vector("x", x, rows)}
    call.send(**{routine: operands | flags})
    return x
