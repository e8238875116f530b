//! Commits from git. A user's repository is only read; a remote one is mirrored in the cache.

use super::Sources;
use super::branch::History;
use super::existing;
use crate::os::fault::bad_input;
use crate::os::launcher::{Launch, Launcher};
use crate::os::tools;
use anyhow::Result;
use patchbench_model::blob::sha256;
use patchbench_model::{Pin, Source};
use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// How much of a remote repository a question needs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    Tip,
    History,
}

/// The repository that `master` alone refers to.
pub fn upstream() -> String {
    std::env::var("PATCHBENCH_UPSTREAM")
        .unwrap_or_else(|_| "https://git.postgresql.org/git/postgresql.git".into())
}

/// The repository in which cfbot keeps a branch `cf/N` for each commitfest entry.
pub fn cfbot() -> String {
    std::env::var("PATCHBENCH_CFBOT")
        .unwrap_or_else(|_| patchbench_model::commitfest::REPOSITORY.into())
}

/// A URL, or scp's `host:path`.
pub fn is_remote(address: &str) -> bool {
    address.split_once(':').is_some_and(|(before, _)| !before.contains('/'))
}

/// With branches and no base ref, the base is where they left the main line.
pub fn pin(
    sources: Sources,
    address: Option<&str>,
    base: Option<&str>,
    branches: &[&str],
) -> Result<Pin> {
    let repository = Repository::open(sources, address)?;
    let depth = if base.is_none() && !branches.is_empty() { Depth::History } else { Depth::Tip };
    let mut commits = BTreeMap::new();
    for branch in branches {
        commits.insert((*branch).to_owned(), repository.resolve(branch, depth)?);
    }
    let commit = match base {
        Some(base) => match base.strip_suffix('^').and_then(|child| commits.get(child)) {
            Some(child) => repository.first_parent(child)?,
            None => repository.resolve(base, Depth::Tip)?,
        },
        None if depth == Depth::History => repository.merge_base(commits.values())?,
        None => repository.main_line(Depth::Tip)?.remove(0),
    };
    Ok(Pin {
        source: Source::Git { address: address.map(str::to_owned), git_ref: Some(commit) },
        commits,
    })
}

/// Writes the commit's tree as a tar file that children can read.
pub fn archive(sources: Sources, address: Option<&str>, commit: &str, to: &Path) -> Result<()> {
    let repository = Repository::open(sources, address)?;
    let commit = repository.resolve(commit, Depth::Tip)?;
    repository
        .git()
        .args(["archive", "--format=tar", "-o"])
        .arg(to)
        .arg(commit)
        .run("export the commit")?;
    Ok(std::fs::set_permissions(to, std::fs::Permissions::from_mode(0o644))?)
}

/// How `tip` differs from `base`, where the history between them is at hand.
pub fn history(
    sources: Sources,
    address: Option<&str>,
    base: &str,
    tip: &str,
) -> Result<Option<History>> {
    let repository = Repository::open(sources, address)?;
    if repository.answer(&["merge-base", base, tip])?.is_none() {
        return Ok(None);
    }
    let list = ["rev-list", "--no-merges", "--left-right", "--oneline", &format!("{base}...{tip}")];
    let list = repository.git().args(list).run("list the branch's commits")?;
    let side = |mark| list.lines().filter_map(move |line| line.strip_prefix(mark));
    let commits = side('>').map(|commit| format!("{:.100}", commit.trim_start())).collect();
    Ok(Some(History { commits, behind: side('<').count() }))
}

/// git in `folder`, leaving even its index alone.
pub fn git<'a>(launcher: &'a Launcher, folder: &Path) -> Launch<'a> {
    let git = launcher.tool("git").env("GIT_TERMINAL_PROMPT", "0").env("GIT_OPTIONAL_LOCKS", "0");
    // Naming a repository as the base is trusting it, whoever owns it.
    git.in_folder(folder).args(["-c", "safe.directory=*", "-c", "core.warnAmbiguousRefs=false"])
}

pub(super) struct Repository<'a> {
    sources: Sources<'a>,
    address: String,
    folder: PathBuf,
    /// Held on a mirror, which this agent then may fetch into.
    mirror_lock: Option<File>,
}

impl<'a> Repository<'a> {
    pub(super) fn open(sources: Sources<'a>, address: Option<&str>) -> Result<Self> {
        tools::require(&["git"])?;
        let address = address.map_or_else(upstream, str::to_owned);
        if !is_remote(&address) {
            let folder = existing(sources.origin, &address, "repository")?;
            return Ok(Self { sources, address, folder, mirror_lock: None });
        }
        let name = &sha256(address.as_bytes())[..24];
        let lock = sources.cache.lock_file(name)?;
        let lock = sources.locks().exclusive(lock, "another agent's fetch")?;
        let folder = sources.cache.folder(&format!("git/{name}"))?;
        // Left by a fetch that was killed; the lock above says that none runs.
        crate::os::files::remove(&folder.join("shallow.lock"))?;
        git(&sources.workspace.launcher, &folder)
            .args(["init", "--quiet", "--bare"])
            .run("create a mirror")?;
        Ok(Self { sources, address, folder, mirror_lock: Some(lock) })
    }

