//! Finds the cached build from which another takes the least work to derive.

use super::manifest::Manifest;
use super::reach::affects_programs;
use super::recipe::Recipe;
use super::{Build, Builder, derive};
use crate::workspace::cache::{Cache, Section};
use anyhow::Result;

/// A header or a Makefile may outdate hundreds of objects, and a C file outdates one.
const COST_OF_A_HEADER: usize = 100;

/// `wanted` is the recipe's manifest.
pub fn build(builder: Builder, recipe: &Recipe, wanted: &Manifest) -> Result<Option<Build>> {
    for key in keys(builder.cache, recipe, wanted)? {
        if let Some(entry) = builder.cache.existing(builder.locks(), Section::Builds, &key)? {
            return Ok(Some(Build(entry)));
        }
    }
    Ok(None)
}

/// Whether the cache has a build that this one can be derived from.
pub fn exists(cache: &Cache, recipe: &Recipe) -> Result<bool> {
    Ok(!keys(cache, recipe, &Manifest::of(recipe)?)?.is_empty())
}

/// The builds that will do, nearest first. Among equals the base's leads.
fn keys(cache: &Cache, recipe: &Recipe, wanted: &Manifest) -> Result<Vec<String>> {
    let base = recipe.parent().map(|parent| parent.key());
    let mut found = Vec::new();
    for (key, folder) in cache.entries(Section::Builds)? {
        // An older release's build has no manifest.
        let cost = Manifest::read(&folder).ok().and_then(|cached| cost(&cached, wanted));
        found.extend(cost.map(|cost| (cost, Some(&key) != base.as_ref(), key)));
    }
    found.sort();
    Ok(found.into_iter().map(|(.., key)| key).collect())
}

/// There is none if `to` cannot be derived from `from`.
fn cost(from: &Manifest, to: &Manifest) -> Option<usize> {
    if from.settings != to.settings || !from.contrib.is_subset(&to.contrib) {
        return None;
    }
    let paths = to.differences(from);
    let of_file = |path: &&String| match affects_programs(path) {
        false => 0,
        true if derive::is_compiled_alone(path) => 1,
        true => COST_OF_A_HEADER,
    };
    let modules = to.contrib.len() - from.contrib.len();
    derive::is_safe(paths.iter().copied())
        .then(|| paths.iter().map(of_file).sum::<usize>() + modules)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a file's `path=hash`.
    fn manifest(settings: &str, contrib: &[&str], files: &str) -> Manifest {
        let files = files.split(' ').filter_map(|word| word.split_once('='));
        Manifest {
            settings: settings.into(),
            about: Vec::new(),
            contrib: contrib.iter().map(|it| it.to_string()).collect(),
            files: files.map(|(path, hash)| (path.into(), hash.into())).collect(),
        }
    }

    #[test]
    fn a_header_is_farther_than_several_c_files_and_other_flags_are_out_of_reach() {
        const SAME: &str = "configure=1 src/a.c=1 src/b.c=1 src/a.h=1 doc/a=1";
        let wanted = manifest("-O2", &["hstore"], SAME);
        let with = |old, new| cost(&manifest("-O2", &["hstore"], &SAME.replace(old, new)), &wanted);
        assert_eq!(with("doc/a=1", "doc/a=2"), Some(0));
        assert_eq!(with("src/a.c=1 src/b.c=1", "src/a.c=2 src/c.c=1"), Some(3));
        assert_eq!(with("a.h=1", "a.h=2"), Some(COST_OF_A_HEADER));
        assert_eq!(with("configure=1", "configure=2"), None);
        assert_eq!(cost(&manifest("-O2", &[], SAME), &wanted), Some(1));
        assert_eq!(cost(&manifest("-O2", &["hstore", "cube"], SAME), &wanted), None);
        assert_eq!(cost(&manifest("-O3", &["hstore"], SAME), &wanted), None);
    }
}
