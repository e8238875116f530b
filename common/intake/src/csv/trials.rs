//! Turns a sheet's rows into the trials of a result.

use super::labels::Labels;
use super::sheet::{Place, Sheet};
use super::{checks, metrics, quoted};
use crate::Error;
use patchbench_model::design::WorkloadDesign;
use patchbench_model::{
    Better, Cell, Design, Failure, Finding, FindingKind, Measure, Metric, Outcome, RunId,
    RunResult, Status, Trial, Value, blob, limits,
};
use std::collections::HashMap;

const WORKLOAD: &str = "samples";

pub(super) fn assemble(
    mut sheet: Sheet,
    better: Option<Better>,
    notes: &mut Vec<String>,
) -> Result<RunResult, Error> {
    let variants = Labels::names(&sheet.variant, &sheet.places)?.merge_spellings(None, notes);
    let measured = metrics::read(&mut sheet, &variants, better, notes)?;
    let places = &sheet.places;
    checks::variants(&variants, places)?;
    let mut labels = |column| {
        let labels = Labels::values(column, places, measured.decimal)?;
        Ok(labels.merge_spellings(Some(&variants), notes))
    };
    let rounds = sheet.round.as_ref().map(&mut labels).transpose()?;
    let axes = sheet.axes.iter().map(labels).collect::<Result<Vec<_>, Error>>()?;

    let (mut known, mut first_rows) = (HashMap::new(), Vec::new());
    let cell_of = |row: usize| {
        let point: Vec<usize> = axes.iter().map(|axis| axis.rows[row]).collect();
        *known.entry((measured.rows[row], point)).or_insert_with(|| {
            first_rows.push(row);
            first_rows.len() - 1
        })
    };
    let cells: Vec<usize> = (0..places.len()).map(cell_of).collect();
    checks::axes(&axes, &variants, &cells, first_rows.len(), rounds.as_ref())?;
    let numbers = number_rounds(rounds.as_ref(), &cells, &variants, places)?;

    let metric_of = |row: usize| &measured.metrics[measured.rows[row]];
    let trial = |row: usize| Trial {
        round: numbers[row],
        cell: cells[row],
        variant: variants.rows[row],
        mode: None,
        outcome: match measured.numbers[row] {
            Some(value) => Outcome::Samples([(metric_of(row).name.clone(), value)].into()),
            None => Outcome::Failed(failure(&sheet.value.texts[row], places[row])),
        },
    };
    let trials = (0..places.len()).map(trial).collect();
    // The metrics of a file need not share cells or rounds, so each is a workload of its own.
    let workload = |metric: &Metric| match measured.metrics.len() {
        1 => WORKLOAD.to_owned(),
        _ => metric.name.clone(),
    };
    let cell = |row: &usize| Cell {
        workload: workload(metric_of(*row)),
        axes: axes.iter().map(|it| (it.name.clone(), it.values[it.rows[*row]].clone())).collect(),
    };
    let with_metric =
        |it: &Metric| WorkloadDesign { name: workload(it), metrics: vec![it.clone()] };
    let design = Design {
        variants: variants.values.iter().map(Value::to_string).collect(),
        workloads: measured.metrics.iter().map(with_metric).collect(),
        cells: first_rows.iter().map(cell).collect(),
        margin: Measure::default().margin,
        early_stopping: false,
        paired_by_round: rounds.is_some(),
    };
    let assumption = |name: &String| Finding {
        kind: FindingKind::DirectionAssumed,
        cell: None,
        variant: None,
        detail: format!("for {name}"),
    };
    Ok(finished(design, trials, measured.assumed.iter().map(assumption).collect()))
}

/// Dated at the epoch, and with an id that follows from the content.
fn finished(design: Design, trials: Vec<Trial>, findings: Vec<Finding>) -> RunResult {
    let title: String = format!("Samples of {}", design.variants.join(", "))
        .chars()
        .take(limits::TITLE_CHARS)
        .collect();
    let epoch = Default::default();
    let empty = RunResult::new(RunId::new(epoch, 0), title, epoch, design);
    let mut result =
        RunResult { status: Status::Done, finished: Some(epoch), trials, findings, ..empty };
    let hash = blob::sha256(&result.to_json());
    result.id = RunId::new(epoch, u64::from_str_radix(&hash[..12], 16).expect("a hash is hex"));
    result
}

fn failure(text: &str, place: Place) -> Failure {
    let cause = match text {
        "" => "the file has no value".into(),
        _ => format!("the file has {} in place of a measurement", quoted(text)),
    };
    Failure { cause, log: place.seen_from(place) }
}

/// Each row's round: by the rounds' own order, or without them by the order of the file.
fn number_rounds(
    rounds: Option<&Labels>,
    cells: &[usize],
    variants: &Labels,
    places: &[Place],
) -> Result<Vec<u32>, Error> {
    let slots = cells.iter().zip(&variants.rows);
    let Some(rounds) = rounds else {
        let mut counts = HashMap::new();
        return Ok(slots
            .map(|slot| *counts.entry(slot).and_modify(|it| *it += 1).or_insert(0))
            .collect());
    };
    let mut seen = HashMap::new();
    for ((slot, round), place) in slots.zip(&rounds.rows).zip(places) {
        if let Some(earlier) = seen.insert((slot, round), place) {
            return Err(place.error(format!(
                "{} has the same variant, axes and round; number the rounds apart, or compare without pairing with --ignore-column {}",
                earlier.seen_from(*place),
                rounds.name
            )));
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