    pub(super) fn git(&self) -> Launch<'a> {
        git(&self.sources.workspace.launcher, &self.folder)
    }

    pub(super) fn answer(&self, args: &[&str]) -> Result<Option<String>> {
        let finished = self.git().args(args).finish()?;
        Ok(finished.output.lines().last().filter(|_| finished.status.success()).map(str::to_owned))
    }

    pub(super) fn known(&self, name: &str) -> Result<Option<String>> {
        self.answer(&[
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
    }

    pub(super) fn resolve(&self, name: &str, depth: Depth) -> Result<String> {
        let found = match self.mirror_lock {
            Some(_) => self.fetch(name, depth)?,
            None => self.known(name)?.or(self.known(&format!("origin/{name}"))?),
        };
        found.ok_or_else(|| {
            bad_input(format!(
                "{} is no git repository, or has no branch, tag or commit `{name}`",
                self.address
            ))
        })
    }

    /// Asking by the branch's name would fetch all history, and the branch may have moved since.
    fn first_parent(&self, commit: &str) -> Result<String> {
        let parent = format!("{commit}^");
        if self.mirror_lock.is_some() && self.known(&parent)?.is_none() {
            // This is deep enough to list the commits of a merged series.
            let fetch = ["fetch", "--quiet", "--no-auto-gc", "--no-tags", "--depth=100", "--"];
            let fetch = self.git().args(fetch).args([&*self.address, commit]);
            fetch.run(&format!("fetch from {}", self.address))?;
        }
        self.known(&parent)?.ok_or_else(|| bad_input(format!("commit {commit} has no parent")))
    }

    fn fetch(&self, name: &str, depth: Depth) -> Result<Option<String>> {
        let is_commit = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_commit
            && depth == Depth::Tip
            && let Some(commit) = self.known(name)?
        {
            return Ok(Some(commit));
        }
        self.sources.observer.step(&format!("fetching {name} from {}", self.address));
        let fetch = |depth: &str| {
            self.git().args([
                "fetch",
                "--quiet",
                "--force",
                "--no-auto-gc",
                depth,
                "--",
                &self.address,
            ])
        };
        let whole = if self.folder.join("shallow").exists() { "--unshallow" } else { "--no-tags" };
        let is_new =
            self.answer(&["for-each-ref", "--count=1"])?.is_none() || whole == "--unshallow";
        let kept = format!("refs/fetched/{}", &sha256(name.as_bytes())[..16]);
        let direct = fetch(if is_new && depth == Depth::Tip { "--depth=1" } else { whole })
            .arg(format!("{name}:{kept}"))
            .finish()?;
        if direct.status.success() {
            return self.known(&kept);
        }
        if direct.output.contains("couldn't find remote ref") && !is_commit {
            return Ok(None);
        }
        // An abbreviated commit, or `master~3`, can be found only in the whole history.
        fetch(whole)
            .args(["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"])
            .run(&format!("fetch from {}", self.address))?;
        self.known(name)
    }

    /// The tips that may be the project's main line; a clone can have several, of different age.
    fn main_line(&self, depth: Depth) -> Result<Vec<String>> {
        let mut tips = Vec::new();
        if self.mirror_lock.is_some() {
            tips.extend(self.fetch("HEAD", depth)?);
        } else {
            for name in ["master", "main", "origin/master", "origin/main", "upstream/master"] {
                tips.extend(self.known(name)?);
            }
        }
        if tips.is_empty() {
            Err(bad_input(format!(
                "{} has no branch `master` or `main`; name the base's ref, as in REPO#REF",
                self.address
            )))
        } else {
            Ok(tips)
        }
    }

    fn merge_base<'b>(&self, branches: impl Iterator<Item = &'b String>) -> Result<String> {
        let unrelated = || {
            bad_input(
                "the branches share no history with the main line; name the base's ref, as in REPO#REF",
            )
        };
        let main_line = self.main_line(Depth::History)?;
        let mut forks = Vec::new();
        for branch in branches {
            let args: Vec<_> = ["merge-base", branch]
                .into_iter()
                .chain(main_line.iter().map(String::as_str))
                .collect();
            forks.push(self.answer(&args)?.ok_or_else(unrelated)?);
        }
        let args: Vec<_> = ["merge-base", "--octopus"]
            .into_iter()
            .chain(forks.iter().map(String::as_str))
            .collect();
        self.answer(&args)?.ok_or_else(unrelated)
    }
}
