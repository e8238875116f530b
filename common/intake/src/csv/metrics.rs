//! What each row measured, and whether more or less of that is better.

use super::labels::Labels;
use super::names::is_among;
use super::number::Decimal;
use super::sheet::{Column, Sheet};
use super::{direction, quoted, values};
use crate::Error;
use patchbench_model::{Better, Metric, limits};
use std::collections::HashSet;

const METRIC_COLUMNS: &str = "metric metrics measure measurement stat statistic";
const UNIT_COLUMNS: &str = "unit units";

pub(super) struct Measured {
    pub metrics: Vec<Metric>,
    /// The names of the metrics of which nothing says the direction.
    pub assumed: Vec<String>,
    /// For each row, an index into `metrics`.
    pub rows: Vec<usize>,
    /// For each row; nothing where its trial failed.
    pub numbers: Vec<Option<f64>>,
    /// The file's convention, where it shows one.
    pub decimal: Option<Decimal>,
}

/// Takes the columns that name the rows' metrics and units out of the sheet's axes.
pub(super) fn read(
    sheet: &mut Sheet,
    variants: &Labels,
    better: Option<Better>,
    notes: &mut Vec<String>,
) -> Result<Measured, Error> {
    let mut take = |at: Option<usize>, sheet: &mut Sheet| {
        let labels = at.map(|at| Labels::names(&sheet.axes.remove(at), &sheet.places));
        Ok::<_, Error>(labels.transpose()?.map(|it| it.merge_spellings(Some(variants), notes)))
    };
    let says_direction = direction::of(&sheet.value.heading).is_some();
    let units = take(sheet.axes.iter().position(holds_units), sheet)?;
    let has_units = units.as_ref().is_some_and(|units| units.values.len() > 1);
    let names = sheet.axes.iter().position(|axis| holds_metrics(axis, says_direction, has_units));
    let names = take(names, sheet)?;

    let count = sheet.places.len();
    let telling = names.as_ref().or(units.as_ref().filter(|_| has_units));
    let rows = telling.map_or(vec![0; count], |labels| labels.rows.clone());
    let mut groups = vec![Vec::new(); telling.map_or(1, |labels| labels.values.len())];
    rows.iter().enumerate().for_each(|(row, metric)| groups[*metric].push(row));
    if groups.len() > limits::CELLS {
        let message = format!("there are more than the limit of {} metrics", limits::CELLS);
        return Err(Error::new(message));
    }

    let (metrics, assumed, numbers) = (Vec::new(), Vec::new(), vec![None; count]);
    let mut measured = Measured { metrics, assumed, rows, numbers, decimal: None };
    for group in &groups {
        let label = |labels: &Labels| labels.values[labels.rows[group[0]]].to_string();
        if let Some(units) = &units
            && let Some(row) = group.iter().find(|row| units.rows[**row] != units.rows[group[0]])
        {
            let (place, first) = (sheet.places[*row], sheet.places[group[0]]);
            return Err(place.error(format!(
                "this row has another {} than {}; give all samples of a metric in one unit",
                quoted(&units.name),
                first.seen_from(place)
            )));
        }
        let values = values::read(sheet, group)?;
        group.iter().zip(values.numbers).for_each(|(row, number)| measured.numbers[*row] = number);
        measured.decimal = measured.decimal.or(values.decimal);

        let name = telling.map_or(sheet.value.name.clone(), label);
        let unit = Some(values.unit).filter(|it| !it.is_empty()).or(units.as_ref().map(label));
        let hints = unit.iter().chain(telling.map(|_| &name)).chain([&sheet.value.heading]);
        let said = hints.into_iter().find_map(|hint| direction::of(hint));
        // One flag cannot be right for both a throughput and a latency.
        let known = if groups.len() == 1 { better.or(said) } else { said.or(better) };
        measured.assumed.extend(known.is_none().then(|| name.clone()));
        let (unit, better) = (unit.unwrap_or(name.clone()), known.unwrap_or(Better::Higher));
        measured.metrics.push(Metric { name, unit, better, primary: true });
    }
    Ok(measured)
}

fn directions(column: &Column) -> Vec<Better> {
    let labels: HashSet<&str> = column.texts.iter().map(|text| &**text).collect();
    labels.into_iter().filter_map(direction::of).collect()
}

fn holds_units(column: &Column) -> bool {
    is_among(&column.name, UNIT_COLUMNS) && !directions(column).is_empty()
}

/// By its name, or because its labels name things that are better in opposite directions.
fn holds_metrics(column: &Column, value_says_direction: bool, has_units: bool) -> bool {
    let directions = directions(column);
    match is_among(&column.name, METRIC_COLUMNS) {
        true => has_units || !directions.is_empty(),
        false => !value_says_direction && directions.iter().any(|it| *it != directions[0]),
    }
}
