"""Dtypes, which are NumPy's, and what the standard asks about them and about devices."""

import builtins
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from remgpu import _core
from remgpu._array import Array
from remgpu._dtypes import WIRE_TYPES, DType, from_wire, real_part, supported
from remgpu._failures import invalid
from remgpu._places import Place, open_contexts, place_of, session_of

# NumPy's letters. bfloat16 is its only kind "V".
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "fV",
    "complex floating": "c",
    "numeric": "iufVc",
}
_MOST_DIMENSIONS = 64


def dtype_of(given: Array | DTypeLike) -> DType:
    return given.dtype if isinstance(given, Array) else supported(given)


def astype(
    x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: Place | None = None
) -> Array:
    """A copy in another dtype. Without `copy`, `x` itself if it will do."""
    return (x if device is None else x.to_device(device)).astype(dtype, copy=copy)


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype in which these are computed together. Python's numbers adapt to the others."""
    numbers = [each for each in arrays_and_dtypes if type(each) in (bool, int, float, complex)]
    others = [each for each in arrays_and_dtypes if type(each) not in (bool, int, float, complex)]
    if not others:
        raise invalid("result_type needs at least one array or dtype")
    wire_types = [int(WIRE_TYPES[dtype_of(each)]) for each in others]
    result = from_wire(reduce(_core.promote, wire_types))
    for number in numbers:
        if isinstance(number, complex) and result.kind in "fV":
            result = result_type(result, np.complex64)
        elif result.kind in {bool: "", int: "b", float: "biu", complex: "biu"}[type(number)]:
            result = np.dtype(np.int64 if isinstance(number, int) else type(number))
    return result


def can_cast(from_: Array | DTypeLike, to: DTypeLike, /) -> bool:
    """Whether promotion leads there."""
    return result_type(from_, to) == supported(to)


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Whether it is that dtype, of a kind such as "real floating", or any of a tuple of those."""
    if isinstance(kind, tuple):
        return builtins.any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return bool(np.dtype(dtype) == kind)
    if kind not in _KINDS:
        raise invalid(f"a kind of dtype is one of {', '.join(_KINDS)}, not {kind!r}")
    own = np.dtype(dtype)
    return own in WIRE_TYPES and own.kind in _KINDS[kind]


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: Array | DTypeLike, /) -> FloatInfo:
    dtype = real_part(dtype_of(type))
    if dtype.kind == "V":
        largest = (2 - 2.0**-7) * 2.0**127
        return FloatInfo(16, 2.0**-7, largest, -largest, 2.0**-126, dtype)
    info = np.finfo(dtype)
    limits = map(float, (info.eps, info.max, info.min, info.smallest_normal))
    eps, largest, lowest, smallest = limits
    return FloatInfo(info.bits, eps, largest, lowest, smallest, dtype)


def iinfo(type: Array | DTypeLike, /) -> IntegerInfo:
    info = np.iinfo(dtype_of(type))
    return IntegerInfo(info.bits, info.max, info.min, dtype_of(type))


class __array_namespace_info__:  # noqa: N801
    """What the namespace can do. Its devices are the open contexts, and its default the newest."""

    def capabilities(self) -> dict[str, Any]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _MOST_DIMENSIONS,
        }

    def default_device(self) -> Place:
        return place_of(session_of(None))

    def devices(self) -> tuple[Place, ...]:
        return tuple(open_contexts())

    def default_dtypes(self, *, device: Place | None = None) -> dict[str, DType]:
        return {
            "real floating": np.dtype(np.float64),
            "complex floating": np.dtype(np.complex128),
            "integral": np.dtype(np.int64),
            "indexing": np.dtype(np.int64),
        }

    def dtypes(self, *, device: Place | None = None, kind: Any = None) -> dict[str, DType]:
        """Those that the standard names, which leaves out the 16-bit floats."""
        standard = [each for each in WIRE_TYPES if "float16" not in each.name]
        return {each.name: each for each in standard if kind is None or isdtype(each, kind)}
