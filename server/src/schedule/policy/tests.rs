//! Clients on a simulated device, which divides its time evenly among the batches that run.

use super::*;

const STEP: Duration = Duration::from_micros(10);

#[derive(Clone, Copy)]
struct Client {
    tenant: u64,
    weight: u32,
    batch_micros: u64,
    /// Between one batch's end and the next request.
    pause_micros: u64,
    from_millis: u64,
}

fn heavy(tenant: u64, weight: u32, batch_micros: u64) -> Client {
    Client { tenant, weight, batch_micros, pause_micros: 0, from_millis: 0 }
}

#[derive(Default, Clone, Copy, Debug)]
struct Outcome {
    served: f64,
    charged: f64,
    longest_wait: Duration,
}

enum Stage {
    Pausing(Duration),
    Waiting(BatchId, Duration),
    Running(BatchId, f64),
}

/// By tenant.
fn simulate(clients: &[Client], millis: u64) -> [Outcome; 3] {
    let mut policy = Policy::default();
    let mut outcomes = [Outcome::default(); 3];
    let mut stages: Vec<_> = clients
        .iter()
        .map(|client| Stage::Pausing(Duration::from_millis(client.from_millis)))
        .collect();
    let of = |client: &Client| usize::try_from(client.tenant).unwrap();
    for now in (0..).map(|step| STEP * step).take_while(|now| *now < Duration::from_millis(millis))
    {
        policy.advance(now);
        for (client, stage) in clients.iter().zip(&mut stages) {
            if let Stage::Running(id, ..=0.0) = *stage {
                outcomes[of(client)].charged +=
                    policy.finish(id, Duration::from_micros(client.batch_micros));
                *stage = Stage::Pausing(now + Duration::from_micros(client.pause_micros));
            }
            if matches!(*stage, Stage::Pausing(until) if until <= now) {
                let Client { tenant, weight, batch_micros, .. } = *client;
                *stage = Stage::Waiting(
                    policy.request(Request {
                        tenant,
                        weight,
                        is_small: batch_micros < 50,
                        takes_shared_lane: true,
                    }),
                    now,
                );
            }
        }
        while let Some(granted) = policy.grant() {
            for (client, stage) in clients.iter().zip(&mut stages) {
                if let Stage::Waiting(id, since) = *stage
                    && id == granted
                {
                    let longest = &mut outcomes[of(client)].longest_wait;
                    *longest = (now - since).max(*longest);
                    *stage = Stage::Running(id, client.batch_micros as f64 / 1e6 - 1e-9);
                }
            }
        }
        let slice = STEP.as_secs_f64()
            / stages.iter().filter(|stage| matches!(stage, Stage::Running(..))).count() as f64;
        for (client, stage) in clients.iter().zip(&mut stages) {
            if let Stage::Running(_, left) = stage {
                *left -= slice;
                outcomes[of(client)].served += slice;
            }
        }
    }
    outcomes
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() < 0.03, "{found} is not near {expected}");
}

#[test]
fn a_lone_tenant_has_the_whole_device() {
    let [alone, ..] = simulate(&[heavy(0, 1, 2000)], 500);
    assert_near(alone.served, 0.5);
    assert_near(alone.charged, 0.5);
    assert_eq!(alone.longest_wait, Duration::ZERO);
}

#[test]
fn shares_follow_weights_whatever_the_batches_or_queues() {
    for (queues, batch_micros) in [(1, 2000), (1, 150), (1, 9000), (20, 2000)] {
        let clients =
            [vec![heavy(0, 3, 2000), heavy(1, 2, 700)], vec![heavy(2, 1, batch_micros); queues]]
                .concat();
        let outcomes = simulate(&clients, 3000);
        for (outcome, seconds) in outcomes.iter().zip([1.5, 1.0, 0.5]) {
            assert_near(outcome.served, seconds);
        }
    }
}

#[test]
fn a_light_tenant_never_waits_beside_a_heavy_one() {
    let light = Client { pause_micros: 100, from_millis: 100, ..heavy(1, 1, 20) };
    let outcomes = simulate(&[vec![heavy(0, 3, 20_000); 10], vec![light]].concat(), 1000);
    assert_eq!(outcomes[1].longest_wait, Duration::ZERO);
}

#[test]
fn small_batches_buy_no_larger_share() {
    let outcomes = simulate(&[heavy(0, 3, 2000), heavy(1, 1, 20)], 2000);
    assert!(
        outcomes[0].served > 2.9 * outcomes[1].served && outcomes[1].served > 0.4,
        "{outcomes:?}"
    );
}

#[test]
fn idleness_earns_only_a_little_and_using_a_free_device_costs_nothing() {
    let outcomes =
        simulate(&[heavy(0, 1, 2000), Client { from_millis: 2000, ..heavy(1, 1, 2000) }], 4000);
    assert_near(outcomes[1].served, 1.0 + CREDIT_SECONDS / 2.0);
    assert!(outcomes[0].longest_wait.as_secs_f64() < CREDIT_SECONDS + 0.005);
}

#[test]
fn a_batch_that_never_ends_does_not_shut_others_out() {
    let outcomes =
        simulate(&[heavy(0, 1, 60_000_000), Client { from_millis: 1, ..heavy(1, 1, 2000) }], 1000);
    assert!(outcomes[1].longest_wait <= LONGEST_TURN && outcomes[1].served > 0.4, "{outcomes:?}");
}

#[test]
fn a_tenant_that_ran_while_its_rival_paused_leads_by_that_time() {
    let request =
        |tenant, weight| Request { tenant, weight, is_small: false, takes_shared_lane: false };
    let mut policy = Policy::default();
    let light = policy.request(request(0, 1));
    assert_eq!(policy.grant(), Some(light));
    policy.advance(Duration::from_millis(8));
    assert_eq!(policy.lead(light), Duration::ZERO);
    let heavy = policy.request(request(1, 3));
    assert_near(policy.lead(light).as_secs_f64(), 0.008);
    assert_eq!(policy.lead(heavy), Duration::ZERO);
}

#[test]
fn a_tenant_is_light_for_a_while_after_a_small_batch_unless_it_wants_a_turn() {
    let request =
        |tenant, is_small| Request { tenant, weight: 1, is_small, takes_shared_lane: true };
    let mut policy = Policy::default();
    let own = policy.request(request(0, true));
    policy.finish(own, Duration::ZERO);
    let heavy = policy.request(request(0, false));
    assert!(!policy.is_beside_light(heavy), "a tenant is not its own neighbour");

    let small = policy.request(request(1, true));
    policy.finish(small, Duration::ZERO);
    policy.advance(LIGHT_FOR / 2);
    assert!(policy.is_beside_light(heavy));

    let large = policy.request(request(1, false));
    assert!(!policy.is_beside_light(heavy));
    policy.finish(large, Duration::ZERO);
    assert!(policy.is_beside_light(heavy));
    policy.advance(LIGHT_FOR);
    assert!(!policy.is_beside_light(heavy));
}
