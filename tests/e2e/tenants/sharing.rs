//! The scheduler's ratios are the benchmark's business, and its policy has tests of its own.

use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use remgpu_client::proto::v1;
use remgpu_client::{Backend, ErrorReason, UsageQuery};

use crate::support::{Teams, ok, options, rejection, remgpu, shared_options, token_of};

#[test]
fn work_stays_right_while_many_queues_take_turns() {
    let teams = Teams::start("[tenants.ann]\nweight = 3\n[tenants.bob]\n[tenants.cat]");
    let contexts = [
        teams.context("ann"),
        teams.context("bob"),
        ok(teams.client("cat").context(shared_options().isolated())),
    ];
    thread::scope(|scope| {
        for (gpu, n) in contexts.iter().flat_map(|gpu| {
            [1, 100, 1 << 16, 1 << 19].repeat(3).into_iter().map(move |n| (ok(gpu.queue()), n))
        }) {
            scope.spawn(move || {
                let (x, mut y) = (ok(gpu.upload(&vec![1.0f64; n])), ok(gpu.zeros::<f64>(n)));
                for round in 1..=5 {
                    (0..20).for_each(|_| ok(gpu.axpy(1.0, &x, &mut y)));
                    assert_eq!(ok(gpu.asum(&y)), (20 * round * n) as f64);
                }
            });
        }
    });
}

/// Beside such a tenant, a CUDA card runs products in another stream, and a worker's in short batches.
#[test]
fn products_keep_their_order_and_their_bits_beside_a_light_tenant() {
    let teams = Teams::start("[tenants.ann]\n[tenants.bob]");
    let light = ok(teams.client("bob").context(shared_options()));
    let ones = ok(light.upload(&[1.0f32; 8]));
    let side = if light.device().backend() == Backend::Cuda { 2000 } else { 96 };
    let mut rng = fastrand::Rng::with_seed(1);
    let values: Vec<_> = (0..side * side).map(|_| rng.f32() - 0.5).collect();
    for options in [shared_options(), shared_options().isolated()] {
        let heavy = ok(teams.client("ann").context(options));
        let products = |after_each: &dyn Fn()| {
            let [mut a, mut b] = [(); 2].map(|()| ok(heavy.upload_shaped(&values, &[side, side])));
            for _ in 0..4 {
                ok(heavy.gemm(1.0, &a, &a, 0.5, &mut b));
                ok(heavy.axpy(0.01, &b, &mut a));
                after_each();
            }
            ok(heavy.download(&a))
        };
        // By then the other tenant no longer counts as light.
        thread::sleep(Duration::from_millis(1100));
        let alone = products(&|| {});
        let light_call = || assert_eq!(ok(light.asum(&ones)), 8.0);
        light_call();
        assert!(products(&light_call) == alone && alone != values);
    }
}

#[test]
fn a_shared_context_refuses_what_could_hold_the_device_too_long() {
    let teams = Teams::start("max_shared_seconds = 0.001\n[tenants.ann]");
    for (options, is_refused) in [(shared_options(), true), (shared_options().isolated(), false)] {
        let gpu = ok(teams.client("ann").context(options));
        let (x, y) = (ok(gpu.upload(&[1.0f32])), ok(gpu.zeros::<f32>(1)));
        ok(gpu.axpy(1.0, x.strided(0, 1 << 20, 0), y.strided(0, 1 << 20, 0).writable()));
        if is_refused {
            assert_eq!(rejection(gpu.synchronize()), ErrorReason::LimitExceeded);
        }
        assert_eq!(ok(gpu.asum(&y)), if is_refused { 0.0 } else { 1_048_576.0 });
    }
}

#[test]
fn the_ledger_outlives_the_server_and_splits_by_label() {
    let teams = Teams::start("[tenants.ann]\n[tenants.bob]\n[tenants.ops]\nadmin = true");
    let started = std::time::Instant::now();
    for (tenant, project) in [("ann", "cats"), ("ann", "=1+1;@x"), ("bob", "cats")] {
        let gpu =
            ok(teams.client(tenant).context(options().label("project", project).label("run", "7")));
        ok(gpu.nrm2(&ok(gpu.zeros::<f32>(1 << 20))));
        ok(gpu.close());
    }
    let by_project = UsageQuery::default().by_label("project");
    let (before, taken) =
        (ok(teams.client("ops").usage(by_project.clone())).rows, started.elapsed().as_secs_f64());
    let is_plausible = |row: &v1::Usage| {
        (1e-6..taken).contains(&row.device_seconds())
            && (1.0..taken * 2e9).contains(&row.memory_byte_seconds())
    };
    assert!(
        before.len() == 3 && before.iter().all(|row| row.labels.len() == 1 && is_plausible(row)),
        "{before:?}"
    );

    let teams = teams.restart();
    let ann = teams.client("ann");
    assert_eq!(ok(ann.usage(by_project)).rows, before[..2]);
    let whole = ok(ann.usage(Default::default())).rows;
    assert_eq!(whole[0].device_seconds(), before[0].device_seconds() + before[1].device_seconds());
    assert_eq!(
        ok(ann.usage(UsageQuery::default().until(UNIX_EPOCH + Duration::from_secs(1 << 30)))).rows,
        []
    );

    let run = |line: &str| {
        let output = remgpu()
            .args(line.split(' '))
            .env("REMGPU_SERVER", &teams.server.url)
            .env("REMGPU_TOKEN", token_of("ann"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let csv = run("usage --csv --by project --since 2h");
    assert!(csv.starts_with("\"tenant\",\"project\",\"device_seconds\",\"memory_byte_seconds\"\n\"ann\",\"'=1+1;'@x\",0."), "{csv}");
    assert_eq!(run("usage --since 2001-02 --until 2001-03-04T05:06").lines().count(), 1);
    assert!(
        run("usage --json --by-hour --by-device").contains("\"hour\"")
            && run("top").contains("\nann ")
    );
}
