//! Each mistake gets its own reason, changes nothing, and leaves the server serving.

use remgpu_client::proto::v1;
use remgpu_client::{Backend, Client, Device, ErrorReason::*};
use serde_json::json;

use crate::support::{Raw, gpu, ok, options, reason_of, rejection, shared_url};

/// Sends each request, and expects the reason beside it.
macro_rules! refuses {
    ($raw:ident.$service:ident.$method:ident($request:ident): $($reason:ident $json:tt)*) => {$(
        let request: v1::$request = $raw.request(json!($json));
        assert_eq!(reason_of($raw.$service().$method(request).await), $reason, "{}", stringify!($json));
    )*};
}

/// Buffers 1 and 2 hold four float32, 3 four float64, 4 four int32, 5 two complex64; 6 is freed.
async fn furnished() -> Raw {
    let raw = Raw::open().await;
    for (handle, name) in
        (1..).zip(["FLOAT32", "FLOAT32", "FLOAT64", "INT32", "COMPLEX64", "FLOAT32"])
    {
        raw.allocate(
            json!({"handle": handle, "type": format!("DATA_TYPE_{name}"), "values": [1, 2, 3, 4]}),
        )
        .await;
    }
    raw.memory().free(raw.request::<v1::FreeRequest>(json!({"buffer": 6}))).await.unwrap();
    raw
}

async fn assert_unchanged(raw: &Raw) {
    for handle in 1..=5 {
        assert_eq!(raw.read(handle).await.unwrap(), [1.0, 2.0, 3.0, 4.0]);
    }
}

#[tokio::test]
async fn blas_operands() {
    let (raw, most) = (furnished().await, u64::MAX.to_string());
    let (x, y, two) = (json!({"buffer": 1}), json!({"buffer": 2}), json!({"real": 2}));
    refuses!(raw.blas.axpy(AxpyRequest):
        MissingField {"x": x, "y": y}
        MissingField {"alpha": {}, "x": x, "y": y}
        MissingField {"alpha": two, "x": x}
        MissingField {"alpha": two, "x": x, "y": {}}
        MissingField {"alpha": two, "x": {"buffer": 1, "stride": 0}, "y": {"buffer": 2, "stride": 0}}
        InvalidValue {"alpha": {"real": 1, "device": x}, "x": x, "y": y}
        InvalidValue {"alpha": {"real": 1e300}, "x": x, "y": y}
        UnknownHandle {"alpha": two, "x": {"buffer": 99}, "y": y}
        UnknownHandle {"alpha": two, "x": x, "y": y, "queue": 99}
        FreedHandle {"alpha": two, "x": {"buffer": 6}, "y": y}
        TypeMismatch {"alpha": two, "x": x, "y": {"buffer": 3}}
        TypeMismatch {"alpha": two, "x": {"buffer": 4}, "y": {"buffer": 4}}
        TypeMismatch {"alpha": {"real": 1, "imag": 1}, "x": x, "y": y}
        TypeMismatch {"alpha": {"device": {"buffer": 3}}, "x": x, "y": y}
        LengthMismatch {"alpha": two, "x": x, "y": {"buffer": 2, "offset": 1}}
        OutOfBounds {"alpha": two, "x": x, "y": y, "n": 5}
        OutOfBounds {"alpha": two, "x": x, "y": {"buffer": 2, "stride": -2}, "n": 3}
        OutOfBounds {"alpha": two, "x": x, "y": {"buffer": 2, "offset": 5}, "n": 0}
        OutOfBounds {"alpha": {"device": {"buffer": 1, "offset": 4}}, "x": x, "y": y}
        SizeOverflow {"alpha": two, "x": x, "y": y, "n": most}
        SizeOverflow {"alpha": two, "x": {"buffer": 1, "offset": most}, "y": y, "n": 2}
        SizeOverflow {"alpha": two, "x": {"buffer": 1, "stride": i64::MIN.to_string()}, "y": y, "n": 3}
        Overlap {"alpha": two, "x": x, "y": {"buffer": 1, "offset": 1}, "n": 3}
        Overlap {"alpha": two, "x": x, "y": {"buffer": 1, "stride": -1}}
        Overlap {"alpha": {"device": {"buffer": 2, "offset": 3}}, "x": x, "y": y}
        LimitExceeded {"alpha": two, "x": {"buffer": 1, "stride": 0}, "y": {"buffer": 2, "stride": 0}, "n": 2_000_000}
    );
    refuses!(raw.blas.dot(DotRequest):
        Overlap {"x": x, "y": y, "result": y}
        TypeMismatch {"x": x, "y": y, "result": {"buffer": 3}}
        LimitExceeded {"x": {"buffer": 1, "stride": 0}, "y": {"buffer": 1, "stride": 0}, "n": 2_000_000}
    );
    refuses!(raw.blas.iamax(IamaxRequest): TypeMismatch {"x": x, "result": {"buffer": 4}});
    refuses!(raw.blas.rot(RotRequest):
        Overlap {"x": x, "y": x, "c": two, "s": two}
        InvalidValue {"x": x, "y": y, "n": 1, "c": two, "s": {"device": {"buffer": 1, "offset": 2}}}
    );
    refuses!(raw.blas.rotm(RotmRequest):
        MissingField {"x": x, "y": y}
        InvalidValue {"x": x, "y": y, "param": [0, 1]}
        InvalidValue {"x": x, "y": y, "param": [7, 1, 1, 1, 1]}
        TypeMismatch {"x": {"buffer": 5}, "y": {"buffer": 5}, "param": [0, 1, 1, 1, 1]}
        OutOfBounds {"x": x, "y": {"buffer": 1, "offset": 1}, "n": 1, "device_param": y}
    );
    refuses!(raw.blas.rotg(RotgRequest):
        MissingField {}
        MissingField {"literal": {"a": two, "b": two}}
        Overlap {"device": {"a": x, "b": y, "c": x, "s": y}}
    );
    assert_unchanged(&raw).await;
}

