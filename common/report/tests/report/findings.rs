use crate::support::*;
use patchbench_model::{Evidence, Finding, FindingKind};

#[test]
fn different_data_blames_the_setup_and_not_the_patch() {
    let mut result = series_run();
    let found =
        |kind, cell| Finding { kind, cell: Some(cell), variant: Some(1), detail: "".into() };
    result.findings =
        vec![found(FindingKind::ResultsDiffer, 0), found(FindingKind::DataDiffers, 0)];
    let summary = report(&result).summary;
    assert!(
        summary.ends_with("; but the setup left the variants with different data."),
        "{summary}"
    );
    assert_eq!(warnings(&result), ["data-differs"]);

    result.findings.push(found(FindingKind::ResultsDiffer, 1));
    assert_eq!(warnings(&result), ["results-differ", "data-differs"]);
}

#[test]
fn the_footer_states_each_condition_once() {
    let mut result = series_run();
    let stated = |cell, variant, conditions: &[&str]| Evidence {
        cell,
        variant,
        conditions: conditions.iter().map(ToString::to_string).collect(),
        ..Evidence::default()
    };
    result.evidence =
        vec![stated(0, 0, &["warm"]), stated(0, 1, &["warm"]), stated(1, 0, &["warm", "restored"])];
    let text = words(&report(&result));
    assert!(text.contains("trials: warm trials: restored: w clients=2 layouts:"), "{text}");
}
