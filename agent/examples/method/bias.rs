//! The paired ratio over the isolated one.

use crate::agent::{self, PGBENCH_LOOP, SLOWDOWN, V3};
use crate::gauge;
use crate::rounds::{Rounds, covariance, interval, log_ratios, mean};
use anyhow::Result;
use patchbench_model::Mode;
use patchbench_report::stats::Interval;

/// The modes alternate in blocks of this many rounds, so that both meet the same minutes of the host.
const BLOCK: usize = 10;
const FEWEST_BLOCKS: usize = 2;
const MOST_BLOCKS: usize = 10;

pub fn main(filter: &str, effort: usize) -> Result<()> {
    println!(
        "| cell | `auto` picks | rounds | paired | isolated | paired / isolated | aim | without the gauge |\n{}|",
        "| --- ".repeat(8)
    );
    let workloads = [
        (SLOWDOWN, "subxact-loop", 2.0),
        (V3, "copy rows=1000", 5.0),
        (V3, "copy rows=100000", 5.0),
    ];
    for (patch, workload, aim) in workloads {
        let cells = [1, 4, 8].map(|clients| format!("{workload} clients={clients}"));
        for cell in cells.iter().filter(|cell| cell.contains(filter)) {
            let flags = format!("{patch} --layouts fixed {}", agent::cell(cell));
            println!("| {cell} | {} |", compare(&flags, aim, effort)?);
        }
    }
    Ok(())
}

/// Pinning must not hide or inflate what a patch does to lock contention.
pub fn contention(passes: usize) -> Result<()> {
    println!("| clients | defaults | pgbench loop | quotient |\n| --: | --- | --- | --- |");
    for clients in [2, 8] {
        let cell = agent::cell(&format!("copy rows=10 clients={clients}"));
        let (mut ours, mut theirs) = (Rounds::default(), Rounds::default());
        for seed in 1..=passes {
            let flags = format!("--patch hold-procarray-lock.patch {cell} --seed {seed}");
            ours.add(&agent::run(&format!("{flags} --rounds 8"))?);
            theirs.add(&agent::run(&format!("{flags} {PGBENCH_LOOP} --rounds 5"))?);
        }
        let (ours, theirs) = (interval(&ours.log_ratios)?, interval(&theirs.log_ratios)?);
        println!(
            "| {clients} | {} |",
            [ours, theirs, quotient(ours, theirs)].map(written).join(" | ")
        );
    }
    Ok(())
}

fn compare(flags: &str, aim: f64, effort: usize) -> Result<String> {
    let auto = agent::run(&format!("{flags} --rounds 1"))?.trials[0].mode.unwrap_or(Mode::Auto);
    // Where `auto` avoids the paired mode, its bias reaches no table, so a rough look will do.
    let most_blocks = if auto == Mode::Paired { MOST_BLOCKS * effort } else { effort };
    let (mut paired, mut isolated, mut speeds) = (Rounds::default(), Rounds::default(), Vec::new());
    for block in 1..=most_blocks {
        let side = |mode, rounds| format!("{flags} --mode {mode} --rounds {rounds} --seed {block}");
        paired.add(&agent::run(&side(Mode::Paired, BLOCK))?);
        let (result, host) = gauge::run(&side(Mode::Isolated, BLOCK))?;
        isolated.add(&result);
        speeds.extend(log_ratios(&result, &host));
        // Only the width ends it, never where the interval lies.
        let both =
            quotient(interval(&paired.log_ratios)?, adjusted(&isolated.log_ratios, &speeds)?);
        if block >= FEWEST_BLOCKS && 100.0 * both.half_width() * (effort as f64).sqrt() < 0.6 * aim
        {
            break;
        }
    }
    let (ours, theirs) = (interval(&paired.log_ratios)?, adjusted(&isolated.log_ratios, &speeds)?);
    Ok(format!(
        "{auto} | {} | {:.1}% | {:.1}% | {} | {aim}% | {}",
        speeds.len(),
        100.0 * ours.estimate.exp(),
        100.0 * theirs.estimate.exp(),
        written(quotient(ours, theirs)),
        written(quotient(ours, interval(&isolated.log_ratios)?)),
    ))
}

/// The ratio had the host been equally fast for both variants: the intercept of a least-squares line.
/// The variants' order is random, so this narrows the interval and does not move what it estimates.
fn adjusted(log_ratios: &[f64], speeds: &[f64]) -> Result<Interval> {
    let (count, spread) = (speeds.len() as f64, covariance(speeds, speeds));
    let slope = covariance(log_ratios, speeds) / spread;
    let rest = log_ratios.iter().zip(speeds).map(|(ratio, speed)| ratio - slope * speed);
    let rest = interval(&Vec::from_iter(rest))?;
    // The slope is itself an estimate.
    let inflation = (count - 1.0 + count * mean(speeds).powi(2) / spread) / (count - 2.0);
    Ok(around(rest.estimate, rest.half_width() * inflation.sqrt()))
}

fn quotient(above: Interval, below: Interval) -> Interval {
    around(above.estimate - below.estimate, above.half_width().hypot(below.half_width()))
}

fn around(estimate: f64, half_width: f64) -> Interval {
    Interval { estimate, low: estimate - half_width, high: estimate + half_width }
}

fn written(interval: Interval) -> String {
    let [ratio, low, high] =
        [interval.estimate, interval.low, interval.high].map(|log| 100.0 * log.exp());
    format!("{ratio:.1}% ({low:.1} to {high:.1})")
}
