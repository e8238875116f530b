//! Turns a copy of a built tree into another variant's, so that make redoes only what differs.

use crate::context::Context;
use crate::files;
use anyhow::Result;
use patchbench_intake::patch::SourceFile;
use std::collections::BTreeMap;
use std::io::Write;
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

pub fn copy_built_tree(context: &Context, from: &Path, to: &Path) -> Result<()> {
    files::copy_tree(from, to, context.launcher.user(), |_| true)?;
    relocate(to)
}

/// Makes a configured tree refer to where it is now, without making anything look out of date.
pub fn relocate(tree: &Path) -> Result<()> {
    let read = |name| {
        anyhow::Ok(String::from_utf8_lossy(&files::read(&files::inside(tree, name)?)?).into_owned())
    };
    let global = read("src/Makefile.global")?;
    let Some(old) = global.lines().find_map(|line| line.strip_prefix("abs_top_builddir = ")) else {
        return Ok(());
    };
    for name in ["src/Makefile.global", "config.status"] {
        let Ok(text) = read(name) else { continue };
        let mut file = std::fs::File::options().write(true).open(tree.join(name))?;
        let modified = file.metadata()?.modified()?;
        file.set_len(0)?;
        file.write_all(text.replace(old, &tree.to_string_lossy()).as_bytes())?;
        file.set_modified(modified)?;
    }
    for entry in files::walk(tree, |entry| !entry.file_type().is_file()) {
        let link = entry?.1.into_path();
        if let Ok(target) = std::fs::read_link(&link)
            && let Ok(relative) = target.strip_prefix(old)
        {
            std::fs::remove_file(&link)?;
            std::os::unix::fs::symlink(tree.join(relative), &link)?;
        }
    }
    Ok(())
}

pub fn apply(
    context: &Context,
    tree: &Path,
    changes: &BTreeMap<String, Option<SourceFile>>,
) -> Result<()> {
    for (path, file) in changes {
        match file {
            Some(file) => drop(files::write(
                tree,
                path,
                &file.content,
                file.executable,
                context.launcher.user(),
            )?),
            None => files::remove(&files::inside(tree, path)?)?,
        }
        // Objects do not depend on their Makefile, though it may now give them other flags.
        if let Some(folder) = path
            .strip_suffix("/Makefile")
            .map(|folder| tree.join(folder))
            .filter(|folder| folder.is_dir())
        {
            for entry in files::walk(&folder, |_| true) {
                let (name, entry) = entry?;
                if name.extension().is_some_and(|ending| ending == "o" || ending == "bc") {
                    files::remove(entry.path())?;
                }
            }
        }
    }
    Ok(())
}
