//! A device that fails, stalls or panics under one tenant, while another's work must go on.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{panic, thread};

use fastrand::Rng;
use remgpu_client::{Blocking, Context, ErrorReason, Location, QueueOptions, Result, Run};
use remgpu_engine::Reason;
use remgpu_engine::fake::{Call, FakeDevice};

use super::{assert_served, until_nothing_is_held};
use crate::support::{FakeServer, eventually, ok, rejection};

const TENANTS: &str = "[tenants.victim]\n[tenants.bystander]";
/// The script knows the victim's buffers by their sizes, which are multiples of 3. The second
/// length is moved by transfers.
const VICTIM_LENGTHS: [usize; 2] = [3 << 10, 3 << 17];
const BYSTANDER_LENGTHS: [usize; 2] = [1 << 12, 1 << 18];
const KINDS_OF_CALL: usize = 12;

fn is_victims(bytes: u64) -> bool {
    bytes > 0 && bytes.is_multiple_of(3)
}

/// Unlike `panic!`, it prints nothing.
fn panic_quietly() -> ! {
    panic::resume_unwind(Box::new("the script panics"))
}

/// Some work that is chosen at random. It may fail, but any result that it gives must be right.
fn checked_work(gpu: &Context, lengths: [usize; 2], random: &mut Rng) -> Result<()> {
    let n = lengths[usize::from(random.u8(..8) == 0)];
    let x = gpu.upload(&vec![1.0f64; n]).wait()?;
    let mut y = gpu.zeros::<f64>(n).wait()?;
    let additions = random.u32(1..6);
    match random.u8(..6) {
        0 => {
            let graph = gpu.new_graph();
            graph.steps().axpy(1.0, &x, &mut y).wait()?;
            gpu.run_graph(&graph.build().wait()?, Run::times(additions.into())).wait()?;
        }
        1 => {
            let mut pinned = gpu.zeros_in::<f64>(Location::Pinned, &[n]).wait()?;
            gpu.copy_buffer(&x, &mut pinned).wait()?;
            gpu.copy_buffer(&pinned, &mut y).wait()?;
            gpu.scal(f64::from(additions), &mut y).wait()?;
        }
        _ => {
            for _ in 0..additions {
                gpu.axpy(1.0, &x, &mut y).wait()?;
            }
        }
    }
    if random.bool() {
        assert_eq!(gpu.asum(&y).wait()?, f64::from(additions) * n as f64);
    } else {
        assert!(gpu.download(&y).wait()? == vec![f64::from(additions); n]);
    }
    if random.u8(..4) == 0 {
        drop((x, y));
        gpu.free_cache().wait()?;
    }
    Ok(())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Fault {
    Shortage,
    Failure,
    Stall,
    Panic,
}

const FAULTS: [Fault; 4] = [Fault::Shortage, Fault::Failure, Fault::Stall, Fault::Panic];

/// Strikes the victim's calls at random, and those that are nobody's in particular.
struct Saboteur {
    random: Rng,
    is_active: bool,
    struck: HashSet<(Call, Fault)>,
}

impl Saboteur {
    fn choose(&mut self, call: Call, bytes: u64) -> Option<Fault> {
        let is_nobodys =
            matches!(call, Call::Trim | Call::FreeBytes | Call::SetUrgent | Call::Mark);
        if !self.is_active || !(is_victims(bytes) || is_nobodys) || self.random.u8(..12) > 0 {
            return None;
        }
        // Rare calls would take long to meet every fault by chance.
        let untried = FAULTS.into_iter().find(|&fault| !self.struck.contains(&(call, fault)));
        let fault = untried.or(self.random.choice(FAULTS))?;
        self.struck.insert((call, fault));
        Some(fault)
    }

    fn has_tried_everything(&self) -> bool {
        self.struck.len() == KINDS_OF_CALL * FAULTS.len()
    }
}

/// Works in one context until `should_stop`, and returns how often that succeeded and failed.
fn suffer(server: &FakeServer, seed: u64, should_stop: impl Fn() -> bool) -> [usize; 2] {
    let mut random = Rng::with_seed(seed);
    let client = server.client("victim");
    let gpu = server.context("victim");
    let profiled = ok(gpu.queue_with(QueueOptions::default().profiling()));
    let mut outcomes = [0, 0];
    while !should_stop() {
        let queue = if random.u8(..4) == 0 { &profiled } else { &gpu };
        let outcome = checked_work(queue, VICTIM_LENGTHS, &mut random);
        if let Err(error) = &outcome {
            assert!(error.reason().is_some(), "{error}");
            eventually("the queue works again", || queue.synchronize().wait().is_ok());
        }
        outcomes[usize::from(outcome.is_err())] += 1;
        // It asks the device how much is free.
        let _ = client.devices().wait();
    }
    ok(gpu.close());
    outcomes
}

#[test]
fn random_faults_under_one_tenant_spare_another() {
    let saboteur = Saboteur { random: Rng::with_seed(1), is_active: false, struck: HashSet::new() };
    let saboteur = Arc::new(Mutex::new(saboteur));
    let scripted = saboteur.clone();
    let device = FakeDevice::new(move |call, bytes| {
        let fault = scripted.lock().unwrap().choose(call, bytes);
        match fault {
            Some(Fault::Shortage) => return Err(Reason::OutOfMemory),
            Some(Fault::Failure) => return Err(Reason::DeviceFailure),
            Some(Fault::Stall) => thread::sleep(Duration::from_millis(5)),
            Some(Fault::Panic) => panic_quietly(),
            None => {}
        }
        Ok(())
    });
    let server = FakeServer::start(TENANTS, device);
    let bystander = server.context("bystander");
    saboteur.lock().unwrap().is_active = true;

    let rounds = AtomicUsize::new(0);
    let should_stop = || {
        let rounds = rounds.fetch_add(1, SeqCst);
        rounds > 5000 || rounds > 600 && saboteur.lock().unwrap().has_tried_everything()
    };
    thread::scope(|scope| {
        let server = &server;
        let victims = [2, 3].map(|seed| scope.spawn(move || suffer(server, seed, should_stop)));
        let mut random = Rng::with_seed(4);
        let mut served = 0;
        while !victims.iter().all(|victim| victim.is_finished()) {
            checked_work(&bystander, BYSTANDER_LENGTHS, &mut random).unwrap();
            served += 1;
        }
        for victim in victims {
            let [successes, failures] = victim.join().unwrap();
            assert!(served.min(successes).min(failures) > 10, "{served}, {successes}, {failures}");
        }
    });

    let mut saboteur = saboteur.lock().unwrap();
    assert!(saboteur.has_tried_everything(), "only {:?}", saboteur.struck);
    saboteur.is_active = false;
    drop(saboteur);
    until_nothing_is_held(&server.client("victim"));
    checked_work(&server.context("victim"), VICTIM_LENGTHS, &mut Rng::with_seed(5)).unwrap();
}

#[test]
fn a_panic_in_held_back_work_fails_its_queue_and_spares_the_lane() {
    let is_armed = Arc::new(AtomicBool::new(false));
    let trigger = is_armed.clone();
    let device = FakeDevice::new(move |call, _| {
        if call == Call::Submit && trigger.swap(false, SeqCst) {
            panic_quietly();
        }
        Ok(())
    });
    let server = FakeServer::start(TENANTS, device);
    let gpu = server.context("victim");
    let x = ok(gpu.upload(&[1.0f64; 64]));
    let mut y = ok(gpu.zeros::<f64>(64));
    ok(gpu.synchronize());
    // More often than the device has lanes.
    for round in 1..=20 {
        is_armed.store(true, SeqCst);
        // The lane holds this back, and submits it on finding that nothing follows.
        ok(gpu.axpy(1.0, &x, &mut y));
        eventually("it is submitted", || !is_armed.load(SeqCst));
        assert_eq!(rejection(gpu.synchronize()), ErrorReason::Internal);
        ok(gpu.axpy(1.0, &x, &mut y));
        assert_eq!(ok(gpu.asum(&y)), f64::from(64 * round));
    }
    ok(gpu.close());
    assert_served(&server.context("bystander"));
}

/// Holds each of the victim's tasks for as long as `is_stalling` is set, and counts them.
fn stalling_device(is_stalling: Arc<AtomicBool>, stalled: Arc<AtomicUsize>) -> FakeDevice {
    FakeDevice::new(move |call, bytes| {
        if call == Call::Submit && is_victims(bytes) && is_stalling.load(SeqCst) {
            stalled.fetch_add(1, SeqCst);
            eventually("the stall is over", || !is_stalling.load(SeqCst));
        }
        Ok(())
    })
}

#[test]
fn a_tenant_that_stalls_on_many_queues_leaves_lanes_for_another() {
    let is_stalling = Arc::new(AtomicBool::new(false));
    let stalled = Arc::new(AtomicUsize::new(0));
    let device = stalling_device(is_stalling.clone(), stalled.clone());
    let server = FakeServer::start(TENANTS, device);
    let gpu = server.context("victim");
    let queues: Vec<_> = (0..16).map(|_| ok(gpu.queue())).collect();
    let mut buffers: Vec<_> = queues.iter().map(|queue| ok(queue.zeros::<f32>(3 << 10))).collect();

    for queue in &queues {
        ok(queue.synchronize());
    }
    is_stalling.store(true, SeqCst);
    for (queue, buffer) in queues.iter().zip(&mut buffers) {
        ok(queue.fill(buffer, 1.0));
    }
    eventually("it has all the lanes that it may", || stalled.load(SeqCst) >= 6);
    assert_served(&server.context("bystander"));
    assert_eq!(stalled.load(SeqCst), 6);

    is_stalling.store(false, SeqCst);
    for (queue, buffer) in queues.iter().zip(&buffers) {
        assert_eq!(ok(queue.asum(buffer)), 3072.0);
    }
}

#[test]
fn usage_counts_a_context_whose_end_is_waiting_for_the_device() {
    let is_stalling = Arc::new(AtomicBool::new(false));
    let stalled = Arc::new(AtomicUsize::new(0));
    let device = stalling_device(is_stalling.clone(), stalled.clone());
    let server = FakeServer::start(TENANTS, device);
    let client = server.client("victim");
    let uploaded = || -> u64 {
        let rows = ok(client.usage(Default::default())).rows;
        rows.iter().map(|row| row.uploaded_bytes()).sum()
    };
    let gpu = server.context("victim");
    let mut x = ok(gpu.upload(&[1.0f32; 3 << 10]));
    ok(gpu.synchronize());
    is_stalling.store(true, SeqCst);
    ok(gpu.fill(&mut x, 2.0));
    eventually("the fill has stalled", || stalled.load(SeqCst) > 0);

    let number = ok(client.contexts()).contexts[0].number;
    thread::scope(|scope| {
        scope.spawn(|| ok(client.end_context(number)));
        eventually("it is no longer open", || ok(client.contexts()).contexts.is_empty());
        let while_ending = uploaded();
        is_stalling.store(false, SeqCst);
        assert_eq!(while_ending, 12 << 10);
    });
    assert_eq!(uploaded(), 12 << 10);
}

#[test]
fn only_a_probe_that_fails_for_no_shortage_loses_the_device() {
    let probes_fail_with = Arc::new(Mutex::new(Reason::OutOfMemory));
    let (probed, probes) = mpsc::channel();
    let reason = probes_fail_with.clone();
    let device = FakeDevice::new(move |call, _| match call {
        Call::Allocate | Call::Release | Call::Trim | Call::FreeBytes | Call::SetUrgent => Ok(()),
        // Nothing but the probe gets as far as a write.
        Call::Write => {
            let reason = *reason.lock().unwrap();
            let _ = probed.send(());
            Err(reason)
        }
        _ => Err(Reason::DeviceFailure),
    });
    let server = FakeServer::start(TENANTS, device);
    let (report, losses) = mpsc::channel();
    server.server().when_device_is_lost(move |cause| drop(report.send(cause)));
    let gpu = server.context("victim");
    let fail = || assert_eq!(rejection(gpu.zeros::<u8>(1)), ErrorReason::DeviceFailure);
    let patience = Duration::from_secs(90);

    // A lost device is not probed again.
    for _ in 0..3 {
        fail();
        probes.recv_timeout(patience).unwrap();
    }
    assert!(losses.try_recv().is_err());
    *probes_fail_with.lock().unwrap() = Reason::DeviceFailure;
    fail();
    assert!(losses.recv_timeout(patience).unwrap().contains("is lost"));
}
