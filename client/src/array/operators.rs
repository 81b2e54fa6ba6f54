//! Rust's operators, and methods for the common functions. An operator gives a `Result`, and takes
//! one beside an array, so one `?` does for a chain such as `(&a * &b + &c)?`.

use std::ops;

use super::{Array, Function, Term};
use crate::Result;

macro_rules! binary {
    ($($operator:ident $method:ident $function:ident,)*) => {$(
        binary!(@with Array: $operator $method $function);
        binary!(@with &Array: $operator $method $function);
    )*};
    (@with $array:ty: $operator:ident $method:ident $function:ident) => {
        impl<T: Into<Term>> ops::$operator<T> for $array {
            type Output = Result<Array>;

            fn $method(self, other: T) -> Result<Array> {
                Array::apply(Function::$function, &[self.into(), other.into()])
            }
        }

        impl ops::$operator<Result<Array>> for $array {
            type Output = Result<Array>;

            fn $method(self, other: Result<Array>) -> Result<Array> {
                ops::$operator::$method(self, other?)
            }
        }

        impl ops::$operator<$array> for Result<Array> {
            type Output = Self;

            fn $method(self, other: $array) -> Self {
                ops::$operator::$method(self?, other)
            }
        }

        binary!(@after f64, $array: $operator $method $function);
        binary!(@after i32, $array: $operator $method $function);
    };
    (@after $number:ty, $array:ty: $operator:ident $method:ident $function:ident) => {
        impl ops::$operator<$array> for $number {
            type Output = Result<Array>;

            fn $method(self, other: $array) -> Result<Array> {
                Array::apply(Function::$function, &[self.into(), other.into()])
            }
        }
    };
}

// As in NumPy, `/` gives floats, and `%` has the sign of the divisor.
binary! {
    Add add Add,
    Sub sub Subtract,
    Mul mul Multiply,
    Div div Divide,
    Rem rem Remainder,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
    Shl shl ShiftLeft,
    Shr shr ShiftRight,
}

macro_rules! unary {
    ($($array:ty: $operator:ident $method:ident $function:ident,)*) => {$(
        impl ops::$operator for $array {
            type Output = Result<Array>;

            fn $method(self) -> Result<Array> {
                self.unary(Function::$function)
            }
        }
    )*};
}

unary! {
    Array: Neg neg Negative,
    &Array: Neg neg Negative,
    Array: Not not Not,
    &Array: Not not Not,
}

macro_rules! methods {
    ($($unary:ident $of_one:ident,)*; $($binary:ident $of_two:ident,)*) => {
        impl Array {
            $(
                #[doc = concat!("[`Function::", stringify!($of_one), "`] of each element.")]
                pub fn $unary(&self) -> Result<Self> {
                    self.unary(Function::$of_one)
                }
            )*
            $(
                #[doc = concat!("[`Function::", stringify!($of_two), "`] of each element and the other's.")]
                pub fn $binary(&self, other: impl Into<Term>) -> Result<Self> {
                    self.binary(Function::$of_two, other)
                }
            )*
        }
    };
}

methods! {
    abs Abs, sqrt Sqrt, exp Exp, ln Log, sin Sin, cos Cos, tanh Tanh, erf Erf, conj Conj,;
    pow Power, minimum Minimum, maximum Maximum, equal Equal, not_equal NotEqual, less Less,
    less_equal LessEqual, greater Greater, greater_equal GreaterEqual,
}
