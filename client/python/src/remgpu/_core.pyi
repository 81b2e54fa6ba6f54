"""The Rust client core, from `native/`. Whatever waits lets go of the GIL, and ends on Ctrl-C."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, NoReturn, TypeAlias, TypeVar, final

import numpy as np
from google.protobuf.message import Message
from numpy.typing import NDArray
from typing_extensions import Self, disjoint_base

from remgpu.errors import Error
from remgpu.v1 import (
    admin_pb2,
    context_pb2,
    device_pb2,
    graph_pb2,
    job_options_pb2,
    job_pb2,
    queue_pb2,
    types_pb2,
)
from remgpu.v1.command_pb2 import Command, Reply

__all__ = [
    "Client",
    "CsrMatrix",
    "Generator",
    "Operand",
    "Queue",
    "Resource",
    "Session",
    "View",
    "apply",
    "assign",
    "assign_where",
    "axpy",
    "close_all",
    "combine",
    "concatenate",
    "convert",
    "copy",
    "dot",
    "dropin_environment",
    "element",
    "evaluate",
    "factorize",
    "fourier_transform",
    "full",
    "gather",
    "gather_headers",
    "matmul",
    "mean",
    "nonzero",
    "number",
    "positions",
    "program_parts",
    "promote",
    "reduce",
    "reduce_axes",
    "require_blas_type",
    "require_type",
    "rot",
    "rotm",
    "scal",
    "scalar",
    "scan",
    "scatter",
    "search_sorted",
    "solve",
    "sort",
    "swap",
    "take",
    "unique",
    "update",
    "variance",
    "view_of",
]

_Response = TypeVar("_Response", bound=Message)

@final
class Client:
    """A server, or a pool of them."""

    @staticmethod
    def connect(
        url: str,
        token: str | None,
        token_file: str | os.PathLike[str] | None,
        authority: bytes | None,
        identity: tuple[bytes, bytes] | None,
    ) -> Client:
        """`identity` is a certificate and its key. The environment gives what is missing."""

    @property
    def url(self) -> str: ...
    @property
    def name(self) -> str:
        """A node's URL as it was listed, with its address if that is a name."""

    def survey(self) -> tuple[list[tuple[Client, device_pb2.ListDevicesResponse]], Error | None]:
        """The nodes that answered, and why any other did not. Fails if none does."""

    def call(
        self, method: str, request: Message, response: type[_Response], timeout: float | None = None
    ) -> _Response:
        """A unary call, such as "JobService/GetJob", which a pool of several nodes refuses."""

    def usage(self, request: admin_pb2.GetUsageRequest) -> admin_pb2.GetUsageResponse: ...
    def open(self, request: context_pb2.OpenContextRequest) -> tuple[Session, Client]:
        """A context, and the node that it was placed on."""

    def new_job(self) -> Session: ...
    def submit(
        self, spec: job_pb2.JobSpec, options: job_options_pb2.JobOptions, job: Session
    ) -> tuple[job_pb2.SubmitJobResponse, str | None]:
        """Adds the session's inputs and commands to the spec, and places the job.

        Also returns why a node of the pool was left out, if one was.
        """

    def node_of_job(self, id: str) -> Client: ...
    def watch_job(self, id: str, timeout: float | None) -> job_pb2.Job | None:
        """The job once it has ended, or as it was last seen when the time is up."""

    def read_job_output(self, id: str, name: str, into: NDArray[np.uint8]) -> None: ...

def close_all() -> None:
    """Closes this process's contexts, and waits for that."""

@final
class Queue: ...

