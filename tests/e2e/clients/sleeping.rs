//! Clients that are suspended, killed, or away from their network.

use std::thread;
use std::time::Duration;

use remgpu_client::proto::v1;
use remgpu_client::{
    Blocking, Client, Context, ContextOptions, Credentials, Device, Error, ErrorReason, raw,
};
use rustix::process::Signal;

use super::network::Network;
use super::program::{self, Program};
use crate::support::{
    Server, Teams, context_at, eventually, ok, options, rejection, shared_url, token_of,
};

/// The default lease, and a little more.
const PAST_THE_LEASE: Duration = Duration::from_secs(22);

#[test]
fn a_stopped_client_keeps_its_arrays_and_a_killed_one_does_not() {
    if let Some(argument) = program::argument() {
        let (url, role) = argument.split_once(' ').unwrap();
        let mut options = ContextOptions::new(Device::Best).label("role", role);
        if role == "leased" {
            options = options.lease(Duration::from_secs(5));
        }
        let gpu = ok(ok(Client::connect(url)).context(options));
        let x = ok(gpu.upload(&[3.0, 4.0]));
        program::pause();
        return assert_eq!(ok(gpu.nrm2(&x)), 5.0);
    }
    let server = Server::start_with(&["--devices", "cpu"]);
    let observer = ok(Client::connect(&server.url));
    let roles = || -> Vec<_> {
        let contexts = ok(observer.contexts()).contexts;
        contexts.iter().map(|context| context.labels["role"].clone()).collect()
    };
    assert!(roles().is_empty());
    let descriptors = server.descriptors();
    let [mut stopped, leased, killed] = ["stopped", "leased", "killed"].map(|role| {
        let test = "sleeping::a_stopped_client_keeps_its_arrays_and_a_killed_one_does_not";
        let mut program = Program::start(test, &format!("{} {role}", server.url), &[]);
        program.until_paused();
        program
    });

    killed.signal(Signal::KILL);
    assert_eq!(roles(), ["stopped", "leased", "killed"]);
    stopped.signal(Signal::STOP);
    leased.signal(Signal::STOP);
    eventually("only the default lease of a silent client holds", || roles() == ["stopped"]);
    eventually("the server closes silent connections", || server.descriptors() <= descriptors);
    thread::sleep(PAST_THE_LEASE);

    stopped.signal(Signal::CONT);
    stopped.go_on();
    stopped.assert_passes();
}

#[test]
fn calls_fail_while_the_network_is_away_and_the_arrays_are_there_afterwards() {
    let network = Network::plain(shared_url());
    let gpu = context_at(&network.url);
    let mut x = ok(gpu.upload(&[3.0, 4.0]));
    let large = ok(gpu.zeros::<u8>(2 << 20));
    ok(gpu.synchronize());

    network.go_away();
    ok(gpu.scal(2.0, &mut x));
    // Its ticket comes only when the network is back, and must not hold the queue then.
    assert!(matches!(gpu.download(&large).wait(), Err(Error::NodeLost(_))));
    assert!(matches!(gpu.scal(5.0, &mut x).wait(), Err(Error::NodeLost(_))));
    assert!(gpu.raw().ended().is_none());

    network.come_back();
    eventually("the client is back", || gpu.raw().is_connected());
    assert_eq!(ok(gpu.download(&x)), [6.0, 8.0], "what was queued has run, once");
}

#[test]
fn a_client_whose_old_connection_fills_its_quota_gets_back_in_once_that_has_gone() {
    let teams = Teams::start("[tenants.a]\nquota.connections = 1");
    let network = Network::plain(&teams.server.url);
    let credentials = Credentials::default().token(token_of("a"));
    let gpu = ok(ok(Client::connect_with(&network.url, &credentials)).context(options()));
    let x = ok(gpu.upload(&[3.0, 4.0]));

    network.go_away();
    eventually("the server's end is stranded", || network.stranded() > 0);
    network.come_back();
    assert_eq!(rejection(gpu.nrm2(&x)), ErrorReason::QuotaExceeded);

    network.drop_stranded();
    eventually("the client is back", || gpu.raw().is_connected());
    assert_eq!(ok(gpu.nrm2(&x)), 5.0);
}

#[test]
fn time_spent_suspended_does_not_use_up_a_calls_patience() {
    const PATIENCE: Duration = Duration::from_secs(10);
    if let Some(url) = program::argument() {
        let request = v1::OpenContextRequest {
            lease_seconds: Some(PATIENCE.as_secs_f64()),
            silent_lease_seconds: Some(600.0),
            ..Default::default()
        };
        let gpu = Context::from(ok(raw::Context::open(&ok(Client::connect(&url)), request)));
        let x = ok(gpu.upload(&[3.0, 4.0]));
        program::pause();
        return assert_eq!(ok(gpu.nrm2(&x)), 5.0);
    }
    let server = Server::start_with(&["--devices", "cpu"]);
    let network = Network::plain(&server.url);
    let test = "sleeping::time_spent_suspended_does_not_use_up_a_calls_patience";
    let mut program = Program::start(test, &network.url, &[]);
    program.until_paused();
    network.go_away();
    program.go_on();
    thread::sleep(Duration::from_millis(500));

    program.signal(Signal::STOP);
    thread::sleep(PATIENCE + Duration::from_secs(1));
    program.signal(Signal::CONT);
    // A laptop wakes before its network does.
    thread::sleep(Duration::from_millis(1500));
    network.come_back();
    program.assert_passes();
}
