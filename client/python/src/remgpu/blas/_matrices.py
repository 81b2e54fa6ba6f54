"""Views as the matrix routines take them, and SciPy's flags as the protocol's."""

from typing import Any

from remgpu._array import Array
from remgpu._choices import choose
from remgpu._copying import assign, duplicate
from remgpu._failures import mismatched
from remgpu._operands import Coefficient, scalar, view_of
from remgpu._session import Shape
from remgpu._view import View
from remgpu.v1 import matrix_pb2 as pb
from remgpu.v1.command_pb2 import Command
from remgpu.v1.types_pb2 import Scalar

CONJUGATE_TRANSPOSE = 2
_OPERATIONS = {0: pb.OPERATION_NONE, 1: pb.OPERATION_TRANSPOSE, 2: pb.OPERATION_CONJUGATE_TRANSPOSE}


def operation(trans: int) -> pb.Operation:
    return choose("trans", trans, _OPERATIONS)


def fill(lower: bool) -> pb.FillMode:
    return pb.FILL_MODE_LOWER if lower else pb.FILL_MODE_UPPER


def side_of(side: int) -> pb.Side:
    return choose("side", side, {0: pb.SIDE_LEFT, 1: pb.SIDE_RIGHT})


def triangle(lower: bool, trans: int, diag: bool) -> dict[str, Any]:
    diagonal = pb.DIAGONAL_UNIT if diag else pb.DIAGONAL_NON_UNIT
    return {"fill": fill(lower), "operation": operation(trans), "diagonal": diagonal}


def matrix_shape(name: str, array: Array, trans: int = 0, may_be_batch: bool = False) -> Shape:
    """Its rows and columns, after `trans`."""
    shape = view_of(name, array).shape
    if len(shape) != 2 and not (may_be_batch and len(shape) == 3):
        wanted = "two or three" if may_be_batch else "two"
        raise mismatched(f"{name} must have {wanted} dimensions, not shape {shape}")
    return (shape[-1], shape[-2]) if trans else shape[-2:]


def _leading_dimension(lines: tuple[int, int], along: tuple[int, int]) -> int | None:
    """Each argument is an axis's extent and stride."""
    (count, step), (length, stride) = lines, along
    if length > 1 and stride != 1:
        return None
    if count <= 1:
        return max(length, 1)
    return step if step >= max(length, 1) else None


def _describe(view: View, may_be_column_major: bool) -> pb.Matrix | None:
    """None if BLAS has no layout for it."""
    *batch, rows, columns = view.axes()
    matrix = pb.Matrix(buffer=view.buffer.handle, rows=rows[0], columns=columns[0])
    if view.size == 0:
        return matrix
    batch_stride = batch[0][1] if batch and batch[0][0] > 1 else 0
    layout, step = pb.LAYOUT_ROW_MAJOR, _leading_dimension(rows, columns)
    if step is None and may_be_column_major:
        layout, step = pb.LAYOUT_COLUMN_MAJOR, _leading_dimension(columns, rows)
    if step is None or batch_stride < 0:
        return None
    matrix.offset, matrix.layout = view.offset, layout
    matrix.leading_dimension, matrix.batch_stride = step, batch_stride
    return matrix


class MatrixCall:
    """One routine's operands. Those that BLAS cannot address go through packed copies."""

    def __init__(self, first: Array, needs_one_layout: bool = False) -> None:
        self.session = first._view.session
        self._dtype = first.dtype
        self._may_be_column_major = not needs_one_layout
        # They must not be freed before the routine is queued.
        self._copies: list[View] = []
        self._written_back: list[tuple[View, View]] = []

    def or_zeros(self, given: Array | None, shape: Shape, beta: Coefficient) -> Array:
        if given is not None:
            return given
        zeros = Array(View.allocate(self.session, shape, self._dtype))
        # A graph allocates once, and would otherwise add to what its last iteration left.
        if isinstance(beta, Array) or beta != 0:
            zeros[...] = 0
        return zeros

    def scalar(self, name: str, value: Coefficient) -> Scalar:
        return scalar(name, value, self.session)

    def scalars(self, alpha: Coefficient, beta: Coefficient) -> dict[str, Any]:
        return {"alpha": self.scalar("alpha", alpha), "beta": self.scalar("beta", beta)}

    def matrix(self, name: str, array: Array, is_written: bool = False) -> pb.Matrix:
        view = view_of(name, array, self.session)
        while (matrix := _describe(view, self._may_be_column_major)) is None:
            view = duplicate(view)
            self._copies.append(view)
            if is_written:
                self._written_back.append((view, array._view))
        return matrix

    def output(self, name: str, array: Array, shape: Shape) -> pb.Matrix:
        if view_of(name, array).shape != shape:
            raise mismatched(f"{name} must have shape {shape}, not {array.shape}")
        return self.matrix(name, array, is_written=True)

    def send(self, **kind: Any) -> None:
        self.session.send(Command(**kind))
        for copy, original in self._written_back:
            assign(copy, original)
