//! Turns on real servers. Nothing here depends on how fast the host is.

use crate::{PROTOCOLS, assert_says, load, target};
use patchbench_driver::{Error, Load, Measurement, Options, Paired, Script, Turns};
use patchbench_model::Protocol;
use patchbench_testkit::{Postgres, USER};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

const TURNS: Turns =
    Turns { each: Duration::from_millis(60), shortest: Duration::from_millis(5), seed: 1 };

fn measure(postgres: &Postgres, load: &Load) -> Result<Measurement, Error> {
    Paired::connect(load, &[target(postgres, USER)]).measure(&TURNS).remove(0)
}

#[test]
fn targets_get_the_same_stream_and_never_work_at_once() {
    let postgres = Postgres::start();
    postgres.query(USER, "CREATE TABLE log (n serial, who name, client int, value int, at timestamptz); CREATE USER other SUPERUSER");
    let script = "\\set v random(1, 1000000)
        INSERT INTO log VALUES (DEFAULT, user, :client_id, :v, clock_timestamp());
        SELECT pg_advisory_lock_shared(length(user));
        SELECT 1 / (count(DISTINCT objid) = 1)::int FROM pg_locks WHERE locktype = 'advisory';
        SELECT pg_advisory_unlock_all();";
    let mut targets = [target(&postgres, USER), target(&postgres, USER)];
    targets[1].user = "other".into();
    let mut paired = Paired::connect(&Load { clients: 5, threads: 2, ..load(script) }, &targets);
    paired.warm_up(Duration::from_millis(30));
    let count = |sql: &str| postgres.query(USER, sql).parse::<u64>().unwrap();
    let before = count("SELECT count(*) FROM log");
    let mut total = paired.measure(&TURNS).remove(0).unwrap();
    let after_first = count("SELECT count(*) FROM log");
    assert!(before >= 10 && after_first > before + total.executed);
    let second = Vec::from_iter(paired.measure(&TURNS).into_iter().map(Result::unwrap));
    assert_eq!(
        count("SELECT count(*) FROM log") - after_first,
        second[0].executed + second[1].executed
    );
    assert_eq!(second[0].measured, second[1].measured);

    let rates = [total.tps(), second[0].tps()];
    total.merge(&second[0]);
    assert!(total.measured >= 2 * TURNS.each && total.wall > total.measured);
    assert!((total.tps() - rates[0]) * (total.tps() - rates[1]) <= 0.0);
    assert!(total.latency_quantile_ms(0.0) < total.latency_mean_ms());
    assert!(total.latency_mean_ms() < total.latency_quantile_ms(1.0));
    assert!(total.busiest_thread_share > 0.0 && total.busiest_thread_share <= 1.0);

    let numbered = "SELECT *, rank() OVER (PARTITION BY who, client ORDER BY n) FROM log";
    let draws = format!("SELECT count(DISTINCT value) FROM ({numbered}) l GROUP BY client, rank");
    assert_eq!(count(&format!("SELECT max(count) FROM ({draws}) d")), 1);
}

#[test]
fn transactions_longer_than_the_measurement_still_give_a_consistent_rate() {
    let postgres = Postgres::start();
    for clients in [1, 4] {
        let measured = measure(
            &postgres,
            &Load { clients, threads: 2, ..load("SELECT pg_sleep(0.1);\n\\sleep 50 ms") },
        )
        .unwrap();
        assert!(measured.latency_mean_ms() >= 150.0);
        // Little's law, which holds however slow the host is.
        let busy_clients = measured.tps() * measured.latency_mean_ms() / 1000.0;
        assert!((busy_clients / clients as f64 - 1.0).abs() < 0.2, "{busy_clients} of {clients}");
    }
}

#[test]
fn a_failing_target_does_not_stop_the_others() {
    let postgres = Postgres::start();
    postgres.create_database("short");
    postgres.query(USER, "CREATE SEQUENCE s");
    postgres.query("short", "CREATE SEQUENCE s MAXVALUE 6");
    let targets = ["absent", "short", USER].map(|database| target(&postgres, database));
    let mut paired =
        Paired::connect(&Load { clients: 4, threads: 2, ..load("SELECT nextval('s')") }, &targets);
    for _ in 0..2 {
        let results = paired.measure(&TURNS);
        assert_says(results[0].as_ref().unwrap_err(), "cannot connect");
        assert_says(
            results[1].as_ref().unwrap_err(),
            "test.sql:1: ERROR: nextval: reached maximum",
        );
        assert!(results[2].as_ref().unwrap().tps() > 0.0);
    }
    drop(postgres);
    assert_says(paired.measure(&TURNS).remove(2).unwrap_err(), "lost the connection");
}

