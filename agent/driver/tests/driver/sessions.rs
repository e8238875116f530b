//! Single transactions, their answers, and the ways they fail.

use crate::{PROTOCOLS, assert_says, load, target};
use patchbench_driver::{Answer, Error, Load, Sessions};
use patchbench_model::Protocol;
use patchbench_testkit::{Postgres, USER};
use std::time::Duration;

fn run(postgres: &Postgres, load: &Load) -> Result<Vec<Answer>, Error> {
    Ok(Sessions::open(load, &target(postgres, USER))?.run_once()?.remove(0).answers)
}

#[test]
fn answers_hold_runnable_sql_and_a_digest_that_ignores_order() {
    let postgres = Postgres::start();
    let script = "\\set n 2\nSELECT i, NULL AS nothing FROM generate_series(1, :n::int) i;
        VALUES (2, NULL), (1, NULL);\nVALUES (1, ''), (2, NULL);\nSELECT repeat('x', 3000000);";
    for protocol in PROTOCOLS {
        let answers = run(&postgres, &Load { protocol, ..load(script) }).unwrap();
        let [first, reversed, different, large] = &answers[..] else { panic!("four answers") };
        assert_eq!(
            (first.script.as_str(), first.line, first.tag.as_str()),
            ("test.sql", 2, "SELECT 2")
        );
        assert_eq!(first.columns, ["i", "nothing"]);
        assert_eq!(first.first_row, Some(vec![Some("1".into()), None]));
        assert_eq!(postgres.query(USER, &first.sql), "1|\n2|");
        assert_eq!(first.digest, reversed.digest);
        assert_ne!(first.digest, different.digest);
        assert_eq!(large.first_row, Some(vec![Some("x".repeat(3_000_000))]));
    }
}

#[test]
fn copy_sends_inline_data_and_a_file_that_is_read_once() {
    let postgres = Postgres::start();
    postgres.query(USER, "CREATE TABLE t (a int, b text)");
    let file = postgres.socket_dir().join("it's.csv");
    let script = "COPY t FROM STDIN;\n1\t:scale;'\n\\.\n\\copy t (a) from 'it''s.csv' with csv\nCOPY t TO STDOUT;\nDELETE FROM t WHERE a = 2 OR b = U&'\\003Ascale;''';";
    for protocol in PROTOCOLS {
        std::fs::write(&file, "2\n".repeat(200_000)).unwrap();
        let mut sessions =
            Sessions::open(&Load { protocol, ..load(script) }, &target(&postgres, USER)).unwrap();
        std::fs::remove_file(&file).unwrap();
        let answers = sessions.run_once().unwrap().remove(0).answers;
        let tags = Vec::from_iter(answers.iter().map(|answer| &answer.tag));
        assert_eq!(tags, ["COPY 1", "COPY 200000", "COPY 200001", "DELETE 200001"]);
    }
    assert_says(run(&postgres, &load(script)).unwrap_err(), "test.sql:4: cannot read");
    std::fs::write(&file, "x\n".repeat(1_000_000)).unwrap();
    assert_says(run(&postgres, &load(script)).unwrap_err(), "test.sql:4: ERROR: invalid input");
}

#[test]
fn a_pipeline_larger_than_the_socket_buffers_does_not_deadlock() {
    let statements = format!("SELECT '{}';\n\\syncpipeline\n", "x".repeat(5000)).repeat(400);
    let load = Load {
        protocol: Protocol::Prepared,
        ..load(&format!("\\startpipeline\n{statements}\\endpipeline"))
    };
    let answers = run(&Postgres::start(), &load).unwrap();
    assert_eq!(answers.iter().filter(|answer| answer.tag == "SELECT 1").count(), 400);
}

#[test]
fn failures_name_their_line_and_cause() {
    let postgres = Postgres::start();
    for (script, words) in [
        ("SELECT 1;\nSELECT nothing;", "test.sql:2: ERROR: column \"nothing\" does not exist"),
        (
            "\\startpipeline\nSELECT 1;\nSELECT 1 / 0;\nSELECT 1;\n\\endpipeline",
            ":3: ERROR: division",
        ),
        ("\\startpipeline\nSELECT 1;", "add \\endpipeline"),
        ("\\startpipeline\nSELECT 1 AS a \\gset\n\\endpipeline", ":2: \\gset, \\aset and COPY"),
        ("SELECT 1 AS a WHERE false \\gset", "exactly one row, not 0"),
        ("SELECT 1 \\gset", "rename the column with AS"),
        ("\n\\set a :b", ":2: :b is not defined"),
        ("\\set a 9223372036854775807 + 1", "does not fit"),
        ("\\set a random_gaussian(1, 9, sqrt(-1))", "must be 2 or more"),
        ("SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(9)", "FATAL: terminating"),
    ] {
        let load = Load { protocol: Protocol::Extended, ..load(script) };
        assert_says(run(&postgres, &load).unwrap_err(), words);
    }
    assert_says(run(&postgres, &load("\\startpipeline")).unwrap_err(), "needs `protocol");
    assert_says(
        run(&postgres, &Load { cpus: vec![0, 999], ..load(";") }).unwrap_err(),
        "cannot pin",
    );
    let absent = Sessions::open(&load(";"), &target(&postgres, "absent")).err().unwrap();
    assert_says(absent, "database \"absent\" does not exist");
}

#[test]
fn the_watchdog_ends_a_hung_statement_on_the_server_too() {
    let postgres = Postgres::start();
    let script = "SELECT pg_advisory_lock(1);\nSELECT pg_sleep(600);";
    let hanging = Load { timeout: Duration::from_secs(2), ..load(script) };
    assert_says(run(&postgres, &hanging).unwrap_err(), "test.sql:2: hung for 2 s");
    run(&postgres, &load("SELECT pg_advisory_lock(1)")).unwrap();
}

#[test]
fn sessions_hold_their_transactions_and_notice_when_one_is_ended() {
    let postgres = Postgres::start();
    let holders = Load { clients: 40, ..load("BEGIN;\nSELECT :client_id, txid_current();") };
    let mut sessions = Sessions::open(&holders, &target(&postgres, USER)).unwrap();
    assert_eq!(sessions.run_once().unwrap()[39].answers[1].sql, "SELECT 39, txid_current();");
    let open = "FROM pg_stat_activity WHERE state = 'idle in transaction'";
    assert_eq!(postgres.query(USER, &format!("SELECT count(*) {open}")), "40");
    sessions.check_alive().unwrap();
    postgres.query(USER, &format!("SELECT pg_terminate_backend(max(pid), 60000) {open}"));
    assert_says(sessions.check_alive().unwrap_err(), "lost the connection to the server: FATAL");
}

#[test]
fn the_manuals_examples_run() {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/scripts.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    let postgres = Postgres::start();
    postgres
        .query(USER, "CREATE TABLE items (id int, name text); INSERT INTO items VALUES (1, 'a')");
    std::fs::write(postgres.socket_dir().join("items.csv"), "3,nut\n").unwrap();
    let examples = Vec::from_iter(manual.split("```sql\n").skip(1));
    assert!(!examples.is_empty());
    for example in examples {
        let script = example.split("```").next().unwrap();
        run(&postgres, &Load { protocol: Protocol::Prepared, ..load(script) }).unwrap();
    }
}
