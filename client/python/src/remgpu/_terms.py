"""Operands of element-wise functions, and NumPy's names for those."""

from typing import Any

import numpy as np

from remgpu import _core
from remgpu._core import Operand, Session
from remgpu._dtypes import WIRE_TYPES, supported

# As in NumPy, these take the dtype of the array beside them. NumPy's own scalars do not.
_PLAIN = frozenset([bool, int, float, complex])

# The names of NumPy's ufuncs, where those of the Array API differ.
UFUNC_NAMES = {
    "absolute": "abs",
    "arccos": "acos",
    "arccosh": "acosh",
    "arcsin": "asin",
    "arcsinh": "asinh",
    "arctan": "atan",
    "arctan2": "atan2",
    "arctanh": "atanh",
    "conjugate": "conj",
    "fabs": "abs",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "power": "pow",
    "right_shift": "bitwise_right_shift",
    "rint": "round",
    "true_divide": "divide",
}
# The functions for the `reduce` and `accumulate` of a ufunc.
UFUNC_METHODS = {
    ("add", "reduce"): "sum",
    ("multiply", "reduce"): "prod",
    ("minimum", "reduce"): "min",
    ("maximum", "reduce"): "max",
    ("logical_and", "reduce"): "all",
    ("logical_or", "reduce"): "any",
    ("add", "accumulate"): "cumulative_sum",
    ("multiply", "accumulate"): "cumulative_prod",
}


def is_term(value: object) -> bool:
    """Whether an operator should take it on, if only to say what is wrong with it."""
    return isinstance(value, Operand | int | float | complex | np.generic | np.ndarray | list)


def term(value: Any, session: Session) -> Operand | complex:
    if isinstance(value, Operand) or type(value) in _PLAIN:
        return value  # type: ignore[no-any-return]
    if isinstance(value, np.generic | np.ndarray | int | float) and np.ndim(value) == 0:
        host = np.asarray(value)
        number = host.item() if host.dtype.kind in "biufc" else float(host)
        return _core.full(session, (), number, WIRE_TYPES[supported(host.dtype)])
    kind = type(value).__name__
    advice = "upload it with asarray()"
    raise TypeError(f"an operand must be a remgpu.Array or a number, not {kind}; {advice}")


def apply(function: int, *values: Any) -> Operand:
    for value in values:
        if isinstance(value, Operand):
            return _core.apply(function, [term(each, value._session) for each in values])
    raise TypeError("at least one operand must be a remgpu.Array; upload it with asarray()")
