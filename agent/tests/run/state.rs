//! A trial meets the state that reviewers mean.

use crate::{BOTH_MODES, measured, samples, twins};
use patchbench_model::{FindingKind, RunResult};

const ROWS: &str = "CREATE TABLE t AS SELECT i, md5(i::text) FROM generate_series(1, 20000) i; CREATE INDEX ON t (i);";
const RESTORED: &str = "each execution started from the restored data";

fn states(result: &RunResult, cell: usize, condition: &str) -> bool {
    let of_cell = result.evidence.iter().filter(|evidence| evidence.cell == cell);
    of_cell.flat_map(|evidence| &evidence.conditions).any(|it| it.contains(condition))
}

fn found(result: &RunResult, kind: FindingKind) -> bool {
    result.findings.iter().any(|finding| finding.kind == kind)
}

#[test]
fn a_statement_that_uses_up_its_work_starts_from_the_restored_data() {
    let statements = [
        ("VACUUM t;", true),
        ("DELETE FROM t;", true),
        ("TRUNCATE t;", true),
        ("CREATE INDEX named ON t (md5);", true),
        ("SELECT count(*) FROM t;", false),
        ("\\set n random(1, 20000)\nSELECT count(md5) FROM t WHERE i < :n;", false),
    ];
    let project =
        twins("statement = '{q}.sql'\nsetup = 'setup.sql'\naxes = { q = [0, 1, 2, 3, 4, 5] }");
    project.write(
        "setup.sql",
        format!("{ROWS} DELETE FROM t WHERE i % 5 = 0; SELECT count(md5) FROM t WHERE i > 0;"),
    );
    for (index, (sql, _)) in statements.iter().enumerate() {
        project.write(&format!("{index}.sql"), sql);
    }
    let result = measured(&project);
    for (cell, (sql, is_used_up)) in statements.into_iter().enumerate() {
        assert_eq!(states(&result, cell, RESTORED), is_used_up, "{sql}");
    }
    // Every DELETE that was timed logged its 16,000 rows.
    assert!(samples(&result, "wal")[2..4].iter().all(|bytes| *bytes > 16_000.0 * 50.0));
    project.run("report r.json").prints("restored");
}

#[test]
fn a_tablespace_is_restored_too() {
    let project = twins("query = 'q.sql'\nmetrics = { rows = 'higher' }\nsetup = 'setup.sql'");
    project.write("setup.sql", "CREATE TABLESPACE far LOCATION '/srv/far';\nCREATE TABLE t TABLESPACE far AS SELECT generate_series(1, 7);");
    project.write(
        "q.sql",
        "WITH gone AS (DELETE FROM t RETURNING 1) SELECT count(*) AS rows FROM gone;",
    );
    assert_eq!(samples(&measured(&project), "rows"), [7.0; 2]);
}

#[test]
fn a_script_that_uses_up_its_work_warns() {
    let project = twins("script = 'q.sql'\nsetup = 'setup.sql'");
    project.write("setup.sql", ROWS).write("q.sql", "DELETE FROM t;");
    assert!(found(&measured(&project), FindingKind::WorkUsedUp));
}

#[test]
fn random_and_counted_keys_never_come_twice() {
    let project = twins(
        "script = '{keys}.sql'\nsetup = 'setup.sql'\nvariables = { n = '0' }\nsettings = { fsync = 'off' }\naxes = { keys = ['random', 'counted', 'shell'] }",
    );
    project.write("setup.sql", "CREATE TABLE t (id bigint PRIMARY KEY);");
    project.write(
        "random.sql",
        "\\set id random(1, 1000000000000000000)\nINSERT INTO t VALUES (:id);",
    );
    project.write("counted.sql", "\\set n :n + 1\nINSERT INTO t VALUES (:n);");
    project.write("shell.sql", "\\set n :n + 1\n\\shell true\nINSERT INTO t VALUES (:n);");
    for mode in BOTH_MODES {
        project.run(&format!("run {mode} --out r.json")).exits(0);
        assert_eq!(samples(&project.result("r.json"), "tps").len(), 6);
    }
}

#[test]
fn data_that_fits_is_all_in_shared_buffers() {
    let project = twins("script = 'q.sql'\ninit = { scale = 1 }");
    project.write(
        "q.sql",
        "\\set aid random(1, 100000)\nSELECT abalance FROM pgbench_accounts WHERE aid = :aid;",
    );
    let result = measured(&project);
    assert!(states(&result, 0, "prewarmed") && !found(&result, FindingKind::NotSteady));
    // The load never read the index, and the rows that it inserted are not the first lookup's work.
    assert!(!found(&result, FindingKind::WorkUsedUp));
    for evidence in &result.evidence {
        let read = evidence.read_bytes_per_transaction.unwrap();
        assert!(read < 0.01 * 8192.0, "{read} bytes were read for each transaction");
    }
}

#[test]
fn updates_log_no_images_of_whole_pages() {
    let project =
        twins("use = 'tpcb'\nsettings = { fsync = 'off' }\naxes = { scale = [1], clients = [1] }");
    let result = measured(&project);
    let wal = samples(&result, "wal");
    assert!(wal.iter().all(|bytes| *bytes < 1.5 * 420.0), "{wal:?}");
    assert!(!found(&result, FindingKind::NotSteady));
}

#[test]
fn a_state_that_cannot_be_settled_warns() {
    let project = twins(
        "script = 'q.sql'\ninit = { scale = 1 }\nsettings = { max_wal_size = '32MB', min_wal_size = '32MB' }\nrate = 400",
    );
    project.write(
        "q.sql",
        "\\set aid random(1, 100000)\nUPDATE pgbench_accounts SET abalance = 1 WHERE aid = :aid;",
    );
    assert!(found(&measured(&project), FindingKind::NotSteady));
}

#[test]
fn cold_caches_are_cold_for_every_execution_or_warn() {
    let project = twins(
        "query = 'q.sql'\nmetrics = { misses = 'lower' }\nsetup = 'setup.sql'\ncache = 'cold'",
    );
    project.write(
        "setup.sql",
        format!(
            "{ROWS} VACUUM t;
             CREATE FUNCTION misses() RETURNS int LANGUAGE plpgsql AS $$ DECLARE plan json; BEGIN
               EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) TABLE t' INTO plan;
               RETURN plan->0->'Plan'->>'Shared Read Blocks'; END $$;"
        ),
    );
    project.write("q.sql", "SELECT misses();");
    let result = measured(&project);
    assert!(samples(&result, "misses").iter().all(|pages| *pages > 160.0));
    assert!(
        states(&result, 0, "all caches were cold, over ") && states(&result, 0, "io_method=sync")
    );
    assert!(!found(&result, FindingKind::NotCold));

    let in_memory = tempfile::tempdir_in("/dev/shm").unwrap();
    std::fs::set_permissions(&in_memory, std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    let ran = crate::support::Ran::of(
        project.agent("run --format json").env("PATCHBENCH_SCRATCH", in_memory.path()),
    );
    ran.exits(0).prints("not-cold").prints("tmpfs");
}
