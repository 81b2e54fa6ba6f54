//! Four clients, each with half of what a device serves, take turns on it.

use std::env;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use remgpu_client::{Buffer, Client, Context, ContextOptions, Graph, Run};

use crate::support::{Teams, device_name, eventually, ok, remgpu, shared_options, token_of};

/// A client's data has this many parts, of which part n is n + 1 times the first.
const PARTS: u32 = 48;
const ADDED: usize = 1000;

trait Taker {
    /// Works on its data, and finds it intact.
    fn take_turn(&mut self);
}

struct Plain {
    gpu: Context,
    data: Buffer<f64>,
    first: Vec<f64>,
}

impl Plain {
    fn new(client: &Client, options: ContextOptions, bytes: usize, seed: u64) -> Self {
        let gpu = ok(client.context(options));
        let mut rng = fastrand::Rng::with_seed(seed);
        let len = bytes / 8 / PARTS as usize;
        let first: Vec<_> = (0..len).map(|_| f64::from(rng.u8(..))).collect();
        let mut data = ok(gpu.zeros(len * PARTS as usize));
        ok(gpu.write(data.slice_mut(..len), &first));
        for part in 1..PARTS {
            let to = data.slice(part as usize * len..(part as usize + 1) * len).writable();
            ok(gpu.axpy(f64::from(part + 1), data.slice(..len), to));
        }
        ok(gpu.synchronize());
        Self { gpu, data, first }
    }
}

impl Taker for Plain {
    /// Whole numbers keep these sums exact in any order.
    fn take_turn(&mut self) {
        let Self { gpu, data, first } = &*self;
        let len = first.len();
        assert!(ok(gpu.download(data.slice(..len))) == *first);
        let square: f64 = first.iter().map(|x| x * x).sum();
        for part in 1..PARTS {
            let own = data.slice(part as usize * len..(part as usize + 1) * len);
            assert_eq!(ok(gpu.dot(data.slice(..len), own)), f64::from(part + 1) * square);
        }
    }
}

/// Its graph adds an attached buffer and a view of its data to a view of its sums.
struct Elaborate {
    plain: Plain,
    sums: Buffer<f64>,
    graph: Graph,
    iterations: f64,
}

impl Elaborate {
    fn new(client: &Client, bytes: usize) -> Self {
        let publisher = ok(client.context(shared_options()));
        ok(publisher.publish(
            &ok(publisher.upload(&[0.5; ADDED])),
            "halves",
            Duration::from_secs(3600),
        ));
        ok(publisher.close());
        let plain = Plain::new(client, shared_options(), bytes, 9);
        let gpu = &plain.gpu;
        let halves = ok(gpu.attach::<f64>("halves"));
        let some_data = ok(gpu.alias::<f64>(&plain.data, 16, &[ADDED]));
        let sums = ok(gpu.zeros(2 * ADDED));
        let mut upper = ok(gpu.alias::<f64>(&sums, 8 * ADDED, &[ADDED]));
        let graph = gpu.new_graph();
        ok(graph.steps().axpy(1.0, &halves, &mut upper));
        ok(graph.steps().axpy(1.0, &some_data, &mut upper));
        let mut taker = Self { graph: ok(graph.build()), plain, sums, iterations: 0.0 };
        taker.take_turn();
        taker
    }
}

impl Taker for Elaborate {
    fn take_turn(&mut self) {
        let gpu = &self.plain.gpu;
        // Each lane keeps its own form of a graph, with the addresses that it had then.
        for _ in 0..16 {
            ok(gpu.run_graph(&self.graph, Run::times(10)));
            self.iterations += 10.0;
            std::thread::sleep(Duration::from_millis(3));
        }
        let added = self.plain.first[2..][..ADDED].iter().map(|x| (x + 0.5) * self.iterations);
        let expected: Vec<_> = [0.0; ADDED].into_iter().chain(added).collect();
        assert_eq!(ok(gpu.download(&self.sums)), expected);
        self.plain.take_turn();
    }
}

