//! What surrounds the matrix routines: their checks, precisions, modes, and the command line.

use remgpu_client::ErrorReason::*;
use remgpu_client::{AtomicsMode, Backend, Blocking, ComputeType, Context, Element, FillMode};
use remgpu_client::{Client, Diagonal, GemmOptions, JobState, Layout, MathMode, Scalar, bf16, f16};
use remgpu_client::{ContextOptions, Device};

use crate::support::{
    Server, Shell, backend, eventually, gpu, ok, options, rejection, remgpu, shared_url,
};

#[test]
fn mistakes_are_refused_with_their_shapes() {
    let gpu = gpu();
    let a = ok(gpu.upload_shaped(&[1.0; 12], &[3, 4]));
    let c = ok(gpu.upload_shaped(&[7.0; 32], &[4, 8]));
    let (a, whole, square) = (a.matrix(), c.matrix(), c.matrix().block(..3, ..3).writable());
    let refused = |left, right, output, reason, words: &str| {
        let error = async {
            gpu.gemm::<f64>(1.0, left, right, 0.0, output).await?;
            gpu.synchronize().await
        };
        let error = error.wait().unwrap_err();
        assert!(error.reason() == Some(reason) && error.to_string().contains(words), "{error}");
    };
    refused(a, a.op(Default::default()), square, LengthMismatch, "3 by 4");
    refused(a, a.t(), whole.writable(), LengthMismatch, "4 by 8");
    refused(a.leading_dimension(3), a.t(), square, InvalidValue, "leading dimension cannot be 3");
    refused(a.offset(1), a.t(), square, OutOfBounds, "needs 13 elements");
    refused(a.batch(2, 1), a.t(), square.batch(2, 4), OutOfBounds, "2 times");
    refused(a, a.t(), square.batch(2, 2), Overlap, "batch stride of 2");
    refused(a.batch(3, 0), a.t(), square.batch(2, 4), LengthMismatch, "batches of 3, 1 and 2");
    refused(whole.block(1.., 2..6), a.t(), square, Overlap, "c");
    refused(a.leading_dimension(1 << 40), a.t(), square, LimitExceeded, "2147483647");
    assert_eq!(rejection(gpu.gemv(1.0, a, a.column(0), 0.0, square.row(0))), LengthMismatch);
    assert_eq!(
        rejection(gpu.symv(FillMode::Lower, 1.0, a.batch(2, 0), a.row(0), 0.0, square.row(0))),
        InvalidValue
    );
    assert_eq!(ok(gpu.download(&c)), [7.0; 32]);

    // Blocks that interleave in memory but share nothing are fine.
    ok(gpu.gemm(1.0, whole.block(1.., 3..7), a.t(), 0.0, square));
    assert_eq!(ok(gpu.asum(whole.diagonal())), 3.0 * 28.0 + 7.0);
}

/// The 8 x 8 product of small whole numbers, which every precision holds exactly.
fn exact_product<
    Input: Element,
    Output: Element + Into<f64>,
    Scale: Copy + for<'a> Into<Scalar<'a, Scale>> + 'static,
>(
    gpu: &Context,
    (input, [two, zero]): (fn(i8) -> Input, [Scale; 2]),
    options: GemmOptions,
) -> remgpu_client::Result<()> {
    let values: Vec<i8> = (0..64).map(|index| index % 7 - 3).collect();
    let a = gpu
        .upload_shaped(&values.iter().map(|&value| input(value)).collect::<Vec<_>>(), &[8, 8])
        .wait()?;
    let c = gpu.zeros::<Output>(128).wait()?;
    let both = c.matrix_of(Layout::ColumnMajor, 8, 8).batch(2, 64).writable();
    gpu.gemm_ex(two, &a, &a, zero, both, options).wait()?;
    for (index, found) in gpu.download(&c).wait()?.into_iter().enumerate() {
        let terms = (0..8).map(|k| values[index % 8 * 8 + k] * values[k * 8 + index / 8 % 8]);
        assert_eq!(found.into(), 2.0 * terms.map(f64::from).sum::<f64>(), "element {index}");
    }
    Ok(())
}

