//! Routes that take a result, a plan or a spec.

use super::extract::{self, Caller};
use crate::app::{App, compute, require_known};
use crate::error::{Error, Result};
use crate::tokens::Role;
use axum::Json;
use axum::body::Body;
use axum::extract::multipart::MultipartError;
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Query, Request, State};
use axum::http::{HeaderMap, StatusCode};
use patchbench_intake::Selection;
use patchbench_model::farm::{Pushed, Scheduled, Submission};
use patchbench_model::{Blob, Features, Files, limits};
use utoipa::ToSchema;

/// Stores a result file or journal. Safe to repeat.
#[utoipa::path(post, path = "/api/v1/results", request_body = Object, security(("token" = [])),
    responses((status = OK, body = Pushed)))]
pub async fn push(
    who: Caller,
    State(app): State<App>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Pushed>> {
    app.admit_upload(&who.0)?;
    extract::check_length(&headers, limits::RESULT_BYTES)?;
    let file = extract::bytes(body, limits::RESULT_BYTES).await?;
    app.push(file, &who.0).await.map(Json)
}

/// Queues a plan as it is, or one run of it for each host that `queue` names.
#[utoipa::path(post, path = "/api/v1/plans", request_body = Submission, security(("token" = [])),
    responses((status = OK, body = Scheduled)))]
pub async fn submit(
    who: Caller,
    State(app): State<App>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Scheduled>> {
    who.0.require(Role::User)?;
    app.admit_upload(&who.0)?;
    // A plan must fit in its run's result.
    extract::check_length(&headers, limits::RESULT_BYTES)?;
    let json = extract::bytes(body, limits::RESULT_BYTES).await?;
    let submission = compute(move || {
        require_known("this plan", Features::in_plan_of(&json))?;
        extract::parse(&json)
    });
    app.submit(submission.await?, &who.0).await.map(Json)
}

#[derive(ToSchema)]
struct Upload {
    /// bench.toml.
    #[schema(value_type = String, format = Binary)]
    spec: Vec<u8>,
    /// One part for each file, whose filename is its path as the spec names it.
    #[schema(rename = "file", value_type = Option<Vec<String>>, format = Binary)]
    files: Files,
}

/// Queues a run, or one for each host that the spec names.
#[utoipa::path(post, path = "/api/v1/runs", security(("token" = [])),
    request_body(content = Upload, content_type = "multipart/form-data"),
    params(
        ("variant" = Option<Vec<String>>, Query, description = "Only the base and these"),
        ("workload" = Option<Vec<String>>, Query, description = "Only these"),
        ("axis" = Option<Vec<String>>, Query, description = "Such as rows=10,1000"),
    ),
    responses((status = OK, body = Scheduled)))]
pub async fn schedule(
    who: Caller,
    State(app): State<App>,
    Query(query): Query<Vec<(String, String)>>,
    request: Request,
) -> Result<Json<Scheduled>> {
    who.0.require(Role::User)?;
    app.admit_upload(&who.0)?;
    let selection = selection(query)?;
    let Upload { spec, files } = receive(request).await?;
    app.schedule(spec, files, selection, &who.0).await.map(Json)
}

fn selection(query: Vec<(String, String)>) -> Result<Selection> {
    let mut selection = Selection::default();
    for (name, value) in query {
        match name.as_str() {
            "variant" => selection.variants.push(value),
            "workload" => selection.workloads.push(value),
            "axis" => selection.axes.extend([patchbench_intake::spec::axis(&value)?]),
            _ => {
                let message = format!("`{name}` is not one of variant, workload, axis");
                return Err(Error::Invalid(message));
            }
        }
    }
    Ok(selection)
}

async fn receive(mut request: Request) -> Result<Upload> {
    let misshapen = |problem: &str| {
        Error::Invalid(format!(
            "{problem}; send multipart/form-data, as `curl -F spec=@bench.toml -F file=@v1.patch` does"
        ))
    };
    let unreadable = |error: MultipartError| match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => extract::too_large(limits::UPLOAD_BYTES),
        StatusCode::BAD_REQUEST => misshapen(&error.body_text()),
        _ => Error::CutShort,
    };
    extract::check_length(request.headers(), limits::UPLOAD_BYTES)?;
    DefaultBodyLimit::max(limits::UPLOAD_BYTES).apply(&mut request);
    let parts = Multipart::from_request(request, &()).await;
    let mut parts = parts.map_err(|_| misshapen("the body has another type"))?;

    let (mut spec, mut files) = (None, Files::new());
    while let Some(part) = parts.next_field().await.map_err(unreadable)? {
        let name = part.name().unwrap_or_default().to_owned();
        let path = part.file_name().map(|path| path.trim_start_matches("./").to_owned());
        let content: Vec<u8> = part.bytes().await.map_err(unreadable)?.into();
        let repeated = match (name.as_str(), path) {
            ("spec", _) => spec.replace(content).map(|_| "the spec".into()),
            ("file", Some(path)) => {
                let earlier = files.insert(path.clone(), Blob(content));
                earlier.filter(|earlier| *earlier != files[&path]).map(|_| path)
            }
            ("file", None) => return Err(misshapen("a `file` part has no filename")),
            _ => return Err(misshapen(&format!("the part `{name}` is not `spec` or `file`"))),
        };
        if let Some(what) = repeated {
            return Err(Error::Invalid(format!("{what} was sent twice; send it once")));
        }
        if files.len() > limits::ARCHIVE_FILES {
            return Err(Error::TooLarge(format!("the limit is {} files", limits::ARCHIVE_FILES)));
        }
    }
    Ok(Upload { spec: spec.ok_or_else(|| misshapen("there is no `spec` part"))?, files })
}
