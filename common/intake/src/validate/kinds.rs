//! Which keys go with which kind of workload. One that its kind would ignore is an error.

use super::{ensure, words};
use crate::spec::set_keys;
use crate::{Error, suggest};
use patchbench_model::options::{CacheState, CellOptions, Restore};
use patchbench_model::spec::WorkloadSpec;
use patchbench_model::workload::{CellWork, Timed};

/// The keys that say what is timed. `scripts` is of the kind `script`.
const KINDS: &[&str] =
    &["script", "statement", "query", "command", "recovery", "backlog", "autovacuum_pass"];
const WITH_CLIENTS: &[&str] = &["script", "statement", "query"];
const RUNNING: &[&str] = &["script", "statement", "query", "command", "backlog"];

/// Each key with the kinds that take it, and what else to do than to remove it.
const TAKEN_BY: &[(&str, &[&str], &str)] = &[
    ("clients", WITH_CLIENTS, "give a command its own option, as in --jobs={jobs}"),
    ("threads", WITH_CLIENTS, "give a command its own option, as in --jobs={jobs}"),
    ("protocol", WITH_CLIENTS, ""),
    ("warmup", WITH_CLIENTS, ""),
    ("reset_every", WITH_CLIENTS, ""),
    ("connect", &["script"], "make it a `script`"),
    ("rate", &["script"], "make it a `script`"),
    ("latency_limit", &["script"], "make it a `script`"),
    ("metrics", &["query", "command"], "choose among the usual metrics with `primary`"),
    ("patterns", &["command"], "count the server's log lines with [evidence] log_patterns"),
    ("stopped", &["command"], ""),
    ("reset", RUNNING, "add its scripts to `setup`"),
    ("background", RUNNING, ""),
    ("after_open", RUNNING, "add its scripts to `setup`"),
    ("nodes", RUNNING, ""),
    ("clients_on", &["script", "statement", "query", "command"], ""),
    ("wait_for", &["statement", "command", "backlog"], "time the scripts as a `backlog`"),
];

/// What needs a node that runs.
const NOT_WHILE_STOPPED: [&str; 6] =
    ["reset", "background", "after_open", "nodes", "clients_on", "wait_for"];

/// The key that says what is timed.
pub fn key(spec: &WorkloadSpec) -> &'static str {
    let keys = set_keys(spec);
    KINDS.iter().copied().find(|kind| keys.contains_key(*kind)).unwrap_or("scripts")
}

pub fn keys(spec: &WorkloadSpec) -> Result<(), Error> {
    let keys = set_keys(spec);
    let is_given = |kind: &&str| {
        keys.contains_key(*kind) || (*kind == "script" && keys.contains_key("scripts"))
    };
    // A cell reports that there is none, or that there are several.
    let [kind] = Vec::from_iter(KINDS.iter().copied().filter(is_given))[..] else { return Ok(()) };
    for (key, kinds, otherwise) in TAKEN_BY.iter().filter(|(key, ..)| keys.contains_key(*key)) {
        ensure(kinds.contains(&kind), key, || {
            let kinds = Vec::from_iter(kinds.iter().map(|kind| format!("`{kind}`"))).join(", ");
            let or = if otherwise.is_empty() { "" } else { ", or " };
            format!(
                "`{key}` does nothing beside `{kind}`, and is only for {kinds}; remove it{or}{otherwise}"
            )
        })?;
    }
    for key in NOT_WHILE_STOPPED {
        ensure(!(spec.stopped && keys.contains_key(key)), key, || {
            format!("`{key}` needs a running node; remove it, or else `stopped`")
        })?;
    }
    ensure(kind != "backlog" || spec.wait_for.is_some(), "backlog", || {
        "a `backlog` times a node's catching up; add nodes = { standby = { role = \"standby\" } } \
         and wait_for = \"standby\""
    })?;
    ensure(
        !(spec.autovacuum_pass && spec.settings.contains_key("autovacuum")),
        "settings.autovacuum",
        || "`autovacuum_pass` turns autovacuum on and off itself; remove this setting",
    )?;
    let Some(command) = &spec.command else { return Ok(()) };
    ensure(
        !command.trim().is_empty(),
        "command",
        || "there is nothing to measure: `command` is empty",
    )?;
    let is_odd = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    ensure(
        !command.contains(is_odd),
        "command",
        || "`command` holds a control character; put it in single quotes, where a backslash is itself",
    )?;
    ensure(
        !command
            .split_whitespace()
            .any(|word| word.starts_with(['–', '—', '−']) && word.chars().count() > 1),
        "command",
        || "write a command's options with plain hyphens",
    )
}

pub fn cell(spec: &WorkloadSpec, work: &CellWork, options: &CellOptions) -> Result<(), Error> {
    let repeats = matches!(work.timed, Timed::Scripts(_));
    ensure(!repeats || options.restore != Restore::Execution, "restore", || {
        "clients repeat a `script` without a pause, so `restore` cannot be execution; make it a \
         `statement`, or give restore = \"trial\""
    })?;
    let warms_up = spec.warmup.is_some_and(|warmup| !warmup.0.is_zero());
    // An axis may well hold warm cells too.
    let is_constant = spec.cache.as_ref().is_some_and(|cache| !cache.contains('{'));
    ensure(
        !(warms_up && is_constant && options.cache != CacheState::Warm),
        "warmup",
        || "a `warmup` would fill the caches that `cache` empties; remove one of them",
    )?;
    match &work.timed {
        Timed::Command(line) => no_misspelled_axis(work, line),
        _ => Ok(()),
    }
}

/// Other braces are the shell's or a program's, as in `${HOME}` and `awk '{print}'`.
fn no_misspelled_axis(work: &CellWork, filled: &str) -> Result<(), Error> {
    let starts = filled.match_indices('{').filter(|(at, _)| !filled[..*at].ends_with('$'));
    let names = starts.filter_map(|(at, _)| Some(filled[at + 1..].split_once('}')?.0));
    for name in names.filter(|name| words::identifier("", name, "").is_ok()) {
        let known = || work.variables.keys().map(String::as_str);
        ensure(suggest::nearest(name, known()).is_none(), "command", || {
            suggest::unknown("axis", name, known())
        })?;
    }
    Ok(())
}
