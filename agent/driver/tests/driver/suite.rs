//! Every cell of the standing suite that is a script, on one node.

use crate::target;
use patchbench_driver::{Load, Script, Sessions};
use patchbench_model::workload::CellWork;
use patchbench_model::{Workload, suite};
use patchbench_testkit::{Postgres, output_of};
use std::collections::BTreeMap;

/// All that any of the workloads' settings allow.
const SETTINGS: &[&str] = &[
    "autovacuum=off",
    "jit=off",
    "max_connections=300",
    "max_locks_per_transaction=256",
    "max_prepared_transactions=2",
    "track_commit_timestamp=on",
    "wal_level=logical",
];

fn psql(postgres: &Postgres, database: &str, workload: &Workload, work: &CellWork, name: &str) {
    let file = postgres.socket_dir().join("untimed.sql");
    std::fs::write(&file, &workload.files[name].0).unwrap();
    let variables = work.variables.iter().map(|(name, value)| format!("--set={name}={value}"));
    let mut psql = postgres.command("psql");
    output_of(
        psql.args(["-Xq", "-vON_ERROR_STOP=1", database]).args(variables).arg("-f").arg(file),
    );
}

fn load(workload: &Workload, work: &CellWork, name: &str, clients: usize) -> Load {
    let script = Script::parse(name, &workload.files[name].text()).unwrap();
    Load { variables: work.variables.clone(), protocol: work.protocol, clients, ..Load::of(script) }
}

#[test]
fn every_scripted_cell_runs_twice_in_a_session() {
    let postgres = Postgres::start_with(SETTINGS);
    let mut databases = BTreeMap::new();
    let (mut ran, mut failures) = (0, Vec::new());
    for workload in suite::workloads().filter(|workload| workload.spec.script.is_some()) {
        for axes in workload.cells() {
            let work = workload.work(&axes).unwrap();
            let unused = format!("data_{}", databases.len());
            let database = databases.entry(work.setup.clone()).or_insert_with(|| {
                postgres.create_database(&unused);
                work.setup.iter().for_each(|name| psql(&postgres, &unused, workload, &work, name));
                unused
            });
            let target = target(&postgres, database);
            let mut holders = Vec::new();
            for group in &work.background {
                let load = load(workload, &work, &group.script, group.sessions);
                let mut sessions = Sessions::open(&load, &target).unwrap();
                sessions.run_once().unwrap();
                holders.push(sessions);
            }
            for name in work.reset.iter().chain(&work.after_open) {
                psql(&postgres, database, workload, &work, name);
            }
            let load = load(workload, &work, work.timed.weighted()[0].0, work.clients);
            let mut sessions = Sessions::open(&load, &target).unwrap();
            // The second transaction meets what the first one left.
            match sessions.time_once().and_then(|_| sessions.time_once()) {
                Ok(_) => ran += 1,
                Err(error) => failures.push(format!("{} {axes:?}: {error}", workload.name)),
            }
            holders.iter_mut().chain([&mut sessions]).for_each(Sessions::close);
        }
    }
    assert_eq!(failures, [""; 0]);
    assert!(ran > 300, "only {ran} cells ran");
}
