//! Turns a sheet's rows into the trials of a result.

use super::labels::Labels;
use super::sheet::Sheet;
use super::{quoted, values};
use crate::Error;
use patchbench_model::design::WorkloadDesign;
use patchbench_model::{
    Better, Cell, Design, Failure, Measure, Metric, Outcome, RunId, RunResult, Status, Trial,
    Value, blob, limits,
};
use std::collections::{HashMap, HashSet};

const WORKLOAD: &str = "samples";
/// Names of columns that count repetitions or tell the time, and so are hardly axes.
const REPETITIONS: [&str; 13] = [
    "run",
    "rep",
    "repeat",
    "repetition",
    "iteration",
    "iter",
    "trial",
    "sample",
    "attempt",
    "try",
    "i",
    "timestamp",
    "date",
];
const TIMES: [&str; 5] = ["time", "runtime", "latency", "duration", "elapsed"];
const TIME_UNITS: [&str; 10] =
    ["ns", "us", "µs", "ms", "msec", "milliseconds", "s", "sec", "secs", "seconds"];
const RATES: [&str; 5] = ["tps", "qps", "ops", "rate", "throughput"];
const TOTALS: [&str; 5] = ["total", "grand total", "sum", "average", "mean"];

pub(super) fn assemble(sheet: &Sheet, better: Option<Better>) -> Result<RunResult, Error> {
    let lines = &sheet.lines;
    let values = values::read(sheet)?;
    let variants = Labels::names(&sheet.variant, lines)?;
    check_variants(&variants, lines)?;
    let labels = |column| Labels::values(column, lines, values.decimal);
    let rounds = sheet.round.as_ref().map(labels).transpose()?;
    let axes = sheet.axes.iter().map(labels).collect::<Result<Vec<_>, _>>()?;

    let (mut known, mut first_rows) = (HashMap::new(), Vec::new());
    let cell_of = |row: usize| {
        let point: Vec<usize> = axes.iter().map(|axis| axis.rows[row]).collect();
        *known.entry(point).or_insert_with(|| {
            first_rows.push(row);
            first_rows.len() - 1
        })
    };
    let cells: Vec<usize> = (0..lines.len()).map(cell_of).collect();
    check_axes(&axes, &variants, &cells, first_rows.len(), rounds.as_ref())?;
    let numbers = number_rounds(rounds.as_ref(), &cells, &variants, lines)?;

    let metric = Metric {
        name: sheet.value.name.clone(),
        better: better
            .unwrap_or_else(|| direction(&format!("{} {}", values.unit, sheet.value.name))),
        unit: if values.unit.is_empty() { sheet.value.name.clone() } else { values.unit },
        primary: true,
    };
    let trial = |row: usize| Trial {
        round: numbers[row],
        cell: cells[row],
        variant: variants.rows[row],
        mode: None,
        outcome: match values.numbers[row] {
            Some(value) => Outcome::Samples([(metric.name.clone(), value)].into()),
            None => Outcome::Failed(failure(&sheet.value.texts[row], lines[row])),
        },
    };
    let trials = (0..lines.len()).map(trial).collect();
    let cell = |row: &usize| Cell {
        workload: WORKLOAD.into(),
        axes: axes.iter().map(|it| (it.name.clone(), it.values[it.rows[*row]].clone())).collect(),
    };
    let design = Design {
        variants: variants.values.iter().map(Value::to_string).collect(),
        workloads: vec![WorkloadDesign { name: WORKLOAD.into(), metrics: vec![metric] }],
        cells: first_rows.iter().map(cell).collect(),
        margin: Measure::default().margin,
        early_stopping: false,
        paired_by_round: rounds.is_some(),
    };
    Ok(finished(design, trials))
}

/// Dated at the epoch, and with an id that follows from the content.
fn finished(design: Design, trials: Vec<Trial>) -> RunResult {
    let title: String = format!("Samples of {}", design.variants.join(", "))
        .chars()
        .take(limits::TITLE_CHARS)
        .collect();
    let epoch = Default::default();
    let empty = RunResult::new(RunId::new(epoch, 0), title, epoch, design);
    let mut result = RunResult { status: Status::Done, finished: Some(epoch), trials, ..empty };
    let hash = blob::sha256(&result.to_json());
    result.id = RunId::new(epoch, u64::from_str_radix(&hash[..12], 16).expect("a hash is hex"));
    result
}

fn failure(text: &str, line: usize) -> Failure {
    let cause = match text {
        "" => "the file has no value".into(),
        _ => format!("the file has {} in place of a measurement", quoted(text)),
    };
    Failure { cause, log: format!("line {line}") }
}

