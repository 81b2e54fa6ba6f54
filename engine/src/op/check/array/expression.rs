//! An expression's steps: checked, and turned into a draft's values.

use super::draft::Draft;
use super::outputs::{Output, Outputs};
use super::plans::{Signature, agrees};
use super::typed::Typed;
use super::view::{Array, View, common_shape};
use super::{ArrayRoutines, Call, Op};
use crate::array::{Class, Code, FAULT_WORDS, Function, Value, load};
use crate::data_type::DataType;
use crate::error::{Error, Result, error};
use crate::task::to_usize;

/// One value at each position, as the schema's `ArrayStep` describes it. A `u64` that is no axis
/// or length names an earlier step.
#[allow(missing_docs)]
pub enum Step<'a> {
    Load(Array<'a>),
    Literal(DataType, Vec<u8>),
    Index {
        axis: u64,
    },
    Apply(Function, &'a [u64]),
    Convert(u64, DataType),
    Gather(Array<'a>, &'a [u64]),
    Search {
        sorted: Array<'a>,
        value: u64,
        right: bool,
    },
    SparseProduct {
        row: [u64; 2],
        columns: Array<'a>,
        values: Array<'a>,
        dense: Array<'a>,
        longest_row: u64,
    },
}

/// What to compute at each position of a shape, and where it goes.
#[allow(missing_docs)]
pub struct Expression<'a> {
    pub steps: Vec<Step<'a>>,
    pub outputs: Vec<Output<'a>>,
    /// If empty, what the loaded arrays and the plainly stored ones broadcast to.
    pub shape: &'a [u64],
    /// Those that outputs reduce. If empty, all.
    pub axes: &'a [u64],
}

impl Expression<'_> {
    fn whole_shape(&self) -> Vec<u64> {
        if !self.shape.is_empty() {
            return self.shape.into();
        }
        let loaded = self.steps.iter().filter_map(|step| match step {
            Step::Load(array) => Some(array),
            _ => None,
        });
        let stored =
            self.outputs.iter().filter(|output| output.is_in_place()).map(|output| &output.array);
        loaded.chain(stored).fold(vec![1], |shape, array| {
            common_shape(
                &shape,
                if array.shape.is_empty() { array.buffer.shape() } else { array.shape },
            )
        })
    }
}

impl ArrayRoutines<'_> {
    #[allow(missing_docs)]
    pub fn evaluate(self, expression: &Expression<'_>) -> Result<Op> {
        let signature = Signature::of(expression, self.device);
        let Some(recalled) = signature.recall() else {
            return self.check(expression).inspect(|op| signature.remember(op));
        };
        // This makes every test and fuzz run a test of the signature.
        debug_assert!(agrees(&recalled, &self.check(expression)), "a remembered plan is wrong");
        Ok(recalled)
    }

    fn check(self, expression: &Expression<'_>) -> Result<Op> {
        let draft = Draft::new(&expression.whole_shape())?;
        let mut steps =
            Steps { draft: &draft, values: Vec::new(), read: Vec::new(), checks: Vec::new() };
        for (number, step) in expression.steps.iter().enumerate() {
            let value = steps.lower(step).map_err(|error| within("steps", number, error))?;
            steps.values.push(value);
        }
        let mut outputs = Outputs::new(&mut steps, expression.axes, self.device)?;
        for (number, output) in expression.outputs.iter().enumerate() {
            outputs.add(output).map_err(|error| within("outputs", number, error))?;
        }
        let mut call = Call::new(self);
        outputs.emit(&mut call)?;
        Ok(call.finish())
    }
}

fn within(list: &str, number: usize, error: Error) -> Error {
    Error { message: format!("{list}[{number}]: {error}"), ..error }
}

/// The steps so far.
pub(super) struct Steps<'a> {
    pub draft: &'a Draft,
    pub values: Vec<Typed<'a>>,
    /// Each array, and whether it is read only at the position itself.
    pub read: Vec<(View, bool)>,
    /// The indices that have been bounded.
    pub checks: Vec<Value<'a>>,
}

