//! Buffers that outlive their creator under a name.

use std::time::Duration;

use remgpu_client::proto::v1;
use remgpu_client::{Context, ErrorReason};
use serde_json::json;

use crate::support::{
    Raw, Server, Shell, context_at, device_name, eventually, gpu, ok, reason_of, rejection,
};

const HOUR: Duration = Duration::from_secs(3600);

fn charged(gpu: &Context) -> [u64; 2] {
    let info = ok(gpu.memory_info());
    [info.context.unwrap().alloc_bytes(), info.tenant.unwrap().alloc_bytes()]
}

#[test]
fn it_is_charged_once_and_lives_until_its_last_use() {
    let server = Server::start();
    let [creator, first, second] = [(); 3].map(|()| context_at(&server.url));
    let mut matrix = ok(creator.zeros_shaped::<f32>(&[32, 32]));
    ok(creator.fill(&mut matrix, 2.0));
    assert!(ok(creator.publish(&matrix, "m", HOUR)));
    assert_eq!(charged(&creator), [0, 4096]);
    ok(creator.close());

    let (a, b) = (ok(first.attach::<f32>("m")), ok(second.attach::<f32>("m")));
    assert_eq!(
        (a.shape(), ok(first.dot(&a, &a)), charged(&first)),
        (&[32, 32][..], 4096.0, [0, 4096])
    );
    assert_eq!(rejection(first.attach::<f64>("m")), ErrorReason::TypeMismatch);
    ok(first.delete_published("m"));
    assert_eq!(rejection(first.attach::<f32>("m")), ErrorReason::UnknownName);
    assert_eq!(rejection(first.delete_published("m")), ErrorReason::UnknownName);
    ok(first.close());
    assert_eq!(ok(second.asum(&b)), 2048.0);
    drop(b);
    assert_eq!(charged(&second), [0, 0]);
}

#[test]
fn nobody_can_write_it_or_see_past_it() {
    let (creator, other) = (gpu(), gpu());
    let whole = ok(creator.upload(&vec![1.0f32; 1 << 19]));
    assert!(ok(creator.publish(&ok(creator.alias::<f32>(&whole, 4, &[400_000])), "part", HOUR)));
    let part = ok(other.attach::<f32>("part"));
    assert_eq!(rejection(other.alias::<f32>(&part, 0, &[400_001])), ErrorReason::OutOfBounds);

    for (gpu, buffer) in [(&creator, &whole), (&other, &part)] {
        let (all, one, own) = (buffer.view(), buffer.slice(..1), ok(gpu.upload(&[5.0f32])));
        let writes: [&dyn Fn(); 6] = [
            &|| ok(gpu.scal(2.0, all.writable())),
            &|| ok(gpu.axpy(2.0, all, all.writable())),
            &|| ok(gpu.fill(one.writable(), 5.0)),
            &|| ok(gpu.write(one.writable(), &[5.0])),
            &|| ok(gpu.copy_buffer(&own, one.writable())),
            &|| ok(gpu.nrm2_into(&own, buffer.at(0))),
        ];
        for write in writes {
            write();
            assert_eq!(rejection(gpu.synchronize()), ErrorReason::ReadOnly);
        }
        assert_eq!(
            rejection(gpu.write(all.writable(), &vec![5.0; all.len()])),
            ErrorReason::ReadOnly
        );
    }
    assert_eq!(ok(other.asum(&part)), 400_000.0);
}

#[test]
fn of_many_creators_one_wins() {
    let race = |value: u8| {
        let gpu = gpu();
        let mut own = ok(gpu.upload(&[value]));
        let created = ok(gpu.publish(&own, "race", HOUR));
        if !created {
            ok(gpu.fill(&mut own, 0));
        }
        (created.then_some(value), ok(gpu.download(&ok(gpu.attach::<u8>("race"))))[0])
    };
    let results: Vec<_> = (1..=8).map(|value| std::thread::spawn(move || race(value))).collect();
    let results: Vec<_> = results.into_iter().map(|thread| thread.join().unwrap()).collect();
    let winners: Vec<_> = results.iter().filter_map(|(won, _)| *won).collect();
    assert!(
        winners.len() == 1 && results.iter().all(|(_, seen)| *seen == winners[0]),
        "{results:?}"
    );
}

#[test]
fn retention_ends() {
    let server = Server::start();
    let gpu = context_at(&server.url);
    assert!(ok(gpu.publish(&ok(gpu.upload(&[1u8])), "brief", Duration::from_millis(200))));
    eventually("it is freed", || charged(&gpu) == [0, 0]);
    assert_eq!(rejection(gpu.attach::<u8>("brief")), ErrorReason::UnknownName);
}

#[tokio::test]
async fn a_buffer_still_being_written_is_refused() {
    let raw = Raw::open().await;
    let buffer = raw.allocate(json!({"type": "DATA_TYPE_UINT8", "shape": [3]})).await;
    raw.contexts()
        .create_queue(raw.request::<v1::CreateQueueRequest>(json!({"handle": 1})))
        .await
        .unwrap();
    let begin = json!({"queue": 1, "range": {"buffer": buffer}, "direction": "DIRECTION_UPLOAD"});
    raw.memory().begin_transfer(raw.request::<v1::BeginTransferRequest>(begin)).await.unwrap();
    for (name, reason) in [
        ("busy", ErrorReason::BufferBusy),
        ("", ErrorReason::MissingField),
        ("a\nb", ErrorReason::InvalidValue),
    ] {
        let request: v1::PublishBufferRequest =
            raw.request(json!({"buffer": buffer, "name": name}));
        assert_eq!(reason_of(raw.memory().publish_buffer(request).await), reason);
    }
}

#[test]
fn the_command_line_publishes_and_deletes() {
    let (shell, gpu, on) = (Shell::new(), gpu(), format!("--device {}", device_name()));
    shell.file("x", "1\n2\n").ok(&format!("mem publish from-file x --dtype float32 {on}"));
    shell.fails(&format!("mem publish from-file x {on}"), "already published");
    assert_eq!(ok(gpu.download(&ok(gpu.attach::<f32>("from-file")))), [1.0, 2.0]);
    assert!(shell.ok("mem").contains("from-file"));
    shell.ok(&format!("mem delete from-file {on}"));
    shell.fails(&format!("mem delete from-file {on}"), "nothing is published");
}
