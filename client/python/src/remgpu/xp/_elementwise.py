"""Functions of each element. They are lazy: docs/arrays.md says when they are computed."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from remgpu._array import Array
from remgpu._terms import apply
from remgpu.v1 import array_pb2 as pb
from remgpu.xp._types import astype

Term: TypeAlias = Array | complex


def _unary(function: int) -> Callable[[Array], Array]:
    def of_each(x: Array, /) -> Array:
        """A function of each element, as in NumPy."""
        return Array(apply(function, x))

    return of_each


def _binary(function: int) -> Callable[[Term, Term], Array]:
    def of_each(x1: Term, x2: Term, /) -> Array:
        """A function of each pair of elements, broadcast and promoted as in NumPy."""
        return Array(apply(function, x1, x2))

    return of_each


abs = _unary(pb.ARRAY_FUNCTION_ABS)
acos = _unary(pb.ARRAY_FUNCTION_ACOS)
acosh = _unary(pb.ARRAY_FUNCTION_ACOSH)
asin = _unary(pb.ARRAY_FUNCTION_ASIN)
asinh = _unary(pb.ARRAY_FUNCTION_ASINH)
atan = _unary(pb.ARRAY_FUNCTION_ATAN)
atanh = _unary(pb.ARRAY_FUNCTION_ATANH)
bitwise_invert = _unary(pb.ARRAY_FUNCTION_NOT)
ceil = _unary(pb.ARRAY_FUNCTION_CEIL)
conj = _unary(pb.ARRAY_FUNCTION_CONJ)
cos = _unary(pb.ARRAY_FUNCTION_COS)
cosh = _unary(pb.ARRAY_FUNCTION_COSH)
erf = _unary(pb.ARRAY_FUNCTION_ERF)
exp = _unary(pb.ARRAY_FUNCTION_EXP)
expm1 = _unary(pb.ARRAY_FUNCTION_EXPM1)
floor = _unary(pb.ARRAY_FUNCTION_FLOOR)
imag = _unary(pb.ARRAY_FUNCTION_IMAG)
isfinite = _unary(pb.ARRAY_FUNCTION_IS_FINITE)
isinf = _unary(pb.ARRAY_FUNCTION_IS_INF)
isnan = _unary(pb.ARRAY_FUNCTION_IS_NAN)
log = _unary(pb.ARRAY_FUNCTION_LOG)
log10 = _unary(pb.ARRAY_FUNCTION_LOG10)
log1p = _unary(pb.ARRAY_FUNCTION_LOG1P)
log2 = _unary(pb.ARRAY_FUNCTION_LOG2)
negative = _unary(pb.ARRAY_FUNCTION_NEGATIVE)
real = _unary(pb.ARRAY_FUNCTION_REAL)
round = _unary(pb.ARRAY_FUNCTION_ROUND)
sign = _unary(pb.ARRAY_FUNCTION_SIGN)
signbit = _unary(pb.ARRAY_FUNCTION_SIGN_BIT)
sin = _unary(pb.ARRAY_FUNCTION_SIN)
sinh = _unary(pb.ARRAY_FUNCTION_SINH)
sqrt = _unary(pb.ARRAY_FUNCTION_SQRT)
tan = _unary(pb.ARRAY_FUNCTION_TAN)
tanh = _unary(pb.ARRAY_FUNCTION_TANH)
trunc = _unary(pb.ARRAY_FUNCTION_TRUNC)

add = _binary(pb.ARRAY_FUNCTION_ADD)
atan2 = _binary(pb.ARRAY_FUNCTION_ATAN2)
bitwise_and = _binary(pb.ARRAY_FUNCTION_AND)
bitwise_left_shift = _binary(pb.ARRAY_FUNCTION_SHIFT_LEFT)
bitwise_or = _binary(pb.ARRAY_FUNCTION_OR)
bitwise_right_shift = _binary(pb.ARRAY_FUNCTION_SHIFT_RIGHT)
bitwise_xor = _binary(pb.ARRAY_FUNCTION_XOR)
copysign = _binary(pb.ARRAY_FUNCTION_COPY_SIGN)
divide = _binary(pb.ARRAY_FUNCTION_DIVIDE)
equal = _binary(pb.ARRAY_FUNCTION_EQUAL)
floor_divide = _binary(pb.ARRAY_FUNCTION_FLOOR_DIVIDE)
fmod = _binary(pb.ARRAY_FUNCTION_FMOD)
greater = _binary(pb.ARRAY_FUNCTION_GREATER)
greater_equal = _binary(pb.ARRAY_FUNCTION_GREATER_EQUAL)
hypot = _binary(pb.ARRAY_FUNCTION_HYPOT)
less = _binary(pb.ARRAY_FUNCTION_LESS)
less_equal = _binary(pb.ARRAY_FUNCTION_LESS_EQUAL)
logaddexp = _binary(pb.ARRAY_FUNCTION_LOG_ADD_EXP)
maximum = _binary(pb.ARRAY_FUNCTION_MAXIMUM)
minimum = _binary(pb.ARRAY_FUNCTION_MINIMUM)
multiply = _binary(pb.ARRAY_FUNCTION_MULTIPLY)
nextafter = _binary(pb.ARRAY_FUNCTION_NEXT_AFTER)
not_equal = _binary(pb.ARRAY_FUNCTION_NOT_EQUAL)
pow = _binary(pb.ARRAY_FUNCTION_POWER)
remainder = _binary(pb.ARRAY_FUNCTION_REMAINDER)
subtract = _binary(pb.ARRAY_FUNCTION_SUBTRACT)


def _truth(x: Term) -> Term:
    return astype(x, np.bool_, copy=False) if isinstance(x, Array) else bool(x)


def logical_and(x1: Term, x2: Term, /) -> Array:
    return bitwise_and(_truth(x1), _truth(x2))


def logical_or(x1: Term, x2: Term, /) -> Array:
    return bitwise_or(_truth(x1), _truth(x2))


def logical_xor(x1: Term, x2: Term, /) -> Array:
    return bitwise_xor(_truth(x1), _truth(x2))


def logical_not(x: Array, /) -> Array:
    return equal(x, False)


def positive(x: Array, /) -> Array:
    return astype(x, x.dtype)


def reciprocal(x: Array, /) -> Array:
    return divide(1, x)


def square(x: Array, /) -> Array:
    return multiply(x, x)


def where(condition: Array, x1: Term, x2: Term, /) -> Array:
    """`x1` where the condition holds, and elsewhere `x2`."""
    return Array(apply(pb.ARRAY_FUNCTION_WHERE, condition, x1, x2))


def clip(x: Array, /, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    """Each element kept within the bounds, in the dtype of `x`."""
    if x.dtype.kind in "iu":
        # A bound that the dtype cannot hold binds nothing.
        limits = np.iinfo(x.dtype)
        min = None if isinstance(min, int) and min < limits.min else min
        max = None if isinstance(max, int) and max > limits.max else max
    bounded = x if min is None else maximum(x, min)
    return astype(bounded if max is None else minimum(bounded, max), x.dtype)
