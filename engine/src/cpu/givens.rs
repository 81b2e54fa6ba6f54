//! rotg and rotmg on the host. `kernels/c/givens.h` does the same on a GPU.

use num_traits::{Float, One, Zero};

use super::element::{Element, Real, with_element};
use super::{address, pointer};
use crate::data_type::DataType;
use crate::task::{Answer, Givens};

/// Runs a routine on operands that lie side by side, one element apart.
pub(crate) fn by_value(routine: Givens, data_type: DataType, mut state: Answer) -> Answer {
    let start = address(&raw mut state);
    let at: Vec<_> = (0..routine.operand_count()).map(|i| start + i * data_type.size()).collect();
    // SAFETY: an `Answer` is aligned, and has room for four complex or nine real elements.
    unsafe { in_place(routine, data_type, &at) };
    state
}

/// # Safety
/// `at` holds the addresses of the routine's operands: live, aligned and apart.
pub(super) unsafe fn in_place(routine: Givens, data_type: DataType, at: &[u64]) {
    // SAFETY: the caller's promise.
    unsafe {
        match routine {
            Givens::Rotg => with_element!(data_type, T => {
                let a = pointer::<T>(at[0]);
                let b = pointer::<T>(at[1]);
                (*a, *b, *pointer(at[2]), *pointer(at[3])) = rotg(*a, *b);
            }),
            Givens::Rotmg => with_element!(data_type, T => {
                let [d1, d2, x1, y1] = [0, 1, 2, 3].map(|i| pointer::<<T as Element>::Real>(at[i]));
                [*d1, *d2, *x1] = rotmg([*d1, *d2, *x1, *y1], &mut *pointer(at[4]));
            }),
        }
    }
}

/// Returns r, what replaces b, c and s.
fn rotg<T: Element>(a: T, b: T) -> (T, T, T::Real, T) {
    let zero = T::Real::zero();
    let one = T::Real::one();
    if b.is_zero() {
        return (a, T::zero(), one, T::zero());
    }
    let largest_part = |x: T| x.parts().0.abs().max(x.parts().1.abs());
    let divided = |x: T, by: T::Real| T::from_parts(x.parts().0 / by, x.parts().1 / by);
    let squared = |x: T| (x * x.conjugate()).parts().0;

    // Dividing by the largest part first keeps every square near 1.
    let a_scale = largest_part(a);
    let b_scale = largest_part(b);
    let scale = a_scale.max(b_scale);
    let a_unit = divided(a, scale);
    let b_unit = divided(b, scale);
    let length = (squared(a_unit) + squared(b_unit)).sqrt();

    if !T::IS_COMPLEX {
        let a_leads = a_scale > b_scale;
        let length = length.copysign(if a_leads { a } else { b }.parts().0);
        let c = a_unit.parts().0 / length;
        let s = divided(b_unit, length);
        let c = if a.is_zero() { zero } else { c };
        let z =
            if a_leads { s } else { T::from_parts(if c == zero { one } else { one / c }, zero) };
        return (T::from_parts(length * scale, zero), z, c, s);
    }
    let (phase, a_length) = if a.is_zero() {
        (T::one(), zero)
    } else {
        let direction = divided(a, a_scale);
        let modulus = squared(direction).sqrt();
        (divided(direction, modulus), modulus * (a_scale / scale))
    };
    let s = divided(phase * b_unit.conjugate(), length);
    (phase.scaled(length).scaled(scale), b, a_length / length, s)
}

/// Returns d1, d2 and x1. Entries of `param` that its flag implies are left alone.
fn rotmg<R: Real>([mut d1, mut d2, mut x1, y1]: [R; 4], param: &mut [R; 5]) -> [R; 3] {
    let zero = R::zero();
    let one = R::one();
    let give_up = |param: &mut [R; 5], value: R| {
        *param = [-one, value, value, value, value];
        [value; 3]
    };
    if ![d1, d2, x1, y1].iter().all(|value| value.is_finite()) {
        return give_up(param, R::nan());
    }
    if d1 < zero {
        return give_up(param, zero);
    }
    let p1 = d1 * x1;
    let p2 = d2 * y1;
    if p2 == zero {
        param[0] = -(one + one);
        return [d1, d2, x1];
    }

    let keeps_order = (p1 * x1).abs() > (p2 * y1).abs();
    let [mut h11, mut h21, mut h12, mut h22] =
        if keeps_order { [one, -y1 / x1, p2 / p1, one] } else { [p1 / p2, -one, one, x1 / y1] };
    let determinant = h11 * h22 - h12 * h21;
    if if keeps_order { determinant <= zero } else { p2 * y1 < zero } {
        return give_up(param, zero);
    }
    (d1, d2, x1) = if keeps_order { (d1, d2, x1) } else { (d2, d1, y1) };
    (d1, d2, x1) = (d1 / determinant, d2 / determinant, x1 * determinant);

    let first_row = rescale(&mut d1);
    let second_row = rescale(&mut d2);
    (x1, h11, h12) = (x1 * first_row, h11 * first_row, h12 * first_row);
    (h21, h22) = (h21 * second_row, h22 * second_row);
    if first_row != one || second_row != one {
        *param = [-one, h11, h21, h12, h22];
    } else if keeps_order {
        (param[0], param[2], param[3]) = (zero, h21, h12);
    } else {
        (param[0], param[1], param[4]) = (one, h11, h22);
    }
    [d1, d2, x1]
}

/// Brings a weight within 4096^2 of 1, and returns the factor by which its row makes up for that.
fn rescale<R: Real>(weight: &mut R) -> R {
    let gamma = (R::one() + R::one()).powi(12);
    let limit = gamma * gamma;
    let mut factor = R::one();
    while weight.is_finite() && weight.abs() >= limit {
        (*weight, factor) = (*weight / limit, factor * gamma);
    }
    while *weight != R::zero() && weight.abs() <= limit.recip() {
        (*weight, factor) = (*weight * limit, factor / gamma);
    }
    factor
}