@final
class Session:
    """Where commands go: to a context on a server, or into a job."""

    @property
    def id(self) -> str: ...
    @property
    def device(self) -> device_pb2.Device: ...
    @property
    def is_job(self) -> bool: ...
    @property
    def is_recording(self) -> bool:
        """Whether commands go into a graph or a job."""

    @property
    def has_ended(self) -> bool: ...
    @property
    def is_loss_known(self) -> bool:
        """Whether the program has been told that the context has ended or is out of reach."""

    @property
    def draining_seconds(self) -> float | None: ...
    @property
    def job_size(self) -> tuple[int, int]:
        """How many inputs and commands a job has."""

    def set_traceparent(self, traceparent: str) -> str:
        """Returns the one before."""

    def send(self, command: Command) -> None:
        """Queues or records a command that has no result."""

    def call(self, command: Command) -> Reply:
        """Runs a command and waits for its result. Refused while recording."""

    def prepare(self, command: Command) -> Reply | None:
        """Runs a command that later ones rely on, outside any graph. A job has no reply."""

    def post(self, command: Command) -> None:
        """Queues a command without waiting for room or reporting its failure."""

    def write(self, to: types_pb2.Range, content: NDArray[np.uint8]) -> None:
        """Stores any amount. It is not for use while recording."""

    def read(self, source: types_pb2.Range, into: NDArray[np.uint8]) -> None:
        """Fetches any amount. Refused while recording."""

    def free_cache(self) -> None: ...
    def begin_graph(self) -> None:
        """Collects commands instead of running them, and keeps what they use, until `end_graph`."""

    def graph_commands(self) -> list[Command]: ...
    def end_graph(self) -> None: ...
    def new_queue(self, request: queue_pb2.CreateQueueRequest) -> Queue: ...
    def enter(self, queue: Queue | None) -> None:
        """Sends this thread's commands to a queue, or to the default one, until `leave`."""

    def leave(self) -> None: ...
    def close(self) -> None: ...
    def __reduce__(self) -> NoReturn: ...

@final
class Resource:
    """A handle that is released on garbage collection. It keeps its context open."""

    def __new__(
        cls,
        session: Session,
        kind: Literal["buffer", "event", "graph", "image", "kernel", "program"],
    ) -> Self: ...
    @staticmethod
    def allocate(
        session: Session, data_type: int, shape: Sequence[int], content: NDArray[np.uint8] | None
    ) -> Resource:
        """A new buffer, of zeros or with this content. It is not part of a graph."""

    @staticmethod
    def share(session: Session, data_type: int, length: int) -> tuple[Resource, int]:
        """A buffer that this process maps too, and its address here. Only on Linux."""

    @property
    def session(self) -> Session: ...
    @property
    def shape(self) -> list[int]:
        """A buffer's, as it was allocated."""

    @property
    def handle(self) -> int:
        """The number for a command. A graph that is being recorded keeps the resource."""

    def keep_out_of_cache(self) -> None:
        """Says that freeing the buffer will not give its block to the context's cache."""

    def __reduce__(self) -> NoReturn: ...

@final
class View:
    """Which elements of a buffer an array stands for. Offsets and strides count elements."""

    def __new__(
        cls,
        buffer: Resource,
        data_type: int,
        shape: Sequence[int],
        offset: int = 0,
        strides: Sequence[int] | None = None,
    ) -> Self:
        """Without strides it is row-major."""

    def with_layout(
        self, shape: Sequence[int], offset: int, strides: Sequence[int] | None = None
    ) -> View: ...
    @property
    def buffer(self) -> Resource: ...
    @property
    def session(self) -> Session: ...
    @property
    def data_type(self) -> types_pb2.DataType: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def offset(self) -> int:
        """Of the element whose indices are all 0."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def size(self) -> int: ...
    def is_row_major(self) -> bool:
        """Whether it has no gaps, and C's order."""

    def span(self) -> types_pb2.Range:
        """From its lowest element to its highest."""

    def element(self) -> types_pb2.Element: ...
    def vector(self) -> types_pb2.Vector:
        """For one dimension."""

@disjoint_base
class Operand:
    """The base of `remgpu.Array`, and all that the routines know of it."""

    def __new__(cls, source: View | Operand) -> Self: ...
    @property
    def _view(self) -> View:
        """Starts to compute it, if that has been put off. The other three do not."""

    @property
    def _session(self) -> Session: ...
    @property
    def _shape(self) -> tuple[int, ...]: ...
    @property
    def _data_type(self) -> types_pb2.DataType: ...
    def __reduce__(self) -> NoReturn: ...

def dropin_environment(
    directory: str, devices: str | None, labels: Sequence[tuple[str, str]], wants_stats: bool
) -> list[tuple[str, str]]:
    """The variables that make a program load the drop-in libraries in `directory`. Linux only."""

def gather_headers(
    source: str, options: Sequence[str], given: Sequence[tuple[str, str]]
) -> tuple[str, list[str], list[tuple[str, str]]]:
    """The same three, with every header that is on this machine's disk among the last."""

def program_parts(program: int, given: Sequence[tuple[str, str]], binary: bytes) -> list[Command]:
    """The commands that add headers and a binary to a program."""

# Checks of operands. `name` is for their errors, and a `data_type` of None allows any.