impl<'a> Steps<'a> {
    pub fn value(&self, step: u64) -> Result<Typed<'a>> {
        let count = self.values.len();
        let found = self.values.get(to_usize(step)).copied();
        found.ok_or_else(|| {
            error!(InvalidValue, "it names step {step}, and only {count} come before", step)
        })
    }

    fn input(&mut self, name: &'static str, array: &Array<'_>, is_in_place: bool) -> Result<View> {
        let view = View::of(name, array)?;
        self.read.push((view.clone(), is_in_place));
        Ok(view)
    }

    fn lower(&mut self, step: &Step<'_>) -> Result<Typed<'a>> {
        let draft = self.draft;
        match step {
            Step::Load(array) => draft.load_typed(&self.input("an input", array, true)?),
            Step::Literal(data_type, bytes) => self.literal(*data_type, bytes),
            &Step::Index { axis } => {
                Ok(Typed::of(DataType::Int64, &[draft.index(draft.axis(axis)?)?]))
            }
            Step::Apply(function, arguments) => {
                let arguments = arguments.iter().map(|&step| self.value(step));
                Typed::apply(*function, &arguments.collect::<Result<Vec<_>>>()?)
            }
            &Step::Convert(value, to) => Ok(self.value(value)?.convert(to)),
            Step::Gather(array, indices) => {
                let view = self.input("a gathered array", array, false)?;
                let parts = self.indexed(&view, indices)?;
                let parts = parts.iter().map(|(part, further)| draft.load_at(part, *further));
                Ok(Typed::of(view.data_type, &parts.collect::<Result<Vec<_>>>()?))
            }
            Step::Search { sorted, value, right } => {
                let view = self.input("the sorted array", sorted, false)?;
                let value = self.value(*value)?.require("the value", view.data_type)?;
                let key = value.real("the value")?.apply(Function::SortKey);
                let (first, rest) = view.split(1)?;
                let range = [0, first[0].0.cast_signed()].map(|end| draft.builder.integer(end));
                let is_right = draft.builder.constant(Class::Unsigned, (*right).into());
                Ok(Typed::of(
                    DataType::Int64,
                    &[draft.search(&rest, first[0], range, key, is_right)?],
                ))
            }
            Step::SparseProduct { row, columns, values, dense, longest_row } => {
                let columns = self.input("columns", columns, false)?;
                let values = self.input("values", values, false)?;
                let dense = self.input("dense", dense, false)?;
                self.sparse_product(*row, [columns, values, dense], *longest_row)
            }
        }
    }

    fn literal(&self, data_type: DataType, bytes: &[u8]) -> Result<Typed<'a>> {
        let expected = data_type.size();
        let found = bytes.len() as u64;
        if found != expected {
            return Err(error!(
                LengthMismatch,
                "a {data_type} value has {expected} bytes, not {found}", expected, found
            ));
        }
        let part = |bytes: &[u8]| {
            let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            self.draft.builder.constant(Class::of(data_type), load(data_type.real(), bits))
        };
        let parts: Vec<_> = bytes.chunks(to_usize(data_type.real().size())).map(part).collect();
        Ok(Typed::of(data_type, &parts))
    }

    /// `index` if it is below `limit`, and otherwise 0 and an error that shows `shown`.
    fn bound(&mut self, index: Value<'a>, limit: u64, shown: Value<'a>) -> Value<'a> {
        let builder = &self.draft.builder;
        let pair = self.checks.len() % (FAULT_WORDS.len() / 2);
        let arguments = [index, builder.integer(limit.cast_signed()), shown];
        self.checks.push(builder.add(Code::Bound(pair), Class::Signed, &arguments));
        self.checks[self.checks.len() - 1]
    }

    /// For each part of an array: what is at index 0 of its first axes, and how much further on the
    /// `indices` are. That is always inside it.
    pub fn indexed(&mut self, view: &View, indices: &[u64]) -> Result<Vec<(View, Value<'a>)>> {
        let builder = &self.draft.builder;
        let (axes, rest) = view.split(indices.len())?;
        let mut further = builder.integer(0);
        for (axis, (&step, (size, stride))) in indices.iter().zip(axes).enumerate() {
            if size == 0 && !self.draft.shape.contains(&0) {
                return Err(error!(
                    OutOfBounds,
                    "axis {axis} is empty, so every index is out of bounds", size
                ));
            }
            let given = self.value(step)?.integer("an index")?;
            let from_end = given + builder.integer(size.cast_signed()).seen_as(given.class);
            let index = given.is_below(given.like(0.0)).select(from_end, given);
            further = further + self.bound(index, size, given) * builder.integer(stride);
        }
        if view.data_type.is_complex() {
            further = further + further;
        }
        Ok(rest.parts().into_iter().map(|part| (part, further)).collect())
    }

    fn sparse_product(
        &mut self,
        row: [u64; 2],
        arrays: [View; 3],
        longest_row: u64,
    ) -> Result<Typed<'a>> {
        let [columns, values, dense] = arrays;
        let draft = self.draft;
        let data_type = values.data_type;
        let is_integer =
            columns.data_type != DataType::Bool && !Class::of(columns.data_type).is_float();
        if !is_integer || dense.data_type != data_type {
            let found = format!("{}, {data_type} and {}", columns.data_type, dense.data_type);
            return Err(error!(
                TypeMismatch,
                "columns must be integers, and values and dense of one type; they are {found}",
                found
            ));
        }
        let (&[entries], true) = (&columns.shape[..], columns.shape == values.shape) else {
            let found = format!("{:?} and {:?}", columns.shape, values.shape);
            return Err(error!(
                LengthMismatch,
                "columns and values must be vectors of one length, not of the shapes {found}",
                found
            ));
        };
        let longest_row = longest_row.min(entries);
        let start = self.value(row[0])?.integer("the start")?;
        let end = self.value(row[1])?.integer("the end")?;
        let start = self.bound(start, entries + 1, start);
        let length = self.bound(end, entries + 1, end) - start;
        let end = start + self.bound(length, longest_row + 1, length);

        let limit = draft.builder.integer(dense.shape[0].cast_signed());
        let product = |values: &View, dense: &View| -> Result<_> {
            let mut places = [0; 3];
            for (place, view) in places.iter_mut().zip([&columns, values, dense]) {
                let (first, rest) = view.split(1)?;
                *place = draft.indexed_place(&rest, first[0].1, longest_row as f64)?;
            }
            Ok(draft.builder.add(
                Code::RowProduct(places),
                Class::of(data_type),
                &[start, end, limit],
            ))
        };
        let parts = match (&values.parts()[..], &dense.parts()[..]) {
            ([a, b], [c, d]) => {
                vec![product(a, c)? - product(b, d)?, product(a, d)? + product(b, c)?]
            }
            _ => vec![product(&values, &dense)?.convert(data_type)],
        };
        Ok(Typed::of(data_type, &parts))
    }
}

