//! Every kind of workload, in both modes.

use crate::support::{AGENT, Project, Ran};
use crate::{TWIN_ON_A_SCRIPT, comparison, samples, warning_kinds};
use patchbench_model::{Mode, Outcome, RunResult, builtin};
use std::os::unix::process::CommandExt;

/// `slow` sleeps four times as long as the base, so its ratio is known on any host.
const KNOWN_EFFECT: &str = "settings = { 'my.nap' = 0.01 }\n[variants.slow]\nsettings = { 'my.nap' = 0.04 }\n[[workloads]]\nname = 'nap'\n";
const NAP: &str = "SELECT pg_sleep(current_setting('my.nap')::float8);";

fn modes(result: &RunResult) -> Vec<Mode> {
    let mut modes: Vec<_> = result.trials.iter().filter_map(|trial| trial.mode).collect();
    modes.dedup();
    modes
}

#[test]
fn both_modes_find_a_known_slowdown() {
    let project =
        Project::prebuilt(&format!("{KNOWN_EFFECT}script = 'q.sql'\naxes = {{ clients = [2] }}"))
            .alone();
    project.write("q.sql", NAP);
    for mode in [Mode::Paired, Mode::Isolated] {
        let report = project
            .run(&format!(
                "run --mode {mode} --rounds 5 --format json --fail-on slower --out r.json"
            ))
            .exits(3)
            .json();
        assert_eq!(comparison(&report, 0)["verdict"], "slower");
        assert_eq!(modes(&project.result("r.json")), [mode]);
        assert_eq!(project.result("r.json").trials.len(), 10);
    }
    let text =
        project.run("report r.json").exits(0).prints("slow is slower").prints("my.nap").stdout;
    assert!(text.is_ascii() && text.lines().all(|line| line.len() <= 72));
    assert_eq!(
        comparison(&project.run("report r.json --reference slow --format json").json(), 0)["verdict"],
        "faster"
    );
}

#[test]
fn several_clients_that_wait_for_long_are_isolated() {
    let project = Project::prebuilt(&format!(
        "{KNOWN_EFFECT}script = 'q.sql'\naxes = {{ clients = [1, 2] }}"
    ));
    project.write("q.sql", NAP.repeat(3)).run("run --rounds 1 --out r.json").exits(0);
    assert_eq!(modes(&project.result("r.json")), [Mode::Paired, Mode::Isolated]);
}

#[test]
fn a_clear_verdict_ends_the_run_before_its_budget() {
    let project = Project::prebuilt(&format!("{KNOWN_EFFECT}statement = 'q.sql'")).alone();
    let report = project.write("q.sql", NAP).run("run --budget 24h --format json").exits(0).json();
    assert_eq!(
        (&report["tables"][0]["metric"], &report["tables"][0]["better"]),
        (&"ms".into(), &"lower".into())
    );
    assert_eq!(comparison(&report, 0)["verdict"], "slower");
}

#[test]
fn every_trial_starts_from_the_loaded_data_and_sees_its_axes() {
    let project = Project::prebuilt(
        "[variants.twin]\n[[workloads]]\nname = 'state'\nquery = 'q.sql'\nmetrics = { rows = 'higher', memory = 'lower' }\n\
         setup = 'setup.sql'\nreset = 'reset.sql'\nsettings = { work_mem = '{megabytes}MB' }\naxes = { size = [3, 5], megabytes = [8] }",
    );
    project.write("setup.sql", "CREATE TABLE t AS SELECT generate_series(1, :size) AS i;\nCREATE TABLE starts (at timestamptz);");
    project.write("reset.sql", "DELETE FROM t WHERE i = 0;");
    // A start that an earlier trial left behind would multiply the rows.
    project.write(
        "q.sql",
        "INSERT INTO t VALUES (0);\nINSERT INTO starts SELECT pg_postmaster_start_time();\n\
         SELECT count(*) * (SELECT count(DISTINCT at) FROM starts) AS rows, pg_size_bytes(current_setting('work_mem')) >> 20 AS memory FROM t;",
    );
    project.run("run --rounds 3 --duration 50ms --mode paired --out r.json").exits(0);
    let trials = project.result("r.json").trials;
    assert_eq!(trials.len(), 12);
    for trial in trials {
        let Outcome::Samples(samples) = trial.outcome else { panic!("{trial:?}") };
        assert_eq!([samples["rows"], samples["memory"]], [[4.0, 6.0][trial.cell], 8.0]);
    }
}

#[test]
fn timed_sessions_are_younger_than_the_reset_in_both_modes() {
    let project = Project::prebuilt(&format!(
        "{TWIN_ON_A_SCRIPT}setup = 'setup.sql'\nreset = 'reset.sql'\nreset_every = '10ms'\naxes = {{ clients = [1, 70] }}"
    ));
    project.write("setup.sql", "CREATE TABLE reset (at timestamptz);");
    project.write("reset.sql", "INSERT INTO reset VALUES (clock_timestamp());");
    // It divides by zero in a session that has seen a reset.
    project.write(
        "q.sql",
        "SELECT 1 / (backend_start > (SELECT max(at) FROM reset))::int FROM pg_stat_get_activity(pg_backend_pid());",
    );
    project.run("run --rounds 1 --mode paired").exits(0);
    project.run("run --rounds 1 --mode isolated --duration 1s").exits(0);
}

