//! Turns a call's registers into arguments for the worker, by their roles, and into its two keys.

use std::sync::Arc;

use remgpu_cuda_calls::Library;
use remgpu_cuda_calls::table::{Factor, Mode, Role, Signature};
use remgpu_cuda_calls::wire::Argument;

use super::object::Object;
use super::sizes;
use crate::device::{Device, Key, Keyer, input, is_device_range};
use crate::host::{Pointer, low_half};
use crate::status::{Result, Status, ensure};
use crate::streams::{Stream, StreamHandle};
use crate::{memory, objects, process};

/// What one argument may point to on the host. A command and its answer have room for two of these.
const MOST_HOST_BYTES: u64 = 900 << 10;

/// A call as the program has made it.
pub struct Given<'a> {
    pub signature: &'static Signature,
    pub words: &'a [u64],
    /// By argument.
    pub objects: Vec<Option<Arc<Object>>>,
    pub device: &'static Device,
    pub stream: Stream,
}

/// The same, ready to send.
pub struct Prepared {
    pub arguments: Vec<Argument>,
    /// Where each output goes.
    pub outputs: Vec<Pointer>,
    /// Equal for calls that a library would accept or refuse alike.
    pub shape: Key,
    /// Equal for calls that differ only in their data and in where that lies.
    pub content: Key,
}

/// cuFFT's handles are `int`s.
pub fn handle(library: Library, word: u64) -> u64 {
    if library == Library::Cufft { low_half(word).into() } else { word }
}

impl<'a> Given<'a> {
    pub fn new(signature: &'static Signature, words: &'a [u64]) -> Result<Self> {
        let look_up = |(role, &word): (&Role, &u64)| match (role, handle(signature.library, word)) {
            // A call does without some descriptors, but never without its first.
            (Role::Object | Role::Changed, 0) if !std::ptr::eq(role, &signature.roles[0]) => {
                Ok(None)
            }
            (Role::Object | Role::Changed, handle) => objects::get::<Object>(handle).map(Some),
            _ => Ok(None),
        };
        let objects: Vec<_> =
            signature.roles.iter().zip(words).map(look_up).collect::<Result<_>>()?;
        let mut home = None;
        let mut own_stream = None;
        for object in objects.iter().flatten() {
            let state = object.state();
            ensure(
                home.is_none() || state.home.is_none() || state.home == home,
                Status::INVALID_HANDLE,
            )?;
            home = home.or(state.home);
            own_stream = own_stream.or(state.stream);
        }
        let device = home.map_or_else(process::current, Ok)?;
        let stream = match signature.roles.iter().position(|role| *role == Role::Stream) {
            Some(index) => StreamHandle(words[index]).resolve_on(|| Ok(device))?,
            None => own_stream.unwrap_or(Stream::default_of(device)),
        };
        ensure(stream.device == device, Status::INVALID_HANDLE)?;
        Ok(Self { signature, words, objects, device, stream })
    }

    /// `new` is the number for an object that the call makes.
    pub fn prepare(&self, new: u64) -> Result<Prepared> {
        let mut arguments = Vec::with_capacity(self.words.len());
        let mut outputs = Vec::new();
        let mut key = Keyer::new(&self.signature.name);
        let mut dimensions = Vec::new();
        for (index, (role, &word)) in self.signature.roles.iter().zip(self.words).enumerate() {
            let argument = match role {
                Role::Enum
                | Role::Which
                | Role::PointerMode
                | Role::ScaleType
                | Role::TensorType
                | Role::Long => {
                    let value = self.value(index).cast_unsigned();
                    key.number(value);
                    Argument::Value(value)
                }
                Role::Size { .. } => {
                    dimensions.push(self.value(index));
                    Argument::Value(self.value(index).cast_unsigned())
                }
                Role::Any => Argument::Value(word),
                Role::Real { .. } => {
                    // A factor of some work may differ each time. Elsewhere it is a setting.
                    if self.signature.mode != Mode::Work {
                        key.number(word);
                    }
                    Argument::Real(word)
                }
                Role::Device => {
                    memory::pinned::forbid_on_device(Pointer(word), &self.signature.name)?;
                    key.address(word);
                    Argument::Value(word)
                }
                Role::Stream => self.stream.argument(),
                Role::New(_) => Argument::New(new),
                Role::Object | Role::Changed | Role::Gone => {
                    let object = self.objects[index].as_ref();
                    if *role == Role::Object {
                        key.key(object.map_or(0, |object| object.state().fingerprint));
                    }
                    Argument::Object(object.map_or(0, |object| object.number))
                }
                _ if word == 0 => {
                    key.address(0);
                    Argument::Value(0)
                }
                _ => self.pointed_to(role, Pointer(word), &mut key, &mut outputs)?,
            };
            arguments.push(argument);
        }
        let common = key.finish();
        let mut content = Keyer::new("content");
        for dimension in &dimensions {
            content.number(dimension.cast_unsigned());
        }
        let shape = order_of(&dimensions).key(common).finish();
        Ok(Prepared { arguments, outputs, shape, content: content.key(common).finish() })
    }