#[test]
fn conflicts_are_rolled_back_and_counted_apart() {
    let postgres = Postgres::start();
    postgres.query(USER, "CREATE TABLE done (); CREATE SEQUENCE tries; CREATE FUNCTION fail(code text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN IF nextval('tries') % 2 = 0 OR code = '40P01' THEN RAISE USING errcode = code; END IF; END $$");
    let plain =
        "BEGIN;\nINSERT INTO done DEFAULT VALUES;\nSELECT fail('40001') AS f \\gset\nCOMMIT;";
    let piped = "\\startpipeline\nBEGIN;\nINSERT INTO done DEFAULT VALUES;\nSELECT fail('40001');\nSELECT 1;\n\\syncpipeline\nSELECT 2;\n\\endpipeline\nCOMMIT;";
    let cases = PROTOCOLS
        .map(|protocol| (protocol, plain))
        .into_iter()
        .chain([(Protocol::Prepared, piped)]);
    for (protocol, script) in cases {
        let mut paired = Paired::connect(
            &Load { protocol, clients: 2, ..load(script) },
            &[target(&postgres, USER)],
        );
        paired.warm_up(Duration::ZERO);
        postgres.query(USER, "TRUNCATE done; ALTER SEQUENCE tries RESTART");
        let measured = paired.measure(&Turns { each: 5 * TURNS.each, ..TURNS }).remove(0).unwrap();
        assert_eq!(
            postgres.query(USER, "SELECT count(*) FROM done"),
            measured.executed.to_string()
        );
        assert!(measured.executed - measured.failed <= 1);
        assert!(measured.tps() * measured.measured.as_secs_f64() <= measured.executed as f64);
    }
    let never = measure(&postgres, &load("SELECT fail('40P01')"));
    assert!(matches!(never, Err(Error::NoTransactions { failed: 1.. })));
    assert_says(measure(&postgres, &load("BEGIN;")).unwrap_err(), "finish it with COMMIT");
}

#[test]
fn a_script_without_sql_does_not_starve_the_others() {
    let mut mixed = Load { clients: 3, ..load("\\set a 1") };
    mixed.scripts.push((Script::parse("query.sql", "SELECT 1").unwrap(), 1));
    assert!(measure(&Postgres::start(), &mixed).unwrap().tps() > 0.0);
}

#[test]
fn cancelling_ends_an_endless_run() {
    let postgres = Postgres::start();
    for script in ["SELECT 1", "SELECT pg_sleep(600)", "\\sleep 600", "\\set a 1"] {
        let load = Load { clients: 2, threads: 2, timeout: Duration::MAX, ..load(script) };
        let mut paired = Paired::connect(&load, &[target(&postgres, USER)]);
        let run =
            std::thread::spawn(move || paired.measure(&Turns { each: Duration::MAX, ..TURNS }));
        std::thread::sleep(Duration::from_millis(100));
        load.cancel.store(true, Relaxed);
        assert_eq!(run.join().unwrap().remove(0).unwrap_err(), Error::Cancelled);
    }
}

#[test]
fn batches_run_each_client_once_a_turn_and_name_their_backends() {
    let postgres = Postgres::start();
    postgres.query(USER, "CREATE TABLE log (pid int)");
    let script = "INSERT INTO log SELECT pg_backend_pid() FROM pg_sleep(0.07);";
    let side = (Load { clients: 3, threads: 2, ..load(script) }, target(&postgres, USER));
    let mut options = Options::default();
    options.batches = true;
    let mut paired = Paired::connect_with(&[side.clone(), side], options);
    assert_eq!(paired.backends(0), []);
    let allowed = rustix::thread::sched_getaffinity(None).unwrap();
    let cpus = Vec::from_iter((0..1024).filter(|cpu| allowed.is_set(*cpu)).take(2));
    paired.pin_threads(&cpus);

    for (target, measured) in paired.measure(&TURNS).into_iter().enumerate() {
        let measured = measured.unwrap();
        assert_eq!((measured.executed, measured.sampled()), (6, 6));
        assert!(measured.tps() < 3.0 / 0.07 && measured.tps() >= 6.0 / measured.wall.as_secs_f64());
        let (on, pids): (Vec<_>, Vec<_>) = paired.backends(target).into_iter().unzip();
        assert_eq!(on, [cpus[0], cpus[0], cpus[1 % cpus.len()]]);
        let logged = format!("SELECT count(*) FROM log WHERE pid = ANY (ARRAY{pids:?})");
        assert_eq!(postgres.query(USER, &logged), "9", "a warm-up and two turns");
    }
}
