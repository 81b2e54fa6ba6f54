//! Values with element types: the table's rules, and rounding to the narrow types.

use crate::array::{Class, Complex, Function, Gives, Value};
use crate::data_type::DataType;
use crate::error::{Error, Result, error};

/// A real value has an imaginary part of 0, which no instruction computes unless one needs it.
#[derive(Clone, Copy)]
pub(super) struct Typed<'a> {
    pub data_type: DataType,
    pub value: Complex<'a>,
}

fn mismatch(what: &str, found: DataType, expected: impl std::fmt::Display) -> Error {
    error!(TypeMismatch, "{what} is {found}, but must be {expected}", found, expected)
}

impl<'a> Typed<'a> {
    /// From one word, or from two for a complex type.
    pub fn of(data_type: DataType, parts: &[Value<'a>]) -> Self {
        let real = Complex::from(parts[0]);
        Self { data_type, value: parts.get(1).map_or(real, |&im| Complex { im, ..real }) }
    }

    pub fn parts(self) -> Vec<Value<'a>> {
        let Complex { re, im } = self.value;
        if self.data_type.is_complex() { vec![re, im] } else { vec![re] }
    }

    pub fn require(self, what: &str, expected: DataType) -> Result<Self> {
        if self.data_type != expected {
            return Err(mismatch(what, self.data_type, expected));
        }
        Ok(self)
    }

    pub fn real(self, what: &str) -> Result<Value<'a>> {
        if self.data_type.is_complex() {
            return Err(mismatch(what, self.data_type, "real"));
        }
        Ok(self.value.re)
    }

    pub fn integer(self, what: &str) -> Result<Value<'a>> {
        if self.data_type == DataType::Bool || self.value.re.class.is_float() {
            return Err(mismatch(what, self.data_type, "an integer"));
        }
        Ok(self.value.re)
    }

    pub fn convert(self, to: DataType) -> Self {
        let value = match to {
            _ if to == self.data_type => self.value,
            DataType::Bool if self.data_type.is_complex() => (!self.value.is_zero()).into(),
            _ if to.is_complex() => self.value.map(|part| part.convert(to.real())),
            _ => self.value.re.convert(to).into(),
        };
        Self { data_type: to, value }
    }

    pub fn apply(function: Function, arguments: &[Self]) -> Result<Self> {
        let row = function.row();
        let expected = row.arity;
        let found = arguments.len();
        if found != expected {
            return Err(error!(
                LengthMismatch,
                "{function:?} takes {expected} arguments, not {found}", expected, found
            ));
        }
        let a = arguments[found.saturating_sub(2)];
        let b = arguments[found - 1].require("the last argument", a.data_type)?;
        let given = a.data_type;
        if !row.takes(given) {
            return Err(error!(TypeMismatch, "{function:?} does not take {given}", given));
        }
        let data_type = match row.gives {
            Gives::Same => given,
            Gives::Truth => DataType::Bool,
            Gives::Part => given.real(),
            Gives::Pair if Class::of(given) == Class::Single => DataType::Complex64,
            Gives::Pair => DataType::Complex128,
            Gives::Key => DataType::Uint64,
        };
        let value = match (function, row.complex) {
            (Function::Where, _) => {
                let condition = arguments[0].require("the condition", DataType::Bool)?;
                Complex::select(condition.value.re, a.value, b.value)
            }
            (Function::Complex, _) => Complex { re: a.value.re, im: b.value.re },
            (Function::Not, _) if given == DataType::Bool => (!a.value.re).into(),
            (_, Some(formula)) if given.is_complex() => formula(a.value, b.value),
            _ if row.gives == Gives::Truth => a.value.re.with(function, b.value.re).into(),
            _ => a.value.re.with(function, b.value.re).convert(data_type).into(),
        };
        Ok(Self { data_type, value })
    }
}
