//! The built-ins for operations, on the prebuilt PostgreSQL.

use crate::support::Project;
use patchbench_model::Outcome;

/// Each with small axes, and whether its timed work writes WAL or replays it.
pub const OPERATIONS: [(&str, &str, bool); 8] = [
    ("vacuum", "rows = 1000", true),
    ("cold-scan", "rows = 1000", false),
    ("recovery", "rows = 30000", true),
    ("standby", "rows = 1000", false),
    ("logical-apply", "rows = 100", false),
    ("dump", "rows = 100, tables = 2", false),
    ("connect", "", false),
    ("planning", "rows = 100, tables = 3", false),
];

#[test]
fn every_built_in_operation_gives_its_primary_metric() {
    let workloads = OPERATIONS
        .map(|(name, axes, _)| format!("[[workloads]]\nuse = '{name}'\naxes = {{ {axes} }}\n"));
    let project = Project::prebuilt(&workloads.concat());
    project.run("run --control --rounds 1 --mode paired --duration 10ms --out r.json").exits(0);
    let result = project.result("r.json");
    assert_eq!(result.trials.len(), 2 * OPERATIONS.len());
    let workloads = &result.plan.as_ref().unwrap().workloads;
    for trial in &result.trials {
        let Outcome::Samples(samples) = &trial.outcome else { panic!("{trial:?}") };
        let (name, _, writes) = OPERATIONS[trial.cell];
        assert!(samples[&workloads[trial.cell].metrics()[0].name] > 0.0, "{name}");
        assert!(!writes || samples["wal"] > 1000.0, "{name} found nothing to do: {samples:?}");
    }
}
