//! Tells the old versions that came along in a thread or folder from the variants that were asked for.

use super::variants::STEP;
use patchbench_model::{Plan, Spec};

/// For each such version, the names of its variants: one, or under `each_patch` one for each patch.
pub fn old_versions(spec: &Spec, plan: &Plan) -> Vec<Vec<String>> {
    let found = plan.variants[1..].iter().filter(|it| !spec.variants.contains_key(&it.name));
    let names: Vec<_> = found.filter_map(|it| Some((&it.name, version(&it.name)?))).collect();
    let versions: Vec<_> = names.chunk_by(|a, b| a.1 == b.1).collect();
    // The versions of one variant of the spec follow one another, oldest first.
    let old = versions.windows(2).filter(|pair| pair[0][0].1.0 == pair[1][0].1.0);
    old.map(|pair| pair[0].iter().map(|(name, _)| (*name).clone()).collect()).collect()
}

/// `mine-v3-2-p1` is the version `3-2` of `mine-`.
fn version(name: &str) -> Option<(&str, &str)> {
    let is_step = |(_, step): &(&str, &str)| step.parse::<usize>().is_ok();
    let whole = name.rsplit_once(STEP).filter(is_step).map_or(name, |(whole, _)| whole);
    whole.rsplit_once('v').filter(|(_, number)| number.starts_with(|it: char| it.is_ascii_digit()))
}
