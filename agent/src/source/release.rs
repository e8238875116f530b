//! A release's tarball: from the cache, else the system's package archive, else postgresql.org.

use super::Sources;
use super::{distribution, download};
use crate::os::cancel::Cancel;
use crate::os::fault::bad_input;
use crate::os::files;
use anyhow::{Context, Result, ensure};
use patchbench_model::blob::sha256;
use regex_lite::Regex;
use std::path::{Path, PathBuf};

pub struct Release {
    pub version: String,
    pub tarball: PathBuf,
}

/// Where releases are downloaded from when the package archive lacks them.
pub fn mirror() -> String {
    let address = std::env::var("PATCHBENCH_RELEASES")
        .unwrap_or_else(|_| "https://ftp.postgresql.org/pub/source".into());
    address.trim_end_matches('/').into()
}

/// `wanted` is a major version, for its newest release, or a full one.
pub fn obtain(sources: Sources, wanted: &str) -> Result<Release> {
    if !Regex::new(r"^\d+(\.\d+|beta\d+|rc\d+)?$")?.is_match(wanted) {
        return Err(bad_input(format!(
            "`{wanted}` is not a release; write it like 18, 18.1 or 19beta1"
        )));
    }
    let folder = sources.cache.folder("releases")?;
    if let Some(release) = cached(&folder, wanted)?
        && sources.cache.fingerprint(&release.tarball)?.matches(&release.tarball)
    {
        return Ok(release);
    }
    let downloading = sources.cache.lock_file("releases")?;
    let _downloading = sources.locks().exclusive(downloading, "another agent's download")?;
    if let Some(release) = cached(&folder, wanted)? {
        sources.cache.remove_if_damaged(&release.tarball, sources.observer)?;
        if release.tarball.exists() {
            return Ok(release);
        }
    }
    sources.observer.step(&format!("downloading PostgreSQL {wanted}"));
    let (version, content) = match distribution::download(sources.workspace, wanted)? {
        Some(found) => found,
        None => from_mirror(sources.workspace.cancel(), wanted).with_context(|| {
            format!("PostgreSQL {wanted} is not in the system's package archive, nor at {}; check the number, or give a tarball as the base", mirror())
        })?,
    };
    let tarball = folder.join(&version);
    files::replace(&tarball, &content)?;
    sources.cache.fingerprint(&tarball)?.record(&tarball)?;
    Ok(Release { version, tarball })
}

fn cached(folder: &Path, wanted: &str) -> Result<Option<Release>> {
    let names =
        std::fs::read_dir(folder)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    Ok(newest(names, wanted).map(|version| Release { tarball: folder.join(&version), version }))
}

fn from_mirror(cancel: &Cancel, wanted: &str) -> Result<(String, Vec<u8>)> {
    let index = download::get(cancel, &format!("{}/", mirror()))?;
    let index = String::from_utf8_lossy(&index);
    let link = Regex::new(r#"href="v([0-9a-z.]+)/?""#)?;
    let version = newest(link.captures_iter(&index).map(|found| found[1].to_owned()), wanted)
        .context("it lists no such release")?;
    let url = format!("{}/v{version}/postgresql-{version}.tar.bz2", mirror());
    let content = download::get(cancel, &url)?;
    let published = download::get(cancel, &format!("{url}.sha256"))?;
    ensure!(
        published.starts_with(sha256(&content).as_bytes()),
        "{url} does not match its published checksum"
    );
    Ok((version, content))
}

/// A major version never stands for a beta.
pub fn newest(versions: impl Iterator<Item = String>, wanted: &str) -> Option<String> {
    let minor =
        |version: &String| version.strip_prefix(wanted)?.strip_prefix('.')?.parse::<u32>().ok();
    versions.filter(|version| version == wanted || minor(version).is_some()).max_by_key(minor)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_major_version_means_its_newest_release() {
        let newest = |wanted| {
            super::newest(
                ["17.9", "17.12", "18beta1", "1.7", "18.1"].map(String::from).into_iter(),
                wanted,
            )
        };
        assert_eq!(newest("17").as_deref(), Some("17.12"));
        assert_eq!(newest("17.9").as_deref(), Some("17.9"));
        assert_eq!(newest("18").as_deref(), Some("18.1"));
        assert_eq!(newest("18beta1").as_deref(), Some("18beta1"));
        assert_eq!(newest("17.1"), None);
    }
}
