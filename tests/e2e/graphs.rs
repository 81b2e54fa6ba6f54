//! Recording commands, and running them until a test passes.

use std::process::Command;
use std::thread;
use std::time::Duration;

use remgpu_client::proto::v1::graph_service_client::GraphServiceClient;
use remgpu_client::proto::v1::{self, reply};
use remgpu_client::{
    Blocking, Buffer, Calculation, Client, Context, ErrorReason, Graph, GraphBuilder, JobState,
    Location, QueueOptions, Run, StopReason,
};
use serde_json::json;

use crate::support::{
    Proxy, Raw, Teams, built, device_name, eventually, gpu, ok, options, reason_of, rejection,
    shared_url,
};

const FOR_EVER: u64 = u64::MAX;

/// Adds its parameter to element 0, which it watches, and 1 to each of `counts`.
struct Counter {
    graph: Graph,
    scalars: Buffer<f64>,
    counts: Buffer<f64>,
}

impl Counter {
    /// A fill of this pattern keeps a graph from being one loop on a device, so both ways are tested.
    fn new(gpu: &Context, is_stepwise: bool) -> Self {
        let (scalars, ones, mut counts) =
            (ok(gpu.zeros(3)), ok(gpu.upload(&[1.0; 5000])), ok(gpu.zeros(5000)));
        let mut graph = gpu.new_graph();
        ok(graph.steps().calculate(Calculation::add(scalars.at(0), scalars.at(1)), scalars.at(0)));
        if is_stepwise {
            ok(graph.steps().fill(scalars.slice(2..).writable(), 0.1));
        }
        ok(graph.steps().axpy(1.0, &ones, &mut counts));
        Self {
            graph: ok(graph.parameter(scalars.at(1)).watch(scalars.at(0)).build()),
            scalars,
            counts,
        }
    }

    fn count(&self, gpu: &Context) -> f64 {
        let counts = ok(gpu.download(&self.counts));
        assert!(counts.iter().all(|&count| count == counts[0]));
        counts[0]
    }
}

#[test]
fn a_run_stops_on_exactly_the_iteration_that_passes_its_test() {
    use StopReason::*;
    let gpu = gpu();
    for is_stepwise in [false, true] {
        let (mut counter, mut total) = (Counter::new(&gpu, is_stepwise), 0.0);
        for (run, iterations, value, reason) in [
            (Run::times(5).parameter(2.0), 5u32, Some(10.0), Limit),
            (Run::times(0).parameter(2.0), 0, None, Limit),
            (Run::times(9000).parameter(1.0).until_at_least(2777.0), 2777, Some(2777.0), Converged),
            (Run::times(FOR_EVER).parameter(-0.5).until_at_most(-3.2), 7, Some(-3.5), Converged),
            (Run::times(7).parameter(1.0).until_at_least(7.0), 7, Some(7.0), Converged),
            (Run::times(6).parameter(1.0).until_at_least(7.0), 6, Some(6.0), Limit),
            (Run::times(9).parameter(1.0).until_at_most(5.0), 1, Some(1.0), Converged),
            (Run::times(9).parameter(1e308).until_at_most(0.0), 2, Some(f64::INFINITY), NonFinite),
            (
                Run::times(9).parameter(1e308).until_at_least(f64::MAX),
                2,
                Some(f64::INFINITY),
                NonFinite,
            ),
            (Run::times(9).parameter(f64::NAN).until_at_least(1.0), 1, Some(f64::NAN), NonFinite),
            (Run::times(9).parameter(f64::NAN), 9, Some(f64::NAN), Limit),
        ] {
            ok(gpu.fill(&mut counter.scalars, 0.0));
            let report = ok(gpu.run_graph(&counter.graph, run.clone()));
            assert_eq!(
                format!("{:?}", (report.iterations, report.value, report.stop_reason)),
                format!("{:?}", (iterations, value, reason)),
                "{run:?}"
            );
            total += f64::from(iterations);
            assert_eq!(counter.count(&gpu), total, "{run:?}");
        }
    }
}

#[test]
fn a_graph_keeps_its_buffers_until_it_is_released() {
    let gpu = gpu();
    let Counter { graph, scalars, counts } = Counter::new(&gpu, false);
    drop(scalars);
    let squatters: Vec<_> = (0..4).map(|_| ok(gpu.upload(&[7.0; 5000]))).collect();
    assert_eq!(ok(gpu.run_graph(&graph, Run::times(3).parameter(1.0))).value, Some(3.0));
    assert_eq!(ok(gpu.asum(&counts)), 15_000.0);
    assert_eq!(
        rejection(gpu.publish(&counts, "held", Duration::from_secs(9))),
        ErrorReason::BufferBusy
    );
    drop((squatters, counts));
    ok(gpu.synchronize());
    assert_eq!(ok(gpu.memory_info()).context.unwrap().lock_buffers(), 3);
    drop(graph);
    ok(gpu.synchronize());
    assert_eq!(ok(gpu.memory_info()).context.unwrap().lock_buffers(), 0);
}

