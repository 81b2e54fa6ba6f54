//! Matrix products in every precision, and the modes that they run under.

use remgpu_proto::v1;

use crate::{AtomicsMode, ComputeType, Context, Element, Error, ErrorReason, Float, MathMode};
use crate::{MatrixMut, Operand, Result, Scalar};

/// How [`Context::gemm_ex`] computes. By default in full precision, as cuBLAS sees fit.
#[derive(Debug, Clone, Copy, Default)]
#[must_use]
pub struct GemmOptions {
    compute_type: ComputeType,
    algorithm: Option<i32>,
}

impl GemmOptions {
    /// The type of the sums, and of alpha and beta.
    pub fn compute_type(self, compute_type: ComputeType) -> Self {
        Self { compute_type, ..self }
    }

    /// A `cublasGemmAlgo_t`.
    pub fn algorithm(self, algorithm: i32) -> Self {
        Self { algorithm: Some(algorithm), ..self }
    }
}

impl Context {
    /// C = alpha A B + beta C. If C is a batch, A and B are each a like batch or one matrix for
    /// all. Pipelined.
    pub async fn gemm<'a, T: Float>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        a: impl Into<Operand<'a, T>>,
        b: impl Into<Operand<'a, T>>,
        beta: impl Into<Scalar<'a, T>>,
        c: impl Into<MatrixMut<'a, T>>,
    ) -> Result<()> {
        self.gemm_ex::<T, T, T>(alpha, a, b, beta, c, GemmOptions::default()).await
    }

    /// [`Context::gemm`] from one type into another, with alpha and beta of the compute type.
    ///
    /// ```
    /// # use remgpu_client::{Blocking, Client, Device, GemmOptions};
    /// # let server = remgpu_server::Server::start(Default::default())?;
    /// # let gpu = Client::connect(&server.address().to_string()).wait()?.context(Device::Best).wait()?;
    /// let a = gpu.upload_shaped(&[100i8; 16], &[4, 4]).wait()?;
    /// let mut c = gpu.zeros_shaped::<i32>(&[4, 4]).wait()?;
    /// gpu.gemm_ex(1, &a, &a, 0, &mut c, GemmOptions::default()).wait()?;
    /// assert_eq!(gpu.download(&c).wait()?, [40_000; 16]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn gemm_ex<'a, Input: Element, Output: Element, Scale: 'a>(
        &self,
        alpha: impl Into<Scalar<'a, Scale>>,
        a: impl Into<Operand<'a, Input>>,
        b: impl Into<Operand<'a, Input>>,
        beta: impl Into<Scalar<'a, Scale>>,
        c: impl Into<MatrixMut<'a, Output>>,
        options: GemmOptions,
    ) -> Result<()> {
        let a = a.into();
        let b = b.into();
        let c = c.into();
        let counts @ [in_a, in_b, in_c] =
            [a.matrix.batch_count(), b.matrix.batch_count(), c.batch_count()];
        if counts.iter().any(|&count| count != 1 && count != in_c) {
            let message = format!("a, b and c are batches of {in_a}, {in_b} and {in_c}");
            return Err(Error::rejected(ErrorReason::LengthMismatch, message));
        }
        let request = v1::GemmRequest {
            operation_a: a.operation.into(),
            operation_b: b.operation.into(),
            alpha: alpha.into().wire(),
            a: Some(a.matrix.wire()),
            b: Some(b.matrix.wire()),
            beta: beta.into().wire(),
            c: Some(c.wire()),
            batch_count: Some(in_c as u64),
            compute_type: options.compute_type.into(),
            algorithm: options.algorithm,
            ..Default::default()
        };
        self.send(request).await
    }

    /// Sets the math mode of this queue's later matrix routines. Pipelined.
    pub async fn set_math_mode(&self, mode: MathMode) -> Result<()> {
        self.set_modes(v1::BlasModes { math: mode.into(), ..Default::default() }).await
    }

    /// Sets the atomics mode of this queue's later matrix routines. Pipelined.
    pub async fn set_atomics_mode(&self, mode: AtomicsMode) -> Result<()> {
        self.set_modes(v1::BlasModes { atomics: mode.into(), ..Default::default() }).await
    }

    /// This queue's math mode.
    pub async fn math_mode(&self) -> Result<MathMode> {
        Ok(self.modes().await?.math())
    }

    /// This queue's atomics mode.
    pub async fn atomics_mode(&self) -> Result<AtomicsMode> {
        Ok(self.modes().await?.atomics())
    }

    async fn set_modes(&self, modes: v1::BlasModes) -> Result<()> {
        self.send(v1::SetBlasModesRequest { modes: Some(modes), ..Default::default() }).await
    }

    async fn modes(&self) -> Result<v1::BlasModes> {
        self.call(v1::GetBlasModesRequest::default())
            .await?
            .modes
            .ok_or_else(Error::malformed_reply)
    }
}
