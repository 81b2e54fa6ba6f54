//! Calling a library's routines by name, so that each family is written once and not once a type.

use crate::data_type::DataType;

pub(crate) type Symbol = unsafe extern "C" fn();

/// BLAS's letter for a type.
pub(crate) fn letter(data_type: DataType) -> &'static str {
    match data_type {
        DataType::Float32 => "s",
        DataType::Float64 => "d",
        DataType::Complex64 => "c",
        _ => "z",
    }
}

/// Calls a [`Symbol`] as a function whose parameters have the types of the given arguments, and
/// which returns an `int`. Needs an `unsafe` block around it.
macro_rules! call_symbol {
    (@inferred $argument:expr) => { _ };
    ($symbol:expr $(, $argument:expr)*) => {{
        let function: unsafe extern "C" fn($($crate::foreign::call_symbol!(@inferred $argument)),*) -> std::ffi::c_int =
            std::mem::transmute::<$crate::foreign::Symbol, _>($symbol);
        function($($argument),*)
    }};
}
pub(crate) use call_symbol;
