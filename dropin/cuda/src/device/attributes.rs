//! A device's attributes, all fetched at once, and `cudaDeviceProp` as made from them.

use remgpu_cuda_calls::wire::{Argument, Outcome, Record};

use super::{Keyer, Line, answered, call, int, output};
use crate::host::low_half;
use crate::status::{Result, Status};

/// Leaves room for those of later drivers. The runtime and the driver number them alike.
const COUNT: i32 = 176;

/// What cannot work from another machine, and so is reported as absent: mapped and managed memory,
/// memory that is mapped by hand or shared with other processes, and waiting on memory.
const HIDDEN: [i32; 28] = [
    19, 83, 86, 88, 89, 91, 92, 93, 94, 100, 101, 102, 103, 110, 112, 114, 116, 119, 121, 122, 123,
    124, 125, 128, 132, 141, 142, 145,
];
/// These differ between two cards of one model.
const PCI_PLACE: [i32; 3] = [50, 33, 34];

pub struct Attributes {
    values: Vec<Option<i32>>,
    /// The least urgent priority of a stream, and the most.
    pub priorities: [i32; 2],
}

/// The runtime's major version, which decides the layout of `cudaDeviceProp`.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Cuda12,
    Cuda13,
}

/// Consecutive fields of `cudaDeviceProp`, as the attributes that they hold.
enum Fields {
    Ints(&'static [i32]),
    Sizes(&'static [i32]),
    Only(Layout, &'static [i32]),
}

/// Those after `totalGlobalMem`.
#[rustfmt::skip]
const PROPERTIES: &[Fields] = {
    use {Fields::*, Layout::*};
    &[
        Sizes(&[8]), Ints(&[12, 10]), Sizes(&[11]), Ints(&[1, 2, 3, 4, 5, 6, 7]), Only(Cuda12, &[13]),
        Sizes(&[9]), Ints(&[75, 76]), Sizes(&[14, 51]), Only(Cuda12, &[15]), Ints(&[16]),
        Only(Cuda12, &[17]), Ints(&[18, 19]), Only(Cuda12, &[20]),
        // Textures
        Ints(&[21, 77]), Only(Cuda12, &[69]),
        Ints(&[22, 23, 73, 74, 70, 71, 72, 45, 46, 24, 25, 26, 47, 48, 49, 52, 42, 43, 27, 28, 29, 53, 54]),
        // Surfaces
        Ints(&[55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68]), Sizes(&[30]),
        Ints(&[31, 32, 33, 34, 50, 35, 40, 41]), Only(Cuda12, &[36]), Ints(&[37, 38, 108, 39, 78, 79, 80]),
        Sizes(&[81]), Ints(&[82, 83, 84, 85, 86]), Only(Cuda12, &[87]), Ints(&[88, 89, 90, 91, 95]),
        Only(Cuda12, &[96]), Sizes(&[97]), Ints(&[100, 101, 106, 109]), Sizes(&[111]),
        Ints(&[99, 112, 113, 114, 115, 116, 117, 118, 119, 121, 125, 120, 129]),
        Only(Cuda13, &[130, 131, 133, 134, 139, 140, 143]),
    ]
};

impl Attributes {
    /// `first` goes ahead of the questions, in the same round trip.
    pub(super) fn fetch(line: &Line, first: Record<'_>) -> Result<Self> {
        let range = call("cuCtxGetStreamPriorityRange", [output(4), output(4)]);
        let one = |number| call("cuDeviceGetAttribute", [output(4), int(number), Argument::Device]);
        let mut records = vec![first, answered(range)];
        records.extend((0..COUNT).map(one).map(answered));
        let outcomes = line.ask(&records)?;
        let [_, range, attributes @ ..] = &outcomes[..] else { return Err(Status::UNKNOWN) };
        let read = |outcome: &Outcome, index| low_half(outcome.number(index)).cast_signed();
        let value = |(number, outcome): (i32, &Outcome)| {
            (outcome.status == 0)
                .then(|| if HIDDEN.contains(&number) { 0 } else { read(outcome, 0) })
        };
        let values = (0..).zip(attributes).map(value).collect();
        Ok(Self { values, priorities: [read(range, 0), read(range, 1)] })
    }

    pub fn get(&self, number: i32) -> Result<i32> {
        let index = usize::try_from(number).ok();
        index.and_then(|index| *self.values.get(index)?).ok_or(Status::INVALID_VALUE)
    }

    /// For a limit. It is 0 if the driver does not know it.
    pub fn limit(&self, number: i32) -> u32 {
        self.get(number).map_or(0, i32::cast_unsigned)
    }

    pub fn pci_bus_id(&self) -> String {
        let [domain, bus, slot] = PCI_PLACE.map(|number| self.limit(number));
        format!("{domain:04X}:{bus:02X}:{slot:02X}.0")
    }

    pub(super) fn identify(&self, key: &mut Keyer) {
        for number in (0..COUNT).filter(|number| !PCI_PLACE.contains(number)) {
            key.number(self.limit(number).into());
        }
    }

    /// The bytes of a `cudaDeviceProp`.
    pub fn properties(
        &self,
        layout: Layout,
        name: &str,
        uuid: [u8; 16],
        total_bytes: u64,
    ) -> Vec<u8> {
        let mut bytes = name.as_bytes()[..name.len().min(255)].to_vec();
        bytes.resize(256, 0);
        bytes.extend(uuid);
        // The identifier that Windows has, and its mask.
        bytes.extend([0; 12]);
        let add_size = |bytes: &mut Vec<u8>, size: u64| {
            bytes.resize(bytes.len().next_multiple_of(8), 0);
            bytes.extend(size.to_ne_bytes());
        };
        add_size(&mut bytes, total_bytes);
        for fields in PROPERTIES {
            match *fields {
                Fields::Only(version, _) if version != layout => {}
                Fields::Ints(numbers) | Fields::Only(_, numbers) => {
                    bytes.extend(
                        numbers.iter().flat_map(|&number| self.limit(number).to_ne_bytes()),
                    );
                }
                Fields::Sizes(numbers) => {
                    for &number in numbers {
                        add_size(&mut bytes, self.limit(number).into());
                    }
                }
            }
        }
        bytes.resize(if layout == Layout::Cuda12 { 1032 } else { 1008 }, 0);
        bytes
    }
}
