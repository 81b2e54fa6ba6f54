"""Routines that give one number. With `out` it stays on the device, and nothing is waited for."""

from typing import Any, Literal, overload

from remgpu import _core
from remgpu._copying import duplicate
from remgpu._core import Operand, view_of
from remgpu._operands import AnArray
from remgpu._packing import run
from remgpu._view import axes


def _index(routine: Literal["iamax", "iamin"], x: Operand, out: Operand | None) -> Any:
    view = view_of("x", x)
    # BLAS searches only upwards, and the first of equals must be the view's first.
    if any(extent > 1 and stride < 0 for extent, stride in axes(view)):
        x = Operand(duplicate(view))
    found = run(_core.reduce, routine, x, out)
    if out is not None:
        return out
    return found - 1 if found else None


@overload
def dot(x: Operand, y: Operand) -> Any: ...
@overload
def dot(x: Operand, y: Operand, *, out: AnArray) -> AnArray: ...
def dot(x: Operand, y: Operand, *, out: Operand | None = None) -> Any:
    """The sum of x y: a float, or a complex for complex arrays."""
    return run(_core.dot, x, y, False, out)


@overload
def dotc(x: Operand, y: Operand) -> Any: ...
@overload
def dotc(x: Operand, y: Operand, *, out: AnArray) -> AnArray: ...
def dotc(x: Operand, y: Operand, *, out: Operand | None = None) -> Any:
    """The sum of conj(x) y."""
    return run(_core.dot, x, y, True, out)


@overload
def nrm2(x: Operand) -> float: ...
@overload
def nrm2(x: Operand, *, out: AnArray) -> AnArray: ...
def nrm2(x: Operand, *, out: Operand | None = None) -> Any:
    """The Euclidean norm. `out` is real."""
    return run(_core.reduce, "nrm2", x, out)


@overload
def asum(x: Operand) -> float: ...
@overload
def asum(x: Operand, *, out: AnArray) -> AnArray: ...
def asum(x: Operand, *, out: Operand | None = None) -> Any:
    """The sum of abs(re) + abs(im). `out` is real."""
    return run(_core.reduce, "asum", x, out)


@overload
def iamax(x: Operand) -> int | None: ...
@overload
def iamax(x: Operand, *, out: AnArray) -> AnArray: ...
def iamax(x: Operand, *, out: Operand | None = None) -> Any:
    """The first largest abs(re) + abs(im), from 0. An int64 `out` counts from 1, as BLAS does."""
    return _index("iamax", x, out)


@overload
def iamin(x: Operand) -> int | None: ...
@overload
def iamin(x: Operand, *, out: AnArray) -> AnArray: ...
def iamin(x: Operand, *, out: Operand | None = None) -> Any:
    """The first smallest abs(re) + abs(im), counted as by `iamax`."""
    return _index("iamin", x, out)
