"""What contexts and jobs have in common."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import SupportsIndex

from numpy.typing import ArrayLike, DTypeLike

from remgpu import _copying, _kernel, _program
from remgpu._array import Array
from remgpu._dtypes import packed, supported
from remgpu._places import Place
from remgpu._view import allocate, as_shape


class Workspace(Place):
    def asarray(self, data: ArrayLike, dtype: DTypeLike | None = None) -> Array:
        """Uploads anything that `np.asarray` takes. An array that is here already is returned."""
        if isinstance(data, Array) and data._session is self._session:
            return data if dtype is None else data.astype(dtype, copy=False)
        return Array(_copying.upload(self._session, packed(data, dtype)))

    def zeros(
        self, shape: SupportsIndex | Iterable[SupportsIndex], dtype: DTypeLike = "float64"
    ) -> Array:
        """A new array of zeros."""
        return Array(allocate(self._session, as_shape(shape), supported(dtype)))

    def kernel(
        self,
        source: str,
        name: str,
        *,
        language: _kernel.Language = None,
        options: Sequence[str] = (),
        timeout: float | None = None,
        build_timeout: float | None = None,
        launch_timeout: float | None = None,
        file_name: str = "",
        headers: Mapping[str, str] | None = None,
        local_headers: bool = False,
    ) -> _kernel.Kernel:
        """Compiles `source`, by default as the device's own language, and finds a kernel in it.

        A context must be isolated. `build_timeout` limits the compiler, and `launch_timeout` each
        launch that has no limit of its own. `timeout` says neither, and only warns. The compiler's
        messages call the source `file_name`. `#include` finds the texts in `headers` by name and,
        with `local_headers`, this machine's files in the directories of `-I` options.
        """
        if timeout is not None:
            advice = "pass build_timeout for the compiler, or launch_timeout for each launch"
            warnings.warn(f"kernel(timeout=...) is ambiguous and ignored; {advice}", stacklevel=2)
        program = _program.Source(
            text=source,
            file_name=file_name,
            language=self._default_language(source) if language is None else language,
            options=options,
            timeout=build_timeout,
            headers=headers or {},
            local_headers=local_headers,
            instantiations=[name],
        )
        return _program.Program(self._session, program).kernel(name, launch_timeout=launch_timeout)

    def _default_language(self, source: str) -> _kernel.Language:
        """None leaves it to the server."""
        return None
