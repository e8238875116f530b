//! The routes under `/api/v1`, and the OpenAPI document that is made from them.

mod agents;
mod deletion;
mod extract;
pub mod follows;
mod operations;
mod report;
mod runs;
mod upload;

pub use report::ReportQuery;

use crate::app::App;
use crate::error::Error;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use patchbench_model::farm::Refusal;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{ContentBuilder, Ref, ResponseBuilder};
use utoipa::{OpenApi, openapi};
use utoipa_axum::{router::OpenApiRouter, routes};

#[derive(OpenApi)]
#[openapi(info(title = "patchbench"), components(schemas(Refusal)))]
struct Document;

pub fn router() -> Router<App> {
    let (router, document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(operations::health))
        .routes(routes!(operations::metrics))
        .routes(routes!(runs::list, upload::schedule, deletion::expire))
        .routes(routes!(upload::submit))
        .routes(routes!(runs::show, deletion::delete))
        .routes(routes!(runs::cancel))
        .routes(routes!(runs::rerun))
        .routes(routes!(runs::result))
        .routes(routes!(runs::log))
        .routes(routes!(report::report))
        .routes(routes!(upload::push))
        .routes(routes!(agents::list))
        .routes(routes!(agents::claim))
        .routes(routes!(agents::pin))
        .routes(routes!(agents::heartbeat))
        .routes(routes!(agents::events))
        .routes(routes!(agents::release))
        .merge(follows::router())
        .split_for_parts();
    let document = Json(complete(document));
    let unknown = || Error::NotFound("no such route; /api/v1/openapi.json lists them".into());
    router
        .route("/api/v1/openapi.json", get(move || std::future::ready(document.clone())))
        .route("/api/{*rest}", any(move || std::future::ready(unknown())))
        .layer(axum::middleware::map_response(as_refusal))
}

/// Adds what all routes have in common.
fn complete(mut document: openapi::OpenApi) -> openapi::OpenApi {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    let content = ContentBuilder::new().schema(Some(Ref::from_schema_name("Refusal"))).build();
    let refusal = ResponseBuilder::new().description("The request was refused");
    let refusal = refusal.content("application/json", content).build();
    for path in document.paths.paths.values_mut() {
        for operation in path.get.iter_mut().chain(&mut path.post).chain(&mut path.delete) {
            operation.responses.responses.insert("default".into(), refusal.clone().into());
        }
    }
    document
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let mut response = refusal(self.status(), self.to_string());
        let headers = response.headers_mut();
        match self {
            Self::RateLimited { wait, .. } => {
                headers.insert(header::RETRY_AFTER, wait.as_secs().into());
            }
            Self::Unauthorized(_) => {
                headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            _ => {}
        }
        response
    }
}

fn refusal(status: StatusCode, error: String) -> Response {
    (status, Json(Refusal { error })).into_response()
}

/// axum refuses a bad path or query by itself, in plain text.
async fn as_refusal(response: Response) -> Response {
    let status = response.status();
    let is_json = |kind: &HeaderValue| kind == "application/json";
    if !status.is_client_error()
        || response.headers().get(header::CONTENT_TYPE).is_some_and(is_json)
    {
        return response;
    }
    let body = axum::body::to_bytes(response.into_body(), 4096).await.unwrap_or_default();
    let text = String::from_utf8_lossy(&body).into_owned();
    refusal(status, if text.is_empty() { status.to_string() } else { text })
}
