//! The short way through the form, and the workloads of the long one.

use super::*;
use patchbench_model::{Source, commitfest, suite};

#[test]
fn a_patch_alone_is_a_review_and_comes_back_as_one() {
    let blank = Form::blank(ANYTHING);
    assert_eq!(texts(&blank, "details[open], .problem:not(:empty)"), [""; 0]);
    assert!(problems(&typing(&blank, &[("do", "review")]))[0].contains("nothing to compare"));

    let form = dropping(&blank, &[("v2-fix.patch", &diff("a"))]);
    assert!(form.submission().is_none());
    assert_eq!(texts(&form, "#estimate"), ["up to 5 min"]);
    let plan = queued(&form, "review");
    let toml = "base.release = 18\nvariants.v2.patches = ['patches/v2-fix.patch']\n[[workloads]]\nuse = 'auto'";
    assert_eq!(plan, plan_of(toml, form.files()));
    let tar = vec![file("upload", "bench.tar", form.archive().unwrap())];
    for back in [Form::again(&plan, "", ANYTHING), send_parts(&blank, &[], tar).0] {
        assert_eq!(texts(&back, "#choose[open]").len(), 0);
        assert_eq!(queued(&back, "review"), plan);
    }
}

#[test]
fn a_commitfest_entry_is_cfbots_branch_against_its_parent() {
    let entry = |text| typing(&Form::blank(ANYTHING), &[("commitfest", text)]);
    for text in ["5018", " https://commitfest.postgresql.org/patch/5018/ "] {
        let plan = queued(&entry(text), "review");
        let (address, git_ref) = (Some(commitfest::REPOSITORY.into()), Some("cf/5018^".into()));
        assert_eq!(plan.source, Source::Git { address, git_ref });
        assert_eq!(plan.variants[1].git_ref.as_deref(), Some("cf/5018"));
        assert_eq!((plan.thread.as_deref(), plan.measure.hunt), (Some("5018"), true));
        assert_eq!(queued(&Form::again(&plan, "", ANYTHING), "review"), plan);
    }
    assert!(texts(&entry("next"), "#commitfest-problem")[0].contains("number or link"));
}

#[test]
fn the_whole_suite_is_offered_by_area() {
    let form = Form::blank(ANYTHING);
    for area in suite::areas() {
        let names = Vec::from_iter(area.workloads.iter().map(|it| it.name.clone()));
        assert_eq!(texts(&form, &format!("#area-{} .choice b", area.name)), names);
    }
    let fields = Vec::from_iter(suite::workloads().map(|it| field_of(&it.name)));
    let mut typed = Vec::from_iter(fields.iter().map(|field| (&**field, "true")));
    typed.push(("measure.control", "true"));
    assert_eq!(queued(&typing(&form, &typed), "schedule").workloads.len(), fields.len());
}

#[test]
fn each_kind_of_pasted_workload_is_queued_and_comes_back_for_editing() {
    let script =
        [("pasted.rate", "100"), ("pasted.connect", "true"), ("pasted.protocol", "prepared")];
    for (kind, text, more, lines) in [
        ("", "SELECT 1;", &script[..], &["script = ", "rate = 100", "connect = true"][..]),
        (
            "statement",
            "VACUUM;",
            &[("pasted.cache", "cold")],
            &["statement = ", "cache = \"cold\""],
        ),
        ("command", "pg_dump -f /dev/null", &[], &["command = \"pg_dump -f /dev/null\""]),
        ("recovery", "CREATE TABLE t ();", &[], &["recovery = "]),
    ] {
        let typed = [("measure.control", "true"), ("pasted.kind", kind), ("pasted.script", text)];
        let form = typing(&Form::blank(ANYTHING), &[&typed, more].concat());
        assert!(lines.iter().all(|line| form.toml().contains(line)), "{}", form.toml());
        let plan = queued(&form, "schedule");
        let again = Form::again(&plan, "", ANYTHING);
        assert_eq!(texts(&again, "[name='pasted.script']")[0].trim(), text);
        assert_eq!(queued(&again, "schedule"), plan);
    }
}
