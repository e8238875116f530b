//! What is measured beside throughput and time, and the ways to run clients.

use crate::support::Project;
use crate::{BOTH_MODES, comparison, measured, samples, twins, warning_kinds};

#[test]
fn more_work_mem_is_worse_on_memory() {
    let project = Project::prebuilt(
        "[variants.more]\nsettings = { work_mem = '64MB' }\n[measure]\nrounds = 6\nduration = '1ms'\n\
         [[workloads]]\nname = 'sort'\nstatement = 'q.sql'\nprimary = ['memory']",
    );
    project.write("q.sql", "SELECT i FROM generate_series(1, 300000) i ORDER BY -i OFFSET 300000;");
    let report = project.run("run --format json").exits(0).json();
    assert_eq!(report["tables"][0]["metric"], "memory");
    assert_eq!(comparison(&report, 0)["verdict"], "slower");
}

#[test]
fn shared_buffers_are_not_a_backend_s_memory() {
    let project = twins(
        "statement = 'q.sql'\ninit = { scale = 2 }\nsettings = { max_parallel_workers_per_gather = 0 }",
    );
    let result = measured(project.write("q.sql", "SELECT sum(abalance) FROM pgbench_accounts;"));
    assert!(samples(&result, "memory").iter().all(|kb| *kb < 10_000.0));
    assert_eq!(samples(&result, "wal"), [0.0; 2]);
    assert!(samples(&result, "cpu").iter().all(|us| *us > 1000.0));
}

#[test]
fn each_transaction_can_have_its_own_connection() {
    let project = twins("script = 'q.sql'\nconnect = true");
    // It fails in a session that has run it before.
    project.write("q.sql", "PREPARE once AS SELECT 1;");
    for mode in BOTH_MODES {
        project.run(&format!("run {mode} --out r.json")).exits(0);
        assert_eq!(samples(&project.result("r.json"), "memory").len(), 2);
    }
}

#[test]
fn at_a_fixed_rate_latency_counts_from_the_scheduled_start() {
    // The node manages half the rate, so most transactions wait past the limit.
    let project = twins("script = 'q.sql'\nrate = 400\nlatency_limit = '20ms'");
    project.write("q.sql", "SELECT pg_sleep(0.005);");
    for mode in ["paired", "isolated"] {
        project.run(&format!("run --mode {mode} --duration 1s --out r.json")).exits(0);
        let result = project.result("r.json");
        assert!(samples(&result, "late").iter().all(|percent| *percent > 30.0), "{mode}");
        assert!(samples(&result, "latency").iter().all(|ms| *ms > 10.0), "{mode}");
    }
}

#[test]
fn a_trial_lasts_until_its_primary_quantile_is_known() {
    let project = twins("script = 'q.sql'\nprimary = ['p99.9']");
    let result = measured(project.write("q.sql", "\\sleep 100 us\nSELECT 1;"));
    assert!(
        samples(&result, "p99.9")
            .iter()
            .zip(samples(&result, "p50"))
            .all(|(high, middle)| *high > middle)
    );
}

#[test]
fn many_isolated_clients_are_timed_once_they_have_connected() {
    let project = twins("script = 'q.sql'\nclients = 300").alone();
    project.write("q.sql", "SELECT 1;\n\\sleep 200 ms");
    project.run("run --mode isolated --duration 1s --out r.json").exits(0);
    // The sleep allows 1500 a second, and no client may lose much of the trial to connecting.
    let tps = samples(&project.result("r.json"), "tps");
    assert!(tps.iter().all(|tps| (1200.0..1600.0).contains(tps)), "{tps:?}");
}

#[test]
fn a_long_trial_keeps_its_seconds() {
    let project = twins("script = 'q.sql'");
    project.write("q.sql", "SELECT pg_sleep(0.01);");
    for (mode, duration) in [("paired", "3s"), ("isolated", "4s")] {
        project.run(&format!("run --mode {mode} --duration {duration} --out r.json")).exits(0);
        for evidence in project.result("r.json").evidence {
            let points = &evidence.series[0].points;
            assert!(
                points.len() >= 3
                    && points.iter().all(|it| it.tps <= 101.0 && it.latency_ms > Some(9.0)),
                "{points:?}"
            );
        }
    }
}

#[test]
fn planning_alone_never_executes_the_statement() {
    let project = twins("statement = 'q.sql'\nprimary = ['planning']");
    project.write("q.sql", "BEGIN;\nSELECT 1 / i FROM generate_series(0, 1) i;\nCOMMIT;");
    assert_eq!(samples(&measured(&project), "planning").len(), 2);
}

#[test]
fn variants_with_their_own_sql_raise_no_false_warning() {
    let project = Project::prebuilt(
        "variables = { n = '1' }\n[variants.own]\nvariables = { n = '2' }\n[measure]\nrounds = 1\nduration = '20ms'\n\
         [[workloads]]\nname = 'asked'\nscript = 'q{n}.sql'\n\
         [[workloads]]\nname = 'loaded'\nquery = 'rows.sql'\nmetrics = { rows = 'higher' }\nsetup = 'setup.sql'",
    );
    project.write("q1.sql", "SELECT 1;").write("q2.sql", "SELECT 2;");
    project
        .write("setup.sql", "CREATE TABLE t AS SELECT generate_series(1, :n);")
        .write("rows.sql", "SELECT count(*) AS rows FROM t;");
    let report = project.run("run --format json").exits(0).json();
    assert!(
        !warning_kinds(&report)
            .iter()
            .any(|kind| ["results-differ", "data-differs"].contains(kind))
    );
    assert_eq!(report["tables"][1]["cells"][0]["variants"][0]["ratio"], 2.0);
}
