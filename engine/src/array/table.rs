//! Every function of an expression: its arity, the types that it takes and gives, its cost, its
//! kernel text and its loop on the CPU. A function without those two has a formula in other ones.

use enum_iterator::Sequence;
use libm::Libm;
use serde::{Deserialize, Serialize};

use super::builder::Value;
use super::complex::{self, Complex};
use super::formulas;
use super::word::{Class, Word};
use crate::data_type::DataType;

/// How the type of a result follows from that of the arguments.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Gives {
    Same,
    Truth,
    /// That of their parts.
    Part,
    /// The complex type with such parts.
    Pair,
    Key,
}

/// Sets each word of the last slice from those of the others.
pub(crate) type Loop = fn(&[u64], &[u64], &mut [u64]);

/// A function for one class.
#[derive(Clone, Copy)]
pub(crate) struct Kernel {
    /// What its arguments are read as.
    pub class: Class,
    /// A C expression in `a` and `b`, which are of type `T`.
    pub text: &'static str,
    pub run: Loop,
}

type RealFormula = for<'a> fn(Value<'a>, Value<'a>) -> Value<'a>;
type ComplexFormula = for<'a> fn(Complex<'a>, Complex<'a>) -> Complex<'a>;

/// All that is known of a function. One of a single argument is given it twice.
pub(crate) struct Row {
    pub arity: usize,
    pub gives: Gives,
    /// In additions.
    pub cost: u32,
    /// By [`Class`].
    pub kernels: [Option<Kernel>; 4],
    pub formula: Option<RealFormula>,
    pub complex: Option<ComplexFormula>,
    takes: u8,
}

const BOOLS: u8 = 1;
const INTEGERS: u8 = 2;
const HALVES: u8 = 4;
const WIDE_FLOATS: u8 = 8;
const UINT64: u8 = 16;
const FLOATS: u8 = HALVES | WIDE_FLOATS;
const NUMBERS: u8 = INTEGERS | FLOATS;
const BITS: u8 = BOOLS | INTEGERS;
const ALL: u8 = BOOLS | NUMBERS;

impl Row {
    pub fn takes(&self, data_type: DataType) -> bool {
        let kinds = match data_type {
            DataType::Complex64 | DataType::Complex128 => return self.complex.is_some(),
            DataType::Bool => BOOLS,
            DataType::Float16 | DataType::Bfloat16 => HALVES,
            DataType::Float32 | DataType::Float64 => WIDE_FLOATS,
            DataType::Uint64 => INTEGERS | UINT64,
            _ => INTEGERS,
        };
        self.takes & kinds != 0
    }
}

#[inline]
fn each<T: Word, R: Word>(a: &[u64], b: &[u64], to: &mut [u64], function: impl Fn(T, T) -> R) {
    for ((to, &a), &b) in to.iter_mut().zip(a).zip(b) {
        *to = function(T::of(a), T::of(b)).word();
    }
}

macro_rules! kernel {
    ($class:ident, $type:ty, $text:expr, $function:expr) => {{
        type T = $type;
        let run: Loop = |a, b, to| each::<T, _>(a, b, to, $function);
        Some(Kernel { class: Class::$class, text: $text, run })
    }};
}

/// Fills in one part of a row.
macro_rules! part {
    ($row:ident signed $($kernel:tt)*) => { $row.kernels[0] = kernel!(Signed, i64, $($kernel)*) };
    ($row:ident unsigned $($kernel:tt)*) => { $row.kernels[1] = kernel!(Unsigned, u64, $($kernel)*) };
    ($row:ident bits $($kernel:tt)*) => { $row.kernels[..2].fill(kernel!(Unsigned, u64, $($kernel)*)) };
    ($row:ident integer $($kernel:tt)*) => {
        part!($row signed $($kernel)*);
        part!($row unsigned $($kernel)*);
    };
    ($row:ident float $($kernel:tt)*) => {
        $row.kernels[2] = kernel!(Single, f32, $($kernel)*);
        $row.kernels[3] = kernel!(Double, f64, $($kernel)*);
    };
    ($row:ident std $name:ident) => { part!($row float concat!(stringify!($name), "(a)"), |a, _| a.$name()) };
    ($row:ident libm $name:ident) => {
        part!($row float concat!(stringify!($name), "(a)"), |a, _| Libm::<T>::$name(a))
    };
    ($row:ident formula $formula:expr) => { $row.formula = Some($formula) };
    ($row:ident complex $formula:expr) => { $row.complex = Some($formula) };
}

