//! Why a call fails.

use opencl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES};
use remgpu_client::{Error, ErrorReason};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone)]
pub struct Failure {
    pub code: i32,
    /// For standard error, where the code does not say enough. A caller's own mistake has none.
    pub cause: Option<String>,
}

impl Failure {
    pub fn because(code: i32, cause: impl ToString) -> Self {
        Self { code, cause: Some(cause.to_string()) }
    }

    /// Writes its line, and returns its code.
    pub fn report(&self, call: &str) -> i32 {
        if let Some(cause) = &self.cause {
            remgpu_dropin::say_once(format_args!("{call}: {cause}"));
        }
        self.code
    }
}

impl From<i32> for Failure {
    fn from(code: i32) -> Self {
        Self { code, cause: None }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error.reason() {
            Some(ErrorReason::OutOfMemory | ErrorReason::QuotaExceeded) => {
                CL_MEM_OBJECT_ALLOCATION_FAILURE
            }
            _ => CL_OUT_OF_RESOURCES,
        };
        // The name of the command that met it would mean nothing to an OpenCL program's user.
        let Error::Rejected(rejection) = &error else { return Self::because(code, error) };
        let failure = rejection.failure();
        Self::because(code, format!("{} [{}]", failure.message, failure.reason))
    }
}

/// Fails with `code` unless the condition holds.
pub fn require(condition: bool, code: i32) -> Result<()> {
    if condition { Ok(()) } else { Err(code.into()) }
}