#[tokio::test]
async fn memory_operands() {
    let (raw, float) = (furnished().await, "DATA_TYPE_FLOAT32");
    refuses!(raw.memory.allocate(AllocateRequest):
        MissingField {"shape": [1]}
        MissingField {"type": float}
        InvalidValue {"type": 999, "shape": [1]}
        InvalidValue {"type": float, "shape": [1, 1, 1, 1, 1]}
        InvalidValue {"type": float, "values": [1], "data": "AAAAAA=="}
        InvalidValue {"type": "DATA_TYPE_INT8", "values": [128]}
        InvalidValue {"type": "DATA_TYPE_INT32", "values": [0.5]}
        InvalidValue {"type": float, "shape": [1], "handle": 1u64 << 48}
        HandleInUse {"type": float, "shape": [1], "handle": 1}
        LengthMismatch {"type": float, "shape": [3], "values": [1]}
        LengthMismatch {"type": float, "data": "AAAA"}
        LengthMismatch {"type": "DATA_TYPE_COMPLEX64", "values": [1]}
        OutOfMemory {"type": float, "shape": [1_000_000_000, 1_000_000_000]}
        OutOfMemory {"type": "DATA_TYPE_COMPLEX128", "shape": [1u64 << 31, 1u64 << 31]}
        SizeOverflow {"type": float, "shape": [1u64 << 32, 1u64 << 32]}
        LimitExceeded {"type": float, "values": vec![0; 140_000]}
    );
    refuses!(raw.memory.free(FreeRequest): FreedHandle {"buffer": 6} UnknownHandle {"buffer": 7} MissingField {});
    refuses!(raw.memory.write(WriteRequest): OutOfBounds {"buffer": 1, "offset": 3, "values": [9, 9]});
    refuses!(raw.memory.read(ReadRequest): OutOfBounds {"buffer": 1, "offset": 5} OutOfBounds {"buffer": 1, "count": 5});
    refuses!(raw.memory.fill(FillRequest):
        MissingField {"range": {"buffer": 1}}
        LengthMismatch {"range": {"buffer": 1}, "data": "AA=="}
    );
    refuses!(raw.memory.copy_buffer(CopyBufferRequest):
        Overlap {"source": {"buffer": 1, "count": 2}, "destination": {"buffer": 1, "offset": 1}}
        TypeMismatch {"source": {"buffer": 1}, "destination": {"buffer": 4}}
        OutOfBounds {"source": {"buffer": 1}, "destination": {"buffer": 2, "offset": 1}}
    );
    refuses!(raw.contexts.release_queue(ReleaseQueueRequest): InvalidValue {});
    let large = raw.allocate(json!({"type": "DATA_TYPE_INT8", "shape": [200_000]})).await;
    assert_eq!(reason_of(raw.read(large).await), LimitExceeded);
    assert_unchanged(&raw).await;
}

#[tokio::test]
async fn a_handle_works_only_in_its_own_context() {
    let (first, second, buffer) =
        (Raw::open().await, Raw::open().await, json!({"type": "DATA_TYPE_FLOAT32", "values": [1]}));
    let (foreign, _own) = (first.allocate(buffer.clone()).await, second.allocate(buffer).await);
    assert_eq!(reason_of(second.read(foreign).await), UnknownHandle);
}

#[test]
fn the_client_names_mistakes() {
    let (client, gpu, other) = (ok(Client::connect(shared_url())), gpu(), gpu());
    let (x, y) = (ok(gpu.zeros::<f32>(3)), ok(other.zeros::<f32>(3)));
    assert_eq!(rejection(gpu.dot(&x, &y)), UnknownHandle);
    assert_eq!(rejection(gpu.dot(&x, x.slice(1..))), LengthMismatch);
    assert_eq!(rejection(gpu.download(x.view().step_by(2))), InvalidValue);
    assert_eq!(rejection(client.context(Device::Index(99))), UnknownDevice);
    assert_eq!(rejection(client.context(Device::First(Backend::Unspecified))), UnknownDevice);
    assert_eq!(rejection(client.context(options().require("teleportation"))), Unsupported);
    assert_eq!(rejection(client.context(options().lease(std::time::Duration::ZERO))), InvalidValue);
    let vendor_on_cpu = remgpu_client::ContextOptions::new(Device::First(Backend::Cpu))
        .blas(v1::BlasImplementation::Vendor);
    assert_eq!(rejection(client.context(vendor_on_cpu)), Unsupported);
    ok(client.context(options().require("execute").require("blas.level1")));
}
