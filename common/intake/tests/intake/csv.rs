use patchbench_intake::{Error, csv};
use patchbench_model::{Better, Outcome, RunResult, limits};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const CLEAN: &str = "variant,rows,value\nmaster,1000,1234.5\npatched,1000,987\n";

fn read_with(text: &str, options: &csv::Options) -> Result<RunResult, Error> {
    csv::read("samples.csv", text.as_bytes(), options)
}

fn read(text: &str) -> Result<RunResult, Error> {
    read_with(text, &csv::Options::default())
}

fn values(result: &RunResult) -> Vec<Option<f64>> {
    let value = |outcome: &Outcome| match outcome {
        Outcome::Samples(samples) => samples.values().next().copied(),
        Outcome::Failed(_) => None,
    };
    result.trials.iter().map(|trial| value(&trial.outcome)).collect()
}

#[test]
fn every_dialect_gives_the_same_result() {
    for text in [
        "\u{feff}variant,rows,value\r\nmaster,1000,1234.5\r\npatched,1000,987",
        "sep=;\nVariant;ROWS;Value\nmaster;1.000;1.234,5\npatched;1000;987\n;;\n",
        "variant\trows\tvalue\nmaster\t1000\t1234,5\npatched\t1\u{a0}000\t987\n",
        "My results, day 2\n\nvariant  rows   value\nmaster   1000  1234.5\n\npatched  1000     987\n",
        "# variant rows value\nmaster 1000 1234.5\n# a note\npatched 1000.0 9.87e2\n",
        " variant | rows | value\n---------+------+-------\n master  | 1000 | 1234.5\n patched | 1000 |  987\n(2 rows)\n",
        "| variant | rows | value |\n|:--|--:|--:|\n| master | 1000 | 1234.5 |\n| patched | 1000 | 987 |\n",
        "\"variant\", \"rows\", \"value\",,\n\"master\", \"1,000\", \"1,234.5\",,\npatched, 1000, 987,,\n",
        "variant,rows,value\n\u{1b}[1;32mmaster\u{1b}[0m,１０００,1234.5\npatched,1000,987\n",
        ",variant,rows,value\n0,master,1000,1234.5\n,variant,rows,value\n1,patched,1000,987\n",
    ] {
        assert_eq!(read(text), read(CLEAN), "{text}");
    }
    let utf16: Vec<u8> = CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(csv::read("other.csv", &utf16, &Default::default()), read(CLEAN));
}

#[test]
fn columns_can_be_named_for_a_file() {
    let named = csv::Options {
        columns: ["variant", "rows", "value"].map(String::from).into(),
        ..Default::default()
    };
    for text in [
        "master 1000 1234.5\npatched 1000 987",
        "Results\nbuild;n;tps\nmaster;1000;1234,5\npatched;1000;987",
    ] {
        assert_eq!(read_with(text, &named), read(CLEAN), "{text}");
    }
    assert_eq!(
        read_with("master 1000\nmaster 10 5\npatched 10 6", &named).unwrap_err().line,
        Some(1)
    );

    let options = csv::Options {
        variant_column: Some("Build".into()),
        value_column: Some("latency_ms".into()),
        round_column: Some("run".into()),
        ignore_columns: vec!["note".into()],
        ..Default::default()
    };
    let design = read_with("build,run,note,latency_ms\na,1,x,5\nb,1,,6", &options).unwrap().design;
    assert!(design.paired_by_round && design.cells[0].axes.is_empty());
    assert_eq!(design.workloads[0].metrics[0].better, Better::Lower);
}

#[test]
fn spellings_of_one_name_are_one_variant() {
    let result =
        read("variant,value\nandré,1\nAndre\u{301}.,2\n-S,3\n-s,4\n17.1,5\n17.10,6").unwrap();
    assert_eq!(result.design.variants, ["andré", "-S", "-s", "17.1", "17.10"]);
}

#[test]
fn what_is_not_a_measurement_is_a_failed_trial() {
    let result = read("variant,value\na,5\na,\na,NaN\na,FAILED\na,0.000\na,#DIV/0!").unwrap();
    assert_eq!(values(&result), [Some(5.0), None, None, None, None, None]);
}

