//! The standing suite's way into a plan and back.

use crate::support::*;
use patchbench_intake::{Selection, spec, unplan};
use patchbench_model::{Features, Files, Plan, Stop, Value, builtin, suite};
use std::collections::BTreeSet;

fn budget(plan: &Plan) -> u64 {
    let Stop::Precision { budget, .. } = plan.measure.stop else { panic!("there is no budget") };
    budget.0.as_secs()
}

#[test]
fn a_group_becomes_every_standing_workload_and_comes_back_as_one_entry() {
    for (group, is_review, seconds) in [("suite", false, 600), ("auto", true, 300)] {
        let plan = plan_both_ways(&with_workload(&format!("use = '{group}'")), &Files::new());
        assert_eq!(plan.workloads.len(), suite::workloads().count());
        assert_eq!((plan.measure.hunt, budget(&plan)), (is_review, seconds));
        for workload in &plan.workloads {
            let is_general = workload.name.starts_with("general-");
            assert_eq!(workload.spec.candidate, is_review && !is_general, "{}", workload.name);
        }
        assert!(Features::of_plan(&plan).unknown().is_empty());
        let text = spec::to_toml(&unplan(&plan).0);
        assert!(text.ends_with(&format!("[[workloads]]\nuse = \"{group}\"\n")), "{text}");
        assert_eq!(text.matches("[[workloads]]").count(), 1);
    }
}

#[test]
fn a_review_keeps_its_budget_and_settings_and_an_entry_replaces_its_namesake() {
    let keys = "use = 'join-hash'\naxes.rows = 100\n[[workloads]]\nuse = 'auto'\n\
                settings.work_mem = '8MB'\n[measure]\nbudget = '10m'";
    let plan = plan_both_ways(&with_workload(keys), &Files::new());
    assert_eq!((plan.workloads.len(), budget(&plan)), (suite::workloads().count(), 600));
    assert_eq!((plan.workloads[0].cells().len(), plan.workloads[0].spec.candidate), (1, false));
    assert_eq!(plan.workloads[1].spec.settings["work_mem"].to_string(), "8MB");
    assert_eq!(unplan(&plan).0.workloads.len(), 2);
}

#[test]
fn the_command_lines_axes_leave_a_groups_workloads_alone() {
    let select = |names: [&str; 2]| Selection {
        workloads: names.map(String::from).into(),
        axes: vec![("rows".into(), vec![Value::Int(7)])],
        ..Default::default()
    };
    let text = with_workload("use = 'copy'");
    let plan = plan_with(&text, &Files::new(), &select(["copy", "auto"])).unwrap();
    assert_eq!(*plan.workloads[0].spec.axes["rows"], [Value::Int(7)]);
    for workload in &plan.workloads[1..] {
        assert_eq!(workload.cells(), suite::get(&workload.name).unwrap().cells());
    }
    refused(plan_with(&text, &Files::new(), &select(["tpcb", "auto"])), "unknown axis `rows`");
}

#[test]
fn mistakes_name_their_fix() {
    let planned = |keys| plan(&with_workload(keys), &Files::new());
    refused(planned("use = 'auto'\nclients = 4"), "takes only `settings` and `variables`");
    refused(planned("use = 'join-hahs'"), "did you mean `join-hash`?");
    let no_workload = format!("{BASE}[variants.same]");
    refused(plan(&no_workload, &Files::new()), "agent review");
}

#[test]
fn each_has_a_name_of_its_own_and_a_description() {
    let names = builtin::usable_names();
    assert_eq!(BTreeSet::from_iter(&names).len(), names.len());
    assert!(suite::workloads().all(|workload| workload.spec.description.is_some()));
    assert!(suite::workloads().map(|workload| workload.cells().len()).sum::<usize>() <= 400);
}
