//! The routes that agents call, and the list of agents.

use super::extract::{self, AttemptPath, Caller, Reader, json};
use crate::app::{App, AttemptRequest, compute, require_known};
use crate::error::Result;
use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use patchbench_model::farm::{
    AgentPage, Assignment, Claim, Delivery, Heartbeat, Release, Standing, WithFeatures,
};
use patchbench_model::{Features, Pin, limits};
use serde::Deserialize;
use utoipa::IntoParams;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    cursor: Option<String>,
    limit: Option<usize>,
}

/// Lists agents by name.
#[utoipa::path(get, path = "/api/v1/agents", operation_id = "list_agents", params(Paging),
    responses((status = OK, body = AgentPage)))]
pub async fn list(
    _: Reader,
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<AgentPage>> {
    app.agents(paging.cursor.as_deref(), paging.limit).await.map(Json)
}

/// Registers an agent and asks for a run.
#[utoipa::path(post, path = "/api/v1/claims", request_body = WithFeatures<Claim>, security(("token" = [])),
    responses((status = OK, body = WithFeatures<Assignment>), (status = NO_CONTENT, description = "No work")))]
pub async fn claim(who: Caller, State(app): State<App>, body: Body) -> Result<Response> {
    Ok(match app.claim(&json(body, limits::SPEC_BYTES).await?, &who.0).await? {
        Some(assignment) => Json(WithFeatures::new(assignment)).into_response(),
        None => StatusCode::NO_CONTENT.into_response(),
    })
}

/// Proposes the exact source to build, and learns the one to use.
#[utoipa::path(post, path = "/api/v1/runs/{id}/attempts/{attempt}/pin", params(AttemptPath),
    request_body = Object, security(("token" = [])), responses((status = OK, body = Object)))]
pub async fn pin(request: AttemptRequest, State(app): State<App>, body: Body) -> Result<Json<Pin>> {
    app.pin(&request, json(body, limits::SPEC_BYTES).await?).await.map(Json)
}

/// Renews the lease, with progress and log lines.
#[utoipa::path(post, path = "/api/v1/runs/{id}/attempts/{attempt}/heartbeat", params(AttemptPath),
    request_body = Heartbeat, security(("token" = [])), responses((status = OK, body = Standing)))]
pub async fn heartbeat(
    request: AttemptRequest,
    State(app): State<App>,
    body: Body,
) -> Result<Json<Standing>> {
    app.heartbeat(&request, json(body, limits::UPLOAD_BYTES).await?).await.map(Json)
}

/// Delivers events of the run's journal.
#[utoipa::path(post, path = "/api/v1/runs/{id}/attempts/{attempt}/events", params(AttemptPath),
    request_body = Delivery, security(("token" = [])), responses((status = OK, body = Standing)))]
pub async fn events(
    request: AttemptRequest,
    State(app): State<App>,
    body: Body,
) -> Result<Json<Standing>> {
    let json = extract::bytes(body, limits::RESULT_BYTES).await?;
    let delivery = compute(move || {
        require_known("this delivery", Features::in_delivery(&json))?;
        extract::parse(&json)
    });
    app.deliver(&request, delivery.await?).await.map(Json)
}

/// Gives a run back, declines it or gives it up.
#[utoipa::path(post, path = "/api/v1/runs/{id}/attempts/{attempt}/release", params(AttemptPath),
    request_body = Release, security(("token" = [])),
    responses((status = NO_CONTENT, description = "The attempt is over")))]
pub async fn release(
    request: AttemptRequest,
    State(app): State<App>,
    body: Body,
) -> Result<StatusCode> {
    app.release(&request, json(body, limits::SPEC_BYTES).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}
