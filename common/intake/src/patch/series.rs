//! Sorting patches into the versions of a series.

use super::gaps;
use super::group::{Group, grouped};
use super::label::{Version, version_name};
use super::unpack::{Found, Unpacker};
use crate::{Entry, Error};
use patchbench_model::Patch;
use std::collections::BTreeMap;

/// The name of a series that has no version.
pub const UNVERSIONED: &str = "patched";

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Such as `v3`, or `patched` where it has no version.
    pub name: String,
    pub patches: Vec<Patch>,
}

/// Sorts any mix of files, folders, archives and mails by version, and each version by number.
pub fn series(inputs: &[(String, Entry)]) -> Result<Vec<Series>, Error> {
    let mut unpacker = Unpacker::default();
    let mut found = Vec::new();
    for (name, entry) in inputs {
        found.extend(unpacker.unpack(name, entry)?);
    }
    Ok(named(grouped(found, &mut Vec::new())?))
}

/// What one variant's list of patches stands for. The entries stack in the order given, except that
/// versions of one patch are alternatives, each of which gets all the other entries.
pub(crate) fn stacks(
    inputs: impl Iterator<Item = Result<(String, Entry), Error>>,
    notes: &mut Vec<String>,
) -> Result<Vec<Series>, Error> {
    let mut unpacker = Unpacker::default();
    // Each with its entry's place, and whether that entry holds other versions too.
    let mut groups = Vec::new();
    let mut total = 0;
    for (place, input) in inputs.enumerate() {
        let (name, entry) = input?;
        let found = grouped(unpacker.unpack(&name, &entry)?, notes)?;
        if found.is_empty() && matches!(entry, Entry::Folder(_)) {
            return Err(Error::new("there is no patch in this folder").in_file(&name));
        }
        total += found.iter().map(Group::bytes).sum::<usize>();
        crate::validate::check_total_size(total)?;
        let is_one_of_several = found.len() > 1;
        groups.extend(found.into_iter().map(|group| (place, is_one_of_several, group)));
    }
    let mut versions: BTreeMap<&str, Vec<&Option<Version>>> = BTreeMap::new();
    for (_, _, group) in &groups {
        for found in &group.patches {
            versions.entry(&found.label.stem).or_default().push(&group.version);
        }
    }
    let has_rival = |group: &Group| {
        let rivals =
            |found: &Found| versions[&*found.label.stem].iter().any(|v| **v != group.version);
        group.patches.iter().any(rivals)
    };
    let mut is_alternative = Vec::new();
    for (_, is_one_of_several, group) in &groups {
        let follows_one = group.version.is_some() && is_alternative.contains(&true);
        is_alternative.push(*is_one_of_several || follows_one || has_rival(group));
    }

    let (mut shared, mut alternatives) = (Vec::new(), Vec::<Group>::new());
    let mut last_places = Vec::new();
    for ((place, _, group), is_alternative) in groups.into_iter().zip(is_alternative) {
        let known = alternatives.iter().position(|known| known.version == group.version);
        if !is_alternative {
            alternatives.iter_mut().for_each(|known| known.patches.extend(group.patches.clone()));
            shared.push(group);
        } else if let Some(index) = known.filter(|index| last_places[*index] != place) {
            alternatives[index].patches.extend(group.patches);
            last_places[index] = place;
        } else {
            let before = shared.iter().flat_map(|group| group.patches.clone());
            alternatives.push(Group { patches: before.chain(group.patches).collect(), ..group });
            last_places.push(place);
        }
        crate::validate::check_variant_count(alternatives.len())?;
        crate::validate::check_total_size(alternatives.iter().map(Group::bytes).sum())?;
    }
    if let Some(last) = shared.last().filter(|_| alternatives.is_empty()) {
        let version = last.version.clone();
        let patches = shared.into_iter().flat_map(|group| group.patches).collect();
        alternatives.push(Group { version, patches });
    }
    // A shell's pattern lists the files of all versions one by one.
    alternatives.sort_by(|a, b| a.version.cmp(&b.version));
    for at in 0..alternatives.len() {
        let (before, rest) = alternatives.split_at_mut(at);
        if let Some(earlier) = before.last() {
            gaps::complete(&mut rest[0], earlier, notes);
        }
        notes.extend(gaps::doubt(&rest[0], before.last()));
    }
    Ok(named(alternatives))
}

fn named(mut groups: Vec<Group>) -> Vec<Series> {
    groups.sort_by(|a, b| a.version.cmp(&b.version));
    // Git leaves the version off a series until its second.
    let first = Some(vec![1]);
    if let [unversioned, next, ..] = &mut groups[..]
        && unversioned.version.is_none()
        && next.version > first
        && let (Some(ours), Some(theirs)) = (unversioned.patches.last(), Some(&next.patches))
        && theirs.iter().any(|found| found.label.stem == ours.label.stem)
    {
        unversioned.version = first;
    }
    let mut postings = BTreeMap::new();
    let series = groups.into_iter().map(|group| {
        let name = group.version.as_ref().map_or(UNVERSIONED.to_owned(), version_name);
        let posting = *postings.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        let name = if posting == 1 { name } else { format!("{name}-{posting}") };
        Series { name, patches: group.patches.into_iter().map(|found| found.patch).collect() }
    });
    series.collect()
}
