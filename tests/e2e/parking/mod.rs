//! Idle contexts give their device memory to others, and get it back. A cap stands for a full card.

mod turns;

use std::thread;
use std::time::Duration;

use remgpu_client::{Blocking, Buffer, Context, ErrorReason};

use crate::support::{Teams, eventually, ok, random_bytes, rejection, shared_options};
use crate::telemetry::scrape;

const MIB: usize = 1 << 20;

/// Serves 10 MiB of each device. `parking` is the rest of that table.
fn serve(settings: &str, parking: &str) -> Teams {
    let device = crate::support::device_name();
    Teams::start(&format!(
        "devices = ['{device}']\nmax_device_memory = '10 MiB'\nworkers.warm = 0\n{settings}
        telemetry.metrics_listen = '127.0.0.1:0'
        [parking]\n{parking}\n[tenants.a]\nadmin = true\n[tenants.b]"
    ))
}

const AT_ONCE: &str = "enabled = true\nidle_seconds = 0.001";

/// A shared context with data of its own.
struct Holder {
    gpu: Context,
    buffer: Buffer<u8>,
    data: Vec<u8>,
}

impl Holder {
    /// It is idle when this returns.
    fn new(teams: &Teams, mib: usize, seed: u64) -> Self {
        let gpu = ok(teams.client("b").context(shared_options()));
        let data = random_bytes(mib * MIB, seed);
        let holder = Self { buffer: ok(gpu.upload(&data)), gpu, data };
        holder.check();
        holder
    }

    /// It is idle when this returns.
    #[track_caller]
    fn check(&self) {
        assert!(ok(self.gpu.download(&self.buffer)) == self.data);
        until_idle(&self.gpu);
    }

    fn is_parked(&self) -> bool {
        ok(self.gpu.info()).parked_bytes > 0
    }
}

fn until_idle(gpu: &Context) {
    eventually("the context is idle", || ok(gpu.info()).unused_seconds > 0.01);
}

fn allocate(gpu: &Context, mib: usize) -> remgpu_client::Result<Buffer<u8>> {
    let buffer = gpu.zeros(mib * MIB).wait()?;
    gpu.synchronize().wait().map(|()| buffer)
}

fn is_out_of_memory(outcome: remgpu_client::Result<Buffer<u8>>) -> bool {
    outcome.is_err_and(|error| error.reason() == Some(ErrorReason::OutOfMemory))
}

#[test]
fn a_cap_is_the_size_of_the_device_and_nothing_is_parked_unasked() {
    let teams = serve("", "idle_seconds = 0.001");
    let holder = Holder::new(&teams, 6, 1);
    let gpu = ok(teams.client("a").context(shared_options()));
    assert_eq!(gpu.device().total_memory_bytes, 10 << 20);
    let refusal = allocate(&gpu, 5).unwrap_err().to_string();
    assert!(refusal.contains("4194304 are free [OUT_OF_MEMORY]"), "{refusal}");
    allocate(&gpu, 4).unwrap();
    let too_much = teams.client("a").context(shared_options().reserve(11 << 20)).wait();
    assert!(too_much.unwrap_err().to_string().contains("can never be reserved"));
    assert!(!holder.is_parked());
}

#[test]
fn the_longest_idle_goes_first_and_only_when_that_helps() {
    let teams = serve("", AT_ONCE);
    let [first, second, third] = [1, 2, 3].map(|seed| Holder::new(&teams, 3, seed));
    let parked = || [&first, &second, &third].map(Holder::is_parked);
    first.check();
    // Queries are no use of a context.
    ok(second.gpu.memory_info());
    ok(second.gpu.synchronize());
    let gpu = ok(teams.client("a").context(shared_options()));
    assert!(is_out_of_memory(allocate(&gpu, 11)));
    assert_eq!(parked(), [false; 3]);

    let _taken = allocate(&gpu, 4).unwrap();
    assert_eq!(parked(), [false, true, false]);
    assert_eq!(ok(second.gpu.memory_info()).context.unwrap().lock_bytes(), 3 << 20);
    assert_eq!((parked(), teams.used("b", "device_memory")), ([false, true, false], 9 << 20));
    let found = scrape(&teams.server);
    assert_eq!(found["remgpu_parked_bytes{tenant=b,device=0}"], f64::from(3 << 20));
    assert_eq!(found["remgpu_parkings_total{tenant=b,device=0}"], 1.0);

    second.check();
    assert_eq!(parked(), [false, false, true]);
    [third, first].iter().for_each(Holder::check);
}

