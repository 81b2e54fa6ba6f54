//! The inside of a worker: one real backend, and a thread for each channel.

use std::io;
use std::mem;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;

use super::messages::{Call, Identity, PORTS, Progress, STREAMS, Setup, WireError};
use super::runner::{Launches, Runner};
use crate::backend::{Backend, STAGING_BYTES, lacks};
use crate::channel::Channel;
use crate::error::{Result, error};
use crate::guest::GuestSetup;
use crate::kernels::PRECOMPILED;
use crate::shared_memory::SharedMemory;
use crate::{cuda, discovery, opencl};

const GUEST_STACK_BYTES: usize = 16 << 20;

/// The descriptors are the shared memory, and the sockets of the streams, the ports and a guest.
pub(super) fn run(
    mut control: Channel,
    descriptors: Vec<OwnedFd>,
    mut setup: Setup,
) -> io::Result<()> {
    // A thread that died alone would leave the server waiting.
    std::panic::set_hook(Box::new(|_| std::process::abort()));
    *PRECOMPILED.lock() = mem::take(&mut setup.precompiled);
    cuda::prefer_libraries_in(&setup.preferred_directories);
    let launches: Arc<[Mutex<Launches>; STREAMS]> = Arc::default();
    let started = start(descriptors, &setup, &launches).map_err(start_failure);
    control.send(
        &started.and_then(|backend| backend.memory().image_formats()).map_err(WireError::from),
    )?;
    while let Ok(()) = control.receive() {
        let progress: Progress =
            launches.each_ref().map(|stream| stream.lock().progress(setup.runs_kernels_itself));
        control.send(&progress)?;
    }
    // Drivers' exit handlers can hang while a kernel runs.
    std::process::abort()
}

/// A backend's error keeps its reason, so that a full card is not taken for a broken one.
fn start_failure(cause: io::Error) -> crate::error::Error {
    cause.downcast().unwrap_or_else(|cause| error!(DeviceFailure, "{cause}"))
}

fn start(
    descriptors: Vec<OwnedFd>,
    setup: &Setup,
    launches: &Arc<[Mutex<Launches>; STREAMS]>,
) -> io::Result<Arc<dyn Backend>> {
    let mut descriptors = descriptors.into_iter();
    let slots = Arc::new(SharedMemory::open(
        &descriptors.next().ok_or(io::ErrorKind::InvalidInput)?,
        PORTS * STAGING_BYTES,
    )?);
    setup.policy.before_drivers()?;
    let open_device = || open(&setup.device, setup.host_memory).map_err(io::Error::other);
    let backend = match setup.runs_kernels_itself {
        // Some drivers start their threads with the first context, which this makes.
        true => opencl::stacks::with_large_stacks(|| {
            open_device().inspect(|backend| drop(backend.memory().image_formats()))
        })?,
        false => open_device()?,
    };
    backend.memory().expect_copies_through(&slots);

    for (index, socket) in descriptors.by_ref().take(STREAMS + PORTS).enumerate() {
        let mut channel = Channel::new(socket);
        channel.spin = setup.spin;
        let thread = thread::Builder::new().name("remgpu-worker".into());
        if let Some(port) = index.checked_sub(STREAMS) {
            let backend = backend.clone();
            let slots = slots.clone();
            thread.spawn(move || serve_port(channel, &*backend, &slots, port * STAGING_BYTES))?;
        } else {
            let stream = backend.clone().stream().map_err(io::Error::other)?;
            let memory = backend.memory();
            let launches = launches.clone();
            let patience = setup.patient_spin;
            thread.spawn(move || {
                Runner::new(channel, stream, memory, &launches[index], patience).run()
            })?;
        }
    }
    if let (Some(orders), Some(turns)) = (descriptors.next(), descriptors.next()) {
        let guest = GuestSetup {
            orders: Channel::new(orders),
            turns: Channel::new(turns),
            libraries: setup.guest_libraries.clone(),
            spin: [setup.spin, setup.patient_spin],
        };
        let backend = backend.clone();
        // NVIDIA's libraries expect the stack of a program's main thread.
        let thread =
            thread::Builder::new().name("remgpu-guest".into()).stack_size(GUEST_STACK_BYTES);
        thread.spawn(move || backend.guest_host().map(|host| host.serve(guest)))?;
    }
    // This makes an OpenCL context, which is that driver's start.
    backend.memory().image_formats().map_err(io::Error::other)?;
    setup.policy.after_drivers()?;
    Ok(backend)
}

fn open(wanted: &Identity, host_memory: u64) -> Result<Arc<dyn Backend>> {
    let found = discovery::candidates(
        wanted.backend,
        wanted.ordinal,
        &wanted.implementations,
        host_memory,
    )?;
    let is_wanted = |backend: &Arc<dyn Backend>| Identity::from(backend.description()) == *wanted;
    found.into_iter().find(is_wanted).ok_or_else(|| {
        error!(DeviceFailure, "it does not find the device or one of its libraries; workers.readable_paths may have to name them")
    })
}

fn serve_port(
    mut channel: Channel,
    backend: &dyn Backend,
    slots: &SharedMemory,
    slot: usize,
) -> io::Result<()> {
    fn reply(channel: &mut Channel, outcome: Result<impl serde::Serialize>) -> io::Result<()> {
        channel.send(&outcome.map_err(WireError::from))
    }
    let source = backend.memory();
    #[allow(unsafe_code)]
    // SAFETY: the slot is this port's, and the server leaves it alone until the call is answered.
    let in_slot =
        |bytes, work: &dyn Fn(&mut [u8]) -> Result<()>| unsafe { slots.lend(slot, bytes, work) };
    let compiler = || backend.compiler().ok_or_else(|| lacks("kernels"));
    let share = |data: Vec<u8>| slots.write(slot, &data);
    let usual_spin = channel.spin;
    loop {
        let call: Call = channel.receive()?;
        channel.spin = call.spin(usual_spin);
        let done = match call {
            Call::Allocate { bytes, image } => {
                let reserved = image.map_or_else(
                    || source.allocate(bytes),
                    |shape| source.allocate_image(shape, bytes),
                );
                reply(&mut channel, reserved)?;
                continue;
            }
            Call::Build(number, source) => {
                reply(
                    &mut channel,
                    compiler().and_then(|compiler| compiler.build(number, &source)),
                )?;
                continue;
            }
            Call::Release { memory, bytes } => {
                source.release(memory, bytes);
                Ok(())
            }
            Call::Trim => {
                source.trim();
                Ok(())
            }
            Call::Write { memory, offset, bytes } => {
                in_slot(bytes, &|data| source.write(memory, offset, data))
            }
            Call::Read { memory, offset, bytes } => {
                in_slot(bytes, &|room| source.read_into(memory, offset, room))
            }
            Call::ReadImage { memory, pixels } => source.read_image(memory, pixels).map(share),
            Call::Load(number, binary) => {
                compiler().and_then(|compiler| compiler.load(number, &binary))
            }
            Call::Unload(number) => compiler().map(|compiler| compiler.unload(number)),
        };
        reply(&mut channel, done)?;
    }
}
