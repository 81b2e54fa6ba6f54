//! Random commands give the same bits fused and unfused, in a stream and in a graph.

use std::fmt::Debug;

use fastrand::Rng;
use remgpu_client::{
    Backend, BlasImplementation, Buffer, Calculation, Client, Complex32, Complex64, Context, Float,
    Real, Run, Scalar, ViewMut,
};

use crate::support::{Server, backend, blas, eventually, is_isolated, ok, options};

/// Around the sizes of a pack, a tile and a block of each backend.
const LENGTHS: [usize; 9] = [1, 3, 64, 1021, 1024, 8192, 9001, 40_000, 140_001];
const COMMANDS: usize = 60;
const BUFFERS: usize = 8;

struct Memory<T: Float> {
    vectors: Vec<Buffer<T>>,
    scalars: Buffer<T>,
    reals: Buffer<T::Real>,
    /// Each reduction has a place of its own here, so that all are compared.
    sums: Buffer<T>,
    sizes: Buffer<T::Real>,
    indices: Buffer<u64>,
    /// Whether each buffer is only ever the same one vector, so that one kernel can repeat the commands.
    is_regular: bool,
}

fn number<T: Float>(rng: &mut Rng) -> T {
    T::from_parts(rng.f64() * 2.0 - 1.0, rng.f64() * 2.0 - 1.0)
}

type Rotm<T> = fn(&Context, ViewMut<'_, T>, ViewMut<'_, T>, &mut Rng);

fn rotm<T: Real>(gpu: &Context, x: ViewMut<'_, T>, y: ViewMut<'_, T>, rng: &mut Rng) {
    let flag = T::from_parts(rng.i8(-2..=1).into(), 0.0);
    ok(gpu.rotm(x, y, [flag, number(rng), number(rng), number(rng), number(rng)]));
}

impl<T: Float> Memory<T> {
    fn new(gpu: &Context, n: usize, rng: &mut Rng) -> Self {
        let mut values = |len| (0..len).map(|_| number::<T>(rng)).collect::<Vec<_>>();
        let all = values(2 * n + 2 + BUFFERS);
        Self {
            vectors: (0..BUFFERS).map(|index| ok(gpu.upload(&all[index..][..2 * n + 2]))).collect(),
            scalars: ok(gpu.upload(&values(4))),
            reals: ok(gpu.upload(&[number::<T::Real>(rng), number(rng)])),
            sums: ok(gpu.zeros(COMMANDS)),
            sizes: ok(gpu.zeros(COMMANDS)),
            indices: ok(gpu.zeros(COMMANDS)),
            is_regular: false,
        }
    }

