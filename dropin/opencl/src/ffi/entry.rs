//! Makes an entry point of a function that returns a `Result`.
//!
//! One that returns nothing becomes a call that returns its code. One that returns a pointer becomes
//! a call with one more parameter, which takes the code.

use std::mem;

use opencl_sys::{CL_OUT_OF_HOST_MEMORY, CL_SUCCESS};

use super::host::HostPointer;
use super::pointers::{Handle, Out};
use crate::failure::Result;

/// A type that stands for a call's name.
pub trait Named {
    const NAME: &str;
}

/// `Signature` only keeps the implementations apart.
pub trait EntryPoint<Signature> {
    fn address<Call: Named>(self) -> *const ();
}

pub trait Pointer {
    const NULL: Self;
}

impl Pointer for Handle {
    const NULL: Self = Self::NULL;
}

impl Pointer for HostPointer {
    const NULL: Self = Self::NULL;
}

/// Calls the one value of a function's own type.
fn call<Call: Named, F: Copy, T>(with: impl FnOnce(F) -> Result<T>) -> std::result::Result<T, i32> {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: the type has no bytes, and `address` was given a value of it.
    let function = unsafe { mem::zeroed() };
    let outcome = remgpu_dropin::contained(Call::NAME, || with(function));
    outcome.ok_or(CL_OUT_OF_HOST_MEMORY)?.map_err(|failure| failure.report(Call::NAME))
}

macro_rules! entry_points {
    () => { entry_points!(@with); };
    ($first:ident $($rest:ident)*) => {
        entry_points!(@with $first $($rest)*);
        entry_points!($($rest)*);
    };
    (@with $($A:ident)*) => {
        #[allow(non_snake_case)]
        const _: () = {
            extern "C" fn returning_code<Call, F, $($A),*>($($A: $A),*) -> i32
            where
                Call: Named,
                F: Fn($($A),*) -> Result<()> + Copy,
            {
                call::<Call, F, _>(|function| function($($A),*)).err().unwrap_or(CL_SUCCESS)
            }

            extern "C" fn returning_pointer<Call, F, R, $($A),*>($($A: $A,)* code: Out<i32>) -> R
            where
                Call: Named,
                F: Fn($($A),*) -> Result<R> + Copy,
                R: Pointer,
            {
                let outcome = call::<Call, F, _>(|function| function($($A),*));
                code.set(outcome.as_ref().err().copied().unwrap_or(CL_SUCCESS));
                outcome.unwrap_or(R::NULL)
            }

            impl<F: Fn($($A),*) -> Result<()> + Copy, $($A),*> EntryPoint<fn($($A),*)> for F {
                fn address<Call: Named>(self) -> *const () {
                    returning_code::<Call, F, $($A),*> as *const ()
                }
            }

            impl<F, R: Pointer, $($A),*> EntryPoint<(fn($($A),*), R)> for F
            where
                F: Fn($($A),*) -> Result<R> + Copy,
            {
                fn address<Call: Named>(self) -> *const () {
                    returning_pointer::<Call, F, R, $($A),*> as *const ()
                }
            }
        };
    };
}

entry_points!(A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14);