#[test]
fn the_file_settles_what_a_separator_means() {
    for (text, first) in [
        ("variant;value\na;1,234\nb;0,5", 1.234),
        ("variant;value\na;1,234\nb;999.5", 1234.0),
        ("variant;value\na;1.234\nb;1.000.000", 1234.0),
        ("variant,value\na,1.234\nb,2", 1.234),
    ] {
        assert_eq!(values(&read(text).unwrap())[0], Some(first), "{text}");
    }
}

#[test]
fn errors_name_the_line_and_the_fix() {
    for (text, line, hint) in [
        ("variant,value\na,5\nb,\"1,234\"", Some(3), "write 1234 without a separator, or 1.2340"),
        ("variant\tvalue\na\t987\nb\t1.234", Some(3), "ambiguous"),
        ("variant,value\na,1,5\nb,2", Some(2), "put quotes"),
        ("variant,value\na,5 ms\nb,2 s", Some(3), "another unit"),
        ("variant,value\na,-5", Some(2), "negative"),
        ("variant,value\na,fast", Some(2), "not a number"),
        ("variant,value\na,5\n,6", Some(3), "is empty"),
        ("variant,value\na,5\nb,6\nTotal,11", Some(4), "not a sample"),
        ("variant,round,value\na,1,5\n\na,1,6", Some(4), "line 2 has the same"),
        ("variant,tps\na,5", Some(1), "--value-column one of `variant`, `tps`"),
        ("a,1,5\nb,1,6", Some(1), "--columns"),
        ("variant,run,value\na,1,5\nb,1,6\na,2,5\nb,2,6", None, "--round-column run"),
        ("variant,at,value\na,10:01,5\nb,10:02,6", None, "if `at` is not one"),
        ("variant,value,value\na,1,2", None, "two columns"),
        ("variant,value\n", None, "no samples"),
        ("", None, "no table"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.line == line && error.message.contains(hint), "{text}: {error}");
    }
}

#[test]
fn limits_hold_from_both_sides() {
    let rows = |count, row: fn(usize) -> String| {
        "variant,n,value\n".to_owned() + &(0..count).map(row).collect::<String>()
    };
    type Row = fn(usize) -> String;
    let cases: [(usize, Row); 3] = [
        (limits::VARIANTS, |it| format!("v{it},1,5\n")),
        (limits::CELLS, |it| format!("a,{it},5\n")),
        (limits::CSV_ROWS, |_| "a,1,5\n".into()),
    ];
    for (limit, row) in cases {
        assert_eq!(read(&rows(limit, row)).unwrap().trials.len(), limit);
        assert!(read(&rows(limit + 1, row)).unwrap_err().message.contains("limit"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn numbers_are_read_right_or_refused(
        thousandths in prop::collection::vec(1..5_000_000u32, 1..6),
        separator in prop::sample::select(&[",", ";", "\t", " | ", "   "][..]),
        decimal in prop::sample::select(&[".", ","][..]),
    ) {
        let numbers: Vec<f64> = thousandths.iter().map(|it| f64::from(*it) / 1000.0).collect();
        let row = |number: &f64| format!("a{separator}\"{}\"\n", number.to_string().replace('.', decimal));
        match read(&format!("variant{separator}value\n{}", numbers.iter().map(row).collect::<String>())) {
            Ok(result) => prop_assert_eq!(values(&result), numbers.into_iter().map(Some).collect::<Vec<_>>()),
            Err(error) => prop_assert!(error.message.contains("ambiguous"), "{error}"),
        }
    }

    #[test]
    fn any_text_gives_a_valid_result_or_an_error(
        header in "(variant[,;\t |]{1,2}(round,|x;)?value\n)?",
        body in "([ab\"#é│ ]{0,3}[,;\t |][0-9.,e\"-]{0,5}\n?){0,6}",
    ) {
        match read(&(header + &body)) {
            Ok(result) => {
                prop_assert!(result.validate().is_ok());
                prop_assert!(values(&result).iter().flatten().all(|it| it.is_finite() && *it > 0.0));
            }
            Err(error) => prop_assert_eq!(error.file.as_deref(), Some("samples.csv")),
        }
    }
}