impl Draft {
    pub fn axis(&self, axis: u64) -> Result<usize> {
        let dimensions = self.shape.len();
        if to_usize(axis) >= dimensions {
            return Err(error!(
                InvalidValue,
                "there is no axis {axis} in {dimensions} dimensions", axis, dimensions
            ));
        }
        Ok(to_usize(axis))
    }

    pub fn load_typed(&self, view: &View) -> Result<Typed<'_>> {
        let parts = view.parts().iter().map(|part| self.load(part)).collect::<Result<Vec<_>>>()?;
        Ok(Typed::of(view.data_type, &parts))
    }

    /// Where a sort key belongs within `range` of a further axis of `view`, whose extent and stride
    /// are given. The caller has kept the range inside that axis, and so is the result.
    pub fn search<'a>(
        &'a self,
        view: &View,
        (extent, stride): (u64, i64),
        [start, end]: [Value<'a>; 2],
        key: Value<'a>,
        is_right: Value<'a>,
    ) -> Result<Value<'a>> {
        let place = self.indexed_place(view, stride, (extent as f64 + 1.0).log2())?;
        let sought = key + is_right;
        let found =
            self.builder.add(Code::Search(place), Class::of(view.data_type), &[start, end, sought]);
        // No key is above the largest.
        Ok(sought.is_below(key).select(end, found).seen_as(Class::Signed))
    }
}
