//! The built-in workloads: the same TOML and SQL that a user would write, embedded.

use crate::blob::{Blob, Files};
use crate::spec::Spec;
use crate::suite;
use crate::workload::Workload;
use include_dir::{Dir, DirEntry, include_dir};

static FOLDERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/workloads");
const DEFINITION: &str = "workload.toml";

pub fn names() -> Vec<&'static str> {
    FOLDERS.dirs().filter_map(|folder| folder.path().to_str()).collect()
}

pub fn all() -> Vec<Workload> {
    names().into_iter().filter_map(get).collect()
}

/// The commented `[[workloads]]` entry that defines it.
pub fn definition(name: &str) -> Option<&'static str> {
    FOLDERS.get_file(format!("{name}/{DEFINITION}"))?.contents_utf8()
}

/// All that `use` takes: the built-ins, the suite's two groups, and each standing workload.
pub fn usable_names() -> Vec<&'static str> {
    let standing = suite::workloads().map(|workload| workload.name.as_str());
    names().into_iter().chain([suite::AUTO, suite::ALL]).chain(standing).collect()
}

/// A built-in or a standing workload.
pub fn get(name: &str) -> Option<Workload> {
    if definition(name).is_none() {
        return suite::get(name).cloned();
    }
    let mut spec: Spec = toml::from_str(definition(name)?).expect("built-in workloads are valid");
    let mut files = Files::new();
    collect(FOLDERS.get_dir(name)?, name, &mut files);
    files.remove(DEFINITION);
    Some(Workload { name: name.to_owned(), spec: spec.workloads.remove(0), files })
}

fn collect(folder: &Dir<'_>, root: &str, files: &mut Files) {
    for entry in folder.entries() {
        match entry {
            DirEntry::Dir(folder) => collect(folder, root, files),
            DirEntry::File(file) => {
                let name = file.path().strip_prefix(root).unwrap_or(file.path());
                files.insert(name.to_string_lossy().into(), Blob(file.contents().into()));
            }
        }
    }
}
