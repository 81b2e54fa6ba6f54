//! Launches. One that is plainly within its limits is sent without waiting. Any other waits for the
//! driver's word, so that a refusal is its own error.

use remgpu_cuda_calls::wire::{self, Record};

use super::function::{
    self, CLUSTER_WIDTH, Function, MOST_DYNAMIC_SHARED, MOST_THREADS, NEEDS_CLUSTER_SIZE,
};
use crate::host::Pointer;
use crate::memory::pinned;
use crate::status::{Result, Status};
use crate::streams::{StreamHandle, capture};

/// A `CUlaunchAttribute` is an id, padding, and a value of up to 64 bytes.
const ATTRIBUTE_BYTES: usize = 72;
const VALUE_OFFSET: usize = 8;
const COOPERATIVE: u32 = 2;

/// What every launch has, however it is given.
#[derive(Clone, Copy)]
pub struct Config {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u64,
    pub stream: StreamHandle,
}

/// A launch's attributes, with zeros for the bytes that mean nothing.
#[derive(Default)]
pub struct Attributes {
    pub bytes: Vec<u8>,
    /// Whether the driver may refuse a launch for them.
    are_demanding: bool,
}

pub enum Parameters {
    /// An array with a pointer to each.
    Listed(Pointer),
    /// The driver's `extra`: keys and values that name one buffer with all of them.
    Extra(Pointer),
}

impl Attributes {
    pub fn read(array: Pointer, count: u32) -> Result<Self> {
        let mut attributes = Self::default();
        for given in array.bytes(u64::from(count) * ATTRIBUTE_BYTES as u64)?.chunks(ATTRIBUTE_BYTES)
        {
            let id = given.first_chunk().map_or(0, |&id| u32::from_ne_bytes(id));
            attributes.add(id, &given[VALUE_OFFSET..])?;
        }
        Ok(attributes)
    }

    pub fn cooperative() -> Result<Self> {
        let mut attributes = Self::default();
        attributes.add(COOPERATIVE, &1u32.to_ne_bytes()).map(|()| attributes)
    }

    pub fn count(&self) -> usize {
        self.bytes.len() / ATTRIBUTE_BYTES
    }

    fn add(&mut self, id: u32, value: &[u8]) -> Result {
        let (size, is_demanding) = match id {
            0 => return Ok(()),
            // A window of memory, a cluster's size, and a map of domains.
            1 => (32, true),
            4 | 11 => (12, true),
            9 => (2, true),
            // Overlap with the kernel before, and a priority.
            6 | 8 => (4, false),
            COOPERATIVE | 3 | 5 | 10 | 14 | 16 => (4, true),
            _ => {
                return Err(Status::NOT_SUPPORTED
                    .because(format_args!("launch attribute {id} is not supported")));
            }
        };
        let start = self.bytes.len();
        self.bytes.extend(u64::from(id).to_ne_bytes());
        self.bytes.extend(&value[..size]);
        self.bytes.resize(start + ATTRIBUTE_BYTES, 0);
        self.are_demanding |= is_demanding;
        Ok(())
    }
}

impl Parameters {
    fn pack(self, function: &Function) -> Result<Vec<u8>> {
        let ends = function.parameters.iter().map(|(offset, size)| offset + size);
        let mut packed = vec![0; ends.max().unwrap_or(0)];
        match self {
            _ if packed.is_empty() => {}
            Self::Listed(pointers) => {
                for (index, &(offset, size)) in function.parameters.iter().enumerate() {
                    let value = pointers.element::<Pointer>(index)?.bytes(size as u64)?;
                    packed[offset..offset + size].copy_from_slice(value);
                }
            }
            Self::Extra(extra) => {
                let given = extra_buffer(extra)?;
                let given = given.get(..packed.len()).ok_or(Status::INVALID_VALUE)?;
                packed.copy_from_slice(given);
            }
        }
        Ok(packed)
    }
}

fn extra_buffer<'a>(extra: Pointer) -> Result<&'a [u8]> {
    let mut buffer = Pointer(0);
    let mut bytes = 0;
    for index in (0..).step_by(2) {
        match extra.element::<u64>(index)? {
            0 => break,
            1 => buffer = extra.element(index + 1)?,
            2 => bytes = extra.element::<Pointer>(index + 1)?.read()?,
            _ => return Err(Status::INVALID_VALUE),
        }
    }
    buffer.bytes(bytes)
}

pub fn launch(
    kernel: u64,
    config: Config,
    attributes: &Attributes,
    parameters: Parameters,
) -> Result {
    let stream = config.stream.resolve()?;
    let device = stream.device;
    let function = function::find(kernel, device)?;
    let parameters = parameters.pack(&function)?;
    // Structures are not searched: their padding may hold any old address.
    for &(offset, size) in &function.parameters {
        if let Ok(word) = parameters[offset..offset + size].try_into() {
            pinned::forbid_on_device(Pointer(u64::from_ne_bytes(word)), "a kernel")?;
        }
    }
    let mut launch = wire::Launch {
        function: function.number,
        stream: stream.number,
        grid: config.grid,
        block: config.block,
        shared_bytes: u32::try_from(config.shared_bytes).map_err(|_| Status::INVALID_VALUE)?,
        attributes: &attributes.bytes,
        parameters: &parameters,
        is_answered: false,
    };
    let is_plain = !attributes.are_demanding && is_within_limits(&function, &launch);
    let shape = (!is_plain).then(|| {
        let mut key = function.key("launch");
        for size in launch.grid.into_iter().chain(launch.block).chain([launch.shared_bytes]) {
            key.number(size.into());
        }
        key.bytes(launch.attributes).finish()
    });
    match shape.filter(|&shape| !device.memo.has_succeeded(shape)) {
        None => device.line.push(&[Record::Launch(launch)])?,
        Some(shape) => {
            launch.is_answered = true;
            let outcome =
                device.line.ask(&[Record::Launch(launch)])?.pop().ok_or(Status::UNKNOWN)?;
            device.memo.note_status(shape, outcome.status);
            Status::check(outcome.status)?;
        }
    }
    let waits = device.waits_for_launches && capture::of(stream).is_none();
    if waits { stream.synchronize() } else { Ok(()) }
}

fn is_within_limits(function: &Function, launch: &wire::Launch<'_>) -> bool {
    const LARGEST_BLOCK: i32 = 2;
    const LARGEST_GRID: i32 = 5;
    let fits = |sizes: [u32; 3], first: i32| {
        (first..)
            .zip(sizes)
            .all(|(limit, size)| (1..=function.device.attributes.limit(limit)).contains(&size))
    };
    let own = function.attributes().map(i32::cast_unsigned);
    fits(launch.grid, LARGEST_GRID)
        && fits(launch.block, LARGEST_BLOCK)
        && launch.block.iter().map(|&size| u64::from(size)).product::<u64>()
            <= own[MOST_THREADS].into()
        && launch.shared_bytes <= own[MOST_DYNAMIC_SHARED]
        && own[NEEDS_CLUSTER_SIZE] == 0
        && own[CLUSTER_WIDTH] == 0
}
