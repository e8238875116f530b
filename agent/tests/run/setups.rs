//! Setups run as psql runs them, and leave all variants the same data.

use crate::support::{Project, Ran};
use crate::{TWIN_ON_A_SCRIPT, warning_kinds};
use patchbench_model::{FindingKind, Outcome, RunResult};
use std::process::Stdio;

/// Two identical variants on a query whose one column, `n`, is the metric. More keys may follow.
const TWIN_ON_A_QUERY: &str = "[variants.twin]\n[measure]\nrounds = 1\n[[workloads]]\nname = 'mine'\n\
                               query = 'q.sql'\nmetrics = { n = 'lower' }\nsetup = 'setup.sql'\n";

fn with_query(keys: &str, setup: impl AsRef<[u8]>, query: &str) -> Project {
    let project = Project::prebuilt(&format!("{TWIN_ON_A_QUERY}{keys}"));
    project.write("setup.sql", setup).write("q.sql", query);
    project
}

fn with_script(keys: &str, setup: &str, script: &str) -> Project {
    let project = Project::prebuilt(&format!("{TWIN_ON_A_SCRIPT}setup = 'setup.sql'\n{keys}"));
    project.write("setup.sql", setup).write("q.sql", script);
    project
}

fn run(project: &Project, flags: &str) -> RunResult {
    project.run(&format!("run --out r.json {flags}")).exits(0);
    project.result("r.json")
}

/// Every trial's metric, ordered by cell.
fn values(result: &RunResult) -> Vec<f64> {
    let mut trials = Vec::from_iter(&result.trials);
    trials.sort_by_key(|trial| trial.cell);
    let value = |outcome: &Outcome| match outcome {
        Outcome::Samples(values) => values["n"],
        Outcome::Failed(failure) => panic!("{failure:?}"),
    };
    trials.iter().map(|trial| value(&trial.outcome)).collect()
}

fn findings(result: &RunResult, kind: FindingKind) -> Vec<&str> {
    result.findings.iter().filter(|it| it.kind == kind).map(|it| &*it.detail).collect()
}

#[test]
fn chance_and_the_clock_give_all_variants_the_same_data() {
    let setup = "
        CREATE DATABASE shop;
        \\connect shop
        CREATE TABLE t (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), level float8 DEFAULT random(),
                        made timestamptz DEFAULT now(), seen timestamptz DEFAULT clock_timestamp());
        INSERT INTO t SELECT FROM generate_series(1, 2000);
        SELECT pg_sleep(0.2);
        \\connect shop
        INSERT INTO t SELECT FROM generate_series(1, 2000);
        SET default_statistics_target = 2;
        ANALYZE t;
        CREATE TABLE sample AS SELECT histogram_bounds::text FROM pg_stats WHERE tablename = 't';
        SELECT 1 / (max(made) - min(made) BETWEEN '0.2 s' AND '0.3 s')::int FROM t;
        SELECT 1 / (count(DISTINCT level) = 4000)::int FROM t;";
    let project = with_script("reset = 'reset.sql'", setup, "SELECT * FROM t;\nTABLE sample;");
    project.write("reset.sql", "UPDATE t SET level = random();");
    let report = project.run("run --format json").exits(0).json();
    let kinds = warning_kinds(&report);
    assert!(!kinds.contains(&"results-differ") && !kinds.contains(&"data-differs"), "{report}");
}

#[test]
fn asynchronous_commits_leave_no_page_of_a_setup_unvacuumed() {
    let project = with_query(
        "settings = { synchronous_commit = 'off', wal_writer_delay = '10s' }",
        "CREATE TABLE t (id int);\nINSERT INTO t VALUES (1);\nVACUUM t;",
        "SELECT 1 + relallvisible AS n FROM pg_class
         WHERE relname = 't' AND current_setting('synchronous_commit') = 'off';",
    );
    assert_eq!(values(&run(&project, "")), [2.0; 2]);
}

#[test]
fn resets_draw_the_same_numbers_on_all_variants() {
    let setup = "CREATE TABLE t AS SELECT 1::float8 AS n;";
    let project = with_query("reset = 'reset.sql'", setup, "TABLE t;");
    project.write("reset.sql", "UPDATE t SET n = 1 + random();");
    let values = values(&run(&project, ""));
    assert!(values[0] > 1.0 && values == [values[0]; 2], "{values:?}");
}

