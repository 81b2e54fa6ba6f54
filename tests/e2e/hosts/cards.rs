//! Cards in other modes, and libraries that are newer than remgpu.

use remgpu_client::{Backend, BlasImplementation, Blocking, ContextOptions, Device, ErrorReason};

use super::stub_cuda::{StubHost, card, client, offers, on_card};
use super::{line_with, lines_with};
use crate::support::{eventually, ok};

#[test]
#[ignore = "needs a C compiler"]
fn a_card_in_exclusive_mode_serves_only_shared_contexts() {
    let host = StubHost::new();
    host.set("is_exclusive", 1);
    let server = host.serve(&[]);
    assert!(!offers(&card(&server), "isolated"));
    let client = client(&server);
    let refusal = client.context(on_card().isolated()).wait().unwrap_err();
    assert_eq!(refusal.reason(), Some(ErrorReason::Unsupported));
    assert!(refusal.to_string().contains("exclusive compute mode"), "{refusal}");

    ok(client.context(on_card()));
    ok(client.context(ContextOptions::new(Device::First(Backend::Cpu)).isolated()));
    // All that the start and the refusal logged comes before this context's line.
    server.nth_worker(0);
    assert_eq!(lines_with(&server, "exclusive compute mode").len(), 1);
    assert_eq!(lines_with(&server, "did not start"), [""; 0]);
}

#[test]
#[ignore = "needs a C compiler"]
fn a_mig_instance_has_telemetry_and_its_workers_are_measured() {
    const HELD: u64 = 300 << 20;
    let host = StubHost::new();
    for is_mig in [0, 1] {
        host.set("is_mig", is_mig);
        let server = host.serve(&[]);
        let telemetry = card(&server).telemetry.unwrap();
        assert_eq!((telemetry.temperature_celsius, telemetry.power_watts), (Some(41), Some(70.0)));

        let gpu = ok(client(&server).context(on_card().isolated()));
        host.set("worker_bytes", HELD.cast_signed()).set("worker_pid", server.nth_worker(0).into());
        eventually("the worker is charged what it holds", || {
            ok(gpu.memory_info()).context.unwrap().worker_bytes == HELD
        });
    }
}

#[test]
#[ignore = "needs a C compiler"]
fn nvml_is_tried_again_after_it_has_failed_to_start() {
    let host = StubHost::new();
    host.set("nvmlInit_v2", 17);
    let server = host.serve(&[]);
    assert_eq!(card(&server).telemetry, None);
    host.set("nvmlInit_v2", 0);
    assert_eq!(card(&server).telemetry.unwrap().temperature_celsius, Some(41));
}

#[test]
#[ignore = "needs a C compiler"]
fn a_status_that_remgpu_does_not_know_is_reported_as_its_number() {
    const NEW_STATUS: i64 = 54_321;
    let host = StubHost::new();
    let server = host.serve(&[]);
    for (function, blas) in [
        ("cuLaunchKernel", BlasImplementation::Auto),
        ("cublasSetPointerMode_v2", BlasImplementation::Vendor),
        ("cublasSnrm2_v2_64", BlasImplementation::Vendor),
    ] {
        let gpu = ok(client(&server).context(on_card().blas(blas)));
        let x = ok(gpu.upload(&[1.0f32]));
        host.set(function, NEW_STATUS);
        let failure = gpu.nrm2(&x).wait().unwrap_err();
        assert_eq!(failure.reason(), Some(ErrorReason::DeviceFailure));
        assert!(failure.to_string().contains("54321"), "{function}: {failure}");
        host.set(function, 0);
    }

    host.set("nvmlDeviceGetTemperature", NEW_STATUS);
    let telemetry = card(&server).telemetry.unwrap();
    assert_eq!((telemetry.temperature_celsius, telemetry.power_watts), (None, Some(70.0)));

    for function in ["nvrtcCompileProgram", "cuInit"] {
        host.set(function, NEW_STATUS);
        line_with(&host.serve(&[]), "54321");
    }
}
