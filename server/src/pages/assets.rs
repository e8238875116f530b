//! Serves the styles and scripts.

use crate::app::compute;
use crate::error::{Error, Result};
use axum::extract::Path;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use patchbench_web::Asset;

pub async fn asset(
    Path((version, name)): Path<(String, String)>,
    headers: HeaderMap,
) -> Result<Response> {
    let asset = Asset::named(&name).ok_or(Error::NotFound("there is no such asset".into()))?;
    // A page from before an upgrade asks for a version that is gone.
    let caching =
        if version == asset.version { "public, max-age=31536000, immutable" } else { "no-cache" };
    let head = [
        (header::CONTENT_TYPE, asset.content_type),
        (header::CACHE_CONTROL, caching),
        (header::VARY, "accept-encoding"),
    ];
    let encodings = headers.get(header::ACCEPT_ENCODING).and_then(|it| it.to_str().ok());
    if !encodings.is_some_and(|list| list.split(',').any(|it| it.trim() == "gzip")) {
        return Ok((head, asset.text.as_bytes()).into_response());
    }
    let gzipped = compute(|| Ok(asset.gzipped())).await?;
    Ok((head, [(header::CONTENT_ENCODING, "gzip")], gzipped).into_response())
}

/// Browsers ask for this beside a patch or a log, which have no place to name an icon.
pub async fn icon(headers: HeaderMap) -> Result<Response> {
    asset(Path((String::new(), "icon.svg".into())), headers).await
}
