//! The agent's local commands, on real PostgreSQL.

mod actions;
mod building;
mod builtins;
mod commands;
mod continuing;
mod failures;
mod guards;
mod hosts;
mod hunting;
mod manual;
mod measuring;
mod metrics;
mod nodes;
mod past;
mod reach;
mod rounds;
mod setups;
mod shell;
mod sources;
mod state;
mod suite;
#[path = "../support/mod.rs"]
mod support;

use patchbench_model::{Outcome, RunResult};
use serde_json::Value;
use support::Project;

/// A spec's end: an A/A variant on `q.sql`, measured briefly. More workload keys may follow.
const TWIN_ON_A_SCRIPT: &str = "[variants.twin]\n[measure]\nrounds = 2\nduration = '20ms'\n[[workloads]]\nname = 'mine'\nscript = 'q.sql'\n";

/// A project with an A/A variant on the prebuilt PostgreSQL, for one brief round of this workload.
fn twins(workload: &str) -> Project {
    Project::prebuilt(&format!(
        "[variants.twin]\n[measure]\nrounds = 1\nduration = '20ms'\n[[workloads]]\nname = 'mine'\n{workload}"
    ))
}

/// The flags for a brief trial in each mode.
const BOTH_MODES: [&str; 2] = ["--mode paired", "--mode isolated --duration 1s"];

/// Runs the project's spec, which must succeed.
#[track_caller]
fn measured(project: &Project) -> RunResult {
    project.run("run --out r.json").exits(0);
    project.result("r.json")
}

/// A metric's samples from all trials, by cell and then by variant.
#[track_caller]
fn samples(result: &RunResult, metric: &str) -> Vec<f64> {
    let mut trials = Vec::from_iter(&result.trials);
    trials.sort_by_key(|trial| (trial.cell, trial.variant));
    let sample = |trial: &patchbench_model::Trial| match &trial.outcome {
        Outcome::Samples(samples) => {
            *samples.get(metric).unwrap_or_else(|| panic!("no {metric} in {samples:?}"))
        }
        Outcome::Failed(failure) => panic!("{failure:?}"),
    };
    assert!(!trials.is_empty());
    trials.into_iter().map(sample).collect()
}

/// The first variant's comparison in one cell of a JSON report's first table.
fn comparison(report: &Value, cell: usize) -> &Value {
    &report["tables"][0]["cells"][cell]["variants"][0]
}

fn warning_kinds(report: &Value) -> Vec<&str> {
    report["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|warning| warning["kind"].as_str().unwrap())
        .collect()
}

/// A unified diff that puts `new` in place of the one line `old` in a file of PostgreSQL 18.
fn replacing(file: &str, old: &str, new: &str) -> String {
    let added: String = new.lines().map(|line| format!("+{line}\n")).collect();
    format!(
        "--- a/{file}\n+++ b/{file}\n@@ -100,1 +100,{} @@\n-{old}\n{added}",
        new.lines().count()
    )
}
