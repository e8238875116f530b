//! Files from the web, and tarballs by path or address.

use super::Sources;
use super::existing;
use crate::os::cancel::Cancel;
use crate::os::capacity::MB;
use crate::os::fault::bad_input;
use crate::os::files;
use crate::os::http::{http, route};
use anyhow::{Context, Result};
use patchbench_intake::is_web;
use patchbench_model::blob::sha256;
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

/// Ten times PostgreSQL's largest tarball.
const LIMIT: u64 = 320 * MB;

pub fn get(cancel: &Cancel, url: &str) -> Result<Vec<u8>> {
    let response = http(url, Duration::from_secs(1800))
        .get(url)
        .call()
        .with_context(|| format!("cannot download {}", route(url)))?;
    anyhow::ensure!(response.status().is_success(), "cannot download {url}: {}", response.status());
    let mut body = response.into_body().into_with_config().limit(LIMIT).reader();
    let mut content = Vec::new();
    while body
        .by_ref()
        .take(MB / 4)
        .read_to_end(&mut content)
        .with_context(|| format!("cannot download {url}"))?
        > 0
    {
        cancel.check()?;
    }
    Ok(content)
}

/// The tarball's path and checksum. A download is reused only where the checksum is known.
pub fn tarball(
    sources: Sources,
    address: &str,
    expected: Option<&str>,
) -> Result<(PathBuf, String)> {
    let expected = expected.map(str::to_lowercase);
    let (path, found) = if is_web(address) {
        let downloads = sources.cache.folder("downloads")?;
        if let Some(hash) = expected.clone().filter(|hash| {
            hash.bytes().all(|byte| byte.is_ascii_hexdigit())
                && files::read(&downloads.join(hash)).is_ok_and(|content| sha256(&content) == *hash)
        }) {
            return Ok((downloads.join(&hash), hash));
        }
        let content = get(sources.workspace.cancel(), address)?;
        let hash = sha256(&content);
        files::replace(&downloads.join(&hash), &content)?;
        (downloads.join(&hash), hash)
    } else {
        let path = existing(sources.origin, address, "tarball")?;
        let hash = sha256(&files::read(&path).map_err(|error| bad_input(format!("{error:#}")))?);
        (path, hash)
    };
    match expected {
        Some(expected) if expected != found => Err(bad_input(format!(
            "{address} has the SHA-256 {found}, not {expected}; fetch it again or correct `sha256`"
        ))),
        _ => Ok((path, found)),
    }
}
