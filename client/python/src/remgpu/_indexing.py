"""NumPy's indexing by arrays of integers and by masks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from remgpu import _core
from remgpu._copying import upload
from remgpu._core import Operand, Session, View
from remgpu._dtypes import from_wire, packed
from remgpu._view import permuted, select
from remgpu.v1.command_pb2 import Command
from remgpu.v1.memory_pb2 import ReadRequest


def is_advanced(index: object) -> bool:
    if isinstance(index, np.ndarray):
        return index.ndim > 0 or index.dtype == np.bool_
    return isinstance(index, Operand | list | tuple | range | bool | np.bool_)


def checked(result: Operand) -> Operand:
    """Waits for an array's work, so that the call with a bad index or matrix raises that."""
    view = result._view
    if not view.session.is_recording:
        view.session.call(Command(read=ReadRequest(buffer=view.buffer.handle, count=0)))
    return result


def _as_array(session: Session, index: Any) -> Operand:
    if not isinstance(index, Operand):
        host = np.asarray(index)
        host = host if host.size or isinstance(index, np.ndarray) else host.astype(np.int64)
        dtype = host.dtype
    else:
        dtype = from_wire(index._data_type)
    if dtype.kind not in "biu":
        raise IndexError(f"an array of indices must hold integers or bools, not {dtype}")
    return index if isinstance(index, Operand) else Operand(upload(session, packed(host)))


def _is_mask(index: object) -> bool:
    return isinstance(index, Operand) and from_wire(index._data_type) == np.bool_


def _width(index: object) -> int:
    """How many of the array's axes it takes."""
    if isinstance(index, Operand) and _is_mask(index):
        return len(index._shape)
    return int(index is not None and index is not ...)


def _check_mask(mask: Operand, shape: Sequence[int]) -> None:
    # As in NumPy, an empty axis of a mask suits any.
    if any(own not in (0, extent) for own, extent in zip(mask._shape, shape, strict=True)):
        raise IndexError(f"a mask of shape {mask._shape} does not suit the axes {tuple(shape)}")


class _Choice(NamedTuple):
    # With the axes that the indices choose along first.
    view: View
    indices: list[Operand]
    # For each axis of what `gather` gives, its place in what NumPy does.
    places: list[int]


def _choose(view: View, given: Sequence[Any]) -> _Choice:
    items = [_as_array(view.session, each) if is_advanced(each) else each for each in given]
    unnamed = len(view.shape) - sum(map(_width, items))
    if unnamed < 0:
        count = len(view.shape) - unnamed
        raise IndexError(f"{count} indices are too many for {len(view.shape)} dimensions")
    basic: list[Any] = []
    indices: list[Operand] = []
    axes: list[int] = []
    # The items that choose, and where the first of them stands in the result.
    choosers: list[int] = []
    first = old_axis = new_axis = 0
    for number, item in enumerate(items):
        width = unnamed if item is ... else _width(item)
        if item is None or item is ... or isinstance(item, slice):
            basic.append(item)
            new_axis += 1 if item is None else width
        else:
            first = first if choosers else new_axis
            choosers.append(number)
            if not isinstance(item, Operand):
                basic.append(item)
            else:
                found = _positions(item, view.shape[old_axis : old_axis + width])
                basic += [slice(None)] * width or [None]
                axes += range(new_axis, new_axis + len(found))
                indices += found
                new_axis += len(found)
        old_axis += width
    view = select(view, *basic)
    rest = [axis for axis in range(len(view.shape)) if axis not in axes]
    try:
        count = len(np.broadcast_shapes(*(index._shape for index in indices)))
    except ValueError:
        shapes = ", ".join(str(index._shape) for index in indices)
        raise IndexError(f"indices of the shapes {shapes} cannot be broadcast together") from None
    # Indices that stand apart have no place of their own, and so come first.
    if choosers[-1] - choosers[0] >= len(choosers):
        first = 0
    places = [*range(first, first + count), *range(first), *range(first + count, count + len(rest))]
    return _Choice(permuted(view, axes + rest), indices, places)


def _positions(index: Operand, shape: Sequence[int]) -> list[Operand]:
    """The integer indices that it stands for. A mask of no dimensions chooses along a new axis."""
    if not _is_mask(index):
        return [index]
    _check_mask(index, shape)
    return _core.nonzero(index if shape else Operand(select(index._view, None)))


def gather(view: View, given: Sequence[Any]) -> View:
    choice = _choose(view, given)
    chosen = checked(_core.gather(Operand(choice.view), choice.indices))._view
    order = [choice.places.index(axis) for axis in range(len(choice.places))]
    return chosen if order == choice.places == sorted(order) else permuted(chosen, order)


def scatter(target: Operand, given: Sequence[Any], value: Operand) -> None:
    view = target._view
    mask = given[0]
    is_whole_mask = len(given) == 1 and _is_mask(mask) and mask._shape == view.shape
    if is_whole_mask and not value._shape:
        # This needs no count, and so can be recorded.
        _core.assign_where(target, mask, _core.convert(value, view.data_type))
        return
    choice = _choose(view, given)
    count = len(choice.places)
    if choice.places != list(range(count)) and 0 < len(value._shape) <= count:
        padded = select(value._view, *[None] * (count - len(value._shape)))
        value = Operand(permuted(padded, choice.places))
    _core.scatter(Operand(choice.view), choice.indices, value)
    checked(target)
