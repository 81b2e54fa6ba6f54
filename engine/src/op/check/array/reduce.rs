//! Reductions and scans. A long one is cut into chunks, whose results a further pass combines.

use super::Call;
use super::draft::{Draft, DraftPlace, DraftSink};
use super::view::{View, row_major};
use crate::array::{Class, Division, Reducer, SinkKind, Value, block_threads};
use crate::data_type::DataType;
use crate::error::Result;

/// Values to combine, and the real array for each word of the result.
pub(super) struct Combination<'a> {
    pub reducer: Reducer,
    pub values: [Value<'a>; 2],
    pub targets: [Option<View>; 2],
}

impl Combination<'_> {
    fn words(&self) -> usize {
        if matches!(self.reducer, Reducer::Fold(_)) { 1 } else { 2 }
    }
}

/// A draft, and which of its axes are combined.
pub(super) struct Reducing<'a> {
    pub draft: &'a Draft,
    pub axes: &'a [bool],
}

impl Reducing<'_> {
    pub fn extents(&self, of_reduced: bool) -> Vec<u64> {
        let axes = self.draft.shape.iter().zip(self.axes);
        axes.filter(|&(_, &is_reduced)| is_reduced == of_reduced)
            .map(|(&extent, _)| extent)
            .collect()
    }

    /// Strides along the reduced axes or along the kept ones, with 0 along the others.
    pub fn spread(&self, strides: &[i64], of_reduced: bool) -> Vec<i64> {
        let mut given = strides.iter().copied();
        let stride =
            |&is_reduced: &bool| (is_reduced == of_reduced).then(|| given.next()).flatten();
        self.axes.iter().map(stride).map(Option::unwrap_or_default).collect()
    }

    fn sizes(&self) -> [u64; 2] {
        [false, true].map(|of_reduced| self.extents(of_reduced).iter().product())
    }

    /// The place of a view over the kept axes.
    fn place(&self, view: &View, chunk_stride: i64) -> Result<usize> {
        let strides = self.spread(&view.strides_over(&self.extents(false))?, false);
        let view = view.clone();
        Ok(self.draft.add_place(DraftPlace { view, strides, chunk_stride, step: 0, visits: 1.0 }))
    }

    /// The place of an array of partial results, this many chunks on.
    fn chunk_place(&self, partials: &View, shift: i64) -> Result<usize> {
        let (first, mut rest) = partials.split(1)?;
        let (_, stride) = first[0];
        rest.offset += shift * stride;
        self.place(&rest, stride)
    }

    /// Adds a pass that also does the `stores`, and any that merge its chunks.
    pub fn reduce(
        &self,
        call: &mut Call<'_>,
        stores: &[DraftSink<'_>],
        all: &[Combination<'_>],
    ) -> Result<()> {
        let [count, length] = self.sizes();
        let last = self.draft.shape.iter().rposition(|&extent| extent != 1);
        let is_along = last.is_none_or(|axis| self.axes[axis]);
        let threads = block_threads(call.routines.device);
        let division = Division::reduction(threads, count.max(1), length, is_along);
        if division.chunks(length) > 1 && count > 0 {
            let partials = self.reduce_chunks(call, stores, all, division)?;
            let merge = Draft::new(&partials[0][0].shape)?;
            let merged = reload(&merge, all, &partials, |own, _| own.targets.clone())?;
            return Reducing { draft: &merge, axes: &first_axis(&merge) }.reduce(
                call,
                &[],
                &merged,
            );
        }
        let mut sinks = stores.to_vec();
        for Combination { reducer, values, targets } in all {
            let targets = places(targets, |view| self.place(view, 0))?;
            sinks.push(DraftSink { kind: SinkKind::Reduce(*reducer), values: *values, targets });
        }
        self.draft.emit_divided(call, &sinks, &[], Some((self.axes, division)))
    }

    /// For each combination, an array for each word, by chunk and then by kept position.
    fn reduce_chunks(
        &self,
        call: &mut Call<'_>,
        stores: &[DraftSink<'_>],
        all: &[Combination<'_>],
        division: Division,
    ) -> Result<Vec<Vec<View>>> {
        let [count, length] = self.sizes();
        let shape = [vec![division.chunks(length)], self.extents(false)].concat();
        let each = shape[0] * count;
        let words: usize = all.iter().map(Combination::words).sum();
        let room = call.temporary(DataType::Uint64, &[words as u64 * each])?;
        let mut starts = (0..).map(|number| number * each.cast_signed());
        let mut sinks = stores.to_vec();
        let mut partials = Vec::new();
        for combination in all {
            let class = combination.values[0].class;
            let part = |start: i64| View {
                data_type: class.data_type(),
                offset: if class == Class::Single { 2 * start } else { start },
                strides: row_major(&shape),
                shape: shape.clone(),
                ..room.clone()
            };
            let parts: Vec<_> = starts.by_ref().take(combination.words()).map(part).collect();
            sinks.push(DraftSink {
                kind: SinkKind::Reduce(combination.reducer),
                values: combination.values,
                targets: places(&pair(&parts), |view| self.chunk_place(view, 0))?,
            });
            partials.push(parts);
        }
        self.draft.emit_divided(call, &sinks, &[], Some((self.axes, division)))?;
        Ok(partials)
    }

    /// Adds the passes that store each result so far. The targets have the draft's shape.
    pub fn scan(&self, call: &mut Call<'_>, all: &[Combination<'_>]) -> Result<()> {
        let [count, length] = self.sizes();
        let division = Division::scan(block_threads(call.routines.device), count, length);
        let mut partials = Vec::new();
        if division.chunks(length) > 1 && count > 0 {
            partials = self.reduce_chunks(call, &[], all, division)?;
            let totals = Draft::new(&partials[0][0].shape)?;
            let in_place = reload(&totals, all, &partials, |_, parts| pair(parts))?;
            Reducing { draft: &totals, axes: &first_axis(&totals) }.scan(call, &in_place)?;
        }
        let mut sinks = Vec::new();
        for (number, Combination { reducer, values, targets }) in all.iter().enumerate() {
            // The first chunk, whose seed would lie before the array, takes none.
            let seeds = match partials.get(number) {
                Some(parts) => {
                    let first = self.chunk_place(&parts[0], -1)?;
                    Some([
                        first,
                        parts.get(1).map_or(Ok(first), |part| self.chunk_place(part, -1))?,
                    ])
                }
                None => None,
            };
            let targets = places(targets, |view| self.draft.place(view))?;
            sinks.push(DraftSink {
                kind: SinkKind::Scan(*reducer, seeds),
                values: *values,
                targets,
            });
        }
        self.draft.emit_divided(call, &sinks, &[], Some((self.axes, division)))
    }
}

/// One or two views, as a sink's targets.
pub(super) fn pair(parts: &[View]) -> [Option<View>; 2] {
    [0, 1].map(|number| parts.get(number).cloned())
}

fn places(
    views: &[Option<View>; 2],
    place: impl Fn(&View) -> Result<usize>,
) -> Result<[Option<usize>; 2]> {
    let [first, second] = views.each_ref().map(|view| view.as_ref().map(&place).transpose());
    Ok([first?, second?])
}

fn first_axis(draft: &Draft) -> Vec<bool> {
    (0..draft.shape.len()).map(|axis| axis == 0).collect()
}

/// The same combinations, of their partial results.
fn reload<'a>(
    draft: &'a Draft,
    all: &[Combination<'_>],
    partials: &[Vec<View>],
    targets: impl Fn(&Combination<'_>, &[View]) -> [Option<View>; 2],
) -> Result<Vec<Combination<'a>>> {
    let again = |(own, parts): (&Combination<'_>, &Vec<View>)| {
        let first = draft.load(&parts[0])?;
        let second = parts.get(1).map_or(Ok(first), |part| draft.load(part))?;
        Ok(Combination {
            reducer: own.reducer,
            values: [first, second],
            targets: targets(own, parts),
        })
    };
    all.iter().zip(partials).map(again).collect()
}
