"""The client's own kernels."""

import numbers
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from remgpu._array import Array
from remgpu._choices import choose
from remgpu._core import Resource, Session, view_of
from remgpu._dtypes import WIRE_TYPES, DType, HostArray, from_wire, packed
from remgpu._failures import invalid
from remgpu._image import Image
from remgpu._packing import Reshaped, packed_views
from remgpu._view import as_shape, transposed
from remgpu.errors import InvalidArgumentError
from remgpu.v1 import program_pb2 as pb
from remgpu.v1.command_pb2 import Command
from remgpu.v1.types_pb2 import Element

Language = Literal["cuda", "opencl", "ptx"] | None
Size = int | Iterable[int]
AddressingName = Literal["none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"]

_ADDRESSING: dict[AddressingName, pb.AddressingMode] = {
    "none": pb.ADDRESSING_MODE_NONE,
    "clamp_to_edge": pb.ADDRESSING_MODE_CLAMP_TO_EDGE,
    "clamp": pb.ADDRESSING_MODE_CLAMP,
    "repeat": pb.ADDRESSING_MODE_REPEAT,
    "mirrored_repeat": pb.ADDRESSING_MODE_MIRRORED_REPEAT,
}


@dataclass(frozen=True)
class LocalMemory:
    """A kernel's `local` argument. On CUDA it is the dynamic shared memory, and comes last."""

    nbytes: int


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """A kernel's `sampler_t` argument: how it reads images."""

    normalized_coordinates: bool = False
    addressing: AddressingName = "clamp"
    linear_filter: bool = False


ByValue = float | Sequence[float] | np.generic | np.ndarray[Any, Any]
Argument = Array | Image | LocalMemory | Sampler | ByValue | None


class Kernel:
    """A compiled kernel, from `kernel`. Calling it queues a launch."""

    def __init__(
        self, resource: Resource, description: pb.Kernel, log: str, timeout: float | None
    ) -> None:
        self._resource = resource
        self._description = description
        self._log = log
        self._timeout = timeout

    @property
    def log(self) -> str:
        """The compiler's warnings. In a job, which builds it later, there are none."""
        return self._log

    def __call__(
        self,
        *arguments: Argument,
        global_size: Size,
        local_size: Size = (),
        timeout: float | None = None,
    ) -> None:
        """Runs `global_size` threads in all, in groups of `local_size`.

        NumPy's scalars, vectors and structures go by value. Python's numbers take their parameter's
        type, where the compiler tells that. A kernel that outlasts `timeout` ends the context.
        """
        threads = as_shape(global_size)
        group = as_shape(local_size)
        if any(extent < 0 for extent in threads + group):
            raise invalid(f"global_size {threads} and local_size {group} cannot be negative")
        request = pb.LaunchKernelRequest(
            kernel=self._resource.handle,
            local=group,
            timeout_seconds=self._timeout if timeout is None else timeout,
        )
        getattr(request, "global").extend(threads)
        if any(isinstance(argument, Reshaped) for argument in arguments):
            with packed_views(arguments, written=_sole_views(arguments)) as values:
                self._launch(request, values)
        else:
            self._launch(request, arguments)

    def _launch(self, request: pb.LaunchKernelRequest, values: Sequence[object]) -> None:
        for place, value in enumerate(values):
            request.arguments.append(self._argument(place, value))
        self._resource.session.send(Command(launch_kernel=request))

    def _argument(self, place: int, value: object) -> pb.Argument:
        if value is None:
            return pb.Argument(null_pointer={})
        if isinstance(value, LocalMemory):
            return pb.Argument(local_bytes=value.nbytes)
        if isinstance(value, Sampler):
            addressing = choose("addressing", value.addressing, _ADDRESSING)
            return pb.Argument(
                sampler={
                    "normalized_coordinates": value.normalized_coordinates,
                    "addressing": addressing,
                    "linear_filter": value.linear_filter,
                }
            )
        if isinstance(value, Image):
            if value._resource.session is not self._resource.session:
                raise invalid(f"argument {place} is an image of another context")
            return pb.Argument(image=value._resource.handle)
        if isinstance(value, np.generic | np.ndarray):
            return _by_value(value)
        if isinstance(value, bool) and self._scalar_type(place) is None:
            return pb.Argument(boolean=value)
        if isinstance(value, int | float | tuple | list):
            return self._numbers(place, value)
        return _pointer(f"argument {place}", value, self._resource.session)

    def _scalar_type(self, place: int) -> DType | None:
        """That of a scalar parameter, or of a vector's parts, if the compiler has told it."""
        parameters = self._description.parameters
        parameter = parameters[place] if place < len(parameters) else pb.Parameter()
        is_known = parameter.kind == pb.PARAMETER_KIND_SCALAR and parameter.type
        return from_wire(parameter.type) if is_known else None

    def _numbers(self, place: int, value: float | Sequence[float]) -> pb.Argument:
        dtype = self._scalar_type(place)
        parts = value if isinstance(value, Sequence) else [value]
        if dtype is not None:
            if all(_fits(part, dtype) for part in parts):
                return _by_value(np.array(value, dtype))
            problem = f"does not fit its parameter's {dtype}"
        elif self._resource.session.is_job:
            # The server converts them, once it has built the kernel.
            if all(map(_is_exact_double, parts)):
                return pb.Argument(scalar=pb.ScalarArgument(values=parts))
            problem = "is not exactly a float64; in a job, pass it as a NumPy scalar"
        else:
            problem = "has no parameter of a known scalar type; pass a NumPy scalar or an array"
        raise InvalidArgumentError(f"argument {place}, {value!r}, {problem}", "ARGUMENT_MISMATCH")

    def __repr__(self) -> str:
        parameters = self._description.parameters
        listed = ", ".join(f"{each.type_name} {each.name}".strip() or "?" for each in parameters)
        return f"<remgpu.Kernel {self._description.name}({listed})>"


