//! The exported functions. The build script takes each name here to be written by hand, and
//! generates the rest.

mod contexts;
mod copies;
mod devices;
mod entry;
mod errors;
mod graphs;
mod kernels;
mod libraries;
mod lookup;
mod memory;
mod modules;
mod nvml;
mod streams;

/// Exports functions that return a status. A body gives a `Result`. Functions that take the same
/// arguments in the runtime and in the driver have their names joined by a bar.
macro_rules! export {
    ($(fn $($name:ident)|+ ($($parameters:tt)*) $body:block)*) => {
        $($crate::api::export!(@each [$($name)+] ($($parameters)*) $body);)*
    };
    (@each [$($name:ident)+] $parameters:tt $body:block) => {
        $($crate::api::export!(@one $name $parameters $body);)+
    };
    (@one $name:ident ($($parameter:ident: $kind:ty),* $(,)?) $body:block) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: $kind),*) -> std::ffi::c_int {
            $crate::api::entry::enter(stringify!($name), || $body)
        }
    };
}
use export;

mod generated {
    use std::ffi::c_int;

    use super::entry;

    macro_rules! forwarded {
        ($name:ident, $row:literal, $parameters:tt, $words:expr) => {
            #[unsafe(no_mangle)]
            extern "C" fn $name $parameters -> c_int {
                entry::forwarded($row, &$words)
            }
        };
    }

    macro_rules! unserved {
        ($name:ident) => {
            #[unsafe(no_mangle)]
            extern "C" fn $name() -> c_int {
                entry::unserved(stringify!($name))
            }
        };
    }

    /// Passes on more words than any of these functions takes. None takes a real, and each reads
    /// only its own arguments from the registers and the stack.
    macro_rules! per_thread {
        ($name:ident, $plain:ident) => {
            per_thread!($name, $plain, a b c d e f g h i j k l m n);
        };
        ($name:ident, $plain:ident, $($word:ident)*) => {
            #[unsafe(no_mangle)]
            extern "C" fn $name($($word: u64),*) -> c_int {
                unsafe extern "C" {
                    safe fn $plain($($word: u64),*) -> c_int;
                }
                entry::with_own_default_stream(|| $plain($($word),*))
            }
        };
    }

    include!(concat!(env!("OUT_DIR"), "/exports.rs"));
}
