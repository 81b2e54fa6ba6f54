//! Functions of arrays and numbers, element by element, and their rules for types.

use std::sync::Arc;

use super::elements::broadcast;
use super::node::{Kind, Node};
use super::types::{Family, family, inexact, name, real};
use super::{Array, DataType, Function, Number, context_of, invalid, mistyped, promote};
use crate::Result;

/// An operand: an array, or a plain number.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub enum Term {
    Array(Array),
    Number(Number),
}

impl<T: Into<Number>> From<T> for Term {
    fn from(number: T) -> Self {
        Self::Number(number.into())
    }
}

impl From<Array> for Term {
    fn from(array: Array) -> Self {
        Self::Array(array)
    }
}

impl From<&Array> for Term {
    fn from(array: &Array) -> Self {
        Self::Array(array.clone())
    }
}

impl Term {
    pub(super) fn array(&self) -> Option<&Array> {
        match self {
            Self::Array(array) => Some(array),
            Self::Number(_) => None,
        }
    }

    fn number(&self) -> Option<Number> {
        match self {
            Self::Array(_) => None,
            Self::Number(number) => Some(*number),
        }
    }
}

pub(super) fn literal(number: Number, data_type: DataType, shape: &[usize]) -> Result<Arc<Node>> {
    Ok(Node::new(data_type, shape, Kind::Literal(number.encode(data_type)?), Vec::new()))
}

fn arity(function: Function) -> usize {
    match function {
        Function::Where => 3,
        _ if function < Function::Where => 2,
        _ => 1,
    }
}

fn is_comparison(function: Function) -> bool {
    (Function::Equal..=Function::GreaterEqual).contains(&function)
}

/// The function that stands for this one on operands of a type, and the type that it computes in.
fn signature(function: Function, given: DataType) -> Option<(Function, DataType)> {
    use Function::*;
    let is_complex = family(given) == Family::Complex;
    let is_bool = given == DataType::Bool;
    let as_number = if is_bool { DataType::Int8 } else { given };
    let as_float =
        if family(given) < Family::Float { promote(given, DataType::Float16) } else { given };
    let computed = match function {
        Add if is_bool => return Some((Or, given)),
        Multiply if is_bool => return Some((And, given)),
        Subtract | Negative | Sign => Some(given).filter(|_| !is_bool),
        Divide => Some(inexact(given)),
        Power => Some(as_number),
        FloorDivide | Remainder | Fmod => Some(as_number).filter(|_| !is_complex),
        And | Or | Xor | Not => Some(given).filter(|_| family(given) < Family::Float),
        ShiftLeft | ShiftRight => Some(as_number).filter(|_| family(given) < Family::Float),
        Atan2 | Hypot | CopySign | LogAddExp | Erf => Some(as_float).filter(|_| !is_complex),
        NextAfter => {
            Some(inexact(given)).filter(|&own| matches!(own, DataType::Float32 | DataType::Float64))
        }
        Complex => Some(promote(given, DataType::Float32)).filter(|_| !is_complex),
        RandomBits => Some(given).filter(|&own| own == DataType::Uint64),
        Minimum | Maximum | Less | LessEqual | Greater | GreaterEqual | Floor | Ceil | Trunc
        | SignBit | SortKey => Some(given).filter(|_| !is_complex),
        _ if (Sqrt..=Atanh).contains(&function) => Some(as_float),
        _ => Some(given),
    };
    Some((function, computed?))
}

fn result_type(function: Function, computed: DataType) -> DataType {
    use Function::*;
    match function {
        IsNan | IsInf | IsFinite | SignBit => DataType::Bool,
        _ if is_comparison(function) => DataType::Bool,
        Abs | Real | Imag => real(computed),
        Complex => promote(computed, DataType::Complex64),
        SortKey => DataType::Uint64,
        _ => computed,
    }
}

/// The type to which they are all promoted.
fn common_type(function: Function, terms: &[Term]) -> DataType {
    let of_arrays = terms.iter().filter_map(Term::array).map(Array::data_type).reduce(promote);
    terms.iter().filter_map(Term::number).fold(
        of_arrays.unwrap_or(DataType::Bool),
        |so_far, number| {
            // An integer can be compared with one that its type cannot hold.
            let candidates =
                [number.beside(so_far), promote(so_far, DataType::Int64), DataType::Float64];
            let fits = |&wide: &DataType| !is_comparison(function) || number.encode(wide).is_ok();
            candidates.into_iter().find(fits).unwrap_or(so_far)
        },
    )
}

