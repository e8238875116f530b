//! What a build was made from, so that others can be derived from it.

use super::recipe::Recipe;
use crate::os::files;
use crate::source::changes;
use anyhow::Result;
use patchbench_intake::patch::SourceFile;
use patchbench_model::blob::sha256;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const FILE: &str = "manifest.json";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// Stands for the flags and the tools.
    pub settings: String,
    /// What sets it apart from a plain build, for people.
    #[serde(default)]
    pub about: Vec<String>,
    pub contrib: BTreeSet<String>,
    /// Each source file's path, with a hash of its content.
    pub files: BTreeMap<String, String>,
}

impl Manifest {
    pub fn of(recipe: &Recipe) -> Result<Self> {
        let mut files = BTreeMap::new();
        for entry in files::walk(&recipe.tree.root, |_| true) {
            let path = entry?.0.to_string_lossy().into_owned();
            if !recipe.changes.files.contains_key(&path) {
                files.extend(changes::read(&recipe.tree.root, &path).map(|it| (path, hash(&it))));
            }
        }
        let changed = recipe.changes.files.iter();
        files.extend(changed.filter_map(|(path, file)| Some((path.clone(), hash(file.as_ref()?)))));
        Ok(Self {
            settings: recipe.settings_key(),
            about: about(recipe),
            contrib: recipe.contrib.clone(),
            files,
        })
    }

    /// `entry` is a build's folder.
    pub fn read(entry: &Path) -> Result<Self> {
        Ok(serde_json::from_slice(&files::read(&entry.join(FILE))?)?)
    }

    pub fn write(&self, entry: &Path) -> Result<()> {
        files::write(entry, FILE, &serde_json::to_vec(self)?, None).map(drop)
    }

    /// The paths of the files that only one of the two has, or that differ.
    pub fn differences<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a String> {
        let paths = self.files.keys().chain(other.files.keys());
        paths.filter(|path| self.files.get(*path) != other.files.get(*path)).collect()
    }
}

fn about(recipe: &Recipe) -> Vec<String> {
    let mut about = Vec::from_iter(recipe.commit().map(|commit| format!("commit {commit:.12}")));
    let changed = &recipe.changes.files;
    about.extend(changed.keys().next().map(|first| match changed.len() - 1 {
        0 => format!("changed in {first}"),
        more => format!("changed in {first} and {more} more"),
    }));
    about.push(recipe.effective_cflags());
    about.extend(recipe.configure.iter().cloned());
    about.extend(recipe.contrib.iter().map(|module| format!("with {module}")));
    about
}

fn hash(file: &SourceFile) -> String {
    format!("{}{}", &sha256(&file.content)[..24], if file.executable { "x" } else { "" })
}