#[test]
fn background_sessions_are_open_before_the_untimed_step() {
    let project = Project::prebuilt(
        "[variants.twin]\n[[workloads]]\nname = 'beside'\nquery = 'q.sql'\nmetrics = { holding = 'higher', seen = 'higher' }\nafter_open = 'after.sql'\n\
         background = [{ sessions = '{writers}', hold = 'hold.sql' }, { sessions = 2, script = 'busy.sql' }]\naxes = { writers = [120] }",
    );
    project
        .write("hold.sql", "BEGIN;\nSELECT pg_current_xact_id();")
        .write("busy.sql", "SELECT pg_sleep(0.01);");
    project.write("after.sql", "CREATE TABLE seen AS SELECT count(*) - 1 AS seen FROM pg_stat_activity WHERE backend_type = 'client backend';");
    project.write("q.sql", "SELECT count(*) AS holding, (TABLE seen) AS seen FROM pg_stat_activity WHERE state = 'idle in transaction';");
    project.run("run --rounds 1 --duration 20ms --out r.json").exits(0);
    let result = project.result("r.json");
    assert_eq!([samples(&result, "holding"), samples(&result, "seen")], [[120.0; 2], [122.0; 2]]);
    assert_eq!(modes(&result), [Mode::Isolated]);
}

#[test]
fn a_script_on_pgbench_s_tables_gets_them_or_is_told_how() {
    let project = Project::prebuilt(TWIN_ON_A_SCRIPT);
    project.write("q.sql", "SELECT 1 / (count(*) = 2)::int FROM pgbench_branches;");
    project.run("run --workload q.sql --axis scale=2").exits(0);
    let failed = project.run("run").exits(1).says("init = { scale = 1 }");
    let text = failed
        .prints("twin, an identical build, failed along with the reference")
        .prints("- base and twin on mine")
        .stdout;
    assert!(!text.contains("ready to accept"), "{text}");
}

#[test]
fn a_shell_escape_goes_to_pgbench() {
    let project = Project::prebuilt(TWIN_ON_A_SCRIPT);
    let report = project
        .write("q.sql", "\\setshell n echo 7\nSELECT :n;")
        .run("run --rounds 1 --format json --out r.json")
        .exits(0)
        .json();
    assert!(warning_kinds(&report).contains(&"pgbench-fallback"));
    assert_eq!(modes(&project.result("r.json")), [Mode::Isolated]);
}

#[test]
fn data_files_reach_the_server_and_the_client() {
    let project = Project::prebuilt(&format!(
        "{TWIN_ON_A_SCRIPT}setup = ['setup.sql', 'more.pgbench']\nfiles = ['rows.txt']"
    ));
    project
        .write("rows.txt", "1\n2\n")
        .write("setup.sql", "CREATE UNLOGGED TABLE t (i int);")
        .write("more.pgbench", "COPY t FROM 'rows.txt';");
    let report = project
        .write("q.sql", "\\copy t from 'rows.txt'\n")
        .run("run --format json")
        .exits(0)
        .json();
    assert!(comparison(&report, 0)["ratio"].as_f64().unwrap() > 0.0);
}

#[test]
fn every_built_in_runs() {
    let project = Project::new();
    let small = [
        ("rows", "100"),
        ("partitions", "10"),
        ("writers", "16"),
        ("snaps", "70"),
        ("scale", "1"),
        ("allocations", "1"),
        ("table", "logged,unlogged"),
        ("form", "read,write"),
        ("subxacts", "0,70"),
    ];
    let is_operation = |name: &str| crate::builtins::OPERATIONS.iter().any(|it| it.0 == name);
    for workload in builtin::all().into_iter().filter(|it| !is_operation(&it.name)) {
        let axes: String = small
            .iter()
            .filter(|(axis, _)| workload.spec.axes.contains_key(*axis))
            .map(|(axis, values)| format!(" --axis {axis}={values}"))
            .collect();
        project.run(&format!("run --base 18 --control --workload {}{axes} --rounds 1 --mode paired --duration 20ms --out r.json", workload.name)).exits(0);
        let result = project.result("r.json");
        assert_eq!(result.trials.len(), 2 * result.design.cells.len(), "{}", workload.name);
        for evidence in &result.evidence {
            let read = evidence.cpu_us_per_transaction.zip(evidence.peak_memory_bytes);
            assert!(read.is_some(), "{}: {evidence:?}", workload.name);
        }
    }
}

#[test]
fn an_ordinary_user_can_run_it_with_spaces_and_accents_in_every_path() {
    let project = Project::prebuilt(&TWIN_ON_A_SCRIPT.replace("q.sql", "mes requêtes/é 1.sql"));
    project.write("mes requêtes/é 1.sql", "SELECT 1;");
    std::fs::copy(AGENT, project.path("agent")).unwrap();
    let mut agent = project.command(project.path("agent"));
    agent
        .args(["run", "--out", "le résultat.json"])
        .env("PATCHBENCH_CACHE", project.path("mon caché"))
        .env_remove("PATCHBENCH_SCRATCH");
    if rustix::process::geteuid().is_root() {
        std::os::unix::fs::chown(project.path(""), Some(65534), Some(65534)).unwrap();
        agent.uid(65534).gid(65534);
    }
    Ran::of(&mut agent).exits(0).prints("mine: tps");
}
