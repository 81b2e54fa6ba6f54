//! A server that can have no more threads or descriptors. Only what needs one may fail.

use std::net::TcpStream;
use std::{fs, thread};

use remgpu_client::{Backend, Blocking, Client, ContextOptions, Device, ErrorReason};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use super::{assert_served, until_nothing_is_held};
use crate::support::{Server, compile_library, eventually, ok, rejection, remgpu};

const FLAGS: [&str; 4] = ["--devices", "cpu", "--warm-workers", "0"];

fn isolated() -> ContextOptions {
    ContextOptions::new(Device::First(Backend::Cpu)).isolated()
}

#[test]
#[ignore = "needs a C compiler"]
fn without_new_threads_only_workers_are_refused() {
    let home = Server::new_home();
    let library = compile_library(home.path(), include_str!("../failing_threads.c"), &[]);
    let mut command = remgpu();
    command.env("LD_PRELOAD", library);
    let server = Server::start_as(command, home, &FLAGS);
    fs::write(server.path("no-threads"), "").unwrap();

    // Several clients, so that several network threads have blocking calls to make.
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let gpu = ok(ok(Client::connect(&server.url)).context(Device::Best));
                assert_served(&gpu);
                ok(gpu.close());
            });
        }
    });
    let client = ok(Client::connect(&server.url));
    assert_eq!(rejection(client.context(isolated())), ErrorReason::WorkerUnavailable);
    until_nothing_is_held(&client);

    fs::remove_file(server.path("no-threads")).unwrap();
    assert_served(&ok(client.context(isolated())));
}

#[test]
fn without_descriptors_connections_wait_and_open_contexts_go_on() {
    let server = Server::start_with(&FLAGS);
    let client = ok(Client::connect(&server.url));
    let gpu = ok(client.context(Device::Best));
    let x = ok(gpu.upload(&[3.0, 4.0]));
    let limit_descriptors = |current: Option<u64>| {
        let pid = Pid::from_raw(server.pid().cast_signed());
        let maximum = getrlimit(Resource::Nofile).maximum;
        prlimit(pid, Resource::Nofile, Rlimit { current: current.or(maximum), maximum }).unwrap();
    };

    limit_descriptors(Some(3));
    let _waiting = TcpStream::connect(server.address()).unwrap();
    let complaints = || {
        let logs = server.logs();
        logs.iter().filter(|line| line["message"] == "connections cannot be accepted").count()
    };
    eventually("it fails to accept", || complaints() > 0);
    assert_eq!(rejection(client.context(isolated())), ErrorReason::WorkerUnavailable);
    assert_eq!(ok(gpu.nrm2(&x)), 5.0);
    assert_eq!(complaints(), 1);

    limit_descriptors(None);
    assert_served(&ok(ok(Client::connect(&server.url)).context(isolated())));
    assert!(gpu.close().wait().is_ok());
}
