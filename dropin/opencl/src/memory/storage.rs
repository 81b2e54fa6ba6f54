//! A buffer's or an image's memory on the server.
//!
//! It starts on its context's first device. Another device gets a copy of its own when a command
//! there needs it, by way of this process, and a write makes all other copies stale.

use std::sync::{Arc, OnceLock};

use memmap2::MmapRaw;
use opencl_sys::{CL_OUT_OF_HOST_MEMORY, cl_image_format};
use parking_lot::Mutex;
use remgpu_client::proto::v1;
use remgpu_client::{Blocking, raw};

use super::area::Area;
use super::image::Shape;
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::ffi::{HostPointer, HostRows};
use crate::queue::Port;
use crate::server::Link;

pub(super) enum Layout {
    Bytes(usize),
    Image(Shape),
    /// An image whose pixels are a buffer's bytes, from an offset on.
    InBuffer(Shape, Arc<Storage>, usize),
}

enum Replica {
    Buffer(raw::Buffer),
    Image(raw::Handle),
}

pub struct Storage {
    pub(super) layout: Layout,
    /// For each of the context's devices.
    replicas: Vec<(Arc<Link>, OnceLock<Replica>)>,
    residence: Mutex<Residence>,
}

struct Residence {
    /// The devices whose copies are not stale.
    places: Vec<usize>,
    /// The queues that may still be writing it.
    writers: Vec<raw::Context>,
}

/// Zeros that take no memory until they are touched, and are aligned for any type.
pub(super) fn host_memory(bytes: usize) -> Result<MmapRaw> {
    let mapping = memmap2::MmapMut::map_anon(bytes);
    Ok(mapping.map_err(|cause| Failure::because(CL_OUT_OF_HOST_MEMORY, cause))?.into())
}

impl Storage {
    /// Allocates at once, so that a lack of memory is the error of the call that asked.
    pub(super) fn new(
        context: &Context,
        layout: Layout,
        content: Option<HostRows>,
    ) -> Result<Arc<Self>> {
        let storage = Arc::new(Self {
            layout,
            replicas: context.links.iter().map(|link| (link.clone(), OnceLock::new())).collect(),
            residence: Mutex::new(Residence { places: vec![0], writers: Vec::new() }),
        });
        match (&storage.layout, content) {
            (Layout::Bytes(_), Some(content)) => {
                let replica = content.read(|bytes| storage.allocate(0, bytes))?;
                storage.replicas[0].1.get_or_init(|| replica);
            }
            (_, Some(content)) => storage.store(&storage.port(0), content)?,
            (_, None) => drop(storage.handle(0)?),
        }
        Ok(storage)
    }

    /// Its handle on one of the context's devices.
    pub fn handle(&self, place: usize) -> Result<u64> {
        let slot = &self.replicas[place].1;
        let replica = match slot.get() {
            Some(replica) => replica,
            None => self.allocate(place, &[]).map(|replica| slot.get_or_init(|| replica))?,
        };
        Ok(match replica {
            Replica::Buffer(buffer) => buffer.handle(),
            Replica::Image(image) => image.number(),
        })
    }

    /// A buffer's byte, for a command.
    pub fn element(&self, place: usize, offset: usize) -> Result<v1::Element> {
        Ok(v1::Element { buffer: self.handle(place)?, offset: offset as u64 })
    }

    fn allocate(&self, place: usize, content: &[u8]) -> Result<Replica> {
        let gpu = &self.replicas[place].0.gpu;
        let (shape, buffer) = match &self.layout {
            Layout::Bytes(bytes) => {
                let r#type = v1::DataType::Uint8.into();
                let shape = vec![*bytes as u64];
                let request = v1::AllocateRequest { r#type, shape, ..Default::default() };
                return Ok(Replica::Buffer(gpu.allocate(request, content).wait()?));
            }
            Layout::Image(shape) => (shape, None),
            Layout::InBuffer(shape, buffer, offset) => {
                (shape, Some(buffer.element(place, *offset)?))
            }
        };
        let release = |image| v1::ReleaseImageRequest { image, ..Default::default() }.into();
        let image = raw::Handle::new(gpu, release);
        let cl_image_format { image_channel_order, image_channel_data_type } = shape.format;
        let [width, height, depth] = shape.size.map(|extent| extent as u64);
        let request = v1::CreateImageRequest {
            handle: image.number(),
            kind: shape.kind.cast_signed(),
            format: Some(v1::ImageFormat {
                order: image_channel_order.cast_signed(),
                r#type: image_channel_data_type.cast_signed(),
            }),
            width,
            height,
            depth,
            buffer,
            ..Default::default()
        };
        gpu.call(request).wait()?;
        Ok(Replica::Image(image))
    }

    /// A device's default queue.
    fn port(&self, place: usize) -> Port {
        Port::new(self.replicas[place].0.gpu.clone(), place, None)
    }

    /// Fills it, and waits until any queue would see that.
    fn store(self: &Arc<Self>, port: &Port, content: HostRows) -> Result<()> {
        Area::whole(self).upload(port, content)?;
        Ok(port.gpu.call(v1::SynchronizeRequest::default()).wait().map(drop)?)
    }

    /// Makes the copy on a queue's device current. The caller holds the context's `migration`.
    pub fn bring_to(self: &Arc<Self>, port: &Port, may_write: bool) -> Result<()> {
        if let Layout::InBuffer(_, buffer, _) = &self.layout {
            return buffer.bring_to(port, may_write);
        }
        let mut residence = self.residence.lock();
        if !residence.places.contains(&port.place) {
            for writer in residence.writers.drain(..) {
                writer.call(v1::SynchronizeRequest::default()).wait()?;
            }
            let all = Area::whole(self);
            let staging = host_memory(all.size.iter().product())?;
            let rows = all.packed_at(HostPointer::of(&staging));
            all.download(&self.port(residence.places[0]), rows)?()?;
            self.store(port, rows)?;
            residence.places.push(port.place);
        }
        if may_write {
            residence.places = vec![port.place];
            residence.writers.retain(|writer| writer.queue_handle() != port.gpu.queue_handle());
            residence.writers.push(port.gpu.clone());
        }
        Ok(())
    }
}
