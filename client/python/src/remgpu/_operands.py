"""What the routines know of arrays. `Array` stands above them, so they see only its base."""

from typing import Any, TypeVar

import numpy as np

from remgpu._core import Operand, view_of
from remgpu._dtypes import DType
from remgpu._view import Shape, allocate

AnArray = TypeVar("AnArray", bound=Operand)
Coefficient = complex | np.number[Any] | Operand


def zeros_beside(name: str, model: AnArray, shape: Shape, dtype: DType | None = None) -> AnArray:
    """A new array in the context of `model`, and by default of its dtype."""
    view = view_of(name, model)
    return type(model)(allocate(view.session, shape, view.dtype if dtype is None else dtype))
