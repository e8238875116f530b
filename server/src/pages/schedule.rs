//! The form that schedules a run.

use super::session::Visitor;
use crate::app::{App, compute};
use crate::error::{Error, Result};
use axum::Extension;
use axum::extract::multipart::MultipartError;
use axum::extract::{Multipart, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use patchbench_form::{Action, Form, Part};
use patchbench_intake::check_queueable;
use patchbench_model::{RunId, limits};
use patchbench_web::{CSRF_FIELD, links, schedule};
use serde::Deserialize;

/// The form sends its earlier uploads along, encoded, which makes them larger.
pub const FORM_BYTES: usize = 2 * limits::UPLOAD_BYTES;

#[derive(Deserialize)]
pub struct Origin {
    from: Option<RunId>,
}

pub async fn show(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Query(origin): Query<Origin>,
) -> Result<Response> {
    if visitor.identity().is_err() {
        return Ok(Redirect::to(&links::sign_in(&visitor.visit.path)).into_response());
    }
    let form = match origin.from {
        None => Form::blank(check_queueable),
        Some(id) => {
            let request = app.request(&id).await?.ok_or_else(|| {
                Error::Conflict(format!("run {id} holds only samples, so it has no spec to reuse"))
            })?;
            compute(move || Ok(Form::again(&request.plan, &request.spec, check_queueable))).await?
        }
    };
    render(&app, visitor, form).await
}

pub async fn submit(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    multipart: Multipart,
) -> Result<Response> {
    // Nothing is read for someone who is not signed in.
    let who = visitor.identity()?;
    let parts = read(multipart).await?;
    let csrf = parts.iter().find(|part| part.name == CSRF_FIELD);
    let sender = visitor.sender(&String::from_utf8_lossy(csrf.map_or(&[], |part| &part.bytes)));
    if parts.iter().any(|part| part.file_name.is_some() && !part.bytes.is_empty()) {
        app.admit_upload(who)?;
    }
    let submitted = compute(move || Ok(Form::submitted(parts, check_queueable)?)).await;
    if let Err(refusal) = sender {
        // A form from an earlier session does nothing, but comes back whole and fit for this one.
        let Ok((mut form, _)) = submitted else { return Err(refusal) };
        form.refuse(&patchbench_intake::Error::new(
            "this form was from an earlier session; check it, and press the button again",
        ));
        return Ok((refusal.status(), render(&app, visitor, form).await?).into_response());
    }
    let (mut form, action) = submitted?;
    match action {
        Action::Download => {
            let archive = form.archive().map_err(|error| Error::Invalid(error.to_string()))?;
            let head = [
                (header::CONTENT_TYPE, "application/x-tar"),
                (header::CONTENT_DISPOSITION, "attachment; filename=\"bench.tar\""),
            ];
            return Ok((head, archive).into_response());
        }
        Action::Schedule if let Some(submission) = form.submission() => {
            let scheduled = async {
                app.admit_upload(who)?;
                app.submit(submission, who).await
            };
            match scheduled.await {
                Ok(run) => return Ok(Redirect::to(&links::run(&run.id)).into_response()),
                Err(Error::Input(error)) => form.refuse(&error),
                Err(error) => form.refuse(&patchbench_intake::Error::new(error.to_string())),
            }
        }
        _ => {}
    }
    render(&app, visitor, form).await
}

async fn render(app: &App, visitor: Visitor, form: Form) -> Result<Response> {
    let agents = app.agents(None, Some(limits::PAGE_ITEMS)).await?.agents;
    compute(move || Ok(Html(schedule::page(&visitor.visit, &form, &agents)).into_response())).await
}

async fn read(mut multipart: Multipart) -> Result<Vec<Part>> {
    let too_large = || {
        let limit = limits::size(limits::UPLOAD_BYTES);
        Error::TooLarge(format!("the files are larger than the limit of {limit}; leave some out"))
    };
    let refuse = |error: MultipartError| match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => too_large(),
        _ => Error::Invalid(format!("the form did not arrive whole: {}", error.body_text())),
    };
    let (mut parts, mut uploaded) = (Vec::new(), 0);
    while let Some(field) = multipart.next_field().await.map_err(refuse)? {
        let name = field.name().unwrap_or_default().to_owned();
        let file_name = field.file_name().map(str::to_owned);
        let bytes: Vec<u8> = field.bytes().await.map_err(refuse)?.into();
        uploaded += if file_name.is_some() { bytes.len() } else { 0 };
        if uploaded > limits::UPLOAD_BYTES {
            return Err(too_large());
        }
        if parts.len() >= limits::ARCHIVE_FILES {
            let most = limits::ARCHIVE_FILES;
            return Err(Error::TooLarge(format!("the form is past the limit of {most} parts")));
        }
        parts.push(Part { name, file_name, bytes });
    }
    Ok(parts)
}
