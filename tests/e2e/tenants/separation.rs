use std::time::Duration;

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MethodDescriptor};
use remgpu_client::proto::v1::{self, Failure};
use remgpu_client::{Device, ErrorReason};
use serde_json::json;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::transport::Channel;
use tonic::{Request, Status};

use crate::support::{Teams, ok, options, rejection, token_of};

const TEAMS: &str = "[tenants.ann]\n[tenants.bob]\n[tenants.ops]\nadmin = true";

/// Passes encoded messages through.
struct Encoded;

impl Codec for Encoded {
    type Encode = Vec<u8>;
    type Decode = Vec<u8>;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Encoded {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, item: Vec<u8>, to: &mut EncodeBuf<'_>) -> Result<(), Status> {
        prost::bytes::BufMut::put_slice(to, &item);
        Ok(())
    }
}

impl Decoder for Encoded {
    type Item = Vec<u8>;
    type Error = Status;

    fn decode(&mut self, from: &mut DecodeBuf<'_>) -> Result<Option<Vec<u8>>, Status> {
        use prost::bytes::Buf;
        Ok(Some(from.copy_to_bytes(from.remaining()).into()))
    }
}

/// The first answer as JSON text, or the reason for a refusal.
async fn call(
    channel: &Channel,
    method: &MethodDescriptor,
    token: Option<&str>,
    message: &DynamicMessage,
) -> Result<String, ErrorReason> {
    let mut request = Request::new(tokio_stream::once(message.encode_to_vec()));
    token.map(|token| {
        request.metadata_mut().insert("authorization", format!("Bearer {token}").parse().unwrap())
    });
    let (mut grpc, path) = (
        tonic::client::Grpc::new(channel.clone()),
        format!("/{}/{}", method.parent_service().full_name(), method.name()),
    );
    grpc.ready().await.unwrap();
    let first = async {
        grpc.streaming(request, path.parse().unwrap(), Encoded).await?.into_inner().message().await
    };
    let answer = first.await.map_err(|status| {
        Failure::from_status(&status).unwrap_or_else(|| panic!("{path}: {status}")).known_reason()
    })?;
    Ok(serde_json::to_string(
        &DynamicMessage::decode(method.output(), &answer.unwrap()[..]).unwrap(),
    )
    .unwrap())
}

#[tokio::test]
async fn every_rpc_needs_a_tenant_and_shows_it_nothing_of_another() {
    use ErrorReason::*;
    let teams = Teams::start(TEAMS);
    let ann = teams.client("ann");
    let gpu = ok(ann.context(options().label("mark", "anns-own")));
    let x = ok(gpu.upload(&[1.0f32]));
    ok(gpu.publish(&x, "anns-own", Duration::from_secs(600)));
    let mut job = ann.new_job(Device::Best);
    let id = ok(job.name("anns-own").command(v1::SynchronizeRequest::default()).submit()).id;
    let number = ok(ann.contexts()).contexts[0].number;

    let (pool, channel) = (
        DescriptorPool::decode(remgpu_client::proto::DESCRIPTORS).unwrap(),
        Channel::from_shared(teams.server.url.clone()).unwrap().connect().await.unwrap(),
    );
    let methods: Vec<_> =
        pool.services().flat_map(|service| service.methods().collect::<Vec<_>>()).collect();
    assert!(methods.len() > 70);
    for method in methods {
        let (name, empty) = (method.name(), DynamicMessage::new(method.input()));
        for token in [None, Some("guess")] {
            assert_eq!(
                call(&channel, &method, token, &empty).await,
                Err(Unauthenticated),
                "{name}"
            );
        }
        // Whatever can name something of Ann's does so, with Bob's token.
        let aims = [
            ("context", json!(gpu.id()), UnknownContext),
            ("attach", json!({"context": gpu.id(), "epoch": 9}), UnknownContext),
            ("number", json!(number), UnknownContext),
            ("id", json!(id), UnknownJob),
            ("tenant", json!("ann"), PermissionDenied),
        ];
        for (field, value, expected) in
            aims.into_iter().filter(|(field, ..)| method.input().get_field_by_name(field).is_some())
        {
            let aimed = DynamicMessage::deserialize(method.input(), json!({field: value})).unwrap();
            assert_eq!(
                call(&channel, &method, Some(&token_of("bob")), &aimed).await,
                Err(expected),
                "{name}"
            );
        }
        match call(&channel, &method, Some(&token_of("bob")), &empty).await {
            Ok(answer) => assert!(
                !["DrainDevice", "ReloadConfig"].contains(&name) && !answer.contains("\"ann"),
                "{name}: {answer}"
            ),
            Err(reason) => assert!(
                [MissingField, PermissionDenied, UnknownContext].contains(&reason),
                "{name}: {reason:?}"
            ),
        }
    }
    assert_eq!(ok(gpu.download(&x)), [1.0]);

    let bob = teams.context("bob");
    assert_eq!(rejection(bob.attach::<f32>("anns-own")), UnknownName);
    assert_eq!(rejection(bob.copy_from(&gpu, &x, &mut ok(bob.zeros(1)))), UnknownContext);
    let report = ok(teams.client("bob").memory_report());
    assert!(
        report
            .devices
            .iter()
            .flat_map(|device| &device.contexts)
            .all(|context| context.number != number)
    );
}

#[test]
fn an_admin_lists_ends_and_drains() {
    use ErrorReason::*;
    let teams = Teams::start(TEAMS);
    let (ops, [first, second]) =
        (teams.client("ops"), ["ann", "bob"].map(|name| teams.context(name)));
    let listed = ok(ops.contexts()).contexts;
    assert_eq!(listed.iter().map(|context| &*context.tenant).collect::<Vec<_>>(), ["ann", "bob"]);
    assert_eq!(
        [ok(ops.tenants()).tenants.len(), ok(teams.client("ann").tenants()).tenants.len()],
        [3, 1]
    );
    ok(ops.end_context(listed[0].number));
    assert_eq!(rejection(first.synchronize()), ContextEnded);

    let index = second.device().index();
    assert_eq!(ok(ops.drain_device(index)), 1);
    assert_eq!(rejection(ops.context(Device::Index(index))), DeviceDraining);
    ok(second.synchronize());
    let mut job = ops.new_job(Device::Index(index));
    let id = ok(job.command(v1::SynchronizeRequest::default()).submit()).id;
    crate::support::eventually("the job says why it waits", || {
        ok(ops.job(&id)).waiting_for.contains("drained")
    });
    assert_eq!(ok(ops.drain_device_and_end_contexts(index)), 0);
    assert_eq!(rejection(second.synchronize()), DeviceDraining);
    ok(ops.undrain_device(index));
    assert_eq!(ok(ops.wait_for_job(&id)).state(), v1::JobState::Succeeded);
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn tenants_share_no_builds() {
    let teams = Teams::start(TEAMS);
    let is_cached = |tenant| {
        let gpu = ok(teams.client(tenant).context(crate::kernels::options().isolated()));
        ok(gpu.build(&*crate::kernels::source("KERNEL nothing(GLOBAL int* x) {}"))).info().cached
    };
    assert_eq!(["ann", "bob", "ann"].map(is_cached), [false, false, true]);
}
