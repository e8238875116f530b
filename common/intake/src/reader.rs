//! Where the files that a spec names come from.

use crate::path;
use patchbench_model::Files;
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    File(Vec<u8>),
    /// Every file at any depth, by its name relative to the folder.
    Folder(Files),
}

pub trait Reader {
    /// `path` is as the spec has it. An error says why it cannot be read.
    fn read(&self, path: &str) -> Result<Entry, String>;

    /// The names of the files directly in a folder. The spec's own folder is the empty path.
    fn list(&self, folder: &str) -> Result<Vec<String>, String> {
        names_in(self.read(folder)?, folder)
    }
}

fn names_in(entry: Entry, folder: &str) -> Result<Vec<String>, String> {
    match entry {
        Entry::Folder(files) => Ok(files.into_keys().filter(|it| !it.contains('/')).collect()),
        Entry::File(_) => Err(format!("`{folder}` is not a folder")),
    }
}

/// Uploads, whose names may have lost or gained leading folders on the way.
impl Reader for Files {
    fn read(&self, path: &str) -> Result<Entry, String> {
        if let Some(content) = self.get(path) {
            return Ok(Entry::File(content.0.clone()));
        }
        let wanted = rooted(path);
        let uploads: Vec<_> = self.iter().map(|(name, content)| (rooted(name), content)).collect();
        // Each upload, and each folder that one lies in.
        let known: BTreeSet<_> = uploads
            .iter()
            .flat_map(|(name, _)| {
                name.match_indices('/').map(|(at, _)| &name[..at]).chain([&**name])
            })
            .collect();
        // `v1/fix.patch` is never taken for `v2/fix.patch`.
        let resembles =
            |name: &&str| !name.is_empty() && (name.ends_with(&wanted) || wanted.ends_with(name));
        let matches: Vec<_> = match known.get(&*wanted) {
            Some(exact) => vec![*exact],
            None => known.into_iter().filter(resembles).collect(),
        };
        let found = match matches[..] {
            [found] => found,
            [] => return Err(format!("`{path}` is not among the uploaded files; upload it too")),
            [first, second, ..] => {
                let (first, second) = (&first[1..], &second[1..]);
                return Err(format!("`{path}` could be {first} or {second}; give its whole path"));
            }
        };
        if let Some((_, content)) = uploads.iter().find(|(name, _)| name == found) {
            return Ok(Entry::File(content.0.clone()));
        }
        let inside = uploads.iter().filter_map(|(name, content)| {
            Some((name.strip_prefix(found)?.strip_prefix('/')?.to_owned(), (*content).clone()))
        });
        Ok(Entry::Folder(inside.collect()))
    }

    fn list(&self, folder: &str) -> Result<Vec<String>, String> {
        // A browser sends a folder's files without the folder.
        let entry = self.read(folder).unwrap_or_else(|_| Entry::Folder(self.clone()));
        names_in(entry, folder)
    }
}

/// With a slash before each part, so that only whole parts match.
fn rooted(path: &str) -> String {
    let tidy = path::tidy(path);
    let parts = tidy.split('/').filter(|part| !matches!(*part, "" | ".."));
    parts.flat_map(|part| ["/", part]).collect()
}
