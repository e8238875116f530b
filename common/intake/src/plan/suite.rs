//! From `use = "suite"` or `use = "auto"` to an entry for each standing workload, and back.

use super::workloads::name_of;
use crate::Error;
use crate::spec::set_keys;
use patchbench_model::spec::WorkloadSpec;
use patchbench_model::suite;

/// The keys that make sense for every standing workload at once.
const SHARED_KEYS: [&str; 3] = ["use", "settings", "variables"];

pub fn is_group(written: &WorkloadSpec) -> bool {
    written.builtin.as_deref().and_then(suite::description).is_some()
}

pub fn is_auto(written: &WorkloadSpec) -> bool {
    written.builtin.as_deref() == Some(suite::AUTO)
}

/// The group's entries, less those whose names are taken by `others`.
pub fn expand(group: &WorkloadSpec, others: &[String]) -> Result<Vec<WorkloadSpec>, Error> {
    let used = group.builtin.as_deref().unwrap_or_default();
    if let Some(key) = set_keys(group).keys().find(|key| !SHARED_KEYS.contains(&key.as_str())) {
        let message = format!(
            "`{used}` stands for many workloads, and takes only `settings` and `variables`; \
             to give one of them `{key}`, add an entry with use = \"ITS NAME\""
        );
        return Err(Error::new(message).at_key(key));
    }
    let entries = suite::entries(used).into_iter().filter(|it| !others.contains(&name_of(it)));
    let (settings, variables) = (&group.settings, &group.variables);
    let share =
        |entry| WorkloadSpec { settings: settings.clone(), variables: variables.clone(), ..entry };
    Ok(entries.map(share).collect())
}

/// Puts one entry in place of a whole suite. Those that differ from the rest stay beside it.
pub fn collapse(written: &mut Vec<WorkloadSpec>, is_hunt: bool) {
    let names = Vec::from_iter(written.iter().map(name_of));
    if !suite::workloads().all(|it| names.contains(&it.name)) {
        return;
    }
    let is_standing = |it: &&WorkloadSpec| it.builtin.as_deref().and_then(suite::get).is_some();
    let standing = Vec::from_iter(written.iter().filter(is_standing));
    let Some(typical) = standing.get(standing.len() / 2) else { return };
    let is_auto = is_hunt && standing.iter().filter(|it| it.candidate).count() > standing.len() / 2;
    let group = WorkloadSpec {
        builtin: Some(if is_auto { suite::AUTO } else { suite::ALL }.into()),
        settings: typical.settings.clone(),
        variables: typical.variables.clone(),
        ..WorkloadSpec::default()
    };
    let entries = expand(&group, &[]).unwrap_or_default();
    if let Some(first) = written.iter().position(|it| entries.contains(it)) {
        written.retain(|it| !entries.contains(it));
        written.insert(first, group);
    }
}
