//! Measures coverage, false alarms and rounds on seeded runs whose truth is known.
//!
//! `cargo run --release -p patchbench-report --example simulate [RUNS]`

#[path = "../tests/report/budgeted.rs"]
mod budgeted;
#[path = "../tests/report/simulator.rs"]
mod simulator;

use budgeted::{Budgeted, Shares};
use patchbench_model::Rule;
use simulator::{NOISES, Noise, Scenario, Tally};

fn main() -> Result<(), std::num::ParseIntError> {
    let runs = std::env::args().nth(1).map_or(Ok(1000), |runs| runs.parse())?;
    let usual = Scenario {
        noise: Noise::Normal,
        spread: 0.037,
        ratio: 1.0,
        cells: 4,
        rounds: 600,
        early_stopping: true,
    };
    let fixed = NOISES.map(|noise| Scenario { noise, rounds: 10, early_stopping: false, ..usual });
    let early = NOISES.map(|noise| Scenario { noise, ..usual });
    let effects = [1.0, 0.95, 0.84, 3.0].map(|ratio| Scenario { ratio, cells: 1, ..usual });

    println!(
        "| noise | stopping | cells | true ratio | covered | any faster or slower | all same | median rounds |"
    );
    println!("| --- | --- | --: | --: | --: | --: | --: | --: |");
    for scenario in fixed.into_iter().chain(early).chain(effects) {
        let Tally { covered, alarms, all_same, median_rounds } = scenario.tally(runs.max(1));
        let Scenario { noise, cells, ratio, .. } = scenario;
        let stopping = if scenario.early_stopping { "early" } else { "fixed" };
        let shares =
            [covered, alarms, all_same].map(|share| format!("{:.1}%", share * 100.0)).join(" | ");
        println!("| {noise:?} | {stopping} | {cells} | {ratio} | {shares} | {median_rounds} |");
    }

    println!("\n| noise | rule | covered | any false alarm | cells decided in 60 s |");
    println!("| --- | --- | --: | --: | --: |");
    for noise in [Noise::Normal, Noise::HeavyTailed] {
        for rule in [Rule::Mixture, Rule::Spending] {
            let Shares { covered, alarms, decided } =
                Budgeted { noise, rule, budgets: &[60, 120, 240] }.shares(runs.max(1));
            let shares = [covered, alarms, decided].map(|share| format!("{:.1}%", share * 100.0));
            println!("| {noise:?} | {rule:?} | {} |", shares.join(" | "));
        }
    }
    Ok(())
}
