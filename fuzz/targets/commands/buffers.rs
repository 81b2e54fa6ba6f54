//! The buffers that a context has before an input's commands arrive.

use std::ops::RangeInclusive;

use remgpu_client::proto::v1::DataType::{self, *};
use remgpu_client::proto::v1::{AllocateRequest, SetStepSizeRequest, command::Kind};

pub const MATRICES: RangeInclusive<u64> = 1..=3;
pub const VECTORS: RangeInclusive<u64> = 4..=6;
pub const LONG_VECTORS: RangeInclusive<u64> = 7..=8;
pub const BATCHES: RangeInclusive<u64> = 9..=11;
/// Of the main type, of its real type, and of indices.
pub const SCALARS: RangeInclusive<u64> = 12..=14;
/// For arrays of indices.
pub const INTEGERS: RangeInclusive<u64> = 15..=17;
/// Left for commands to make.
pub const UNUSED: RangeInclusive<u64> = 18..=19;

/// The main type, that of a product, and the real type.
const TYPES: [[DataType; 3]; 8] = [
    [Float32; 3],
    [Float64; 3],
    [Complex64, Complex64, Float32],
    [Complex128, Complex128, Float64],
    [Float16, Float16, Float32],
    [Float16, Float32, Float32],
    [Bfloat16, Float32, Float32],
    [Int8, Int32, Int32],
];

/// The commands that make them. Any `variant` chooses some types.
pub fn commands(variant: u64) -> Vec<Kind> {
    let [main, product, real] = TYPES[usize::try_from(variant % TYPES.len() as u64).unwrap()];
    let groups: [(_, &[DataType], &[u64]); 6] = [
        (MATRICES, &[main, main, product], &[4, 4]),
        (VECTORS, &[main; 3], &[4]),
        // Over two of the CPU backend's blocks.
        (LONG_VECTORS, &[main; 2], &[16_400]),
        (BATCHES, &[main, main, product], &[2, 4, 4]),
        (SCALARS, &[main, real, Int64], &[9]),
        (INTEGERS, &[Int64; 3], &[crate::dice::ELEMENTS]),
    ];
    // Rounding would hide a small overrun from AddressSanitizer.
    let mut commands = vec![SetStepSizeRequest { step_size_bytes: 1, ..Default::default() }.into()];
    for (handles, types, shape) in groups {
        commands.extend(handles.zip(types).map(|(handle, &data_type)| {
            let size = usize::try_from(shape.iter().product::<u64>()).unwrap() * size(data_type);
            // Numbers of either sign and of modest size, whatever the type.
            let mut data = [0x3f, 0x40, 0xbf, 0x3e, 0xc0].repeat(size.div_ceil(5));
            data.truncate(size);
            let (r#type, shape) = (data_type.into(), shape.into());
            Kind::from(AllocateRequest { handle, r#type, shape, data, ..Default::default() })
        }));
    }
    commands
}

fn size(data_type: DataType) -> usize {
    match data_type {
        Int8 => 1,
        Float16 | Bfloat16 => 2,
        Float32 | Int32 => 4,
        Complex128 => 16,
        _ => 8,
    }
}
