//! One client and several servers. Each serves the CPU, whose memory a test can size.

use std::collections::HashSet;
use std::fs;
use std::process::Command;
use std::time::Duration;

use remgpu_client::proto::v1;
use remgpu_client::{
    Backend, Blocking, Client, Context, ContextOptions, Device, Error, ErrorReason, JobState,
};
use rustix::process::Signal;

use crate::support::{Server, Shell, built, eventually, ok, output_of, rejection, remgpu};

const MIB: u64 = 1 << 20;

fn node(mib: u32) -> Server {
    Server::start_with(&[
        "--devices",
        "cpu",
        "--host-memory",
        &format!("{mib}MiB"),
        "--grace",
        "60",
    ])
}

fn urls(nodes: &[&Server]) -> String {
    nodes.iter().map(|node| &*node.url).collect::<Vec<_>>().join(",")
}

fn is_on(gpu: &Context, node: &Server) -> bool {
    gpu.node().address == node.address()
}

fn works(gpu: &Context) -> bool {
    ok(gpu.nrm2(&ok(gpu.upload(&vec![2.0f32; 1 << 20])))) == 2048.0
}

fn submit(pool: &Client, key: &str) -> String {
    let mut job = pool.new_job(Device::Best);
    let mut x = job.input(&[1.0f32, 2.0]);
    ok(job.steps().scal(3.0, &mut x));
    ok(job.idempotency_key(key).output("x", &x).submit()).id
}

#[test]
fn contexts_spread_by_free_memory_and_avoid_dead_and_draining_nodes() {
    let [small, medium, large] = [100, 200, 300].map(node);
    let pool = ok(Client::connect(&urls(&[&small, &medium, &large, &large])));
    assert_eq!(
        (ok(pool.nodes()).len(), ok(pool.devices()).devices.len()),
        (3, 3),
        "a node counts once"
    );

    let options = ContextOptions::new(Device::Best).lease(Duration::from_secs(2));
    let first = ok(pool.context(options.clone()));
    let _held = ok(first.zeros::<u8>(250 << 20));
    let second = ok(pool.context(options.clone().reserve(150 * MIB)));
    let third = ok(pool.context(options.clone()));
    assert!(is_on(&first, &large) && is_on(&second, &medium) && is_on(&third, &small));

    // The one with most room dies, and the next is told to stop.
    small.signal(Signal::KILL);
    medium.terminate();
    eventually("its client hears the deadline", || second.draining_deadline().is_some());
    for _ in 0..5 {
        let gpu = ok(pool.context(Device::Best));
        assert!(is_on(&gpu, &large) && works(&gpu));
    }
    assert_eq!(ok(pool.wait_for_job(&submit(&pool, ""))).state(), JobState::Succeeded);
    assert!(works(&second), "work goes on through the grace period");
    assert!(matches!(third.synchronize().wait(), Err(Error::NodeLost(_))));

    ok(ok(Client::connect(&large.url)).drain_device(0));
    assert_eq!(rejection(pool.context(Device::Best)), ErrorReason::DeviceDraining);
    assert_eq!(rejection(pool.context(Device::First(Backend::Cuda))), ErrorReason::UnknownDevice);
}

#[test]
fn nodes_with_equal_room_share_the_contexts() {
    let twins = [node(100), node(100)];
    let pool = ok(Client::connect(&urls(&twins.each_ref())));
    let mut used = HashSet::new();
    // A fair draw picks one node every time once in 2^63 runs.
    for _ in 0..64 {
        let gpu = ok(pool.context(Device::Best));
        used.insert(gpu.node().address.clone());
        ok(gpu.close());
    }
    assert_eq!(used, twins.each_ref().map(|twin| twin.address().to_owned()).into());
}

#[test]
fn a_node_that_hangs_or_refuses_is_passed_over() {
    let stuck = node(300);
    let plain =
        Server::start_with(&["--devices", "cpu", "--host-memory", "200MiB", "--max-workers", "0"]);
    let last = node(100);
    let pool = ok(Client::connect(&urls(&[&stuck, &plain, &last])));
    stuck.signal(Signal::STOP);
    assert!(is_on(&ok(pool.context(Device::Best)), &plain));
    assert!(is_on(&ok(pool.context(ContextOptions::new(Device::Best).isolated())), &last));
    assert_eq!(
        rejection(pool.context(ContextOptions::new(Device::Best).label("", ""))),
        ErrorReason::InvalidValue
    );
}

