use smallvec::{SmallVec, smallvec};

use crate::DataType;
use crate::task::Routine;

/// One routine applied to some of a chain's vectors, by index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub routine: Routine,
    /// x and y. A routine of one vector names it twice.
    pub vectors: [usize; 2],
}

/// Steps applied to each element in turn. Only the last may be a reduction.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Chain {
    pub data_type: DataType,
    pub steps: SmallVec<[Step; 1]>,
}

impl Chain {
    pub fn single(routine: Routine, data_type: DataType) -> Self {
        let vectors = [0, routine.writes().len() - 1];
        Self { data_type, steps: smallvec![Step { routine, vectors }] }
    }

    pub fn vector_count(&self) -> usize {
        self.steps.iter().flat_map(|step| step.vectors).max().map_or(0, |last| last + 1)
    }

    pub fn writes(&self, vector: usize) -> bool {
        self.steps.iter().any(|step| {
            step.vectors
                .iter()
                .zip(step.routine.writes())
                .any(|(&v, &written)| written && v == vector)
        })
    }

    pub fn reduction(&self) -> Option<Routine> {
        let last = self.steps.last()?.routine;
        last.result(self.data_type).map(|_| last)
    }
}
