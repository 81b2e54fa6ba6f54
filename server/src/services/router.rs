//! Routes the methods of the services that have commands.
//!
//! tonic's generated servers compile a copy of its whole call path for each method. Most methods
//! are commands, which differ only in their message, so here they share one.

use std::collections::HashSet;
use std::convert::Infallible;
use std::mem;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use prost::Message;
use remgpu_proto::v1;
use tonic::body::Body;
use tonic::server::Grpc;
use tonic::service::Routes;
use tonic::{Request, Streaming};
use tonic_prost::ProstCodec;
use tower::service_fn;

use super::command::{self, CommandCodec};
use super::{Answer, Responses};
use crate::node::Node;
use crate::schema::{Method, PACKAGE};

type Handler = Arc<
    dyn Fn(Arc<Node>, http::Request<Body>) -> BoxFuture<'static, http::Response<Body>>
        + Send
        + Sync,
>;

pub(super) struct Router {
    node: Arc<Node>,
    routes: Routes,
    paths: HashSet<String>,
}

/// Defines a method that adds a handler of one of gRPC's four kinds, under tonic's name for it.
macro_rules! kind_of_method {
    ($kind:ident, $request:ty, $response:ty) => {
        pub fn $kind<In, Out, F>(
            &mut self,
            method: &str,
            handle: fn(Arc<Node>, Request<$request>) -> F,
        ) where
            In: Message + Default + 'static,
            Out: Message + 'static,
            F: Future<Output = Answer<$response>> + Send + 'static,
        {
            let handler: Handler = Arc::new(move |node, request| {
                let service = service_fn(move |request| handle(node.clone(), request));
                let mut grpc = Grpc::new(ProstCodec::<Out, In>::default());
                Box::pin(async move { grpc.$kind(service, request).await })
            });
            self.add(format!("/{PACKAGE}{method}"), handler);
        }
    };
}

impl Router {
    pub fn new(node: Arc<Node>) -> Self {
        Self { node, routes: Routes::default(), paths: HashSet::new() }
    }

    kind_of_method!(unary, In, Out);
    kind_of_method!(client_streaming, Streaming<In>, Out);
    kind_of_method!(server_streaming, In, Responses<Out>);
    kind_of_method!(streaming, Streaming<In>, Responses<Out>);

    /// Adds every method of the schema that is named after a command, and has no handler yet.
    pub fn remaining_commands(&mut self) {
        for method in Method::all() {
            let (_, name) = method.name.split_once('/').unwrap_or_default();
            let path = format!("/{}", method.name);
            if !v1::command::Kind::NAMES.contains(&name) || self.paths.contains(&path) {
                continue;
            }
            let handler: Handler = Arc::new(move |node, request| {
                let service = service_fn(move |request| command::call(node.clone(), request));
                let mut grpc = Grpc::new(CommandCodec { name });
                Box::pin(async move { grpc.unary(service, request).await })
            });
            self.add(path, handler);
        }
    }

    pub fn into_routes(self) -> Routes {
        self.routes
    }

    fn add(&mut self, path: String, handler: Handler) {
        let node = self.node.clone();
        let service = service_fn(move |request: axum::extract::Request| {
            handler(node.clone(), request.map(Body::new)).map(Ok::<_, Infallible>)
        });
        let routes = self.routes.axum_router_mut();
        *routes = mem::take(routes).route_service(&path, service);
        self.paths.insert(path);
    }
}