#[test]
fn different_data_is_blamed_on_the_setup_only_where_the_base_differs_from_itself() {
    let project = with_script("", "CREATE TABLE t AS SELECT pg_backend_pid();", "TABLE t;");
    let ran = project.run("run --format json").exits(0).prints("differ too, in t");
    assert!(warning_kinds(&ran.json()).contains(&"data-differs"));
    assert!(!warning_kinds(&ran.json()).contains(&"results-differ"));

    let spec = std::fs::read_to_string(project.path("bench.toml")).unwrap();
    project.write("bench.toml", spec.replace("[measure]", "settings = { jit = 'off' }\n[measure]"));
    project.write("setup.sql", "CREATE TABLE t AS SELECT current_setting('jit'), random();");
    let report = project.run("run --format json").exits(0).json();
    assert!(warning_kinds(&report).contains(&"results-differ"));
    assert!(!warning_kinds(&report).contains(&"data-differs"));
}

#[test]
fn comparing_the_data_leaves_its_dead_rows() {
    let setup = "CREATE EXTENSION pgstattuple;\nCREATE TABLE t AS SELECT generate_series(1, 2260) AS i;\nDELETE FROM t;";
    let project = with_query("", setup, "SELECT 1 + dead_tuple_count AS n FROM pgstattuple('t');");
    assert_eq!(values(&run(&project, "")), [2261.0; 2]);
}

#[test]
fn clients_follow_the_setup_to_its_database_or_use_the_named_one() {
    let setup = "CREATE DATABASE orchard;\n\\connect orchard\nCREATE TABLE tree AS SELECT generate_series(1, 100);\n";
    let count = "SELECT count(*) AS n FROM tree;";
    assert_eq!(values(&run(&with_query("", setup, count), "")), [100.0; 2]);
    let named = with_query("database = 'orchard'", format!("{setup}\\connect postgres"), count);
    assert_eq!(values(&run(&named, "")), [100.0; 2]);
}

#[test]
fn pgbenchs_tables_take_their_options_and_go_to_the_named_database() {
    let keys =
        "database = 'my shop'\ninit.scale = 1\ninit_options = { partitions = 3, unlogged = true }";
    let query = "SELECT count(*) AS n FROM pg_class WHERE relispartition AND relkind = 'r'
                 AND relpersistence = 'u' AND current_database() = 'my shop';";
    assert_eq!(values(&run(&with_query(keys, "SELECT 1;", query), "")), [3.0; 2]);
}

#[test]
fn a_dump_keeps_its_declared_encoding() {
    let dump = b"SET client_encoding = 'LATIN1';\nCREATE TABLE town (name text);\n\
                 COPY town (name) FROM stdin;\nM\xfcnster\nN\xeemes\nC\xe1diz\n\\.\n";
    let project = with_query("", dump, "SELECT sum(length(name)) AS n FROM town;");
    assert_eq!(values(&run(&project, "")), [17.0; 2]);
}

#[test]
fn a_setup_has_its_includes_and_variables() {
    let setup = "\\ir parts/tables.sql\nINSERT INTO bin SELECT generate_series(1, :rows * :scale);";
    let project = with_query("", setup, "SELECT count(*) * :factor AS n FROM bin;");
    project.write("parts/tables.sql", "CREATE TABLE bin (id int);\n\\copy bin from 'two.csv'");
    project.write("parts/two.csv", "1\n2\n");
    let result = run(&project, "--axis rows=8,48 --define factor=3");
    assert_eq!(values(&result), [30.0, 30.0, 150.0, 150.0]);
}

