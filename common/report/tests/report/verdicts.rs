use crate::simulator::{empty_result, trial};
use crate::support::*;
use patchbench_model::{Better, Failure, Outcome, Percent, Status};
use patchbench_report::{Options, Report, Verdict, open_cells};

fn crash() -> Failure {
    Failure { cause: "the server crashed".into(), log: "LOG: terminated by signal 11".into() }
}

#[test]
fn a_paired_interval_is_students_on_log_ratios() {
    let ratios = [0.1f64, 0.2, 0.3].map(|log| 1000.5 * log.exp());
    let found = first(&one_cell(&[&[1000.5; 3], &ratios]));
    let half_width = 4.302653 * 0.1 / 3f64.sqrt();
    assert!((found.ratio.unwrap().ln() - 0.2).abs() < 1e-9);
    assert!((found.high.unwrap().ln() - 0.2 - half_width).abs() < 1e-3, "{found:?}");
}

#[test]
fn same_outranks_a_small_but_certain_difference() {
    let result = one_cell(&[&around(1000.0, 0.001, 10), &around(1011.0, 0.01, 10)]);
    let found = first(&result);
    assert!(found.low.unwrap() > 1.003 && found.high.unwrap() < 1.02);
    assert_eq!(found.verdict, Verdict::Same);
    let strict = Options { margin: Some(Percent(0.5)), ..Options::default() };
    assert!(Report::new(&result, &strict).unwrap().any(Verdict::Faster));
}

#[test]
fn verdicts_follow_the_direction_and_the_reference() {
    let mut result = one_cell(&[&around(10.0, 0.01, 8), &around(12.0, 0.02, 8)]);
    assert_eq!(first(&result).verdict, Verdict::Faster);
    result.design.workloads[0].metrics[0].better = Better::Lower;
    assert_eq!(report(&result).summary, "Against base, v1 is slower (tps +20%).");
    let reversed = Options { reference: Some("v1".into()), ..Options::default() };
    assert!(Report::new(&result, &reversed).unwrap().any(Verdict::Faster));
}

#[test]
fn more_comparisons_widen_every_interval() {
    let (base, patch) = (around(100.0, 0.01, 8), around(103.0, 0.03, 8));
    assert!(
        first(&one_cell(&[&base, &patch, &patch])).low < first(&one_cell(&[&base, &patch])).low
    );
}

#[test]
fn pairing_cancels_what_the_rounds_share() {
    let base = around(100.0, 0.3, 8);
    let mut result = one_cell(&[&base, &base.iter().map(|it| it * 1.1).collect::<Vec<_>>()]);
    assert_eq!(first(&result).verdict, Verdict::Faster);
    result.design.paired_by_round = false;
    assert_eq!(first(&result).verdict, Verdict::Unclear);
}

#[test]
fn rounding_gives_no_certainty() {
    assert_eq!(first(&one_cell(&[&[12.0; 50], &[13.0; 50]])).verdict, Verdict::Unclear);
    assert_eq!(first(&one_cell(&[&[3.0; 50], &[3.0; 50]])).verdict, Verdict::Unclear);
    assert_eq!(first(&one_cell(&[&[1200.0; 5], &[1300.0; 5]])).verdict, Verdict::Faster);
}

#[test]
fn two_rounds_give_a_ratio_without_bounds() {
    let result = one_cell(&[&[100.0, 101.0], &[200.0, 203.0]]);
    let found = first(&result);
    assert!(found.ratio.is_some() && found.low.is_none() && found.verdict == Verdict::Unclear);
    assert_eq!(warnings(&result), ["too-few-rounds"]);
}

#[test]
fn values_divide_to_the_ratio_when_rounds_are_missing() {
    let result = one_cell(&[
        &[100.0, 100.0, 100.0, 400.0],
        &[110.0, 110.0, 110.0],
        &[50.0, 50.0, 50.0, 200.0],
    ]);
    let cell = &report(&result).tables[0].cells[0];
    for (found, expected) in cell.variants.iter().zip([1.1, 0.5]) {
        assert!((found.ratio.unwrap() - expected).abs() < 1e-9);
        assert!(
            (found.measurement.value.unwrap() / cell.base.value.unwrap() - expected).abs() < 1e-9
        );
    }
    assert_eq!(warnings(&result), ["unmatched-rounds"]);
}

