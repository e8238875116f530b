use crate::support::*;
use patchbench_model::reach::{ChangedCode, ChangedFunction, Reach, Unbuilt};
use patchbench_model::{Evidence, RunResult};
use patchbench_report::Format;
use serde_json::{Value, json};

/// The series' run, in which `p1` changes two functions and its cells run this many of 6 lines.
fn run_reaching(lines: [Option<usize>; 2]) -> RunResult {
    let mut result = series_run();
    for build in &mut result.provenance.as_mut().unwrap().builds {
        build.changed = Some(ChangedCode::default());
    }
    let changed = changed(&mut result);
    changed.files = 1;
    changed.functions = ["hot", "cold"].map(|name| ChangedFunction::new("src/a.c", name)).into();
    changed.programs.insert("src/a.c".into(), ["pg_dump".into()].into());
    let reach = |lines| {
        let mut reach = Reach::default();
        (reach.lines, reach.of, reach.per_second) = (lines, 6, 100 * lines as u64);
        reach.functions.extend((lines > 0).then_some((0, 100)));
        reach
    };
    let evidence = |(cell, lines): (usize, Option<usize>)| Evidence {
        cell,
        variant: 1,
        reach: lines.map(reach),
        ..Evidence::default()
    };
    result.evidence = lines.into_iter().enumerate().map(evidence).collect();
    RunResult::parse(&result.to_json()).unwrap()
}

fn changed(result: &mut RunResult) -> &mut ChangedCode {
    result.provenance.as_mut().unwrap().builds[1].changed.as_mut().unwrap()
}

fn json_reach(result: &RunResult, cell: usize) -> Option<Value> {
    let json: Value = serde_json::from_str(&report(result).render(Format::Json)).unwrap();
    json["tables"][0]["cells"][cell]["variants"][0].get("reach").cloned()
}

#[test]
fn every_format_shows_reach_beside_same() {
    let result = run_reaching([Some(0), Some(4)]);
    let report = report(&result);
    for format in [Format::Text, Format::Mail, Format::Markdown] {
        let text = report.render(format);
        assert!(text.contains("100%= (0/6)") && text.contains("100%= (4/6)"), "{text}");
    }
    assert_mail_safe(&report.render(Format::Text));
    let csv = report.render(Format::Csv);
    assert!(csv.contains("verdict,reach_lines,reach_of,reach_per_second,summary"), "{csv}");
    assert!(csv.contains(",same,4,6,400,"), "{csv}");
    assert_eq!(json_reach(&result, 1), Some(json!({"lines": 4, "of": 6, "per_second": 400})));
    assert!(words(&report).contains(
        "p1: up to 4 of 6 changed lines ran in a cell, most often in w clients=2 (400 times a second in all). No cell ran the changes in cold (a.c)."
    ));
    assert!(warnings(&result).is_empty());
}

#[test]
fn the_first_sentence_says_that_a_patch_never_ran() {
    let mut result = run_reaching([Some(0), Some(0)]);
    assert!(report(&result).summary.starts_with("The patch never ran in what was timed; against"));
    assert_eq!(warnings(&result), ["patch-not-reached"]);

    result.evidence[0].reach.as_mut().unwrap().untimed_lines = 1;
    changed(&mut result).uncounted.push("src/a.h".into());
    let message = &report(&result).warnings[0].message;
    assert!(message.contains("at the start of a node") && message.contains("no line to run"));
    assert!(report(&result).summary.starts_with("The statements changed by the patch never ran"));
}

#[test]
fn unknown_reach_is_never_zero() {
    let result = run_reaching([Some(0), None]);
    let text = words(&report(&result));
    assert!(text.contains("100%= (?)") && !text.contains("never ran"), "{text}");
    assert!(warnings(&result).is_empty());
    assert_eq!(json_reach(&result, 1), Some(Value::Null));
    assert_eq!(json_reach(&series_run(), 1), None, "a result without reach gains no key");
}

#[test]
fn a_patch_that_changes_no_code_is_plainly_the_same() {
    let mut result = run_reaching([None, None]);
    changed(&mut result).functions.clear();
    let text = words(&report(&result));
    assert!(text.contains("p1 is the same") && text.contains("p1: only comments"), "{text}");
    assert!(!text.contains("(?)") && warnings(&result).is_empty());
}

#[test]
fn code_in_no_program_that_ran_is_named_with_its_flag() {
    let mut result = run_reaching([Some(1), Some(1)]);
    changed(&mut result).unbuilt.push(Unbuilt::new("src/win32.c".into(), None));
    assert!(warnings(&result).is_empty());

    changed(&mut result).unbuilt.push(Unbuilt::new("src/icu.c".into(), Some("--with-icu".into())));
    for evidence in &mut result.evidence {
        evidence.reach.as_mut().unwrap().unloaded_files.insert("src/a.c".into());
    }
    assert_eq!(
        report(&result).warnings[0].to_string(),
        "patch-not-built: Changed code is in none of the programs that ran: in p1, src/icu.c is not built and src/a.c is only in pg_dump. \
         Add --with-icu to the base's configure. Measure a workload that uses that program or module."
    );
}