#[test]
fn every_precision_multiplies() {
    let (gpu, usual, singles) = (gpu(), GemmOptions::default(), [2f32, 0.0]);
    let computing = |compute_type| usual.compute_type(compute_type);
    for compute_type in [
        ComputeType::Float32,
        ComputeType::FastTf32,
        ComputeType::FastFloat16,
        ComputeType::FastBfloat16,
    ] {
        exact_product::<f32, f32, _>(&gpu, (f32::from, singles), computing(compute_type)).unwrap();
    }
    exact_product::<f64, f64, _>(&gpu, (f64::from, [2.0, 0.0]), usual.algorithm(99)).unwrap();
    let narrow = [
        exact_product::<f16, f16, _>(&gpu, (f16::from, singles), usual),
        exact_product::<f16, f16, _>(
            &gpu,
            (f16::from, singles.map(f16::from_f32)),
            computing(ComputeType::Float16),
        ),
        exact_product::<f16, f32, _>(&gpu, (f16::from, singles), usual),
        exact_product::<bf16, bf16, _>(&gpu, (bf16::from, singles), usual),
        exact_product::<bf16, f32, _>(&gpu, (bf16::from, singles), usual),
        exact_product::<i8, f32, _>(&gpu, (i8::from, singles), usual),
        exact_product::<i8, i32, _>(&gpu, (i8::from, [2, 0]), usual),
    ];
    let outcome =
        |result: remgpu_client::Result<()>| result.map_err(|error| error.reason().unwrap());
    assert_eq!(
        narrow.map(outcome),
        [if backend() == Backend::Opencl { Err(Unsupported) } else { Ok(()) }; 7]
    );

    let refused = [
        exact_product::<f32, f64, _>(&gpu, (f32::from, singles), usual),
        exact_product::<f32, f32, _>(&gpu, (f32::from, singles), computing(ComputeType::Int32)),
        exact_product::<f32, f32, _>(&gpu, (f32::from, singles), usual.algorithm(50)),
    ];
    assert_eq!(refused.map(outcome), [TypeMismatch, TypeMismatch, InvalidValue].map(Err));
}

#[test]
fn modes_belong_to_one_queue() {
    // TF32 rounds this factor to 1.
    let is_rounded = |gpu: &Context| {
        let (n, factor) = (512, 1.0 + 2f32.powi(-13));
        let a = ok(gpu.upload_shaped(&vec![factor; n * n], &[n, n]));
        let (mut b, mut c) = (ok(gpu.zeros_shaped(&[n, n])), ok(gpu.zeros_shaped(&[n, n])));
        ok(gpu.fill(b.slice_mut(..n), 1.0));
        ok(gpu.gemm(1.0, &a, &b, 0.0, &mut c));
        ok(gpu.download(c.slice(..1))) != [factor]
    };
    let modes = |gpu: &Context| (ok(gpu.math_mode()), ok(gpu.atomics_mode()));
    let (changed, stranger) = (gpu(), gpu());
    ok(changed.set_math_mode(MathMode::Tf32));
    ok(changed.set_atomics_mode(AtomicsMode::Allowed));
    let sibling = ok(changed.queue());
    // Lanes are shared, so each gets its turn several times over.
    for _ in 0..8 {
        assert_eq!(
            [&changed, &sibling, &stranger].map(is_rounded),
            [backend() == Backend::Cuda, false, false]
        );
    }
    assert_eq!(modes(&changed), (MathMode::Tf32, AtomicsMode::Allowed));
    assert_eq!([&sibling, &stranger].map(modes), [(MathMode::Default, AtomicsMode::NotAllowed); 2]);
    ok(changed.set_math_mode(MathMode::Pedantic));
    assert!(!is_rounded(&changed));
}

#[test]
fn the_command_line_multiplies() {
    let shell = Shell::new();
    shell
        .file("a", "1 2 3\n4 5 6\n")
        .file("b", ",u,v\n0,1,0\n1,0,1\n2,1,1\n")
        .file("x", "1\n0\n-1\n");
    shell.file("z", "1j 2\n").file("y", "10\n20\n").file("holed", "1,2\n3,\n");
    shell.ok("blas gemm a b --out c.npy");
    for (line, expected) in [
        ("gemm a b", "4\t5 10\t11"),
        ("gemm a a --op-b t --alpha 2", "28\t64 64\t154"),
        ("gemm a b --add c.npy --beta -2 --dtype float32", "-4\t-5 -10\t-11"),
        ("gemm z z --op-b c", "5+0j"),
        ("gemv a x", "-2 -2"),
        ("gemv c.npy y --op-a t --add y", "250 290"),
        ("multiply y y", "100 400"),
        ("divide x y -n 2", "0.1 0 -1"),
    ] {
        assert_eq!(shell.ok(&format!("blas {line}")), expected, "{line}");
    }
    shell.fails("blas gemm a a", "op(a) is 2 by 3");
    shell.fails("blas gemv a y", "x must have 3 elements, not 2");
    shell.fails("blas gemm a b --add a", "the product's shape is [2, 2]");
    shell.fails("blas gemm holed a", "line 2 has no value");
    shell.fails("blas gemv a x --op-b t", "gemv does not take --op-b");
    shell.fails("blas gemm a b -n 2", "gemm does not take -n");
}

