//! The commands on arrays of any number of dimensions.

use remgpu_engine::{
    Array, ArrayRoutines, Expression, Factorization, Function, Output, Reduction, Step,
};
use remgpu_proto::v1::{self, array_step};

use super::Admission;
use super::operands::{data_type, number};
use crate::fault::{OrFailure, Result, invalid, missing, required};
use crate::limits;
use crate::schedule::Work;

/// These are in the order of their numbers on the wire, from 1, as `Function::ALL` is.
const REDUCTIONS: [Reduction; 6] = {
    use Reduction::*;
    [Sum, Product, Min, Max, ArgMin, ArgMax]
};
const FACTORIZATIONS: [Factorization; 8] = {
    use Factorization::*;
    [Cholesky, Lu, Solve, Qr, Svd, Eigh, Eig, LogDeterminant]
};

/// `None` for the value 0.
fn choice<T: Copy>(field: &str, wire: i32, known: &[T]) -> Result<Option<T>> {
    if wire == 0 {
        return Ok(None);
    }
    let found = usize::try_from(wire).ok().and_then(|number| known.get(number - 1));
    let unknown = || invalid(field, format!("{wire} is not one that this server knows"));
    found.copied().map(Some).ok_or_else(unknown)
}

impl Admission<'_> {
    fn array_routines(&self) -> ArrayRoutines<'_> {
        ArrayRoutines {
            account: &self.context.account,
            device: self.context.device.engine.description(),
        }
    }

    fn array<'a>(&'a self, name: &str, given: Option<&'a v1::ArrayOperand>) -> Result<Array<'a>> {
        let v1::ArrayOperand { buffer, offset, shape, strides } = required(name, given)?;
        Ok(Array { buffer: self.operand(name, *buffer)?, offset: *offset, shape, strides })
    }

    fn optional_array<'a>(
        &'a self,
        name: &str,
        given: Option<&'a v1::ArrayOperand>,
    ) -> Result<Option<Array<'a>>> {
        given.map(|given| self.array(name, Some(given))).transpose()
    }

    fn array_step<'a>(&'a self, step: &'a v1::ArrayStep) -> Result<Step<'a>> {
        use array_step::Kind;
        Ok(match required("the kind of each step", step.kind.as_ref())? {
            Kind::Load(array) => Step::Load(self.array("load", Some(array))?),
            Kind::Literal(array_step::Literal { r#type, data, number: given }) => {
                let own = data_type(*r#type)?;
                let bytes = match given {
                    None => data.clone(),
                    Some(_) if !data.is_empty() => {
                        return Err(invalid("literal", "has data or a number, not both"));
                    }
                    Some(_) => {
                        own.encode_number("literal", number("literal", *given)?).or_failure()?
                    }
                };
                Step::Literal(own, bytes)
            }
            &Kind::Position(axis) => Step::Index { axis },
            Kind::Apply(array_step::Apply { function, arguments }) => Step::Apply(
                required("function", choice("function", *function, Function::ALL)?)?,
                arguments,
            ),
            Kind::Convert(convert) => Step::Convert(convert.value, data_type(convert.r#type)?),
            Kind::Gather(array_step::Gather { array, indices }) => {
                Step::Gather(self.array("array", array.as_ref())?, indices)
            }
            Kind::Search(array_step::Search { sorted, value, right }) => Step::Search {
                sorted: self.array("sorted", sorted.as_ref())?,
                value: *value,
                right: *right,
            },
            Kind::SparseProduct(product) => Step::SparseProduct {
                row: [product.start, product.end],
                columns: self.array("columns", product.columns.as_ref())?,
                values: self.array("values", product.values.as_ref())?,
                dense: self.array("dense", product.dense.as_ref())?,
                longest_row: product.longest_row,
            },
        })
    }

    pub(super) fn evaluate(&self, request: &v1::EvaluateRequest) -> Result<Work> {
        let v1::EvaluateRequest { steps, outputs, shape, axes, .. } = request;
        limits::check("an expression's steps", steps.len(), limits::STEPS_PER_EXPRESSION)?;
        limits::check("an expression's outputs", outputs.len(), limits::OUTPUTS_PER_EXPRESSION)?;
        let last = steps.len().checked_sub(1).ok_or_else(|| missing("steps"))?;
        required("outputs", outputs.first())?;
        let outputs = outputs.iter().map(|output| {
            Ok(Output {
                array: self.array("array", output.array.as_ref())?,
                value: output.value.unwrap_or(last as u64),
                reduction: choice("reduction", output.reduction, &REDUCTIONS)?,
                is_cumulative: output.cumulative,
                indices: &output.indices,
            })
        });
        let expression = Expression {
            steps: steps.iter().map(|step| self.array_step(step)).collect::<Result<_>>()?,
            outputs: outputs.collect::<Result<_>>()?,
            shape,
            axes,
        };
        let op = self.array_routines().evaluate(&expression).or_failure()?;
        Ok(Work::plain(Some(op), v1::EvaluateResponse {}))
    }

    pub(super) fn sort(&self, request: &v1::SortRequest) -> Result<Work> {
        let x = self.array("x", request.x.as_ref())?;
        let values = self.optional_array("values", request.values.as_ref())?;
        let indices = self.optional_array("indices", request.indices.as_ref())?;
        let op =
            self.array_routines().sort(&x, values.as_ref(), indices.as_ref(), request.descending);
        Ok(Work::plain(Some(op.or_failure()?), v1::SortResponse {}))
    }

    pub(super) fn factorize(&self, request: &v1::FactorizeRequest) -> Result<Work> {
        let field = "factorization";
        let kind = required(field, choice(field, request.factorization, &FACTORIZATIONS)?)?;
        let a = self.array("a", request.a.as_ref())?;
        let b = self.optional_array("b", request.b.as_ref())?;
        let results = request.results.iter().map(|result| self.array("results", Some(result)));
        let op = self.array_routines().factorize(
            kind,
            &a,
            b.as_ref(),
            &results.collect::<Result<Vec<_>>>()?,
        );
        Ok(Work::plain(Some(op.or_failure()?), v1::FactorizeResponse {}))
    }

    pub(super) fn fourier_transform(&self, request: &v1::FourierTransformRequest) -> Result<Work> {
        let x = self.array("x", request.x.as_ref())?;
        let result = self.array("result", request.result.as_ref())?;
        let op = self.array_routines().fourier_transform(&x, &result, request.inverse);
        Ok(Work::plain(Some(op.or_failure()?), v1::FourierTransformResponse {}))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_in_order<Wire, Own>(known: &[Own])
    where
        Wire: TryFrom<i32> + std::fmt::Debug,
        Own: std::fmt::Debug,
    {
        let wire = (1..).map_while(|number| Wire::try_from(number).ok());
        assert_eq!(format!("{:?}", wire.collect::<Vec<_>>()), format!("{known:?}"));
    }

    #[test]
    fn the_engines_choices_are_in_the_schemas_order() {
        assert_in_order::<v1::ArrayFunction, _>(Function::ALL);
        assert_in_order::<v1::ArrayReduction, _>(&REDUCTIONS);
        assert_in_order::<v1::Factorization, _>(&FACTORIZATIONS);
    }
}
