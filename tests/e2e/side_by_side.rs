//! Queues that run at once: one kernel at sizes that the process has not run before, and one
//! routine while another is being compiled.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use remgpu_client::{
    Backend, Buffer, Client, Context, ContextOptions, Device, DeviceFilter, DeviceType, Layout,
};

use crate::support::{Server, context_at, ok, remgpu};

const STEP: usize = 1 << 10;
const LARGEST: usize = 600 * STEP;

/// Eight queues each take the next size, and add that many ones to a vector of their own.
pub fn add_at_growing_sizes(
    gpu: &Context,
    add: impl Fn(&Context, usize, &Buffer<f64>, &mut Buffer<f64>) + Sync,
) {
    let (ones, next) = (ok(gpu.upload(&vec![1.0; LARGEST])), AtomicUsize::new(STEP));
    let take = || Some(next.fetch_add(STEP, Ordering::Relaxed)).filter(|&n| n <= LARGEST);
    let work = |queue: Context| {
        let (mut sums, mut added) = (ok(queue.zeros::<f64>(LARGEST)), 0);
        while let Some(n) = take() {
            add(&queue, n, &ones, &mut sums);
            ok(queue.synchronize());
            added += n;
        }
        assert_eq!(ok(queue.asum(&sums)), added as f64);
    };
    thread::scope(|scope| {
        for queue in [(); 8].map(|()| ok(gpu.queue())) {
            scope.spawn(|| work(queue));
        }
    });
}

#[test]
fn a_vector_routine() {
    let server = Server::start();
    add_at_growing_sizes(&context_at(&server.url), |gpu, n, ones, sums| {
        ok(gpu.axpy(1.0, ones.strided(0, n, 1), sums.strided(0, n, 1).writable()));
    });
}

#[test]
fn a_matrix_routine() {
    let server = Server::start();
    add_at_growing_sizes(&context_at(&server.url), |gpu, n, ones, sums| {
        let matrix = sums.matrix_of(Layout::ColumnMajor, n / 8, 8).writable();
        ok(gpu.ger(1.0, ones.strided(0, n / 8, 1), ones.strided(0, 8, 1), matrix));
    });
}

/// How many kernels' machine code PoCL has put in its cache.
fn compiled_kernels(folder: &Path) -> usize {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let count = |path: &Path| match path.extension() {
        Some(extension) if extension == "so" => 1,
        _ => compiled_kernels(path),
    };
    paths.map(|path| count(&path)).sum()
}

#[test]
#[ignore = "needs PoCL and CLBlast"]
fn on_pocl_a_built_routine_runs_while_another_is_compiled() {
    let home = Server::new_home();
    let cache = home.path().join("pocl");
    let mut command = remgpu();
    command.env("POCL_CACHE_DIR", &cache).env("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable");
    let server = Server::start_as(command, home, &[]);
    let client = ok(Client::connect(&server.url));
    let filter = DeviceFilter::default().backend(Backend::Opencl).device_type(DeviceType::Cpu);
    let index = ok(client.devices_matching(filter)).devices[0].index();
    let [settled, newcomer] =
        [(); 2].map(|()| ok(client.context(ContextOptions::new(Device::Index(index)))));

    let ones = ok(settled.upload(&[1.0; 8]));
    let sums = ok(settled.zeros_shaped::<f64>(&[8, 8]));
    let add = || {
        ok(settled.ger(1.0, ones.slice(..), ones.slice(..), sums.matrix().writable()));
        ok(settled.synchronize());
    };
    add();

    // gemm is 14 kernels. Work that waited for them would see the cache only before and after.
    let mut stages_seen = BTreeSet::new();
    thread::scope(|scope| {
        let multiplying = scope.spawn(|| {
            let a = ok(newcomer.upload_shaped(&[1.0; 64], &[8, 8]));
            let mut c = ok(newcomer.zeros_shaped::<f64>(&[8, 8]));
            ok(newcomer.gemm(1.0, &a, &a, 0.0, &mut c));
            assert_eq!(ok(newcomer.download(&c)), [8.0; 64]);
        });
        while !multiplying.is_finished() {
            add();
            stages_seen.insert(compiled_kernels(&cache));
            thread::sleep(std::time::Duration::from_millis(5));
        }
    });
    assert!(stages_seen.len() >= 8, "it ran only with {stages_seen:?} kernels in the cache");
}