    /// Mostly the start of a buffer; otherwise something that overlaps that without being it.
    fn vector(&self, buffer: usize, n: usize, is_odd: bool, rng: &mut Rng) -> ViewMut<'_, T> {
        let odd = [(1, 1), (0, -1), (0, 2), (1, -2), (n, 1)];
        let is_odd = is_odd && !self.is_regular;
        let (offset, stride) = if is_odd { odd[rng.usize(..odd.len())] } else { (0, 1) };
        self.vectors[buffer].strided(offset, n, stride).writable()
    }

    fn queue_one(
        &self,
        gpu: &Context,
        step: usize,
        (n, buffers): (usize, usize),
        rotm: Option<Rotm<T>>,
        rng: &mut Rng,
    ) {
        let first = rng.usize(..buffers);
        let second = (first + rng.usize(1..buffers)) % buffers;
        // An operand of neither vector's buffer, which other commands do read and write as vectors.
        let other = &self.vectors[(0..).find(|index| ![first, second].contains(index)).unwrap()];
        let n = if rng.u8(..25) == 0 && !self.is_regular { n.div_ceil(2) } else { n };
        let [x, y] = [first, second].map(|buffer| self.vector(buffer, n, rng.u8(..7) == 0, rng));
        let slot = match rng.u8(..6) {
            0 if !self.is_regular => other.at(rng.usize(..n)),
            _ => self.scalars.at(rng.usize(..4)),
        };
        let alpha: Scalar<'_, T> = match rng.u8(..9) {
            0 => T::from_parts(0.0, 0.0).into(),
            1..4 => slot.into(),
            _ => number::<T>(rng).into(),
        };
        let [c, s] = [(); 2].map(|()| number::<T::Real>(rng));
        match rng.u8(..24) {
            0..5 => ok(gpu.axpy(alpha, x, y)),
            5 => ok(gpu.axpy(alpha, y, y)),
            6 => ok(gpu.copy(x, y)),
            7 => ok(gpu.swap(x, y)),
            8 => ok(gpu.scal(number::<T>(rng), x)),
            9 => ok(gpu.scal_real(self.reals.at(rng.usize(..2)), x)),
            10 => ok(gpu.rot(x, y, c, number::<T>(rng))),
            11 => ok(gpu.rot_real(x, y, c, s)),
            12 => rotm.into_iter().for_each(|rotm| rotm(gpu, x, y, rng)),
            13 => ok(gpu.multiply_into(x, y, other.slice(..n).writable())),
            14 => ok(gpu.divide_in_place(x, y)),
            15 => ok(gpu.dot_into(x, y, self.sums.at(step))),
            16 => ok(gpu.dotc_into(x, y, self.sums.at(step))),
            17 => ok(gpu.nrm2_into(x, self.sizes.at(step))),
            18 => ok(gpu.asum_into(y, self.sizes.at(step))),
            19 => ok(gpu.iamax_into(x, self.indices.at(step))),
            20 => ok(gpu.iamin_into(y, self.indices.at(step))),
            21 => ok(gpu.dot_into(x, y, slot)),
            _ => (0..rng.u8(1..7)).for_each(|_| {
                ok(gpu
                    .calculate(Calculation::subtract(alpha, self.scalars.at(rng.usize(..4))), slot))
            }),
        }
    }

    /// Every part as bits, but for NaN, whose sign and payload mean nothing.
    fn bits(&self, gpu: &Context) -> Vec<Vec<u64>> {
        fn of<T: Float>(gpu: &Context, buffer: &Buffer<T>) -> Vec<u64> {
            let parts = ok(gpu.download(buffer))
                .into_iter()
                .map(T::to_parts)
                .flat_map(|(real, imag)| [real, imag.unwrap_or(0.0)]);
            parts.map(|part| if part.is_nan() { u64::MAX } else { part.to_bits() }).collect()
        }
        let mut all: Vec<_> = self
            .vectors
            .iter()
            .chain([&self.scalars, &self.sums])
            .map(|buffer| of(gpu, buffer))
            .collect();
        all.extend([of(gpu, &self.sizes), ok(gpu.download(&self.indices))]);
        all
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    Stream,
    Graph,
}

/// The bits that a seed's commands leave, and how many operations they were as a graph.
fn outcome<T: Float>(
    gpu: &Context,
    seed: u64,
    way: Way,
    rotm: Option<Rotm<T>>,
) -> (Vec<Vec<u64>>, u64) {
    let (mut rng, n) =
        (Rng::with_seed(seed), LENGTHS[usize::try_from(seed).unwrap() % LENGTHS.len()]);
    let (memory, buffers, graph) =
        (Memory::<T>::new(gpu, n, &mut rng), rng.usize(3..=BUFFERS), gpu.new_graph());
    let target = if way == Way::Graph { graph.steps() } else { gpu };
    (0..COMMANDS).for_each(|step| memory.queue_one(target, step, (n, buffers), rotm, &mut rng));
    if way == Way::Stream {
        return (memory.bits(gpu), 0);
    }
    let graph = ok(graph.build());
    ok(gpu.run_graph(&graph, Run::times(1)));
    (memory.bits(gpu), graph.operations().unwrap())
}

