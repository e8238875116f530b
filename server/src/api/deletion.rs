//! Routes that delete runs.

use super::extract::{Caller, RunPath};
use crate::app::App;
use crate::error::{Error, Result};
use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use patchbench_model::RunId;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// Deletes a run that has ended, with its result and log.
#[utoipa::path(delete, path = "/api/v1/runs/{id}", params(RunPath), security(("token" = [])),
    responses((status = NO_CONTENT, description = "It is gone")))]
pub async fn delete(who: Caller, State(app): State<App>, run: RunPath) -> Result<StatusCode> {
    app.delete(&run.id, &who.0).await.map(|()| StatusCode::NO_CONTENT)
}

/// A filter that was ignored would delete more than was meant.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Expiry {
    /// Such as 90d.
    older_than: String,
    /// true only lists them.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Expired {
    ids: Vec<RunId>,
}

/// Deletes the runs that ended long enough ago. It needs the admin token.
#[utoipa::path(delete, path = "/api/v1/runs", params(Expiry), security(("token" = [])),
    responses((status = OK, body = Expired)))]
pub async fn expire(
    who: Caller,
    State(app): State<App>,
    Query(expiry): Query<Expiry>,
) -> Result<Json<Expired>> {
    let age = expiry.older_than.parse().map_err(Error::Invalid)?;
    Ok(Json(Expired { ids: app.expire(age, expiry.dry_run, &who.0).await? }))
}
