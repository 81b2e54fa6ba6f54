//! The Level-1 commands, and arithmetic on scalars.

use remgpu_engine::{Op, Operator, Reduce};
use remgpu_proto::v1::{self, reply, rotg_request, rotmg_request};

use super::Admission;
use super::operands::{data_type, number};
use crate::fault::{OrFailure, Result, invalid, missing, required};
use crate::schedule::Work;

type Checked = remgpu_engine::Result<Op>;

pub(super) fn plain(
    op: Checked,
    response: impl Into<reply::Kind> + Send + 'static,
) -> Result<Work> {
    Ok(Work::plain(Some(op.or_failure()?), response))
}

/// `respond` gets the numbers that `op` returns by value. If they stay on the device instead,
/// the response is empty.
fn numeric<R>(op: Checked, respond: impl FnOnce(&[f64]) -> R + Send + 'static) -> Result<Work>
where
    R: Default + Into<reply::Kind> + Send + 'static,
{
    let op = op.or_failure()?;
    Ok(match op.answer_type() {
        None => Work::plain(Some(op), R::default()),
        Some(data_type) => Work::with_result(Some(op), move |answer| {
            Ok(respond(&data_type.decode(&answer).or_failure()?))
        }),
    })
}

fn element(parts: &[f64]) -> Option<v1::Number> {
    Some(v1::Number { real: parts.first().copied(), imag: parts.get(1).copied() })
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it was a small u64")]
fn index(numbers: &[f64]) -> Option<u64> {
    numbers.first().map(|&index| index as u64)
}

impl Admission<'_> {
    pub(super) fn axpy(&self, request: v1::AxpyRequest) -> Result<Work> {
        let [x, y] = self.pair(request.x, request.y)?;
        plain(Op::axpy(request.n, self.scalar("alpha", request.alpha)?, x, y), v1::AxpyResponse {})
    }

    pub(super) fn copy(&self, request: v1::CopyRequest) -> Result<Work> {
        let [x, y] = self.pair(request.x, request.y)?;
        plain(Op::copy(request.n, x, y), v1::CopyResponse {})
    }

    pub(super) fn swap(&self, request: v1::SwapRequest) -> Result<Work> {
        let [x, y] = self.pair(request.x, request.y)?;
        plain(Op::swap(request.n, x, y), v1::SwapResponse {})
    }

    pub(super) fn scal(&self, request: v1::ScalRequest) -> Result<Work> {
        let x = self.vector("x", request.x)?;
        plain(Op::scal(request.n, self.scalar("alpha", request.alpha)?, x), v1::ScalResponse {})
    }

    pub(super) fn dot(&self, request: v1::DotRequest) -> Result<Work> {
        let vectors = self.pair(request.x, request.y)?;
        let result = self.result(request.result)?;
        let op = Op::dot(request.n, vectors, request.conjugate, result);
        numeric(op, |parts| v1::DotResponse { value: element(parts) })
    }

    pub(super) fn nrm2(&self, request: v1::Nrm2Request) -> Result<Work> {
        let op = Op::reduce(
            Reduce::Nrm2,
            request.n,
            self.vector("x", request.x)?,
            self.result(request.result)?,
        );
        numeric(op, |numbers| v1::Nrm2Response { value: numbers.first().copied() })
    }

    pub(super) fn asum(&self, request: v1::AsumRequest) -> Result<Work> {
        let op = Op::reduce(
            Reduce::Asum,
            request.n,
            self.vector("x", request.x)?,
            self.result(request.result)?,
        );
        numeric(op, |numbers| v1::AsumResponse { value: numbers.first().copied() })
    }

    pub(super) fn iamax(&self, request: v1::IamaxRequest) -> Result<Work> {
        let op = Op::reduce(
            Reduce::Iamax,
            request.n,
            self.vector("x", request.x)?,
            self.result(request.result)?,
        );
        numeric(op, |numbers| v1::IamaxResponse { index: index(numbers) })
    }

    pub(super) fn iamin(&self, request: v1::IaminRequest) -> Result<Work> {
        let op = Op::reduce(
            Reduce::Iamin,
            request.n,
            self.vector("x", request.x)?,
            self.result(request.result)?,
        );
        numeric(op, |numbers| v1::IaminResponse { index: index(numbers) })
    }

    pub(super) fn multiply(&self, request: v1::MultiplyRequest) -> Result<Work> {
        let vectors = self.pair(request.x, request.y)?;
        let result = self.vector("result", request.result.or(request.x))?;
        plain(Op::multiply(request.n, vectors, result), v1::MultiplyResponse {})
    }

    pub(super) fn divide(&self, request: v1::DivideRequest) -> Result<Work> {
        let vectors = self.pair(request.x, request.y)?;
        let result = self.vector("result", request.result.or(request.x))?;
        plain(Op::divide(request.n, vectors, result), v1::DivideResponse {})
    }

    pub(super) fn calculate(&self, request: v1::CalculateRequest) -> Result<Work> {
        let operator = match v1::Operator::try_from(request.operator) {
            Ok(v1::Operator::Add) => Operator::Add,
            Ok(v1::Operator::Subtract) => Operator::Subtract,
            Ok(v1::Operator::Multiply) => Operator::Multiply,
            Ok(v1::Operator::Divide) => Operator::Divide,
            Ok(v1::Operator::Negate) => Operator::Negate,
            Ok(v1::Operator::SquareRoot) => Operator::SquareRoot,
            Ok(v1::Operator::Copy) => Operator::Copy,
            Ok(v1::Operator::Less) => Operator::Less,
            Ok(v1::Operator::LessOrEqual) => Operator::LessOrEqual,
            Ok(v1::Operator::Equal) => Operator::Equal,
            Ok(v1::Operator::Unspecified) => return Err(missing("operator")),
            _ => return Err(invalid("operator", "is not one that this server knows")),
        };
        let a = self.scalar("a", request.a)?;
        let b = request.b.map(|b| self.scalar("b", Some(b))).transpose()?;
        plain(
            Op::calculate(operator, a, b, self.element("result", request.result)?),
            v1::CalculateResponse {},
        )
    }

    pub(super) fn rot(&self, request: v1::RotRequest) -> Result<Work> {
        let vectors = self.pair(request.x, request.y)?;
        let rotation = [self.scalar("c", request.c)?, self.scalar("s", request.s)?];
        plain(Op::rot(request.n, vectors, rotation), v1::RotResponse {})
    }

    pub(super) fn rotg(&self, request: v1::RotgRequest) -> Result<Work> {
        let op = match required("literal or device", request.operands)? {
            rotg_request::Operands::Literal(given) => {
                Op::rotg(data_type(given.r#type)?, number("a", given.a)?, number("b", given.b)?)
            }
            rotg_request::Operands::Device(at) => Op::rotg_in_place([
                self.element("a", at.a)?,
                self.element("b", at.b)?,
                self.element("c", at.c)?,
                self.element("s", at.s)?,
            ]),
        };
        numeric(op, |numbers| {
            let parts = numbers.len() / 4;
            let [r, z, c, s] = [0, 1, 2, 3].map(|index| &numbers[index * parts..][..parts]);
            v1::RotgResponse {
                r: element(r),
                z: (parts == 1).then(|| z[0]),
                c: Some(c[0]),
                s: element(s),
            }
        })
    }

    pub(super) fn rotm(&self, request: v1::RotmRequest) -> Result<Work> {
        let vectors = self.pair(request.x, request.y)?;
        let op = match (&request.param[..], request.device_param) {
            ([], None) => return Err(missing("param")),
            ([], element) => {
                Op::rotm_from(request.n, vectors, self.element("device_param", element)?)
            }
            (&[flag, h11, h21, h12, h22], None) => {
                Op::rotm(request.n, vectors, [flag, h11, h21, h12, h22])
            }
            (param, None) => {
                return Err(invalid("param", format!("has 5 numbers, not {}", param.len())));
            }
            (_, Some(_)) => return Err(invalid("param", "and device_param cannot both be given")),
        };
        plain(op, v1::RotmResponse {})
    }

    pub(super) fn rotmg(&self, request: v1::RotmgRequest) -> Result<Work> {
        let op = match required("literal or device", request.operands)? {
            rotmg_request::Operands::Literal(given) => Op::rotmg(
                data_type(given.r#type)?,
                [
                    required("d1", given.d1)?,
                    required("d2", given.d2)?,
                    required("x1", given.x1)?,
                    required("y1", given.y1)?,
                ],
            ),
            rotmg_request::Operands::Device(at) => Op::rotmg_in_place([
                self.element("d1", at.d1)?,
                self.element("d2", at.d2)?,
                self.element("x1", at.x1)?,
                self.element("y1", at.y1)?,
                self.element("param", at.param)?,
            ]),
        };
        numeric(op, |numbers| {
            let [d1, d2, x1] = [0, 1, 2].map(|index| Some(numbers[index]));
            v1::RotmgResponse { d1, d2, x1, param: numbers[4..].into() }
        })
    }
}
