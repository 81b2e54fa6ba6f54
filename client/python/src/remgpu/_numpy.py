"""What NumPy's users expect of an array beyond the standard: methods, ufuncs and printing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from remgpu import _copying, _core
from remgpu._core import Operand
from remgpu._dtypes import from_wire
from remgpu._operators import require_castable
from remgpu._terms import UFUNC_METHODS, UFUNC_NAMES

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def _method(name: str) -> Callable[..., Any]:
    def method(self: Any, axis: Any = None, **options: Any) -> Any:
        """As the function of `remgpu.xp`. It also takes `out`, and `ddof` for `correction`."""
        out = options.pop("out", None)
        if "ddof" in options:
            options["correction"] = options.pop("ddof")
        if name not in ("sum", "prod") and (dtype := options.pop("dtype", None)) is not None:
            self = self.astype(dtype, copy=False)
        return _into(out, getattr(self.__array_namespace__(), name)(self, axis=axis, **options))

    return method


def _into(out: Any, result: Any) -> Any:
    if out is None:
        return result
    if not isinstance(out, NumpyMethods):
        raise TypeError(f"out must be a remgpu.Array, not {type(out).__name__}; use numpy(out=)")
    out._store(result)
    return out


class NumpyMethods(Operand):
    """They all run on the device, and leave their results there."""

    all = _method("all")
    any = _method("any")
    argmax = _method("argmax")
    argmin = _method("argmin")
    max = _method("max")
    mean = _method("mean")
    min = _method("min")
    prod = _method("prod")
    std = _method("std")
    sum = _method("sum")
    var = _method("var")

    def _store(self, result: Operand) -> None:
        require_castable(from_wire(result._data_type), from_wire(self._data_type))
        _core.assign(self, result)

    def __array_ufunc__(self: Any, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        """Runs a ufunc on the device, or else raises. Nothing is downloaded without a word."""
        own = ufunc.__name__
        (out,) = options.pop("out", (None,))[:1]
        if options.get("dtype", 0) is None:
            del options["dtype"]
        if method != "__call__":
            options.setdefault("axis", 0)
        if method == "__call__" and not options:
            name = UFUNC_NAMES.get(own, own)
        else:
            name = UFUNC_METHODS.get((own, method), "")
        function = getattr(self.__array_namespace__(), name, None)
        if function is None:
            call = own if method == "__call__" else f"{own}.{method}"
            given = f" with {', '.join(options)}" if options else ""
            raise TypeError(f"{call}{given} cannot run on the device; use numpy() to download")
        return _into(out, function(*inputs, **options))


def values_text(array: Any) -> str:
    """As NumPy prints it, fetching only what that shows. Empty if the values cannot be had."""
    if array._session.is_recording or array._session.has_ended:
        return ""
    options = np.get_printoptions()
    if array.size <= options["threshold"]:
        return str(_copying.download(array._view))
    edge = options["edgeitems"]
    for axis, extent in enumerate(array.shape):
        if extent > 2 * edge + 1:
            # One more than is shown, for which NumPy prints its dots.
            before = (slice(None),) * axis
            first = array[(*before, slice(edge + 1))]
            last = array[(*before, slice(extent - edge, None))]
            array = type(array)(_core.concatenate(first, [last], axis))
    return np.array2string(_copying.download(array._view), threshold=0)
