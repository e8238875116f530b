//! Release tarballs out of Debian's and Ubuntu's source packages, for hosts that reach only their package archive.

use super::release::newest;
use crate::os::files;
use crate::os::launcher::{Launch, Launcher};
use crate::os::tools;
use crate::workspace::Workspace;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::Path;

/// A Debian suite carries one major version, so a host's own suites rarely have the one wanted.
const DEBIAN_SUITES: &[&str] =
    &["forky", "trixie-security", "trixie", "bookworm-security", "bookworm", "testing", "sid"];

/// The full version and its tarball, if an archive that apt already uses has it.
pub fn download(workspace: &Workspace, wanted: &str) -> Result<Option<(String, Vec<u8>)>> {
    if !tools::is_installed("apt-get") {
        return Ok(None);
    }
    let launcher = &workspace.launcher;
    let major: String = wanted.chars().take_while(char::is_ascii_digit).collect();
    let package = format!("postgresql-{major}");
    for source in sources(launcher)? {
        let state = tempfile::tempdir_in(workspace.scratch.root())?;
        let state = state.path();
        files::write(state, "sources.list", source.as_bytes(), None)?;
        files::create_dir(&state.join("lists/partial"), None)?;
        // apt checks the archive's signature and the tarball's checksum.
        if !apt(launcher, state).arg("update").finish()?.status.success()
            || !apt(launcher, state)
                .args(["source", "--download-only", &package])
                .finish()?
                .status
                .success()
        {
            continue;
        }
        for name in
            std::fs::read_dir(state)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        {
            let version = name
                .split_once(".orig.tar.")
                .filter(|(_, ending)| !ending.contains('.'))
                .and_then(|(stem, _)| stem.split_once('_'));
            if let Some(version) =
                newest(version.map(|(_, version)| version.replace('~', "")).into_iter(), wanted)
            {
                return Ok(Some((version, files::read(&state.join(name))?)));
            }
        }
    }
    Ok(None)
}

/// The `deb-src` lines to try, best first.
fn sources(launcher: &Launcher) -> Result<Vec<String>> {
    let targets = launcher
        .tool("apt-get")
        .args(["indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"])
        .finish()?
        .output;
    let configured: BTreeSet<_> = targets.lines().filter_map(|line| line.split_once(' ')).collect();
    let os = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
    let codename =
        os.lines().find_map(|line| line.strip_prefix("VERSION_CODENAME=")).unwrap_or("stable");
    let own = || configured.iter().filter(|(_, suite)| suite.starts_with(codename));
    let siblings = DEBIAN_SUITES
        .iter()
        .filter(|_| os.lines().any(|line| line == "ID=debian"))
        .flat_map(|sibling| {
            let like = if sibling.ends_with("-security") {
                format!("{codename}-security")
            } else {
                codename.to_owned()
            };
            own().filter(move |(_, suite)| *suite == like).map(|(archive, _)| (*archive, *sibling))
        });
    let mut seen = BTreeSet::new();
    let pairs = siblings.chain(own().rev().copied()).filter(|pair| seen.insert(*pair));
    Ok(pairs.map(|(archive, suite)| format!("deb-src {archive} {suite} main\n")).collect())
}

/// apt with state of its own, so the system's stays as it is and root is not needed.
fn apt<'a>(launcher: &'a Launcher, state: &Path) -> Launch<'a> {
    let options = [
        format!("Dir::Etc::SourceList={}/sources.list", state.display()),
        "Dir::Etc::SourceParts=/dev/null".into(),
        format!("Dir::State::Lists={}/lists", state.display()),
        format!("Dir::Cache={}", state.display()),
        format!(
            "APT::Sandbox::User={}",
            uzers::get_effective_username().unwrap_or_default().display()
        ),
    ];
    launcher
        .tool("apt-get")
        .in_folder(state)
        .arg("-qq")
        .args(options.iter().flat_map(|option| ["-o", option]))
}
