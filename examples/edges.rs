//! An OpenCL image filter: finds the edges in a picture, and writes them as a PNG.
//!
//! `cargo run --example edges -- OUT.png [IN.png]`, with a server that has an OpenCL device.
//! Without an input it draws one. `REMGPU_SERVER` names a server other than the local one.

use std::fs::File;
use std::io::{BufReader, BufWriter};

use anyhow::{Context, Result};
use remgpu_client::{Backend, Blocking, ChannelOrder, ChannelType, Client, ContextOptions, Device};
use remgpu_client::{KernelAccess, Launch, Source, args};

const SOBEL: &str = "
constant sampler_t NEAREST = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void sobel(read_only image2d_t picture, write_only image2d_t edges, float gain) {
    int2 here = (int2)(get_global_id(0), get_global_id(1));
    float3 across = 0, down = 0;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            float3 colour = read_imagef(picture, NEAREST, here + (int2)(x, y)).xyz;
            across += colour * (float)(x * (2 - y * y));
            down += colour * (float)(y * (2 - x * x));
        }
    }
    write_imagef(edges, here, (float4)(gain * hypot(across, down), 1));
}";

/// Width and height, and four bytes for each pixel.
type Picture = ([usize; 2], Vec<u8>);

fn main() -> Result<()> {
    let mut paths = std::env::args().skip(1);
    let output = paths.next().unwrap_or("edges.png".into());
    let (size, mut pixels) =
        paths.next().map_or_else(|| Ok(disc()), |path| load(&path).context(path))?;

    let url = std::env::var("REMGPU_SERVER").unwrap_or("http://127.0.0.1:50051".into());
    let options = ContextOptions::new(Device::First(Backend::Opencl)).isolated();
    let gpu = Client::connect(&url).wait()?.context(options).wait()?;
    let sobel = gpu.build(Source::opencl(SOBEL)).wait()?.kernel("sobel").wait()?;

    let format = (ChannelOrder::Rgba, ChannelType::UnormInt8);
    let mut picture = gpu.image(format, size, KernelAccess::ReadOnly).wait()?;
    let mut edges = gpu.image(format, size, KernelAccess::WriteOnly).wait()?;
    gpu.write_image(&mut picture, &pixels).wait()?;
    gpu.launch(&sobel, Launch::global(size), args![&picture, &mut edges, 0.5f32]).wait()?;
    gpu.read_image(&edges, &mut pixels).wait()?;
    println!("wrote {output}, filtered on {}", gpu.device().name);
    gpu.close().wait()?;
    save(&output, (size, pixels))
}

fn disc() -> Picture {
    let colour = |index: usize| {
        let is_inside =
            (index % 640).abs_diff(320).pow(2) + (index / 640).abs_diff(240).pow(2) < 150 * 150;
        if is_inside { [255, 160, 0, 255] } else { [0, 40, 120, 255] }
    };
    ([640, 480], (0..640 * 480).flat_map(colour).collect())
}

fn load(path: &str) -> Result<Picture> {
    let mut decoder = png::Decoder::new(BufReader::new(File::open(path)?));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let mut stored = vec![0; reader.output_buffer_size().context("it is too large")?];
    let frame = reader.next_frame(&mut stored)?;
    let opaque = |pixel: &[u8]| match *pixel {
        [red, green, blue, ..] => [red, green, blue, 255],
        _ => [pixel[0], pixel[0], pixel[0], 255],
    };
    let pixels = stored[..frame.buffer_size()].chunks(frame.color_type.samples()).flat_map(opaque);
    Ok(([frame.width as usize, frame.height as usize], pixels.collect()))
}

fn save(path: &str, ([width, height], pixels): Picture) -> Result<()> {
    let mut encoder = png::Encoder::new(
        BufWriter::new(File::create(path)?),
        width.try_into()?,
        height.try_into()?,
    );
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    Ok(writer.finish()?)
}
