//! An OpenCL driver that has no room, against one that has stopped working.

use std::fs;

use remgpu_client::{Backend, Blocking, Client, Context, Device, ErrorReason};

use super::{allocate_now, assert_served};
use crate::support::{Server, ok, rejection, remgpu_with_failing_opencl};

/// What NVIDIA's driver says on a full card: CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES,
/// CL_OUT_OF_HOST_MEMORY, and two codes of its own.
const NO_ROOM: [i32; 5] = [-4, -5, -6, -9999, 999];
const INVALID_DEVICE: i32 = -33;
const BUILD_PROGRAM_FAILURE: i32 = -11;

fn start() -> Server {
    let home = Server::new_home();
    let command = remgpu_with_failing_opencl(home.path());
    Server::start_as(command, home, &["--metrics-listen", "127.0.0.1:0", "--grace", "0"])
}

fn open(server: &Server, backend: Backend) -> Context {
    ok(ok(Client::connect(&server.url)).context(Device::First(backend)))
}

fn while_failing<T>(server: &Server, function: &str, code: i32, call: impl FnOnce() -> T) -> T {
    fs::write(server.path(function), code.to_string()).unwrap();
    let outcome = call();
    fs::remove_file(server.path(function)).unwrap();
    outcome
}

#[test]
#[ignore = "needs OpenCL and a C compiler"]
fn a_first_context_without_room_is_out_of_memory_for_its_caller_alone() {
    let server = start();
    let gpu = open(&server, Backend::Opencl);
    let bystander = open(&server, Backend::Cpu);
    for function in ["clCreateContext", "clCreateCommandQueue", "clEnqueueWriteBuffer"] {
        for code in NO_ROOM.into_iter().chain([INVALID_DEVICE]) {
            let error =
                while_failing(&server, function, code, || gpu.zeros::<f32>(8).wait().unwrap_err());
            assert_eq!(error.reason(), Some(ErrorReason::OutOfMemory), "{function}: {error}");
            assert!(error.to_string().contains(&format!("({code})")), "{error}");
        }
    }
    assert_served(&bystander);
    assert_served(&gpu);
    assert_eq!(server.get("/livez").0, 200);
}

#[test]
#[ignore = "needs OpenCL and a C compiler"]
fn caches_give_way_to_a_first_context() {
    let server = start();
    let gpu = open(&server, Backend::Opencl);
    // PoCL's device and the CPU device share the host's memory.
    let hoarder = open(&server, Backend::Cpu);
    drop(ok(hoarder.zeros::<u8>(1 << 20)));
    let held = || ok(hoarder.memory_info()).context.unwrap().alloc_bytes();
    assert_eq!(held(), 1 << 20);
    while_failing(&server, "clCreateContext", -9999, || rejection(gpu.zeros::<f32>(8)));
    assert_eq!(held(), 0);
}

#[test]
#[ignore = "needs OpenCL and a C compiler"]
fn no_call_that_lacks_room_loses_the_device_or_is_remembered() {
    let server = start();
    let gpu = open(&server, Backend::Opencl);
    let x = ok(gpu.zeros::<f32>(8));
    for function in ["clCreateBuffer", "clEnqueueFillBuffer"] {
        for code in NO_ROOM {
            let reason =
                while_failing(&server, function, code, || rejection(allocate_now(&gpu, 1)));
            assert_eq!(reason, ErrorReason::OutOfMemory, "{function}, {code}");
        }
    }
    let reason = while_failing(&server, "clCreateCommandQueue", -5, || rejection(gpu.asum(&x)));
    assert_eq!(reason, ErrorReason::OutOfMemory);
    // A compiler that fails, as PoCL's does on a full disk, is tried again.
    let build = || rejection(gpu.asum(&x));
    let reason = while_failing(&server, "clBuildProgram", BUILD_PROGRAM_FAILURE, build);
    assert_eq!(reason, ErrorReason::DeviceFailure);
    for function in ["clBuildProgram", "clCreateKernel", "clEnqueueNDRangeKernel"] {
        for code in NO_ROOM {
            let reason = while_failing(&server, function, code, || rejection(gpu.asum(&x)));
            assert_eq!(reason, ErrorReason::OutOfMemory, "{function}, {code}");
        }
    }
    assert_served(&gpu);
    assert_eq!(server.get("/livez").0, 200);
}

#[test]
#[ignore = "needs OpenCL and a C compiler"]
fn a_broken_context_is_lost_even_if_only_allocations_meet_it() {
    let mut server = start();
    let gpu = open(&server, Backend::Opencl);
    let _held = ok(allocate_now(&gpu, 8));
    fs::write(server.path("broken"), "").unwrap();
    assert_eq!(rejection(allocate_now(&gpu, 8)), ErrorReason::DeviceFailure);
    assert_eq!(server.exit_status().code(), Some(1));
}

#[test]
#[ignore = "needs OpenCL and a C compiler"]
fn a_device_that_went_away_before_its_first_use_is_lost() {
    let mut server = start();
    let gpu = open(&server, Backend::Opencl);
    fs::write(server.path("broken"), "").unwrap();
    fs::write(server.path("unavailable"), "").unwrap();
    assert_eq!(rejection(gpu.zeros::<f32>(8)), ErrorReason::DeviceFailure);
    assert_eq!(server.exit_status().code(), Some(1));
}