#[test]
fn cancelling_ends_running_and_queued_runs_after_a_whole_iteration() {
    let gpu = gpu();
    for is_stepwise in [false, true] {
        let (counter, other) = (Counter::new(&gpu, is_stepwise), ok(gpu.queue()));
        let run = || gpu.run_graph(&counter.graph, Run::times(FOR_EVER).parameter(1.0));
        let (first, second) = thread::scope(|scope| {
            let runs = scope.spawn(|| {
                async { Ok(futures_util::future::join(run(), run()).await) }.wait().unwrap()
            });
            eventually("it runs", || ok(other.download(&counter.scalars))[0] > 3.0);
            ok(counter.graph.cancel());
            runs.join().unwrap()
        });
        let (first, second) = (first.unwrap(), second.unwrap());
        assert_eq!(
            (first.stop_reason, second.stop_reason, second.iterations),
            (StopReason::Cancelled, StopReason::Cancelled, 0)
        );
        assert_eq!(
            (first.value, counter.count(&gpu)),
            (Some(first.iterations as f64), first.iterations as f64)
        );
        assert_eq!(
            ok(gpu.run_graph(&counter.graph, Run::times(2).parameter(1.0))).stop_reason,
            StopReason::Limit
        );
    }
}

#[test]
fn a_cancellation_gets_past_a_full_pipeline() {
    let teams = Teams::start("[tenants.a]\nquota.queued_commands = 8");
    let gpu = teams.context("a");
    let mut counter = Counter::new(&gpu, false);
    ok(gpu.start_graph(&counter.graph, Run::times(FOR_EVER).parameter(1.0)));
    (0..100).for_each(|_| ok(gpu.fill(&mut counter.counts, 4.0)));
    eventually("the quota is used up", || teams.used("a", "queued_commands") == 8);
    ok(counter.graph.cancel());
    assert_eq!(counter.count(&gpu), 4.0);
}

#[test]
fn an_endless_run_is_charged_shares_its_device_and_ends_with_its_context() {
    let teams = Teams::start("[tenants.a]\n[tenants.b]");
    for is_stepwise in [false, true] {
        let (hogs, neighbour) = ([(); 9].map(|()| teams.context("a")), teams.context("b"));
        let counters = hogs.each_ref().map(|hog| Counter::new(hog, is_stepwise));
        hogs.iter().zip(&counters).for_each(|(hog, counter)| {
            ok(hog.start_graph(&counter.graph, Run::times(FOR_EVER).parameter(1.0)))
        });
        let client = teams.client("a");
        eventually("each is charged", || {
            ok(client.contexts()).contexts.iter().all(|context| context.device_seconds > 0.02)
        });
        let own = Counter::new(&neighbour, is_stepwise);
        assert_eq!(
            ok(neighbour.run_graph(&own.graph, Run::times(3000).parameter(1.0))).value,
            Some(3000.0)
        );
        hogs.into_iter().for_each(|hog| ok(hog.close()));
        assert_eq!(teams.used("a", "device_memory"), 0);
    }
}

#[test]
fn a_run_does_not_keep_a_vanished_clients_context() {
    let teams = Teams::start("[tenants.a]");
    let proxy = Proxy::whole(&teams.server.url);
    let client = ok(Client::connect_with(
        &proxy.url,
        &remgpu_client::Credentials::default().token(crate::support::token_of("a")),
    ));
    let gpu = ok(client.context(options().lease(Duration::from_secs(2))));
    let counter = Counter::new(&gpu, false);
    ok(gpu.start_graph(&counter.graph, Run::times(FOR_EVER).parameter(1.0)));
    ok(gpu.flush());
    proxy.set_down(true);
    eventually("the lease lapses", || teams.used("a", "contexts") == 0);
}

