//! Which file of the tree a diff's names stand for.

use super::diff::{Action, FileDiff};
use crate::path;

/// The folders at the top of PostgreSQL's tree.
const TOP_FOLDERS: [&str; 4] = ["src", "contrib", "doc", "config"];

/// The paths that the diff may mean, likeliest first; never none.
pub fn candidates(file: &FileDiff) -> Result<Vec<String>, String> {
    let (old, new) = (file.old_name.as_deref(), file.new_name.as_deref());
    // The old side is often a copy outside the tree, and only the file in the tree is touched.
    let is_change = file.action == Action::Change;
    let old = old.filter(|old| !(is_change && new.is_some() && checked(old).is_err()));
    let names: Vec<_> = new.into_iter().chain(old).map(checked).collect::<Result<_, _>>()?;
    let folder = |name: &String| name.split_once('/').map(|(folder, _)| folder.to_owned());
    let folders: Vec<_> = names.iter().filter_map(folder).collect();
    let has_prefix = matches!(&folders[..], [new, old] if new != old)
        || folders.iter().any(|folder| folder == "a" || folder == "b");

    let mut paths = Vec::new();
    for name in &names {
        let tails = name.match_indices('/').map(|(slash, _)| &name[slash + 1..]);
        let mut all = std::iter::once(name.as_str()).chain(tails.clone());
        let from_top = all.find(|path| {
            path.split_once('/').is_some_and(|(folder, _)| TOP_FOLDERS.contains(&folder))
        });
        let stripped = tails.clone().next();
        let ordered = match from_top {
            Some(path) if path == name => [from_top, None, None],
            _ if has_prefix => [stripped, from_top, Some(name.as_str())],
            _ => [from_top, Some(name.as_str()), stripped],
        };
        paths.extend(ordered.into_iter().flatten().map(str::to_owned));
    }
    if paths.is_empty() {
        return Err("a diff names no file".into());
    }
    Ok(paths)
}

/// The name as a path that stays inside the tree and out of its repository.
pub fn checked(name: &str) -> Result<String, String> {
    let tidy = path::tidy(name);
    if !path::is_inside(&tidy) || tidy.split('/').any(|part| part.eq_ignore_ascii_case(".git")) {
        return Err(format!(
            "the path `{}` is refused: a patch may name only files inside the source tree, with \
             no leading `/`, `..` or `.git`; make it with `git diff` at the top of the tree",
            super::shown(name.as_bytes())
        ));
    }
    Ok(tidy)
}
