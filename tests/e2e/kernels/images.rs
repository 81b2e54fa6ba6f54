//! These use the first OpenCL device, whichever backend is under test.

use remgpu_client::proto::v1::{self, kernel_service_client::KernelServiceClient};
use remgpu_client::{
    Backend, ChannelOrder, ChannelType, Client, Context, ContextOptions, Device, ErrorReason,
};
use remgpu_client::{Blocking, ImageKind, KernelAccess, Launch, MapMode, Sampler, args};
use serde_json::json;

use crate::support::{Raw, Teams, eventually, ok, random_bytes, reason_of, rejection, shared_url};

const RGBA: (ChannelOrder, ChannelType) = (ChannelOrder::Rgba, ChannelType::UnsignedInt8);

fn opencl() -> Context {
    ok(ok(Client::connect(shared_url()))
        .context(ContextOptions::new(Device::First(Backend::Opencl)).isolated()))
}

#[test]
#[ignore = "needs OpenCL"]
fn every_format_starts_as_zeros_and_keeps_its_pixels() {
    let gpu = opencl();
    let formats = ok(gpu.image_formats());
    assert!(formats.contains(&RGBA));
    // The second of each comes from the cache.
    for format in formats.into_iter().flat_map(|format| [format; 2]) {
        let image = ok(gpu.image(format, [5, 3], KernelAccess::ReadWrite));
        let bytes = 15 * usize::try_from(image.info().pixel_bytes).unwrap();
        let (sent, mut found) = (random_bytes(bytes, 1), vec![1u8; bytes]);
        ok(gpu.read_image(&image, &mut found));
        assert_eq!(found, vec![0; bytes], "{format:?}");
        ok(gpu.write_image(&image, &sent));
        ok(gpu.read_image(&image, &mut found));
        assert_eq!(found, sent, "{format:?}");
    }
}

#[test]
#[ignore = "needs OpenCL"]
fn a_kernel_transposes_a_large_image() {
    let gpu = opencl();
    let text = "kernel void turn(read_only image2d_t from, write_only image2d_t to) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(to, at.yx, read_imageui(from, at));
    }";
    let turn = ok(ok(gpu.build(text)).kernel("turn"));
    let (from, to) = (
        ok(gpu.image(RGBA, [1000, 700], KernelAccess::ReadOnly)),
        ok(gpu.image(RGBA, [700, 1000], KernelAccess::WriteOnly)),
    );
    ok(gpu.write_image(&from, &(0..700_000u32).collect::<Vec<_>>()));
    ok(gpu.launch(&turn, Launch::global([1000, 700]), args![&to, &from]));
    assert_eq!(rejection(gpu.synchronize()), ErrorReason::ArgumentMismatch);
    ok(gpu.launch(&turn, Launch::global([1000, 700]), args![&from, &to]));
    let turned = ok(gpu.map_image::<u32>(&to, MapMode::Read));
    assert!(
        (0..700_000u32).zip(turned.iter()).all(|(at, &pixel)| pixel == at % 700 * 1000 + at / 700)
    );
    assert!(ok(gpu.memory_info()).context.unwrap().lock_bytes() >= 5_600_000);
}

#[tokio::test]
#[ignore = "needs OpenCL"]
async fn regions_pitches_and_maps() {
    use ErrorReason::*;
    let gpu = opencl();
    let image = ok(gpu.image(RGBA, [4, 3], KernelAccess::ReadWrite));
    ok(gpu.write_image(image.region([1, 1], [2, 2]).row_pitch(12), &[1u32, 2, 99, 3, 4]));
    ok(gpu.map_image::<u32>(image.region([3, 0], [1, 2]), MapMode::WriteInvalidate))[1] = 7;
    let mut corner = ok(gpu.map_image::<u32>(image.region([1, 2], [1, 1]), MapMode::ReadWrite));
    corner[0] *= 10;
    ok(corner.unmap());
    let mut found = [9u32; 15];
    ok(gpu.read_image(image.all().row_pitch(20), &mut found));
    assert_eq!(found, [0, 0, 0, 0, 9, 0, 1, 2, 7, 9, 0, 30, 4, 0, 9]);

    assert_eq!(rejection(gpu.write_image(image.region([3, 0], [2, 1]), &[0u32; 2])), OutOfBounds);
    assert_eq!(rejection(gpu.write_image(&image, &[0u32; 11])), LengthMismatch);
    assert_eq!(rejection(gpu.image(RGBA, [0, 1], KernelAccess::ReadWrite)), InvalidValue);
    assert_eq!(rejection(gpu.image(RGBA, [1 << 40, 1], KernelAccess::ReadWrite)), InvalidValue);
    assert_eq!(
        rejection(gpu.image(
            (ChannelOrder::Bgra, ChannelType::Unspecified),
            [1, 1],
            KernelAccess::ReadWrite
        )),
        Unsupported
    );

    let raw = Raw { id: gpu.id().into(), ..Raw::open().await };
    let (mut kernels, handle) =
        (KernelServiceClient::new(raw.channel.clone()), image.info().handle);
    let column = |x: u64, pitch: u64| json!({"image": handle, "region": {"x": x, "width": 1, "height": 2}, "rowPitch": pitch});
    let write = |x, pitch, data: &[u8]| v1::WriteImageRequest {
        data: data.into(),
        ..raw.request(column(x, pitch))
    };
    kernels.write_image(write(0, 5, &[1, 2, 3, 4, 99, 5, 6, 7, 8])).await.unwrap();
    let read = kernels.read_image(raw.request::<v1::ReadImageRequest>(column(0, 6))).await.unwrap();
    assert_eq!(read.into_inner().data, [1, 2, 3, 4, 0, 0, 5, 6, 7, 8]);
    assert_eq!(reason_of(kernels.write_image(write(u64::MAX, 0, &[0; 8])).await), OutOfBounds);
    assert_eq!(reason_of(kernels.write_image(write(0, 3, &[0; 8])).await), InvalidValue);
    assert_eq!(reason_of(kernels.write_image(write(0, u64::MAX, &[0; 8])).await), LengthMismatch);
    assert_eq!(
        reason_of(
            kernels.read_image(raw.request::<v1::ReadImageRequest>(column(0, u64::MAX))).await
        ),
        LimitExceeded
    );
    let described =
        kernels.get_image(raw.request::<v1::GetImageRequest>(json!({"image": handle}))).await;
    assert_eq!(described.unwrap().into_inner().image.as_ref(), Some(image.info()));
}

