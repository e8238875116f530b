//! The standing suite in the agent. The driver's tests run each of its scripts.

use crate::support::Project;
use crate::{measured, samples};
use patchbench_model::suite;

const ONE_ROUND: &str = "[variants.twin]\n[measure]\nrounds = 1\nduration = '20ms'\n";

fn flags<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(|name| format!(" --workload {name}")).collect()
}

#[test]
fn those_that_are_no_script_run() {
    let others = suite::workloads().filter(|workload| workload.spec.script.is_none());
    let others = Vec::from_iter(others.map(|workload| workload.name.as_str()));
    let project = Project::prebuilt(ONE_ROUND);
    project.run(&format!("run --out r.json{}", flags(others.clone()))).exits(0);
    assert_eq!(samples(&project.result("r.json"), "ms").len(), 2 * others.len());
}

#[test]
fn workloads_share_a_load_only_if_its_files_are_alike() {
    let entry = |name: &str, setup: &str| {
        let keys = "query = 'q.sql'\nmetrics = { loader = 'lower' }";
        format!("[[workloads]]\nname = '{name}'\nsetup = '{setup}'\n{keys}\n")
    };
    let entries = [entry("a", "one.sql"), entry("b", "one.sql"), entry("c", "two.sql")];
    let project = Project::prebuilt(&format!("{ONE_ROUND}{}", entries.concat()));
    project.write("q.sql", "SELECT loader FROM t;");
    project.write("one.sql", "CREATE TABLE t AS SELECT pg_backend_pid() AS loader;");
    project.write("two.sql", "CREATE TABLE t AS SELECT pg_backend_pid() AS loader, 2 AS other;");
    let loaders = samples(&measured(&project), "loader");
    assert_eq!(loaders[0..2], loaders[2..4]);
    assert_ne!(loaders[0], loaders[4]);
}

#[test]
fn one_is_listed_and_copied_out_and_a_run_without_any_points_to_the_review() {
    let project = Project::prebuilt("[variants.twin]\n");
    project.run("workloads").exits(0).prints("join-hash");
    project.run("run").exits(2).says("agent review");
    project.run("init copied --workload join-hash").exits(0);
    project.run("review --axis rows=1").exits(2).says("unknown axis `rows`");
    project.run("check copied").exits(0).prints("join-hash, cells: 2");
}
