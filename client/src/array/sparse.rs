//! Sparse matrices in compressed rows.

use super::node::{Kind, Node};
use super::{Array, DataType, SearchSide, context_of, invalid, misshapen, promote};
use crate::{Context, Result};

/// One thread multiplies a row. So one that is much longer than the mean is cut into pieces of at
/// least this many entries, whose sums a further product adds.
const SHORTEST_PIECE: usize = 32;

/// A sparse matrix on a device. Its structure cannot be changed.
#[derive(Debug, Clone)]
pub struct CsrMatrix {
    shape: [usize; 2],
    values: Array,
    /// The first has the matrix's own columns and values. Each later one adds up the rows of the one
    /// before it.
    stages: Vec<Stage>,
    row_starts: Array,
}

#[derive(Debug, Clone)]
struct Stage {
    starts: Array,
    columns: Array,
    longest_row: usize,
}

/// As int32 if they all fit, since a product's time goes on reading them.
async fn upload(queue: &Context, numbers: &[usize]) -> Result<Array> {
    let shape = [numbers.len()];
    match numbers.iter().map(|&number| i32::try_from(number).ok()).collect::<Option<Vec<_>>>() {
        Some(narrow) => queue.array(&narrow, &shape).await,
        None => {
            queue
                .array(&numbers.iter().map(|&number| number as u64).collect::<Vec<_>>(), &shape)
                .await
        }
    }
}

fn check_structure([rows, width]: [usize; 2], starts: &[usize], columns: &[usize]) -> Result<()> {
    let entries = columns.len();
    if starts.len().checked_sub(1) != Some(rows) {
        return Err(misshapen(format!(
            "{rows} rows need one more row start, not {}",
            starts.len()
        )));
    }
    if starts[0] != 0 || starts[rows] != entries {
        return Err(invalid(format!(
            "row starts must go from 0 to {entries}, not from {} to {}",
            starts[0], starts[rows]
        )));
    }
    if let Some(row) = starts.windows(2).position(|pair| pair[0] > pair[1]) {
        return Err(invalid(format!(
            "row {row} starts at {}, but ends at {}",
            starts[row],
            starts[row + 1]
        )));
    }
    match columns.iter().position(|&column| column >= width) {
        Some(entry) => Err(invalid(format!(
            "entry {entry} is in column {}, but there are only {width}",
            columns[entry]
        ))),
        None => Ok(()),
    }
}

/// The starts of the pieces, and for each row the start of its own among those.
fn cut(starts: &[usize], longest: usize) -> (Vec<usize>, Vec<usize>) {
    let mut pieces = Vec::new();
    let mut rows = vec![0];
    for row in starts.windows(2) {
        pieces.extend((row[0]..row[1]).step_by(longest));
        rows.push(pieces.len());
    }
    pieces.extend(starts.last());
    (pieces, rows)
}

impl CsrMatrix {
    /// Checks and uploads a structure. Row `r` has the entries from `row_starts[r]` up to the next
    /// start, in any order, and entries in one column add up. The vector `values` is not copied.
    pub async fn new(
        shape: [usize; 2],
        row_starts: &[usize],
        columns: &[usize],
        values: Array,
    ) -> Result<Self> {
        check_structure(shape, row_starts, columns)?;
        if values.shape() != [columns.len()] {
            return Err(misshapen(format!(
                "{} entries cannot have values of the shape {:?}",
                columns.len(),
                values.shape()
            )));
        }
        values.elements()?;
        let queue = values.queue();
        let mut stages = Vec::new();
        let mut starts = row_starts.to_vec();
        let mut columns = upload(&queue, columns).await?;
        loop {
            let longest_row = starts.windows(2).map(|row| row[1] - row[0]).max().unwrap_or(0);
            let allowed = SHORTEST_PIECE.max(4 * columns.len() / starts.len());
            if longest_row <= allowed {
                stages.push(Stage { starts: upload(&queue, &starts).await?, columns, longest_row });
                break;
            }
            let (pieces, rows) = cut(&starts, allowed);
            stages.push(Stage {
                starts: upload(&queue, &pieces).await?,
                columns,
                longest_row: allowed,
            });
            columns = queue.arange(pieces.len() - 1)?;
            columns.elements()?;
            starts = rows;
        }
        let row_starts = if stages.len() == 1 {
            stages[0].starts.clone()
        } else {
            upload(&queue, row_starts).await?
        };
        Ok(Self { shape, values, stages, row_starts })
    }

    /// As [`Array::on`].
    #[must_use]
    pub fn on(&self, queue: &Context) -> Self {
        Self { values: self.values.on(queue), ..self.clone() }
    }

    /// Its rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// Its entries, which may be assigned to.
    pub fn values(&self) -> &Array {
        &self.values
    }

    /// Its product with a dense vector or matrix. This is lazy, as an element-wise result is.
    pub fn matmul(&self, dense: &Array) -> Result<Array> {
        if !matches!(dense.shape(), &[rows] | &[rows, _] if rows == self.shape[1]) {
            return Err(misshapen(format!(
                "cannot multiply shapes {:?} and {:?}",
                self.shape,
                dense.shape()
            )));
        }
        let queue = context_of([dense, &self.values])?.clone().into();
        let common = promote(self.values.data_type(), dense.data_type());
        let mut product = self.stages[0].multiply(
            &self.values.on(&queue).in_type(common)?,
            &dense.on(&queue).in_type(common)?,
        )?;
        for stage in &self.stages[1..] {
            product = stage.multiply(
                &queue.full(&[], 1, common)?.broadcast_to(stage.columns.shape())?,
                &product,
            )?;
        }
        Ok(product)
    }

    /// Its diagonal, with a 0 for each row past the last column.
    pub fn diagonal(&self) -> Result<Array> {
        let queue = self.values.queue();
        let rows = (self
            .row_starts
            .search_sorted(&queue.arange(self.values.len())?, SearchSide::Right)?
            - 1)?;
        let values = rows.equal(&self.stages[0].columns)?.select(&self.values, false)?;
        let ones = queue.full(&[], true, DataType::Bool)?.convert(values.data_type())?;
        Self { values, ..self.clone() }.matmul(&ones.broadcast_to(&self.shape[1..])?)
    }
}

impl Stage {
    fn multiply(&self, values: &Array, dense: &Array) -> Result<Array> {
        let rows = self.starts.len() - 1;
        let shape = [&[rows], &dense.shape()[1..]].concat();
        let edge = |first: usize| {
            let line = self.starts.slice(0, first..first + rows)?;
            Ok(Node::stored(line.reshape(&[rows, 1][..shape.len()])?.elements()?))
        };
        let arrays = [self.columns.elements()?, values.elements()?, dense.elements()?];
        let kind = Kind::SparseProduct { arrays, longest_row: self.longest_row };
        Ok(Array::lazy(
            &dense.context,
            Node::new(dense.data_type(), &shape, kind, vec![edge(0)?, edge(1)?]),
        ))
    }
}
