use crate::budgeted::Budgeted;
use crate::simulator::{NOISES, Noise, Scenario};
use patchbench_model::Rule;

const EARLY: Scenario = Scenario {
    noise: Noise::Normal,
    spread: 0.015,
    ratio: 1.0,
    cells: 3,
    rounds: 200,
    early_stopping: true,
};

#[test]
fn fixed_rounds_cover_the_truth_and_rarely_alarm() {
    for noise in NOISES {
        let tally = Scenario { noise, rounds: 10, early_stopping: false, ..EARLY }.tally(600);
        assert!(tally.covered >= 0.93 && tally.alarms <= 0.05, "{noise:?}: {tally:?}");
    }
}

#[test]
fn early_stopping_covers_the_truth_and_rarely_alarms() {
    for noise in NOISES {
        let tally = Scenario { noise, ..EARLY }.tally(100);
        assert!(tally.covered >= 0.93 && tally.alarms <= 0.05, "{noise:?}: {tally:?}");
    }
}

#[test]
fn forty_runs_of_identical_builds_end_as_the_same() {
    let tally = Scenario { spread: 0.037, rounds: 500, ..EARLY }.tally(40);
    assert!(tally.alarms <= 0.05 && tally.all_same >= 0.9, "{tally:?}");
}

#[test]
fn a_clear_slowdown_stops_soon() {
    let tally = Scenario { spread: 0.037, ratio: 0.84, ..EARLY }.tally(40);
    assert!(tally.alarms > 0.99 && tally.covered >= 0.93 && tally.median_rounds <= 24, "{tally:?}");
}

#[test]
fn unequal_cells_are_covered_when_a_run_is_continued_and_are_decided_sooner() {
    for noise in [Noise::Normal, Noise::HeavyTailed] {
        let now = Budgeted { noise, rule: Rule::Spending, budgets: &[60, 90] }.shares(60);
        assert!(now.covered >= 0.94 && now.alarms <= 0.05, "{noise:?}: {now:?}");
        let first = Budgeted { noise, rule: Rule::Mixture, budgets: &[60] }.shares(60);
        assert!(now.decided > first.decided + 0.15, "{noise:?}: {now:?} against {first:?}");
    }
}