fn same_bits<T: Float + Debug>(rotm: Option<Rotm<T>>, reductions: usize) {
    let home = Server::new_home();
    std::fs::write(home.path().join("log-level"), "remgpu_engine=debug").unwrap();
    let own = (backend() == Backend::Opencl).then(|| Server::start_in(home, &[]));
    let client =
        ok(Client::connect(own.as_ref().map_or(crate::support::shared_url(), |own| &own.url)));
    let label = format!("{:?}", T::DATA_TYPE);
    let [fused, unfused] = [options().label("fusion", &label), options().without_fusion()]
        .map(|options| ok(client.context(options)));
    let seeds = 0..2 * LENGTHS.len() as u64;
    // OpenCL runs the steps one by one until it has built their kernels in the background.
    if let Some(server) = own.as_ref().filter(|_| !is_isolated()) {
        seeds
            .clone()
            .filter(|seed| seed % 9 < 6)
            .for_each(|seed| drop(outcome(&fused, seed, Way::Graph, rotm)));
        let is_ready = |line: &&serde_json::Value| line["message"] == "a fused kernel is ready";
        (1..=reductions + 1).for_each(|count| {
            eventually("a kernel is built", || {
                server.logs().iter().filter(is_ready).count() >= count
            })
        });
    }
    let (mut finite, mut operations) = (0, [0, 0]);
    for seed in seeds {
        let (expected, count) = outcome(&unfused, seed, Way::Graph, rotm);
        finite += expected[BUFFERS + 1..BUFFERS + 3]
            .iter()
            .flatten()
            .filter(|&&bits| f64::from_bits(bits).is_normal())
            .count();
        operations[0] += count;
        for (gpu, way) in [(&fused, Way::Graph), (&fused, Way::Stream), (&unfused, Way::Stream)] {
            let (found, count) = outcome(gpu, seed, way, rotm);
            let differing =
                found.iter().zip(&expected).enumerate().flat_map(|(buffer, (found, expected))| {
                    let parts = found.iter().zip(expected).enumerate();
                    parts
                        .filter(|(_, (found, expected))| found != expected)
                        .take(1)
                        .map(move |part| (buffer, part))
                });
            assert_eq!(differing.collect::<Vec<_>>(), [], "seed {seed}, {way:?}");
            operations[1] += count;
        }
    }
    assert!(finite > 60, "only {finite} sums were worth comparing");
    let contexts = ok(client.contexts()).contexts;
    let saved = contexts
        .iter()
        .find(|context| context.labels.get("fusion") == Some(&label))
        .unwrap()
        .fused_commands;
    match blas() {
        BlasImplementation::Vendor => assert_eq!((operations[1], saved), (operations[0], 0)),
        _ => assert!(operations[1] < operations[0] * 3 / 4 && saved > 0, "{operations:?} {saved}"),
    }
}

#[test]
fn s() {
    same_bits::<f32>(Some(rotm), 5);
}

#[test]
fn d() {
    same_bits::<f64>(Some(rotm), 5);
}

#[test]
fn c() {
    same_bits::<Complex32>(None, 6);
}

#[test]
fn z() {
    same_bits::<Complex64>(None, 6);
}

/// On CUDA, one kernel runs all iterations of such a graph.
fn same_bits_in_a_loop<T: Float>(rotm: Option<Rotm<T>>) {
    const STEPS: usize = 16;
    const ITERATIONS: u64 = 3;
    let gpu = crate::support::gpu();
    let mut finite = 0;
    for (seed, n) in (0..).zip(LENGTHS) {
        let [expected, found] = [Way::Stream, Way::Graph].map(|way| {
            let mut rng = Rng::with_seed(seed);
            let memory = Memory { is_regular: true, ..Memory::<T>::new(&gpu, n, &mut rng) };
            let queue_all = |target: &Context| {
                let mut rng = rng.clone();
                for step in 0..STEPS {
                    memory.queue_one(target, step, (n, BUFFERS), rotm, &mut rng);
                }
            };
            if way == Way::Stream {
                (0..ITERATIONS).for_each(|_| queue_all(&gpu));
            } else {
                let graph = gpu.new_graph();
                queue_all(graph.steps());
                ok(gpu.run_graph(&ok(graph.build()), Run::times(ITERATIONS)));
            }
            memory.bits(&gpu)
        });
        let differing = (0..expected.len()).filter(|&buffer| found[buffer] != expected[buffer]);
        assert_eq!(differing.collect::<Vec<_>>(), [0; 0], "{n} of {:?}", T::DATA_TYPE);
        let sums = expected[BUFFERS + 1..BUFFERS + 3].iter().flatten();
        finite += sums.filter(|&&bits| f64::from_bits(bits).is_normal()).count();
    }
    assert!(finite > 10, "only {finite} sums were worth comparing");
}