#[test]
fn a_setup_goes_on_from_harmless_errors_and_stops_at_others() {
    let dump = "DROP TABLE crate;\nCREATE TABLE crate AS SELECT generate_series(1, 100);\n\
                ALTER TABLE crate OWNER TO alice;\nGRANT SELECT ON crate TO bob;\n";
    let project = with_query("", dump, "SELECT count(*) AS n FROM crate;");
    let result = run(&project, "");
    assert_eq!(values(&result), [100.0; 2]);
    let errors = "setup.sql:1: ERROR:  table \"crate\" does not exist; \
                  setup.sql:3: ERROR:  role \"alice\" does not exist; \
                  setup.sql:4: ERROR:  role \"bob\" does not exist";
    assert_eq!(findings(&result, FindingKind::SetupErrors), [errors]);

    let broken = format!("{dump}CREATE INDEX ON crate (missing);");
    let failed = project.write("setup.sql", &broken).run("run").exits(1);
    failed.says("setup.sql:5: ERROR:  column \"missing\" does not exist").says("ON_ERROR_STOP off");
    project.write("setup.sql", format!("\\set ON_ERROR_STOP off\n{broken}"));
    assert!(findings(&run(&project, ""), FindingKind::SetupErrors)[0].ends_with("and 1 more"));
}

#[test]
fn a_tablespace_is_each_variants_own_and_is_restored() {
    let setup =
        "CREATE TABLESPACE fast LOCATION '/mnt/fast';\nCREATE TABLE t (i int) TABLESPACE fast;";
    // A table that was not restored would have a page when its node starts.
    let query = "SELECT 1 + pg_relation_size('t') AS n;";
    let project = with_query("after_open = 'open.sql'", setup, query);
    project.write(
        "open.sql",
        "SELECT 1 / (pg_relation_size('t') = 0)::int;\nINSERT INTO t VALUES (1);\nCHECKPOINT;",
    );
    assert_eq!(values(&run(&project, "--rounds 2")), [8193.0; 4]);
}

/// Its one row tells loads apart, since each has another process.
const MARKS_ITS_LOAD: &str = "CREATE TABLE load AS SELECT pg_backend_pid() AS n;\n";

#[test]
fn variants_and_harmless_settings_share_a_load() {
    let keys = "share_data = true\nsettings = { work_mem = '{memory}', default_toast_compression = '{toast}' }\n\
                axes = { toast = ['pglz', 'lz4'], memory = ['1MB', '2MB'] }";
    let loads = values(&run(&with_query(keys, MARKS_ITS_LOAD, "TABLE load;"), ""));
    assert_eq!(loads, [[loads[0]; 4], [loads[4]; 4]].concat());
    assert_ne!(loads[0], loads[4]);
}

#[test]
fn kept_data_serves_later_runs_until_its_setup_changes() {
    let project = with_query("keep_data = true", MARKS_ITS_LOAD, "TABLE load;");
    let load = || {
        let mut agent = project.agent("run --out r.json");
        Ran::of(agent.env("PATCHBENCH_CACHE", project.path("cache"))).exits(0);
        values(&project.result("r.json"))
    };
    let first = load();
    assert_eq!(load(), first);
    project.write("setup.sql", format!("{MARKS_ITS_LOAD}SELECT 1;"));
    assert_ne!(load(), first);
}

#[test]
fn large_data_is_saved_only_once_it_is_written() {
    let setup = "CREATE UNLOGGED TABLE big (i int, pad char(900)) WITH (fillfactor = 10);
        INSERT INTO big SELECT i, '' FROM generate_series(1, 17000) i;
        CREATE TABLE small (i int);
        CREATE FUNCTION visit() RETURNS void LANGUAGE sql AS 'INSERT INTO small VALUES (1)';";
    let project = with_query("after_open = 'open.sql'", setup, "SELECT count(*) AS n FROM big;");
    project.write("open.sql", "SELECT 1;");
    let mut agent = project
        .agent("run --rounds 2")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut most = 0;
    while agent.try_wait().unwrap().is_none() {
        let files = walkdir::WalkDir::new(project.path("scratch")).into_iter().flatten();
        let is_big =
            |file: &walkdir::DirEntry| file.metadata().is_ok_and(|it| it.len() > 128 << 20);
        most = most.max(files.filter(is_big).count());
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    assert_eq!((agent.wait().unwrap().code(), most), (Some(0), 2));

    // Nothing in the scripts shows that this writes, and each node must still start without its row.
    project.write("open.sql", "SELECT visit();\nCHECKPOINT;");
    project.write("q.sql", "SELECT count(*) AS n FROM small;");
    assert_eq!(values(&run(&project, "--rounds 2")), [1.0; 4]);
}
