"""NumPy's dtypes as the protocol's."""

from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from remgpu.errors import DTypeError
from remgpu.v1 import types_pb2 as pb

DType: TypeAlias = np.dtype[Any]
HostArray: TypeAlias = NDArray[Any]

# The most data that one command carries.
MAX_INLINE_BYTES = 1 << 20

WIRE_TYPES: dict[DType, pb.DataType] = {
    np.dtype("?"): pb.DATA_TYPE_BOOL,
    np.dtype("<f2"): pb.DATA_TYPE_FLOAT16,
    np.dtype("<f4"): pb.DATA_TYPE_FLOAT32,
    np.dtype("<f8"): pb.DATA_TYPE_FLOAT64,
    np.dtype("<c8"): pb.DATA_TYPE_COMPLEX64,
    np.dtype("<c16"): pb.DATA_TYPE_COMPLEX128,
    np.dtype("<i1"): pb.DATA_TYPE_INT8,
    np.dtype("<i2"): pb.DATA_TYPE_INT16,
    np.dtype("<i4"): pb.DATA_TYPE_INT32,
    np.dtype("<i8"): pb.DATA_TYPE_INT64,
    np.dtype("<u1"): pb.DATA_TYPE_UINT8,
    np.dtype("<u2"): pb.DATA_TYPE_UINT16,
    np.dtype("<u4"): pb.DATA_TYPE_UINT32,
    np.dtype("<u8"): pb.DATA_TYPE_UINT64,
}
with suppress(ImportError):
    import ml_dtypes

    WIRE_TYPES[np.dtype(ml_dtypes.bfloat16)] = pb.DATA_TYPE_BFLOAT16
_DTYPES: dict[int, DType] = {wire: dtype for dtype, wire in WIRE_TYPES.items()}
BLAS_DTYPES = frozenset(map(np.dtype, ["<f4", "<f8", "<c8", "<c16"]))


def supported(like: DTypeLike) -> DType:
    """The dtype in the wire's byte order."""
    given: DType = np.dtype(like)
    dtype: DType = np.dtype(f"<{given.str[1:]}") if given.kind in "fciu" else given
    if dtype not in WIRE_TYPES:
        names = ", ".join(known.name for known in WIRE_TYPES)
        raise DTypeError(f"dtype {given} is not supported; use one of {names}", "TYPE_MISMATCH")
    return dtype


def from_wire(wire_type: int) -> DType:
    if wire_type not in _DTYPES:
        name = pb.DataType.Name(wire_type).removeprefix("DATA_TYPE_").lower()
        raise DTypeError(f"NumPy has no {name}; install ml_dtypes", "TYPE_MISMATCH")
    return _DTYPES[wire_type]


def packed(data: ArrayLike, dtype: DTypeLike | None = None) -> HostArray:
    """The data as the wire takes it: row-major and little-endian. It is copied only if need be."""
    if np.ma.is_masked(data):
        raise DTypeError("a device array has no mask; call filled() first", "TYPE_MISMATCH")
    array = np.asarray(data, dtype)
    return np.asarray(array, supported(array.dtype), order="C")


def real_part(dtype: DType) -> DType:
    return np.empty(0, dtype).real.dtype


def memory_of(array: HostArray) -> NDArray[np.uint8]:
    """The bytes of a row-major array."""
    return array.reshape(-1).view(np.uint8)