macro_rules! table {
    ($($name:ident($arity:literal, $takes:ident => $gives:ident, $cost:literal) $($part:ident($($given:tt)*))*;)*) => {
        /// What a step does to the values of earlier ones. They are in the schema's order.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Sequence, Serialize, Deserialize)]
        #[allow(missing_docs)]
        pub enum Function {
            $($name,)*
        }

        impl Function {
            /// Every one, in order.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            #[allow(unused_mut, reason = "one row has no parts")]
            pub(crate) fn row(self) -> Row {
                match self {
                    $(Self::$name => {
                        let mut row = Row {
                            arity: $arity,
                            gives: Gives::$gives,
                            cost: $cost,
                            kernels: [None; 4],
                            formula: None,
                            complex: None,
                            takes: $takes,
                        };
                        $(part!(row $part $($given)*);)*
                        row
                    })*
                }
            }
        }
    };
}

table! {
    Add(2, NUMBERS => Same, 1)
        bits("a + b", T::wrapping_add) float("a + b", |a, b| a + b) complex(|z, w| z + w);
    Subtract(2, NUMBERS => Same, 1)
        bits("a - b", T::wrapping_sub) float("a - b", |a, b| a - b) complex(|z, w| z - w);
    Multiply(2, NUMBERS => Same, 1)
        bits("a * b", T::wrapping_mul) float("a * b", |a, b| a * b) complex(|z, w| z * w);
    Divide(2, FLOATS => Same, 4) float("a / b", |a, b| a / b) complex(complex::divide);
    FloorDivide(2, NUMBERS => Same, 16)
        signed("floor_divide(a, b)", formulas::floor_divide_integers)
        unsigned("b ? a / b : 0", |a, b| a.checked_div(b).unwrap_or(0))
        formula(formulas::floor_divide);
    Remainder(2, NUMBERS => Same, 16)
        unsigned("b ? a % b : 0", |a, b| a.checked_rem(b).unwrap_or(0))
        formula(formulas::remainder);
    Fmod(2, NUMBERS => Same, 32)
        signed("b && b != -1 ? a % b : 0", |a, b| a.checked_rem(b).unwrap_or(0))
        unsigned("b ? a % b : 0", |a, b| a.checked_rem(b).unwrap_or(0))
        float("fmod(a, b)", |a, b| a % b);
    Power(2, NUMBERS => Same, 48)
        signed("b < 0 && a != 1 && a != -1 ? 0 : power(a, b)", formulas::signed_power)
        unsigned("power(a, b)", formulas::power)
        float("pow(a, b)", T::powf) complex(complex::power);
    Minimum(2, ALL => Same, 1)
        integer("a < b ? a : b", T::min)
        float("a < b || a != a ? a : b", |a, b| if a < b || a.is_nan() { a } else { b });
    Maximum(2, ALL => Same, 1)
        integer("a > b ? a : b", T::max)
        float("a > b || a != a ? a : b", |a, b| if a > b || a.is_nan() { a } else { b });
    Atan2(2, FLOATS => Same, 32) float("atan2(a, b)", T::atan2);
    Hypot(2, FLOATS => Same, 16) float("hypot(a, b)", T::hypot);
    CopySign(2, FLOATS => Same, 1) float("copysign(a, b)", T::copysign);
    NextAfter(2, WIDE_FLOATS => Same, 8) float("nextafter(a, b)", Libm::<T>::nextafter);
    LogAddExp(2, FLOATS => Same, 0) formula(formulas::log_add_exp);
    Equal(2, ALL => Truth, 1)
        bits("a == b", |a, b| a == b) float("a == b", |a, b| a == b)
        complex(|z, w| (z.re.equals(w.re) & z.im.equals(w.im)).into());
    NotEqual(2, ALL => Truth, 0)
        formula(|a, b| !a.equals(b))
        complex(|z, w| (!(z.re.equals(w.re) & z.im.equals(w.im))).into());
    Less(2, ALL => Truth, 1) integer("a < b", |a, b| a < b) float("a < b", |a, b| a < b);
    LessEqual(2, ALL => Truth, 1) integer("a <= b", |a, b| a <= b) float("a <= b", |a, b| a <= b);
    Greater(2, ALL => Truth, 0) formula(|a, b| b.is_below(a));
    GreaterEqual(2, ALL => Truth, 0) formula(|a, b| b.with(Function::LessEqual, a));
    And(2, BITS => Same, 1) bits("a & b", |a, b| a & b);
    Or(2, BITS => Same, 1) bits("a | b", |a, b| a | b);
    Xor(2, BITS => Same, 1) bits("a ^ b", |a, b| a ^ b);
    ShiftLeft(2, INTEGERS => Same, 1)
        bits("b < 64 ? a << b : 0", |a, b| if b < 64 { a << b } else { 0 });
    ShiftRight(2, INTEGERS => Same, 1)
        signed("a >> ((u64)b < 64 ? b : 63)", |a, b| a >> b.cast_unsigned().min(63))
        unsigned("b < 64 ? a >> b : 0", |a, b| if b < 64 { a >> b } else { 0 });
    Complex(2, WIDE_FLOATS => Pair, 0);
    RandomBits(2, UINT64 => Same, 48) unsigned("philox(a, b)", formulas::philox);
    Where(3, ALL => Same, 0) complex(|z, _| z);
    Negative(1, NUMBERS => Same, 1)
        bits("0 - a", |a, _| a.wrapping_neg()) float("-a", |a, _| -a) complex(|z, _| -z);
    Abs(1, ALL => Part, 1)
        signed("a < 0 ? 0 - (u64)a : (u64)a", |a, _| a.wrapping_abs())
        float("fabs(a)", |a, _| a.abs()) formula(|a, _| a) complex(|z, _| z.abs().into());
    Sign(1, NUMBERS => Same, 0) formula(formulas::sign) complex(complex::sign);
    Not(1, BITS => Same, 1) bits("~a", |a, _| !a);
    Floor(1, ALL => Same, 1) std(floor) formula(|a, _| a);
    Ceil(1, ALL => Same, 1) std(ceil) formula(|a, _| a);
    Trunc(1, ALL => Same, 1) std(trunc) formula(|a, _| a);
    Round(1, ALL => Same, 1)
        float("rint(a)", |a, _| a.round_ties_even()) formula(|a, _| a)
        complex(|z, _| z.map(|part| part.apply(Function::Round)));
    Sqrt(1, FLOATS => Same, 4) std(sqrt) complex(|z, _| z.sqrt());
    Exp(1, FLOATS => Same, 12) std(exp) complex(|z, _| z.exp());
    Expm1(1, FLOATS => Same, 16) float("expm1(a)", |a, _| a.exp_m1()) complex(|z, _| z.expm1());
    Log(1, FLOATS => Same, 16) float("log(a)", |a, _| a.ln()) complex(|z, _| z.log());
    Log1p(1, FLOATS => Same, 16) float("log1p(a)", |a, _| a.ln_1p()) complex(|z, _| z.log1p());
    Log2(1, FLOATS => Same, 16) std(log2) complex(|z, _| z.log_to(2.0));
    Log10(1, FLOATS => Same, 16) std(log10) complex(|z, _| z.log_to(10.0));
    Sin(1, FLOATS => Same, 24) std(sin) complex(|z, _| z.turned(Complex::sinh));
    Cos(1, FLOATS => Same, 24) std(cos) complex(|z, _| z.times_i().cosh());
    Tan(1, FLOATS => Same, 32) std(tan) complex(|z, _| z.turned(Complex::tanh));
    Asin(1, FLOATS => Same, 24) std(asin) complex(|z, _| z.asin());
    Acos(1, FLOATS => Same, 24) std(acos) complex(|z, _| z.acos());
    Atan(1, FLOATS => Same, 24) std(atan) complex(|z, _| z.turned(Complex::atanh));
    Sinh(1, FLOATS => Same, 24) std(sinh) complex(|z, _| z.sinh());
    Cosh(1, FLOATS => Same, 24) std(cosh) complex(|z, _| z.cosh());
    Tanh(1, FLOATS => Same, 24) std(tanh) complex(|z, _| z.tanh());
    Asinh(1, FLOATS => Same, 32) libm(asinh) complex(|z, _| z.turned(Complex::asin));
    Acosh(1, FLOATS => Same, 32)
        float("acosh(a)", |a, _| if a < 1.0 { T::NAN } else { Libm::<T>::acosh(a) })
        complex(|z, _| z.acosh());
    Atanh(1, FLOATS => Same, 32) libm(atanh) complex(|z, _| z.atanh());
    Erf(1, FLOATS => Same, 24) libm(erf);
    IsNan(1, ALL => Truth, 0)
        formula(|a, _| a.is_nan()) complex(|z, _| (z.re.is_nan() | z.im.is_nan()).into());
    IsInf(1, ALL => Truth, 0)
        formula(|a, _| a.is_infinite())
        complex(|z, _| (z.re.is_infinite() | z.im.is_infinite()).into());
    IsFinite(1, ALL => Truth, 0)
        formula(|a, _| a.is_finite()) complex(|z, _| (z.re.is_finite() & z.im.is_finite()).into());
    SignBit(1, ALL => Truth, 1)
        float("copysign((T)1, a) < 0", |a, _| a.is_sign_negative())
        formula(|a, _| a.is_below(a.like(0.0)));
    Real(1, ALL => Part, 0) formula(|a, _| a) complex(|z, _| z);
    Imag(1, ALL => Part, 0) formula(|a, _| a.like(0.0)) complex(|z, _| z.im.into());
    Conj(1, ALL => Same, 0) formula(|a, _| a) complex(|z, _| Complex { im: -z.im, ..z });
    SortKey(1, ALL => Key, 3)
        signed("(u64)a ^ TOP_BIT", |a, _| a ^ T::MIN) unsigned("a", |a, _| a)
        float(
            "a != a ? ~(u64)0 : ordered(PACK(a + (T)0), sizeof a)",
            |a, _| if a.is_nan() { u64::MAX } else { formulas::ordered((a + 0.0).word(), size_of::<T>()) }
        );
}
