//! Factorisations and Fourier transforms, which the host's libraries compute from packed copies.

use super::draft::Draft;
use super::view::{Array, View};
use super::{ArrayRoutines, Call, Op};
use crate::array::Class;
use crate::data_type::DataType;
use crate::error::{Result, error};
use crate::host_libraries::{Factorization, HostRoutine, HostTask};
use crate::memory::{Location, Region};
use crate::op::check::operands::{Access, Operands};
use crate::op::{Action, Range};

/// The type that holds real and complex numbers of the precision of `like`.
fn of_precision(like: DataType, is_complex: bool) -> DataType {
    match (Class::of(like), is_complex) {
        (Class::Single, false) => DataType::Float32,
        (Class::Single, true) => DataType::Complex64,
        (_, false) => DataType::Float64,
        (_, true) => DataType::Complex128,
    }
}

/// The extent of its last axis, or of one before that.
fn from_end(view: &View, back: usize) -> u64 {
    view.shape.iter().rev().nth(back).copied().unwrap_or(1)
}

impl ArrayRoutines<'_> {
    /// `results` are as the schema's `Factorization` lists them.
    pub fn factorize(
        self,
        kind: Factorization,
        a: &Array<'_>,
        b: Option<&Array<'_>>,
        results: &[Array<'_>],
    ) -> Result<Op> {
        use Factorization::*;
        let a = View::of("a", a)?;
        let own = a.data_type;
        if !DataType::BLAS.contains(&own) {
            let found = own;
            return Err(error!(
                TypeMismatch,
                "a is {found}, but must be float32, float64 or complex", found
            ));
        }
        let found = format!("{:?}", a.shape);
        let &[ref batch @ .., m, n] = &a.shape[..] else {
            return Err(error!(
                LengthMismatch,
                "a has the shape {found}, which is no matrix's", found
            ));
        };
        if m != n && !matches!(kind, Lu | Qr | Svd) {
            return Err(error!(
                LengthMismatch,
                "a has the shape {found}, but must be square", found
            ));
        }
        let b = b.map(|b| View::of("b", b)).transpose()?;
        if b.is_some() != (kind == Solve) {
            return Err(error!(InvalidValue, "b is given for Solve, and for nothing else"));
        }
        let results =
            results.iter().map(|array| View::of("a result", array)).collect::<Result<Vec<_>>>()?;
        let k = m.min(n);
        let extent =
            |result: usize, back| results.get(result).map_or(0, |view| from_end(view, back));
        let is_full = match kind {
            Qr => extent(0, 0) > k,
            Svd => extent(1, 0) > k || extent(2, 1) > k,
            _ => false,
        };
        let [left, right] = if is_full { [m, n] } else { [k, k] };
        let columns = b.as_ref().map_or(0, |b| from_end(b, 0));
        let real = own.real();
        let complex = of_precision(own, true);
        let mut wanted = match kind {
            Cholesky => vec![(own, vec![n, n])],
            Lu => vec![(own, vec![m, n]), (DataType::Int64, vec![m])],
            Solve => vec![(own, vec![n, columns])],
            Qr => vec![(own, vec![m, left]), (own, vec![left, n])],
            Svd => vec![(real, vec![k]), (own, vec![m, left]), (own, vec![right, n])],
            Eigh => vec![(real, vec![n]), (own, vec![n, n])],
            Eig => vec![(complex, vec![n]), (complex, vec![n, n])],
            LogDeterminant => vec![(own, vec![]), (real, vec![])],
        };
        if results.len() == 1 && matches!(kind, Svd | Eigh | Eig) {
            wanted.truncate(1);
        }
        let expected = wanted.len();
        let found = results.len();
        if found != expected {
            return Err(error!(
                LengthMismatch,
                "{kind:?} has {expected} results, not {found}", expected, found
            ));
        }
        let mut inputs = vec![(&a, own, a.shape.clone())];
        inputs.extend(b.as_ref().map(|b| (b, own, [batch, &[n, columns]].concat())));
        let outputs: Vec<_> = (results.iter().zip(wanted))
            .map(|(view, (data_type, shape))| (view, data_type, [batch, &shape].concat()))
            .collect();
        let routine = HostRoutine::Factorize { kind, rows: m, columns: n, is_full };
        self.on_host(routine, batch.iter().product(), &inputs, &outputs)
    }

    /// Along the last axis, and unscaled.
    pub fn fourier_transform(
        self,
        x: &Array<'_>,
        result: &Array<'_>,
        is_inverse: bool,
    ) -> Result<Op> {
        let x = View::of("x", x)?;
        let result = View::of("result", result)?;
        let found = result.data_type;
        if !found.is_complex() {
            return Err(error!(TypeMismatch, "result is {found}, but must be complex", found));
        }
        let routine = HostRoutine::Fourier { length: from_end(&x, 0), is_inverse };
        let batches = x.shape.iter().rev().skip(1).product();
        self.on_host(
            routine,
            batches,
            &[(&x, found, x.shape.clone())],
            &[(&result, found, x.shape.clone())],
        )
    }

    /// Each array comes with the type and the shape in which the routine has it.
    fn on_host(
        self,
        routine: HostRoutine,
        batches: u64,
        inputs: &[(&View, DataType, Vec<u64>)],
        outputs: &[(&View, DataType, Vec<u64>)],
    ) -> Result<Op> {
        let mut call = Call::new(self);
        let mut task = HostTask { routine, batches, inputs: Vec::new(), outputs: Vec::new() };
        for (view, data_type, shape) in inputs {
            let packed = call.temporary(*data_type, shape)?;
            copy(&mut call, view, &packed)?;
            task.inputs
                .extend(whole(&packed).map(Region::source).transpose()?.zip(Some(*data_type)));
        }
        let mut results = Vec::new();
        for (view, data_type, shape) in outputs {
            view.require_written_as(shape)?;
            let packed = call.temporary(*data_type, if shape.is_empty() { &[1] } else { shape })?;
            task.outputs
                .extend(whole(&packed).map(Region::destination).transpose()?.zip(Some(*data_type)));
            results.push((packed, view));
        }
        // The libraries allocate for themselves. This is never touched, and only counts for that.
        let workspace = call.buffer(Location::Host, DataType::Uint8, task.workspace_bytes())?;
        let mut operands = Operands::default();
        operands.hold("a workspace", &workspace.allocation, Access::Read)?;
        call.ops.push(operands.into_op(Action::OnHost(Box::new(task))));
        for (packed, view) in results {
            copy(&mut call, &packed, view)?;
        }
        Ok(call.finish())
    }
}

fn whole(temporary: &View) -> Option<Range<'_>> {
    temporary.buffer.as_ref().map(|buffer| Range { buffer, offset: 0, count: None })
}

fn copy(call: &mut Call<'_>, from: &View, to: &View) -> Result<()> {
    let draft = Draft::new(&to.shape)?;
    let value = draft.load_typed(from)?;
    if !to.data_type.is_complex() {
        value.real(from.name)?;
    }
    let parts = to.parts().into_iter().zip(value.convert(to.data_type).parts());
    let sinks = parts.map(|(part, value)| draft.store(&part, value)).collect::<Result<Vec<_>>>()?;
    draft.emit(call, &sinks, &[])
}
