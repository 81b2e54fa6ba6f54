//! Calls any function of the table, with arguments that a client has described.

use std::collections::HashMap;
use std::ffi::c_int;
use std::mem;

use remgpu_cuda_calls::table::{self, MOST_ARGUMENTS, Mode, Signature};
use remgpu_cuda_calls::wire::{Argument, Call, Link, Outcome};

use super::events::unless_fatal;
use super::objects::Objects;
use super::{Flow, Guest, Stop};
use crate::address::{address, pointer};
use crate::cuda::library::Library;
use crate::cuda::status::{self, Status, cu_status};
use crate::foreign::{Symbol, call_symbol};
use crate::guest::GuestLibraries;

type Name = remgpu_cuda_calls::Library;

/// As many as both x86-64 and AArch64 pass in registers.
const MOST_REALS: usize = 8;
const MOST_SCRATCH_BYTES: u64 = 2 << 30;
const CAPTURE_INVALIDATED: i32 = 901;
/// These may compile or load code for seconds, during which others should have the device.
const SLOW: [&str; 3] = ["cudnnBackendFinalize", "cudnnCreate", "cuLibraryLoadData"];

/// The libraries that the guest has chosen, and the functions that it has called.
pub(super) struct Libraries {
    installed: GuestLibraries,
    loaded: HashMap<Name, Library>,
    found: HashMap<&'static str, (&'static Signature, Symbol)>,
}

impl Libraries {
    pub fn new(installed: GuestLibraries) -> Self {
        Self { installed, loaded: HashMap::new(), found: HashMap::new() }
    }

    pub fn load(&mut self, file: &str) -> Outcome {
        let known = Name::of_file(file).zip(self.installed.files.get(file));
        let loaded = known.ok_or("it is not installed".into()).and_then(|((name, _), path)| {
            self.loaded.insert(name, Library::open(path)?.0);
            Ok(())
        });
        loaded.map_or_else(|cause: String| Outcome::with(1, cause.into()), |()| Outcome::of(0))
    }

    /// The symbol is absent if the installed library is too old to have it.
    fn function(&mut self, name: &str) -> Flow<(&'static Signature, Option<Symbol>)> {
        if let Some(&(signature, symbol)) = self.found.get(name) {
            return Ok((signature, Some(symbol)));
        }
        let unknown = || Stop::Malformed(format!("{name:.100} is not a function that is served"));
        let signature = table::find(name).ok_or_else(unknown)?;
        let symbol = match signature.library {
            Name::Driver => status::symbol(name),
            library => self.loaded.get(&library).and_then(|library| library.symbol(name)),
        };
        self.found.extend(symbol.map(|symbol| (signature.name.as_str(), (signature, symbol))));
        Ok((signature, symbol))
    }
}

/// Aligned as strictly as any of the libraries' types, which is a tensor map.
#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Cell([u8; 128]);

/// A call's arguments as the function takes them, and the memory that they point to.
#[derive(Default)]
pub(super) struct Frame {
    words: Vec<u64>,
    reals: Vec<f64>,
    memory: Vec<Vec<Cell>>,
    /// The address and the length of each.
    outputs: Vec<(u64, usize)>,
    /// Each one's number, and the address at which the function leaves its handle.
    new_objects: Vec<(u64, u64)>,
    has_scratch: bool,
    /// Whether an input points to more bytes, which a later call may read through it.
    has_linked_bytes: bool,
}

impl Frame {
    fn new(arguments: &[Argument], objects: &Objects, device: c_int) -> Option<Self> {
        let mut frame = Self { words: Vec::with_capacity(MOST_ARGUMENTS), ..Self::default() };
        for argument in arguments {
            let word = match argument {
                &Argument::Real(bits) => {
                    frame.reals.push(f64::from_bits(bits));
                    continue;
                }
                &Argument::Value(value) => value,
                &Argument::Object(object) => objects.get(object).ok()?,
                Argument::Device => device.cast_unsigned().into(),
                &Argument::New(object) => {
                    let slot = frame.store(&[0; 8]);
                    frame.new_objects.push((object, slot));
                    slot
                }
                Argument::Input(bytes, links) => frame.store_linked(bytes, links, objects)?,
                Argument::Output(bytes) => {
                    let start = frame.store(bytes);
                    frame.outputs.push((start, bytes.len()));
                    start
                }
                &Argument::Scratch(bytes) => {
                    frame.has_scratch = true;
                    frame.allocate(
                        usize::try_from(bytes).ok().filter(|_| bytes <= MOST_SCRATCH_BYTES)?,
                    )
                }
            };
            frame.words.push(word);
        }
        (frame.reals.len() <= MOST_REALS).then_some(frame)
    }

