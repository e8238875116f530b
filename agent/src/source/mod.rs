//! From a plan's base to a pristine source tree in the cache.

mod branch;
pub mod changes;
pub mod commits;
pub mod configured;
mod distribution;
mod download;
mod git;
mod release;
mod tree;

use crate::os::fault::bad_input;
use crate::os::files;
use crate::os::launcher::Launcher;
use crate::os::{capacity, tools};
use crate::workspace::cache::{Cache, Entry, Section};
use crate::workspace::lock::Locks;
use crate::workspace::{Observer, Workspace};
use anyhow::Result;
use patchbench_model::blob::sha256;
use patchbench_model::{Pin, Plan, Source};
use std::path::{Path, PathBuf};

pub use git::{cfbot, is_remote, upstream};
pub use release::mirror;

/// Finds sources for one run, and keeps them in the cache.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub cache: &'a Cache,
    pub workspace: &'a Workspace,
    pub observer: &'a dyn Observer,
    /// The plan's paths are relative to this folder.
    pub origin: &'a Path,
}

impl<'a> Sources<'a> {
    fn locks(self) -> Locks<'a> {
        Locks { cancel: self.workspace.cancel(), observer: self.observer }
    }
}

/// Unpatched source, never built in.
pub struct Tree {
    /// Stands for its content.
    pub key: String,
    pub root: PathBuf,
    pub version: String,
    pub commit: Option<String>,
    /// Of a user's tree, which has nothing else to pin it by.
    pub sha256: Option<String>,
    _entry: Entry,
}

/// Resolves what can move: a major version to a release, refs to commits, an address to a checksum.
pub fn pin(sources: Sources, plan: &Plan) -> Result<Pin> {
    sources.observer.step("finding the source");
    let mut pin = pin_base(sources, plan)?;
    for asked in plan.variants.iter().filter_map(|variant| variant.release.as_ref()) {
        pin.add_release(asked, release::obtain(sources, asked)?.version);
    }
    Ok(pin)
}

/// Also pins the variants' refs, since the base may depend on them.
fn pin_base(sources: Sources, plan: &Plan) -> Result<Pin> {
    let source = match &plan.source {
        Source::Release { version } => {
            Source::Release { version: release::obtain(sources, version)?.version }
        }
        Source::Git { address, git_ref } => {
            let branches: Vec<_> =
                plan.variants.iter().filter_map(|variant| variant.git_ref.as_deref()).collect();
            return git::pin(sources, address.as_deref(), git_ref.as_deref(), &branches);
        }
        Source::Tarball { address, sha256 } => Source::Tarball {
            address: address.clone(),
            sha256: Some(download::tarball(sources, address, sha256.as_deref())?.1),
        },
        fixed @ (Source::Dir { .. } | Source::Install { .. }) => fixed.clone(),
    };
    Ok(Pin { source, commits: Default::default() })
}

/// The tree of a pinned source; a prebuilt install has none.
pub fn fetch(sources: Sources, source: &Source) -> Result<Option<Tree>> {
    let launcher = &sources.workspace.launcher;
    let from_tarball = |path: &Path, hash: &str| {
        obtain(sources, hash, None, |work| unpack(launcher, work, |to| files::copy(path, to, None)))
    };
    match source {
        Source::Release { version } => {
            let path = release::obtain(sources, version)?.tarball;
            from_tarball(&path, &sha256(&files::read(&path)?))
        }
        Source::Tarball { address, sha256 } => {
            let (path, hash) = download::tarball(sources, address, sha256.as_deref())?;
            from_tarball(&path, &hash)
        }
        Source::Git { address, git_ref } => {
            let commit = git_ref.as_deref().unwrap_or_default();
            obtain(sources, commit, Some(commit), |work| {
                unpack(launcher, work, |to| git::archive(sources, address.as_deref(), commit, to))
            })
        }
        Source::Dir { path } => {
            let listing =
                tree::Listing::of(launcher, &existing(sources.origin, path, "source tree")?)?;
            obtain(sources, &listing.hash, None, |work| {
                listing.copy_clean(launcher, &work.join(ROOT))
            })
            .map(|tree| Tree { sha256: Some(listing.hash.clone()), ..tree })
        }
        Source::Install { .. } => return Ok(None),
    }
    .map(Some)
}

/// A path as a spec wrote it.
pub fn resolve(origin: &Path, path: &str) -> PathBuf {
    let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| origin.join(path))
}

pub fn existing(origin: &Path, path: &str, what: &str) -> Result<PathBuf> {
    let path = resolve(origin, path);
    path.canonicalize().map_err(|error| {
        bad_input(format!(
            "cannot find the {what} {}: {error}; a spec's paths are relative to the spec",
            path.display()
        ))
    })
}

const ROOT: &str = "tree";

fn obtain(
    sources: Sources,
    identity: &str,
    commit: Option<&str>,
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<Tree> {
    let key = sha256(identity.as_bytes())[..24].to_owned();
    let entry = sources.cache.obtain(
        sources.locks(),
        &sources.workspace.scratch,
        Section::Sources,
        &key,
        |work| {
            let _host = sources.locks().host_for_building()?;
            sources.observer.step("unpacking the source");
            capacity::require_disk(work, 400 * capacity::MB, "the source")?;
            make(work)?;
            version_of(&work.join(ROOT)).map(drop)
        },
    )?;
    let root = entry.path.join(ROOT);
    Ok(Tree {
        key,
        version: version_of(&root)?,
        root,
        commit: commit.map(str::to_owned),
        sha256: None,
        _entry: entry,
    })
}

/// Unpacks the tar file that `write` provides, with or without a folder around its content.
fn unpack(launcher: &Launcher, work: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let (archive, unpacked) = (work.join("archive"), work.join("unpacked"));
    write(&archive)?;
    let magic = files::read(&archive)?;
    let decompressor = [(&b"BZh"[..], "bzip2"), (b"\x1f\x8b", "gzip"), (b"\xfd7zXZ", "xz")]
        .into_iter()
        .find(|(prefix, _)| magic.starts_with(prefix));
    tools::require(&["tar", decompressor.map_or("tar", |(_, program)| program)])?;
    files::create_dir(&unpacked, launcher.user())?;
    launcher
        .subject("tar", &unpacked)
        .writes(work)
        .arg("-xf")
        .arg(&archive)
        .run("unpack the source")?;
    let folders = std::fs::read_dir(&unpacked)?
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| !path.is_symlink());
    let root = std::iter::once(unpacked.clone())
        .chain(folders)
        .find(|folder| folder.join("configure").is_file());
    std::fs::rename(root.as_ref().unwrap_or(&unpacked), work.join(ROOT))?;
    files::remove(&unpacked)?;
    files::remove(&archive)
}

/// The version of the source or the build that a cache entry holds.
pub fn version_in_entry(entry: &Path) -> Result<String> {
    version_of(&entry.join(ROOT))
}

fn version_of(root: &Path) -> Result<String> {
    let script = files::read(&root.join("configure")).unwrap_or_default();
    let script = String::from_utf8_lossy(&script);
    let version = script
        .lines()
        .find_map(|line| line.strip_prefix("PACKAGE_VERSION="))
        .filter(|_| root.join("src/backend").is_dir());
    let version = version.ok_or_else(|| bad_input("the base is not PostgreSQL's source, which has `configure` and `src/backend` at its top"))?;
    Ok(version.trim_matches('\'').into())
}
