//! Batches that no library would send. They end their sender's context, and harm nobody else.

use remgpu_client::proto::v1;
use remgpu_client::{Backend, Blocking, ErrorReason, raw};
use remgpu_cuda_calls::wire::{self, Answer, Argument, Awaited, Call, Record, Rows};

use crate::hosts::stub_cuda::{StubHost, card, client, offers, on_card};
use crate::support::{Server, ok, rejection};

fn isolated(
    server: &Server,
    backend: Backend,
    variable: Option<&str>,
) -> remgpu_client::Result<raw::Context> {
    let by = Some(v1::device_selector::By::Backend(backend.into()));
    let request = v1::OpenContextRequest {
        device: Some(v1::DeviceSelector { by }),
        isolated: true,
        worker_environment: variable.map(|name| (name.into(), "1".into())).into_iter().collect(),
        ..Default::default()
    };
    raw::Context::open(&client(server), request).wait()
}

fn start(encoding: u32) -> v1::StartCudaRequest {
    v1::StartCudaRequest { encoding, ..Default::default() }
}

fn guest(server: &Server) -> raw::Context {
    let context = isolated(server, Backend::Cuda, None).unwrap();
    ok(context.call(start(1)));
    context
}

fn batch(number: u64, calls: Vec<u8>) -> v1::RunCudaRequest {
    v1::RunCudaRequest { batch: number, calls, answer_bytes: 1000, ..Default::default() }
}

fn encoded(record: &Record<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    wire::encode(record, &mut bytes);
    bytes
}

fn call(function: &str, arguments: Vec<Argument>) -> Vec<u8> {
    encoded(&Record::Call(Call { function, arguments, stream: None, is_answered: true }))
}

#[test]
fn a_bad_batch_ends_its_own_context_with_the_cause() {
    let host = StubHost::new();
    let server = host.serve(&[]);
    let neighbour = guest(&server);
    let shared = ok(client(&server).context(on_card()));
    let kept = ok(shared.upload(&[1u32, 2, 3]));
    let rows = |width| Rows { stream: 0, address: 8, pitch: 0, width, count: 1 };
    let cases = [
        (batch(1, vec![0xff; 9]), "cannot be read"),
        (batch(2, Vec::new()), "batch 1 is missing"),
        (batch(1, call("cuMemAlloc_v2", Vec::new())), "not a function that is served"),
        (batch(1, call("cuDriverGetVersion", Vec::new())), "does not take 0 arguments"),
        (batch(1, encoded(&Record::Upload(rows(9), &[0]))), "has 1 bytes"),
        (batch(1, encoded(&Record::Download(rows(u32::MAX)))), "a copy of 1 rows"),
        (
            batch(1, call("cuDriverGetVersion", vec![Argument::Output(vec![0; 5000])])),
            "has no room",
        ),
        // Nothing can check an address, so the worker follows it.
        (batch(1, call("cuDriverGetVersion", vec![Argument::Value(8)])), "worker has died"),
    ];
    for (number, (bad, cause)) in (1..).zip(cases) {
        let error = guest(&server).call(bad).wait().unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        let answer =
            ok(neighbour.call(batch(number, encoded(&Record::Wait(Awaited::Device))))).answer;
        assert_eq!(wire::decode::<Answer>(&mut &answer[..]).unwrap().outcomes[0].status, 0);
    }
    assert_eq!(ok(shared.download(&kept)), [1, 2, 3]);
}

#[test]
fn a_guest_needs_a_cuda_worker_and_an_encoding_that_is_known() {
    let host = StubHost::new().with_cudnn();
    let server = host.serve(&[]);
    for capability in ["cuda.calls", "cuda.cublas.13", "cuda.cudnn.9"] {
        assert!(offers(&card(&server), capability), "{capability}");
    }
    let on_cpu = isolated(&server, Backend::Cpu, None).unwrap();
    assert_eq!(rejection(on_cpu.call(start(1))), ErrorReason::Unsupported);
    let refusal = isolated(&server, Backend::Cuda, Some("LD_PRELOAD")).unwrap_err();
    assert!(refusal.to_string().contains("but not LD_PRELOAD"), "{refusal}");

    let context = isolated(&server, Backend::Cuda, Some("NVIDIA_TF32_OVERRIDE")).unwrap();
    let worker = server.nth_worker(1);
    let variables = std::fs::read_to_string(format!("/proc/{worker}/environ")).unwrap();
    assert!(variables.contains("NVIDIA_TF32_OVERRIDE=1"));
    assert_eq!(rejection(context.call(batch(1, Vec::new()))), ErrorReason::InvalidValue);
    assert_eq!(rejection(context.call(start(wire::ENCODING + 1))), ErrorReason::Unsupported);
    assert!(ok(context.call(start(1))).libraries.contains(&"libcudnn.so.9".into()));
    assert_eq!(rejection(context.call(start(1))), ErrorReason::InvalidValue);
    let huge = v1::SendCudaModuleRequest { size_bytes: 2 << 30, ..Default::default() };
    assert_eq!(rejection(context.call(huge)), ErrorReason::LimitExceeded);
}
