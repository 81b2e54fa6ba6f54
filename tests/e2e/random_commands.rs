//! Every command, with fields filled from the schema by values chosen to hit edges.

use std::collections::HashSet;

use fastrand::Rng;
use prost_reflect::{DescriptorPool, DynamicMessage, Kind, MessageDescriptor, Value};
use remgpu_client::proto::v1::{self, graph_service_client::GraphServiceClient, reply};
use serde_json::json;

use crate::support::{Raw, Server};

const BUFFERS: u64 = 6;

fn value(name: &str, kind: &Kind, rng: &mut Rng) -> Value {
    let large = [1 << 20, 1 << 32, 1 << 62, i64::MAX.cast_unsigned(), 1 << 63, u64::MAX];
    let whole = if rng.u8(..8) == 0 { large[rng.usize(..large.len())] } else { rng.u64(..4) };
    match kind {
        Kind::Uint64 if ["buffer", "handle", "event", "graph"].contains(&name) => {
            Value::U64(rng.u64(1..=BUFFERS + 2))
        }
        Kind::Uint64 if name == "max_iterations" => Value::U64(rng.u64(..4)),
        Kind::Uint64 => Value::U64(whole),
        Kind::Uint32 => Value::U32(whole.try_into().unwrap_or(u32::MAX)),
        Kind::Sint64 => Value::I64(whole.cast_signed().wrapping_sub(1)),
        Kind::Sint32 => Value::I32([-1, 0, 99, i32::MAX][rng.usize(..4)]),
        Kind::Double => {
            Value::F64([0.0, 1.0, -1.0, 0.5, 1e300, f64::NAN, f64::INFINITY][rng.usize(..7)])
        }
        Kind::Bool => Value::Bool(rng.bool()),
        Kind::Bytes => Value::Bytes(vec![rng.u8(..); [0, 3, 4, 16][rng.usize(..4)]].into()),
        Kind::String => Value::String(["", "a"][rng.usize(..2)].into()),
        Kind::Enum(_) if rng.u8(..4) > 0 => Value::EnumNumber(rng.i32(1..3)),
        Kind::Enum(_) => Value::EnumNumber(rng.i32(-1..6)),
        Kind::Message(step) if step.name() == "Command" => {
            let routines: Vec<_> =
                step.fields().filter(|kind| (30..90).contains(&kind.number())).collect();
            let (mut command, kind) =
                (DynamicMessage::new(step.clone()), &routines[rng.usize(..routines.len())]);
            command.set_field(kind, value("", &kind.kind(), rng));
            Value::Message(command)
        }
        Kind::Message(descriptor) => Value::Message(message(descriptor, rng)),
        other => panic!("teach this test about {other:?}"),
    }
}

fn message(descriptor: &MessageDescriptor, rng: &mut Rng) -> DynamicMessage {
    let mut message = DynamicMessage::new(descriptor.clone());
    // A matrix routine has so many fields that it would never be valid if each were left to chance.
    let is_plain = ["ArrayOperand", "Matrix", "Scalar", "Vector"].contains(&descriptor.name())
        && rng.u8(..4) > 0;
    for field in descriptor.fields().filter(|field| !["context", "queue"].contains(&field.name())) {
        let is_usual = ["buffer", "real", "fill"].contains(&field.name())
            || field.kind().as_message().is_some() && field.name() != "device";
        if rng.u8(..10) < if is_usual { 9 + u8::from(is_plain) } else { 5 * u8::from(!is_plain) } {
            let count = rng.usize(..6);
            let mut one = || value(field.name(), &field.kind(), rng);
            message.set_field(
                &field,
                if field.is_list() {
                    Value::List((0..count).map(|_| one()).collect())
                } else {
                    one()
                },
            );
        }
    }
    message
}

#[tokio::test]
async fn none_causes_an_internal_error() {
    let (server, mut rng) = (Server::start_with(&["--host-memory", "64MiB"]), Rng::with_seed(9));
    let pool = DescriptorPool::decode(remgpu_client::proto::DESCRIPTORS).unwrap();
    let descriptor = pool.get_message_by_name("remgpu.v1.Command").unwrap();
    // A ticket would hold the queue until it stalls.
    let kinds: Vec<_> = descriptor
        .oneofs()
        .next()
        .unwrap()
        .fields()
        .filter(|kind| kind.name() != "begin_transfer")
        .collect();

    // Programs and images need a worker on a device that builds, and an import needs a descriptor.
    // So do CUDA's calls. `arrays::hostile` gets the commands on arrays past their checks.
    let reachable = kinds
        .iter()
        .filter(|kind| {
            !matches!(kind.number(), 120..140 | 160..174 | 200..250)
                && kind.name() != "import_memory"
        })
        .count();
    let mut succeeded = HashSet::new();
    // Each new field in the schema changes the draws, and some kinds are rarely valid.
    for round in 0..1000 {
        if round >= 150 && succeeded.len() >= reachable - 3 {
            break;
        }
        let raw = Raw::open_at(&server.url, None).await;
        let data_type = rng.u8(1..=4);
        for handle in 1..=BUFFERS {
            raw.allocate(json!({"handle": handle, "type": data_type, "shape": if handle > 4 { &[9][..] } else { &[3, 3] }})).await;
        }
        let step = json!({"scal": {"alpha": {"real": 2}, "x": {"buffer": 1}}});
        let graph: v1::CreateGraphRequest = raw.request(json!({"handle": 1, "commands": [step]}));
        GraphServiceClient::new(raw.channel.clone()).create_graph(graph).await.unwrap();
        let mut command = |sequence| {
            let (mut command, kind) =
                (DynamicMessage::new(descriptor.clone()), &kinds[rng.usize(..kinds.len())]);
            command.set_field(kind, value("", &kind.kind(), &mut rng));
            v1::Command {
                sequence,
                wants_reply: true,
                continue_on_error: true,
                ..command.transcode_to().unwrap()
            }
        };
        let (attach, commands) = (
            v1::Attach { context: raw.id.clone(), epoch: 1 },
            (1..=100).map(&mut command).collect(),
        );
        let request = v1::ExecuteRequest { attach: Some(attach), commands, replies_received: 0 };
        let mut responses =
            raw.contexts().execute(tokio_stream::once(request)).await.unwrap().into_inner();

        let mut replies = Vec::new();
        while let Some(response) = responses.message().await.unwrap() {
            replies.extend(response.replies.into_iter().map(|reply| reply.kind.unwrap()));
        }
        assert_eq!(replies.len(), 100);
        for reply in replies {
            match reply {
                reply::Kind::Failure(failure) => {
                    assert_ne!(failure.code, tonic::Code::Internal as i32, "{failure:?}")
                }
                reply::Kind::Sort(_)
                | reply::Kind::FourierTransform(_)
                | reply::Kind::Evaluate(_)
                | reply::Kind::Factorize(_) => {}
                success => drop(succeeded.insert(std::mem::discriminant(&success))),
            }
        }
        raw.contexts()
            .close_context(raw.request::<v1::CloseContextRequest>(json!({})))
            .await
            .unwrap();
    }
    assert!(
        succeeded.len() >= reachable - 3,
        "only {} kinds ever got past their checks",
        succeeded.len()
    );
}
