"""Routines that work element by element."""

from typing import Any, Literal

from remgpu._array import Array
from remgpu._choices import choose
from remgpu._operands import Coefficient, element, flat, flat_like, scalar, view_of
from remgpu._session import Session
from remgpu._view import View
from remgpu.v1 import blas_pb2 as pb
from remgpu.v1.command_pb2 import Command

Operator = Literal["+", "-", "*", "/", "<", "<=", "==", "negate", "sqrt"]

_OPERATORS: dict[Operator, pb.Operator] = {
    "+": pb.OPERATOR_ADD,
    "-": pb.OPERATOR_SUBTRACT,
    "*": pb.OPERATOR_MULTIPLY,
    "/": pb.OPERATOR_DIVIDE,
    "<": pb.OPERATOR_LESS,
    "<=": pb.OPERATOR_LESS_OR_EQUAL,
    "==": pb.OPERATOR_EQUAL,
    "negate": pb.OPERATOR_NEGATE,
    "sqrt": pb.OPERATOR_SQUARE_ROOT,
}


def pair(x: Array, y: Array) -> tuple[Session, dict[str, Any]]:
    """The session, and the fields that requests on two vectors share."""
    view = flat("x", x)
    return view.session, {"n": view.shape[0], "x": view.vector(), "y": flat_like("y", y, x)}


def forwards(x: Array) -> View:
    """Its elements from the lowest up, for routines that ignore a negative stride."""
    view = flat("x", x)
    return view.select(slice(None, None, -1)) if view.strides[0] < 0 else view


def axpy(x: Array, y: Array, *, a: Coefficient = 1.0) -> Array:
    """y = a x + y."""
    session, vectors = pair(x, y)
    session.send(Command(axpy=pb.AxpyRequest(alpha=scalar("a", a, session), **vectors)))
    return y


def copy(x: Array, y: Array) -> Array:
    """y = x."""
    session, vectors = pair(x, y)
    session.send(Command(copy=pb.CopyRequest(**vectors)))
    return y


def swap(x: Array, y: Array) -> tuple[Array, Array]:
    """Exchanges the elements of x and y."""
    session, vectors = pair(x, y)
    session.send(Command(swap=pb.SwapRequest(**vectors)))
    return x, y


def scal(a: Coefficient, x: Array) -> Array:
    """x = a x."""
    view = forwards(x)
    request = pb.ScalRequest(n=view.size, alpha=scalar("a", a, view.session), x=view.vector())
    view.session.send(Command(scal=request))
    return x


def multiply(x: Array, y: Array, *, out: Array | None = None) -> Array:
    """x y, into a new array or `out`, which may be x or y."""
    return _combine("multiply", x, y, out)


def divide(x: Array, y: Array, *, out: Array | None = None) -> Array:
    """x / y, into a new array or `out`, which may be x or y."""
    return _combine("divide", x, y, out)


def _combine(routine: str, x: Array, y: Array, out: Array | None) -> Array:
    session, vectors = pair(x, y)
    if out is None:
        out = Array(View.allocate(session, x.shape, x.dtype))
    kind: dict[str, Any] = {routine: {"result": flat_like("out", out, x), **vectors}}
    session.send(Command(**kind))
    return out


def calculate(
    operator: Operator, a: Coefficient, b: Coefficient | None = None, *, out: Array | None = None
) -> Array:
    """Arithmetic on single numbers, which stay on the device. A comparison gives 1 or 0."""
    if out is None:
        model = view_of("a or b", a if isinstance(a, Array) else b)
        out = Array(View.allocate(model.session, (), model.dtype))
    session = view_of("out", out).session
    request = pb.CalculateRequest(
        operator=choose("operator", operator, _OPERATORS),
        a=scalar("a", a, session),
        b=None if b is None else scalar("b", b, session),
        result=element("out", out, session),
    )
    session.send(Command(calculate=request))
    return out