#[test]
fn jobs_are_found_again_and_usage_adds_up() {
    let [first, second] = [200, 100].map(node);
    let all = urls(&[&first, &second]);
    let pool = ok(Client::connect(&all));
    let alone = [&first, &second].map(|node| ok(Client::connect(&node.url)));
    let elsewhere = submit(&alone[1], "once");
    let here = submit(&pool, "");
    assert_eq!(submit(&pool, "once"), elsewhere, "a key goes to the node that has it");
    assert_eq!(ok(alone[0].job(&here)).id, here);
    let twins = [node(100), node(100)];
    let level = ok(Client::connect(&urls(&twins.each_ref())));
    for key in ["a", "b", "c", "d", "e", "f"] {
        let ids = std::thread::scope(|scope| {
            [(); 2].map(|()| scope.spawn(|| submit(&level, key))).map(|racer| racer.join().unwrap())
        });
        assert_eq!(ids[0], ids[1]);
    }

    let cli = |line: &str| output_of(remgpu().args(line.split(' ')).env("REMGPU_SERVER", &all));
    for id in [&elsewhere, &here] {
        assert!(cli(&format!("job wait {id}")).is_ok() && cli("job list").unwrap().contains(id));
        assert_eq!(ok(pool.job_output::<f32>(id, "x")), [3.0, 6.0]);
    }
    assert_eq!(rejection(pool.job("none")), ErrorReason::UnknownJob);
    let seconds = |client: &Client| {
        ok(client.usage(Default::default()))
            .rows
            .iter()
            .map(v1::Usage::device_seconds)
            .collect::<Vec<_>>()
    };
    assert_eq!(seconds(&pool), [seconds(&alone[0])[0] + seconds(&alone[1])[0]]);
    for line in ["devices", "top --once"] {
        assert!(
            [&first, &second].iter().all(|node| cli(line).unwrap().contains(node.address())),
            "{line}"
        );
    }
    for line in ["admin end 1", "mem", "mem delete weights"] {
        assert!(cli(line).unwrap_err().contains("is a pool; name one of"), "{line}");
    }

    let lost = second.address().to_owned();
    drop(second);
    assert!(cli("usage").unwrap_err().contains(&lost), "a part of the sum passed for the whole");
    assert!(cli(&format!("job show {elsewhere}")).unwrap_err().contains(&lost));
    assert!(cli(&format!("job delete {here}")).is_ok() && cli("demo").is_ok());
    drop(first);
    assert!(cli("devices").unwrap_err().contains("cannot connect"));
}

/// A folder with a job file, and the flag that names these nodes.
fn shell_for(nodes: &[&Server]) -> (Shell, String) {
    let shell = Shell::new();
    let job =
        "buffers.x = { type = 'f32', shape = [1] }\nsteps = [{ op = 'scal', alpha = 2, x = 'x' }]";
    shell.file("job.toml", job).file("x", "3\n4\n");
    (shell, format!("--server {}", urls(nodes)))
}

#[test]
fn every_command_that_leaves_out_a_dead_node_names_it() {
    let [live, dying] = [100, 100].map(node);
    let (shell, pool) = shell_for(&[&live, &dying]);
    let run = |line: &str| shell.ok_with_warnings(&format!("{line} {pool}"));
    let lines = ["devices", "devices --json", "job list", "blas nrm2 x --device cpu"];
    for line in lines {
        assert_eq!(run(line).1, "", "{line}");
    }
    assert!(run("devices --properties").0.contains(&format!("{}/0", dying.address())));
    let (kept, warnings) = run("job submit job.toml --idempotency-key first");
    assert_eq!(warnings, "");
    let has_it = |node: &Server| node.command(&format!("job show {kept}")).is_ok();
    let (live, dying) = if has_it(&live) { (live, dying) } else { (dying, live) };

    let left_out = format!("{} is left out", dying.url);
    drop(dying);
    for line in lines {
        let warnings = run(line).1;
        assert_eq!(warnings.matches(&left_out).count(), 1, "{line}: {warnings}");
    }
    let screen = run("top --once").0;
    assert!(screen.contains(&left_out), "{screen}");
    assert!(screen.contains(&format!("== {} DEVICE", live.url)), "{screen}");

    for (key, may_be_duplicate) in
        [("", false), (" --idempotency-key first", false), (" --idempotency-key second", true)]
    {
        let warnings = run(&format!("job submit job.toml{key}")).1;
        assert!(warnings.contains(&left_out), "{warnings}");
        assert_eq!(warnings.contains("may be a duplicate"), may_be_duplicate, "{key}: {warnings}");
    }
}

