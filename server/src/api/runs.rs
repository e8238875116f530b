//! Routes that show and steer runs.

use super::extract::{Caller, Reader, RunPath};
use crate::app::{App, RunQuery};
use crate::error::Result;
use axum::Json;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use patchbench_model::farm::{RunPage, RunView, Scheduled};

/// Lists runs, newest first.
#[utoipa::path(get, path = "/api/v1/runs", operation_id = "list_runs", params(RunQuery),
    responses((status = OK, body = RunPage)))]
pub async fn list(
    _: Reader,
    State(app): State<App>,
    Query(query): Query<RunQuery>,
) -> Result<Json<RunPage>> {
    app.runs(&query).await.map(Json)
}

/// Shows a run's state and progress.
#[utoipa::path(get, path = "/api/v1/runs/{id}", params(RunPath),
    responses((status = OK, body = RunView)))]
pub async fn show(_: Reader, State(app): State<App>, run: RunPath) -> Result<Json<RunView>> {
    app.run(&run.id).await.map(Json)
}

/// Cancels a run. One that is running is `stopping` until its agent confirms.
#[utoipa::path(post, path = "/api/v1/runs/{id}/cancel", params(RunPath), security(("token" = [])),
    responses((status = OK, body = RunView)))]
pub async fn cancel(who: Caller, State(app): State<App>, run: RunPath) -> Result<Json<RunView>> {
    app.cancel(&run.id, &who.0).await.map(Json)
}

/// Queues the same plan on the same source as a new run.
#[utoipa::path(post, path = "/api/v1/runs/{id}/rerun", params(RunPath), security(("token" = [])),
    responses((status = OK, body = Scheduled)))]
pub async fn rerun(who: Caller, State(app): State<App>, run: RunPath) -> Result<Json<Scheduled>> {
    app.admit_upload(&who.0)?;
    app.rerun(&run.id, &who.0).await.map(Json)
}

/// Downloads the result file, as far as the run has come.
#[utoipa::path(get, path = "/api/v1/runs/{id}/result", params(RunPath),
    responses((status = OK, body = Object)))]
pub async fn result(_: Reader, State(app): State<App>, run: RunPath) -> Result<impl IntoResponse> {
    let file = app.with_result(&run.id, |result| Ok(result.to_json())).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/json".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{}.json\"", run.id)),
    ];
    Ok((headers, file))
}

/// Shows what the run's agents logged.
#[utoipa::path(get, path = "/api/v1/runs/{id}/log", params(RunPath),
    responses((status = OK, body = String)))]
pub async fn log(_: Reader, State(app): State<App>, run: RunPath) -> Result<String> {
    app.log(&run.id).await
}
