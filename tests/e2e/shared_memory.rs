//! Memory passed over the Unix socket.

use std::io::{BufRead, BufReader, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use remgpu_client::proto::v1;
use remgpu_client::{Client, Context, Credentials, ErrorReason};
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, ftruncate, memfd_create};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use serde_json::json;

use crate::support::{
    Raw, Server, Teams, eventually, gpu, ok, options, random_bytes, reason_of, rejection, token_of,
};

const FIXED: SealFlags = SealFlags::SHRINK.union(SealFlags::GROW);

fn on_socket(quota: &str) -> (Teams, Context) {
    let teams = Teams::start(&format!(
        "unix_socket = 'socket'\n[tenants.a]\nquota.pinned_memory = '{quota}'"
    ));
    let url = format!("unix://{}", teams.server.path("socket").display());
    let gpu = ok(ok(Client::connect_with(&url, &Credentials::default().token(token_of("a"))))
        .context(options()));
    (teams, gpu)
}

#[test]
fn data_goes_both_ways_and_counts_as_pinned_memory() {
    let ((teams, gpu), sent) = (on_socket("8 MiB"), random_bytes(5 << 20, 1));
    let (mut shared, mut buffer) =
        (ok(gpu.shared_memory::<u8>(sent.len())), ok(gpu.zeros::<u8>(sent.len() - 3)));
    assert_eq!(teams.used("a", "pinned_memory"), 5 << 20);
    assert_eq!(rejection(gpu.shared_memory::<u8>(4 << 20)), ErrorReason::QuotaExceeded);

    shared.copy_from_slice(&sent);
    ok(gpu.write_shared(&mut buffer, &shared, 3));
    assert!(ok(gpu.download(&buffer)) == sent[3..]);
    ok(gpu.read_shared(&buffer, &mut shared, 1));
    assert!(shared[0] == sent[0] && shared[1..sent.len() - 2] == sent[3..]);
    assert_eq!(rejection(gpu.read_shared(&buffer, &mut shared, 4)), ErrorReason::OutOfBounds);
    assert_eq!(shared.len(), sent.len());

    drop(shared);
    ok(gpu.synchronize());
    assert_eq!(teams.used("a", "pinned_memory"), 0, "a client's memory was cached");
    assert!(ok(gpu.shared_memory::<f64>(0)).is_empty());
}

#[test]
fn it_needs_the_unix_socket() {
    assert_eq!(rejection(gpu().shared_memory::<u8>(1)), ErrorReason::Unsupported);
}

fn memfd(bytes: u64, seals: SealFlags) -> OwnedFd {
    let file = memfd_create("test", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING).unwrap();
    ftruncate(&file, bytes).and(fcntl_add_seals(&file, seals)).unwrap();
    file
}

/// The server's answer, and the connection.
fn pass(server: &Server, files: &[BorrowedFd<'_>]) -> (String, UnixStream) {
    let (socket, mut line) = (UnixStream::connect(server.path("socket")).unwrap(), String::new());
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(files));
    sendmsg(&socket, &[IoSlice::new(b"REMGPUFD")], &mut control, SendFlags::empty()).unwrap();
    BufReader::new(&socket).read_line(&mut line).unwrap();
    (line.trim().into(), socket)
}

async fn import(raw: &Raw, receipt: &str, bytes: u64) -> Result<u64, tonic::Status> {
    let request: v1::ImportMemoryRequest =
        raw.request(json!({"receipt": receipt, "type": "DATA_TYPE_UINT8", "shape": [bytes]}));
    Ok(raw.memory().import_memory(request).await?.into_inner().buffer.unwrap().handle)
}

fn mappings(server: &Server) -> usize {
    std::fs::read_to_string(format!("/proc/{}/maps", server.pid()))
        .unwrap()
        .matches("memfd:test")
        .count()
}

#[tokio::test]
async fn only_a_sealed_memfd_of_the_right_size_is_taken() {
    let server = Server::start_with(&["--unix-socket", "socket"]);
    let raw = Raw::open_at(&server.url, None).await;
    assert!(pass(&server, &[]).0.starts_with("error: "));
    for (file, cause) in [
        (memfd(4096, SealFlags::GROW), "sealed against shrinking"),
        (tempfile::tempfile().unwrap().into(), "sealed against shrinking"),
        (memfd(4096, SealFlags::SHRINK), "and growing"),
        (memfd(3 << 20, FIXED), "has 3145728 bytes"),
        (memfd(4095, FIXED), "has 4095 bytes"),
        (memfd(4096, FIXED | SealFlags::WRITE), "not permitted"),
    ] {
        let (receipt, _open) = pass(&server, &[file.as_fd()]);
        let refusal = import(&raw, &receipt, 4096).await;
        assert!(
            refusal.as_ref().is_err_and(|status| status.message().contains(cause)),
            "{refusal:?}"
        );
        assert_eq!(reason_of(refusal), ErrorReason::InvalidValue);
    }
    let (receipt, _open) = pass(&server, &[memfd(4096, FIXED).as_fd()]);
    let buffer = import(&raw, &receipt, 4096).await.unwrap();
    assert_eq!(reason_of(import(&raw, &receipt, 4096).await), ErrorReason::InvalidValue);
    let publish: v1::PublishBufferRequest = raw.request(json!({"buffer": buffer, "name": "live"}));
    assert_eq!(reason_of(raw.memory().publish_buffer(publish).await), ErrorReason::InvalidValue);
}

#[tokio::test]
async fn a_client_that_leaves_in_the_middle_of_a_copy_harms_nobody() {
    const BYTES: u64 = 128 << 20;
    let server = Server::start_with(&["--unix-socket", "socket"]);
    let (raw, file) = (Raw::open_at(&server.url, Some(3.0)).await, memfd(BYTES, FIXED));
    let (receipt, socket) = pass(&server, &[file.as_fd()]);
    let shared = import(&raw, &receipt, BYTES).await.unwrap();
    let buffer = raw.allocate(json!({"type": "DATA_TYPE_UINT8", "shape": [BYTES]})).await;
    assert_eq!(mappings(&server), 1);
    let copy: v1::CopyBufferRequest =
        raw.request(json!({"source": {"buffer": buffer}, "destination": {"buffer": shared}}));
    let _ =
        tokio::time::timeout(std::time::Duration::from_millis(1), raw.memory().copy_buffer(copy))
            .await;
    // It cannot cut the memory off, and giving the pages back leaves the mapping whole.
    assert!(ftruncate(&file, 0).is_err());
    let _ = rustix::fs::fallocate(
        &file,
        rustix::fs::FallocateFlags::PUNCH_HOLE | rustix::fs::FallocateFlags::KEEP_SIZE,
        0,
        BYTES,
    );
    drop((file, socket, raw));

    eventually("the server lets the memory go", || mappings(&server) == 0);
    let other = Raw::open_at(&server.url, None).await;
    assert_eq!(
        other
            .read(other.allocate(json!({"type": "DATA_TYPE_FLOAT32", "values": [3]})).await)
            .await
            .unwrap(),
        [3.0]
    );
}