/// It knows nothing of remgpu. For each line that it reads, it checks its tensor and then changes it.
const TORCH_PROGRAM: &str = "
import sys, torch
x = torch.empty((48, int(sys.argv[1]) // 4 // 48), dtype=torch.int32, device='cuda')
for row in range(48):
    x[row].copy_(torch.arange(row, row + x.shape[1], dtype=torch.int32, device='cuda'))
torch.cuda.synchronize()
print('ready', flush=True)
for turn, _ in enumerate(sys.stdin):
    first = torch.arange(x.shape[1], dtype=torch.int32, device='cuda')
    intact = all(torch.equal(x[row], first + (row + turn)) for row in range(48))
    x += 1
    torch.cuda.synchronize()
    print('intact' if intact else 'changed', flush=True)
";

struct Torch(Child, Lines<BufReader<ChildStdout>>);

impl Torch {
    fn new(teams: &Teams, bytes: usize) -> Self {
        let python = env::var("REMGPU_TEST_PYTHON").unwrap_or("python3".into());
        let mut command = remgpu();
        command.args(["run", "--", &python, "-c", TORCH_PROGRAM, &bytes.to_string()]);
        command.env("REMGPU_SERVER", &teams.server.url).env("REMGPU_TOKEN", token_of("a"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "ready");
        Self(child, lines)
    }
}

impl Taker for Torch {
    fn take_turn(&mut self) {
        writeln!(self.0.stdin.as_ref().unwrap()).unwrap();
        assert_eq!(self.1.next().unwrap().unwrap(), "intact");
    }
}

impl Drop for Torch {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

/// `first` makes the first of the four, given the bytes that each has.
fn take_turns(bytes: usize, rounds: usize, first: impl FnOnce(&Teams, usize) -> Box<dyn Taker>) {
    let (device, cap) = (device_name(), 2 * bytes);
    let teams = Teams::start(&format!(
        "devices = ['{device}']\nmax_device_memory = {cap}\n[parking]\n{}\n[tenants.a]",
        super::AT_ONCE
    ));
    let client = teams.client("a");
    let contexts = || ok(client.contexts()).contexts;
    let started = Instant::now();
    let pause = || {
        eventually("all are idle", || contexts().iter().all(|info| info.unused_seconds > 0.01));
        let resident: Vec<_> =
            contexts().iter().map(|info| info.device_bytes - info.parked_bytes).collect();
        println!("after {:.1?}, the device has {resident:?}", started.elapsed());
        assert!(resident.iter().sum::<u64>() <= cap as u64);
    };
    let mut takers = vec![first(&teams, bytes)];
    pause();
    takers.push(Box::new(Elaborate::new(&client, bytes)));
    for seed in [1, 2] {
        pause();
        takers.push(Box::new(Plain::new(&client, shared_options(), bytes, seed)));
    }
    for index in (0..4).cycle().take(4 * rounds) {
        pause();
        let before = &contexts()[index];
        assert!(before.parked_bytes >= bytes as u64, "client {index} is not parked: {before:?}");
        takers[index].take_turn();
    }
}

#[test]
fn four_clients_take_turns_and_find_their_data_intact() {
    take_turns(3 << 20, 2, |teams, bytes| {
        Box::new(Plain::new(&teams.client("a"), shared_options(), bytes, 0))
    });
}

#[test]
#[ignore = "needs a card whose driver has CUDA 12.8 or later"]
fn nvidia_a_worker_takes_turns_with_shared_contexts() {
    take_turns(3 << 30, 2, |teams, bytes| {
        Box::new(Plain::new(&teams.client("a"), shared_options().isolated(), bytes, 0))
    });
}

#[test]
#[ignore = "needs such a card with 24 GiB, 80 GiB of host memory, and PyTorch in $REMGPU_TEST_PYTHON"]
fn nvidia_pytorch_and_three_others_of_12_gib_share_24() {
    take_turns(12 << 30, 1, |teams, bytes| Box::new(Torch::new(teams, bytes)));
}
