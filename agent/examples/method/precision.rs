//! Time to a given interval width.

use crate::agent::{self, Agent, PGBENCH_LOOP};
use crate::rounds::Rounds;
use anyhow::Result;

const CELLS: [&str; 6] = [
    "select-only clients=1",
    "subxact-loop clients=1",
    "select-only clients=4",
    "select-only clients=8",
    "copy rows=10 clients=4",
    "copy rows=10 clients=8",
];
/// Of one pass.
const LOOP_ROUNDS: usize = 5;
const PAIRED_ROUNDS: usize = 12;

/// `agents` ends with the current one, which alone gets `flags`.
pub fn main(agents: &[Agent], filter: &str, passes: usize, flags: &str) -> Result<()> {
    println!(
        "| cell | side | rounds | s a round | timed | sd a round | s to +-1% | over the current |\n\
         | --- | --- | --: | --: | --: | --: | --: | --: |"
    );
    let (current, earlier) = agents.split_last().expect("there is a current agent");
    let mut sides =
        vec![("pgbench loop", current, format!("{PGBENCH_LOOP} --rounds {LOOP_ROUNDS}"))];
    sides.extend(earlier.iter().map(|it| (it.name, it, format!("--rounds {PAIRED_ROUNDS}"))));
    sides.push((current.name, current, format!("--rounds {PAIRED_ROUNDS} {flags}")));
    for cell in CELLS.into_iter().filter(|cell| cell.contains(filter)) {
        let mut measured = Vec::from_iter(sides.iter().map(|_| Rounds::default()));
        // The sides alternate, so that each meets the same minutes of the host.
        for seed in 1..=passes {
            for (rounds, (_, agent, flags)) in measured.iter_mut().zip(&sides) {
                let cell = agent::cell(cell);
                rounds.add(&agent.run(&format!("--control {cell} {flags} --seed {seed}"))?);
            }
        }
        let seconds_to_one_percent = |rounds: &Rounds| {
            rounds.variance() * (1.96_f64 / 0.01).powi(2) * rounds.seconds_a_round()
        };
        for ((side, ..), rounds) in sides.iter().zip(&measured) {
            let seconds = seconds_to_one_percent(rounds);
            println!(
                "| {cell} | {side} | {} | {:.2} | {:.0}% | {:.1}% | {seconds:.1} | {:.1} |",
                rounds.log_ratios.len(),
                rounds.seconds_a_round(),
                100.0 * rounds.timed_share(),
                100.0 * rounds.variance().sqrt(),
                seconds / seconds_to_one_percent(&measured[sides.len() - 1])
            );
        }
    }
    Ok(())
}
