//! First uses of a card that a CUDA context has filled. These must run alone.

use remgpu_client::{Backend, Blocking, Buffer, Client, Context, ContextOptions, Device};
use remgpu_client::{DeviceType, ErrorReason};

use super::{allocate_now, assert_served};
use crate::support::{Server, ok};

const FLAGS: [&str; 4] = ["--metrics-listen", "127.0.0.1:0", "--warm-workers", "0"];

fn open(client: &Client, backend: Backend) -> Context {
    let gpu = ok(client.context(Device::First(backend)));
    assert_eq!(gpu.device().r#type(), DeviceType::Gpu);
    gpu
}

/// Allocates until not even 1 MiB is left.
fn fill(gpu: &Context) -> Vec<Buffer<u8>> {
    let mut held = Vec::new();
    let mut bytes = 8 << 30;
    while bytes >= 1 << 20 {
        match allocate_now(gpu, bytes).wait() {
            Ok(buffer) => held.push(buffer),
            Err(error) => {
                assert_eq!(error.reason(), Some(ErrorReason::OutOfMemory), "{error}");
                bytes /= 2;
            }
        }
    }
    held
}

/// The memory goes only as far as the context's cache, which must then give way by itself.
fn free(gpu: &Context, held: Vec<Buffer<u8>>) {
    drop(held);
    ok(gpu.synchronize());
}

#[test]
#[ignore = "needs an NVIDIA GPU with OpenCL, to itself"]
fn nvidia_opencl_is_out_of_memory_until_there_is_room() {
    let server = Server::start_with(&FLAGS);
    let client = ok(Client::connect(&server.url));
    let cuda = open(&client, Backend::Cuda);
    let opencl = open(&client, Backend::Opencl);
    let x = ok(cuda.upload(&[3.0, 4.0]));

    let held = fill(&cuda);
    for _ in 0..3 {
        let error = opencl.zeros::<f32>(1 << 20).wait().unwrap_err();
        println!("a first OpenCL context: {error}");
        assert_eq!(error.reason(), Some(ErrorReason::OutOfMemory));
        assert_eq!(ok(cuda.nrm2(&x)), 5.0);
    }
    free(&cuda, held);
    let y = ok(opencl.zeros::<f64>(1 << 10));

    // A lane's first use and a routine's need a little memory, which the driver may have in hand.
    let held = fill(&cuda);
    match opencl.nrm2(&y).wait() {
        Ok(norm) => assert_eq!(norm, 0.0),
        Err(error) => {
            println!("a first OpenCL routine: {error}");
            assert_eq!(error.reason(), Some(ErrorReason::OutOfMemory));
        }
    }
    free(&cuda, held);
    assert_served(&opencl);
    assert_eq!(ok(opencl.nrm2(&y)), 0.0);
    assert_served(&cuda);
    assert_eq!(server.get("/livez").0, 200);
}

#[test]
#[ignore = "needs an NVIDIA GPU with OpenCL, to itself"]
fn nvidia_isolated_contexts_are_refused_until_there_is_room() {
    let server = Server::start_with(&FLAGS);
    let client = ok(Client::connect(&server.url));
    let cuda = open(&client, Backend::Cuda);
    let x = ok(cuda.upload(&[3.0, 4.0]));

    for backend in [Backend::Cuda, Backend::Opencl] {
        let isolated = || client.context(ContextOptions::new(Device::First(backend)).isolated());
        let held = fill(&cuda);
        let error = isolated().wait().unwrap_err();
        println!("a first isolated context on {backend:?}: {error}");
        assert_eq!(error.reason(), Some(ErrorReason::OutOfMemory));
        assert_eq!(ok(cuda.nrm2(&x)), 5.0);

        free(&cuda, held);
        let gpu = ok(isolated());
        assert_served(&gpu);
        ok(gpu.close());
    }
    assert_eq!(server.get("/livez").0, 200);
}
