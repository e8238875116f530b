//! A user's own source tree, which is only read.

use super::{git::git, version_of};
use crate::os::files;
use crate::os::launcher::Launcher;
use crate::os::tools;
use anyhow::Result;
use patchbench_model::blob::sha256;
use std::path::{Path, PathBuf};

pub struct Listing {
    root: PathBuf,
    files: Vec<PathBuf>,
    /// Of all names and contents, edits that are not committed included.
    pub hash: String,
}

impl Listing {
    pub fn of(launcher: &Launcher, root: &Path) -> Result<Self> {
        version_of(root)?;
        let mut names: Vec<PathBuf> = if root.join(".git").exists() && tools::is_installed("git") {
            let listed = git(launcher, root)
                .args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
                .run("list the source tree")?;
            listed.split('\0').map(PathBuf::from).collect()
        } else {
            files::walk(root, |entry| entry.file_name() != ".git")
                .map(|entry| Ok(entry?.0))
                .collect::<Result<_>>()?
        };
        // Links in a PostgreSQL tree are made by its build.
        names.retain(|name| {
            root.join(name).symlink_metadata().is_ok_and(|metadata| metadata.is_file())
                && !is_compiled(name)
        });
        names.sort();
        names.dedup();
        let mut manifest = String::new();
        for name in &names {
            launcher.cancel().check()?;
            manifest +=
                &format!("{} {}\n", sha256(&files::read(&root.join(name))?), name.display());
        }
        Ok(Self { root: root.into(), files: names, hash: sha256(manifest.as_bytes()) })
    }

    /// Copies it without what an earlier build left, since that had other flags.
    pub fn copy_clean(&self, launcher: &Launcher, to: &Path) -> Result<()> {
        let owner = launcher.user();
        for name in &self.files {
            let target = to.join(name);
            files::create_dir(target.parent().unwrap_or(to), owner)?;
            files::copy(&self.root.join(name), &target, owner)?;
        }
        if to.join("src/Makefile.global").exists() {
            tools::require(&["make"])?;
            // The old configuration names the user's tree, which nothing may touch.
            super::configured::relocate(to)?;
            files::write(to, "src/Makefile.port", b"", owner)?;
            launcher
                .subject("make", to)
                .writes(to)
                .args(["-s", "-k", "distclean"])
                .run("clean the copy of the source tree")?;
        }
        Ok(())
    }
}

fn is_compiled(name: &Path) -> bool {
    name.extension().is_some_and(|ending| {
        ["o", "a", "so", "bc", "Po"].iter().any(|compiled| ending == *compiled)
    })
}
