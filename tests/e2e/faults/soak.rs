//! Many clients of ten tenants, with every result checked. `REMGPU_TEST_SOAK_SECONDS` lengthens it,
//! and `--nocapture` shows its figures.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use remgpu_client::{Buffer, Calculation, Client, Context, Run};

use super::until_nothing_is_held;
use crate::support::{Teams, ok, options};

const TENANTS: usize = 10;
const ROUNDS_PER_CONTEXT: usize = 200;

/// Two uploads, ten axpy and a dot, on whole numbers so that the answer is exact. Returns how long
/// that took. Now and then it also runs a graph, or moves 2 MiB each way.
fn round(gpu: &Context, rng: &mut Rng) -> Duration {
    let n = 1 << rng.u8(6..=12);
    let [x, y] = [(); 2].map(|()| (0..n).map(|_| f64::from(rng.i16(..))).collect::<Vec<_>>());
    let alphas = [(); 10].map(|()| f64::from(rng.i8(-9..=9)));
    let dot_after = |alpha: f64| x.iter().zip(&y).map(|(x, y)| x * (y + alpha * x)).sum::<f64>();
    let (total, started) = (alphas.iter().sum::<f64>(), Instant::now());
    let (remote_x, mut remote_y) = (ok(gpu.upload(&x)), ok(gpu.upload(&y)));
    alphas.into_iter().for_each(|alpha| ok(gpu.axpy(alpha, &remote_x, &mut remote_y)));
    let (found, taken) = (ok(gpu.dot(&remote_x, &remote_y)), started.elapsed());
    assert_eq!(found, dot_after(total));
    match rng.u8(..200) {
        0 => {
            let large = x.repeat((2 << 20) / size_of_val(&x[..]));
            assert!(ok(gpu.download(&ok(gpu.upload(&large)))) == large);
        }
        1..10 => {
            let goal = dot_after(total + 7.0);
            assert_eq!(add_until(gpu, &remote_x, &mut remote_y, goal), (7, Some(goal)));
        }
        _ => {}
    }
    taken
}

/// Adds `x` to `y` in a new graph until their dot reaches `goal`. Returns the count and that dot.
fn add_until(gpu: &Context, x: &Buffer<f64>, y: &mut Buffer<f64>, goal: f64) -> (u64, Option<f64>) {
    let (dot, mut graph) = (ok(gpu.zeros::<f64>(1)), gpu.new_graph());
    ok(graph.steps().axpy(1.0, x, &mut *y));
    ok(graph.steps().dot_into(x, &*y, dot.at(0)));
    let graph = ok(graph.watch(dot.at(0)).build());
    let report = ok(gpu.run_graph(&graph, Run::times(99).until_at_least(goal)));
    (report.iterations, report.value)
}

fn work(client: &Client, seed: usize, is_over: &AtomicBool) -> Vec<Duration> {
    let (mut rng, mut times) = (Rng::with_seed(seed as u64), Vec::new());
    while !is_over.load(Ordering::Relaxed) {
        let gpu = ok(client.context(options()));
        let rounds = (0..rng.usize(1..2 * ROUNDS_PER_CONTEXT))
            .take_while(|_| !is_over.load(Ordering::Relaxed));
        times.extend(rounds.map(|_| round(&gpu, &mut rng)));
        ok(gpu.close());
    }
    times
}

/// Returns the server's mean resident memory in each quarter of the time.
fn load(teams: &Teams, clients: usize, time: Duration) -> [usize; 4] {
    let (is_over, started) = (&AtomicBool::new(false), Instant::now());
    let (mut times, memory) = thread::scope(|scope| {
        let start = |number| {
            scope.spawn(move || {
                work(&teams.client(&format!("t{}", number % TENANTS)), number, is_over)
            })
        };
        let threads: Vec<_> = (0..clients).map(start).collect();
        let sample = |_| {
            thread::sleep(time / 80);
            teams.server.resident_mib()
        };
        let memory = [(); 4].map(|()| (0..20).map(sample).sum::<usize>() / 20);
        is_over.store(true, Ordering::Relaxed);
        (
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .inspect(|times| assert!(!times.is_empty(), "a client starved"))
                .flatten()
                .collect::<Vec<_>>(),
            memory,
        )
    });
    times.sort();
    let (rate, [median, p99]) = (
        times.len() as f64 / started.elapsed().as_secs_f64(),
        [50, 99].map(|percent| times[times.len() * percent / 100]),
    );
    println!(
        "{clients} clients for {time:?}: {} rounds, {rate:.0} a second, median {median:.2?}, p99 {p99:.2?}; MiB by quarter {memory:?}",
        times.len()
    );
    memory
}

