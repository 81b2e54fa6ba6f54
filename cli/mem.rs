use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use remgpu_client::proto::v1;
use remgpu_client::{Blocking, Complex32, Complex64, Context};

use crate::files::{self, Array, Dtype, Stored, TextOptions};
use crate::output::{self, size, word};
use crate::progress;
use crate::target::{DeviceArgs, Target};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    /// Print GetMemoryReportResponse as JSON
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Upload a file, and publish it under a name for other clients to attach to
    Publish(Publish),
    /// Withdraw a published name
    Delete {
        name: String,
        #[command(flatten)]
        device: DeviceArgs,
    },
}

#[derive(clap::Args)]
struct Publish {
    name: String,
    /// A .npy or text file
    file: PathBuf,
    /// How long the name lasts
    #[arg(long, value_name = "SECONDS", default_value_t = 3600)]
    retention: u64,
    /// The type to store [default: a .npy file's own, else float64]
    #[arg(long, value_name = "T")]
    dtype: Option<Dtype>,
    #[command(flatten)]
    text: TextOptions,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(server: &Target, args: Args) -> Result<()> {
    match args.action {
        Some(Action::Publish(args)) => {
            let array = files::read(&args.file, None, &args.text)?;
            let publish = match args.dtype.unwrap_or(array.dtype) {
                Dtype::Float32 => publish::<f32>,
                Dtype::Float64 => publish::<f64>,
                Dtype::Complex64 => publish::<Complex32>,
                Dtype::Complex128 => publish::<Complex64>,
            };
            args.device.on_one_node(server, |gpu| publish(gpu, &args, array))
        }
        Some(Action::Delete { name, device }) => {
            device.on_one_node(server, |gpu| Ok(gpu.delete_published(&name).wait()?))
        }
        None => {
            let report = server.connect()?.memory_report().wait()?;
            if args.json {
                output::message_as_json("GetMemoryReportResponse", &report)
            } else {
                print(&report)
            }
        }
    }
}

fn publish<T: Stored>(gpu: &Context, args: &Publish, array: Array) -> Result<()> {
    let shape =
        array.shape.iter().map(|&extent| usize::try_from(extent)).collect::<Result<Vec<_>, _>>()?;
    let values = array.into_vec::<T>()?;
    let flat = progress::upload(gpu, &args.name, &values, &[values.len()])?;
    let shaped = gpu.alias::<T>(&flat, 0, &shape).wait()?;
    let created = gpu.publish(&shaped, &args.name, Duration::from_secs(args.retention)).wait()?;
    ensure!(created, "{:?} is already published; `remgpu mem delete` withdraws it", args.name);
    Ok(())
}

fn print(report: &v1::GetMemoryReportResponse) -> Result<()> {
    let (mut totals, mut buffers) = (Vec::new(), Vec::new());
    for memory in &report.devices {
        let index = memory.device.as_ref().map_or(0, v1::Device::index).to_string();
        for at in &memory.locations {
            let (counters, tenant) = (at.device.unwrap_or_default(), at.tenant.unwrap_or_default());
            totals.push([
                index.clone(),
                word(at.location()),
                format!("{} in {}", size(counters.alloc_bytes), counters.alloc_buffers()),
                format!("{} in {}", size(counters.lock_bytes), counters.lock_buffers()),
                size(Some(counters.worker_bytes)),
                size(tenant.alloc_bytes),
                size(at.free_bytes),
                size(Some(at.total_bytes)),
            ]);
        }
        for context in &memory.contexts {
            let owner = format!("context {}", context.number);
            buffers.extend(context.buffers.iter().map(|buffer| {
                row(&index, &owner, &buffer.handle.to_string(), buffer, state(buffer))
            }));
            buffers.extend(context.cached.iter().map(|blocks| {
                let (none, state) = (|| "-".to_owned(), format!("cached x {}", blocks.count));
                [
                    index.clone(),
                    owner.clone(),
                    none(),
                    word(blocks.location()),
                    none(),
                    none(),
                    size(Some(blocks.size_bytes)),
                    state,
                ]
            }));
        }
        for v1::PublishedBuffer { name, buffer, seconds_left } in &memory.published {
            buffers.extend(buffer.iter().map(|buffer| {
                row(&index, "published", name, buffer, format!("{seconds_left:.0} s left"))
            }));
        }
    }
    output::table(
        ["DEVICE", "LOCATION", "ALLOCATED", "IN USE", "WORKERS", "TENANT'S", "FREE", "TOTAL"],
        totals.into_iter(),
    )?;
    writeln!(io::stdout())?;
    output::table(
        ["DEVICE", "OWNER", "BUFFER", "LOCATION", "TYPE", "SHAPE", "ALLOCATION", "STATE"],
        buffers.into_iter(),
    )?;
    if report.omitted_rows > 0 {
        writeln!(io::stdout(), "and {} more", report.omitted_rows)?;
    }
    Ok(())
}

fn row(device: &str, owner: &str, name: &str, buffer: &v1::Buffer, state: String) -> [String; 8] {
    let shape: Vec<_> = buffer.shape.iter().map(u64::to_string).collect();
    let (location, data_type, allocation) =
        (word(buffer.location()), word(buffer.r#type()), size(Some(buffer.allocated_bytes)));
    [
        device.into(),
        owner.into(),
        name.into(),
        location,
        data_type,
        shape.join("x"),
        allocation,
        state,
    ]
}

fn state(buffer: &v1::Buffer) -> String {
    let flags = [(buffer.locked(), ", locked"), (buffer.read_only, ", read-only")];
    let flags: String =
        flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect();
    format!("{}{flags}", if buffer.freed { "freed" } else { "live" })
}
