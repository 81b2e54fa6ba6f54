//! An expression's outputs: checked, and turned into sinks.

use super::Call;
use super::draft::DraftSink;
use super::expression::Steps;
use super::reduce::{Combination, Reducing, pair};
use super::typed::Typed;
use super::view::{Array, View, row_major};
use crate::array::{Class, Function, Reducer, block_threads};
use crate::data_type::DataType;
use crate::description::Description;
use crate::error::{Result, error};

/// How values are combined.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Reduction {
    Sum,
    Product,
    Min,
    Max,
    ArgMin,
    ArgMax,
}

/// Where a step's values go, as the schema's `ArrayOutput` describes it.
#[allow(missing_docs)]
pub struct Output<'a> {
    pub array: Array<'a>,
    pub value: u64,
    pub reduction: Option<Reduction>,
    pub is_cumulative: bool,
    pub indices: &'a [u64],
}

impl Output<'_> {
    /// Whether each position writes its own element.
    pub(super) fn is_in_place(&self) -> bool {
        self.indices.is_empty() && (self.reduction.is_none() || self.is_cumulative)
    }
}

/// The outputs so far.
pub(super) struct Outputs<'a, 'b> {
    steps: &'b mut Steps<'a>,
    /// Whether each is reduced.
    axes: Vec<bool>,
    /// A thread that has a row to itself adds too many numbers for float32.
    sums_in_double: bool,
    written: Vec<View>,
    stores: Vec<DraftSink<'a>>,
    reductions: Vec<Combination<'a>>,
    scans: Vec<Combination<'a>>,
    scatters: bool,
}

impl<'a, 'b> Outputs<'a, 'b> {
    pub fn new(steps: &'b mut Steps<'a>, reduced: &[u64], device: &Description) -> Result<Self> {
        let mut axes = vec![reduced.is_empty(); steps.draft.shape.len()];
        for &axis in reduced {
            if std::mem::replace(&mut axes[steps.draft.axis(axis)?], true) {
                return Err(error!(InvalidValue, "axis {axis} is given twice", axis));
            }
        }
        Ok(Self {
            steps,
            axes,
            sums_in_double: block_threads(device) == 1 && device.supports_double,
            written: Vec::new(),
            stores: Vec::new(),
            reductions: Vec::new(),
            scans: Vec::new(),
            scatters: false,
        })
    }

    fn reducing(&self) -> Reducing<'_> {
        Reducing { draft: self.steps.draft, axes: &self.axes }
    }

    pub fn add(&mut self, output: &Output<'_>) -> Result<()> {
        let draft = self.steps.draft;
        let view = View::of("an output", &output.array)?;
        for (input, is_in_place) in &self.steps.read {
            if !(*is_in_place && output.is_in_place() && view.is_same_over(input, &draft.shape)) {
                view.require_apart(input)?;
            }
        }
        self.written.iter().try_for_each(|other| view.require_apart(other))?;
        self.written.push(view.clone());
        let mut value = self.steps.value(output.value)?;
        if view.data_type.is_complex() {
            value = value.convert(view.data_type);
        } else {
            value.real("the value for a real array")?;
        }
        match (output.reduction, output.is_cumulative, output.indices) {
            (None, false, []) => {
                view.require_written_as(&draft.shape)?;
                for (part, value) in view.parts().iter().zip(value.parts()) {
                    self.stores.push(draft.store(part, value)?);
                }
            }
            (None, false, indices) => {
                self.scatters = true;
                let parts = self.steps.indexed(&view, indices)?;
                for ((part, further), value) in parts.into_iter().zip(value.parts()) {
                    self.stores.push(draft.store_at(&part, [value, further])?);
                }
            }
            (Some(reduction), false, []) => {
                view.require_written_as(&self.reducing().extents(false))?;
                let combinations = self.combinations(reduction, value, &view)?;
                self.reductions.extend(combinations);
            }
            (Some(reduction), true, []) if self.reducing().extents(true).len() == 1 => {
                view.require_written_as(&draft.shape)?;
                let combinations = self.combinations(reduction, value, &view)?;
                self.scans.extend(combinations);
            }
            _ => {
                return Err(error!(
                    InvalidValue,
                    "a cumulative output needs a reduction along one axis, and a scatter can have none"
                ));
            }
        }
        Ok(())
    }

    fn combinations(
        &self,
        reduction: Reduction,
        value: Typed<'a>,
        to: &View,
    ) -> Result<Vec<Combination<'a>>> {
        let reduced = self.reducing().extents(true);
        let targets = to.parts();
        if !matches!(reduction, Reduction::Sum | Reduction::Product) {
            value.real("a value that is compared")?;
            if reduced.contains(&0) && !to.is_empty() {
                return Err(error!(InvalidValue, "{reduction:?} has no value for an empty axis"));
            }
        }
        let function = match reduction {
            Reduction::Product if value.data_type.is_complex() => {
                let values = [value.value.re, value.value.im];
                let reducer = Reducer::ComplexProduct;
                return Ok(vec![Combination { reducer, values, targets: pair(&targets) }]);
            }
            Reduction::ArgMin | Reduction::ArgMax => {
                let mut key = value.value.re.apply(Function::SortKey);
                if reduction == Reduction::ArgMin {
                    key = value.value.re.is_nan().select(key, key.apply(Function::Not));
                }
                let index =
                    self.steps.draft.counter(self.reducing().spread(&row_major(&reduced), true))?;
                let targets = [None, Some(to.clone())];
                return Ok(vec![Combination {
                    reducer: Reducer::Best,
                    values: [key, index],
                    targets,
                }]);
            }
            Reduction::Sum => Function::Add,
            Reduction::Product => Function::Multiply,
            Reduction::Min => Function::Minimum,
            Reduction::Max => Function::Maximum,
        };
        let fold = |(mut part, target): (crate::array::Value<'a>, View)| {
            if function == Function::Add && part.class == Class::Single && self.sums_in_double {
                part = part.convert(DataType::Float64);
            }
            Combination {
                reducer: Reducer::Fold(function),
                values: [part; 2],
                targets: [Some(target), None],
            }
        };
        Ok(value.parts().into_iter().zip(targets).map(fold).collect())
    }

    pub fn emit(&self, call: &mut Call<'_>) -> Result<()> {
        let draft = self.steps.draft;
        if self.scatters {
            // So that a bad index leaves the array as it was.
            draft.emit(call, &[], &self.steps.checks)?;
        }
        match (&self.stores[..], &self.reductions[..], &self.scans[..]) {
            (stores, [], []) => draft.emit(call, stores, &[]),
            (stores, reductions, []) => self.reducing().reduce(call, stores, reductions),
            ([], [], scans) => self.reducing().scan(call, scans),
            _ => Err(error!(InvalidValue, "all outputs must be cumulative, or none")),
        }
    }
}
