//! Buffers that a tenant's contexts share by name.

use std::time::Duration;

use remgpu_proto::v1;

use crate::{Buffer, Context, Element, Error, ErrorReason, Result, raw};

impl Context {
    /// Offers a buffer to the tenant's other contexts on this device, and makes it read-only.
    /// Returns false, and changes nothing, if the name is taken.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use remgpu_client::{Blocking, Client, Device};
    /// # let server = remgpu_server::Server::start(Default::default())?;
    /// # let client = Client::connect(&server.address().to_string()).wait()?;
    /// let creator = client.context(Device::Best).wait()?;
    /// let weights = creator.upload(&[3.0f32, 4.0]).wait()?;
    /// creator.publish(&weights, "weights", Duration::from_secs(600)).wait()?;
    /// creator.close().wait()?;
    ///
    /// let gpu = client.context(Device::Best).wait()?;
    /// let weights = gpu.attach::<f32>("weights").wait()?;
    /// assert_eq!(gpu.nrm2(&weights).wait()?, 5.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn publish<T: Element>(
        &self,
        buffer: &Buffer<T>,
        name: &str,
        retention: Duration,
    ) -> Result<bool> {
        buffer.raw().keep_out_of_cache();
        let request = v1::PublishBufferRequest {
            buffer: buffer.handle(),
            name: name.into(),
            retention_seconds: Some(retention.as_secs_f64()),
            ..Default::default()
        };
        Ok(self.call(request).await?.created())
    }

    /// A published buffer, which can be read but not written.
    pub async fn attach<T: Element>(&self, name: &str) -> Result<Buffer<T>> {
        let buffer = Buffer::<T>::new(raw::Buffer::unallocated(&self.raw), &[]);
        let request = v1::AttachBufferRequest {
            handle: buffer.handle(),
            name: name.into(),
            ..Default::default()
        };
        let found = self.call(request).await?.buffer.ok_or_else(Error::malformed_reply)?;
        if found.r#type() != T::DATA_TYPE {
            let message = format!("{name:?} holds {:?}, not {:?}", found.r#type(), T::DATA_TYPE);
            return Err(Error::rejected(ErrorReason::TypeMismatch, message));
        }
        buffer.shaped_as(&found)
    }

    /// Withdraws a name. The memory lives until the last buffer attached to it is dropped.
    pub async fn delete_published(&self, name: &str) -> Result<()> {
        self.call(v1::DeletePublishedBufferRequest { name: name.into(), ..Default::default() })
            .await
            .map(drop)
    }
}
