//! Fixed rates, a connection for each transaction, and the series of seconds, beside pgbench.

use crate::{PROTOCOLS, assert_says, load, target};
use patchbench_driver::{Load, Measurement, Options, Paired, Turns};
use patchbench_testkit::{Postgres, USER, output_of};
use std::time::Duration;

fn options(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

fn measure(postgres: &Postgres, loads: &[Load], options: Options, millis: u64) -> Vec<Measurement> {
    let targets = Vec::from_iter(loads.iter().map(|load| (load.clone(), target(postgres, USER))));
    let turns =
        Turns { each: Duration::from_millis(millis), shortest: Duration::from_millis(5), seed: 1 };
    Paired::connect_with(&targets, options)
        .measure(&turns)
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

/// Runs pgbench with one client, and returns the lines of its log, split into fields.
fn pgbench_log(postgres: &Postgres, script: &str, arguments: &str) -> Vec<Vec<String>> {
    let folder = postgres.socket_dir().join("pgbench");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(postgres.socket_dir().join("script"), script).unwrap();
    let mut command = postgres.command("pgbench");
    output_of(command.current_dir(&folder).args(["-nlf../script"]).args(arguments.split(' ')));
    let log = std::fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    let text = std::fs::read_to_string(log).unwrap();
    std::fs::remove_dir_all(folder).unwrap();
    text.lines().map(|line| line.split(' ').map(String::from).collect()).collect()
}

/// When each transaction was due, in seconds after the first.
fn schedule(log: &[Vec<String>]) -> Vec<f64> {
    let due = |fields: &Vec<String>| {
        let number = |index: usize| fields[index].parse::<f64>().unwrap();
        number(4) + (number(5) - number(2)) / 1e6
    };
    log.iter().map(|fields| due(fields) - due(&log[0])).collect()
}

#[test]
fn a_rate_follows_pgbenchs_schedule_on_every_target() {
    let postgres = Postgres::start();
    let theirs = schedule(&pgbench_log(&postgres, "SELECT 1", "-t 20 -R 10 --random-seed=5"));
    // pgbench does not log when it began. With this seed, the first is due so long after that.
    let first_gap = 0.1425;
    let loads = ["SELECT 1", "\\set a 1"].map(|script| Load { seed: 5, ..load(script) });
    let rate = options(|options| options.rate = Some(10.0));
    for measured in measure(&postgres, &loads, rate, 800) {
        let end = measured.measured.as_secs_f64() - first_gap;
        let due = theirs.iter().filter(|due| **due < end).count();
        assert_eq!(measured.executed, due as u64, "{end} s of {theirs:?}");
    }
}

#[test]
fn a_target_that_cannot_keep_up_stays_behind_between_its_turns() {
    let postgres = Postgres::start();
    let loads = [load("\\sleep 10 ms"), load("\\sleep 10 ms")];
    let overload = options(|options| options.rate = Some(1000.0));
    for measured in measure(&postgres, &loads, overload, 800) {
        // At most a tenth of the schedule gets done, so the last has waited for most of the time.
        let (longest, time) = (measured.latency_quantile_ms(1.0), measured.measured.as_millis());
        assert!(longest > 0.8 * time as f64, "{longest} of {time} ms");
        assert!(measured.latency_mean_ms() - measured.lag_mean_ms() >= 10.0);
        assert!(measured.tps() <= 102.0 && measured.skipped() == 0);
    }
}

#[test]
fn a_latency_limit_skips_and_counts_as_pgbench_does() {
    let postgres = Postgres::start();
    let log = pgbench_log(&postgres, "\\sleep 20 ms", "-T 1 -R 1000 -L 10");
    let skipped = log.iter().filter(|fields| fields[2] == "skipped").count() as f64;
    let limited = options(|options| {
        (options.rate, options.latency_limit) = (Some(1000.0), Some(Duration::from_millis(10)));
    });
    let ours = measure(&postgres, &[load("\\sleep 20 ms")], limited, 1000).remove(0);
    assert_eq!(ours.late(), ours.executed);
    let share = ours.skipped() as f64 / (ours.skipped() + ours.executed) as f64;
    assert!((share - skipped / log.len() as f64).abs() < 0.06, "{share}, {skipped}");
    assert!(ours.skipped() + ours.executed > 850);
}

#[test]
fn each_transaction_has_its_own_session_as_under_pgbench() {
    let postgres = Postgres::start();
    postgres.query(USER, "CREATE TABLE log (client int, n int, pid int, PRIMARY KEY (client, n))");
    let script = "\\set n :n + 1\nINSERT INTO log VALUES (:client_id, :n, pg_backend_pid());";
    let sessions_and_rows = || {
        let sql = "WITH gone AS (DELETE FROM log RETURNING *) \
                   SELECT count(DISTINCT pid) = count(*) AND count(*) > 3 FROM gone";
        postgres.query(USER, sql)
    };
    pgbench_log(&postgres, script, "-C -t 5 -Dn=0");
    assert_eq!(sessions_and_rows(), "t");
    for (protocol, rate) in PROTOCOLS.into_iter().zip([None, Some(200.0), None]) {
        let variables = [("n".into(), "0".into())].into();
        let load = Load { protocol, clients: 3, threads: 2, variables, ..load(script) };
        let connect = options(|options| (options.connect, options.rate) = (true, rate));
        measure(&postgres, &[load], connect, 60);
        assert_eq!(sessions_and_rows(), "t");
    }
}

#[test]
fn the_seconds_show_a_stall_and_the_quantiles_a_rare_delay() {
    let postgres = Postgres::start();
    let script = "\\set n :n + 1\n\\if :n = 3\n\\sleep 2 s\n\\endif";
    let load = Load { variables: [("n".into(), "0".into())].into(), ..load(script) };
    let measured = measure(&postgres, &[load], Options::default(), 3000).remove(0);
    let [_, stalled, last] = measured.seconds() else { panic!("{:?}", measured.seconds()) };
    assert_eq!((stalled.transactions, stalled.latency_mean_ms()), (0, None));
    assert!(last.latency_mean_ms().unwrap() * last.transactions as f64 >= 2000.0);
    assert!(measured.latency_quantile_ms(0.999) < 1000.0);
    assert!(measured.latency_quantile_ms(1.0) > 1990.0);
}

#[test]
fn a_rate_must_be_a_positive_number() {
    let target = patchbench_driver::Target {
        socket: "unused".into(),
        user: USER.into(),
        database: USER.into(),
        files: ".".into(),
    };
    for rate in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        let options = options(|options| options.rate = Some(rate));
        let paired = Paired::connect_with(&[(load(";"), target.clone())], options);
        assert_says(paired.check(0).unwrap_err(), "give one above 0");
    }
}
