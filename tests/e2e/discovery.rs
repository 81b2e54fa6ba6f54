//! What a server says about itself.

use remgpu_client::Client;

use crate::support::{Raw, ok, options, shared_url};

#[test]
fn server_info_names_the_node_and_its_features() {
    let client = ok(Client::connect(shared_url()));
    let info = ok(client.server_info());
    assert_eq!(info.version, env!("CARGO_PKG_VERSION"));
    assert!(shared_url().ends_with(&info.node.unwrap().address));
    assert_eq!(info.limits.unwrap().max_inline_bytes, 1 << 20);
    assert!(!info.features.is_empty());
    ok(client.context(
        info.features.into_iter().fold(options(), |options, feature| options.require(feature)),
    ));
}

macro_rules! reflection_lists_the_services {
    ($($test:ident: $version:ident),*) => {$(
        #[tokio::test]
        async fn $test() {
            use tonic_reflection::pb::$version::server_reflection_client::ServerReflectionClient;
            use tonic_reflection::pb::$version::server_reflection_request::MessageRequest;
            use tonic_reflection::pb::$version::ServerReflectionRequest;

            let message_request = Some(MessageRequest::ListServices(String::new()));
            let request = tokio_stream::once(ServerReflectionRequest { message_request, ..Default::default() });
            let mut stub = ServerReflectionClient::new(Raw::open().await.channel);
            let mut responses = stub.server_reflection_info(request).await.unwrap().into_inner();
            let listed = format!("{:?}", responses.message().await.unwrap());
            for service in ["Device", "Context", "Memory", "Blas"] {
                assert!(listed.contains(&format!("remgpu.v1.{service}Service")), "{listed}");
            }
        }
    )*};
}

reflection_lists_the_services!(reflection_v1: v1, reflection_v1alpha: v1alpha);
