//! Shares of a busy device. The device's time is simulated, so the host's load cannot change them.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use remgpu_client::{Buffer, Context, Graph, Run};
use remgpu_engine::fake::{Call, FakeDevice};

use crate::support::{FakeServer, eventually, ok};

/// The device knows the two tenants by the sizes of their buffers.
const HEAVY_BYTES: u64 = 4096;
const LIGHT_BYTES: u64 = 8192;
const HEAVY_TASK: Duration = Duration::from_millis(1);
/// Long against a batch, and against the 50 ms that a tenant is owed for having been idle.
const MEASURED: Duration = Duration::from_secs(4);

/// Starts work that goes on until its context ends.
fn keep_busy(gpu: Context, bytes: u64) -> (Context, Buffer<f32>, Graph) {
    let mut x = ok(gpu.zeros::<f32>(usize::try_from(bytes / 4).unwrap()));
    let graph = gpu.new_graph();
    ok(graph.steps().fill(&mut x, 1.0));
    let graph = ok(graph.build());
    ok(gpu.start_graph(&graph, Run::times(u64::MAX)));
    (gpu, x, graph)
}

/// The device time of a tenant of weight 3, over that of one of weight 1.
fn ratio(light_contexts: usize, light_task: Duration) -> f64 {
    let used = Arc::new(Mutex::new([Duration::ZERO; 2]));
    let counted = used.clone();
    // A batch ends after 10 ms by the host's clock, so this keeps it to 20 tasks.
    let pace = |call, _| {
        if call == Call::Submit {
            thread::sleep(Duration::from_micros(500));
        }
        Ok(())
    };
    let device = FakeDevice::new(pace).with_simulated_time(move |bytes| {
        let is_light = bytes == LIGHT_BYTES;
        let time = if is_light { light_task } else { HEAVY_TASK };
        counted.lock().unwrap()[usize::from(is_light)] += time;
        time
    });
    let server = FakeServer::start("[tenants.heavy]\nweight = 3\n[tenants.light]", device);
    let mut busy = vec![keep_busy(server.context("heavy"), HEAVY_BYTES)];
    for _ in 0..light_contexts {
        busy.push(keep_busy(server.context("light"), LIGHT_BYTES));
    }

    let now = || *used.lock().unwrap();
    eventually("both are well under way", || now().iter().all(|time| time.as_millis() > 200));
    let before = now();
    let since = || {
        let now = now();
        [0, 1].map(|tenant| now[tenant] - before[tenant])
    };
    eventually("enough has run", || since().iter().sum::<Duration>() > MEASURED);
    let [heavy, light] = since();
    heavy.div_duration_f64(light)
}

#[test]
fn device_time_follows_the_weights() {
    let ratio = ratio(1, HEAVY_TASK);
    assert!((2.7..3.3).contains(&ratio), "{ratio}");
}

#[test]
fn longer_tasks_and_more_contexts_buy_no_larger_share() {
    let ratio = ratio(2, 2 * HEAVY_TASK);
    assert!((2.5..3.5).contains(&ratio), "{ratio}");
}
