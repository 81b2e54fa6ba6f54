//! Arithmetic on device scalars.

use remgpu_proto::v1::{self, Operator};

use crate::{Context, Float, Real, Result, Scalar, Slot};

/// One step of arithmetic for [`Context::calculate`], on numbers or [`Slot`]s.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Calculation<'a, T> {
    operator: Operator,
    a: Scalar<'a, T>,
    b: Option<Scalar<'a, T>>,
}

macro_rules! calculations {
    ($($(#[$doc:meta])* $name:ident($a:ident $(, $b:ident)?) = $operator:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name($a: impl Into<Scalar<'a, T>> $(, $b: impl Into<Scalar<'a, T>>)?) -> Self {
            Self { operator: Operator::$operator, a: $a.into(), b: None $(.or(Some($b.into())))? }
        }
    )*};
}

impl<'a, T: Float> Calculation<'a, T> {
    calculations! {
        /// a + b.
        add(a, b) = Add;
        /// a - b.
        subtract(a, b) = Subtract;
        /// a b.
        multiply(a, b) = Multiply;
        /// a / b.
        divide(a, b) = Divide;
        /// -a.
        negate(a) = Negate;
        /// a itself.
        copy(a) = Copy;
        /// 1 if a = b, else 0.
        equal(a, b) = Equal;
    }
}

impl<'a, T: Real> Calculation<'a, T> {
    calculations! {
        /// The square root of a.
        sqrt(a) = SquareRoot;
        /// 1 if a < b, else 0.
        less(a, b) = Less;
        /// 1 if a <= b, else 0.
        less_or_equal(a, b) = LessOrEqual;
    }
}

impl Context {
    /// Does arithmetic on the device, so that its numbers need not travel. The result may be one of
    /// the operands. Pipelined.
    pub async fn calculate<T: Float>(
        &self,
        Calculation { operator, a, b }: Calculation<'_, T>,
        result: Slot<'_, T>,
    ) -> Result<()> {
        let operator = operator.into();
        let a = a.wire();
        let b = b.and_then(Scalar::wire);
        let result = result.element();
        self.send(v1::CalculateRequest { operator, a, b, result, ..Default::default() }).await
    }
}