#[test]
fn a_failure_never_becomes_a_number() {
    let samples = around(100.0, 0.01, 8);
    let bad = [0.0, -1.0, f64::NAN, f64::INFINITY].map(|value| trial(0, 0, 0, value).outcome);
    for (outcome, victim) in
        bad.into_iter().chain([Outcome::Failed(crash())]).flat_map(|it| [(it.clone(), 0), (it, 1)])
    {
        let mut result = one_cell(&[&samples, &samples]);
        result.trials[victim * 8 + 3].outcome = outcome;
        let (report, found) = (report(&result), first(&result));
        assert_eq!((found.verdict, found.ratio, found.low), (Verdict::Failed, None, None));
        assert_eq!(report.tables[0].cells[0].base.value.is_none(), victim == 0);
        assert_eq!(found.measurement.value.is_none(), victim == 1);
        assert_eq!(report.failures.len(), 1);
        assert!(open_cells(&result, Percent(1.0)).is_empty());
    }
}

#[test]
fn the_summary_leads_with_an_end_that_came_early() {
    let mut result = empty_result(&["base", "v1"], 2);
    result.status = Status::Failed(crash());
    let text = words(&report(&result));
    assert!(
        text.contains("The run failed before anything was measured.") && text.contains("signal 11")
    );
    result.status = Status::Interrupted;
    result.trials = vec![trial(0, 0, 0, 5.0), trial(0, 0, 1, 9.0)];
    assert_eq!(
        report(&result).summary,
        "The run was interrupted; so far, against base, v1 has too few rounds for a verdict in 1 of 2 cells and was not measured in 1."
    );
}

#[test]
fn cells_stay_open_until_they_are_settled() {
    let is_open = |ratio: f64, spread, rounds| {
        let mut result =
            one_cell(&[&around(1000.0, 1e-4, rounds), &around(1000.0 * ratio, spread, rounds)]);
        result.design.early_stopping = true;
        open_cells(&result, Percent(1.0)) == [0]
    };
    assert!(is_open(3.0, 0.01, 0) && is_open(3.0, 0.01, 5) && !is_open(3.0, 0.01, 6));
    assert!(is_open(3.0, 0.2, 12), "clear, but too wide to quote");
    assert!(is_open(1.0, 0.04, 20) && !is_open(1.0, 0.04, 100));
    assert!(is_open(1.013, 0.03, 110), "at the precision, but about to be the same");
    assert!(!is_open(1.02, 0.03, 110), "no number of rounds would leave the margin's edge");
}

#[test]
fn drift_is_noticed_in_levels_and_in_ratios() {
    let drifting = |step: f64| -> Vec<f64> {
        around(100.0, 0.002, 20).iter().zip(0..).map(|(it, round)| it * step.powi(round)).collect()
    };
    assert_eq!(warnings(&one_cell(&[&drifting(0.99), &drifting(0.99)])), ["drift"]);
    assert_eq!(warnings(&one_cell(&[&drifting(1.0), &drifting(1.003)])), ["drift"]);
    assert!(warnings(&one_cell(&[&drifting(1.0), &drifting(1.0)])).is_empty());
}

#[test]
fn a_control_is_never_a_win() {
    let mut result = series_run();
    assert!(report(&result).noise_floor.is_some_and(|floor| floor > 0.001 && floor < 0.01));
    for it in result.trials.iter_mut().filter(|it| it.variant == 3) {
        *it = trial(it.round, it.cell, 3, 3000.0);
    }
    let report = report(&result);
    assert!(!report.any(Verdict::Faster) && !report.summary.contains("faster"));
    assert!(words(&report).contains("300%~") && warnings(&result) == ["control-differed"]);
}

#[test]
fn a_series_names_the_patch_that_causes_the_change() {
    let report = report(&series_run());
    let sentences: Vec<_> = report.steps.iter().map(|step| step.sentence()).collect();
    assert_eq!(
        sentences,
        [
            "0001-tidy.patch: against pg18, p1 is the same within 2% in both cells.",
            "0002-slow.patch: against p1, p2 is slower in both cells (tps up to -16%).",
        ]
    );
    assert!(words(&report).contains("all 8 comparisons at once"));
}

#[test]
fn unknown_names_are_answered_with_the_known_ones() {
    let error = |options| Report::new(&series_run(), &options).unwrap_err().to_string();
    let (name, none) = (|| Some("x".to_owned()), Options::default);
    assert!(error(Options { reference: name(), ..none() }).ends_with("pg18, p1, p2, control"));
    assert!(error(Options { metric: name(), ..none() }).ends_with("choose from tps"));
    assert!(error(Options { rows: vec!["x".into()], ..none() }).ends_with("choose from clients"));
    assert!(error(Options { rows: vec!["clients".into(); 2], ..none() }).contains("twice"));
    assert!(error(Options { margin: Some(Percent(-1.0)), ..none() }).contains("out of range"));
}
