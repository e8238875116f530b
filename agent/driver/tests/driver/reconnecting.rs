//! New sessions for clients that go on where they were, and timed executions.

use crate::{PROTOCOLS, assert_says, load, target};
use patchbench_driver::{Load, Paired, Script, Sessions, Turns};
use patchbench_testkit::{Postgres, USER};
use std::time::Duration;

const TURNS: Turns =
    Turns { each: Duration::from_millis(20), shortest: Duration::from_millis(5), seed: 1 };

#[test]
fn keys_are_never_sent_twice() {
    let postgres = Postgres::start();
    let table = "log (client int, n int, UNIQUE (client, n), drawn bigint UNIQUE, pid int)";
    postgres.query(USER, &format!("CREATE TABLE {table}"));
    let script = "\\set n :n + 1\n\\set drawn random(1, 1000000000000000)
        INSERT INTO log VALUES (:client_id, :n, :drawn, pg_backend_pid());";
    let targets = [target(&postgres, USER)];
    let connected = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'patchbench'";
    let take_sessions = || {
        let sql = "WITH gone AS (DELETE FROM log RETURNING *) SELECT count(DISTINCT pid) FROM gone";
        postgres.query(USER, sql)
    };
    for protocol in PROTOCOLS {
        let variables = [("n".into(), "0".into())].into();
        let load = Load { protocol, clients: 3, threads: 2, variables, ..load(script) };
        let mut paired = Paired::connect(&load, &targets);
        paired.measure(&TURNS).remove(0).unwrap();
        paired.close();
        assert_eq!(postgres.query(USER, connected), "0");
        assert!(paired.measure(&TURNS)[0].is_err());
        paired.reconnect(&targets);
        paired.measure(&TURNS).remove(0).unwrap();
        paired.close();
        assert_eq!(take_sessions(), "6");

        let mut sessions = Sessions::open(&load, &targets[0]).unwrap();
        sessions.run_once().unwrap();
        sessions.close();
        assert_says(sessions.time_once().unwrap_err(), "reconnect them first");
        sessions.reconnect(&targets[0]).unwrap();
        sessions.time_once().unwrap();
        sessions.close();
        assert_eq!(take_sessions(), "6");
    }
}

#[test]
fn a_variable_is_carried_if_some_way_reads_it_before_setting_it() {
    for (script, carries) in [
        ("\\set n :n + 1", true),
        ("SELECT :last;\nSELECT 1 AS Last \\gset", true),
        ("SELECT 1 AS a \\aset p_\nSELECT :p_a;", true),
        ("\\if :x\n\\set a 1\n\\endif\nSELECT :a;", true),
        ("\\if :x\n\\set a 1\n\\else\n\\set a 2\n\\endif\nSELECT :a;", false),
        ("\\set a random(1, :scale)\nSELECT :a, :rows, 1 AS b \\gset\nSELECT :b;", false),
    ] {
        assert_eq!(Script::parse("s", script).unwrap().carries_variables(), carries, "{script}");
    }
    let mut two = load("\\set a 1");
    assert!(!two.carries_variables());
    two.scripts.extend(load("SELECT :a").scripts);
    assert!(two.carries_variables());
}

#[test]
fn a_timed_execution_keeps_its_tags_and_the_last_first_row() {
    let postgres = Postgres::start();
    let script = "SELECT 1 AS a;\nSELECT i, NULL AS b FROM generate_series(7, 9) i;\nRESET ALL;";
    for protocol in PROTOCOLS {
        let load = Load { protocol, ..load(script) };
        let mut sessions = Sessions::open(&load, &target(&postgres, USER)).unwrap();
        let execution = sessions.time_once().unwrap().remove(0);
        assert_eq!(execution.tags, ["SELECT 1", "SELECT 3", "RESET"]);
        assert_eq!(execution.columns, ["i", "b"]);
        assert_eq!(execution.first_row, Some(vec![Some("7".into()), None]));
        assert!(!execution.client_cpu.is_zero());
    }
}

#[test]
fn a_thousand_clients_are_connected_before_any_turn() {
    let postgres = Postgres::start_with(&["max_connections=1010"]);
    let load = Load { clients: 1000, threads: 2, ..load("SELECT 1") };
    let mut paired = Paired::connect(&load, &[target(&postgres, USER)]);
    let idle = "SELECT count(*) FROM pg_stat_activity WHERE state = 'idle'";
    assert_eq!(postgres.query(USER, idle), "1000");
    assert!(paired.measure(&TURNS).remove(0).unwrap().executed >= 1000);
}