def view_of(name: str, array: object, session: Session | None = None) -> View: ...
def element(
    name: str, array: object, session: Session, data_type: int | None = None
) -> types_pb2.Element: ...
def number(name: str, value: object) -> types_pb2.Number: ...
def scalar(
    name: str, value: object, session: Session, data_type: int | None
) -> types_pb2.Scalar: ...
def require_type(name: str, view: View, expected: int) -> None: ...
def require_blas_type(name: str, view: View, must_be_real: bool = False) -> None: ...

# The vector routines, as `remgpu.blas` describes them.

def axpy(x: Operand, y: Operand, a: object) -> None: ...
def copy(x: Operand, y: Operand) -> None: ...
def swap(x: Operand, y: Operand) -> None: ...
def scal(a: object, x: Operand) -> None: ...
def combine(x: Operand, y: Operand, out: Operand, divides: bool) -> None: ...
def rot(x: Operand, y: Operand, c: object, s: object) -> None: ...
def rotm(x: Operand, y: Operand, param: Operand | list[float]) -> None: ...
def dot(x: Operand, y: Operand, conjugate: bool, out: Operand | None) -> Any: ...
def reduce(
    routine: Literal["nrm2", "asum", "iamax", "iamin"], x: Operand, out: Operand | None
) -> Any:
    """It goes from the lowest element up, and an index counts from 1."""

# Operations on arrays, as the core's `array` module describes them. Axes count from 0.

_Term: TypeAlias = Operand | complex

def promote(a: int, b: int) -> int: ...
def apply(function: int, terms: Sequence[_Term]) -> Operand: ...
def update(function: int, x: Operand, other: _Term, allows: Callable[[int], None]) -> None:
    """`x = function(x, other)`. `allows` is asked about a result of another type, and may raise."""

def evaluate(x: Operand) -> None: ...
def convert(x: Operand, data_type: int) -> Operand: ...
def full(session: Session, shape: Sequence[int], value: complex, data_type: int) -> Operand: ...
def positions(session: Session, shape: Sequence[int], axis: int) -> Operand: ...
def assign(x: Operand, value: _Term) -> None: ...
def assign_where(x: Operand, mask: Operand, value: _Term) -> None: ...
def reduce_axes(x: Operand, reduction: int, axes: Sequence[int]) -> Operand: ...
def scan(x: Operand, reduction: int, axis: int) -> Operand: ...
def mean(x: Operand, axes: Sequence[int]) -> Operand: ...
def variance(x: Operand, axes: Sequence[int], correction: float) -> Operand: ...
def gather(x: Operand, indices: Sequence[Operand]) -> Operand: ...
def scatter(x: Operand, indices: Sequence[Operand], value: _Term) -> None: ...
def take(x: Operand, indices: Operand, axis: int, is_along: bool) -> Operand: ...
def nonzero(x: Operand) -> list[Operand]: ...
def concatenate(first: Operand, rest: Sequence[Operand], axis: int) -> Operand: ...
def sort(x: Operand, axis: int, is_descending: bool, count: int | None) -> list[Operand]:
    """The values and their indices: all, or the first `count`."""

def search_sorted(x: Operand, values: Operand, is_right: bool) -> Operand: ...
def unique(x: Operand) -> list[Operand]: ...
def matmul(a: Operand, b: Operand) -> Operand: ...
def solve(a: Operand, b: Operand) -> Operand: ...
def factorize(
    kind: Literal["cholesky", "lu", "qr", "svd", "svdvals", "eigh", "eigvalsh", "eig", "slogdet"],
    a: Operand,
    is_full: bool = False,
) -> list[Operand]: ...
def fourier_transform(x: Operand, axis: int, is_inverse: bool) -> Operand: ...

@final
class Generator:
    def __new__(cls, session: Session, seed: int) -> Self: ...
    def uniform(self, shape: Sequence[int], data_type: int) -> Operand: ...
    def normal(self, shape: Sequence[int], data_type: int) -> Operand: ...
    def integers(self, low: int, high: int, shape: Sequence[int], data_type: int) -> Operand: ...

@final
class CsrMatrix:
    def __new__(
        cls,
        shape: Sequence[int],
        row_starts: NDArray[np.uintp],
        columns: NDArray[np.uintp],
        values: Operand,
    ) -> Self: ...
    def matmul(self, dense: Operand) -> Operand: ...
    def diagonal(self) -> Operand: ...
    def conjugate_gradient(
        self,
        b: Operand,
        start: Operand | None,
        tolerances: tuple[float, float],
        max_iterations: int | None,
        preconditioner: Operand | None,
    ) -> tuple[Operand, int, float | None, graph_pb2.StopReason]:
        """The solution, the iterations, the residual's norm, and why it stopped."""