#[test]
#[ignore = "needs OpenCL"]
fn releasing_an_image_frees_its_memory() {
    let gpu = opencl();
    let held = || ok(gpu.memory_info()).context.unwrap().lock_bytes();
    let image = ok(gpu.image(RGBA, [64, 64], KernelAccess::ReadWrite));
    assert_eq!(held(), 64 * 64 * 4);
    drop(image);
    assert_eq!(held(), 0);
}

#[test]
#[ignore = "needs OpenCL"]
fn volumes_and_lines_are_filled_copied_and_sampled() {
    let gpu = opencl();
    let volume =
        ok(gpu.image_of_kind(ImageKind::Image3d, RGBA, [600, 500, 2], KernelAccess::ReadWrite));
    let mut expected: Vec<u32> = (0..600_000).collect();
    ok(gpu.write_image(&volume, &expected));
    ok(gpu.fill_image(volume.block([1, 0, 1], [1, 1, 1]), [1.0, 2.0, 3.0, 4.0]));
    expected[300_001] = 0x0403_0201;
    assert_eq!(*ok(gpu.map_image::<u32>(&volume, MapMode::Read)), expected);

    let mut buffer = ok(gpu.upload(&[9u32; 4]));
    let line = ok(gpu.image_in_buffer(&mut buffer, RGBA, 4));
    ok(gpu.copy_image(volume.block([0, 0, 1], [2, 1, 1]), &line, [1, 0, 0]));
    ok(gpu.copy_image_to_buffer(volume.region([5, 0], [1, 1]), buffer.slice_mut(3..)));
    assert_eq!(ok(gpu.download(&buffer)), [9, 300_000, 0x0403_0201, 5]);
    ok(gpu.copy_buffer_to_image(buffer.slice(2..3), volume.block([0; 3], [1; 3])));

    let text = "kernel void k(read_only image3d_t from, sampler_t how, global uint* to) {
        *to = read_imageui(from, how, (int4)(-7, 0, 0, 0)).w;
    }";
    let kernel = ok(ok(gpu.build(text)).kernel("k"));
    let edge = Sampler { addressing: v1::AddressingMode::ClampToEdge.into(), ..Default::default() };
    ok(gpu.launch(&kernel, 1, args![&volume, edge, &mut buffer]));
    assert_eq!(ok(gpu.download(&buffer))[0], 4);

    let refusal =
        |sent: remgpu_client::Result<()>| rejection(async { sent.and(gpu.synchronize().await) });
    let mismatched = gpu.launch(&kernel, 1, args![&line, edge, &mut buffer]).wait();
    assert_eq!(refusal(mismatched), ErrorReason::ArgumentMismatch);
    let overlapping = gpu.copy_image(volume.region([0, 0], [2, 2]), &volume, [1, 1, 0]).wait();
    assert_eq!(refusal(overlapping), ErrorReason::Overlap);
    assert_eq!(rejection(gpu.image_in_buffer(&mut buffer, RGBA, 5)), ErrorReason::OutOfBounds);
}

#[test]
#[ignore = "needs OpenCL"]
fn pixels_that_are_written_and_read_appear_in_usage() {
    let teams = Teams::start("[tenants.ann]");
    let client = teams.client("ann");
    let gpu = ok(client.context(ContextOptions::new(Device::First(Backend::Opencl)).isolated()));
    let image = ok(gpu.image(RGBA, [5, 3], KernelAccess::ReadWrite));
    ok(gpu.write_image(&image, &[7u8; 60]));
    ok(gpu.read_image(image.region([0, 0], [5, 1]), &mut [0u8; 20]));
    ok(gpu.close());
    eventually("both are booked", || {
        let rows = ok(client.usage(Default::default())).rows;
        rows.iter().any(|row| [row.uploaded_bytes(), row.downloaded_bytes()] == [60, 20])
    });
}
