//! Metrics that are no speed, and that can be zero, constant or missing.

use crate::support::{around, first, one_cell, report, warnings, words};
use patchbench_model::{Better, Evidence, Metric, Outcome, Percent, RunResult};
use patchbench_report::{Options, Report, Verdict, open_cells};

fn metric(name: &str, unit: &str, primary: bool) -> Metric {
    Metric { name: name.into(), unit: unit.into(), better: Better::Lower, primary }
}

/// A sample that is not a number stands for one that is missing.
fn measured(name: &str, unit: &str, samples: &[&[f64]]) -> RunResult {
    let mut result = one_cell(samples);
    result.design.workloads[0].metrics = vec![metric(name, unit, true)];
    for trial in &mut result.trials {
        let Outcome::Samples(samples) = &mut trial.outcome else { unreachable!() };
        let value = samples.remove("tps").filter(|value| !value.is_nan());
        samples.extend(value.map(|value| (name.to_owned(), value)));
    }
    result
}

fn is_open(result: &RunResult) -> bool {
    let mut result = result.clone();
    result.design.early_stopping = true;
    !open_cells(&result, Percent(1.0)).is_empty()
}

#[test]
fn more_memory_is_worse_and_not_slower() {
    let result = measured("memory", "kB", &[&around(2000.0, 0.01, 8), &around(6000.0, 0.02, 8)]);
    assert_eq!(first(&result).verdict, Verdict::Slower);
    assert_eq!(report(&result).summary, "Against base, v1 is worse (memory +200%).");
    let text = words(&report(&result));
    assert!(text.contains("! worse") && !text.contains("slower"), "{text}");
}

#[test]
fn zeros_give_a_difference_and_a_verdict_by_the_rounds_signs() {
    let (none, some) = ([0.0; 10], [120.0; 10]);
    let rare = [0.0, 0.0, 50.0, 0.0, 0.0, 0.0, 70.0, 0.0, 0.0, 0.0];
    let cases: [(&[f64], &[f64], _, _, _); 6] = [
        (&none, &none, Verdict::Same, 0.0, "is the same"),
        (&none, &some, Verdict::Slower, 120.0, "is worse (wal +120 bytes)"),
        (&some, &none, Verdict::Faster, -120.0, "is better (wal -120 bytes)"),
        (&none, &rare, Verdict::Unclear, 12.0, "shows no clear difference"),
        (&none[..5], &some[..5], Verdict::Unclear, 120.0, "shows no clear difference"),
        (&none[..2], &none[..2], Verdict::Unclear, 0.0, "has too few rounds"),
    ];
    for (base, patch, verdict, difference, phrase) in cases {
        let result = measured("wal", "bytes", &[base, patch]);
        let (found, report) = (first(&result), report(&result));
        assert_eq!(
            (found.verdict, found.ratio, found.difference),
            (verdict, None, Some(difference))
        );
        assert!(
            report.summary.contains(phrase) && report.failures.is_empty(),
            "{}",
            report.summary
        );
        let text = words(&report);
        assert!(text.contains("a difference") && !text.contains("NaN") && !text.contains("inf"));
        assert_eq!(is_open(&result), verdict == Verdict::Unclear, "{text}");
    }
    assert!(!is_open(&measured("wal", "bytes", &[&none.repeat(3), &rare.repeat(3)])));
}

#[test]
fn a_constant_or_mostly_missing_metric_ends_the_run() {
    let wal = measured("wal", "bytes", &[&[24.0; 6], &[24.0; 6]]);
    assert!(first(&wal).verdict == Verdict::Same && !is_open(&wal));
    // Whole kB can hide a difference of 4%.
    let coarse = measured("planner_memory", "kB", &[&[24.0; 20], &[24.0; 20]]);
    assert!(first(&coarse).verdict == Verdict::Unclear && !is_open(&coarse));
    let rare = [5.1, 5.3, f64::NAN, f64::NAN, f64::NAN, f64::NAN];
    let result = measured("cpu", "µs", &[&around(5.0, 0.01, 6), &rare]);
    assert!(first(&result).verdict == Verdict::Unclear && !is_open(&result));
}

#[test]
fn a_primary_metric_that_no_trial_yielded_is_named_with_its_cause() {
    let result = measured("planner_memory", "kB", &[&[f64::NAN; 6], &[30.0; 6]]);
    assert_eq!(warnings(&result), ["metric-missing"]);
    let report = report(&result);
    assert!(report.summary.contains("was not measured") && !is_open(&result));
    assert_eq!(
        report.warnings[0].message,
        "No trial yielded planner_memory, which EXPLAIN reports from PostgreSQL 17 on: base on w."
    );
}

#[test]
fn a_secondary_metric_has_a_table_or_else_its_probe() {
    let mut result = one_cell(&[&[100.0; 3], &[100.0; 3]]);
    result.design.workloads[0].metrics.push(metric("cpu", "µs", false));
    result.evidence.push(Evidence { cpu_us_per_transaction: Some(213.0), ..Evidence::default() });
    let asked = |result: &RunResult| {
        Report::new(result, &Options { metric: Some("cpu".into()), ..Options::default() }).unwrap()
    };
    let without = asked(&result);
    assert!(without.tables.is_empty() && without.metrics == ["tps"]);
    assert_eq!((&*without.summary, without.evidence.len()), ("No trial yielded cpu.", 1));

    for trial in &mut result.trials {
        trial.outcome = Outcome::Samples([("tps".into(), 100.0), ("cpu".into(), 250.0)].into());
    }
    let with = asked(&result);
    assert_eq!((with.tables.len(), with.evidence.len(), with.metrics.len()), (1, 0, 2));
}
