//! Conversions to and from `ndarray`, behind the feature of that name.

use ndarray::{ArrayBase, ArrayD, Data, Dimension};

use crate::{Buffer, Context, Element, Error, Result};

impl Context {
    /// A new row-major buffer with the shape and values of `array`, whatever its strides.
    ///
    /// ```
    /// # use remgpu_client::{Blocking, Client, Device};
    /// # let server = remgpu_server::Server::start(Default::default())?;
    /// # let gpu = Client::connect(&server.address().to_string()).wait()?.context(Device::Best).wait()?;
    /// let host = ndarray::array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    /// let (a, b) = (gpu.upload_array(&host).wait()?, gpu.upload_array(&host.t()).wait()?);
    /// let mut c = gpu.zeros_shaped::<f64>(&[2, 2]).wait()?;
    /// gpu.gemm(1.0, &a, &b, 0.0, &mut c).wait()?;
    /// assert_eq!(gpu.download_array(&c).wait()?, host.dot(&host.t()).into_dyn());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn upload_array<T: Element>(
        &self,
        array: &ArrayBase<impl Data<Elem = T>, impl Dimension>,
    ) -> Result<Buffer<T>> {
        let shape = if array.ndim() == 0 { &[1] } else { array.shape() };
        match array.as_slice() {
            Some(data) => self.upload_shaped(data, shape).await,
            None => self.upload_shaped(&array.iter().copied().collect::<Vec<_>>(), shape).await,
        }
    }

    /// Fetches a whole buffer, in its shape.
    pub async fn download_array<T: Element>(&self, buffer: &Buffer<T>) -> Result<ArrayD<T>> {
        ArrayD::from_shape_vec(buffer.shape(), self.download(buffer).await?)
            .map_err(|_| Error::malformed_reply())
    }
}
