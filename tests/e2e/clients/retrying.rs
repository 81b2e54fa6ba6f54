//! Links that keep breaking, and nodes that do not answer.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use futures_util::future::{Either, join_all, select};
use remgpu_client::{Blocking, Client, Device, Error, raw};
use rustix::process::Signal;

use super::network::Network;
use crate::support::{Server, context_at, eventually, ok, random_bytes, shared_url};

#[test]
fn large_transfers_complete_over_a_slow_link_that_keeps_being_cut() {
    let network = Network::with_rate(shared_url(), 4e6);
    let gpu = context_at(&network.url);
    let data = random_bytes(32 << 20, 6);
    let (finished, is_finished) = mpsc::channel::<()>();
    let cutter = thread::spawn(move || {
        let mut rounds = 0;
        while is_finished.recv_timeout(Duration::from_millis(2500))
            == Err(RecvTimeoutError::Timeout)
        {
            rounds += usize::from(network.cut() > 0);
        }
        rounds
    });
    let x = ok(gpu.upload(&data));
    assert!(ok(gpu.download(&x)) == data);
    drop(finished);
    assert!(cutter.join().unwrap() >= 4);
}

#[test]
fn callers_that_fail_together_do_not_retry_together() {
    let network = Network::plain(shared_url());
    let client = ok(Client::connect(&network.url));
    network.go_away();
    let started = Instant::now();
    let pauses_of_one = || async {
        let mut attempts = Vec::new();
        let outcome = raw::retrying(Duration::from_secs(4), || {
            attempts.push(started.elapsed().as_secs_f64());
            client.server_info()
        });
        assert!(matches!(outcome.await, Err(Error::NodeLost(_))));
        // By then the backoff has stopped growing.
        attempts.retain(|&at| at > 1.5);
        attempts.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>()
    };
    let all = async { Ok(join_all((0..16).map(|_| pauses_of_one())).await) };
    let mut pauses = ok(all).concat();
    pauses.sort_by(f64::total_cmp);
    assert!(pauses[pauses.len() * 9 / 10] > 2.0 * pauses[pauses.len() / 10], "{pauses:?}");
}

#[test]
fn placement_does_not_wait_again_for_a_frozen_node_and_uses_it_once_it_thaws() {
    let node = |memory| Server::start_with(&["--devices", "cpu", "--host-memory", memory]);
    let [large, small] = ["200MiB", "100MiB"].map(node);
    let pool = ok(Client::connect(&format!("{},{}", large.url, small.url)));
    let place = || async { Ok(pool.context(Device::Best).await?.node().address.clone()) };
    large.signal(Signal::STOP);
    assert_eq!(ok(place()), small.address());

    // A listing waits for every node, as the first placement did.
    let race = async { Ok(select(Box::pin(pool.nodes()), Box::pin(place())).await) };
    let Either::Right((placed, _)) = race.wait().unwrap() else { panic!("placement waited again") };
    assert_eq!(placed.unwrap(), small.address());

    large.signal(Signal::CONT);
    eventually("the node is used again", || ok(place()) == large.address());
}