#[tokio::test]
async fn a_unary_run_ends_when_its_caller_gives_up() {
    let raw = Raw::open().await;
    let (x, mut graphs) = (
        raw.allocate(json!({"type": "DATA_TYPE_FLOAT32", "values": [0]})).await,
        GraphServiceClient::new(raw.channel.clone()),
    );
    let step = json!({"calculate": {"operator": "OPERATOR_ADD", "a": {"device": {"buffer": x}}, "b": {"real": 1}, "result": {"buffer": x}}});
    let create: v1::CreateGraphRequest =
        raw.request(json!({"commands": [step], "watch": {"buffer": x}}));
    let graph = graphs.create_graph(create).await.unwrap().into_inner().handle;
    let run = |json| raw.request::<v1::RunGraphRequest>(json);
    assert_eq!(
        graphs.run_graph(run(json!({"graph": graph}))).await.unwrap().into_inner().value,
        Some(1.0)
    );
    assert_eq!(
        reason_of(graphs.run_graph(run(json!({"graph": graph, "atMost": 0}))).await),
        ErrorReason::MissingField
    );
    let endless =
        graphs.run_graph(run(json!({"graph": graph, "maxIterations": FOR_EVER.to_string()})));
    assert!(tokio::time::timeout(Duration::from_millis(500), endless).await.is_err());
    assert!(raw.read(x).await.unwrap()[0] >= 1.0);
}

#[tokio::test]
async fn graphs_nested_to_any_depth_are_refused() {
    let raw = Raw::open().await;
    for depth in [1, 48, 200] {
        let nest = |inner: v1::CreateGraphRequest, _| v1::CreateGraphRequest {
            commands: vec![v1::Command { kind: Some(inner.into()), ..Default::default() }],
            ..Default::default()
        };
        let request = v1::CreateGraphRequest {
            context: raw.id.clone(),
            ..(0..depth).fold(Default::default(), nest)
        };
        let refusal =
            GraphServiceClient::new(raw.channel.clone()).create_graph(request).await.unwrap_err();
        assert!(
            refusal.message().contains(if depth < 50 {
                "cannot include CreateGraph"
            } else {
                "recursion limit"
            }),
            "{refusal}"
        );
    }
}

#[test]
fn matrix_routines_copies_and_fills_run_in_a_graph() {
    let gpu = ok(gpu().queue_with(QueueOptions::default().profiling()));
    let (a, mut x) =
        (ok(gpu.upload_shaped(&[1.0f32, 1.0, 1.0, 0.0], &[2, 2])), ok(gpu.upload(&[1.0f32, 0.0])));
    let (mut next, mut graph) = (ok(gpu.zeros::<f32>(2)), gpu.new_graph());
    ok(graph.steps().fill(&mut next, 0.0));
    ok(graph.steps().gemv(1.0, &a, &x, 1.0, &mut next));
    ok(graph.steps().copy_buffer(&next, &mut x));
    let report =
        ok(gpu.run_graph(&ok(graph.watch(x.at(0)).build()), Run::times(99).until_at_least(1000.0)));
    assert_eq!((report.iterations, ok(gpu.download(&x))), (16, vec![1597.0, 987.0]));
}

#[test]
fn more_graphs_than_a_lane_keeps_each_run_their_own_work() {
    let gpu = gpu();
    let counters: Vec<_> = (0..40).map(|_| Counter::new(&gpu, false)).collect();
    for round in [1.0, 2.0] {
        for (times, counter) in (1..).zip(&counters) {
            assert_eq!(
                ok(gpu.run_graph(&counter.graph, Run::times(times).parameter(1.0))).value,
                Some(round * times as f64)
            );
        }
    }
}

#[test]
fn mistakes_are_refused_by_name_and_step() {
    use ErrorReason::*;
    let gpu = gpu();
    let (x, on_host, complex) = (
        ok(gpu.zeros::<f64>(4)),
        ok(gpu.zeros_in::<f64>(Location::Host, &[1])),
        ok(gpu.zeros::<remgpu_client::Complex64>(1)),
    );
    let all = x.view().writable();
    let refusal = |record: &dyn Fn(&mut GraphBuilder)| {
        let mut graph = gpu.new_graph();
        ok(graph.steps().scal(2.0, all));
        record(&mut graph);
        let error = graph.build().wait().unwrap_err();
        (error.reason().unwrap(), error.to_string().contains("step 2"))
    };
    assert_eq!(rejection(gpu.new_graph().build()), MissingField);
    assert_eq!(
        refusal(&|graph| ok(graph.steps().scal(2.0, x.strided(2, 4, 1).writable()))),
        (OutOfBounds, true)
    );
    assert_eq!(refusal(&|graph| drop(ok(graph.steps().zeros::<f32>(1)))), (InvalidValue, true));
    assert_eq!(refusal(&|graph| _ = graph.watch(x.at(4))), (OutOfBounds, false));
    assert_eq!(refusal(&|graph| _ = graph.watch(on_host.at(0))), (WrongLocation, false));
    assert_eq!(refusal(&|graph| _ = graph.parameter(complex.at(1))), (OutOfBounds, false));
    assert_eq!(
        refusal(&|graph| (0..1 << 14).for_each(|_| ok(graph.steps().scal(2.0, all)))),
        (LimitExceeded, false)
    );

    let (counter, blind) = (Counter::new(&gpu, false), gpu.new_graph());
    assert_eq!(rejection(blind.steps().nrm2(&x)), Unsupported);
    ok(blind.steps().scal(2.0, all));
    assert_eq!(
        rejection(gpu.run_graph(&ok(blind.build()), Run::times(1).until_at_most(1.0))),
        InvalidValue
    );
    assert_eq!(rejection(gpu.run_graph(&counter.graph, Run::times(1))), LengthMismatch);
    assert_eq!(
        rejection(
            gpu.run_graph(&counter.graph, Run::times(1).parameter(1.0).until_at_most(f64::NAN))
        ),
        InvalidValue
    );
    assert_eq!(
        rejection(crate::support::gpu().run_graph(&counter.graph, Run::times(1).parameter(1.0))),
        UnknownHandle
    );
    assert_eq!(counter.count(&gpu), 0.0);
}