fn direction(name: &str) -> Better {
    let words: Vec<&str> =
        name.split(|it: char| !it.is_alphabetic()).filter(|it| !it.is_empty()).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    // `ns per row` is a time and `rows per s` is not.
    let starts_with_unit = words.first().is_some_and(|word| TIME_UNITS.contains(word));
    // `rows_s` may be either, and keeps the default.
    let ends_with_unit =
        words.last().is_some_and(|word| TIME_UNITS.contains(word) && !word.starts_with('s'));
    let is_per = words.contains(&"per") || name.contains('/');
    let is_time = starts_with_unit
        || (ends_with_unit && !is_per && !has(&RATES))
        || (has(&TIMES) && !has(&RATES));
    if is_time { Better::Lower } else { Better::Higher }
}

fn check_variants(variants: &Labels, lines: &[usize]) -> Result<(), Error> {
    if let Some(row) = variants.rows.iter().position(|it| *it == limits::VARIANTS) {
        let message = format!(
            "there are more than the limit of {} variants; is {} the right --variant-column?",
            limits::VARIANTS,
            quoted(&variants.name)
        );
        return Err(Error::new(message).at_line(lines[row]));
    }
    let Some((last, others)) = variants.rows.split_last() else { return Ok(()) };
    let name = variants.values[*last].to_string();
    if !others.contains(last) && TOTALS.contains(&name.to_lowercase().as_str()) {
        let message =
            format!("the row {} sums up the others and is not a sample; delete it", quoted(&name));
        return Err(Error::new(message).at_line(lines[others.len()]));
    }
    Ok(())
}

/// Refuses a column that parts samples which belong together.
fn check_axes(
    axes: &[Labels],
    variants: &Labels,
    cells: &[usize],
    count: usize,
    rounds: Option<&Labels>,
) -> Result<(), Error> {
    let measured: HashSet<(usize, usize)> =
        cells.iter().copied().zip(variants.rows.iter().copied()).collect();
    let is_single = measured.len() == cells.len();
    let counts_repetitions =
        |axis: &&Labels| axis.values.len() > 1 && REPETITIONS.contains(&axis.name.as_str());
    if let Some(axis) = axes.iter().find(counts_repetitions).filter(|_| is_single) {
        let pair = if rounds.is_some() {
            "".into()
        } else {
            format!(
                "--round-column {} if samples that share it were taken together, or else ",
                axis.name
            )
        };
        return Err(Error::new(format!(
            "as an axis, the column {} leaves one sample in each cell; pass {pair}--ignore-column {}",
            quoted(&axis.name),
            axis.name
        )));
    }
    let Some(widest) = axes.iter().max_by_key(|axis| axis.values.len()) else { return Ok(()) };
    let name = quoted(&widest.name);
    let comparisons = measured.len() - count;
    let is_mostly_unique = widest.values.len() * 2 > cells.len() && comparisons * 2 < count;
    if variants.values.len() > 1 && (comparisons == 0 || is_mostly_unique) {
        return Err(Error::new(format!(
            "the variants have few cells in common, or none, because every other column is an axis; if {name} is not one, leave it out with --ignore-column"
        )));
    }
    if count > limits::CELLS {
        return Err(Error::new(format!(
            "the axes make {count} cells, and the limit is {}; if {name} is not an axis, leave it out with --ignore-column",
            limits::CELLS
        )));
    }
    Ok(())
}

/// Each row's round: by the rounds' own order, or without them by the order of the file.
fn number_rounds(
    rounds: Option<&Labels>,
    cells: &[usize],
    variants: &Labels,
    lines: &[usize],
) -> Result<Vec<u32>, Error> {
    let places = cells.iter().zip(&variants.rows);
    let Some(rounds) = rounds else {
        let mut counts = HashMap::new();
        return Ok(places
            .map(|place| *counts.entry(place).and_modify(|it| *it += 1).or_insert(0))
            .collect());
    };
    let mut seen = HashMap::new();
    for ((place, round), line) in places.zip(&rounds.rows).zip(lines) {
        if let Some(earlier) = seen.insert((place, round), line) {
            return Err(Error::new(format!(
                "line {earlier} has the same variant, axes and round; number the rounds apart, or compare without pairing with --ignore-column {}",
                rounds.name
            )).at_line(*line));
        }
    }
    let mut order: Vec<usize> = (0..rounds.values.len()).collect();
    order.sort_by_key(
        |it| if let Value::Int(number) = rounds.values[*it] { number } else { i64::MAX },
    );
    let mut numbers = vec![0; order.len()];
    order.into_iter().zip(0..).for_each(|(round, number)| numbers[round] = number);
    Ok(rounds.rows.iter().map(|round| numbers[*round]).collect())
}
