//! Complex functions as formulas in real ones. The inverse ones follow Kahan's "Branch cuts for
//! complex elementary functions", so the sign of a zero chooses the side of a cut.

use std::f64::consts::{FRAC_PI_2, LN_2};
use std::ops::{Add, Mul, Neg, Sub};

use super::builder::Value;
use super::table::Function::{self, Asinh, Atan2, Cos, Cosh, Exp, Hypot, Log, Log1p, Sin, Sinh};

#[derive(Clone, Copy)]
pub(crate) struct Complex<'a> {
    pub re: Value<'a>,
    pub im: Value<'a>,
}

impl<'a> From<Value<'a>> for Complex<'a> {
    fn from(re: Value<'a>) -> Self {
        Self { re, im: re.like(0.0) }
    }
}

impl Add for Complex<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Sub for Complex<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl Mul for Complex<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self {
            re: self.re * other.re - self.im * other.im,
            im: self.re * other.im + self.im * other.re,
        }
    }
}

impl Neg for Complex<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(Neg::neg)
    }
}

/// `size` times a sine or the like, of which a zero stays zero whatever the size.
fn scaled<'a>(size: Value<'a>, factor: Value<'a>) -> Value<'a> {
    (factor.is_zero() & !size.is_finite())
        .select(factor * size.like(1.0).with_sign_of(size), size * factor)
}

/// By Smith's method, which does not square the divisor's parts.
pub(super) fn divide<'a>(z: Complex<'a>, w: Complex<'a>) -> Complex<'a> {
    let is_tall = w.re.abs().is_below(w.im.abs());
    let z = Complex::select(is_tall, z.over_i(), z);
    let w = Complex::select(is_tall, w.over_i(), w);
    let ratio = w.im.is_zero().select(w.im, w.im / w.re);
    let scale = w.re + w.im * ratio;
    Complex { re: (z.re + z.im * ratio) / scale, im: (z.im - z.re * ratio) / scale }
}

pub(super) fn power<'a>(z: Complex<'a>, w: Complex<'a>) -> Complex<'a> {
    let zero = z.re.like(0.0);
    let vanishes = z.is_zero() & zero.is_below(w.re);
    let general = Complex::select(vanishes, zero.into(), (w * z.log()).exp());
    Complex::select(w.is_zero(), zero.like(1.0).into(), general)
}

pub(super) fn sign<'a>(z: Complex<'a>, _: Complex<'a>) -> Complex<'a> {
    let size = z.abs();
    Complex::select(z.is_zero(), size.into(), z.map(|part| part / size))
}

impl<'a> Complex<'a> {
    pub fn select(condition: Value<'a>, yes: Self, no: Self) -> Self {
        Self { re: condition.select(yes.re, no.re), im: condition.select(yes.im, no.im) }
    }

    pub fn map(self, function: impl Fn(Value<'a>) -> Value<'a>) -> Self {
        Self { re: function(self.re), im: function(self.im) }
    }

    pub fn is_zero(self) -> Value<'a> {
        self.re.is_zero() & self.im.is_zero()
    }

