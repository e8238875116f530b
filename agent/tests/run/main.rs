//! The agent's local commands, on real PostgreSQL.

mod building;
mod commands;
mod failures;
mod guards;
mod hosts;
mod manual;
mod measuring;
mod setups;
mod sources;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;

/// A spec's end: an A/A variant on `q.sql`, measured briefly. More workload keys may follow.
const TWIN_ON_A_SCRIPT: &str = "[variants.twin]\n[measure]\nrounds = 2\nduration = '20ms'\n[[workloads]]\nname = 'mine'\nscript = 'q.sql'\n";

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
