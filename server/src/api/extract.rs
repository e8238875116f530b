//! Takes the caller, the run and the body out of a request.

use crate::app::{App, AttemptRequest, Identity, compute};
use crate::error::{Error, Result};
use axum::body::Body;
use axum::extract::{ConnectInfo, FromRequestParts, Path};
use axum::http::{HeaderMap, header, request::Parts};
use futures_util::TryStreamExt;
use patchbench_model::{RunId, limits};
use serde::{Deserialize, de::DeserializeOwned};
use std::net::SocketAddr;
use utoipa::IntoParams;

/// Someone with a valid token.
pub struct Caller(pub Identity);

impl FromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let given = parts.headers.get(header::AUTHORIZATION).and_then(|it| it.to_str().ok());
        let (_, secret) = (given.and_then(|it| it.split_once(' ')))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or(Error::Unauthorized(
                "this needs a token; set PATCHBENCH_TOKEN, or send it as `Authorization: Bearer`",
            ))?;
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>().ok_or(Error::Internal)?;
        app.authenticate(secret, peer.ip()).await.map(Self)
    }
}

/// Anyone, or on a private server anyone with a valid token.
pub struct Reader;

impl FromRequestParts<App> for Reader {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        if app.is_private() {
            Caller::from_request_parts(parts, app).await?;
        }
        Ok(Self)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct RunPath {
    pub id: RunId,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct AttemptPath {
    id: RunId,
    attempt: u32,
}

async fn path<T: DeserializeOwned + Send>(parts: &mut Parts) -> Result<T> {
    let path = Path::from_request_parts(parts, &()).await;
    Ok(path.map_err(|why| Error::NotFound(format!("there is no such run. {}", why.body_text())))?.0)
}

impl FromRequestParts<App> for RunPath {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        path(parts).await
    }
}

impl FromRequestParts<App> for AttemptRequest {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Caller(by) = Caller::from_request_parts(parts, app).await?;
        let AttemptPath { id, attempt } = path(parts).await?;
        Ok(Self { run: id, attempt, by })
    }
}

pub fn too_large(limit: usize) -> Error {
    Error::TooLarge(format!("this request is larger than the limit of {}", limits::size(limit)))
}

/// Refuses a body that announces too many bytes before reading any.
pub fn check_length(headers: &HeaderMap, limit: usize) -> Result<()> {
    // Not the body's own size hint, which the timeout around it hides.
    let announced =
        headers.get(header::CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
    if announced > Some(limit) { Err(too_large(limit)) } else { Ok(()) }
}

pub async fn bytes(body: Body, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = chunks.try_next().await.map_err(|_| Error::CutShort)? {
        if bytes.len() + chunk.len() > limit {
            return Err(too_large(limit));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

pub async fn json<T: DeserializeOwned + Send + 'static>(body: Body, limit: usize) -> Result<T> {
    let bytes = bytes(body, limit).await?;
    compute(move || parse(&bytes)).await
}

pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    let invalid = |error| Error::Invalid(format!("the body is not what this route takes: {error}"));
    serde_json::from_slice(json).map_err(invalid)
}
