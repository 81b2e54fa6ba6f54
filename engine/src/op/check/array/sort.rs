//! A stable merge sort. In each pass every element finds its place by a search of the run that
//! its own is merged with, so no thread waits for another.

use super::draft::Draft;
use super::view::{Array, View};
use super::{ArrayRoutines, Call, Op};
use crate::array::{Class, Function};
use crate::data_type::DataType;
use crate::error::{Result, error};

/// A view without its last axis, which is left to be indexed, and that axis's extent and stride.
fn rows_of(view: &View) -> (View, (u64, i64)) {
    let mut rows = view.clone();
    let last = view.shape.len() - 1;
    rows.shape[last] = 1;
    rows.strides[last] = 0;
    (rows, (view.shape[last], view.strides[last]))
}

impl ArrayRoutines<'_> {
    /// Sorts along the last axis, into `values` or `indices` or both.
    pub fn sort(
        self,
        x: &Array<'_>,
        values: Option<&Array<'_>>,
        indices: Option<&Array<'_>>,
        is_descending: bool,
    ) -> Result<Op> {
        let x = View::of("x", x)?;
        let values = values.map(|array| View::of("values", array)).transpose()?;
        let indices = indices.map(|array| View::of("indices", array)).transpose()?;
        let field = "values";
        let first = values.as_ref().or(indices.as_ref());
        let first =
            first.ok_or_else(|| error!(MissingField, "give values, indices or both", field))?;
        let last = x.shape.len() - 1;
        let mut kept = x.shape.clone();
        kept[last] = kept[last].min(rows_of(first).1.0);
        for output in values.iter().chain(&indices) {
            output.require_written_as(&kept)?;
            output.require_apart(&x)?;
        }
        if let (Some(values), Some(indices)) = (&values, &indices) {
            values.require_apart(indices)?;
        }

        let mut call = Call::new(self);
        let mut order = order(&mut call, &x, is_descending)?;
        order.shape[last] = kept[last];
        let draft = Draft::new(&kept)?;
        let index = draft.load(&order)?;
        let mut sinks = Vec::new();
        if let Some(indices) = &indices {
            sinks.push(draft.store(&indices.parts()[0], index)?);
        }
        if let Some(values) = &values {
            // Every element of `order` has only ever been 0 or a position along the axis.
            let (rows, (_, stride)) = rows_of(&x);
            let value = draft.load_at(&rows, index * draft.builder.integer(stride))?;
            sinks.push(draft.store(&values.parts()[0], value)?);
        }
        draft.emit(&mut call, &sinks, &[])?;
        Ok(call.finish())
    }
}

/// Adds the passes that find the positions of the elements in their order.
fn order(call: &mut Call<'_>, x: &View, is_descending: bool) -> Result<View> {
    let last = x.shape.len() - 1;
    let draft = Draft::new(&x.shape)?;
    let mut key = draft.load_typed(x)?.real("x")?.apply(Function::SortKey);
    if is_descending {
        key = key.apply(Function::Not);
    }
    let mut pair = || -> Result<_> {
        Ok([
            call.temporary(DataType::Uint64, &x.shape)?,
            call.temporary(DataType::Int64, &x.shape)?,
        ])
    };
    let mut from = pair()?;
    let mut to = pair()?;
    draft.emit(
        call,
        &[draft.store(&from[0], key)?, draft.store(&from[1], draft.index(last)?)?],
        &[],
    )?;
    let mut width = 1;
    while width < x.shape[last] && !x.is_empty() {
        merge(call, &from, &to, width.cast_signed())?;
        std::mem::swap(&mut from, &mut to);
        width *= 2;
    }
    let [_, positions] = from;
    Ok(positions)
}

/// Merges each two runs of keys, with their positions. Whatever the keys are, an element stays
/// within its two runs.
fn merge(call: &mut Call<'_>, from: &[View; 2], to: &[View; 2], width: i64) -> Result<()> {
    let draft = Draft::new(&from[0].shape)?;
    let integer = |value| draft.builder.integer(value);
    let (keys, (extent, stride)) = rows_of(&from[0]);
    let own = draft.index(draft.shape.len() - 1)?;
    let other_run = (own & integer(-width)).with(Function::Xor, integer(width));
    let range = [other_run, other_run + integer(width)]
        .map(|end| end.with(Function::Minimum, integer(extent.cast_signed())));
    // The later run's elements go after their equals.
    let is_later = other_run.is_below(own).seen_as(Class::Unsigned);
    let key = draft.load(&from[0])?;
    let searched = (extent.min(width.cast_unsigned()), stride);
    let before = draft.search(&keys, searched, range, key, is_later)? - range[0];
    let place = (own & integer(!width)) + before;
    let sinks = [
        draft.store_at(&rows_of(&to[0]).0, [key, place])?,
        draft.store_at(&rows_of(&to[1]).0, [draft.load(&from[1])?, place])?,
    ];
    draft.emit(call, &sinks, &[])
}
