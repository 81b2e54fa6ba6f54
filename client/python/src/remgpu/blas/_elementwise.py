"""Routines that work element by element."""

from typing import Any, Literal, overload

from remgpu import _core
from remgpu._choices import choose
from remgpu._core import Operand, element, require_blas_type, scalar, view_of
from remgpu._operands import AnArray, Coefficient, zeros_beside
from remgpu._packing import has_uneven_gaps, run
from remgpu.v1 import array_pb2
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
_FOR_REAL_TYPES = ("<", "<=", "sqrt")


def _are_strided_alike(*arrays: Operand) -> bool:
    """Whether an expression should stand in for a routine, whose own checks they would pass."""
    if not any(map(has_uneven_gaps, arrays)):
        return False
    views = [view_of("each operand", array) for array in arrays]
    require_blas_type("x", views[0])
    return len({(view.shape, view.data_type) for view in views}) == 1


def axpy(x: AnArray, y: AnArray, *, a: Coefficient = 1.0) -> AnArray:
    """y = a x + y."""
    run(_core.axpy, x, y, a, written=(y,))
    return y


def copy(x: AnArray, y: AnArray) -> AnArray:
    """y = x."""
    if _are_strided_alike(x, y):
        _core.assign(y, x)
    else:
        run(_core.copy, x, y, written=(y,))
    return y


def swap(x: AnArray, y: AnArray) -> tuple[AnArray, AnArray]:
    """Exchanges the elements of x and y."""
    run(_core.swap, x, y, written=(x, y))
    return x, y


def scal(a: Coefficient, x: AnArray) -> AnArray:
    """x = a x."""
    run(_core.scal, a, x, written=(x,))
    return x


def multiply(x: AnArray, y: AnArray, *, out: AnArray | None = None) -> AnArray:
    """x y, into a new array or `out`, which may be x or y."""
    return _combine(x, y, out, divides=False)


def divide(x: AnArray, y: AnArray, *, out: AnArray | None = None) -> AnArray:
    """x / y, into a new array or `out`, which may be x or y."""
    return _combine(x, y, out, divides=True)


def _combine(x: AnArray, y: AnArray, out: AnArray | None, divides: bool) -> AnArray:
    if out is None:
        out = zeros_beside("x", x, view_of("x", x).shape)
    if _are_strided_alike(x, y, out):
        function = array_pb2.ARRAY_FUNCTION_DIVIDE if divides else array_pb2.ARRAY_FUNCTION_MULTIPLY
        _core.assign(out, _core.apply(function, (x, y)))
    else:
        run(_core.combine, x, y, out, divides, written=(out,))
    return out


@overload
def calculate(
    operator: Operator, a: Coefficient, b: Coefficient | None = None, *, out: AnArray
) -> AnArray: ...
@overload
def calculate(
    operator: Operator, a: AnArray, b: Coefficient | None = None, *, out: None = None
) -> AnArray: ...
@overload
def calculate(operator: Operator, a: Coefficient, b: AnArray, *, out: None = None) -> AnArray: ...
def calculate(
    operator: Operator, a: Coefficient, b: Coefficient | None = None, *, out: Operand | None = None
) -> Operand:
    """Arithmetic on single numbers, which stay on the device. A comparison gives 1 or 0."""
    if out is None:
        model: Any = a if isinstance(a, Operand) else b
        out = zeros_beside("a or b", model, ())
    result = view_of("out", out)
    session = result.session
    require_blas_type("the result", result, operator in _FOR_REAL_TYPES)
    request = pb.CalculateRequest(
        operator=choose("operator", operator, _OPERATORS),
        a=scalar("a", a, session, result.data_type),
        b=None if b is None else scalar("b", b, session, result.data_type),
        result=element("out", out, session),
    )
    session.send(Command(calculate=request))
    return out