#[test]
fn a_context_that_cannot_return_says_why_and_waits_its_turn() {
    let teams = serve("", AT_ONCE);
    let [large, small] = [(6, 1), (1, 2)].map(|(mib, seed)| Holder::new(&teams, mib, seed));
    let filler = ok(teams.client("a").context(shared_options()));
    drop(allocate(&filler, 10).unwrap());
    ok(filler.close());
    let reserver = ok(teams.client("a").context(shared_options().reserve(8 << 20)));
    let _unused = allocate(&reserver, 8).unwrap();
    let why = |holder: &Holder| ok(holder.gpu.info()).waiting_for;
    thread::scope(|scope| {
        scope.spawn(|| large.check());
        eventually("it says why", || why(&large).contains("6.0 MiB of device memory"));
        scope.spawn(|| small.check());
        eventually("the small one does not pass it", || why(&small).contains("its turn"));
        assert_eq!(scrape(&teams.server)["remgpu_parked_contexts_waiting{device=0}"], 2.0);
        let mut top = crate::support::remgpu();
        top.args(["top", "--server", &teams.server.url]);
        let top = crate::support::output_of(top.env("REMGPU_TOKEN", crate::support::token_of("a")));
        assert!(top.unwrap().contains("parked, waits for 6.0 MiB"));
        ok(reserver.clone().close());
    });
    assert_eq!([why(&large), why(&small)], ["", ""]);
}

#[test]
fn a_wait_that_runs_out_fails_the_call_and_keeps_the_data() {
    let teams = serve("", &format!("{AT_ONCE}\nwait_seconds = 0.2"));
    let holder = Holder::new(&teams, 6, 1);
    let reserver = ok(teams.client("a").context(shared_options().reserve(8 << 20)));
    assert!(holder.is_parked(), "a reservation has idle contexts parked too");
    let refusal = holder.gpu.download(&holder.buffer).wait().unwrap_err();
    assert_eq!(refusal.reason(), Some(ErrorReason::OutOfMemory));
    assert!(refusal.to_string().contains("the context is parked"), "{refusal}");
    ok(reserver.close());
    holder.check();
}

#[test]
fn parked_memory_counts_against_the_hosts_and_is_freed_without_a_return() {
    let teams = serve("host_memory = '64 MiB'", AT_ONCE);
    let gpu = ok(teams.client("a").context(shared_options()));
    let host_bytes = || ok(gpu.memory_info_in(remgpu_client::Location::Host)).free_bytes();
    let all = host_bytes();
    let [freed, closed] = [1, 2].map(|seed| Holder::new(&teams, 4, seed));
    let room = usize::try_from(host_bytes()).unwrap();
    let ballast = ok(gpu.zeros_in::<u8>(remgpu_client::Location::Host, &[room - 3 * MIB]));
    assert!(is_out_of_memory(allocate(&gpu, 3)) && !freed.is_parked());
    drop(ballast);

    drop(allocate(&gpu, 10).unwrap());
    ok(gpu.free_cache());
    assert_eq!(host_bytes(), all - (8 << 20));
    ok(closed.gpu.close());
    let free = remgpu_client::proto::v1::FreeRequest {
        buffer: freed.buffer.handle(),
        ..Default::default()
    };
    ok(freed.gpu.raw().call(free));
    eventually("the host has its memory back", || host_bytes() == all);
    assert_eq!(teams.used("b", "device_memory"), 0);
}

#[test]
fn a_copy_from_a_parked_context_brings_it_back() {
    let teams = serve("", AT_ONCE);
    let source = Holder::new(&teams, 4, 1);
    let other = Holder::new(&teams, 7, 2);
    let mut target = Holder::new(&teams, 4, 3);
    assert!(source.is_parked() && other.is_parked());
    ok(target.gpu.copy_from(&source.gpu, &source.buffer, &mut target.buffer));
    assert!(ok(target.gpu.download(&target.buffer)) == source.data);
}

#[test]
fn ending_a_context_that_waits_to_return_fails_its_call() {
    let teams = serve("", AT_ONCE);
    let holder = Holder::new(&teams, 6, 1);
    let _reserver = ok(teams.client("a").context(shared_options().reserve(8 << 20)));
    thread::scope(|scope| {
        let call = scope.spawn(|| rejection(holder.gpu.download(holder.buffer.slice(..1))));
        eventually("it waits", || !ok(holder.gpu.info()).waiting_for.is_empty());
        ok(teams.client("a").end_context(ok(holder.gpu.info()).number));
        assert_eq!(call.join().unwrap(), ErrorReason::ContextEnded);
    });
    eventually("its memory is free", || teams.used("b", "device_memory") == 0);
}

/// Parking races with each client's next call, and with the others' returns.
#[test]
fn clients_that_pause_at_random_never_lose_a_write() {
    let teams = serve("", AT_ONCE);
    let holders: Vec<_> = (0..5).map(|seed| Holder::new(&teams, 4, seed)).collect();
    let is_enough = || scrape(&teams.server)["remgpu_parkings_total{tenant=b,device=0}"] >= 10.0;
    thread::scope(|scope| {
        for (seed, mut holder) in (0..).zip(holders) {
            scope.spawn(move || {
                let mut rng = fastrand::Rng::with_seed(seed);
                // How many pauses it takes for one to end in parking depends on the host's timing.
                for _ in (0..2000).take_while(|&round| round < 25 || !is_enough()) {
                    let start = rng.usize(..3 * MIB);
                    let part = start..start + rng.usize(1..MIB);
                    let value = rng.u8(..);
                    holder.data[part.clone()].fill(value);
                    ok(holder.gpu.fill(holder.buffer.slice_mut(part), value));
                    ok(holder.gpu.synchronize());
                    thread::sleep(Duration::from_millis(rng.u64(..12)));
                }
                holder.check();
            });
        }
    });
    assert!(is_enough());
}
