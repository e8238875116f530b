//! Source trees in which configure has run, and which therefore name their own place.

use crate::os::files;
use anyhow::Result;
use std::io::Write;
use std::path::Path;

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
