use crate::simulator::{empty_result, trial};
use crate::support::*;
use patchbench_model::{Better, Value};
use patchbench_report::{Format, Options, Report, Style};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const MATRIX: &str = include_str!("../tables/matrix.csv");

fn rows(text: &str) -> Vec<Vec<&str>> {
    let lines = text.lines().filter(|line| !line.starts_with(['-', '=']));
    lines
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .filter(|row| !row.is_empty())
        .collect()
}

#[test]
fn posted_tables_come_out_as_they_were_posted() {
    for (samples, posted, style, better) in [
        (MATRIX, include_str!("../tables/matrix.txt"), Style::Matrix, None),
        (
            include_str!("../tables/versions.csv"),
            include_str!("../tables/versions.txt"),
            Style::Versions,
            Some(Better::Lower),
        ),
        (include_str!("../tables/diff.csv"), include_str!("../tables/diff.txt"), Style::Diff, None),
    ] {
        let report = report(&from_csv(samples, better));
        assert_eq!(report.tables[0].style, style);
        let (text, posted) = (report.render(Format::Text), rows(posted));
        assert!(rows(&text).windows(posted.len()).any(|window| window == posted), "{text}");
    }
}

#[test]
fn the_reader_chooses_the_axes() {
    let options = Options { columns: vec!["rows".into()], ..Options::default() };
    let report = Report::new(&from_csv(MATRIX, None), &options).unwrap();
    assert!(
        words(&report).contains("4 | 100% 114% 379% 135% 105%"),
        "{}",
        report.render(Format::Text)
    );
}

#[test]
fn an_axis_with_one_value_goes_in_the_heading() {
    let result = from_csv(
        "variant,table,rows,value\na,logged,1,5\nb,logged,1,6\na,logged,2,5\nb,logged,2,6",
        None,
    );
    assert_eq!(
        report(&result).tables[0].heading,
        "samples (table=logged): value, higher is better"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_table_fits_a_mail_and_loses_no_entry(
        names in prop::collection::vec("(?s).{0,8}|[a-z From]{0,90}", 12),
        (variants, axes, cells) in (1..6usize, 0..8usize, 1..12usize),
        (scale, spread) in (-30..30i32, 0.0..9.0f64),
        style in prop::sample::select(Style::ALL),
        intervals: bool,
    ) {
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let mut result = empty_result(&names[..variants], if axes == 0 { 1 } else { cells });
        result.title = names[11].into();
        for (index, cell) in result.design.cells.iter_mut().enumerate() {
            let value = |axis: usize| format!("{}{}", names[axis], if axis == 0 { index } else { index % (axis + 1) });
            cell.axes = (0..axes).map(|axis| (format!("{axis}{}", names[11 - axis]), Value::Text(value(axis)))).collect();
            for (variant, round) in (0..variants).flat_map(|variant| (0..4).map(move |round| (variant, round))) {
                let tps = 10f64.powf(f64::from(scale) + spread * variant as f64) * (1.0 + 0.01 * f64::from(round % (variant as u32 + 1)));
                result.trials.push(trial(round, index, variant, tps));
            }
        }
        let report = Report::new(&result, &Options { style: Some(style), intervals, ..Options::default() }).unwrap();
        let mail = report.render(Format::Mail);
        assert_mail_safe(&mail);
        let entries = report.tables[0].grids.iter().flat_map(|grid| &grid.rows).flat_map(|row| &row.entries);
        let shown = entries.filter(|entry| entry.cell.is_some() && mail.contains(&entry.text)).count();
        prop_assert_eq!(shown, result.design.cells.len() * (2 * variants - 1));
    }
}