    /// For a pointer that may be to the host, and is not null.
    fn pointed_to(
        &self,
        role: &Role,
        pointer: Pointer,
        key: &mut Keyer,
        outputs: &mut Vec<Pointer>,
    ) -> Result<Argument> {
        key.address(1);
        match role {
            Role::Scalar(_) | Role::Result(_) if memory::is_on_device(pointer) => {
                key.address(pointer.0);
                Ok(Argument::Value(pointer.0))
            }
            Role::Scalar(_) | Role::Result(_) if self.has_device_scalars() => {
                Err(Status::NOT_SUPPORTED.because(format_args!(
                    "{} was given host memory in device pointer mode, which a remote device cannot reach",
                    self.signature.name
                )))
            }
            Role::Scalar(size) => Ok(input(self.host_bytes(pointer, size)?)),
            Role::In(size) => {
                let bytes = self.host_bytes(pointer, size)?;
                // Some attributes are addresses, which differ from call to call.
                match bytes.try_into().map(u64::from_ne_bytes) {
                    Ok(address) if is_device_range(address) => key.address(address),
                    _ => key.bytes(bytes),
                };
                Ok(input(bytes))
            }
            Role::Out(size) | Role::Result(size) => {
                outputs.push(pointer);
                let before = self.host_bytes(pointer, size)?;
                // Bytes that the function leaves alone keep their values, unless the answer is
                // one to remember.
                let is_remembered = self.signature.mode == Mode::Ask;
                Ok(Argument::Output(if is_remembered { vec![0; before.len()] } else { before.into() }))
            }
            Role::Scratch(size) => Ok(Argument::Scratch(self.size(size))),
            _ => Err(Status::INVALID_VALUE),
        }
    }

    fn host_bytes(&self, pointer: Pointer, size: &[Factor]) -> Result<&[u8]> {
        let bytes = self.size(size);
        if bytes > MOST_HOST_BYTES {
            let name = &self.signature.name;
            return Err(Status::NOT_SUPPORTED.because(format_args!(
                "an argument of {name} has {bytes} bytes, and the limit is {MOST_HOST_BYTES}"
            )));
        }
        ensure(!is_device_range(pointer.0), Status::INVALID_VALUE)?;
        pointer.bytes(bytes)
    }

    /// cuBLASLt takes its pointer mode from a descriptor, whatever its handle's.
    fn has_device_scalars(&self) -> bool {
        let mut objects = self.objects.iter().flatten();
        let first = if self.signature.library == Library::CublasLt {
            objects.nth(1)
        } else {
            objects.next()
        };
        first.is_some_and(|object| object.state().has_device_scalars)
    }

    /// Of an integer argument.
    pub fn value(&self, index: usize) -> i64 {
        match self.signature.roles[index] {
            Role::Long | Role::Any | Role::Size { is_wide: true } => {
                self.words[index].cast_signed()
            }
            _ => low_half(self.words[index]).cast_signed().into(),
        }
    }

    /// A negative count gives no bytes, and is for the library to refuse.
    fn size(&self, factors: &[Factor]) -> u64 {
        let count = |index| u64::try_from(self.value(index)).unwrap_or(0);
        let code = |index: usize| low_half(self.words[index]);
        let value = |factor: &Factor| match *factor {
            Factor::Constant(bytes) => bytes,
            Factor::Value(index) => count(index),
            Factor::Predecessor(index) => count(index).saturating_sub(1),
            Factor::TypeSize(index) => sizes::of_type(code(index)),
            Factor::TypeParts(index) => sizes::parts(code(index)),
            Factor::ComputeSize(index) => sizes::of_compute_type(code(index)),
            Factor::ScalarSize(index) => {
                self.objects[index].as_ref().map_or(0, |object| object.state().scalar_bytes)
            }
        };
        factors.iter().map(value).fold(1, u64::saturating_mul)
    }
}

/// A routine refuses dimensions for their signs, for how they compare, as a leading dimension does
/// with a number of rows, and for 8-bit types also for their remainders. So a model whose sequence
/// grows with each token keeps the same shape.
fn order_of(dimensions: &[i64]) -> Keyer {
    let mut marks = Vec::with_capacity(dimensions.len() * dimensions.len());
    for (index, dimension) in dimensions.iter().enumerate() {
        let fits = i32::try_from(*dimension).is_ok();
        marks.extend(
            [*dimension < 0, *dimension == 0, *dimension == 1, dimension % 4 == 0, fits]
                .map(u8::from),
        );
        marks.extend(
            dimensions[..index].iter().map(|other| (other.cmp(dimension) as i8).cast_unsigned()),
        );
    }
    let mut key = Keyer::new("shape");
    key.bytes(&marks);
    key
}
