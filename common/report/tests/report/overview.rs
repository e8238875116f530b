use crate::simulator::{empty_result, trial};
use crate::support::around;
use patchbench_model::{Better, RunResult};
use patchbench_report::{Format, MoreOptions, Options, Report};

/// The ratios of its four cells have a geometric mean of 2.
fn sweep() -> RunResult {
    let mut result = empty_result(&["base", "v1"], 4);
    for (cell, ratio) in [4.0, 1.0, 0.5, 8.0].into_iter().enumerate() {
        for (sample, round) in around(100.0 * ratio, 0.002, 8).into_iter().zip(0..) {
            result.trials.extend([trial(round, cell, 0, 100.0001), trial(round, cell, 1, sample)]);
        }
    }
    result
}

fn report(result: &RunResult) -> Report {
    let mut more = MoreOptions::default();
    (more.worst_first, more.changed_only, more.mean) = (true, true, true);
    Report::with(result, &Options::default(), &more).unwrap()
}

fn rows(report: &Report) -> Vec<usize> {
    report.tables[0].grids[0].rows.iter().filter_map(|row| row.entries[0].cell).collect()
}

#[test]
fn the_worst_changes_come_first_and_the_mean_covers_every_cell() {
    let mut result = sweep();
    let shown = report(&result);
    assert_eq!(rows(&shown), [2, 0, 3]);
    let (table, text) = (&shown.tables[0], shown.render(Format::Text));
    assert!(table.heading.ends_with("not shown: 1 cell with no clear change"), "{text}");
    assert!(table.cells.len() == 4 && text.contains("over 4 cells is +100%"), "{text}");
    let (low, high) = (table.means[0].low.unwrap(), table.means[0].high.unwrap());
    assert!(1.99 < low && low < 2.0 && 2.0 < high && high < 2.01, "{text}");

    result.design.workloads[0].metrics[0].better = Better::Lower;
    assert_eq!(rows(&report(&result)), [3, 0, 2]);
}

#[test]
fn a_failure_comes_first_and_leaves_no_mean() {
    let mut result = sweep();
    result.trials.push(trial(8, 1, 1, f64::NAN));
    let shown = report(&result);
    assert_eq!(rows(&shown), [1, 2, 0, 3]);
    assert_eq!(shown.tables[0].means[0].ratio, None);
}
