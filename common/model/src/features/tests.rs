use super::*;
use crate::spec::{MetricSpec, WorkloadSpec};
use crate::{Source, Value, Workload};

fn paths(features: &Features) -> Vec<&str> {
    features.paths().collect()
}

#[test]
fn every_key_and_variant_of_the_first_release_is_still_read() {
    let known: Vec<_> = known_paths().collect();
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

/// Agents of the first release could no longer take a built-in that gained a new key.
#[test]
fn a_built_in_needs_a_newer_agent_only_if_it_is_new() {
    for workload in builtin::all() {
        let name = workload.name.clone();
        let spec = WorkloadSpec { builtin: Some(name.clone()), ..workload.spec };
        let plan = Plan {
            title: String::new(),
            thread: None,
            source: Source::Release { version: "18".into() },
            name_base_by_version: true,
            variants: vec![Default::default()],
            workloads: vec![Workload { spec, ..workload }],
            measure: Default::default(),
            evidence: Default::default(),
        };
        let features = Features::of_plan(&plan);
        let is_old = FIRST_RELEASE.contains(&builtin_path(&name));
        assert_eq!(features.is_empty(), is_old, "{name} uses {features}");
        assert!(features.unknown().is_empty(), "{name} uses {features}");
    }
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
