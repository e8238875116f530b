//! A failure is never a number, and nothing is left running.

use crate::support::{Project, Running, eventually};
use crate::{TWIN_ON_A_SCRIPT, comparison};
use patchbench_model::{RunResult, Status};
use rustix::process::Signal;
use std::process::Stdio;

/// Does `misdeed` on the variant alone, in the first of two cells, once the probe is past.
fn misbehaving(misdeed: &str) -> Project {
    let project = Project::prebuilt(
        "[variants.bad]\nsettings = { work_mem = '5MB' }\n[measure]\nrounds = 2\ntimeout = '5s'\n\
         [[workloads]]\nname = 'mine'\nscript = 'q.sql'\nsetup = 'setup.sql'\naxes = { cell = [0, 1] }",
    );
    let body = format!(
        "IF cell = 0 AND current_setting('work_mem') = '5MB' AND NOT is_probe THEN {misdeed}; END IF;"
    );
    let probe = "EXISTS (SELECT FROM pg_ls_dir(current_setting('unix_socket_directories')) name WHERE name LIKE 'trace.%')";
    project.write("setup.sql", format!("CREATE FUNCTION f(cell int) RETURNS void LANGUAGE plpgsql AS $$ DECLARE is_probe bool := {probe}; BEGIN {body} END $$;"));
    project.write("q.sql", "SELECT f(:cell);");
    project
}

fn assert_only_the_first_cell_fails(project: &Project, mode: &str, cause: &str) {
    let report =
        project.run(&format!("run --mode {mode} --format json")).exits(1).prints(cause).json();
    let failed = comparison(&report, 0);
    assert!(
        failed["verdict"] == "failed" && failed["ratio"].is_null() && failed["value"].is_null(),
        "{failed}"
    );
    assert!(comparison(&report, 1)["ratio"].as_f64().unwrap() > 0.0);
    assert_eq!(project.processes(), [""; 0]);
}

#[test]
fn an_error_fails_only_its_cell() {
    let project = misbehaving("PERFORM 1 / (cell * 2)");
    assert_only_the_first_cell_fails(&project, "paired", "division by zero");
    assert_only_the_first_cell_fails(&project, "isolated", "division by zero");
}

#[test]
fn a_crash_fails_only_its_cell() {
    let project = misbehaving(
        "EXECUTE format('COPY (SELECT 1) TO PROGRAM ''kill -KILL %s''', pg_backend_pid())",
    );
    assert_only_the_first_cell_fails(&project, "paired", "terminated by signal 9");
}

#[test]
fn a_backend_that_ignores_signals_fails_only_its_cell() {
    let project = misbehaving(
        "EXECUTE format('COPY (SELECT 1) TO PROGRAM ''kill -STOP %s''', pg_backend_pid())",
    );
    assert_only_the_first_cell_fails(&project, "paired", "hung");
}

#[test]
fn pgbench_that_aborts_gives_no_number() {
    let project = Project::prebuilt(&format!("{TWIN_ON_A_SCRIPT}setup = 'setup.sql'"));
    // Enough for the warm-up, but not for a second of pgbench.
    project
        .write("setup.sql", "CREATE SEQUENCE s MAXVALUE 30;")
        .write("q.sql", "SELECT nextval('s'), pg_sleep(0.02);");
    let report = project
        .run("run --mode isolated --duration 3s --format json")
        .exits(1)
        .prints("cannot run pgbench")
        .json();
    assert!(report["tables"][0]["cells"][0]["base"]["value"].is_null());
}

#[test]
fn mistakes_are_named() {
    let project = Project::prebuilt(&format!("{TWIN_ON_A_SCRIPT}setup = 'setup.sql'"));
    project
        .write("q.sql", "SELECT 1;")
        .write("setup.sql", "SELECT 1;\nSELEKT 2;")
        .run("run")
        .exits(1)
        .says("setup.sql:2: ERROR:  syntax error");
    project.write("q.sql", "SELECT 1;\n\\set n 1 +\n").run("check").exits(2).says("q.sql:2");
    project.write("q.sql", "SELECT 1;").run("run --reference nobody").exits(2).says("twin");
    project.run("run --out q.sql").exits(2).says("not a result");
    project.run("run --server http://127.0.0.1:1").exits(2).says("PATCHBENCH_TOKEN");
    project.run("run --client-cpus 1000").exits(2).says("CPU 1000");
}

#[test]
fn bad_settings_and_too_little_room_stop_the_run_before_it_measures() {
    for (base, workload, code, message) in [
        ("settings = { wrok_mem = '1MB' }", "", 2, "wrok_mem"),
        ("settings = { shared_buffers = '7TB' }", "", 1, "MB of memory"),
        ("", "init = { scale = 20000000 }", 1, "MB are free"),
    ] {
        let project = Project::prebuilt(&format!("{base}\n{TWIN_ON_A_SCRIPT}{workload}"));
        assert_eq!(
            project.write("q.sql", "SELECT 1;").run("run").exits(code).says(message).stdout,
            ""
        );
    }
}

#[test]
fn a_signal_leaves_no_postgres_and_the_samples_so_far() {
    for (signal, status) in [
        (Signal::INT, Status::Interrupted),
        (Signal::TERM, Status::Interrupted),
        (Signal::KILL, Status::Unfinished),
    ] {
        let project = Project::prebuilt(TWIN_ON_A_SCRIPT);
        project.write("q.sql", "SELECT 1;");
        let mut agent = Running::start(
            project
                .agent("run --rounds 10000 --duration 500ms --out r.json")
                .stdout(Stdio::null())
                .stderr(Stdio::null()),
        );
        eventually("a round", || {
            RunResult::parse(&std::fs::read(project.path("r.json")).ok()?)
                .ok()
                .filter(|result| result.trials.len() >= 2)
        });
        eventually("a running server", || {
            project.processes().contains(&"postgres".into()).then_some(())
        });
        agent.signal(signal);
        assert!(!agent.0.wait().unwrap().success());
        eventually("every child to end", || project.processes().is_empty().then_some(()));
        assert_eq!(project.result("r.json").status, status);
        assert!(
            comparison(&project.run("report r.json --format json").exits(0).json(), 0)["ratio"]
                .is_number()
        );

        project.run("check").exits(0);
        assert_eq!(
            std::fs::read_dir(project.path("scratch")).unwrap().count(),
            0,
            "the next run removes what a killed one left"
        );
    }
}

#[test]
fn a_metric_that_is_once_zero_is_not_averaged_in_and_an_earlier_result_is_kept() {
    let project = Project::prebuilt(
        "[variants.twin]\n[[workloads]]\nname = 'mine'\nquery = 'q.sql'\nsetup = 'setup.sql'\nmetrics = { ns = 'lower' }\nrestore = 'trial'",
    );
    project
        .write("setup.sql", "CREATE SEQUENCE s;")
        .write("q.sql", "SELECT nextval('s') % 2 AS ns;");
    project.run("run --rounds 1 --out r.json").exits(1).says("not a positive number");
    let earlier = project.result("r.json").id;
    project.run("run --rounds 1 --out r.json").says("the earlier result");
    assert!(crate::support::cache().join(format!("results/{earlier}.json")).exists());
}
