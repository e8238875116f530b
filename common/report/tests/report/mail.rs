//! A mail, as someone reads it who has neither the spec nor the machine.

use crate::support::*;
use base64::{Engine, prelude::BASE64_STANDARD};
use patchbench_model::*;
use patchbench_report::{Format, MoreOptions, Options, Report, Style};
use std::io::Read;

fn mail(result: &RunResult, options: Options, set: impl Fn(&mut MoreOptions)) -> String {
    let mut more = MoreOptions::default();
    set(&mut more);
    let mail = Report::with(result, &options, &more).unwrap().render(Format::Mail);
    assert_mail_safe(&mail);
    mail
}

fn attachment(mail: &str, name: &str) -> Vec<u8> {
    let (_, rest) = mail.split_once(&format!("filename=\"{name}\"\n\n")).unwrap();
    BASE64_STANDARD.decode(rest.split("--").next().unwrap().replace('\n', "")).unwrap()
}

/// A run of someone's own SQL on their own install.
fn private_run() -> RunResult {
    let mut result = series_run();
    let spec = spec::WorkloadSpec {
        description: Some("One row by its key".into()),
        script: Some("q.sql".into()),
        setup: value::List(vec!["setup.sql".into()]),
        ..Default::default()
    };
    let files =
        [("q.sql", "-- A note.\nSELECT 41 + 1;".into()), ("setup.sql", "SELECT 2;\n".repeat(30))];
    let files = files.map(|(name, text): (_, String)| (name.into(), text.as_str().into())).into();
    let source = Source::Install { path: "/home/zoe/pg".into() };
    let (plan, known) = (result.plan.as_mut().unwrap(), result.provenance.as_mut().unwrap());
    plan.workloads.push(Workload { name: "w".into(), spec, files });
    (plan.source, known.pin.source) = (source.clone(), source);
    known.command = "agent run /home/zoe/bench.toml".into();
    known.host.name = "zoe-laptop".into();
    let detail = "/home/zoe/bin/backup used 40%".into();
    result.findings.push(Finding {
        kind: FindingKind::OtherLoad,
        cell: None,
        variant: None,
        detail,
    });
    result
}

#[test]
fn it_says_what_ran_and_carries_what_repeats_it() {
    let result = private_run();
    let mail = mail(&result, Options::default(), |more| more.attach = true);
    for expected in [
        "The workload w: One row by its key\n- timed:\n    SELECT 41 + 1;\n",
        "- setup: attached as 1-w-setup.sql",
        "- other-load: Other processes used the host during the run",
        "  agent init again --from result.json\n  agent run again --base 18.6\n",
    ] {
        assert!(mail.contains(expected), "{expected} in {mail}");
    }
    assert!(!mail.contains("/home") && !mail.contains("Stop them"), "{mail}");
    assert!(words(&report(&result)).contains("Stop them"));
    assert_eq!(attachment(&mail, "1-w-setup.sql"), "SELECT 2;\n".repeat(30).as_bytes());

    let mut json = String::new();
    flate2::read::GzDecoder::new(&*attachment(&mail, "result.json.gz"))
        .read_to_string(&mut json)
        .unwrap();
    let attached = RunResult::parse(json.as_bytes()).unwrap();
    assert!(!json.contains("zoe"));
    assert_eq!(attached.trials.len(), result.trials.len());
    assert_eq!(attached.plan.unwrap().variants, result.plan.unwrap().variants);
}

#[test]
fn a_shared_setup_stands_once_and_crowds_out_nothing_that_is_timed() {
    let mut result = private_run();
    let first = result.plan.as_ref().unwrap().workloads[0].clone();
    for number in 0..5 {
        let mut workload = Workload { name: format!("w{number}"), ..first.clone() };
        if number > 0 {
            let setup = format!("SELECT {number}00;\n").repeat(20);
            workload.files.insert("setup.sql".into(), setup.as_str().into());
        }
        let (mut design, mut cell) =
            (result.design.workloads[0].clone(), result.design.cells[0].clone());
        (design.name, cell.workload) = (workload.name.clone(), workload.name.clone());
        result.design.workloads.push(design);
        result.design.cells.push(cell);
        result.plan.as_mut().unwrap().workloads.push(workload);
    }
    let mail = mail(&result, Options::default(), |more| more.attach = true);
    assert_eq!(mail.matches("- timed:\n    SELECT 41 + 1;").count(), 6, "{mail}");
    assert_eq!(mail.matches("- setup: as in w\n").count(), 1, "{mail}");
    assert_eq!(mail.matches("- setup: attached as").count(), 2, "{mail}");
}

