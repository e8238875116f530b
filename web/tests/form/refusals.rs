//! What would fail in the queue, or measure something else, is refused beside its field.

use super::*;

fn with_patch() -> Form {
    dropping(&Form::blank(ANYTHING), &[("fix.patch", &diff("a"))])
}

#[test]
fn all_are_shown_at_once_with_their_sections_open() {
    let (copy, join) = (field_of("copy"), field_of("join-hash"));
    let (copy_rows, join_rows) = (format!("{copy}.axes.rows"), format!("{join}.axes.rows"));
    let slips = [
        (&*copy_rows, "10-100", "is a range"),
        (&*join_rows, "10, ten", "is not a number"),
        ("pasted.script", "SELECT 1;\r\n\\bogus", "bogus"),
        ("base.release", "9.6", "too old"),
        ("base.settings", "work_mem = 64MB # comment", "has a comment"),
        ("variants.0.settings", "port = 1", "port"),
        ("measure.margin", "200%", ""),
        ("queue.time_limit", "soon", "soon"),
    ];
    let mut typed = Vec::from_iter(slips.map(|(field, text, _)| (field, text)));
    typed.extend([(&*copy, "true"), (&*join, "true"), ("do", "schedule")]);
    let (form, wish) = send(&with_patch(), &typed, &[]);
    assert_eq!((wish, form.submission().is_none()), (Wish::Preview, true));
    for (field, _, words) in slips {
        let beside = texts(&form, &format!("[id='{field}-problem']:not(:empty)"));
        assert!(beside.len() == 1 && beside[0].contains(words), "{field}: {:?}", problems(&form));
    }
    assert_eq!(problems(&form).len(), slips.len(), "{:?}", problems(&form));
    assert_eq!(texts(&form, "details:not([open]) .problem:not(:empty)"), [""; 0]);
}

#[test]
fn an_axis_takes_text_among_numbers_only_in_quotes() {
    let axes =
        |text| typing(&with_patch(), &[("pasted.script", "SELECT ':v';"), ("pasted.axes", text)]);
    for refused in ["v = 10-100", "v = 1k..10k", "v = 1 to 5", "v = 10, ten"] {
        assert_eq!(
            texts(&axes(refused), "[id='pasted.axes-problem']:not(:empty)").len(),
            1,
            "{refused}"
        );
    }
    for taken in
        [r#"v = "10-100", "1-2""#, r#"v = 10, "ten""#, "v = read-only, read-write", "v = -1, 1"]
    {
        assert_eq!(queued(&axes(taken), "schedule").cell_count(), 2, "{taken}");
    }
    let copy = field_of("copy");
    let word = typing(&with_patch(), &[(&copy, "true"), (&format!("{copy}.axes.rows"), "ten")]);
    assert!(problems(&word)[0].contains("is not a count"));
}

#[test]
fn a_quoted_hash_is_part_of_a_setting() {
    let form =
        typing(&with_patch(), &[("base.settings", "# a note\r\napplication_name = 'a # b'")]);
    let plan = queued(&form, "review");
    assert_eq!(plan.variants[0].settings["application_name"].to_string(), "a # b");
    assert_eq!(queued(&Form::again(&plan, "", ANYTHING), "review"), plan);
}

#[test]
fn a_variants_release_is_shown_and_checked() {
    let form = dropping(&Form::blank(ANYTHING), &[("bench.toml", "variants.old.release = 14")]);
    assert_eq!(texts(&form, "[name='variants.0.release'][value='14']").len(), 1);
    assert!(texts(&form, "[id='variants.0.release-problem']")[0].contains("too old"));
    let plan = queued(&typing(&form, &[("variants.0.release", "17")]), "review");
    assert_eq!(plan.variants[1].release.as_deref(), Some("17"));
}

#[test]
fn a_drop_past_the_limits_leaves_the_form_as_it_was() {
    let form = with_patch();
    let variants = String::from_iter((0..5000).map(|n| format!("[variants.v{n}]\n")));
    let workloads = "[[workloads]]\nuse = 'copy'\n".repeat(501);
    let versions =
        Vec::from_iter((1..100).map(|n| (format!("v{n}-x.patch"), diff(&n.to_string()))));
    for (files, limit) in [
        (vec![("bench.toml", &*variants)], "64 variants"),
        (vec![("bench.toml", &*workloads)], "500 workloads"),
        (versions.iter().map(|(name, text)| (&**name, &**text)).collect(), "64 variants"),
    ] {
        let refused = dropping(&form, &files);
        assert!(problems(&refused)[0].contains(limit), "{:?}", problems(&refused));
        assert_eq!(refused.toml(), form.toml());
    }
}
