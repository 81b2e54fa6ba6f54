"""Passing a reshaped view to code that needs its elements side by side.

`reshape` returns a view wherever NumPy does, even one with gaps. Programs rely on its result being
good for any routine or kernel. So such a view goes through a row-major copy, unless an expression
can do the routine's work on the view itself.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from remgpu._copying import assign, duplicate
from remgpu._core import Operand

Result = TypeVar("Result")


class Reshaped(Operand):
    """Marks the result of `reshape` on a strided array, and the slices of that."""


@contextmanager
def packed_views(arguments: Sequence[Any], written: Sequence[Any]) -> Iterator[list[Any]]:
    """The arguments, with a copy for each reshaped view. Those in `written` get theirs back."""
    copies = {
        id(argument): Operand(duplicate(argument._view))
        for argument in _distinct(arguments)
        if isinstance(argument, Reshaped) and not argument._view.is_row_major()
    }
    yield [copies.get(id(argument), argument) for argument in arguments]
    for argument in _distinct(written):
        if id(argument) in copies:
            assign(copies[id(argument)]._view, argument._view)


def has_uneven_gaps(argument: object) -> bool:
    """Whether it is a reshaped view with spacing along several axes, which no vector has."""
    return isinstance(argument, Reshaped) and sum(size > 1 for size in argument._shape) > 1


def run(routine: Callable[..., Result], *arguments: Any, written: Sequence[Any] = ()) -> Result:
    """Calls a vector routine."""
    for argument in arguments:
        if isinstance(argument, Reshaped) and has_uneven_gaps(argument):
            with packed_views(arguments, written) as packed:
                return routine(*packed)
    return routine(*arguments)


def _distinct(values: Sequence[Any]) -> list[Any]:
    """By identity, since arrays cannot be compared."""
    return list({id(value): value for value in values}.values())
