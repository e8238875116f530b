//! Compares the driver's throughput and CPU time with the real pgbench's, on one server, in
//! alternating one-second runs of select-only.
//!
//! `cargo run --release -p patchbench-driver --example versus_pgbench [ROUNDS]`

use patchbench_driver::{Load, Paired, Script, Target, Turns};
use patchbench_model::Protocol;
use patchbench_testkit::{Postgres, USER, output_of};
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
use std::time::Duration;

const SELECT_ONLY: &str = "\\set aid random(1, 100000 * :scale)
SELECT abalance FROM pgbench_accounts WHERE aid = :aid;
";

/// Transactions per second, and the client's CPU microseconds for each.
type Figures = [f64; 2];

fn main() {
    let rounds =
        std::env::args().nth(1).map_or(12, |text| text.parse().expect("a number of rounds"));
    println!(
        "Geometric means of {rounds} rounds; ratios are driver over pgbench, ± 2 standard errors.\n"
    );
    println!(
        "| CPUs | protocol | clients | threads | pgbench tps | driver tps | ratio | pgbench CPU µs | driver CPU µs | ratio |"
    );
    println!("{}|", "| --- ".repeat(10));
    print_rows("all", &[(1, 1), (8, 1), (8, 2)], rounds);

    // As the agent runs a lone client. The next server and both clients inherit this.
    let mut one = CpuSet::new();
    one.set(sched_getcpu());
    sched_setaffinity(None, &one).expect("a CPU that this thread already runs on");
    print_rows("one", &[(1, 1)], rounds);
}

fn print_rows(cpus: &str, clients_and_threads: &[(usize, usize)], rounds: usize) {
    let postgres = Postgres::start();
    output_of(postgres.command("pgbench").args(["-i", "-q"]));
    std::fs::write(postgres.socket_dir().join("select.sql"), SELECT_ONLY).expect("a script file");
    eprint!("{}", output_of(postgres.command("pgbench").arg("--version")));
    for protocol in [Protocol::Simple, Protocol::Prepared] {
        for &(clients, threads) in clients_and_threads {
            let script = Script::parse("select.sql", SELECT_ONLY).expect("a valid script");
            let load = Load { protocol, clients, threads, ..Load::of(script) };
            let mut runs = [Vec::new(), Vec::new()];
            for side in (0..rounds).flat_map(|round| [round % 2, 1 - round % 2]) {
                runs[side].push([pgbench, driver][side](&postgres, &load));
            }
            let (tps, cpu) = (compare(&runs, 0, 0), compare(&runs, 1, 2));
            println!("| {cpus} | {protocol} | {clients} | {threads} | {tps} | {cpu} |");
        }
    }
}

fn compare(runs: &[Vec<Figures>; 2], figure: usize, decimals: usize) -> String {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let [theirs, ours] =
        runs.each_ref().map(|side| Vec::from_iter(side.iter().map(|run| run[figure].ln())));
    let ratios = Vec::from_iter(ours.iter().zip(&theirs).map(|(ours, theirs)| ours - theirs));
    let squares = Vec::from_iter(ratios.iter().map(|ratio| (ratio - mean(&ratios)).powi(2)));
    let error = (mean(&squares) / (ratios.len() - 1) as f64).sqrt();
    let [theirs, ours, ratio] = [theirs, ours, ratios].map(|logs| mean(&logs).exp());
    format!("{theirs:.decimals$} | {ours:.decimals$} | {ratio:.2} ± {:.2}", 2.0 * error * ratio)
}

fn pgbench(postgres: &Postgres, load: &Load) -> Figures {
    let options = format!(
        "-n -T 1 -f select.sql -M {} -c {} -j {}",
        load.protocol, load.clients, load.threads
    );
    let before = children_cpu_microseconds();
    let report = output_of(
        postgres.command("pgbench").current_dir(postgres.socket_dir()).args(options.split(' ')),
    );
    let cpu = children_cpu_microseconds() - before;
    let figure = |label: &str| -> f64 {
        let line = report.lines().find_map(|line| line.strip_prefix(label)).expect(label);
        line.split(' ').next().and_then(|number| number.parse().ok()).expect(label)
    };
    [figure("tps = "), cpu / figure("number of transactions actually processed: ")]
}

fn driver(postgres: &Postgres, load: &Load) -> Figures {
    let target = Target {
        socket: postgres.socket(),
        user: USER.into(),
        database: USER.into(),
        files: ".".into(),
    };
    let turns = Turns { each: Duration::from_secs(1), shortest: Duration::from_millis(5), seed: 0 };
    let measured =
        Paired::connect(load, &[target]).measure(&turns).remove(0).expect("a measurement");
    [measured.tps(), measured.client_cpu.as_secs_f64() * 1e6 / measured.executed as f64]
}

/// Of the children that have ended. The running sum's 10 ms ticks even out over the rounds.
fn children_cpu_microseconds() -> f64 {
    const MICROSECONDS_PER_TICK: f64 = 10_000.0;
    let status = std::fs::read_to_string("/proc/self/stat").expect("/proc");
    let after_name = status.rsplit_once(") ").expect("a process name").1;
    let user_and_system = after_name.split(' ').skip(13).take(2);
    user_and_system.map(|ticks| ticks.parse::<f64>().expect("ticks") * MICROSECONDS_PER_TICK).sum()
}
