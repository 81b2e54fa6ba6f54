//! Inputs of the kinds that the targets in `fuzz/` have failed on.

use remgpu_client::proto::v1;
use serde_json::json;

use crate::files::npy_with_header;
use crate::support::{Raw, Shell};

fn npy(header: &str) -> Vec<u8> {
    npy_with_header(header, &[])
}

#[test]
fn a_nested_npy_header_is_refused_at_once() {
    let shell = Shell::new();
    for nesting in ["[".repeat(60), "{".repeat(60), "(')', ".repeat(60), "(".repeat(60_000)] {
        shell.file("x", npy(&format!("{{'shape': {nesting}")));
        shell.fails("blas copy x", "header is damaged");
    }
    shell.file("x", npy(&format!("{{'descr': {}", "[('a', ".repeat(60))));
    shell.fails("blas copy x", "it holds records");
}

#[test]
fn an_npy_header_gets_no_more_memory_than_its_file_has_bytes() {
    let shell = Shell::new();
    shell.file("x", b"\x93NUMPY\x02\0\xff\xff\xff\xff{'descr': '<f4'");
    // Without a limit the 4 GiB would be granted, and never touched.
    let output = std::process::Command::new("sh")
        .args(["-c", "ulimit -v 3000000 && exec \"$0\" blas copy \"$1\""])
        .arg(crate::support::remgpu().get_program())
        .arg(shell.path("x"))
        .env("REMGPU_SERVER", crate::support::shared_url())
        .output()
        .unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(message.contains("header is damaged"), "{message}");
}

#[test]
fn row_labels_never_take_a_table_s_only_column() {
    let shell = Shell::new();
    shell.file("v", "3\n").file("a", "#\n1\n2\n");
    assert_eq!(shell.ok("blas gemv a v"), "3 6");
    shell.file("a", ",b\n1,\n2,\n").fails("blas gemv a v", "no numbers besides its row labels");
}

#[test]
fn repeats_cannot_make_a_job_larger_than_a_message() {
    let (shell, step) = (Shell::new(), "{ op = 'scal', alpha = 2, x = 'x', repeat = 100000 },");
    let steps = step.repeat(3);
    for steps in [format!("{{ steps = [{steps}] }}"), steps] {
        let job = format!("buffers.x = {{ type = 'f32', shape = [1] }}\nsteps = [{steps}]");
        shell.file("job.toml", job).fails("job submit job.toml", "the job's commands take");
    }
}

#[tokio::test]
async fn a_skipped_transfer_is_answered_once() {
    let raw = Raw::open().await;
    let buffer = raw.allocate(json!({"type": "DATA_TYPE_FLOAT32", "shape": [4]})).await;
    let begin = |direction| json!({"range": {"buffer": buffer}, "direction": direction});
    let request: v1::ExecuteRequest = Raw::message(json!({
        "attach": {"context": raw.id, "epoch": 1},
        "commands": [
            {"sequence": 1, "scal": {}},
            {"sequence": 2, "begin_transfer": begin("DIRECTION_UPLOAD")},
            {"sequence": 3, "begin_transfer": begin("DIRECTION_DOWNLOAD")},
        ],
    }));
    let stream = raw.contexts().execute(tokio_stream::once(request)).await;
    let (mut responses, mut answered) = (stream.unwrap().into_inner(), Vec::new());
    while let Some(response) = responses.message().await.unwrap() {
        answered.extend(response.replies.iter().map(|reply| reply.sequence));
    }
    assert_eq!(answered, [1, 2, 3]);
}
