//! Calls of libraries: packed copies of their arrays, and the memory that they work in.

use super::draft::Draft;
use super::reduce::{Combination, Reducing};
use super::typed::Typed;
use super::view::View;
use super::{ArrayRoutines, Call, Op};
use crate::array::{Function, Reducer};
use crate::data_type::DataType;
use crate::error::Result;
use crate::host_libraries::HostTask;
use crate::memory::{Buffer, Location, Region};
use crate::op::check::operands::{Access, Operands};
use crate::op::{Action, Range};
use crate::task::dense::Fill;
use crate::task::library::{Factorization, LibraryCall, LibraryRoutine};

/// Below these, the host is about as quick as a card, whose libraries then need not load.
const SHORTEST_SIDE: u64 = 128;
const FEWEST_POINTS: u64 = 1 << 16;
/// A card's library gets this, and a few times the size of what it works on at once.
const LEAST_WORKSPACE_BYTES: u64 = 16 << 20;

/// An operand, and the form in which a library has it.
pub(super) struct Packed {
    pub view: View,
    pub data_type: DataType,
    pub shape: Vec<u64>,
    /// It is column-major in its last two axes.
    pub is_matrix: bool,
    /// The part of a result that is not zero.
    pub triangle: Option<Fill>,
}

fn exchange_last<T>(axes: &mut [T]) {
    axes.swap(axes.len() - 2, axes.len() - 1);
}

impl Packed {
    /// Of a matrix.
    pub fn transpose(&mut self) -> Result<()> {
        self.view.strides = self.view.strides_over(&self.shape)?;
        exchange_last(&mut self.view.strides);
        exchange_last(&mut self.shape);
        self.view.shape.clone_from(&self.shape);
        Ok(())
    }

    fn temporary(&self, call: &mut Call<'_>) -> Result<View> {
        let mut stored = if self.shape.is_empty() { vec![1] } else { self.shape.clone() };
        if !self.is_matrix {
            return call.temporary(self.data_type, &stored);
        }
        exchange_last(&mut stored);
        let mut view = call.temporary(self.data_type, &stored)?;
        exchange_last(&mut view.shape);
        exchange_last(&mut view.strides);
        Ok(view)
    }
}

fn whole(temporary: &View) -> Range<'_> {
    let buffer = temporary.buffer.as_ref().expect("a temporary has a buffer");
    Range { buffer, offset: 0, count: None }
}

/// How many times an input's size a device's own library is given to work in, if it should be asked.
fn room_on_device(routine: LibraryRoutine, batches: u64) -> Option<u64> {
    match routine {
        LibraryRoutine::Fourier { length, .. } => {
            // cuFFT takes several times as much only for a length with a large prime factor.
            let is_smooth = [2, 3, 5, 7].iter().fold(length, |mut rest, &prime| {
                while rest > 1 && rest.is_multiple_of(prime) {
                    rest /= prime;
                }
                rest
            }) == 1;
            (length > 1 && length * batches >= FEWEST_POINTS)
                .then_some(batches * if is_smooth { 1 } else { 8 })
        }
        LibraryRoutine::Factorize {
            kind: Factorization::Eig | Factorization::LogDeterminant,
            ..
        } => None,
        LibraryRoutine::Factorize { rows, columns, is_full, .. } => {
            // Parts of cuSOLVER count elements in 32 bits.
            let largest = rows.saturating_mul(if is_full { rows.max(columns) } else { columns });
            (rows.min(columns) >= SHORTEST_SIDE && largest < 1 << 30).then_some(6)
        }
    }
}

impl ArrayRoutines<'_> {
    /// The outputs have been checked against their shapes.
    pub(super) fn by_library(
        self,
        routine: LibraryRoutine,
        batches: u64,
        inputs: &[Packed],
        outputs: &[Packed],
    ) -> Result<Op> {
        let mut call = Call::new(self);
        let mut task =
            HostTask { routine, batches, inputs: Vec::new(), outputs: Vec::new(), on_device: None };
        let mut copies = Vec::new();
        for input in inputs {
            let packed = input.temporary(&mut call)?;
            copy(&mut call, &input.view, &packed, None)?;
            task.inputs.push((Region::source(whole(&packed))?, input.data_type));
            copies.push(packed);
        }
        for output in outputs {
            let packed = output.temporary(&mut call)?;
            task.outputs.push((Region::destination(whole(&packed))?, output.data_type));
            copies.push(packed);
        }
        let mut operands = Operands::default();
        let may_ask = self.device.capabilities.has_solvers && !copies.iter().any(View::is_empty);
        if let Some(factor) = room_on_device(routine, batches).filter(|_| may_ask) {
            let array_bytes: Vec<_> =
                copies.iter().map(|packed| whole(packed).buffer.size_bytes() / batches).collect();
            let workspace_bytes =
                array_bytes[0].saturating_mul(factor).saturating_add(LEAST_WORKSPACE_BYTES);
            let workspace = call.temporary(DataType::Uint8, &[workspace_bytes])?;
            for packed in copies.iter().chain([&workspace]) {
                operands.hold(packed.name, &whole(packed).buffer.allocation, Access::Write)?;
            }
            let is_finite = Region::source(whole(&is_all_finite(&mut call, &copies[0])?))?;
            let data_type = inputs[0].data_type;
            task.on_device = Some((
                LibraryCall { routine, data_type, batches, array_bytes, workspace_bytes },
                is_finite,
            ));
        }
        // The host's libraries allocate for themselves. This is never touched, and only counts for that.
        let counted =
            Buffer::new(self.account, Location::Host, DataType::Uint8, &[task.workspace_bytes()])?;
        operands.hold("a workspace", &counted.allocation, Access::Read)?;
        call.ops.push(operands.into_op(Action::OnHost(Box::new(task))));
        for (packed, output) in copies[inputs.len()..].iter().zip(outputs) {
            copy(&mut call, packed, &output.view, output.triangle)?;
        }
        Ok(call.finish())
    }
}

/// A bool. An iteration on NaN may never end, and nothing can stop a card's.
fn is_all_finite(call: &mut Call<'_>, array: &View) -> Result<View> {
    let answer = call.temporary(DataType::Bool, &[1])?;
    let draft = Draft::new(&array.shape)?;
    let each = Typed::apply(Function::IsFinite, &[draft.load_typed(array)?])?.value.re;
    let all = Combination {
        reducer: Reducer::Fold(Function::Minimum),
        values: [each; 2],
        targets: [Some(answer.clone()), None],
    };
    Reducing { draft: &draft, axes: &vec![true; array.shape.len()] }.reduce(call, &[], &[all])?;
    Ok(answer)
}

/// With a triangle, `from` is a matrix, and what lies outside that becomes 0.
fn copy(call: &mut Call<'_>, from: &View, to: &View, triangle: Option<Fill>) -> Result<()> {
    let draft = Draft::new(if triangle.is_some() { &from.shape } else { &to.shape })?;
    let mut value = draft.load_typed(from)?;
    if !to.data_type.is_complex() {
        value.real(from.name)?;
    }
    if let Some(fill) = triangle {
        let row = draft.index(from.shape.len() - 2)?;
        let column = draft.index(from.shape.len() - 1)?;
        let is_outside =
            if fill == Fill::Lower { row.is_below(column) } else { column.is_below(row) };
        value.value = value.value.map(|part| is_outside.select(part.like(0.0), part));
    }
    let parts = to.parts().into_iter().zip(value.convert(to.data_type).parts());
    let sinks = parts.map(|(part, value)| draft.store(&part, value)).collect::<Result<Vec<_>>>()?;
    draft.emit(call, &sinks, &[])
}
