//! One kernel on many queues at once, at sizes that the process has not run before.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use remgpu_client::{Buffer, Context, Layout};

use crate::support::{Server, context_at, ok};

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
