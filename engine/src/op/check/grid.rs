//! How many work-items a launch has, and how they are grouped.

use crate::capabilities::LaunchRules;
use crate::description::Description;
use crate::error::{Result, error};
use crate::program::Signature;

/// The block size that suits most CUDA kernels.
const USUAL_THREADS: u64 = 256;

/// A launch's range in OpenCL's terms, in one to three dimensions.
#[derive(Clone, Copy)]
pub struct Grid<'a> {
    /// Work-items, or threads, in all.
    pub global: &'a [u64],
    /// The size of a work-group, or block. Empty leaves it to remgpu or the driver.
    pub local: &'a [u64],
    /// What is added to each global id. Empty means none.
    pub offset: &'a [u64],
}

pub(super) struct CheckedGrid {
    pub dimensions: u32,
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
    pub offset: [u64; 3],
}

impl Grid<'_> {
    pub(super) fn check(self, kernel: &Signature, device: &Description) -> Result<CheckedGrid> {
        let dimensions = u32::try_from(self.global.len()).unwrap_or(u32::MAX);
        if !(1..=3).contains(&dimensions) {
            return Err(error!(
                InvalidValue,
                "global has 1 to 3 dimensions, not {dimensions}", dimensions
            ));
        }
        for (field, found) in [("local", self.local.len()), ("offset", self.offset.len())] {
            if found != 0 && found != self.global.len() {
                return Err(error!(
                    LengthMismatch,
                    "global has {dimensions} dimensions, but {field} has {found}",
                    field,
                    dimensions,
                    found
                ));
            }
        }
        let padded =
            |given: &[u64], rest| [0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(rest));
        let global = padded(self.global, 1);
        let offset = padded(self.offset, 0);
        let end = (0..3).try_fold(1u64, |all, axis| {
            all.checked_mul(global[axis].checked_add(offset[axis])?.max(1))
        });
        if end.is_none_or(|end| i64::try_from(end).is_err()) {
            return Err(error!(
                SizeOverflow,
                "global {global:?} from offset {offset:?} overflows 63 bits"
            ));
        }
        let local = match (self.local, kernel.required_work_group_size) {
            ([], None) => (device.capabilities.launches == LaunchRules::Blocks)
                .then(|| choose_block(global, kernel, device)),
            ([], required) => required,
            (given, _) => Some(padded(given, 1)),
        };
        if let Some(local) = local {
            check_groups(global, local, kernel, device)?;
        }
        Ok(CheckedGrid { dimensions, global, local, offset })
    }
}

/// The largest block that divides the range, so that no thread runs outside it.
fn choose_block(global: [u64; 3], kernel: &Signature, device: &Description) -> [u64; 3] {
    let mut room = USUAL_THREADS.min(kernel.max_work_group_size);
    let widest = device.numbers("max_work_item_sizes");
    [0, 1, 2].map(|axis| {
        let most = room.min(widest.get(axis).copied().unwrap_or(1));
        let threads =
            (1..=most).rfind(|&threads| global[axis].is_multiple_of(threads)).unwrap_or(1);
        room /= threads;
        threads
    })
}

fn check_groups(
    global: [u64; 3],
    local: [u64; 3],
    kernel: &Signature,
    device: &Description,
) -> Result<()> {
    if let Some(required) = kernel.required_work_group_size.filter(|&required| required != local) {
        return Err(error!(
            InvalidValue,
            "the kernel requires a local size of {required:?}, not {local:?}"
        ));
    }
    let requested = local.into_iter().fold(1, u64::saturating_mul);
    let limit = kernel.max_work_group_size;
    if !(1..=limit).contains(&requested) {
        return Err(error!(
            InvalidValue,
            "a work-group of this kernel has 1 to {limit} work-items, not {requested}",
            limit,
            requested
        ));
    }
    for (dimension, (global, local)) in global.into_iter().zip(local).enumerate() {
        if !global.is_multiple_of(local) {
            let rounded = global.next_multiple_of(local);
            return Err(error!(
                InvalidValue,
                "global size {global} is not a multiple of local size {local}; give {rounded} and have the kernel check its index",
                dimension,
                global,
                local,
            ));
        }
        for (what, property, requested) in [
            ("work-items in a group", "max_work_item_sizes", local),
            ("groups", "max_grid_sizes", global / local),
        ] {
            if let Some(&limit) =
                device.numbers(property).get(dimension).filter(|&&limit| requested > limit)
            {
                return Err(error!(
                    InvalidValue,
                    "dimension {dimension} has at most {limit} {what}, not {requested}",
                    dimension,
                    limit,
                    requested
                ));
            }
        }
    }
    Ok(())
}
