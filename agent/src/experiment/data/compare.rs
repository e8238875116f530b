//! Tells whether the setup, and not a patch, left the variants with different data.

use super::digest::Digest;
use super::loader::Loader;
use std::collections::BTreeSet;

/// For each variant with such tables, those that differ from the base's by the setup's doing.
///
/// Where the base agrees with a second load of itself, the difference is the patch's, and is
/// left to the check of the answers.
pub fn blamed_on_setup(loader: &Loader, digests: &[Option<Digest>]) -> Vec<(usize, Vec<String>)> {
    let Some(Some(base)) = digests.first() else { return Vec::new() };
    let differing: Vec<_> = (digests.iter().enumerate())
        .filter_map(|(variant, digest)| Some((variant, base.differences(digest.as_ref()?))))
        .filter(|(_, tables)| !tables.is_empty())
        .collect();
    if differing.is_empty() {
        return Vec::new();
    }
    let mut again = loader.clone();
    // Another major version turns the same entropy into other numbers, which is no patch's fault.
    let major = |variant: usize| loader.environment.engines[variant].major_version();
    if differing.iter().any(|(variant, _)| major(*variant) != major(0)) {
        again.chance.seed = again.chance.seed.of("again");
        again.chance.time += 1;
    }
    let second = again.load(0).ok().and_then(|(dataset, facts)| again.digest(0, &dataset, &facts));
    let unstable = second.map_or_else(BTreeSet::new, |second| base.differences(&second));
    let blamed = differing.into_iter().map(|(variant, tables)| {
        (variant, Vec::from_iter(tables.intersection(&unstable).cloned()))
    });
    blamed.filter(|(_, tables)| !tables.is_empty()).collect()
}
