//! A module's image, and loading it on a device.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use remgpu_client::Blocking;
use remgpu_client::proto::v1;
use remgpu_client::proto::wire::MAX_INLINE_BYTES;
use remgpu_cuda_calls::wire::{Argument, Record};
use sha2::{Digest, Sha256};

use super::Symbol;
use super::function::Function;
use crate::device::{Device, Key, Keyer, call, input, out_of_order, output};
use crate::host::Pointer;
use crate::memory::{self, Kind, Region};
use crate::status::{Result, Status, ensure};
use crate::{objects, stats};

/// The first words of what nvcc registers, of a fat binary and of a cubin.
const WRAPPER: u32 = 0x4662_43b1;
const FAT_BINARY: u32 = 0xba55_ed50;
const ELF: u32 = u32::from_le_bytes(*b"\x7fELF");

pub struct Module {
    image: Image,
    /// Of its symbols.
    pub(super) handles: Mutex<Vec<u64>>,
    /// One for each device that has it.
    loaded: Mutex<Vec<Arc<Loaded>>>,
}

enum Image {
    /// It stays in the program's own data.
    Registered(Pointer),
    Copied(Vec<u8>),
}

/// A module on one device.
pub(super) struct Loaded {
    pub device: &'static Device,
    pub number: u64,
    /// Stands for its image.
    pub key: Key,
    /// By name.
    pub functions: Mutex<HashMap<Vec<u8>, Arc<Function>>>,
    variables: Mutex<HashMap<Vec<u8>, (Pointer, u64)>>,
}

/// The driver takes an image without its length, which each format has in its header.
fn image_at<'a>(start: Pointer) -> Result<&'a [u8]> {
    let bytes = match start.read::<u32>()? {
        WRAPPER => return image_at(start.element(1)?),
        FAT_BINARY => 16 + start.element::<u64>(1)?,
        ELF => {
            let table_end = |offset, entry_size, entries| -> Result<u64> {
                let size: u16 = start.plus(entry_size).read()?;
                let count: u16 = start.plus(entries).read()?;
                Ok(start.plus(offset).read::<u64>()? + u64::from(size) * u64::from(count))
            };
            // Its tables of segments and of sections come after all else.
            table_end(32, 54, 56)?.max(table_end(40, 58, 60)?)
        }
        _ => start.text()?.count_bytes() as u64 + 1,
    };
    start.bytes(bytes)
}

impl Module {
    fn of(image: Image) -> Arc<Self> {
        Arc::new(Self { image, handles: Mutex::default(), loaded: Mutex::default() })
    }

    pub fn registered(wrapper: Pointer) -> Arc<Self> {
        Self::of(Image::Registered(wrapper))
    }

    /// Loads it on the device at once, so that a bad image is this call's error.
    pub fn load(device: &'static Device, image: Pointer) -> Result<Arc<Self>> {
        Self::load_bytes(device, image_at(image)?.into())
    }

    pub fn load_bytes(device: &'static Device, image: Vec<u8>) -> Result<Arc<Self>> {
        let module = Self::of(Image::Copied(image));
        module.on(device)?;
        Ok(module)
    }

    /// Ends its symbols' handles.
    pub fn withdraw(&self) {
        for handle in std::mem::take(&mut *self.handles.lock()) {
            // Where two libraries define one kernel, the handle may be the other's by now.
            if objects::get::<Symbol>(handle)
                .is_ok_and(|symbol| std::ptr::eq(&*symbol.module, self))
            {
                drop(objects::remove::<Symbol>(handle));
            }
        }
    }

    pub fn unload(&self) {
        self.withdraw();
        for loaded in std::mem::take(&mut *self.loaded.lock()) {
            for (start, _) in loaded.variables.lock().values() {
                memory::take(*start, |kind| matches!(kind, Kind::Device(_, None)));
            }
            let forget = |function: &Arc<Function>| Record::Forget(function.number);
            let _ = loaded
                .device
                .line
                .push(&loaded.functions.lock().values().map(forget).collect::<Vec<_>>());
            loaded.device.destroy("cuLibraryUnload", loaded.number);
        }
    }

    pub(super) fn on(&self, device: &'static Device) -> Result<Arc<Loaded>> {
        let mut all = self.loaded.lock();
        if let Some(loaded) = all.iter().find(|loaded| loaded.device == device) {
            return Ok(loaded.clone());
        }
        let image = match &self.image {
            Image::Registered(wrapper) => image_at(*wrapper)?,
            Image::Copied(bytes) => bytes,
        };
        let loaded = Arc::new(out_of_order(|| load(device, image))?);
        all.push(loaded.clone());
        Ok(loaded)
    }
}

fn load(device: &'static Device, image: &[u8]) -> Result<Loaded> {
    /// The server takes one image's pieces at a time.
    #[derive(Default)]
    struct Sending(Mutex<()>);

    ensure(!image.is_empty(), Status::INVALID_IMAGE)?;
    let digest = Sha256::digest(image);
    let object = objects::new_number();
    let sending = device.state::<Sending>().0.lock();
    send(device, object, &digest, image).map_err(|error| device.line.fail(error))?;
    drop(sending);

    let number = objects::new_number();
    let key = Keyer::new("module").bytes(&digest).finish();
    let mut arguments = vec![Argument::New(number), Argument::Object(object)];
    arguments.resize(8, Argument::Value(0));
    let status = device.send_checked(key, call("cuLibraryLoadData", arguments))?;
    device.line.push(&[Record::Forget(object)])?;
    Status::check(status)?;
    Ok(Loaded { device, number, key, functions: Mutex::default(), variables: Mutex::default() })
}

fn send(device: &Device, object: u64, digest: &[u8], image: &[u8]) -> remgpu_client::Result<()> {
    let context = &device.line.context;
    let find = v1::FindCudaModuleRequest { object, sha256: digest.into(), ..Default::default() };
    if stats::round_trip(context.call(find))?.found {
        return Ok(());
    }
    stats::note_bytes(image.len());
    let size_bytes = image.len() as u64;
    let start = |piece: &[u8]| {
        let piece = v1::SendCudaModuleRequest {
            object,
            size_bytes,
            data: piece.into(),
            ..Default::default()
        };
        context.start(piece).wait()
    };
    // A piece that was refused must be known of before the driver reads the image.
    let pieces =
        image.chunks(MAX_INLINE_BYTES).map(start).collect::<remgpu_client::Result<Vec<_>>>()?;
    stats::waiting(1, || pieces.into_iter().try_for_each(|piece| piece.response().wait().map(drop)))
}

impl Symbol {
    /// A variable's address on a device, and its size.
    pub fn variable(&self, device: &'static Device) -> Result<(Pointer, u64)> {
        let loaded = self.module.on(device)?;
        let name = self.name()?.to_bytes_with_nul();
        let mut variables = loaded.variables.lock();
        if let Some(&known) = variables.get(name) {
            return Ok(known);
        }
        let arguments = [output(8), output(8), Argument::Object(loaded.number), input(name)];
        let outcome = out_of_order(|| device.ask_driver(call("cuLibraryGetGlobal", arguments)))?;
        let start = outcome.number(0);
        let bytes = outcome.number(1);
        memory::add(Region { start, bytes, kind: Kind::Device(device, None) }).map_err(|_| {
            Status::INVALID_SYMBOL
                .because("a variable on the device has an address that this program already uses")
        })?;
        variables.insert(name.into(), (Pointer(start), bytes));
        Ok((Pointer(start), bytes))
    }
}
