"""Random arrays that are drawn on the device, with the names of NumPy's `Generator`."""

import operator
import secrets

import numpy as np
from numpy.typing import DTypeLike

from remgpu import _core
from remgpu._array import Array
from remgpu._dtypes import WIRE_TYPES, supported
from remgpu._failures import invalid
from remgpu._places import Place, session_of
from remgpu._view import as_shape, check_shape
from remgpu.xp._manipulation import Shape

__all__ = ["Generator"]


def _shape(size: Shape) -> tuple[int, ...]:
    shape = as_shape(size)
    check_shape(shape)
    return shape


class Generator:
    """A stream of Philox4x32-10, which depends only on its seed and on what has been drawn.

    Uniform numbers and integers are the same on every device, and normal ones differ by rounding.
    They are not NumPy's. A graph draws the same numbers at each iteration.
    """

    def __init__(self, seed: int | None = None, *, device: Place | None = None) -> None:
        """Without a `seed` it takes a new one, and without a `device` the newest open context."""
        seed = secrets.randbits(64) if seed is None else operator.index(seed)
        if not 0 <= seed < 2**64:
            raise invalid(f"a seed is from 0 and below 2**64, not {seed}")
        self._stream = _core.Generator(session_of(device), seed)

    def random(self, size: Shape = (), dtype: DTypeLike = np.float64) -> Array:
        """Evenly spread from 0 up to, but never at, 1."""
        return Array(self._stream.uniform(_shape(size), WIRE_TYPES[supported(dtype)]))

    def uniform(
        self, low: float = 0.0, high: float = 1.0, size: Shape = (), dtype: DTypeLike = np.float64
    ) -> Array:
        return self.random(size, dtype) * (high - low) + low

    def standard_normal(self, size: Shape = (), dtype: DTypeLike = np.float64) -> Array:
        return Array(self._stream.normal(_shape(size), WIRE_TYPES[supported(dtype)]))

    def normal(
        self, loc: float = 0.0, scale: float = 1.0, size: Shape = (), dtype: DTypeLike = np.float64
    ) -> Array:
        return self.standard_normal(size, dtype) * scale + loc

    def integers(
        self, low: int, high: int | None = None, size: Shape = (), dtype: DTypeLike = np.int64
    ) -> Array:
        """From `low` up to, but never at, `high`. With only one bound, from 0 up to that."""
        start, end = (0, low) if high is None else (low, high)
        return Array(self._stream.integers(start, end, _shape(size), WIRE_TYPES[supported(dtype)]))
