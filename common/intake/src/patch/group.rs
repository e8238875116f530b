//! The patches of one version, in their order.

use super::gaps;
use super::label::{Version, version_name};
use super::unpack::Found;
use crate::Error;
use patchbench_model::limits;
use std::collections::BTreeMap;

/// Patches that apply one after another.
#[derive(Clone)]
pub struct Group {
    pub version: Option<Version>,
    pub patches: Vec<Found>,
}

impl Group {
    pub fn name(&self) -> String {
        self.version.as_ref().map_or("the series".into(), version_name)
    }

    pub fn bytes(&self) -> usize {
        self.patches.iter().map(|found| found.patch.content.0.len()).sum()
    }

    /// Whether a mail's patch starts this version over instead of continuing it.
    fn is_superseded_by(&self, new: &Found) -> bool {
        let from_other_mail = |old: &&Found| old.mail.zip(new.mail).is_some_and(|(a, b)| a != b);
        self.patches
            .iter()
            .filter(from_other_mail)
            .any(|old| old.label.number.zip(new.label.number).is_none_or(|(old, new)| old == new))
    }

    fn order(&mut self) -> Result<(), Error> {
        // The same patch often lies beside the archive or mail that it came in.
        let mut unique: Vec<Found> = Vec::new();
        for found in std::mem::take(&mut self.patches) {
            let repeats = |old: &Found| {
                old.patch.content == found.patch.content
                    && (old.origin != found.origin || old.label.number == found.label.number)
            };
            if !unique.iter().any(repeats) {
                unique.push(found);
            }
            if unique.len() > limits::PATCHES {
                let message = format!("a series is past the limit of {} patches", limits::PATCHES);
                return Err(Error::new(message).in_file(&unique[0].origin));
            }
        }
        unique.sort_by_key(|found| found.label.number.unwrap_or(u64::MAX));
        for (before, after) in unique.iter().zip(unique.iter().skip(1)) {
            if let Some(number) = before.label.number
                && after.label.number == Some(number)
                && before.origin != after.origin
            {
                let message = format!(
                    "this and {} are both number {number} of one version; list the patches that \
                     you mean, in their order",
                    before.origin
                );
                return Err(Error::new(message).in_file(&after.origin));
            }
        }
        self.patches = unique;
        Ok(())
    }
}

/// The versions among these patches, oldest first.
pub fn grouped(mut found: Vec<Found>, notes: &mut Vec<String>) -> Result<Vec<Group>, Error> {
    if found.iter().any(|found| !found.is_in_reply_text) {
        found.retain(|found| !found.is_in_reply_text);
    }
    gaps::leave_out_nocfbot(&mut found, notes);
    gaps::join_halves(&mut found, notes);
    let mut postings: BTreeMap<Option<Version>, Vec<Group>> = BTreeMap::new();
    for found in found {
        let version = found.label.version.clone();
        let groups = postings.entry(version.clone()).or_default();
        match groups.last_mut().filter(|group| !group.is_superseded_by(&found)) {
            Some(group) => group.patches.push(found),
            None => groups.push(Group { version, patches: vec![found] }),
        }
    }
    let newest = postings.keys().next_back().cloned().flatten();
    let mut groups: Vec<Group> = Vec::new();
    for mut group in postings.into_values().flatten() {
        let whole = group.order().and_then(|()| {
            if let Some(earlier) = groups.last() {
                gaps::complete(&mut group, earlier, notes);
            }
            gaps::check(&group, !groups.is_empty())
        });
        match whole {
            Ok(()) => groups.push(group),
            Err(error) if group.version.is_some() && group.version < newest => {
                notes.push(format!("the old version {} was left out: {error}", group.name()));
            }
            Err(error) => return Err(error),
        }
    }
    groups.dedup_by(|a, b| {
        let (ours, theirs) = (a.patches.iter(), b.patches.iter());
        a.version == b.version
            && ours.map(|f| &f.patch.content).eq(theirs.map(|f| &f.patch.content))
    });
    Ok(groups)
}
