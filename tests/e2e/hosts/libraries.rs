//! Which NVRTC and cuBLAS a card gets, and where compiled kernels are kept.

use std::fs;

use remgpu_client::{BlasImplementation, Source};

use super::stub_cuda::{StubHost, card, client, offers, on_card};
use super::{line_with, lines_with};
use crate::support::ok;

#[test]
#[ignore = "needs a C compiler"]
fn each_card_and_driver_gets_the_libraries_that_suit_them() {
    let host = StubHost::with_toolkits(&[13, 12]);
    for (capability, driver_version, toolkit) in [
        (90, 13_000, "CUDA driver 13.0, NVRTC 13.1, cuBLAS 13.1"),
        // A V100, which CUDA 13's libraries do not know.
        (70, 13_000, "CUDA driver 13.0, NVRTC 12.1, cuBLAS 12.1"),
        (90, 12_040, "CUDA driver 12.4, NVRTC 12.1, cuBLAS 12.1"),
        // Newer than either knows.
        (130, 13_050, "CUDA driver 13.5, NVRTC 13.1 through PTX, cuBLAS 13.1"),
    ] {
        host.set("capability", capability).set("driver_version", driver_version);
        let server = host.serve(&[]);
        assert_eq!(card(&server).toolkit, toolkit);
        // A worker must come to the same choice, for clients' source too.
        let gpu = ok(client(&server).context(on_card().blas(BlasImplementation::Auto).isolated()));
        ok(gpu.build(Source::cuda("__global__ void stub() {}")));
    }
}

#[test]
#[ignore = "needs a C compiler"]
fn an_nvrtc_that_cannot_serve_the_card_is_named_beside_it() {
    let host = StubHost::with_toolkits(&[12]);
    host.set("capability", 37);
    let server = host.serve(&[]);
    let line = line_with(&server, "own kernels");
    assert!(line.contains("capability 3.7") && line.contains("NVRTC 12.1 needs 5.0"), "{line}");
    assert_eq!(card(&server).toolkit, "CUDA driver 13.0, cuBLAS 12.1");

    // The driver is too old for this NVRTC's PTX.
    host.set("capability", 100).set("driver_version", 12_000);
    let line = line_with(&host.serve(&[]), "own kernels");
    for fact in ["NVRTC 12.1", "CUDA 12.0", "capability 10.0", "UNSUPPORTED_PTX_VERSION"] {
        assert!(line.contains(fact), "{line}");
    }
}

#[test]
#[ignore = "needs a C compiler"]
fn a_cublas_that_does_not_start_costs_only_itself() {
    let host = StubHost::new();
    host.set("cublasCreate_v2", 1);
    let server = host.serve(&[]);
    let line = line_with(&server, "cuBLAS 13.1 does not start");
    assert!(line.contains("CUBLAS_STATUS_NOT_INITIALIZED"), "{line}");
    assert_eq!(lines_with(&server, "not installed"), [""; 0]);
    let served = card(&server);
    assert!(offers(&served, "blas.elementwise") && !offers(&served, "blas.matrix"));

    // Workers offer what the server does, even if cuBLAS would start in them.
    host.set("cublasCreate_v2", 0);
    let _both = [(); 2].map(|()| ok(client(&server).context(on_card().isolated())));
}

#[test]
#[ignore = "needs a C compiler"]
fn a_library_that_does_not_load_is_not_called_absent() {
    let host = StubHost::new();
    fs::write(host.path("libcublas.so.13"), "").unwrap();
    let server = host.serve(&[]);
    let line = line_with(&server, "libcublas.so.13 does not load");
    assert!(line.contains("file too short"), "{line}");
    assert!(offers(&card(&server), "blas.elementwise"));
}

#[test]
#[ignore = "needs a C compiler"]
fn a_server_with_new_state_finds_the_kernels_of_an_earlier_one() {
    for capability in [90, 130] {
        let host = StubHost::new();
        host.set("capability", capability).set("driver_version", 13_050);
        let cache = tempfile::tempdir().unwrap();
        let flags = ["--kernel-cache", cache.path().to_str().unwrap()];
        assert!(!host.serve(&flags).path("state/kernels").exists());

        host.set("nvrtcCreateProgram", 11).set("cuLinkCreate_v2", 999);
        assert!(offers(&card(&host.serve(&flags)), "blas.elementwise"));
        assert!(!offers(&card(&host.serve(&[])), "blas.elementwise"), "it cannot compile");
    }
}
