use super::*;
use crate::spec::MetricSpec;
use crate::{Source, Value};

fn paths(features: &Features) -> Vec<&str> {
    features.paths().collect()
}

#[test]
fn every_key_and_variant_of_the_first_release_is_still_read() {
    let known = [RESULT_SHAPE.paths(RESULT), EVENT_SHAPE.paths(EVENT)].concat();
    let lost: Vec<_> = FIRST_RELEASE.iter().filter(|path| !known.contains(path)).collect();
    assert!(lost.is_empty(), "renamed, removed, or hidden by `flatten` or `untagged`: {lost:?}");
}

#[test]
fn keys_and_variants_are_features_and_users_names_are_not() {
    let plan = br#"{"note": 1, "plan": {
        "variants": [{"settings": {"any": 1}, "git_ref": null}, {"later": {"inner": 1}}],
        "workloads": [{"files": {"any": "text"}, "spec": {"background": [{"later": 1}]}}],
        "measure": {"mode": "later", "layouts": "fixed", "stop": {"later": 1}}
    }}"#;
    let features = Features::in_plan_of(plan);
    assert_eq!(
        features.to_string(),
        "`measure.mode.later`, `measure.stop.later`, `variants.later`, \
         `workloads.spec.background.later`"
    );
    assert_eq!(features.unknown(), features);

    let events =
        br#"[{"finding": {"kind": "other-load"}}, {"finding": {"kind": "later"}}, "later"]"#;
    assert_eq!(paths(&Features::in_events(events)), ["event.finding.kind.later", "event.later"]);
}

/// Serde does not describe these types, so nothing inside them counts as a feature. If this stops
/// compiling, put the new thing under a new key of a struct instead, where older releases see it.
#[test]
fn the_types_that_hide_their_insides_have_not_grown() {
    let source = Source::Release { version: "18".into() };
    match &source {
        Source::Release { version: _ }
        | Source::Git { address: _, git_ref: _ }
        | Source::Tarball { address: _, sha256: _ }
        | Source::Dir { path: _ }
        | Source::Install { path: _ } => {}
    }
    let (Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::Text(_)) = Value::Int(1);
    let (MetricSpec::Direction(_) | MetricSpec::WithUnit { better: _, unit: _ }) =
        MetricSpec::Direction(crate::Better::Lower);
    assert!(matches!(Shape::of::<Source>(), Shape::Opaque));
}