impl Array {
    /// A function of arrays and numbers, which are broadcast and promoted as in NumPy.
    pub fn apply(function: Function, terms: &[Term]) -> Result<Self> {
        let own_name =
            || function.as_str_name().trim_start_matches("ARRAY_FUNCTION_").to_lowercase();
        if function == Function::Unspecified || terms.len() != arity(function) {
            return Err(invalid(format!("{} does not take {} operands", own_name(), terms.len())));
        }
        let arrays: Vec<_> = terms.iter().filter_map(Term::array).collect();
        let context = context_of(arrays.iter().copied())?;
        let shape = broadcast(arrays.iter().map(|array| array.shape()))?;
        let conditions = usize::from(function == Function::Where);
        let given = common_type(function, &terms[conditions..]);
        let (chosen, computed) = signature(function, given)
            .ok_or_else(|| mistyped(format!("{} does not take {}", own_name(), name(given))))?;
        let wanted = |place: usize| if place < conditions { DataType::Bool } else { computed };
        let as_literal = |(place, term): (usize, &Term)| {
            term.number().map(|number| literal(number, wanted(place), &[])).transpose()
        };
        let literals = terms.iter().enumerate().map(as_literal).collect::<Result<Vec<_>>>()?;
        let exponent = terms[terms.len() - 1].number().filter(|_| function == Function::Power);
        if matches!(exponent, Some(Number::Integer(..0))) && family(computed) == Family::Integer {
            return Err(invalid("integers cannot be raised to a negative power".into()));
        }
        let squares = matches!(exponent, Some(Number::Integer(2) | Number::Float(2.0)));
        let node = Node::over(context, &shape, &arrays, |nodes| {
            let mut nodes = nodes.into_iter();
            let given =
                literals.iter().filter_map(|literal| literal.clone().or_else(|| nodes.next()));
            let mut arguments: Vec<_> =
                given.enumerate().map(|(place, node)| node.converted(wanted(place))).collect();
            if squares {
                arguments[1] = arguments[0].clone();
            }
            let kind = Kind::Apply(if squares { Function::Multiply } else { chosen });
            Node::new(result_type(chosen, computed), &shape, kind, arguments)
        })?;
        Ok(Self::lazy(context, node))
    }

    /// A function of one argument.
    pub fn unary(&self, function: Function) -> Result<Self> {
        Self::apply(function, &[self.into()])
    }

    /// A function of this and another.
    pub fn binary(&self, function: Function, other: impl Into<Term>) -> Result<Self> {
        Self::apply(function, &[self.into(), other.into()])
    }

    /// `yes` where this is true or not zero, and elsewhere `no`.
    pub fn select(&self, yes: impl Into<Term>, no: impl Into<Term>) -> Result<Self> {
        Self::apply(Function::Where, &[self.into(), yes.into(), no.into()])
    }

    /// A row-major copy in any type. Integers wrap, a float is truncated, and a complex number
    /// loses its imaginary part.
    pub fn convert(&self, to: DataType) -> Result<Self> {
        if to == DataType::Unspecified {
            return Err(mistyped("an array needs a type".into()));
        }
        let convert = |nodes| Node::new(to, self.shape(), Kind::Convert, nodes);
        Ok(Self::lazy(&self.context, Node::over(&self.context, self.shape(), &[self], convert)?))
    }

    /// A row-major copy.
    pub fn copy(&self) -> Result<Self> {
        self.convert(self.data_type())
    }

    /// Itself if it is of the type, and otherwise a copy.
    pub(super) fn in_type(&self, data_type: DataType) -> Result<Self> {
        if data_type == self.data_type() { Ok(self.clone()) } else { self.convert(data_type) }
    }

    /// The square of each element's magnitude.
    pub(super) fn squared_magnitude(&self) -> Result<Self> {
        (self.unary(Function::Conj)? * self)?.unary(Function::Real)
    }
}
