//! Commands, recovery and autovacuum as what is timed.

use crate::support::{Project, Running, eventually};
use crate::{comparison, measured, samples, twins, warning_kinds};
use std::process::Stdio;

const ROWS: &str = "CREATE TABLE t AS SELECT i, md5(i::text) FROM generate_series(1, 50000) i;";

#[test]
fn a_command_is_timed_with_the_variant_s_own_programs_and_node() {
    let project = twins(
        r#"command = 'sleep {nap}; which psql | grep scratch; echo 1 rows; echo $(psql -Atc "SELECT count(*) FROM t") rows'
           setup = 'setup.sql'
           axes = { nap = [0.1] }
           metrics = { rows = 'higher' }
           patterns = { rows = '^(\d+) rows' }"#,
    );
    project.write("setup.sql", ROWS);
    let result = measured(&project);
    assert_eq!(samples(&result, "rows"), [50000.0; 2]);
    assert!(samples(&result, "ms").iter().all(|ms| *ms > 100.0));
}

#[test]
fn a_command_that_fails_anywhere_gives_its_output_and_no_number() {
    for (keys, cause) in [
        ("command = 'pg_dump --table=missing | cat'", "no matching tables were found"),
        (
            "command = 'echo 0 tps'\nmetrics = { tps = 'higher' }\npatterns = { tps = '(.*) tps' }",
            "printed 0 for tps",
        ),
        (
            "command = 'echo hello'\nmetrics = { tps = 'higher' }\npatterns = { tps = '(.*) tps' }",
            "nothing that the pattern",
        ),
    ] {
        let report = twins(keys).run("run --format json").exits(1).prints(cause).json();
        assert_eq!(comparison(&report, 0)["verdict"], "failed");
    }
}

#[test]
fn a_command_that_cannot_repeat_starts_from_the_restored_files() {
    let project = twins("command = 'pg_basebackup --checkpoint=fast --no-sync --pgdata=backup'");
    let report = project.run("run --format json").exits(0).json();
    assert!(comparison(&report, 0)["ratio"].is_number());
    assert!(!warning_kinds(&report).contains(&"checkpoint-in-trial"));
}

#[test]
fn a_command_can_work_on_a_stopped_cluster() {
    let project = twins(
        "command = 'pg_checksums --enable --no-sync; test -e made'\nstopped = true\nsetup = 'setup.sh'\naxes = { name = ['made'] }",
    );
    project.write("setup.sh", "psql -c 'CREATE TABLE t ()'\ntouch $name\n");
    assert_eq!(samples(&measured(&project), "ms").len(), 2);
}

#[test]
fn a_server_that_a_command_starts_counts_in_its_usage() {
    let work = r#"pg_ctl start -o "-k $PGSOCKETDIR -h \"\"" && psql -c "SELECT length(repeat(chr(65), 100000000))""#;
    // The second server is still there when its command ends.
    for end in ["pg_ctl stop", "true"] {
        let project = twins(&format!("command = '{work} && {end}'\nstopped = true"));
        let memory = samples(&measured(&project), "memory");
        assert!(memory.len() == 2 && memory.iter().all(|kb| *kb > 90_000.0), "{end}: {memory:?}");
    }
}

#[test]
fn every_recovery_replays_the_same_wal() {
    let project = twins("recovery = 'write.sql'\nsetup = 'setup.sql'");
    project.write("setup.sql", ROWS).write("write.sql", "UPDATE t SET i = -i;");
    project.run("run --rounds 2 --out r.json").exits(0);
    let wal = samples(&project.result("r.json"), "wal");
    assert!(wal[0] > 5e6 && wal[0] == wal[1] && wal[2] == wal[3], "{wal:?}");

    project.write("write.sql", "UPDATE t SET i = -i; CHECKPOINT;");
    project.run("run").exits(1).prints("a checkpoint came");
}

#[test]
fn an_autovacuum_pass_is_timed_unless_it_has_nothing_to_do() {
    let project = twins("autovacuum_pass = true\nsetup = 'setup.sql'");
    project.write(
        "setup.sql",
        format!("{ROWS} CREATE INDEX ON t (md5); DELETE FROM t WHERE i % 2 = 0;"),
    );
    let result = measured(&project);
    assert!(samples(&result, "wal").iter().all(|bytes| *bytes > 1e6));
    assert!(samples(&result, "ms").iter().all(|ms| *ms > 1.0));

    project.write("setup.sql", "CREATE TABLE t ();");
    project.run("run").exits(1).prints("too little to do");
}

#[test]
fn no_command_or_node_outlives_a_killed_agent() {
    let project = Project::prebuilt(
        "[variants.twin]\n[[workloads]]\nname = 'mine'\ncommand = 'setsid sleep 600 & sleep 600'\nnodes.copy.role = 'standby'",
    );
    let mut agent =
        Running(project.agent("run").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    let count = |name: &str| project.processes().iter().filter(|it| *it == name).count();
    eventually("the command to run", || (count("sleep") == 2).then_some(()));
    assert!(count("postgres") > 8);
    agent.0.kill().unwrap();
    eventually("every child to end", || project.processes().is_empty().then_some(()));
}
