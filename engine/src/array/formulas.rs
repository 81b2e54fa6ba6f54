//! The real functions that are too long for a row of the table.

use super::builder::Value;
use super::table::Function;

/// Whether a remainder that was truncated has the wrong sign for a floored division.
fn needs_correction<'a>(rest: Value<'a>, divisor: Value<'a>) -> Value<'a> {
    let zero = rest.like(0.0);
    !rest.equals(zero) & !rest.is_below(zero).equals(divisor.is_below(zero))
}

pub(super) fn remainder<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let rest = a.with(Function::Fmod, b);
    let floored = needs_correction(rest, b).select(rest + b, rest);
    if a.class.is_float() { floored.with_sign_of(b) } else { floored }
}

/// For floats. It agrees with `remainder`, which the floor of the quotient would not.
pub(super) fn floor_divide<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let rest = a.with(Function::Fmod, b);
    let truncated = (a - rest) / b;
    let near = needs_correction(rest, b).select(truncated - a.like(1.0), truncated);
    // The division may have rounded to just below a whole number.
    let below = near.apply(Function::Floor);
    let floored = a.like(0.5).is_below(near - below).select(below + a.like(1.0), below);
    let quotient = a / b;
    b.is_zero().select(quotient, floored.with_sign_of(quotient))
}

pub(super) fn log_add_exp<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    // Equal infinities have no difference.
    let gap = a.equals(b).select(a.like(0.0), (a - b).abs());
    a.with(Function::Maximum, b) + (-gap).apply(Function::Exp).apply(Function::Log1p)
}

pub(super) fn sign<'a>(a: Value<'a>, _: Value<'a>) -> Value<'a> {
    let zero = a.like(0.0);
    let otherwise = a.is_below(zero).select(a.like(-1.0), a.is_nan().select(a, zero));
    zero.is_below(a).select(a.like(1.0), otherwise)
}

pub(super) fn floor_divide_integers(a: i64, b: i64) -> i64 {
    match b {
        0 => 0,
        -1 => a.wrapping_neg(),
        _ => num_integer::div_floor(a, b),
    }
}

pub(super) fn power(mut base: u64, mut exponent: u64) -> u64 {
    let mut result = 1u64;
    while exponent > 0 {
        if exponent & 1 == 1 {
            result = result.wrapping_mul(base);
        }
        base = base.wrapping_mul(base);
        exponent >>= 1;
    }
    result
}

/// A negative exponent gives the truncated value.
pub(super) fn signed_power(base: i64, exponent: i64) -> u64 {
    if exponent < 0 && base.unsigned_abs() != 1 {
        return 0;
    }
    power(base.cast_unsigned(), exponent.cast_unsigned())
}

/// The bits of a float of this many bytes, as a number that grows as the float does.
pub(super) fn ordered(bits: u64, bytes: usize) -> u64 {
    let top = bits << (64 - 8 * bytes);
    if top >> 63 == 1 { !top } else { top | 1 << 63 }
}

/// Philox4x32-10, by Salmon, Moraes, Dror and Shaw. The counter's upper two words are 0.
pub(super) fn philox(counter: u64, key: u64) -> u64 {
    const LOW: u64 = 0xffff_ffff;
    let mut words = [counter & LOW, counter >> 32, 0, 0];
    let mut key = [key & LOW, key >> 32];
    for _ in 0..10 {
        let first = words[0] * 0xd251_1f53;
        let second = words[2] * 0xcd9e_8d57;
        words = [
            (second >> 32) ^ words[1] ^ key[0],
            second & LOW,
            (first >> 32) ^ words[3] ^ key[1],
            first & LOW,
        ];
        key = [(key[0] + 0x9e37_79b9) & LOW, (key[1] + 0xbb67_ae85) & LOW];
    }
    words[0] | words[1] << 32
}