#[test]
fn a_repeated_graph_gives_the_bits_of_its_commands_repeated() {
    same_bits_in_a_loop::<f32>(Some(rotm));
    same_bits_in_a_loop::<f64>(Some(rotm));
    same_bits_in_a_loop::<Complex32>(None);
    same_bits_in_a_loop::<Complex64>(None);
}

#[test]
fn a_chain_may_be_longer_than_one_kernel_takes() {
    let gpu = crate::support::gpu();
    let (x, mut y, graph) =
        (ok(gpu.upload(&[1.0f32; 1500])), ok(gpu.zeros::<f32>(1500)), gpu.new_graph());
    for target in [graph.steps(), &gpu] {
        (1..=100u8).for_each(|alpha| ok(target.axpy(f32::from(alpha), &x, &mut y)));
    }
    assert_eq!(ok(gpu.asum(&y)), 1500.0 * 5050.0);
    let graph = ok(graph.build());
    assert_eq!(
        graph.operations(),
        Some(if blas() == BlasImplementation::Vendor { 100 } else { 4 })
    );
    ok(gpu.run_graph(&graph, Run::times(1)));
    assert_eq!(ok(gpu.download(&y)), [10_100.0; 1500]);
}

#[test]
fn products_in_place_join_whichever_operand_is_the_result() {
    let gpu = crate::support::gpu();
    let x = ok(gpu.upload(&[Complex64::new(1.1, 0.3); 100]));
    for divides in [false, true] {
        for is_result_first in [false, true] {
            let record = |target: &Context, y: &Buffer<Complex64>| {
                let [x, y] = [&x, y].map(|buffer| buffer.slice(..));
                let [left, right] = if is_result_first { [y, x] } else { [x, y] };
                match divides {
                    true => ok(target.divide_into(left, right, y.writable())),
                    false => ok(target.multiply_into(left, right, y.writable())),
                }
            };
            let [fused, one_by_one] =
                [(); 2].map(|()| ok(gpu.upload(&[Complex64::new(0.7, -0.9); 100])));
            let graph = gpu.new_graph();
            for _ in 0..10 {
                record(graph.steps(), &fused);
                record(&gpu, &one_by_one);
                ok(gpu.synchronize());
            }
            let graph = ok(graph.build());
            let expected = if blas() == BlasImplementation::Vendor { 10 } else { 1 };
            assert_eq!(graph.operations(), Some(expected), "{divides} {is_result_first}");
            ok(gpu.run_graph(&graph, Run::times(1)));
            assert_eq!(ok(gpu.download(&fused)), ok(gpu.download(&one_by_one)));
        }
    }
}

#[test]
fn an_empty_routine_does_not_part_its_neighbours() {
    let gpu = crate::support::gpu();
    let x = ok(gpu.upload(&[1.0f32; 100]));
    let graph = gpu.new_graph();
    for length in [100, 0, 100] {
        ok(graph.steps().scal(2.0f32, x.slice(..length).writable()));
    }
    let graph = ok(graph.build());
    assert_eq!(graph.operations(), Some(if blas() == BlasImplementation::Vendor { 3 } else { 2 }));
    ok(gpu.run_graph(&graph, Run::times(1)));
    assert_eq!(ok(gpu.download(&x)), [4.0; 100]);
}
