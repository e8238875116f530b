//! Routes for follows, histories and bisections.

use super::extract::{self, Caller, Reader, RunPath, json};
use crate::app::{App, compute, require_known};
use crate::error::Result;
use crate::tokens::Role;
use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use patchbench_history::farm::{
    Follow, FollowDetails, FollowPage, Lookup, LookupAnswer, LookupClaim, NewBisection, NewFollow,
    NewHistory, QueuedBisection,
};
use patchbench_model::{Features, RunId, limits};
use serde::{Deserialize, de::DeserializeOwned};
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_follows, start_follow))
        .routes(routes!(show_follow))
        .routes(routes!(end_follow))
        .routes(routes!(store_history))
        .routes(routes!(start_bisection))
        .routes(routes!(show_bisection))
        .routes(routes!(end_bisection))
        .routes(routes!(claim_lookup))
        .routes(routes!(answer_lookup))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Cursor {
    /// The `next` of the page before.
    pub cursor: Option<RunId>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Before {
    /// The `first` of the page with the later points.
    pub before: Option<u64>,
}

/// A user's request that holds a plan.
async fn with_plan<T: DeserializeOwned + Send + 'static>(
    app: &App,
    who: &Caller,
    body: Body,
) -> Result<T> {
    who.0.require(Role::User)?;
    app.admit_upload(&who.0)?;
    let json = extract::bytes(body, limits::UPLOAD_BYTES).await?;
    compute(move || {
        require_known("this plan", Features::in_plan_of(&json))?;
        extract::parse(&json)
    })
    .await
}

/// Lists follows and histories, newest first.
#[utoipa::path(get, path = "/api/v1/follows", params(Cursor), responses((status = OK, body = FollowPage)))]
async fn list_follows(
    _: Reader,
    State(app): State<App>,
    Query(query): Query<Cursor>,
) -> Result<Json<FollowPage>> {
    app.follows(query.cursor.as_ref()).await.map(Json)
}

/// Starts to follow a branch.
#[utoipa::path(post, path = "/api/v1/follows", request_body = NewFollow, security(("token" = [])),
    responses((status = OK, body = Follow)))]
async fn start_follow(who: Caller, State(app): State<App>, body: Body) -> Result<Json<Follow>> {
    app.start_follow(with_plan(&app, &who, body).await?, &who.0).await.map(Json)
}

/// Shows a follow or a history, with its latest points and steps.
#[utoipa::path(get, path = "/api/v1/follows/{id}", params(RunPath, Before),
    responses((status = OK, body = FollowDetails)))]
async fn show_follow(
    _: Reader,
    State(app): State<App>,
    path: RunPath,
    Query(query): Query<Before>,
) -> Result<Json<FollowDetails>> {
    app.follow(&path.id, query.before).await.map(Json)
}

/// Ends a follow and cancels its run. Safe to repeat.
#[utoipa::path(post, path = "/api/v1/follows/{id}/end", params(RunPath), security(("token" = [])),
    responses((status = OK, body = Follow)))]
async fn end_follow(who: Caller, State(app): State<App>, path: RunPath) -> Result<Json<Follow>> {
    app.end_follow(&path.id, &who.0).await.map(Json)
}

/// Stores a history that was measured elsewhere. Safe to repeat.
#[utoipa::path(post, path = "/api/v1/histories", request_body = NewHistory, security(("token" = [])),
    responses((status = OK, body = Follow)))]
async fn store_history(who: Caller, State(app): State<App>, body: Body) -> Result<Json<Follow>> {
    app.admit_upload(&who.0)?;
    app.store_history(json(body, limits::UPLOAD_BYTES).await?, &who.0).await.map(Json)
}

/// Starts a bisection.
#[utoipa::path(post, path = "/api/v1/bisections", request_body = NewBisection, security(("token" = [])),
    responses((status = OK, body = QueuedBisection)))]
async fn start_bisection(
    who: Caller,
    State(app): State<App>,
    body: Body,
) -> Result<Json<QueuedBisection>> {
    app.start_bisection(with_plan(&app, &who, body).await?, &who.0).await.map(Json)
}

/// Shows a bisection's runs, and its outcome once it has one.
#[utoipa::path(get, path = "/api/v1/bisections/{id}", params(RunPath),
    responses((status = OK, body = QueuedBisection)))]
async fn show_bisection(
    _: Reader,
    State(app): State<App>,
    path: RunPath,
) -> Result<Json<QueuedBisection>> {
    app.bisection(&path.id).await.map(Json)
}

/// Ends a bisection and cancels its run. Safe to repeat.
#[utoipa::path(post, path = "/api/v1/bisections/{id}/end", params(RunPath), security(("token" = [])),
    responses((status = OK, body = QueuedBisection)))]
async fn end_bisection(
    who: Caller,
    State(app): State<App>,
    path: RunPath,
) -> Result<Json<QueuedBisection>> {
    app.end_bisection(&path.id, &who.0).await.map(Json)
}

/// Asks whether there are commits to list.
#[utoipa::path(post, path = "/api/v1/lookups", request_body = LookupClaim, security(("token" = [])),
    responses((status = OK, body = Option<Lookup>)))]
async fn claim_lookup(
    who: Caller,
    State(app): State<App>,
    body: Body,
) -> Result<Json<Option<Lookup>>> {
    app.claim_lookup(&json(body, limits::SPEC_BYTES).await?, &who.0).await.map(Json)
}

/// Delivers the commits that a lookup asked for.
#[utoipa::path(post, path = "/api/v1/lookups/{id}", params(RunPath), request_body = LookupAnswer,
    security(("token" = [])), responses((status = NO_CONTENT, description = "It was taken, or came too late")))]
async fn answer_lookup(
    who: Caller,
    State(app): State<App>,
    path: RunPath,
    body: Body,
) -> Result<StatusCode> {
    who.0.require(Role::Agent)?;
    app.answer_lookup(&path.id, json(body, limits::UPLOAD_BYTES).await?, &who.0).await?;
    Ok(StatusCode::NO_CONTENT)
}
