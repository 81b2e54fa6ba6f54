//! Arithmetic on device scalars.

use super::level1::require_blas_type;
use super::operands::Operands;
use super::{Action, Element, Op, Scalar};
use crate::error::{Result, error};
use crate::task::{Calculation, Operator, Task};

impl Op {
    /// `result` may be the very element that `a` or `b` is.
    pub fn calculate(
        operator: Operator,
        a: Scalar<'_>,
        b: Option<Scalar<'_>>,
        result: Element<'_>,
    ) -> Result<Self> {
        let data_type = result.buffer.data_type();
        require_blas_type(data_type, operator.is_real_only())?;
        let field = "b";
        let b = match (operator.is_unary(), b) {
            (true, None) => a,
            (false, Some(b)) => b,
            (true, Some(_)) => {
                return Err(error!(InvalidValue, "{operator:?} takes no {field}", field));
            }
            (false, None) => return Err(error!(MissingField, "{operator:?} needs {field}", field)),
        };
        let mut checked = Operands::on_device();
        let operands =
            [checked.coefficient("a", a, data_type)?, checked.coefficient("b", b, data_type)?];
        // Elements of one type are the same or apart, and both operands are read first.
        let result = checked.claim_again("result", result.onwards(), 1, data_type)?;
        let steps = vec![Calculation { operator, operands, result }];
        Ok(checked.into_op(Action::Run(Task::Calculate { data_type, steps })))
    }
}
