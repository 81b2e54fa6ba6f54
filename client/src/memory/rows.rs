//! Rectangular copies, and fills with a pattern.

use remgpu_proto::v1;

use super::extents;
use crate::{Context, Element, Error, ErrorReason, Result, View, ViewMut};

/// `pitches` are from one row to the next and from one slice to the next.
fn rows<T: Element>(
    view: View<'_, T>,
    pitches: [usize; 2],
    [width, rows, slices]: [usize; 3],
) -> Result<Option<v1::PitchedRows>> {
    let v1::Range { buffer, offset, .. } = view.range()?;
    let row_pitch = if pitches[0] == 0 { width } else { pitches[0] };
    let slice_pitch = if pitches[1] == 0 { row_pitch.saturating_mul(rows) } else { pitches[1] };
    let steps = [(rows, row_pitch), (slices, slice_pitch)];
    let spans = steps.map(|(count, pitch)| count.saturating_sub(1).saturating_mul(pitch));
    let needed = spans.into_iter().fold(width, usize::saturating_add);
    if needed > view.len() && ![width, rows, slices].contains(&0) {
        let message = format!("those rows span {needed} elements, but the view has {}", view.len());
        return Err(Error::rejected(ErrorReason::OutOfBounds, message));
    }
    Ok(Some(v1::PitchedRows {
        start: Some(v1::Element { buffer, offset }),
        row_pitch: row_pitch as u64,
        slice_pitch: slice_pitch as u64,
    }))
}

impl Context {
    /// Copies rows between device buffers. `size` is the elements in a row, the rows in a slice, and
    /// the slices. Each end is a view that starts at its first row, with the elements from one row
    /// to the next and from one slice to the next, where 0 leaves no gap. Pipelined.
    ///
    /// ```
    /// # use remgpu_client::{Blocking, Client, Device};
    /// # let server = remgpu_server::Server::start(Default::default())?;
    /// # let gpu = Client::connect(&server.address().to_string()).wait()?.context(Device::Best).wait()?;
    /// let grid = gpu.upload(&[1, 2, 3, 4, 5, 6, 7, 8, 9]).wait()?;
    /// let mut corner = gpu.zeros::<i32>(4).wait()?;
    /// gpu.copy_rectangle((grid.slice(4..), [3, 0]), (&mut corner, [0, 0]), [2, 2, 1]).wait()?;
    /// assert_eq!(gpu.download(&corner).wait()?, [5, 6, 8, 9]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn copy_rectangle<'a, T: Element>(
        &self,
        (from, from_pitches): (impl Into<View<'a, T>>, [usize; 2]),
        (to, to_pitches): (impl Into<ViewMut<'a, T>>, [usize; 2]),
        size: [usize; 3],
    ) -> Result<()> {
        self.send(v1::CopyRectangleRequest {
            source: rows(from.into(), from_pitches, size)?,
            destination: rows(to.into().into(), to_pitches, size)?,
            size: extents(&size),
            ..Default::default()
        })
        .await
    }

    /// Repeats up to 4 KiB of elements, a whole number of times, through adjacent ones. Pipelined.
    pub async fn fill_pattern<'a, T: Element>(
        &self,
        to: impl Into<ViewMut<'a, T>>,
        pattern: &[T],
    ) -> Result<()> {
        let range = Some(to.into().range()?);
        let pattern = bytemuck::cast_slice(pattern).into();
        self.send(v1::FillRequest { range, pattern, ..Default::default() }).await
    }
}
