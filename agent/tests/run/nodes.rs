//! Standbys, subscribers and plain second nodes.

use crate::{measured, samples, twins};

const TABLE: &str =
    "CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t SELECT FROM generate_series(1, 9);";

#[test]
fn clients_can_run_on_a_follower_that_has_the_data() {
    for (role, in_recovery) in [("standby", 2.0), ("subscriber", 1.0)] {
        let project = twins(&format!(
            "query = 'q.sql'\nmetrics = {{ rows = 'higher' }}\nsetup = 'setup.sql'\nnodes.copy.role = '{role}'\nclients_on = 'copy'"
        ));
        project.write("setup.sql", format!("CREATE DATABASE shop;\n\\c shop\n{TABLE}"));
        project.write("q.sql", "SELECT count(*) * (1 + pg_is_in_recovery()::int) AS rows FROM t;");
        assert_eq!(samples(&measured(&project), "rows"), [9.0 * in_recovery; 2], "{role}");
    }
}

#[test]
fn a_plain_node_serves_foreign_tables() {
    let project = twins(
        "query = 'q.sql'\nmetrics = { rows = 'higher' }\nsetup = 'near.sql'\nnodes.far = { role = 'plain', setup = 'far.sql' }",
    );
    project.write("far.sql", TABLE).write("q.sql", "SELECT count(*) AS rows FROM t;");
    project.write(
        "near.sql",
        "CREATE EXTENSION postgres_fdw;
         CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw OPTIONS (service 'far');
         CREATE USER MAPPING FOR CURRENT_USER SERVER far;
         IMPORT FOREIGN SCHEMA public FROM SERVER far INTO public;",
    );
    assert_eq!(samples(&measured(&project), "rows"), [9.0; 2]);
}

/// The subscriber takes 100 ms for each row, which no host makes shorter.
#[test]
fn the_time_runs_until_the_follower_has_applied_everything() {
    for kind in ["statement", "backlog"] {
        let project = twins(&format!(
            "{kind} = 'write.sql'\nsetup = 'setup.sql'\nwait_for = 'copy'\nnodes.copy = {{ role = 'subscriber', setup = 'slow.sql' }}"
        ));
        project
            .write("setup.sql", "CREATE TABLE t (id int);")
            .write("write.sql", "INSERT INTO t VALUES (1), (2);");
        project.write(
            "slow.sql",
            "CREATE TABLE t (id int);
             CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_catalog.pg_sleep(0.1); RETURN new; END';
             CREATE TRIGGER nap BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION nap();
             ALTER TABLE t ENABLE ALWAYS TRIGGER nap;",
        );
        let ms = samples(&measured(&project), "ms");
        assert!(ms.iter().all(|ms| *ms > 190.0), "{kind}: {ms:?}");
    }
}

#[test]
fn a_standby_s_backlog_takes_as_long_as_its_replay() {
    let project = twins(
        "backlog = 'write.sql'\nsetup = 'setup.sql'\nwait_for = 'copy'\nnodes.copy = { role = 'standby', settings = { recovery_min_apply_delay = '1ms' } }",
    );
    project
        .write("setup.sql", TABLE)
        .write("write.sql", "INSERT INTO t SELECT FROM generate_series(1, 50000);");
    assert!(samples(&measured(&project), "ms").iter().all(|ms| *ms > 5.0));
}

#[test]
fn a_subscriber_that_cannot_apply_a_change_fails_the_trial() {
    let project = twins(
        "statement = 'write.sql'\nsetup = 'setup.sql'\nwait_for = 'copy'\nnodes.copy = { role = 'subscriber', setup = 'strict.sql' }",
    );
    project
        .write("setup.sql", "CREATE TABLE t (id int);")
        .write("strict.sql", "CREATE TABLE t (id int CHECK (id > 0));");
    project
        .write("write.sql", "INSERT INTO t VALUES (-1);")
        .run("run")
        .exits(1)
        .prints("replication failed");
}
