//! Plain HTTP for scrapes and probes, which need neither certificates nor tokens.

mod gauges;
mod operations;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::get;
use http::{StatusCode, header};
use prometheus_client::encoding::text::encode;
use tokio::net::TcpListener;
use tokio::sync::Mutex;

use crate::fault::{internal, off_thread};
use crate::node::Node;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub async fn serve(listener: TcpListener, node: Arc<Node>) {
    let routes = Router::new()
        .route("/metrics", get(metrics))
        .route("/livez", get(live))
        .route("/readyz", get(ready));
    if let Err(error) = axum::serve(listener, routes.with_state(node)).await {
        tracing::error!(%error, "metrics are no longer served");
    }
}

async fn metrics(State(node): State<Arc<Node>>) -> impl IntoResponse {
    // Anyone may scrape, so scrapes share one thread.
    static TURN: Mutex<()> = Mutex::const_new(());
    let turn = TURN.lock().await;
    let text = off_thread(move || {
        let _turn = turn;
        let mut text = String::new();
        node.gather_usage();
        let mut all = gauges::gather(&node);
        operations::gather(&node, all.sub_registry_with_prefix("remgpu"));
        encode(&mut text, &all).map(|()| text).map_err(|_| internal("metrics were not encoded"))
    });
    text.await
        .map(|text| ([(header::CONTENT_TYPE, OPEN_METRICS)], text))
        .map_err(|failure| (StatusCode::INTERNAL_SERVER_ERROR, failure.message))
}

fn verdict(problem: Option<String>) -> (StatusCode, String) {
    problem.map_or((StatusCode::OK, "ok\n".into()), |problem| {
        (StatusCode::SERVICE_UNAVAILABLE, problem + "\n")
    })
}

async fn live(State(node): State<Arc<Node>>) -> impl IntoResponse {
    verdict(node.loss())
}

async fn ready(State(node): State<Arc<Node>>) -> impl IntoResponse {
    verdict(node.loss().or(node.contexts.deadline().map(|_| "the server is stopping".into())))
}