#[test]
fn a_job_solves_a_system() {
    let client = ok(Client::connect(shared_url()));
    let mut job = client.new_job(options());
    let (a, mut x) = (job.input_shaped(&[2.0, 0.0, 1.0, 4.0], &[2, 2]), job.input(&[8.0, 16.0]));
    let mut squared = ok(job.steps().zeros_shaped(&[2, 2]));
    ok(job.steps().gemm(1.0, &a, &a, 0.0, &mut squared));
    ok(job.steps().trsv(FillMode::Lower, Diagonal::NonUnit, &squared, &mut x));
    let id = ok(job.output("x", &x).submit()).id;
    assert_eq!(ok(client.wait_for_job(&id)).state(), JobState::Succeeded);
    assert_eq!(ok(client.job_output::<f64>(&id, "x")), [2.0, 0.25]);
}

#[test]
fn h_is_the_conjugate_transpose() {
    use remgpu_client::Complex64;
    let gpu = gpu();
    let (a, mut c) = (
        ok(gpu.upload_shaped(&[Complex64::new(1.0, 2.0), Complex64::new(0.0, 3.0)], &[2, 1])),
        ok(gpu.zeros_shaped::<Complex64>(&[1, 1])),
    );
    ok(gpu.gemm(Complex64::ONE, a.matrix().h(), &a, Complex64::ZERO, &mut c));
    assert_eq!(ok(gpu.download(&c)), [Complex64::new(14.0, 0.0)]);
}

#[test]
fn other_work_runs_beside_a_long_product_on_the_cpu() {
    const N: usize = 6000;
    // With two threads the product takes seconds on any host. The server is killed before it ends.
    let mut command = remgpu();
    command.env("RAYON_NUM_THREADS", "2");
    let server = Server::start_as(command, Server::new_home(), &[]);
    let client = ok(Client::connect(&server.url));
    let cpu = ok(client.context(ContextOptions::new(Device::First(Backend::Cpu))));
    let beside = ok(cpu.queue());
    let mut ones = ok(cpu.zeros_shaped::<f64>(&[N, N]));
    let product = ok(cpu.zeros_shaped::<f64>(&[N, N]));
    let mut small = ok(cpu.zeros_shaped::<f64>(&[300, 300]));
    ok(cpu.fill(&mut ones, 1.0));
    ok(cpu.synchronize());

    ok(cpu.gemm(1.0, &ones, &ones, 0.0, product.matrix().writable()));
    eventually("the product has begun", || ok(beside.download(product.slice(..1))) != [0.0]);
    // Each of these is large enough to want the threads too.
    let corner = ones.matrix().block(..300, ..300);
    ok(beside.fill(ones.slice(..1 << 20).writable(), 1.0));
    ok(beside.gemm(1.0, corner, corner, 0.0, &mut small));
    assert_eq!(ok(beside.nrm2(ones.slice(..1 << 20))), 1024.0);
    assert!(ok(beside.asum(&product)) < (N * N * N) as f64, "they waited for the whole product");
}

#[test]
fn a_product_is_refused_by_its_time_at_the_peak_and_is_told_the_likely_time() {
    // Two threads have a peak of 4e10 multiplications a second, of which a third is expected.
    let mut command = remgpu();
    command.env("RAYON_NUM_THREADS", "2");
    let home = Server::new_home();
    std::fs::write(home.path().join("remgpu.toml"), "max_shared_seconds = 0.01").unwrap();
    let server = Server::start_as(command, home, &["--config", "remgpu.toml"]);
    let client = ok(Client::connect(&server.url));
    let cpu = ok(client.context(ContextOptions::new(Device::First(Backend::Cpu))));
    let square = |n| {
        let a = ok(cpu.zeros_shaped::<f64>(&[n, n]));
        let mut c = ok(cpu.zeros_shaped::<f64>(&[n, n]));
        cpu.gemm(1.0, &a, &a, 0.0, &mut c).wait().and_then(|()| cpu.synchronize().wait())
    };

    let refusal = square(1000).unwrap_err();
    assert_eq!(refusal.reason(), Some(LimitExceeded));
    assert!(refusal.to_string().contains("about 0.075 s"), "{refusal}");

    square(700).unwrap();
    let warning = "a routine is likely to pass max_shared_seconds";
    eventually("it is warned of", || server.logs().iter().any(|line| line["message"] == warning));
}