#[test]
fn a_commit_is_named_once_and_its_notes_stand_apart() {
    let (mut result, commit) = (series_run(), "abcdef0123".repeat(4));
    result.plan.as_mut().unwrap().variants[1].git_ref = Some(commit.clone());
    let build = &mut result.provenance.as_mut().unwrap().builds[1];
    build.patch_notes = ["files: a.c, b.c", "abcdef0 Sort and merge"].map(String::from).into();
    build.commit = Some(commit.clone());
    let text = words(&report(&result));
    assert!(text.contains("commit abcdef0123ab,") && !text.contains(&commit), "{text}");
    assert!(text.contains("files: a.c, b.c; abcdef0 Sort and merge"), "{text}");
}

#[test]
fn a_title_that_nobody_wrote_is_no_subject() {
    let result = RunResult { title: "p1, p2, control on w".into(), ..series_run() };
    let reply = |subject: Option<&str>| {
        let in_reply_to = Some("https://postgr.es/m/a@b/".into());
        let options = Options { in_reply_to, ..Options::default() };
        mail(&result, options, |more| more.subject = subject.map(Into::into))
    };
    assert!(
        reply(None).starts_with("Subject: Performance of p1, p2 and control compared with pg18\n")
    );
    assert!(
        reply(Some("Faster COPY")).starts_with("Subject: Re: Faster COPY\nIn-Reply-To: <a@b>\n")
    );
}

#[test]
fn an_unclear_cell_shows_its_interval() {
    let report = report(&one_cell(&[&[100.1, 100.2, 100.3], &[150.1, 310.2, 680.3]]));
    let entry = report.tables[0].grids[0].rows[0].entries.last().unwrap();
    assert_eq!(entry.interval.as_deref(), Some("[-51.6, +1959.3]"));
    assert_eq!(
        report.summary,
        "Against base, v1 shows no clear difference (tps anywhere from -51.6% to +1959.3%)."
    );
    for format in [Format::Text, Format::Mail, Format::Markdown] {
        assert!(report.render(format).contains("-51.6, +1959.3"), "{format}");
    }
}

#[test]
fn the_sentence_quotes_the_number_in_the_table() {
    let summary = |level, spread, style| {
        let result = one_cell(&[&around(100.0, 0.0001, 10), &around(level, spread, 10)]);
        Report::new(&result, &Options { style: Some(style), ..Options::default() }).unwrap().summary
    };
    assert_eq!(summary(361.0, 0.01, Style::Diff), "Against base, v1 is faster (tps +261%).");
    assert_eq!(
        summary(361.0, 0.01, Style::Matrix),
        "Against base, v1 is faster (tps at 361% of base's)."
    );
    assert!(
        summary(101.4, 0.012, Style::Diff)
            .ends_with("(tps +1%, which is within the margin of 2%).")
    );
}

#[test]
fn a_control_that_differs_is_noise_in_every_format() {
    let mut result = series_run();
    for trial in result.trials.iter_mut().filter(|trial| trial.variant == 3) {
        let Outcome::Samples(samples) = &mut trial.outcome else { panic!() };
        samples.values_mut().for_each(|value| *value *= 1.1);
    }
    let report = report(&result);
    let entry = report.tables[0].grids[0].rows[0].entries.last().unwrap();
    assert_eq!(entry.verdict_word().unwrap(), "noise");
    let csv = report.render(Format::Csv);
    assert!(csv.matches(",noise,").count() == 2 && !csv.contains(",faster,"), "{csv}");
}

#[test]
fn many_axes_split_a_table_and_cut_no_label() {
    let mut csv = "variant,session,machine,protocol,partitions,rows,value\n".to_owned();
    for outer in
        ["2026-03-01-evening,workstation,simple", "2026-03-02-morning,buildserver,prepared"]
    {
        for inner in ["10,5000000", "10,1", "1000,5000000", "1000,1"] {
            csv += &format!("master,{outer},{inner},100\npatched,{outer},{inner},110\n");
        }
    }
    let mail = mail(&from_csv(&csv, None), Options::default(), |_| ());
    assert!(
        mail.contains("\nsession=2026-03-02-morning, machine=buildserver:\n protocol"),
        "{mail}"
    );
    assert!(mail.matches(" 5000000 ").count() == 4 && !mail.contains("[1]"), "{mail}");
}
