//! Chooses the NVRTC that suits a card. Each major version drops old cards and adds new ones, and a
//! host may have several.

use std::ffi::{CStr, c_char, c_int};
use std::mem;

use cudarc::nvrtc::sys::nvrtcResult;

use super::library::Library;
use crate::error::{Result, error};
use crate::foreign::Symbol;

/// Calls a function of a [`Library`] that is an NVRTC. Needs an `unsafe` block around it.
macro_rules! nvrtc_call {
    ($library:expr, $function:ident($($argument:expr),* $(,)?)) => {
        match $crate::cuda::nvrtc_library::symbol($library, stringify!($function)) {
            Ok(found) => $crate::cuda::nvrtc_library::checked(
                $library,
                $crate::cuda::library::call_as!(cudarc::nvrtc::sys::$function, found $(, $argument)*),
            ),
            Err(missing) => Err(missing),
        }
    };
}
pub(super) use nvrtc_call;

pub(super) fn symbol(library: Library, name: &str) -> Result<Symbol> {
    library.symbol(name).ok_or_else(|| error!(Unsupported, "NVRTC is too old: it lacks {name}"))
}

pub(super) fn checked(library: Library, status: c_int) -> Result<()> {
    if status == nvrtcResult::NVRTC_SUCCESS as c_int {
        return Ok(());
    }
    if status == nvrtcResult::NVRTC_ERROR_OUT_OF_MEMORY as c_int {
        return Err(error!(OutOfMemory, "NVRTC ran out of host memory"));
    }
    type Describe = unsafe extern "C" fn(c_int) -> *const c_char;
    let describe = symbol(library, "nvrtcGetErrorString")?;
    // SAFETY: that is its signature in nvrtc.h. It gives a static string for any number.
    let name = unsafe { CStr::from_ptr(mem::transmute::<Symbol, Describe>(describe)(status)) };
    let name = name.to_string_lossy();
    Err(error!(DeviceFailure, "NVRTC failed with status {status} ({name})", status))
}

/// An installed NVRTC, and what it is to compile for.
pub(super) struct Nvrtc {
    pub library: Library,
    pub version: String,
    /// As `--gpu-architecture` takes it: the card's own, such as `sm_90`. For a card that this
    /// version does not know it is an older card's PTX, such as `compute_90`.
    pub architecture: String,
}

/// An installed NVRTC.
struct Candidate {
    library: Library,
    major: i32,
    minor: i32,
    /// Compute capabilities, as in 90 for 9.0.
    capabilities: Vec<i32>,
}

impl Candidate {
    fn inspect(library: Library) -> Result<Self> {
        let mut found = Self { library, major: 0, minor: 0, capabilities: Vec::new() };
        let mut count = 0;
        // SAFETY: the pointers are to locals, and the list has the length that NVRTC asks for.
        unsafe {
            nvrtc_call!(library, nvrtcVersion(&mut found.major, &mut found.minor))?;
            nvrtc_call!(library, nvrtcGetNumSupportedArchs(&mut count))?;
            found.capabilities.resize(usize::try_from(count).unwrap_or(0), 0);
            nvrtc_call!(library, nvrtcGetSupportedArchs(found.capabilities.as_mut_ptr()))?;
        }
        Ok(found)
    }

    /// The newest capability that it knows and whose code the card can run.
    fn closest_to(&self, card: i32) -> Option<i32> {
        self.capabilities.iter().copied().filter(|&known| known <= card).max()
    }

    fn describe(&self) -> String {
        let oldest = self.capabilities.iter().min().copied().unwrap_or(0);
        format!(
            "NVRTC {}.{} needs {}.{} or later",
            self.major,
            self.minor,
            oldest / 10,
            oldest % 10
        )
    }
}

impl Nvrtc {
    /// `driver_version` is as in 12040 for 12.4.
    pub fn choose((major, minor): (i32, i32), driver_version: i32) -> Result<Self> {
        let card = major * 10 + minor;
        let mut best = None;
        let mut causes = Vec::new();
        for found in Library::installed("nvrtc") {
            let candidate = match found.and_then(Candidate::inspect) {
                Ok(candidate) => candidate,
                Err(cause) => {
                    causes.push(cause.message);
                    continue;
                }
            };
            let Some(target) = candidate.closest_to(card) else {
                causes.push(candidate.describe());
                continue;
            };
            // A driver may refuse the output of a later major version, so that is a last resort.
            let rank = (candidate.major <= driver_version / 1000, target);
            if best.as_ref().is_none_or(|(best_rank, _)| rank > *best_rank) {
                best = Some((rank, candidate));
            }
            if rank == (true, card) {
                break;
            }
        }
        match best {
            Some(((_, target), chosen)) => Ok(Self {
                library: chosen.library,
                version: format!("{}.{}", chosen.major, chosen.minor),
                architecture: format!("{}_{target}", if target == card { "sm" } else { "compute" }),
            }),
            None if causes.is_empty() => {
                Err(error!(Unsupported, "NVRTC (libnvrtc) is not installed"))
            }
            None => {
                let causes = causes.join("; ");
                Err(error!(
                    Unsupported,
                    "no installed NVRTC suits this card, of compute capability {major}.{minor}: {causes}"
                ))
            }
        }
    }

    /// Whether its output is PTX, which the driver must turn into the card's machine code.
    pub fn stops_at_ptx(&self) -> bool {
        self.architecture.starts_with("compute_")
    }
}
