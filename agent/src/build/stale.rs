//! Removes the products that a change outdates though make would not notice.

use super::commands::Commands;
use super::derive::is_compiled_alone;
use super::reach::affects_programs;
use crate::os::files;
use anyhow::Result;
use patchbench_intake::patch::SourceFile;
use std::collections::BTreeMap;
use std::path::Path;

/// Their archives are only order-only prerequisites of the programs that link them.
const STATIC_LIBRARIES: [&str; 3] = ["src/common/", "src/port/", "src/fe_utils/"];

/// `tree` is built, and does not yet have the `changes`. `is_source` tells sources from products.
pub fn remove(
    tree: &Path,
    commands: &Commands,
    changes: &BTreeMap<String, Option<SourceFile>>,
    is_source: &dyn Fn(&Path) -> bool,
) -> Result<()> {
    let remove = |path: &Path| files::remove(&files::inside(tree, path)?);
    let paths = || changes.keys().filter(|path| affects_programs(path));
    let may_change_headers = paths().any(|path| !is_compiled_alone(path));
    if may_change_headers {
        // Make knows the headers of a `*_srv.o` only from its frontend twin, which includes fewer.
        let untracked = commands.compiles.iter().filter(|(_, it)| it.dependencies.is_none());
        untracked.map(|(object, _)| object).try_for_each(|object| remove(object))?;
        // PostgreSQL's rules make every file secondary, so a missing object is made again only if
        // what holds it is missing too.
        commands.archives.keys().try_for_each(|archive| remove(archive))?;
        // The generators read headers that their rules do not name. They keep unchanged outputs.
        remove_below(tree, "src", |path| path.to_string_lossy().ends_with("-stamp"))?;
    }
    if may_change_headers
        || paths().any(|it| STATIC_LIBRARIES.iter().any(|lib| it.starts_with(lib)))
    {
        commands.links.keys().try_for_each(|program| remove(program))?;
    }
    // Nothing depends on its Makefile, though that may now give other flags or other inputs.
    for (path, new) in changes {
        let Some(folder) = path.strip_suffix("/Makefile") else { continue };
        let old = files::read(&files::inside(tree, path)?).unwrap_or_default();
        if rules(&old) == rules(new.as_ref().map_or(&[], |it| &it.content)) {
            remove_below(tree, folder, |path| {
                path.extension().is_some_and(|ending| ending == "o" || ending == "bc")
            })?;
        } else {
            remove_below(tree, folder, |path| !is_source(path) && !is_from_configure(tree, path))?;
        }
    }
    Ok(())
}

/// A Makefile's words apart from its lists of objects. A change to those alone outdates no
/// generated header, and making one anew may rebuild the whole server.
fn rules(makefile: &[u8]) -> Vec<&[u8]> {
    let words = makefile.split(u8::is_ascii_whitespace);
    words.filter(|word| !word.is_empty() && !word.ends_with(b".o") && *word != b"\\").collect()
}

fn is_from_configure(tree: &Path, path: &Path) -> bool {
    tree.join(path).with_added_extension("in").exists()
        || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"stamp-"))
}

/// Removes the regular files below `folder` whose paths in the tree are outdated.
fn remove_below(tree: &Path, folder: &str, is_outdated: impl Fn(&Path) -> bool) -> Result<()> {
    let root = files::inside(tree, folder)?;
    for entry in root.is_dir().then(|| files::walk(&root, |_| true)).into_iter().flatten() {
        let (path, entry) = entry?;
        if entry.file_type().is_file() && is_outdated(&Path::new(folder).join(path)) {
            files::remove(entry.path())?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRODUCTS: [&str; 7] = [
        "src/bin/psql",
        "src/common/a.o",
        "src/common/a_srv.o",
        "src/common/bki-stamp",
        "src/common/config.h",
        "src/common/generated.h",
        "src/common/liba.a",
    ];

    /// The names of the products that are removed if `path` gets this content.
    fn removed(path: &str, content: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let (tree, sources) = (folder.path(), ["src/common/Makefile", "src/common/config.h.in"]);
        for name in PRODUCTS.iter().chain(&sources) {
            files::write(tree, name, b"OBJS = a.o", None).unwrap();
        }
        let log = "make: Entering directory '/t/src/common'\n\
                   cc -c -o a.o a.c -MF a.Po\ncc -c a.c -o a_srv.o\nar crs liba.a a_srv.o\n\
                   make: Entering directory '/t/src/bin'\ncc psql.o -o psql\n";
        let mut commands = Commands::default();
        commands.update(log, Path::new("/t"));
        let file = SourceFile { content: content.into(), executable: false };
        let is_source = |path: &Path| sources.iter().any(|it| path == *it);
        remove(tree, &commands, &[(path.into(), Some(file))].into(), &is_source).unwrap();
        let gone = PRODUCTS.iter().chain(&sources).filter(|name| !tree.join(name).exists());
        gone.map(|name| name.rsplit('/').next().unwrap()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn removes_what_make_would_keep() {
        assert_eq!(removed("src/backend/a.c", ""), "");
        assert_eq!(removed("doc/a.sgml", ""), "");
        assert_eq!(removed("src/fe_utils/a.c", ""), "psql");
        assert_eq!(removed("src/include/a.h", ""), "psql a_srv.o bki-stamp liba.a");
        let makefile = |content| removed("src/common/Makefile", content);
        assert_eq!(makefile("OBJS = a.o \\\n b.o"), "psql a.o a_srv.o bki-stamp liba.a");
        assert_eq!(makefile("FLAGS = -x"), "psql a.o a_srv.o bki-stamp generated.h liba.a");
    }
}