def _sole_views(arguments: Sequence[Argument]) -> list[Array]:
    """The arrays whose buffer no other argument uses. Copying another back could undo a write."""
    arrays = {id(each): each for each in arguments if isinstance(each, Array)}.values()
    uses = Counter(id(array._view.buffer) for array in arrays)
    return [array for array in arrays if uses[id(array._view.buffer)] == 1]


def _fits(number: object, dtype: DType) -> bool:
    if dtype.kind not in "iu":
        return isinstance(number, numbers.Real)
    limits = np.iinfo(dtype)
    return isinstance(number, numbers.Integral) and limits.min <= int(number) <= limits.max


def _is_exact_double(number: object) -> bool:
    if isinstance(number, numbers.Integral):
        return abs(int(number)) <= 2**53
    return isinstance(number, numbers.Real)


def _by_value(value: np.generic | HostArray) -> pb.Argument:
    if value.dtype.names or value.dtype == np.bool_:
        return pb.Argument(scalar=pb.ScalarArgument(data=value.tobytes()))
    parts = packed(value)
    return pb.Argument(scalar=pb.ScalarArgument(type=WIRE_TYPES[parts.dtype], data=parts.tobytes()))


def _pointer(name: str, array: object, session: Session) -> pb.Argument:
    view = view_of(name, array, session)
    if not view.is_row_major():
        if not transposed(view).is_row_major():
            problem = "has gaps or runs backwards, which a pointer cannot express"
            raise invalid(f"{name} {problem}; pass a copy() of it")
        seen = "the kernel sees the memory of the array that was transposed"
        advice = "pass its .T to say so, or a copy() for its own order"
        warnings.warn(f"{name} is a transposed view, and {seen}; {advice}", stacklevel=5)
    return pb.Argument(buffer=Element(buffer=view.buffer.handle, offset=view.span().offset))
