//! Compiles the schema with protox, so that building needs no protoc.

use std::{env, error::Error, fs, path::PathBuf};

/// Those to which a release may add.
const GROWING_ENUMS: [&str; 24] = [
    "ArrayFunction",
    "ArrayReduction",
    "AddressingMode",
    "Backend",
    "BlasImplementation",
    "BuildProduct",
    "BuildStatus",
    "ChannelOrder",
    "ChannelType",
    "ComputeType",
    "DataType",
    "DeviceType",
    "ErrorReason",
    "EventStatus",
    "Factorization",
    "ImageKind",
    "JobState",
    "KernelAccess",
    "Language",
    "Location",
    "MathMode",
    "Operator",
    "ParameterKind",
    "StopReason",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=remgpu");
    let mut files = fs::read_dir("remgpu/v1")?
        .map(|entry| entry.map(|entry| entry.path()))
        .collect::<Result<Vec<_>, _>>()?;
    files.sort();

    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_source_info(true).include_imports(true).open_files(files)?;
    let descriptors = PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin");
    fs::write(descriptors, compiler.encode_file_descriptor_set())?;

    let growing = GROWING_ENUMS.iter().fold(tonic_prost_build::configure(), |builder, name| {
        builder.enum_attribute(format!(".remgpu.v1.{name}"), "#[non_exhaustive]")
    });
    // Only bulk chunks share the receive buffer: a small queued slice would keep all of it alive.
    growing
        .bytes(".remgpu.v1.UploadRequest.data")
        .bytes(".remgpu.v1.DownloadResponse.data")
        .bytes(".remgpu.v1.SubmitJobRequest.data")
        .bytes(".remgpu.v1.SubmitJobsRequest.data")
        .bytes(".remgpu.v1.FetchJobOutputResponse.data")
        .btree_map(".")
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
