//! Series that were not posted whole, or under one version. A part must never pass for the whole.

use super::group::Group;
use super::unpack::Found;
use crate::Error;
use patchbench_model::limits;
use patchbench_model::words::counted;
use std::collections::{BTreeSet, HashMap, HashSet};

/// Authors name an attachment `nocfbot` so that it is not applied with their series.
pub fn leave_out_nocfbot(found: &mut Vec<Found>, notes: &mut Vec<String>) {
    let is_marked =
        |it: &Found| it.mail.is_some() && it.patch.name.to_lowercase().contains("nocfbot");
    let (marked, mut plain): (Vec<_>, Vec<_>) =
        std::mem::take(found).into_iter().partition(is_marked);
    let mails: HashSet<_> = plain.iter().map(|it| it.mail).collect();
    let versions: HashSet<_> = plain.iter().map(|it| it.label.version.clone()).collect();
    for extra in marked {
        let version = &extra.label.version;
        let is_aside = version.is_none() && !mails.is_empty();
        if !(is_aside || mails.contains(&extra.mail) || versions.contains(version)) {
            plain.push(extra);
            continue;
        }
        notes.push(format!(
            "{} was left out, since it is marked nocfbot; to measure it, save it and list it after the series",
            extra.origin
        ));
        let siblings = plain.iter_mut().filter(|it| it.mail == extra.mail);
        siblings.for_each(|it| it.left_out.extend(extra.label.number));
    }
    *found = plain;
}

/// Gives one version to the files of a mail or folder that are numbered as one series, such as
/// `v4-0001` and `v3-0002`.
pub fn join_halves(found: &mut [Found], notes: &mut Vec<String>) {
    let mut postings: Vec<Vec<usize>> = Vec::new();
    let mut places = HashMap::new();
    for (at, it) in found.iter().enumerate() {
        let place = *places.entry(it.mail).or_insert(postings.len());
        postings.resize_with(postings.len().max(place + 1), Vec::new);
        postings[place].push(at);
    }
    for posting in postings {
        let labels = || posting.iter().map(|at| &found[*at].label);
        let numbers: HashSet<_> = labels().filter_map(|label| label.number).collect();
        let stems: HashSet<_> = labels().map(|label| &label.stem).collect();
        let versions: BTreeSet<_> = labels().map(|label| label.version.clone()).collect();
        if versions.len() < 2 || numbers.len().min(stems.len()) < posting.len() {
            continue;
        }
        notes.push(format!(
            "{} carry different versions but are numbered as one series, and were read as one",
            names(posting.iter().map(|at| &found[*at]))
        ));
        let newest = versions.into_iter().next_back().flatten();
        for at in posting {
            // Each was counted among the patches of its own version.
            (found[at].label.version, found[at].total) = (newest.clone(), None);
        }
    }
}

/// Takes what a version lacks from the one before it, if that has all of it.
pub fn complete(group: &mut Group, earlier: &Group, notes: &mut Vec<String>) {
    let mut wanted = missing(group);
    let is_of_earlier = |it: &Found| it.label.version == earlier.version;
    let is_mixed = group.version != earlier.version
        && earlier.version.is_some()
        && group.patches.iter().any(is_of_earlier);
    if wanted.is_empty() && !is_mixed {
        return;
    } else if total(group).is_none() {
        wanted.extend(numbers(earlier).difference(&numbers(group)));
    }
    let is_wanted = |it: &&Found| it.label.number.is_some_and(|number| wanted.contains(&number));
    let taken: Vec<&Found> = earlier.patches.iter().filter(is_wanted).collect();
    // Under other numbers, the same patch would be applied twice.
    let is_renumbered = taken.iter().any(|it| has_stem(group, it));
    if taken.is_empty() || taken.len() != wanted.len() || is_renumbered {
        return;
    }
    notes.push(format!(
        "{} is only a part of its series, and was completed with {}; to measure it otherwise, list its patches",
        group.name(),
        names(taken.iter().copied())
    ));
    for found in taken {
        let is_later = |it: &Found| it.label.number > found.label.number;
        let at = group.patches.iter().rposition(|it| !is_later(it)).map_or(0, |before| before + 1);
        let borrowed = Found { total: None, left_out: Vec::new(), ..found.clone() };
        group.patches.insert(at, borrowed);
    }
}

/// Refuses what is surely a part: a mail is missing, or a reply changes the middle of a series.
/// A first posting may well start at 2, after its first patch was committed.
pub fn check(group: &Group, has_earlier: bool) -> Result<(), Error> {
    let Some(number) = missing(group).first().copied() else { return Ok(()) };
    let first = &group.patches[0];
    let message = match total(group) {
        Some(total) if group.patches.iter().any(|it| it.is_in_text && it.total.is_some()) => {
            format!(
                "the mail with patch {number}/{total} of the series of {} is missing; save it too",
                first.patch.name
            )
        }
        _ if has_earlier && numbers(group).last() > Some(&number) => format!(
            "patch {number} of {} is missing, and the version before it cannot complete the series; \
             list the patches that you mean, in their order",
            group.name()
        ),
        _ => return Ok(()),
    };
    Err(Error::new(message).in_file(&first.origin))
}

/// What to say about a version that is measured although it may be a part.
pub fn doubt(group: &Group, earlier: Option<&Group>) -> Option<String> {
    const FIX: &str = "if it needs them, list all its patches in their order";
    let name = group.name();
    let missing: Vec<String> = missing(group).iter().take(12).map(u64::to_string).collect();
    if !missing.is_empty() {
        let of = total(group).map(|total| format!(" of {total}")).unwrap_or_default();
        let missing = missing.join(", ");
        return Some(format!("{name} lacks patch {missing}{of}, and is measured as it is; {FIX}"));
    }
    let earlier = earlier.filter(|it| it.patches.len() > group.patches.len())?;
    let is_part = total(group).is_none() && group.patches.iter().all(|it| has_stem(earlier, it));
    is_part.then(|| {
        let others = counted(earlier.patches.len() - group.patches.len(), "other");
        format!("{name} repeats some patches of {} but not {others}; {FIX}", earlier.name())
    })
}

fn total(group: &Group) -> Option<u64> {
    group.patches.iter().rev().find_map(|found| found.total)
}

/// Those that were left out on purpose count as present.
fn numbers(group: &Group) -> BTreeSet<u64> {
    let own = group.patches.iter().filter_map(|found| found.label.number);
    own.chain(group.patches.iter().flat_map(|found| found.left_out.iter().copied())).collect()
}

fn missing(group: &Group) -> BTreeSet<u64> {
    let numbers = numbers(group);
    // A number such as 101 is a name, and no place in a series.
    let last = total(group).or(numbers.last().copied()).filter(|it| *it <= limits::PATCHES as u64);
    (1..=last.unwrap_or(0)).filter(|number| !numbers.contains(number)).collect()
}

fn has_stem(group: &Group, found: &Found) -> bool {
    group.patches.iter().any(|it| it.label.stem == found.label.stem)
}

fn names<'a>(found: impl Iterator<Item = &'a Found>) -> String {
    found.map(|it| it.patch.name.as_str()).collect::<Vec<_>>().join(", ")
}
