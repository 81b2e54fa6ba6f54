//! A kernel on one device: its parameters, its attributes, and questions about its occupancy.

use std::sync::Arc;

use parking_lot::Mutex;
use remgpu_cuda_calls::Library;
use remgpu_cuda_calls::wire::{Argument, Outcome, Record};

use super::Symbol;
use super::module::Loaded;
use crate::device::{Device, Key, Keyer, answered, call, input, int, out_of_order, output};
use crate::host::low_half;
use crate::objects;
use crate::status::{Result, Status};

/// As many as `CUfunction_attribute` has.
const ATTRIBUTES: usize = 16;
pub const MOST_THREADS: usize = 0;
pub const MOST_DYNAMIC_SHARED: usize = 8;
pub const NEEDS_CLUSTER_SIZE: usize = 10;
pub const CLUSTER_WIDTH: usize = 11;

pub struct Function {
    pub device: &'static Device,
    pub number: u64,
    /// Stands for its code.
    code: Key,
    /// Each one's offset and size.
    pub parameters: Vec<(usize, usize)>,
    settings: Mutex<Settings>,
}

#[derive(Clone, Copy)]
struct Settings {
    attributes: [i32; ATTRIBUTES],
    cache_config: i32,
}

/// For the handle of a kernel.
pub fn find(handle: u64, device: &'static Device) -> Result<Arc<Function>> {
    objects::get::<Symbol>(handle)?.function(device)
}

impl Symbol {
    pub fn function(&self, device: &'static Device) -> Result<Arc<Function>> {
        if let Some(known) = self.first_function.get().filter(|known| known.device == device) {
            return Ok(known.clone());
        }
        let function = self.search(device)?;
        self.first_function.get_or_init(|| function.clone());
        Ok(function)
    }

    fn search(&self, device: &'static Device) -> Result<Arc<Function>> {
        let loaded = self.module.on(device)?;
        let name = self.name()?.to_bytes_with_nul();
        let mut functions = loaded.functions.lock();
        if let Some(known) = functions.get(name) {
            return Ok(known.clone());
        }
        let function = Arc::new(out_of_order(|| Function::load(&loaded, name))?);
        functions.insert(name.into(), function.clone());
        Ok(function)
    }
}

impl Function {
    fn load(module: &Loaded, name: &[u8]) -> Result<Self> {
        let device = module.device;
        let kernel = objects::new_number();
        let number = objects::new_number();
        let code = Keyer::new("kernel").key(module.key).bytes(name).finish();
        let lookups = [
            call(
                "cuLibraryGetKernel",
                [Argument::New(kernel), Argument::Object(module.number), input(name)],
            ),
            call("cuKernelGetFunction", [Argument::New(number), Argument::Object(kernel)]),
        ];
        let description = match device.memo.get(code).filter(|known| known.status == 0) {
            Some(known) => device.line.push(&lookups.map(Record::Call)).map(|()| known)?,
            None => device.memo.put(
                code,
                Library::Driver,
                describe(device, lookups.map(answered), number)?,
            ),
        };
        device.line.push(&[Record::Forget(kernel)])?;

        let words = |index| {
            description.output(index).as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
        };
        let layout: Vec<_> = words(0).map(|word| word as usize).collect();
        let parameters =
            layout.as_chunks().0.iter().map(|&[offset, size]| (offset, size)).collect();
        let attributes: Vec<_> = words(1).map(u32::cast_signed).collect();
        let attributes = attributes.try_into().map_err(|_| Status::UNKNOWN)?;
        Ok(Self {
            device,
            number,
            code,
            parameters,
            settings: Mutex::new(Settings { attributes, cache_config: 0 }),
        })
    }

    pub fn attributes(&self) -> [i32; ATTRIBUTES] {
        self.settings.lock().attributes
    }

    pub fn attribute(&self, attribute: i32) -> Result<i32> {
        Ok(self.attributes()[index(attribute)?])
    }

    /// Programs do this before each launch, so setting what is already set costs nothing.
    pub fn set_attribute(&self, attribute: i32, value: i32) -> Result {
        if self.attribute(attribute)? == value && index(attribute)? >= MOST_DYNAMIC_SHARED {
            return Ok(());
        }
        self.set("cuFuncSetAttribute", &[attribute, value])?;
        self.settings.lock().attributes[index(attribute)?] = value;
        Ok(())
    }

    pub fn set_cache_config(&self, config: i32) -> Result {
        self.set("cuFuncSetCacheConfig", &[config])?;
        self.settings.lock().cache_config = config;
        Ok(())
    }

    fn set(&self, function: &str, values: &[i32]) -> Result {
        let mut key = Keyer::new(function);
        key.key(self.code);
        for &value in values {
            key.number(value.cast_unsigned().into());
        }
        let arguments: Vec<_> =
            [self.argument()].into_iter().chain(values.iter().copied().map(int)).collect();
        Status::check(self.device.send_checked(key.finish(), call(function, arguments))?)
    }

    pub fn argument(&self) -> Argument {
        Argument::Object(self.number)
    }

    /// Begins the key of a question about the function as it is now set up.
    pub fn key(&self, question: &str) -> Keyer {
        let Settings { attributes, cache_config } = *self.settings.lock();
        let mut key = Keyer::new(question);
        key.key(self.code);
        for value in attributes.into_iter().chain([cache_config]) {
            key.number(value.cast_unsigned().into());
        }
        key
    }

    /// Asks a function that takes outputs of these sizes, then this one, and then `rest`.
    pub fn occupancy(
        &self,
        function: &str,
        outputs: &[usize],
        rest: Vec<Argument>,
    ) -> Result<Vec<u64>> {
        let mut encoded = Vec::new();
        remgpu_cuda_calls::wire::encode(&rest, &mut encoded);
        let key = self.key(function).bytes(&encoded).finish();
        let arguments: Vec<_> =
            outputs.iter().copied().map(output).chain([self.argument()]).chain(rest).collect();
        let outcome = self.device.recall(key, call(function, arguments))?;
        Status::check(outcome.status)?;
        Ok((0..outputs.len()).map(|index| outcome.number(index)).collect())
    }
}

fn index(attribute: i32) -> Result<usize> {
    usize::try_from(attribute).ok().filter(|&index| index < ATTRIBUTES).ok_or(Status::INVALID_VALUE)
}

/// Looks a function up. The outputs are its layout and its attributes.
fn describe(device: &Device, lookups: [Record<'_>; 2], function: u64) -> Result<Outcome> {
    let attribute = |number| {
        answered(call(
            "cuFuncGetAttribute",
            [output(4), Argument::Value(number as u64), Argument::Object(function)],
        ))
    };
    let mut records = Vec::from(lookups);
    records.push(Record::Describe { function });
    records.extend((0..ATTRIBUTES).map(attribute));
    let outcomes = device.line.ask(&records)?;
    let [kernel, function, layout, attributes @ ..] = &outcomes[..] else {
        return Err(Status::UNKNOWN);
    };
    Status::check(kernel.status).and(Status::check(function.status))?;
    Status::check(layout.status).map_err(|status| {
        status.because("the server's driver cannot describe a kernel's parameters; it must support CUDA 12.4 or later")
    })?;
    let values: Vec<_> =
        attributes.iter().flat_map(|each| low_half(each.number(0)).to_le_bytes()).collect();
    Ok(Outcome { status: 0, outputs: vec![layout.output(0).to_vec().into(), values.into()] })
}