#[test]
fn a_job_runs_a_graph_and_can_be_cancelled_in_it() {
    let client = ok(Client::connect(shared_url()));
    let submit = |run: Run| {
        let mut job = client.new_job(options());
        let counter = Counter::new(job.steps(), false);
        ok(job.steps().start_graph(&counter.graph, run.parameter(0.5)));
        ok(job.output("counts", &counter.counts).submit()).id
    };
    let job = ok(client.wait_for_job(&submit(Run::times(1000).until_at_least(100.0))));
    let expected = v1::RunGraphResponse {
        iterations: Some(200),
        value: Some(100.0),
        stop_reason: StopReason::Converged.into(),
    };
    assert_eq!(
        job.results.into_iter().map(|result| result.kind).collect::<Vec<_>>(),
        [Some(reply::Kind::RunGraph(expected))]
    );
    assert_eq!(ok(client.job_output::<f64>(&job.id, "counts")), [200.0; 5000]);

    let endless = submit(Run::times(FOR_EVER));
    eventually("it runs", || ok(client.job(&endless)).state() == JobState::Running);
    assert_eq!(ok(client.cancel_job(&endless)).state(), JobState::Cancelled);
}

#[test]
#[ignore = "needs the examples to have been built"]
fn the_conjugate_gradients_example_solves_its_system() {
    let output = Command::new(built("examples/heat"))
        .args(["60", &device_name()])
        .env("REMGPU_SERVER", shared_url())
        .output()
        .unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("Converged"),
        "{output:?}"
    );
}

#[test]
fn temporaries_are_allocated_once_and_parameters_cannot_be_published() {
    let gpu = gpu();
    let (a, x, alpha) = (
        ok(gpu.upload_shaped(&[1.0f32, 2.0], &[2, 1])),
        ok(gpu.upload(&[1.0f32])),
        ok(gpu.zeros::<f32>(1)),
    );
    let (mut y, mut graph) = (ok(gpu.zeros::<f32>(2)), gpu.new_graph());
    // Beside an alpha on the device, a literal beta is put there too.
    ok(graph.steps().gemv(alpha.at(0), &a, &x, 1.0, &mut y));
    let graph = ok(graph.parameter(alpha.at(0)).build());
    let blocks = || ok(gpu.memory_info()).context.unwrap().alloc_buffers();
    let before = blocks();
    assert_eq!(
        rejection(gpu.publish(&alpha, "alpha", Duration::from_secs(9))),
        ErrorReason::BufferBusy
    );
    ok(gpu.run_graph(&graph, Run::times(5).parameter(3.0)));
    assert_eq!(
        (ok(gpu.download(&y)), blocks(), graph.operations()),
        (vec![15.0, 30.0], before, Some(1))
    );
}

#[tokio::test]
async fn giving_up_on_a_run_cancels_it() {
    let gpu = gpu();
    let counter = Counter::new(&gpu, false);
    let endless = gpu.run_graph(&counter.graph, Run::times(FOR_EVER).parameter(1.0));
    assert!(tokio::time::timeout(Duration::from_millis(100), endless).await.is_err());
    drop(counter);
    gpu.synchronize().await.unwrap();
}

#[test]
fn the_test_sees_what_the_last_step_leaves() {
    let gpu = gpu();
    let (x, mut graph) = (ok(gpu.zeros::<f32>(1)), gpu.new_graph());
    ok(graph.steps().calculate(Calculation::add(x.at(0), 1.0), x.at(0)));
    ok(graph.steps().scal(2.0, x.view().writable()));
    let graph = ok(graph.watch(x.at(0)).build());
    let report = ok(gpu.run_graph(&graph, Run::times(9).until_at_least(14.0)));
    assert_eq!((report.iterations, report.value), (3, Some(14.0)));
}
