"""Arrays in a device's memory."""

import math
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from remgpu import _copying
from remgpu._core import Operand, view_of
from remgpu._dtypes import packed
from remgpu._failures import mismatched
from remgpu._packing import Reshaped
from remgpu._view import Index, as_shape, reshaped, select, transposed
from remgpu.blas._matmul import matmul


class Array(Operand):
    """An array on a device, from `asarray` or `zeros`. It is freed with its last view."""

    # Otherwise NumPy's operators and ufuncs would download it without a word.
    __array_ufunc__ = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self._view.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._view.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self._view.size

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def T(self) -> "Array":  # noqa: N802
        """A view with the axes reversed."""
        return Array(transposed(self._view))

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

    def copy(self) -> "Array":
        """A row-major copy on the same device."""
        return Array(_copying.duplicate(self._view))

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

    def __getitem__(self, index: Index | tuple[Index, ...]) -> "Array":
        """A view. One element is an array of no dimensions, which stays on the device."""
        kind = _ReshapedArray if isinstance(self, Reshaped) else Array
        return kind(select(self._view, *(index if isinstance(index, tuple) else (index,))))

    def __setitem__(self, index: Index | tuple[Index, ...], value: "Array | ArrayLike") -> None:
        if isinstance(value, Array):
            _copying.assign(view_of("the value", value, self._view.session), self[index]._view)
        else:
            _copying.store(packed(value, self.dtype), self[index]._view)

    def __matmul__(self, other: "Array") -> "Array":
        return matmul(self, other)

    def __imatmul__(self, other: "Array") -> "Array":
        product = matmul(self, other)
        if product.shape != self.shape:
            problem = f"@= cannot store a product of shape {product.shape} in shape {self.shape}"
            warnings.warn(f"{problem}, so only the name changes; write a = a @ b", stacklevel=2)
            return product
        _copying.assign(product._view, self._view)
        return self

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a device array cannot be read without a copy")
        return np.asarray(self.numpy(), dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of no dimensions has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __eq__(self, other: object) -> bool:
        """Refused, since comparing identities would silently differ from NumPy."""
        raise TypeError("device arrays cannot be compared; use numpy() or item() first")

    def __copy__(self) -> "Array":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "Array":
        return self.copy()

    def __repr__(self) -> str:
        session = self._view.session
        place = "a job" if session.is_job else session.device.name
        return f"<remgpu.Array {self.dtype} {self.shape} on {place}>"


class _ReshapedArray(Array, Reshaped):
    """An array that routines and kernels take whatever its strides."""
