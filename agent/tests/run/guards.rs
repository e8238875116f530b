//! Warnings and evidence.

use crate::support::{Project, Running};
use crate::{TWIN_ON_A_SCRIPT, warning_kinds};
use patchbench_model::Mode;

const NO_INDEX: &str = "[variants.other]\nsettings = { enable_indexscan = 'off', enable_bitmapscan = 'off' }\n[measure]\nrounds = 1\nduration = '20ms'\n\
                        [[workloads]]\nname = 'mine'\nscript = 'q.sql'\nsetup = 'setup.sql'\n";
const SPIN: &str = "while :; do :; done";
const TABLE: &str = "CREATE TABLE t AS SELECT 2000 - i AS i, 0 AS j FROM generate_series(1, 2000) i;\nCREATE INDEX ON t (i);\nANALYZE t;";

#[test]
fn only_a_stable_difference_in_answers_warns() {
    let project = Project::prebuilt(NO_INDEX);
    project.write("setup.sql", TABLE);
    // The variant returns these rows in another order, and nothing agrees on the second line.
    let report = project
        .write("q.sql", "SELECT * FROM t WHERE i < 3;\nSELECT random(), now();")
        .run("run --format json --out r.json")
        .exits(0)
        .json();
    assert!(!warning_kinds(&report).contains(&"results-differ"));
    let plans: Vec<String> = project
        .result("r.json")
        .evidence
        .into_iter()
        .flat_map(|evidence| evidence.plans.into_values())
        .collect();
    assert!(
        plans.len() == 2 && plans[0].contains("Index") && plans[1].contains("Seq Scan"),
        "{plans:?}"
    );

    project
        .write("q.sql", "SELECT random();\nSHOW enable_indexscan;")
        .run("run --format json")
        .exits(0)
        .prints("results-differ")
        .prints("q.sql line 2");
}

#[test]
fn a_checkpoint_a_crowd_and_an_overridden_setting_warn() {
    let project = Project::prebuilt(&format!(
        "settings = {{ work_mem = '8MB' }}\n{TWIN_ON_A_SCRIPT}setup = 'setup.sql'\naxes = {{ clients = [2] }}"
    ));
    project
        .write("setup.sql", "ALTER DATABASE postgres SET work_mem = '1MB';")
        .write("q.sql", "CHECKPOINT;");
    let cpu =
        (0..).find(|cpu| rustix::thread::sched_getaffinity(None).unwrap().is_set(*cpu)).unwrap();
    let report = project
        .run(&format!("run --mode paired --server-cpus {cpu} --format json"))
        .exits(0)
        .json();
    for kind in
        ["checkpoint-in-trial", "more-clients-than-cores", "setting-not-applied", "too-few-rounds"]
    {
        assert!(
            warning_kinds(&report).contains(&kind),
            "no {kind} in {:?}",
            warning_kinds(&report)
        );
    }
}

#[test]
fn autovacuum_in_a_trial_warns() {
    let project = Project::prebuilt(&format!(
        "settings = {{ autovacuum_naptime = 1 }}\n{TWIN_ON_A_SCRIPT}setup = 'setup.sql'"
    ));
    project.write("setup.sql", TABLE).write("q.sql", "UPDATE t SET j = j + 1 WHERE i < 500;");
    project
        .run("run --mode paired --rounds 1 --duration 3s --format json")
        .exits(0)
        .prints("autovacuum-in-trial");
}

#[test]
fn other_load_warns_and_the_run_s_own_does_not() {
    let project = Project::prebuilt(TWIN_ON_A_SCRIPT).alone();
    project.write("q.sql", "SELECT count(*) FROM generate_series(1, 10000);");
    let warns = || {
        let report = project.run("run --duration 1s --format json").exits(0).json();
        warning_kinds(&report).contains(&"other-load")
    };
    // A virtual machine's neighbours may take its cores for a while.
    assert!(
        (0..10).any(|_| !warns()),
        "the run took its own work for another's, or this host is busy"
    );
    let _load = Running::start(project.command("sh").args(["-c", SPIN]));
    assert!(warns());
}

