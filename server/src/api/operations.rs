//! The health check and the metrics.

use super::extract::Reader;
use crate::app::App;
use crate::error::Result;
use crate::metrics::Metrics;
use axum::Extension;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;

/// Answers 200 while the store can be read.
#[utoipa::path(get, path = "/healthz", responses((status = OK, body = String)))]
pub async fn health(State(app): State<App>) -> Result<&'static str> {
    app.check_health().await.map(|()| "ok\n")
}

/// Metrics in Prometheus's text format.
#[utoipa::path(get, path = "/metrics", responses((status = OK, body = String)))]
pub async fn metrics(
    _: Reader,
    State(app): State<App>,
    Extension(metrics): Extension<Metrics>,
) -> Result<impl IntoResponse> {
    let text = metrics.render(&app.state_counts().await?);
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}
