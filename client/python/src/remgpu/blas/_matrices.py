"""Views as the matrix routines take them, and SciPy's flags as the protocol's."""

from typing import Any, Generic

import numpy as np

from remgpu._choices import choose
from remgpu._copying import assign, duplicate, store
from remgpu._core import Operand, View, require_blas_type, require_type, scalar, view_of
from remgpu._dtypes import WIRE_TYPES, real_part
from remgpu._failures import mismatched
from remgpu._operands import AnArray, Coefficient, zeros_beside
from remgpu._view import Shape, axes
from remgpu.v1 import matrix_pb2 as pb
from remgpu.v1.command_pb2 import Command
from remgpu.v1.types_pb2 import Scalar, Vector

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


def matrix_shape(name: str, array: Operand, trans: int = 0, may_be_batch: bool = False) -> Shape:
    """Its rows and columns, after `trans`."""
    shape = view_of(name, array).shape
    if len(shape) != 2 and not (may_be_batch and len(shape) == 3):
        wanted = "two or three" if may_be_batch else "two"
        raise mismatched(f"{name} must have {wanted} dimensions, not shape {shape}")
    return (shape[-1], shape[-2]) if trans else shape[-2:]


def _leading_dimension(lines: tuple[int, int], along: tuple[int, int]) -> int | None:
    """Each argument is an axis's extent and stride."""
    count, step = lines
    length, stride = along
    if length > 1 and stride != 1:
        return None
    if count <= 1:
        return max(length, 1)
    return step if step >= max(length, 1) else None


def _describe(view: View, may_be_column_major: bool) -> pb.Matrix | None:
    """None if BLAS has no layout for it."""
    *batch, rows, columns = axes(view)
    matrix = pb.Matrix(buffer=view.buffer.handle, rows=rows[0], columns=columns[0])
    if view.size == 0:
        return matrix
    batch_stride = batch[0][1] if batch and batch[0][0] > 1 else 0
    layout = pb.LAYOUT_ROW_MAJOR
    step = _leading_dimension(rows, columns)
    if step is None and may_be_column_major:
        layout = pb.LAYOUT_COLUMN_MAJOR
        step = _leading_dimension(columns, rows)
    if step is None or batch_stride < 0:
        return None
    matrix.offset = view.offset
    matrix.layout = layout
    matrix.leading_dimension = step
    matrix.batch_stride = batch_stride
    return matrix


class MatrixCall(Generic[AnArray]):
    """One routine's operands, of the first one's dtype.

    Those that BLAS cannot address go through packed copies.
    """

    def __init__(
        self, name: str, first: AnArray, needs_one_layout: bool = False, is_mixed: bool = False
    ) -> None:
        """With `is_mixed`, the caller checks the dtypes of the first operand and the output."""
        self._first = first
        self._view = view_of(name, first)
        self._is_mixed = is_mixed
        if not is_mixed:
            require_blas_type(name, self._view)
        self.session = self._view.session
        self._may_be_column_major = not needs_one_layout
        # They must not be freed before the routine is queued.
        self._copies: list[View] = []
        self._written_back: list[tuple[View, View]] = []

    def or_zeros(self, given: AnArray | None, shape: Shape, beta: Coefficient) -> AnArray:
        if given is not None:
            return given
        zeros = zeros_beside("the first operand", self._first, shape)
        # A graph allocates once, and would otherwise add to what its last iteration left.
        if isinstance(beta, Operand) or beta != 0:
            store(np.zeros((), self._view.dtype), zeros._view)
        return zeros

    def scalar(self, name: str, value: Coefficient, is_real: bool = False) -> Scalar:
        expected = WIRE_TYPES[real_part(self._view.dtype)] if is_real else self._view.data_type
        return scalar(name, value, self.session, None if self._is_mixed else expected)

    def scalars(
        self, alpha: Coefficient, beta: Coefficient, are_real: bool = False
    ) -> dict[str, Any]:
        return {
            "alpha": self.scalar("alpha", alpha, are_real),
            "beta": self.scalar("beta", beta, are_real),
        }

    def vector(self, name: str, array: Operand, length: int) -> Vector:
        view = view_of(name, array, self.session)
        if view.shape != (length,):
            raise mismatched(f"{name} must have shape {(length,)}, not {view.shape}")
        require_type(name, view, self._view.data_type)
        return view.vector()

    def matrix(self, name: str, array: Operand, is_written: bool = False) -> pb.Matrix:
        view = view_of(name, array, self.session)
        if not (is_written and self._is_mixed):
            require_type(name, view, self._view.data_type)
        while (matrix := _describe(view, self._may_be_column_major)) is None:
            view = duplicate(view)
            self._copies.append(view)
            if is_written:
                self._written_back.append((view, array._view))
        return matrix

    def output(self, name: str, array: Operand, shape: Shape) -> pb.Matrix:
        found = view_of(name, array).shape
        if found != shape:
            raise mismatched(f"{name} must have shape {shape}, not {found}")
        return self.matrix(name, array, is_written=True)

    def send(self, **kind: Any) -> None:
        self.session.send(Command(**kind))
        for copy, original in self._written_back:
            assign(copy, original)
