"""The operators of arrays."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from remgpu import _core
from remgpu._core import Operand
from remgpu._dtypes import from_wire
from remgpu._terms import is_term, term
from remgpu.errors import DTypeError
from remgpu.v1 import array_pb2 as pb

Own = TypeVar("Own", bound=Operand)


def _unary(function: int) -> Callable[[Own], Own]:
    def operator(self: Own, /) -> Own:
        return type(self)(_core.apply(function, (self,)))

    return operator


def _binary(function: int, is_reflected: bool = False) -> Callable[[Own, Any], Own]:
    def operator(self: Own, other: Any, /) -> Own:
        if not isinstance(other, Operand):
            if not is_term(other):
                return NotImplemented  # type: ignore[no-any-return]
            other = term(other, self._session)
        return type(self)(_core.apply(function, (other, self) if is_reflected else (self, other)))

    return operator


def _in_place(function: int) -> Callable[[Own, Any], Own]:
    def operator(self: Own, other: Any, /) -> Own:
        def allows(data_type: int) -> None:
            require_castable(from_wire(data_type), from_wire(self._data_type))

        _core.update(function, self, term(other, self._session), allows)
        return self

    return operator


def require_castable(result: np.dtype[Any], target: np.dtype[Any]) -> None:
    """NumPy's rule for a result that is stored in place: it may narrow, but not change kind."""
    kinds = ["buifc".find(each.kind.replace("V", "f")) for each in (result, target)]
    if kinds[0] > kinds[1]:
        raise DTypeError(f"a result of {result} cannot be stored in {target}", "TYPE_MISMATCH")


class Operators(Operand):
    """They broadcast and promote as NumPy's do."""

    __neg__ = _unary(pb.ARRAY_FUNCTION_NEGATIVE)
    __abs__ = _unary(pb.ARRAY_FUNCTION_ABS)
    __invert__ = _unary(pb.ARRAY_FUNCTION_NOT)

    __eq__ = _binary(pb.ARRAY_FUNCTION_EQUAL)  # type: ignore[assignment]
    __ne__ = _binary(pb.ARRAY_FUNCTION_NOT_EQUAL)  # type: ignore[assignment]
    __lt__ = _binary(pb.ARRAY_FUNCTION_LESS)
    __le__ = _binary(pb.ARRAY_FUNCTION_LESS_EQUAL)
    __gt__ = _binary(pb.ARRAY_FUNCTION_GREATER)
    __ge__ = _binary(pb.ARRAY_FUNCTION_GREATER_EQUAL)

    __add__ = _binary(pb.ARRAY_FUNCTION_ADD)
    __radd__ = _binary(pb.ARRAY_FUNCTION_ADD, is_reflected=True)
    __iadd__ = _in_place(pb.ARRAY_FUNCTION_ADD)
    __sub__ = _binary(pb.ARRAY_FUNCTION_SUBTRACT)
    __rsub__ = _binary(pb.ARRAY_FUNCTION_SUBTRACT, is_reflected=True)
    __isub__ = _in_place(pb.ARRAY_FUNCTION_SUBTRACT)
    __mul__ = _binary(pb.ARRAY_FUNCTION_MULTIPLY)
    __rmul__ = _binary(pb.ARRAY_FUNCTION_MULTIPLY, is_reflected=True)
    __imul__ = _in_place(pb.ARRAY_FUNCTION_MULTIPLY)
    __truediv__ = _binary(pb.ARRAY_FUNCTION_DIVIDE)
    __rtruediv__ = _binary(pb.ARRAY_FUNCTION_DIVIDE, is_reflected=True)
    __itruediv__ = _in_place(pb.ARRAY_FUNCTION_DIVIDE)
    __floordiv__ = _binary(pb.ARRAY_FUNCTION_FLOOR_DIVIDE)
    __rfloordiv__ = _binary(pb.ARRAY_FUNCTION_FLOOR_DIVIDE, is_reflected=True)
    __ifloordiv__ = _in_place(pb.ARRAY_FUNCTION_FLOOR_DIVIDE)
    __mod__ = _binary(pb.ARRAY_FUNCTION_REMAINDER)
    __rmod__ = _binary(pb.ARRAY_FUNCTION_REMAINDER, is_reflected=True)
    __imod__ = _in_place(pb.ARRAY_FUNCTION_REMAINDER)
    __pow__ = _binary(pb.ARRAY_FUNCTION_POWER)
    __rpow__ = _binary(pb.ARRAY_FUNCTION_POWER, is_reflected=True)
    __ipow__ = _in_place(pb.ARRAY_FUNCTION_POWER)
    __and__ = _binary(pb.ARRAY_FUNCTION_AND)
    __rand__ = _binary(pb.ARRAY_FUNCTION_AND, is_reflected=True)
    __iand__ = _in_place(pb.ARRAY_FUNCTION_AND)
    __or__ = _binary(pb.ARRAY_FUNCTION_OR)
    __ror__ = _binary(pb.ARRAY_FUNCTION_OR, is_reflected=True)
    __ior__ = _in_place(pb.ARRAY_FUNCTION_OR)
    __xor__ = _binary(pb.ARRAY_FUNCTION_XOR)
    __rxor__ = _binary(pb.ARRAY_FUNCTION_XOR, is_reflected=True)
    __ixor__ = _in_place(pb.ARRAY_FUNCTION_XOR)
    __lshift__ = _binary(pb.ARRAY_FUNCTION_SHIFT_LEFT)
    __rlshift__ = _binary(pb.ARRAY_FUNCTION_SHIFT_LEFT, is_reflected=True)
    __ilshift__ = _in_place(pb.ARRAY_FUNCTION_SHIFT_LEFT)
    __rshift__ = _binary(pb.ARRAY_FUNCTION_SHIFT_RIGHT)
    __rrshift__ = _binary(pb.ARRAY_FUNCTION_SHIFT_RIGHT, is_reflected=True)
    __irshift__ = _in_place(pb.ARRAY_FUNCTION_SHIFT_RIGHT)
