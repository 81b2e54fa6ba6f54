use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use remgpu_client::{Blocking, Buffer, Context, Element, Result};

/// Smaller transfers are over before a bar could be read.
const SHOWN_FROM_BYTES: usize = 64 << 20;

/// The same context, but drawing a transfer's progress if stderr is a terminal.
pub fn showing(gpu: &Context, label: &str, bytes: usize) -> Context {
    if bytes < SHOWN_FROM_BYTES {
        return gpu.clone();
    }
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec}");
    let bar = ProgressBar::new(bytes as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(label.to_owned())
        .with_finish(ProgressFinish::AndClear);
    gpu.with_progress(move |moved| bar.inc(moved))
}

pub fn upload<T: Element>(
    gpu: &Context,
    name: &str,
    values: &[T],
    shape: &[usize],
) -> Result<Buffer<T>> {
    showing(gpu, &format!("uploading {name}"), size_of_val(values))
        .upload_shaped(values, shape)
        .wait()
}