fn length() -> Duration {
    let seconds = std::env::var("REMGPU_TEST_SOAK_SECONDS");
    Duration::from_secs(seconds.map_or(30, |seconds| seconds.parse().unwrap()))
}

fn tenants() -> Teams {
    Teams::start(&(0..TENANTS).map(|number| format!("[tenants.t{number}]\n")).collect::<String>())
}

#[test]
#[ignore = "takes every core"]
fn long_loops_run_beside_other_tenants_small_calls() {
    let (teams, time, started) = (tenants(), length() / 10, Instant::now());
    let open = |number: usize| {
        ok(teams.client(&format!("t{}", number % TENANTS)).context(options().without_fusion()))
    };
    let goes_on = || started.elapsed() < time;
    let loops = |number: usize| {
        let (gpu, order) = (open(number), 64 << number);
        let identity: Vec<_> =
            (0..order * order).map(|i| f64::from(i % (order + 1) == 0)).collect();
        let identity = ok(gpu.upload_shaped(&identity, &[order, order]));
        let (ones, mut x) = (ok(gpu.upload(&vec![1.0; order])), ok(gpu.zeros(order)));
        let (sum, mut graph) = (ok(gpu.zeros::<f64>(1)), gpu.new_graph());
        // The shortest body there is, one with a library's kernels, and two of remgpu's own.
        match number {
            0 => ok(graph.steps().calculate(Calculation::add(sum.at(0), order as f64), sum.at(0))),
            1 => ok(graph.steps().gemv(1.0, &identity, &ones, 1.0, &mut x)),
            _ => ok(graph.steps().axpy(1.0, &ones, &mut x)),
        }
        if number > 0 {
            ok(graph.steps().asum_into(&x, sum.at(0)));
        }
        let (graph, mut iterations) = (ok(graph.watch(sum.at(0)).build()), 0);
        while iterations == 0 || goes_on() {
            iterations += 1000;
            let goal = (iterations * order) as f64;
            let report = ok(gpu.run_graph(&graph, Run::times(9999).until_at_least(goal)));
            assert_eq!((report.iterations, report.value), (1000, Some(goal)));
        }
        iterations
    };
    let calls = |number: usize| {
        let gpu = open(number);
        let (ones, mut x) = (ok(gpu.upload(&[1.0; 1024])), ok(gpu.zeros(1024)));
        for count in (1..).take_while(|_| goes_on()) {
            for _ in 0..4 {
                ok(gpu.axpy(0.25, &ones, &mut x));
            }
            assert_eq!(ok(gpu.asum(&x)), 1024.0 * f64::from(count));
        }
    };
    let iterations: usize = thread::scope(|scope| {
        (4..12).for_each(|number| drop(scope.spawn(move || calls(number))));
        [0, 1, 2, 3]
            .map(|number| scope.spawn(move || loops(number)))
            .map(|thread| thread.join().unwrap())
            .iter()
            .sum()
    });
    println!("4 clients for {time:?}: {iterations} iterations");
}

#[test]
#[ignore = "takes every core"]
fn two_hundred_clients_get_right_answers_and_memory_does_not_grow() {
    let (teams, time) = (tenants(), length());
    let at_start = teams.server.resident_mib();
    load(&teams, 20, time / 10);
    // By the third quarter, caches have filled and each client has opened its connections for transfers.
    let [_, _, third, last] = load(&teams, 200, time);
    assert!(last <= third + third / 10 + 32, "it grew from {third} to {last} MiB");
    (0..TENANTS).for_each(|number| until_nothing_is_held(&teams.client(&format!("t{number}"))));
    thread::sleep(time / 10);
    println!("{at_start} MiB at the start, and {} once idle", teams.server.resident_mib());
}