    fn allocate(&mut self, bytes: usize) -> u64 {
        let mut cells = vec![Cell([0; _]); bytes / size_of::<Cell>() + 1];
        let start = address(cells.as_mut_ptr());
        self.memory.push(cells);
        start
    }

    fn store(&mut self, bytes: &[u8]) -> u64 {
        let start = self.allocate(bytes.len());
        // SAFETY: that many bytes have just been allocated.
        unsafe { pointer::<u8>(start).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        start
    }

    fn store_linked(
        &mut self,
        bytes: &[u8],
        links: &[(u32, Link)],
        objects: &Objects,
    ) -> Option<u64> {
        let start = self.store(bytes);
        for (offset, link) in links {
            let word = match link {
                &Link::Object(object) => objects.get(object).ok()?,
                Link::Bytes(bytes) => {
                    self.has_linked_bytes = true;
                    self.store(bytes)
                }
            };
            bytes.get(*offset as usize..)?.first_chunk::<8>()?;
            // SAFETY: the line above has found 8 bytes at that offset.
            unsafe { pointer::<u64>(start + u64::from(*offset)).write_unaligned(word) };
        }
        Some(start)
    }

    /// Calls the function as if it took every argument that any function does. On x86-64 and
    /// AArch64, integers and reals are assigned their registers apart, the caller removes what it
    /// has put on the stack, and so a function sees just its own arguments.
    ///
    /// # Safety
    /// The arguments suit the function.
    #[rustfmt::skip]
    unsafe fn call(&mut self, function: Symbol) -> c_int {
        self.words.resize(MOST_ARGUMENTS, 0);
        self.reals.resize(MOST_REALS, 0.0);
        let w = &self.words;
        let r = &self.reals;
        // SAFETY: as above.
        unsafe {
            call_symbol!(
                function,
                r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7],
                w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7],
                w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15],
                w[16], w[17], w[18], w[19], w[20], w[21], w[22], w[23],
                w[24], w[25], w[26], w[27], w[28], w[29], w[30], w[31]
            )
        }
    }

    fn finish(&self, status: c_int, objects: &mut Objects) -> Outcome {
        for &(object, slot) in self.new_objects.iter().filter(|_| status == 0) {
            // SAFETY: the slot is 8 aligned bytes of `memory`.
            objects.insert(object, unsafe { pointer::<u64>(slot).read() });
        }
        let output = |&(start, bytes): &(u64, usize)| {
            // SAFETY: each output is that many initialised bytes of `memory`.
            unsafe { std::slice::from_raw_parts(pointer::<u8>(start), bytes) }.to_vec().into()
        };
        Outcome { status, outputs: self.outputs.iter().map(output).collect() }
    }
}

impl Guest<'_> {
    pub(super) fn call(&mut self, call: &Call<'_>) -> Flow<Outcome> {
        let (signature, symbol) = self.libraries.function(call.function)?;
        let library = signature.library;
        if call.arguments.len() != signature.roles.len() {
            let count = call.arguments.len();
            return Err(Stop::Malformed(format!(
                "{} does not take {count} arguments",
                call.function
            )));
        }
        let Some(symbol) = symbol else { return Ok(Outcome::of(library.not_supported())) };
        let stream = call.stream.map(|stream| self.objects.get(stream)).transpose();
        let frame = Frame::new(&call.arguments, &self.objects, self.context.device);
        let (Ok(stream), Some(mut frame)) = (stream, frame) else {
            return Ok(Outcome::of(library.invalid_value()));
        };
        match stream {
            Some(stream) if signature.mode == Mode::Fence => self.fence(stream)?,
            Some(stream) => self.before_work(stream)?,
            None if SLOW.contains(&call.function) => self.give_up_idle_turn()?,
            None => {}
        }
        // SAFETY: none can be had for a client's arguments. Only this worker is at stake.
        let mut status = unsafe { frame.call(symbol) };
        if let Some(stream) = stream.filter(|_| frame.has_scratch) {
            // SAFETY: the stream has just been used. Its work may still use the scratch memory.
            unless_fatal(unsafe { cu_status!(cuStreamSynchronize(pointer(stream))) })?;
        }
        if library == Name::Driver {
            unless_fatal(Status(status))?;
        }
        match call.function {
            "cuGraphLaunch" => self.count_as_long(),
            "cuStreamEndCapture" if mem::take(&mut self.answers.has_spoilt_capture) => {
                status = CAPTURE_INVALIDATED;
            }
            _ => {}
        }
        let outcome = frame.finish(status, &mut self.objects);
        self.frames_of_batch.extend(frame.has_linked_bytes.then_some(frame));
        Ok(outcome)
    }
}
