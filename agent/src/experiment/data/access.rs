//! Guesses from a workload's scripts whether it writes to its data.

use crate::experiment::job::Job;
use patchbench_model::options::Restore;
use std::collections::BTreeSet;

const WRITING_WORDS: &[&str] = &[
    "alter", "call", "cluster", "create", "delete", "do", "drop", "insert", "into", "merge",
    "refresh", "reindex", "share", "truncate", "update", "vacuum",
];

/// A function may write all the same, so whoever acts on this must notice that and recover.
pub fn seems_to_only_read(job: &Job) -> bool {
    let (workload, work) = (job.workload, &job.work);
    // Other cells may share this data, so their scripts count too.
    let setups =
        workload.cells().into_iter().flat_map(|axes| workload.work(&axes)).flat_map(|it| it.setup);
    let setups: BTreeSet<_> = setups.collect();
    let mut scripts = workload
        .files
        .iter()
        .filter(|(name, _)| !setups.contains(*name) && !work.data_files.contains(name));
    job.options.restore == Restore::Auto
        && work.reset.is_empty()
        && job.options.nodes.is_empty()
        && !scripts.any(|(_, script)| seems_to_write(&script.text()))
}

fn seems_to_write(script: &str) -> bool {
    let code = script.lines().map(|line| line.split_once("--").map_or(line, |(code, _)| code));
    let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let words: Vec<_> = words.map(str::to_lowercase).collect();
    let has = |wanted: &str| words.iter().any(|word| word == wanted);
    WRITING_WORDS.iter().any(|word| has(word)) || (has("copy") && !has("to"))
}