#[test]
fn a_client_that_sets_the_pace_warns() {
    let project = Project::prebuilt(TWIN_ON_A_SCRIPT).alone();
    let warns = |script: &str| {
        let report =
            project.write("q.sql", script).run("run --mode paired --duration 200ms --format json");
        warning_kinds(&report.exits(0).json()).contains(&"client-saturated")
    };
    assert!(warns(&format!(
        "{}SELECT :a;",
        "\\set a random_zipfian(1, 1000, 1.1)\n".repeat(20_000)
    )));
    assert!(!warns("SELECT pg_sleep(0.001);"));
}

#[test]
fn a_node_that_works_between_its_turns_warns() {
    let project = Project::prebuilt(&format!("{TWIN_ON_A_SCRIPT}after_open = 'start.sql'"));
    project.write("q.sql", "SELECT pg_sleep(0.001);");
    let warns = |program: &str| {
        project.write("start.sql", format!("COPY (SELECT WHERE false) TO PROGRAM '{program} &';"));
        let report = project.run("run --mode paired --rounds 1 --duration 300ms --format json");
        warning_kinds(&report.exits(0).json()).contains(&"idle-server-worked")
    };
    assert!(warns(SPIN));
    assert!(!warns("sleep 60"));
}

#[test]
fn serialization_failures_warn_in_both_modes() {
    let project = Project::prebuilt(&format!(
        "{TWIN_ON_A_SCRIPT}setup = 'setup.sql'\naxes = {{ clients = [2] }}"
    ));
    project.write("setup.sql", "CREATE TABLE t AS SELECT 0 AS n;").write(
        "q.sql",
        "BEGIN ISOLATION LEVEL REPEATABLE READ;\nUPDATE t SET n = n + 1;\n\\sleep 2 ms\nCOMMIT;",
    );
    for mode in ["paired", "isolated"] {
        let run = format!("run --mode {mode} --rounds 1 --duration 1s --format json");
        assert!(warning_kinds(&project.run(&run).exits(0).json()).contains(&"transactions-failed"));
    }
}

#[test]
fn wal_and_log_lines_are_counted_and_heavy_writing_is_isolated() {
    let project = Project::prebuilt(&format!("{TWIN_ON_A_SCRIPT}setup = 'setup.sql'"));
    project.write("setup.sql", "CREATE FUNCTION say() RETURNS void LANGUAGE plpgsql AS $$ BEGIN RAISE LOG 'hit %', 1; END $$;");
    project
        .write("q.sql", "SELECT say(), pg_logical_emit_message(true, '', repeat('x', 4000000));");
    project.run(r"run --rounds 1 --log-pattern 'LOG: +hit \d' --evidence --out r.json").exits(0);
    let result = project.result("r.json");
    let evidence = &result.evidence[0];
    assert_eq!(evidence.log_counts[r"LOG: +hit \d"], evidence.transactions);
    assert!((4e6..4.1e6).contains(&evidence.wal_bytes_per_transaction.unwrap()), "{evidence:?}");
    assert_eq!(result.trials[0].mode, Some(Mode::Isolated));
}

mod with_a_build {
    use crate::support::{Project, example_patch};
    use crate::warning_kinds;

    #[test]
    fn a_hunk_whose_context_has_changed_warns() {
        let project = Project::new();
        project.write("q.sql", "SELECT 1;");
        let warns = |patch: &str| {
            let run = "run --base 18 --patch fix.patch --workload q.sql --layouts fixed --rounds 1 --duration 1ms --format json";
            warning_kinds(&project.write("fix.patch", patch).run(run).exits(0).json())
                .contains(&"patch-fuzz")
        };
        // Both give the source of a patch that other tests build too.
        let exact = std::fs::read_to_string(example_patch("dead-code.patch")).unwrap();
        let (head, hunks) = exact.split_once("\n@@").unwrap();
        assert!(warns(&format!("{head}\n@@{}", hunks.replacen("\n ", "\n stale", 1))));
        assert!(!warns(&exact));
    }
}