#[test]
fn a_client_reports_each_node_that_it_leaves_out() {
    let [live, dead, also_dead] = [100, 100, 100].map(node);
    let (report, reports) = std::sync::mpsc::channel();
    let pool = ok(Client::connect(&urls(&[&dead, &live, &also_dead])))
        .on_absent_node(move |node| report.send(node.url().to_owned()).unwrap());
    assert_eq!(ok(pool.nodes()).len(), 3);
    assert_eq!(reports.try_iter().count(), 0);

    let gone = [dead, also_dead].map(|node| node.url.clone());
    assert_eq!(ok(pool.devices()).devices.len(), 1);
    assert_eq!(Vec::from_iter(reports.try_iter()), gone);
    assert!(is_on(&ok(pool.context(Device::Best)), &live));
    assert_eq!(Vec::from_iter(reports.try_iter()), gone);
}

#[test]
fn a_pools_listing_says_when_there_are_more_jobs() {
    let nodes = [100, 100].map(node);
    let (shell, pool) = shell_for(&nodes.each_ref());
    let list = |options: &str| {
        let (printed, warnings) = shell.ok_with_warnings(&format!("job list {options} {pool}"));
        (printed.matches("anonymous").count(), warnings.contains("there are more"))
    };
    let submit_to = |node: &Server| shell.ok(&format!("job submit job.toml --server {}", node.url));
    submit_to(&nodes[0]);
    submit_to(&nodes[0]);
    assert_eq!(list("--limit 1"), (1, true), "one node has more");
    submit_to(&nodes[1]);
    assert_eq!(list("--limit 2"), (2, true), "only both together have more");
    assert_eq!(list("--limit 2 --json"), (2, true));
    assert_eq!(list("--limit 3"), (3, false));
}

#[test]
#[ignore = "needs root, for a hosts file of its own"]
fn a_name_with_several_addresses_is_a_pool_and_its_certificate_is_checked() {
    let files = tempfile::tempdir().unwrap();
    let made = rcgen::generate_simple_self_signed(
        ["gpus.test", "first.test", "second.test"].map(String::from),
    )
    .unwrap();
    for (name, text) in [
        ("server.pem", made.cert.pem()),
        ("server.key", made.signing_key.serialize_pem()),
        (
            "remgpu.toml",
            "devices = ['cpu']\n[tls]\ncertificate = 'server.pem'\nkey = 'server.key'".into(),
        ),
        (
            "hosts",
            "127.0.0.2 gpus.test first.test other.test\n127.0.0.3 gpus.test second.test\n127.0.0.4 gpus.test\n".into(),
        ),
        ("x.txt", "2\n".repeat(1 << 20)),
    ] {
        fs::write(files.path().join(name), text).unwrap();
    }
    let config = files.path().join("remgpu.toml");
    let start = |address: &str| {
        Server::start_with(&["--config", config.to_str().unwrap(), "--listen", address])
    };
    let first = start("127.0.0.2:0");
    let port = first.address().rsplit(':').next().unwrap();
    let second = start(&format!("127.0.0.3:{port}"));
    let cli = |host: &str, line: &str| {
        let script = format!(
            "mount --bind hosts /etc/hosts && exec \"$0\" --ca-file server.pem --server https://{host}:{port} {line}"
        );
        output_of(
            Command::new("unshare")
                .args(["--mount", "sh", "-c", &script])
                .arg(built("remgpu"))
                .env("RESOLV_MULTI", "on")
                .current_dir(&files),
        )
    };
    let listing = cli("gpus.test", "devices").unwrap();
    assert!(listing.contains(first.address()) && listing.contains(second.address()), "{listing}");
    assert!(cli("other.test", "devices").unwrap_err().contains("certificate"));
    // Its transfers have connections of their own, which must reach the context's node.
    for (node, other) in [(&first, "second.test"), (&second, "first.test")] {
        cli(other, "admin drain 0").unwrap();
        assert_eq!(cli("gpus.test", "blas nrm2 x.txt").unwrap().trim(), "2048");
        eventually("the node that is left has the context", || {
            node.logs().iter().any(|line| line["message"] == "context opened")
        });
        cli(other, "admin undrain 0").unwrap();
    }
}
