"""Arrays in a device's memory."""

import importlib
import math
import operator
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from remgpu import _copying, _core, _indexing
from remgpu._core import Operand
from remgpu._dtypes import WIRE_TYPES, from_wire, packed, supported
from remgpu._failures import invalid, mismatched
from remgpu._numpy import API_VERSIONS, NumpyMethods, values_text
from remgpu._operators import Operators
from remgpu._packing import Reshaped
from remgpu._places import Place, place_of, session_of
from remgpu._view import as_shape, permuted, reshaped, select, transposed
from remgpu.blas._matmul import matmul

# DLPack's kinds of device.
_HOST = 1
_EXTERNAL = 12


class Array(Operators, NumpyMethods):
    """An array on a device, from `asarray` or `zeros`. It is freed with its last view.

    It follows the Array API standard, whose functions are in `remgpu.xp`.
    """

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return from_wire(self._data_type)

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def device(self) -> Place:
        """Its context or job."""
        return place_of(self._session)

    @property
    def T(self) -> "Array":  # noqa: N802
        """A view with the axes reversed."""
        return Array(transposed(self._view))

    @property
    def mT(self) -> "Array":  # noqa: N802
        """A view with the last two axes exchanged."""
        last = self.ndim - 1
        if last < 1:
            raise mismatched(f"a matrix has at least two dimensions, not the shape {self.shape}")
        return Array(permuted(self._view, [*range(last - 1), last, last - 1]))

    def numpy(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Waits for earlier work, and downloads the elements into a new array or `out`."""
        if out is None:
            return _copying.download(self._view)
        _copying.download_into(self._view, out)
        return out

    def item(self) -> Any:
        """Downloads the only element, as a Python number."""
        if self.size != 1:
            raise mismatched(f"an array of shape {self.shape} is not one number")
        return self.numpy().item()

    def evaluate(self) -> "Array":
        """Starts to compute it, if that has been put off, and returns it. It does not wait."""
        _core.evaluate(self)
        return self

    def copy(self) -> "Array":
        """A row-major copy on the same device."""
        return Array(_copying.duplicate(self._view))

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> "Array":
        """A copy in another dtype. Without `copy`, itself if it has that dtype already."""
        data_type = WIRE_TYPES[supported(dtype)]
        if not copy and data_type == self._data_type:
            return self
        return Array(_core.convert(self, data_type))

    def to_device(self, device: Place, /, *, stream: None = None) -> "Array":
        """Itself in its own context, and otherwise a copy that goes by way of this process."""
        if stream is not None:
            raise invalid("a stream cannot be given; use `with` on a queue")
        session = session_of(device)
        return self if session is self._session else Array(_copying.upload(session, self.numpy()))

    def reshape(self, first: int | Iterable[SupportsIndex], /, *rest: int) -> "Array":
        """A view where NumPy gives one, and otherwise a copy. One extent may be -1."""
        given = as_shape(first) + as_shape(rest)
        known = math.prod(extent for extent in given if extent != -1)
        shape = given
        if known > 0 and given.count(-1) == 1:
            shape = tuple(self.size // known if extent == -1 else extent for extent in given)
        if math.prod(shape) != self.size or any(extent < 0 for extent in shape):
            raise mismatched(f"an array of shape {self.shape} cannot have the shape {given}")
        view = reshaped(self._view, shape)
        if view is None:
            view = _copying.duplicate(self._view).with_layout(shape, 0)
        return Array(view) if view.is_row_major() else _ReshapedArray(view)

    def __getitem__(self, index: Any) -> "Array":
        """A view or, if an index is an array or a mask, a copy. One element stays on the device."""
        indices = index if isinstance(index, tuple) else (index,)
        if any(map(_indexing.is_advanced, indices)):
            return Array(_indexing.gather(self._view, indices))
        kind = _ReshapedArray if isinstance(self, Reshaped) else Array
        return kind(select(self._view, *indices))

    def __setitem__(self, index: Any, value: "Array | ArrayLike") -> None:
        indices = index if isinstance(index, tuple) else (index,)
        if any(map(_indexing.is_advanced, indices)):
            if not isinstance(value, Array):
                value = Array(_copying.upload(self._session, packed(value, self.dtype)))
            _indexing.scatter(self, indices, value)
        elif isinstance(value, Array):
            _core.assign(Operand(select(self._view, *indices)), value)
        else:
            _copying.store(packed(value, self.dtype), select(self._view, *indices))

    def __pos__(self) -> "Array":
        return self.astype(self.dtype)

    def __matmul__(self, other: "Array") -> "Array":
        return matmul(self, other)

    def __rmatmul__(self, other: "Array", /) -> "Array":
        _core.view_of("the left side of @", other)
        return matmul(other, self)

    def __imatmul__(self, other: "Array") -> "Array":
        product = matmul(self, other)
        if product.shape != self.shape:
            problem = f"@= cannot store a product of shape {product.shape} in shape {self.shape}"
            warnings.warn(f"{problem}, so only the name changes; write a = a @ b", stacklevel=2)
            return product
        self._store(product)
        return self

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version is not None and api_version not in API_VERSIONS:
            raise invalid(f"api_version must be one of {API_VERSIONS}, not {api_version!r}")
        # It stands above this module.
        return importlib.import_module("remgpu.xp")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a device array cannot be read without a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _EXTERNAL, 0

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A copy in this process's memory, since nothing here can reach the server's."""
        if copy is False or dl_device not in (None, (_HOST, 0)):
            raise BufferError("a device array can be exported only as a copy on the host")
        host: Any = self.numpy()
        return host.__dlpack__(max_version=max_version) if max_version else host.__dlpack__()

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of no dimensions has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return (self[index] for index in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError(f"only a single integer can be an index, not {self.dtype} {self.shape}")
        return operator.index(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __copy__(self) -> "Array":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "Array":
        return self.copy()

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else str(self)

    def __str__(self) -> str:
        return values_text(self) or repr(self)

    def __repr__(self) -> str:
        place = "a job" if self._session.is_job else self._session.device.name
        values = values_text(self)
        separator = "" if not values else ":\n" if "\n" in values else ": "
        return f"<remgpu.Array {self.dtype} {self.shape} on {place}{separator}{values}>"


class _ReshapedArray(Array, Reshaped):
    """An array that routines and kernels take whatever its strides."""
