"""The standard's Fourier transforms. docs/arrays.md says where they run."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from remgpu import _core
from remgpu._array import Array
from remgpu._choices import choose
from remgpu._failures import invalid
from remgpu._places import Place
from remgpu.xp._creation import arange, zeros
from remgpu.xp._elementwise import conj, real, where
from remgpu.xp._manipulation import Axes, along, axes_in, axis_in, concat, roll

__all__ = []

Norm: TypeAlias = Literal["backward", "ortho", "forward"]
Numbers: TypeAlias = Sequence[int] | None

_REVERSED: dict[Norm, Norm] = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def _fitted(x: Array, n: int, axis: int) -> Array:
    """Cut, or padded with zeros, to `n` along an axis."""
    if n < 1:
        raise invalid(f"a transform needs at least one point, not {n}")
    axis = axis_in(axis, x.ndim)
    if n <= x.shape[axis]:
        return along(x, axis, slice(n))
    shape = (*x.shape[:axis], n - x.shape[axis], *x.shape[axis + 1 :])
    return concat([x, zeros(shape, dtype=x.dtype, device=x.device)], axis=axis)


def _transform(x: Array, n: int | None, axis: int, norm: Norm, is_inverse: bool) -> Array:
    axis = axis_in(axis, x.ndim)
    n = x.shape[axis] if n is None else n
    powers: dict[Norm, float] = {"backward": is_inverse, "ortho": 0.5, "forward": not is_inverse}
    power = choose("norm", norm, powers)
    result = Array(_core.fourier_transform(_fitted(x, n, axis), axis, is_inverse))
    return result * float(n) ** -power if power else result


def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    return _transform(x, n, axis, norm, is_inverse=False)


def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    return _transform(x, n, axis, norm, is_inverse=True)


def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    whole = fft(x, n=n, axis=axis, norm=norm)
    return +along(whole, axis, slice(whole.shape[axis] // 2 + 1))


def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    n = 2 * (x.shape[axis_in(axis, x.ndim)] - 1) if n is None else n
    half = _fitted(x, n // 2 + 1, axis)
    mirrored = conj(along(half, axis, slice((n - 1) // 2, 0, -1)))
    return real(ifft(concat([half, mirrored], axis=axis), n=n, axis=axis, norm=norm))


def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    return irfft(conj(x), n=n, axis=axis, norm=choose("norm", norm, _REVERSED))


def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    return conj(rfft(x, n=n, axis=axis, norm=choose("norm", norm, _REVERSED)))


def _steps(x: Array, s: Numbers, axes: Numbers) -> list[tuple[int | None, int]]:
    """The length and the axis of each transform."""
    if axes is None:
        axes = range(-(x.ndim if s is None else len(s)), 0)
    if s is None:
        return [(None, axis) for axis in axes]
    if len(s) != len(axes):
        raise invalid(f"s has {len(s)} lengths, but there are {len(axes)} axes")
    return [(x.shape[axis] if n == -1 else n, axis) for n, axis in zip(s, axes, strict=True)]


def _each(x: Array, steps: list[tuple[int | None, int]], norm: Norm, is_inverse: bool) -> Array:
    for n, axis in steps:
        x = _transform(x, n, axis, norm, is_inverse)
    return x


def fftn(x: Array, /, *, s: Numbers = None, axes: Numbers = None, norm: Norm = "backward") -> Array:
    return _each(x, _steps(x, s, axes), norm, is_inverse=False)


def ifftn(
    x: Array, /, *, s: Numbers = None, axes: Numbers = None, norm: Norm = "backward"
) -> Array:
    return _each(x, _steps(x, s, axes), norm, is_inverse=True)


def rfftn(
    x: Array, /, *, s: Numbers = None, axes: Numbers = None, norm: Norm = "backward"
) -> Array:
    *others, (n, axis) = _steps(x, s, axes)
    return _each(rfft(x, n=n, axis=axis, norm=norm), others, norm, is_inverse=False)


def irfftn(
    x: Array, /, *, s: Numbers = None, axes: Numbers = None, norm: Norm = "backward"
) -> Array:
    *others, (n, axis) = _steps(x, s, axes)
    return irfft(_each(x, others, norm, is_inverse=True), n=n, axis=axis, norm=norm)


def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: DTypeLike | None = None, device: Place | None = None
) -> Array:
    steps = arange(n, device=device)
    cycles = where(steps < (n + 1) // 2, steps, steps - n)
    return (cycles / (n * d)).astype(np.float64 if dtype is None else dtype)


def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DTypeLike | None = None, device: Place | None = None
) -> Array:
    cycles = arange(n // 2 + 1, device=device)
    return (cycles / (n * d)).astype(np.float64 if dtype is None else dtype)


def fftshift(x: Array, /, *, axes: Axes | None = None) -> Array:
    chosen = axes_in(axes, x.ndim)
    return roll(x, [x.shape[axis] // 2 for axis in chosen], axis=chosen)


def ifftshift(x: Array, /, *, axes: Axes | None = None) -> Array:
    chosen = axes_in(axes, x.ndim)
    return roll(x, [-(x.shape[axis] // 2) for axis in chosen], axis=chosen)
