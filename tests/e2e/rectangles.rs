//! Rectangular copies and fills with a pattern, on the device under test.

use remgpu_client::ErrorReason;

use crate::support::{gpu, ok, rejection};

#[test]
fn rectangles_agree_with_listing_their_elements() {
    let gpu = gpu();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut expected: Vec<u16> = (0..400).collect();
    let buffer = ok(gpu.upload(&expected));
    let mut overlapping = 0;
    for _ in 0..2000 {
        let size @ [width, rows, slices] = [(); 3].map(|()| rng.usize(1..4));
        let [from, to] = [(); 2].map(|()| {
            let row_pitch = width + rng.usize(0..4);
            (rng.usize(0..100), [row_pitch, rows * row_pitch + rng.usize(0..2) * rng.usize(0..9)])
        });
        let [read, written] = [from, to].map(|(start, [row_pitch, slice_pitch])| {
            let row = |row| start + row % rows * row_pitch + row / rows * slice_pitch;
            Vec::from_iter((0..rows * slices).map(row).flat_map(|first| first..first + width))
        });
        let destination = buffer.slice(to.0..).writable();
        ok(gpu.copy_rectangle((buffer.slice(from.0..), from.1), (destination, to.1), size));
        if read.iter().any(|element| written.contains(element)) {
            assert_eq!(rejection(gpu.synchronize()), ErrorReason::Overlap);
            overlapping += 1;
        } else {
            read.iter().zip(written).for_each(|(&from, to)| expected[to] = expected[from]);
        }
        assert_eq!(ok(gpu.download(&buffer)), expected, "{from:?} {to:?} {size:?}");
    }
    assert!((100..1000).contains(&overlapping), "{overlapping}");
}

#[test]
fn a_bad_rectangle_is_refused() {
    let gpu = gpu();
    let from = ok(gpu.zeros::<u8>(4 << 20));
    let mut to = ok(gpu.zeros::<u8>(4 << 20));
    let mut refusal = |pitches, size| {
        rejection(async {
            gpu.copy_rectangle((&from, pitches), (&mut to, [0, 0]), size).await?;
            gpu.synchronize().await
        })
    };
    assert_eq!(refusal([3, 0], [4, 2, 1]), ErrorReason::InvalidValue);
    assert_eq!(refusal([usize::MAX, 0], [4, 2, 1]), ErrorReason::OutOfBounds);
    assert_eq!(refusal([0, 0], [1, 2 << 20, 1]), ErrorReason::LimitExceeded);
}

#[test]
fn a_pattern_of_any_length_repeats() {
    let gpu = gpu();
    let mut expected = vec![0u16; 100_000];
    let mut buffer = ok(gpu.upload(&expected));
    for (start, length) in [(2, 2), (3, 2), (8, 8), (1, 3), (5, 64), (0, 2048)] {
        let pattern = Vec::from_iter((1..).take(length));
        let range = start..start + 90_000 / length * length;
        ok(gpu.fill_pattern(buffer.slice_mut(range.clone()), &pattern));
        expected[range].chunks_mut(length).for_each(|part| part.copy_from_slice(&pattern));
        assert_eq!(ok(gpu.download(&buffer)), expected, "{length} from {start}");
    }
    for (length, reason) in [(3, ErrorReason::LengthMismatch), (2500, ErrorReason::LimitExceeded)] {
        ok(gpu.fill_pattern(&mut buffer, &vec![1; length]));
        assert_eq!(rejection(gpu.synchronize()), reason);
    }
}
