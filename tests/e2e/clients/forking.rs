//! A forked child, as Python's multiprocessing makes.

use std::panic::{self, AssertUnwindSafe};

use remgpu_client::{Blocking, Client, ErrorReason, raw};
use rustix::process::{Pid, WaitOptions, waitpid};

use super::program::{self, Program};
use crate::support::{context_at, ok, options, random_bytes, rejection, shared_url};

/// Runs `child` in a fork, which gets `inherited` to use and drop. The parent gets that back.
#[allow(unsafe_code)]
fn in_fork<T>(inherited: T, child: impl FnOnce(T)) -> T {
    // SAFETY: this process runs one test, and its only other threads are the client's.
    let Some(pid) = Pid::from_raw(unsafe { libc::fork() }) else {
        // SAFETY: it only sets a timer, which ends a child that hangs.
        unsafe { libc::alarm(120) };
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| child(inherited)));
        // SAFETY: the child must not return into the parent's test harness.
        unsafe { libc::_exit(outcome.is_err().into()) }
    };
    let (_, status) = waitpid(Some(pid), WaitOptions::empty()).unwrap().unwrap();
    assert_eq!(status.exit_status(), Some(0), "the child failed");
    inherited
}

fn assert_new_client_works(url: &str) {
    let gpu = context_at(url);
    let data = random_bytes(5 << 20, 3);
    assert!(ok(gpu.download(&ok(gpu.upload(&data)))) == data);
    ok(gpu.close());
}

#[test]
fn a_child_fails_alone_is_told_why_and_can_connect_again() {
    let Some(url) = program::argument() else {
        let test = "forking::a_child_fails_alone_is_told_why_and_can_connect_again";
        return Program::start(test, shared_url(), &[]).assert_passes();
    };
    let client = ok(Client::connect(&url));
    let pool = ok(Client::connect(&format!("{url},{url}")));
    let gpu = ok(client.context(options()));
    let data = random_bytes(5 << 20, 4);
    let large = ok(gpu.upload(&data));
    let x = ok(gpu.upload(&[3.0, 4.0]));
    let queue = ok(gpu.queue());
    let event = ok(gpu.event());

    let all = (client, pool, gpu, queue, large, x, event);
    let all = in_fork(all, |(client, pool, gpu, queue, mut large, mut x, _event)| {
        let error = gpu.nrm2(&x).wait().unwrap_err();
        assert!(error.to_string().contains("fork"), "{error}");
        let reasons = [
            rejection(queue.scal(0.0, &mut x)),
            rejection(gpu.zeros::<u8>(1)),
            rejection(gpu.write(&mut large, &data)),
            rejection(gpu.download(&large)),
            rejection(client.devices()),
            rejection(client.context(options())),
            rejection(pool.context(options())),
            rejection(gpu.clone().close()),
        ];
        assert_eq!(reasons, [ErrorReason::Forked; 8]);
        assert_new_client_works(&url);
        in_fork((), |()| assert_new_client_works(&url));
        ok(async {
            raw::close_all().await;
            Ok(())
        });
    });

    let (_, _, gpu, queue, large, x, event) = all;
    assert_eq!(ok(queue.nrm2(&x)), 5.0);
    assert!(ok(gpu.download(&large)) == data);
    ok(event.completed());
}
