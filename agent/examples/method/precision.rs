//! Time to a given interval width.

use crate::agent;
use crate::rounds::Rounds;
use anyhow::Result;

pub fn main(paired_flags: &str) -> Result<()> {
    println!(
        "| workload | mode, layouts | rounds | s a round | sd a round | s to +-1% | against pgbench |\n| --- | --- | --- | --- | --- | --- | --- |"
    );
    // Naming every CPU turns the agent's own pinning off, as in a shell loop.
    let cpus = (0..std::thread::available_parallelism()?.get())
        .map(|cpu| cpu.to_string())
        .collect::<Vec<_>>()
        .join(",");
    let unpinned = format!("--client-cpus {cpus} --server-cpus {cpus}");
    for workload in ["select-only", "subxact-loop"] {
        let sides = [
            ("isolated", "fixed", 10, unpinned.as_str()),
            ("paired", "fixed", 30, paired_flags),
            ("paired", "shuffled", 20, paired_flags),
        ];
        let flags = sides.map(|(mode, layouts, rounds, more)| format!("--control --workload {workload} --mode {mode} --layouts {layouts} --rounds {rounds} {more}"));
        let mut measured: [Rounds; 3] = Default::default();
        // The sides alternate, so that each meets the same minutes of the host.
        for seed in 1..=3 {
            for (rounds, flags) in measured.iter_mut().zip(&flags) {
                rounds.add(&agent::run(&format!("{flags} --seed {seed}"))?);
            }
        }
        let seconds_to_one_percent = |rounds: &Rounds| {
            rounds.variance() * (1.96_f64 / 0.01).powi(2) * rounds.seconds_a_round()
        };
        for ((mode, layouts, ..), rounds) in sides.iter().zip(&measured) {
            let seconds = seconds_to_one_percent(rounds);
            println!(
                "| {workload} | {mode}, {layouts} | {} | {:.2} | {:.1}% | {seconds:.1} | 1/{:.0} |",
                rounds.log_ratios.len(),
                rounds.seconds_a_round(),
                100.0 * rounds.variance().sqrt(),
                seconds_to_one_percent(&measured[0]) / seconds
            );
        }
    }
    Ok(())
}
