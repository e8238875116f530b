//! How each variant's source differs from the base's pristine tree.

use super::Sources;
use super::branch::{Branch, History};
use super::{Tree, fetch, git};
use crate::os::fault::bad_input;
use crate::os::files;
use anyhow::{Context, Result};
use patchbench_intake::patch::{self, SourceFile};
use patchbench_model::blob::sha256;
use patchbench_model::{Pin, Plan, Source, Variant};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

#[derive(Default)]
pub struct Changes {
    /// The new content by path, or `None` for a deleted file.
    pub files: BTreeMap<String, Option<SourceFile>>,
    pub notes: Vec<String>,
    pub fuzzed: bool,
    /// The variant's own branch, folder or release, before its patches.
    pub own_tree: Option<Tree>,
    /// Its tree is another release, too far from the base's to be a change of that.
    pub is_own_release: bool,
    /// Says how much its branch holds, if that is more than a patch series usually does.
    pub many_commits: Option<String>,
}

impl Changes {
    /// The tree that [`Self::files`] changes.
    pub fn tree<'a>(&'a self, base: &'a Tree) -> &'a Tree {
        self.own_tree.as_ref().filter(|_| self.is_own_release).unwrap_or(base)
    }

    /// Stands for the resulting source, whatever form the patches had.
    pub fn hash(&self) -> String {
        let line = |(path, file): (_, &Option<SourceFile>)| {
            format!(
                "{path} {:?}\n",
                file.as_ref().map(|file| (sha256(&file.content), file.executable))
            )
        };
        sha256(self.files.iter().map(line).collect::<String>().as_bytes())
    }
}

/// One for each variant, in order. Fails if a patch does not apply or a variant's change nothing.
pub fn of_variants(sources: Sources, plan: &Plan, pin: &Pin, tree: &Tree) -> Result<Vec<Changes>> {
    sources.observer.step("applying the patches");
    let mut all: Vec<Changes> = Vec::new();
    for variant in &plan.variants {
        let changes = of_variant(sources, variant, pin, tree).with_context(|| {
            let version = variant.release.as_ref().unwrap_or(&tree.version);
            format!("variant {} on PostgreSQL {version}", variant.name)
        })?;
        let claims_change =
            variant.patches != plan.variants[0].patches || changes.own_tree.is_some();
        if claims_change
            && variant.install.is_none()
            && changes.tree(tree).key == tree.key
            && all.first().is_some_and(|base| base.hash() == changes.hash())
        {
            return Err(bad_input(format!(
                "variant {} has the same source as the base, so any difference would be noise; check its patches or source, or use --control to measure noise",
                variant.name
            )));
        }
        all.push(changes);
    }
    Ok(all)
}

pub fn of_variant(sources: Sources, variant: &Variant, pin: &Pin, tree: &Tree) -> Result<Changes> {
    let mut changes = Changes::default();
    if variant.install.is_some() {
        return Ok(changes);
    }
    let own = |source| fetch(sources, &source)?.context("only an install has no tree");
    if let (Some(name), Source::Git { address, .. }) = (&variant.git_ref, &pin.source) {
        let commit = pin.commits.get(name).with_context(|| format!("`{name}` was not pinned"))?;
        let theirs = own(Source::Git { address: address.clone(), git_ref: Some(commit.clone()) })?;
        let base = tree.commit.as_deref().context("a base from git has a commit")?;
        let history = git::history(sources, address.as_deref(), base, commit)?;
        // Whoever names a variant for its commit means all that leads up to it.
        let is_exact = commit.starts_with(&variant.name) && variant.name.len() >= 7;
        let name = if is_exact { &variant.name } else { name };
        changes = of_branch(name, history, tree, theirs)?;
        changes.many_commits.take_if(|_| is_exact);
    } else if let Some(path) = &variant.dir {
        let theirs = own(Source::Dir { path: path.clone() })?;
        let hash = theirs.sha256.clone().unwrap_or_default();
        changes = of_branch(&variant.name, None, tree, theirs)?;
        changes.notes.insert(0, format!("a local source tree with sha256 {hash:.12}"));
    } else if let Some(asked) = &variant.release {
        let version = pin.release(asked).with_context(|| format!("{asked} was not pinned"))?;
        changes.own_tree = Some(own(Source::Release { version: version.clone() })?);
        changes.is_own_release = true;
    }
    if let Some(summary) = &changes.many_commits {
        sources.observer.log(&format!(
            "warning: {summary}; if some are upstream's, name the commit that it starts from as the base, as in REPO#REF"
        ));
    }
    let root = changes.tree(tree).root.clone();
    let applied = patch::apply(&variant.patches, &mut |path| {
        changes.files.get(path).map_or_else(|| read(&root, path), Clone::clone)
    })?;
    changes.files.extend(applied.changes);
    changes.files.retain(|path, file| *file != read(&root, path));
    changes.notes.extend(applied.notes);
    Ok(Changes { fuzzed: applied.fuzzed, ..changes })
}

/// `theirs` as a change of the `base`.
fn of_branch(name: &str, history: Option<History>, base: &Tree, theirs: Tree) -> Result<Changes> {
    let files = difference(&base.root, &theirs.root)?;
    let branch = Branch { name: name.into(), history, files: files.keys().cloned().collect() };
    let (notes, many_commits) = (branch.notes(), branch.excess());
    Ok(Changes { files, notes, many_commits, own_tree: Some(theirs), ..Changes::default() })
}

pub fn read(root: &Path, path: &str) -> Option<SourceFile> {
    let path = files::inside(root, path).ok()?;
    Some(SourceFile {
        content: files::read(&path).ok()?,
        executable: files::is_executable(&path.metadata().ok()?),
    })
}

fn difference(before: &Path, after: &Path) -> Result<BTreeMap<String, Option<SourceFile>>> {
    let mut paths = BTreeSet::new();
    for entry in files::walk(before, |_| true).chain(files::walk(after, |_| true)) {
        let (path, entry) = entry?;
        if entry.file_type().is_file() {
            paths.insert(path.to_string_lossy().into_owned());
        }
    }
    let changed = |path: String| {
        Some(read(after, &path))
            .filter(|file| *file != read(before, &path))
            .map(|file| (path, file))
    };
    Ok(paths.into_iter().filter_map(changed).collect())
}
