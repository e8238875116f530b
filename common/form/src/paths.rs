//! The form keeps each file under the very path that its spec names, and reads it from no other.

use patchbench_intake::{Entry, Reader};
use patchbench_model::Files;

/// These stand for `..` and the root, since a download holds nothing outside its own folder.
const UP: &str = "up";
const ROOT: &str = "root";

pub struct Exact<'a>(pub &'a Files);

impl Reader for Exact<'_> {
    fn read(&self, path: &str) -> Result<Entry, String> {
        let tidy = tidy(path);
        if let Some(content) = self.0.get(&tidy) {
            return Ok(Entry::File(content.0.clone()));
        }
        let inside = self
            .0
            .iter()
            .filter_map(|(name, content)| Some((below(&tidy, name)?.to_owned(), content.clone())));
        let inside = Some(Files::from_iter(inside)).filter(|files| !files.is_empty());
        inside.map(Entry::Folder).ok_or(format!("`{path}` is not among the files; drop it too"))
    }
}

/// Whether there is a file at this path or below it.
pub fn holds(files: &Files, path: &str) -> bool {
    let path = tidy(path);
    files.keys().any(|name| is_within(&path, name))
}

pub fn is_within(folder: &str, path: &str) -> bool {
    path == folder || below(folder, path).is_some()
}

/// The rest of a path that leads into a folder. Every path leads into the empty one.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

pub fn parts(path: &str) -> Vec<&str> {
    path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect()
}

pub fn tidy(path: &str) -> String {
    parts(path).join("/")
}

/// The folder, which may be empty, and the file's name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Changes a path only if it leaves the spec's folder.
pub fn bring_inside(path: &mut String) {
    let is_absolute = path.starts_with(['/', '\\']);
    if is_absolute || parts(path).contains(&"..") {
        let parts = parts(path).into_iter().map(|part| if part == ".." { UP } else { part });
        *path = Vec::from_iter(is_absolute.then_some(ROOT).into_iter().chain(parts)).join("/");
    }
}

/// Whether two lists of folders can be the same place: one may lack the other's outer folders.
pub fn agree(wanted: &[&str], given: &[&str]) -> bool {
    let real = wanted.iter().rev().take_while(|part| ![UP, ROOT].contains(part));
    real.zip(given.iter().rev()).all(|(wanted, given)| fits(wanted, given))
}

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '{'])
}

/// Whether a name fits one part of a path, in which `*`, `?` and `{axis}` stand for any text.
pub fn fits(part: &str, name: &str) -> bool {
    let Some(start) = part.find(['*', '?', '{']) else { return part == name };
    let end = &part[part.rfind(['*', '?', '}']).map_or(part.len(), |at| at + 1)..];
    name.strip_prefix(&part[..start]).is_some_and(|rest| rest.ends_with(end))
}
