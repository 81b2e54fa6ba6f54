//! Expressions that have not been sent. A node never changes, so any number may share it.

use std::sync::Arc;

use super::types::{Family, family};
use super::{Array, DataType, Elements, Function};
use crate::{Result, raw};

/// These keep an expression, with its outputs, well within the server's limits.
const MOST_WEIGHT: usize = 200;
const MOST_PLACES: usize = 8;
/// A value that is broadcast is computed again for each use, so it must be slight.
const MOST_REPEATED_WEIGHT: usize = 8;

pub(super) enum Kind {
    Stored(Arc<Elements>),
    Literal(Vec<u8>),
    /// The position along an axis, which is counted from the last.
    Index(usize),
    Apply(Function),
    Convert,
    /// The arguments are the indices.
    Gather(Arc<Elements>),
    Search {
        sorted: Arc<Elements>,
        is_right: bool,
    },
    /// The columns, the values and the dense array. The arguments are a row's start and end.
    SparseProduct {
        arrays: [Arc<Elements>; 3],
        longest_row: usize,
    },
}

pub(super) struct Node {
    pub data_type: DataType,
    pub shape: Vec<usize>,
    pub kind: Kind,
    pub arguments: Vec<Arc<Node>>,
    /// Each array in all of it, and whether that is read only at the position itself.
    pub reads: Vec<(Arc<Elements>, bool)>,
    /// A bit for each axis whose position it uses.
    indexed_axes: u64,
    /// At least as many as the instructions that the server makes of it.
    pub weight: usize,
}

impl Kind {
    fn weight(&self, argument_type: Option<DataType>, arguments: usize) -> usize {
        use Function::*;
        let is_complex = argument_type.map(family) == Some(Family::Complex);
        match self {
            Self::Stored(_) | Self::Index(_) | Self::Literal(_) | Self::Convert => 2,
            Self::Gather(_) | Self::Search { .. } => 4 + 12 * arguments,
            Self::SparseProduct { .. } => 24,
            Self::Apply(function) if is_complex => match function {
                Add | Subtract | Negative | Conj | Real | Imag | Where | Abs | Round => 4,
                Multiply | Equal | NotEqual | IsNan | IsInf | IsFinite => 14,
                Divide | Sign | Exp | Log | Log2 | Log10 => 40,
                _ => 160,
            },
            Self::Apply(FloorDivide | Remainder | LogAddExp | Sign) => 32,
            Self::Apply(IsNan | IsInf | IsFinite | NotEqual | Not | SignBit) => 5,
            Self::Apply(_) => 2,
        }
    }
}

impl Node {
    pub fn new(
        data_type: DataType,
        shape: &[usize],
        kind: Kind,
        arguments: Vec<Arc<Self>>,
    ) -> Arc<Self> {
        let mut reads = match &kind {
            Kind::Stored(elements) => vec![(elements.clone(), true)],
            Kind::Gather(elements) | Kind::Search { sorted: elements, .. } => {
                vec![(elements.clone(), false)]
            }
            Kind::SparseProduct { arrays, .. } => {
                arrays.iter().map(|array| (array.clone(), false)).collect()
            }
            Kind::Literal(_) | Kind::Index(_) | Kind::Apply(_) | Kind::Convert => Vec::new(),
        };
        let mut indexed_axes = if let Kind::Index(axis) = kind { 1 << axis } else { 0 };
        let mut weight = kind.weight(arguments.last().map(|last| last.data_type), arguments.len());
        for (number, argument) in arguments.iter().enumerate() {
            if arguments[..number].iter().any(|earlier| Arc::ptr_eq(earlier, argument)) {
                continue;
            }
            for read in &argument.reads {
                if !reads.iter().any(|known| read.1 && known.1 && Arc::ptr_eq(&known.0, &read.0)) {
                    reads.push(read.clone());
                }
            }
            indexed_axes |= argument.indexed_axes;
            weight += argument.weight;
        }
        Arc::new(Self {
            data_type,
            shape: shape.into(),
            kind,
            arguments,
            reads,
            indexed_axes,
            weight,
        })
    }

    pub fn stored(elements: Arc<Elements>) -> Arc<Self> {
        Self::new(elements.data_type, &elements.shape, Kind::Stored(elements.clone()), Vec::new())
    }

    pub fn converted(self: Arc<Self>, to: DataType) -> Arc<Self> {
        if to == self.data_type {
            self
        } else {
            Self::new(to, &self.shape, Kind::Convert, vec![self.clone()])
        }
    }

    pub fn reads_buffer(&self, buffer: &Arc<raw::Buffer>) -> bool {
        self.reads.iter().any(|(elements, _)| Arc::ptr_eq(&elements.buffer, buffer))
    }

    fn is_too_large(&self) -> bool {
        let parts = |(elements, _): &(Arc<Elements>, _)| {
            1 + usize::from(family(elements.data_type) == Family::Complex)
        };
        let places =
            self.reads.iter().map(parts).sum::<usize>() + self.indexed_axes.count_ones() as usize;
        self.weight > MOST_WEIGHT || places > MOST_PLACES
    }

    /// What `make` makes of the nodes of some arrays, over a shape. It first has those computed that
    /// would make the expression too large, or be computed many times over.
    pub fn over(
        context: &raw::Context,
        shape: &[usize],
        arrays: &[&Array],
        make: impl Fn(Vec<Arc<Self>>) -> Arc<Self>,
    ) -> Result<Arc<Self>> {
        let count: usize = shape.iter().product();
        loop {
            let nodes =
                arrays.iter().map(|array| array.node(context)).collect::<Result<Vec<_>>>()?;
            let lazy = || {
                arrays.iter().zip(&nodes).filter(|(_, node)| !matches!(node.kind, Kind::Stored(_)))
            };
            let made = make(nodes.clone());
            let repeated = lazy()
                .find(|(array, node)| array.len() < count && node.weight > MOST_REPEATED_WEIGHT);
            let heaviest =
                || lazy().max_by_key(|(_, node)| node.weight).filter(|_| made.is_too_large());
            match repeated.or_else(heaviest) {
                Some((array, _)) => drop(array.elements()?),
                None => return Ok(made),
            }
        }
    }
}