    pub(super) fn abs(self) -> Value<'a> {
        self.re.with(Hypot, self.im)
    }

    pub(super) fn times_i(self) -> Self {
        Self { re: -self.im, im: self.re }
    }

    fn over_i(self) -> Self {
        Self { re: self.im, im: -self.re }
    }

    /// `function(i z) / i`, which makes a circular function of a hyperbolic one, and back.
    pub(super) fn turned(self, function: fn(Self) -> Self) -> Self {
        function(self.times_i()).over_i()
    }

    fn plus(self, real: f64) -> Self {
        Self { re: self.re + self.re.like(real), ..self }
    }

    /// The real number `size` in the direction `angle`.
    fn polar(size: Value<'a>, angle: Value<'a>) -> Self {
        Self { re: size * angle.apply(Cos), im: scaled(size, angle.apply(Sin)) }
    }

    pub(super) fn sqrt(self) -> Self {
        let Self { re, im } = self;
        // Small parts are left alone, and large ones are quartered so that their sum is finite.
        let is_large = re.like(1.0).is_below(self.abs());
        let shrink = is_large.select(re.like(0.25), re.like(2.0));
        let grow = is_large.select(re.like(std::f64::consts::SQRT_2), re.like(0.5));
        let shrunk = self.map(|part| part * shrink);
        let larger = (shrunk.re.abs() + shrunk.abs()).apply(Function::Sqrt) * grow;
        let is_edge = larger.is_zero() | im.is_infinite();
        let smaller = is_edge.select(im.abs(), im.abs() / (larger + larger));
        let larger = is_edge.select(im.abs(), larger);
        let is_left = re.is_below(re.like(0.0));
        let smaller = (re.is_infinite() & im.is_nan()).select(im, smaller);
        Self {
            re: is_left.select(smaller, larger),
            im: is_left.select(larger, smaller).with_sign_of(im),
        }
    }

    pub(super) fn exp(self) -> Self {
        let size = self.re.apply(Exp);
        // An infinite or vanishing size stays so, even in an unknown direction.
        let is_lost = self.re.is_infinite() & !self.im.is_finite();
        let lost = Self { re: size, im: size.is_zero().select(size, size.like(f64::NAN)) };
        Self::select(is_lost, lost, Self::polar(size, self.im))
    }

    pub(super) fn expm1(self) -> Self {
        let Self { re, im } = self;
        let half_sine = (im * im.like(0.5)).apply(Sin);
        let near = re.apply(Function::Expm1) * im.apply(Cos) - half_sine * half_sine * re.like(2.0);
        let far = self.exp().plus(-1.0);
        Self { re: re.abs().is_below(re.like(1.0)).select(near + re.like(0.0), far.re), ..far }
    }

    pub(super) fn log(self) -> Self {
        let size = self.abs();
        let halved = self.map(|part| part * part.like(0.5)).abs();
        let overflows = size.is_infinite();
        let excess = overflows.select(size.like(LN_2), size.like(0.0));
        Self {
            re: overflows.select(halved, size).apply(Log) + excess,
            im: self.im.with(Atan2, self.re),
        }
    }

    pub(super) fn log_to(self, base: f64) -> Self {
        self.log().map(|part| part * part.like(base.ln().recip()))
    }

    pub(super) fn log1p(self) -> Self {
        let Self { re, im } = self;
        let near = (re * (re + re.like(2.0)) + im * im).apply(Log1p) * re.like(0.5);
        let far = self.plus(1.0).log();
        Self { re: self.abs().is_below(re.like(0.5)).select(near, far.re), ..far }
    }

    pub(super) fn sinh(self) -> Self {
        let Self { re, im } = self;
        let is_lost = (re.is_zero() | re.is_infinite()) & !im.is_finite();
        Self {
            re: is_lost.select(re, re.apply(Sinh) * im.apply(Cos)),
            im: scaled(re.apply(Cosh), im.apply(Sin)),
        }
    }

    pub(super) fn cosh(self) -> Self {
        let Self { re, im } = self;
        let is_lost = !im.is_finite();
        Self {
            re: (is_lost & re.is_infinite()).select(re.abs(), re.apply(Cosh) * im.apply(Cos)),
            im: (is_lost & re.is_zero()).select(re, scaled(re.apply(Sinh), im.apply(Sin))),
        }
    }

    pub(super) fn tanh(self) -> Self {
        let Self { re, im } = self;
        let one = re.like(1.0);
        let tangent = im.apply(Function::Tan);
        let secant_squared = one + tangent * tangent;
        let sinh = re.apply(Sinh);
        let divisor = one + secant_squared * sinh * sinh;
        let is_far = re.like(20.0).is_below(re.abs()) & (im.is_finite() | re.is_infinite());
        let near = re.is_zero().select(re, secant_squared * re.apply(Cosh) * sinh / divisor);
        let slope = im.is_zero().select(im, tangent / divisor);
        Self {
            re: is_far.select(one.with_sign_of(re), near),
            im: (re.is_infinite() & !im.is_finite()).select(re.like(0.0), slope),
        }
    }

    /// Whether 1 is lost beside it. The inverse functions are then logarithms.
    fn is_huge(self) -> Value<'a> {
        self.re.like(1e9).is_below(self.abs())
    }

    fn log_of_twice_abs(self) -> Value<'a> {
        self.log().re + self.re.like(LN_2)
    }

    /// The roots of 1 - z and 1 + z, and the imaginary part of asin(z).
    fn roots(self) -> (Self, Self, Value<'a>) {
        let below = (-self).plus(1.0).sqrt();
        let above = self.plus(1.0).sqrt();
        let near = (below.re * above.im - below.im * above.re).apply(Asinh);
        let far = self.log_of_twice_abs().with_sign_of(self.im);
        (below, above, self.is_huge().select(far, near))
    }

    pub(super) fn asin(self) -> Self {
        let (below, above, im) = self.roots();
        let near = below.re * above.re - below.im * above.im;
        let angle = self.re.with(Atan2, self.is_huge().select(self.im.abs(), near));
        Self { re: self.re.is_zero().select(self.re, angle), im }
    }

    pub(super) fn acos(self) -> Self {
        let (below, above, im) = self.roots();
        let half = below.re.with(Atan2, above.re);
        let angle = self.is_huge().select(self.im.abs().with(Atan2, self.re), half + half);
        Self { re: self.re.is_zero().select(half.like(FRAC_PI_2), angle), im: -im }
    }

    pub(super) fn acosh(self) -> Self {
        let circular = self.acos();
        Self { re: circular.im.abs(), im: circular.re.with_sign_of(self.im) }
    }

    pub(super) fn atanh(self) -> Self {
        let x = self.re.abs();
        let y = self.im;
        let one = x.like(1.0);
        let distance = (one - x).with(Hypot, y);
        let close = ((one + x).with(Hypot, y).apply(Log) - distance.apply(Log)) * x.like(0.5);
        let usual = (x * x.like(4.0) / distance / distance).apply(Log1p) * x.like(0.25);
        let near = Self {
            re: distance.is_below(x.like(0.5)).select(close, x.is_zero().select(x, usual)),
            im: (y + y).with(Atan2, (one - x) * (one + x) - y * y) * x.like(0.5),
        };
        let size = self.abs();
        let far = Self {
            re: size.is_infinite().select(x.like(0.0), x / size / size),
            im: y.is_nan().select(y, x.like(FRAC_PI_2).with_sign_of(y)),
        };
        let result = Self::select(self.is_huge(), far, near);
        Self { re: result.re.with_sign_of(self.re), ..result }
    }
}
