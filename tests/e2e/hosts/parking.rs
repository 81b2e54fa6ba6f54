//! Parking a card's worker, with a driver that does as it is told.

use std::fs;

use remgpu_client::{Blocking, Buffer, Context, ErrorReason, Location};

use super::line_with;
use super::stub_cuda::{OUT_OF_MEMORY, StubHost, client, on_card};
use crate::support::{Server, eventually, ok};

/// The stub card's workers count as 1 GiB, so this is more than is left beside one.
const WANTED_BYTES: usize = 2 << 20;

struct Site {
    host: StubHost,
    server: Server,
    worker: Context,
    data: Buffer<u8>,
    rival: Context,
}

impl Site {
    fn start() -> Self {
        let host = StubHost::new();
        let config = host.path("remgpu.toml");
        let settings = "max_device_memory = '1025 MiB'\nhost_memory = '2 GiB'\nworkers.warm = 0
            parking = { enabled = true, idle_seconds = 0.001 }";
        fs::write(&config, settings).unwrap();
        let server = host.serve(&["--config", config.to_str().unwrap()]);
        let worker = ok(client(&server).context(on_card().isolated()));
        let data = ok(worker.upload(&[1, 2, 3]));
        ok(worker.synchronize());
        eventually("it is idle", || ok(worker.info()).unused_seconds > 0.01);
        let rival = ok(client(&server).context(on_card()));
        Self { host, server, worker, data, rival }
    }

    /// Has the rival take memory and give it back.
    fn crowd(&self) -> remgpu_client::Result<()> {
        drop(self.rival.zeros::<u8>(WANTED_BYTES).wait()?);
        self.rival.free_cache().wait()
    }

    /// The worker's soft limit on private memory.
    fn limit(&self) -> u64 {
        let limits = fs::read_to_string(format!("/proc/{}/limits", self.server.nth_worker(0)));
        let limits = limits.unwrap();
        limits
            .split_once("Max data size")
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap()
            .parse()
            .unwrap()
    }

    fn host_bytes(&self) -> u64 {
        ok(self.rival.memory_info_in(Location::Host)).free_bytes()
    }
}

#[test]
#[ignore = "needs a C compiler"]
fn a_parked_worker_has_host_memory_until_it_returns_or_ends() {
    let site = Site::start();
    let (limit, host_bytes) = (site.limit(), site.host_bytes());
    site.crowd().unwrap();
    let parked = ok(site.worker.info()).parked_bytes;
    assert_eq!((parked, site.host_bytes()), ((1 << 30) + 1024, host_bytes - parked));
    assert!(site.limit() >= limit + parked);

    assert_eq!(ok(site.worker.download(&site.data)), [1, 2, 3]);
    assert_eq!((site.limit(), site.host_bytes()), (limit, host_bytes));

    eventually("it is parked again", || site.crowd().is_ok());
    ok(site.worker.clone().close());
    assert_eq!(site.host_bytes(), host_bytes);
}

#[test]
#[ignore = "needs a C compiler"]
fn a_worker_that_the_driver_cannot_park_goes_on() {
    let site = Site::start();
    let limit = site.limit();
    site.host.set("cuCheckpointProcessCheckpoint", 801);
    assert_eq!(site.crowd().unwrap_err().reason(), Some(ErrorReason::OutOfMemory));
    line_with(&site.server, "a context was not parked");
    assert_eq!((ok(site.worker.download(&site.data)), site.limit()), (vec![1, 2, 3], limit));
}

#[test]
#[ignore = "needs a C compiler"]
fn a_failed_restore_ends_that_context_alone() {
    let site = Site::start();
    site.crowd().unwrap();
    site.host.set("cuCheckpointProcessRestore", OUT_OF_MEMORY);
    let failure = site.worker.download(&site.data).wait().unwrap_err();
    assert_eq!(failure.reason(), Some(ErrorReason::WorkerCrashed));
    assert!(failure.to_string().contains("could not be put back"), "{failure}");
    eventually("the rival has the card", || site.crowd().is_ok());
}
