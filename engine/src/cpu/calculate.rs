//! Scalar arithmetic.

use num_traits::{Float, Zero};

use super::element::{Element, coefficient};
use super::pointer;
use crate::task::{Calculation, Operator};

/// # Safety
/// `T` is the task's type, and the places are live in `memory`.
pub(super) unsafe fn run<T: Element>(
    Calculation { operator, operands, result }: Calculation,
    memory: &[u64],
) {
    // SAFETY: the caller's promise.
    let [a, b] = operands.map(|operand| unsafe { coefficient::<T>(operand, memory) });
    let (real, imag) = a.parts();
    let truth = |holds| if holds { T::one() } else { T::zero() };
    let value = match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => a.over(b),
        Operator::Negate => T::from_parts(-real, -imag),
        Operator::SquareRoot => T::from_parts(real.sqrt(), Zero::zero()),
        Operator::Copy => a,
        Operator::Less => truth(real < b.parts().0),
        Operator::LessOrEqual => truth(real <= b.parts().0),
        Operator::Equal => truth(a == b),
    };
    // SAFETY: the caller's promise.
    unsafe { *pointer(result.address(memory)) = value };
}
