use crate::simulator::{empty_result, trial};
use crate::support::*;
use patchbench_model::{Check, Finding, FindingKind, Mode, Trial};
use patchbench_report::{Format, Options, Report, flame};
use serde_json::{Value, json};
use std::{collections::BTreeMap, process::Command};

#[test]
fn the_footer_says_what_was_measured_and_how() {
    let mut result = series_run();
    let failed_tests = vec!["copy2".into()];
    let (log, log_counts) = ("-expected\n+found".into(), BTreeMap::new());
    result.checks.push(Check {
        variant: 2,
        assertions: true,
        passed: false,
        tests: 230,
        failed_tests,
        log_counts,
        log,
    });
    let text = words(&report(&result));
    for expected in [
        "base: pg18: PostgreSQL 18.6",
        "p2: p1 and 0002-slow.patch (ba7816bf8f01), 0002-slow.patch: offset 3 lines",
        "control: a control, identical to the base",
        "build: gcc 14.2, -O2",
        "settings: fsync=off settings: p2: work_mem=64MB",
        "AMD EPYC, 2 cores, 8 GiB, kernel 6.1",
        "mode: paired",
        "layouts: shuffled",
        "10 per cell, 3 min 5 s in all, precision 1%, budget 10m, seed 1",
        "noise: floor 0.",
        "p2: make check FAILED 1 of 230 tests with assertions",
        "; but make check failed.",
        "copy2 did not pass -expected +found",
        "agent run bench.toml --each-patch",
    ] {
        assert!(text.contains(expected), "{expected} in {text}");
    }
}

#[test]
fn the_footer_names_only_the_cells_of_the_rarer_mode() {
    let mut result = empty_result(&["base", "v1"], 3);
    for (cell, mode) in [Mode::Paired, Mode::Isolated, Mode::Paired].into_iter().enumerate() {
        let trial = |variant| Trial { mode: Some(mode), ..trial(0, cell, variant, 100.0) };
        result.trials.extend([0, 1].map(trial));
    }
    let text = words(&report(&result));
    let modes: Vec<_> = text.split("mode: ").skip(1).collect();
    assert!(modes[0].starts_with("isolated") && modes[0].matches('=').count() == 1, "{text}");
    assert!(modes[1].starts_with("paired") && modes[1].contains("all other cells"), "{text}");
}

#[test]
fn profiles_always_show_and_the_rest_on_request() {
    let brief = words(&report(&series_run()));
    assert!(brief.contains("ResourceOwnerForget 60.0% 5.0%") && brief.contains("spill 60 5"));
    assert!(
        brief.contains("The plans differ") && !brief.contains("Seq Scan") && !brief.contains("WAL")
    );
    let full = words(
        &Report::new(&series_run(), &Options { evidence: true, ..Options::default() }).unwrap(),
    );
    assert!(
        full.contains("p2: Seq Scan 2") && full.contains("WAL bytes per transaction 4321 4321")
    );
}

#[test]
fn repeated_findings_are_one_warning_in_every_format() {
    let mut result = series_run();
    let finding = |cell| Finding {
        kind: FindingKind::ResultsDiffer,
        cell: Some(cell),
        variant: Some(2),
        detail: "3 rows, not 4".into(),
    };
    result.findings = [0, 1, 1].map(finding).into();
    let report = report(&result);
    assert_eq!(
        report.warnings[0].message,
        "The variants answered the same query differently: p2 on w (3 rows, not 4)."
    );
    for format in Format::ALL {
        assert_eq!(report.render(*format).matches("results-differ").count(), 1, "{format}");
    }
}

#[test]
fn json_keeps_its_promised_shape() {
    let report = report(&one_cell(&[&[100.0], &[250.0]]));
    let json: Value = serde_json::from_str(&report.render(Format::Json)).unwrap();
    let cell = json!({
        "axes": {"clients": 1},
        "mode": "paired",
        "base": {"variant": "base", "value": 100.0, "rounds": 1, "failed": false},
        "variants": [{"variant": "v1", "value": 250.0, "rounds": 1, "failed": false, "ratio": 2.5,
                      "low": null, "high": null, "verdict": "unclear", "control": false}],
    });
    let table = json!({"workload": "w", "metric": "tps", "unit": "tps", "better": "higher", "cells": [cell]});
    assert_eq!(json["tables"], json!([table]));
    assert_eq!(json["warnings"][0]["kind"], "too-few-rounds");
}

#[test]
fn names_stay_text_in_spreadsheets_and_markdown() {
    let mut result = one_cell(&[&[100.0], &[200.0]]);
    result.design.variants = vec!["=SUM(1,\"2\")".into(), "<b>|[x](y)\n*".into()];
    let report = report(&result);
    let (csv, markdown) = (report.render(Format::Csv), report.render(Format::Markdown));
    assert!(csv.contains(r#","'=SUM(1,""2"")",100,"#) && csv.lines().count() == 3, "{csv}");
    assert!(
        markdown.contains(r"| &lt;b&gt;\|\[x\](y) \* |") && !markdown.contains("<b>"),
        "{markdown}"
    );
}

#[test]
fn a_title_cannot_add_a_mail_header() {
    let mut result = series_run();
    result.title = "From Zoë\r\nBcc: x@example.org".into();
    let reply = |id: &str| {
        Report::new(&result, &Options { in_reply_to: Some(id.into()), ..Options::default() })
    };
    let mail =
        reply("https://www.postgresql.org/message-id/flat/a%40b.org").unwrap().render(Format::Mail);
    assert_mail_safe(&mail);
    assert!(mail.starts_with("Subject: =?UTF-8?B?UmU6IEZyb20gWm/DqyBCY2M6IHhAZXhhbXBsZS5vcmc=?=\nIn-Reply-To: <a@b.org>\n"), "{mail}");
    assert!(reply("<a@b.org>\nBcc: x@example.org").is_err());
}

#[test]
fn the_wrapped_command_still_runs() {
    let long = "a-long/path ".repeat(14);
    let command = format!(
        r#"printf '[%s]' {} '{long}é' "{long}\"ü" it\'s 'tab	here' --last"#,
        "x".repeat(150)
    );
    let mut result = series_run();
    result.provenance.as_mut().unwrap().command.clone_from(&command);
    let text = report(&result).render(Format::Text);
    assert_mail_safe(&text);
    let run = |script| Command::new("sh").args(["-ec", script]).output().unwrap().stdout;
    let printed = run(text.split_once("To repeat the run:\n").unwrap().1);
    assert!(printed.ends_with(b"[--last]") && printed == run(&command), "{text}");
}

#[test]
fn flame_graphs_escape_symbols_and_show_what_vanished() {
    let before = BTreeMap::from([("main;<script>&".to_owned(), 75), ("main;kept".to_owned(), 25)]);
    let after = BTreeMap::from([("main;kept".to_owned(), 10)]);
    let svg = flame::graph("a <title>", &before);
    assert!(svg.contains("<title>&lt;script&gt;&amp; (75 samples, 75.0%)</title>"));
    assert!(svg.contains(r#"width="885.0""#) && !svg.contains("<script") && !svg.contains("style"));
    assert!(flame::differential("t", &before, &after).contains("&amp; (75.0% before, 0.0% after)"));
    assert!(flame::graph("t", &BTreeMap::new()).contains("No samples."));
}
