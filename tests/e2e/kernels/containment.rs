//! A kernel that goes wrong harms only its own context.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use remgpu_client::{
    Blocking, Client, Complex32, Context, ErrorReason, Float, Launch, Source, args,
};

use super::{SAXPY, SPIN, isolated, isolated_at, kernel, options, source};
use crate::support::{Server, eventually, is_running, ok, rejection, shared_url};
use crate::telemetry::scrape;

const HALF_A_MINUTE_OF_STEPS: i64 = 15_000_000_000;

/// Runs checked routines in a shared context and an isolated one until `work` is done.
fn beside_neighbours(url: &str, work: impl FnOnce()) {
    let is_done = AtomicBool::new(false);
    let calls = |gpu: Context| {
        let (x, mut y, mut count) = (ok(gpu.upload(&[1.0f64; 1000])), ok(gpu.zeros(1000)), 0.0);
        while !is_done.load(Ordering::Relaxed) {
            ok(gpu.axpy(1.0, &x, &mut y));
            count += 1.0;
            assert_eq!(ok(gpu.dot(&x, &y)), 1000.0 * count);
            thread::sleep(Duration::from_millis(1));
        }
        count
    };
    let neighbours = [ok(ok(Client::connect(url)).context(options())), isolated_at(url)];
    thread::scope(|scope| {
        let neighbours = neighbours.map(|gpu| scope.spawn(|| calls(gpu)));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Ordering::Relaxed);
        assert!(
            outcome.is_ok()
                && neighbours.into_iter().all(|neighbour| neighbour.join().unwrap() > 0.0)
        );
    });
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_faulty_kernel_costs_its_author_one_context() {
    use ErrorReason::*;
    let server = Server::start();
    let launch = |gpu: &Context, text, launch: Launch, number: i64| {
        let x = ok(gpu.zeros::<f32>(1 << 20));
        gpu.launch(&kernel(gpu, text), launch, args![&x, number]).wait()?;
        gpu.flush().wait().map(|()| x)
    };
    let (one, half_a_second) = (|| Launch::global([1]), Duration::from_millis(500));
    type Fault<'a> = &'a dyn Fn(&Context) -> remgpu_client::Result<()>;
    let faults: [(Fault<'_>, _, _); 6] = [
        (&|gpu| gpu.build(&*source("KERNEL broken( {")).wait().map(drop), BuildFailed, false),
        (&|gpu| launch(gpu, SAXPY, one(), 0).map(drop), ArgumentMismatch, false),
        (
            &|gpu| {
                launch(gpu, "KERNEL far(GLOBAL float* x, long i) { x[i] = 1; }", one(), 1 << 44)
                    .map(drop)
            },
            KernelFault,
            true,
        ),
        (
            &|gpu| {
                launch(gpu, SPIN, one().timeout(half_a_second), HALF_A_MINUTE_OF_STEPS).map(drop)
            },
            KernelTimeout,
            true,
        ),
        (
            &|gpu| {
                launch(gpu, SPIN, one(), HALF_A_MINUTE_OF_STEPS)
                    .map(|_| server.kill_newest_worker())
            },
            WorkerCrashed,
            true,
        ),
        (
            &|gpu| {
                gpu.build(
                    Source::from(&*source(&format!("{SAXPY} // new")))
                        .timeout(Duration::from_millis(1))
                        .option("-DSLOW"),
                )
                .wait()
                .map(drop)
            },
            BuildTimeout,
            true,
        ),
    ];
    beside_neighbours(&server.url, || {
        for (index, (fault, expected, is_fatal)) in faults.into_iter().enumerate() {
            let gpu = isolated_at(&server.url);
            let worker = server.nth_worker(index + 1);
            let error = fault(&gpu).and_then(|()| gpu.synchronize().wait()).unwrap_err();
            assert_eq!(error.reason(), Some(expected), "{error}");
            if is_fatal {
                eventually("the worker is gone", || !is_running(worker));
                assert_eq!(rejection(gpu.zeros::<f32>(5)), expected);
            } else {
                assert_eq!(ok(gpu.asum(&ok(gpu.upload(&[2.0f32])))), 2.0);
            }
        }
        let gpu = isolated_at(&server.url);
        assert_eq!(ok(gpu.download(&launch(&gpu, SPIN, one(), 1).unwrap()))[0], 1.0);
    });
    let gpu = ok(ok(Client::connect(&server.url)).context(options()));
    eventually("all memory has returned", || {
        let counters = ok(gpu.memory_info()).device.unwrap();
        (counters.alloc_bytes(), counters.worker_bytes) == (0, 0)
    });
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_fault_names_the_kernels_in_flight_and_not_those_that_finished() {
    let gpu = isolated();
    let spin = kernel(&gpu, SPIN);
    let stray = kernel(&gpu, "KERNEL stray(GLOBAL float* x, long i) { x[i] = 1; }");
    let x = ok(gpu.zeros::<f32>(1));
    ok(gpu.launch(&spin, 1, args![&x, 1i64]));
    ok(gpu.synchronize());
    ok(gpu.launch(&stray, 1, args![&x, 1i64 << 44]));
    let error = gpu.synchronize().wait().unwrap_err();
    assert_eq!(error.reason(), Some(ErrorReason::KernelFault));
    assert!(error.to_string().contains("the kernel stray faulted"), "{error}");
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_deadline_does_not_count_what_the_driver_compiles_at_a_first_launch() {
    let gpu = isolated();
    // PoCL compiles this again for each size of work-group, which takes it seconds.
    let steps = "x[i] = sin(x[i]) + x[i + 1] * 0.5f; i = (int)x[i] & 1;".repeat(200);
    let long = kernel(&gpu, &format!("KERNEL slow(GLOBAL float* x) {{ int i = 0; {steps} }}"));
    let x = ok(gpu.zeros::<f32>(3));
    ok(gpu.launch(&long, Launch::blocks([1], [2]).timeout(Duration::from_secs(1)), args![&x]));
    assert_eq!(ok(gpu.download(&x)), [0.0; 3]);
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_death_counts_once_though_the_client_closes_before_the_worker_is_gone() {
    let server = Server::start_with(&["--metrics-listen", "127.0.0.1:0"]);
    for _ in 0..4 {
        let gpu = isolated_at(&server.url);
        // A process with much memory takes a while to go.
        let (x, other_queue) = (ok(gpu.zeros::<f32>(1 << 26)), ok(gpu.queue()));
        let launch = Launch::global([1]).timeout(Duration::from_millis(200));
        ok(gpu.launch(&kernel(&gpu, SPIN), launch, args![&x, HALF_A_MINUTE_OF_STEPS]));
        ok(gpu.flush());
        while other_queue.zeros::<f32>(1).wait().is_ok() {}
        // This fails if the server has ended the context first.
        let _ = gpu.close().wait();
    }
    ok(isolated_at(&server.url).close());
    eventually("each death is counted, and no other", || {
        let deaths: Vec<_> = scrape(&server)
            .into_iter()
            .filter(|(series, _)| series.starts_with("remgpu_worker_deaths_total"))
            .collect();
        matches!(&deaths[..], [(series, 4.0)] if series.contains("KERNEL_TIMEOUT"))
    });
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_deadline_is_for_each_kernel_and_not_for_a_run_of_them() {
    let gpu = isolated();
    let (spin, x, timeout) = (kernel(&gpu, SPIN), ok(gpu.zeros::<f32>(1)), Duration::from_secs(2));
    let run = |launch: Launch, count| {
        let started = Instant::now();
        (0..count).for_each(|_| ok(gpu.launch(&spin, launch.clone(), args![&x, 10_000_000i64])));
        ok(gpu.synchronize());
        started.elapsed()
    };
    run(Launch::global([1]), 1);
    let mut count = 50;
    while run(Launch::global([1]).timeout(timeout), count) < timeout * 5 / 4 {
        count *= 2;
    }
    assert!((ok(gpu.download(&x))[0] - 1000.0).abs() < 1.0);
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn closing_or_killing_the_server_leaves_no_worker() {
    let server = Server::start();
    let contexts = [(); 2].map(|()| {
        let gpu = isolated_at(&server.url);
        ok(gpu.launch(
            &kernel(&gpu, SPIN),
            1,
            args![&ok(gpu.zeros::<f32>(1)), HALF_A_MINUTE_OF_STEPS],
        ));
        ok(gpu.flush());
        gpu
    });
    let workers = [0, 1].map(|index| server.nth_worker(index));
    let scratch = std::fs::read_link(format!("/proc/{}/cwd", workers[1])).unwrap();
    ok(contexts[0].clone().close());
    assert_eq!(workers.map(is_running), [false, true]);
    drop(server);
    eventually("the worker and its files are gone", || {
        !is_running(workers[1]) && !scratch.parent().unwrap().exists()
    });
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_deadline_does_not_count_the_builds_of_routines_before_it() {
    fn routines<T: Float>(gpu: &Context) {
        let [mut x, mut y] = [(); 2].map(|()| ok(gpu.zeros::<T>(4)));
        ok(gpu.swap(&mut x, &mut y));
        ok(gpu.dot_into(&x, &x, y.at(0)));
        ok(gpu.multiply_in_place(&mut x, &y));
        ok(gpu.dot_into(&y, &y, x.at(0)));
        ok(gpu.copy(&x, &mut y));
    }
    let gpu = ok(ok(Client::connect(shared_url())).context(options().isolated().without_fusion()));
    let (spin, x) = (kernel(&gpu, SPIN), ok(gpu.zeros::<f32>(1)));
    // These fill the cache, so that nothing below waits for an allocation.
    drop([(); 4].map(|()| ok(gpu.zeros::<u8>(64))));
    for _ in 0..2 {
        ok(gpu.launch(&spin, 1, args![&x, 0i64]));
        ok(gpu.synchronize());
    }
    routines::<f32>(&gpu);
    routines::<Complex32>(&gpu);
    ok(gpu.launch(&spin, Launch::global([1]).timeout(Duration::from_secs(1)), args![&x, 1i64]));
    assert_eq!(ok(gpu.download(&x)), [1.0]);
}
