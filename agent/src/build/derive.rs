//! Turns a copy of a built tree into another variant's, so that make redoes only what differs.

use crate::os::files;
use crate::os::user::User;
use crate::source::configured::relocate;
use anyhow::Result;
use patchbench_intake::patch::SourceFile;
use std::collections::BTreeMap;
use std::path::Path;

/// Whether make notices all that these files affect. It does not for configure and the shared rules.
pub fn is_safe<'a>(mut paths: impl Iterator<Item = &'a String>) -> bool {
    let shared = [
        "configure",
        "config/",
        "aclocal.m4",
        "GNUmakefile",
        "src/Makefile",
        "src/template/",
        "src/makefiles/",
    ];
    !paths.any(|path| {
        shared.iter().any(|prefix| path.starts_with(prefix))
            || path.ends_with(".h.in")
            || path.ends_with(".mk")
    })
}

/// Whether a change to this file outdates only the objects that are made from it.
pub fn is_compiled_alone(path: &str) -> bool {
    [".c", ".y", ".l"].iter().any(|ending| path.ends_with(ending))
}

pub fn copy_built_tree(owner: Option<User>, from: &Path, to: &Path) -> Result<()> {
    files::copy_tree(from, to, owner, |_| true)?;
    relocate(to)
}

pub fn apply(
    owner: Option<User>,
    tree: &Path,
    changes: &BTreeMap<String, Option<SourceFile>>,
) -> Result<()> {
    for (path, file) in changes {
        match file {
            Some(file) => {
                let written = files::write(tree, path, &file.content, owner)?;
                if file.executable {
                    files::make_executable(&written)?;
                }
            }
            None => files::remove(&files::inside(tree, path)?)?,
        }
    }
    Ok(())
}
