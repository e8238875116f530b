//! Refuses rows and columns that would give a table which means something else than the file.

use super::labels::Labels;
use super::sheet::Place;
use super::{direction, names, quoted, values};
use crate::Error;
use patchbench_model::{Value, limits};
use std::collections::{HashMap, HashSet};

const TOTALS: [&str; 5] = ["total", "grand total", "sum", "average", "mean"];

pub(super) fn variants(variants: &Labels, places: &[Place]) -> Result<(), Error> {
    if let Some(row) = variants.rows.iter().position(|it| *it == limits::VARIANTS) {
        let message = format!(
            "there are more than the limit of {} variants; is {} the right --variant-column?",
            limits::VARIANTS,
            quoted(&variants.name)
        );
        return Err(places[row].error(message));
    }
    let Some((last, others)) = variants.rows.split_last() else { return Ok(()) };
    let name = variants.values[*last].to_string();
    if !others.contains(last) && TOTALS.contains(&name.to_lowercase().as_str()) {
        let message =
            format!("the row {} sums up the others and is not a sample; delete it", quoted(&name));
        return Err(places[others.len()].error(message));
    }
    Ok(())
}

/// Refuses a column that parts samples which belong together.
pub(super) fn axes(
    axes: &[Labels],
    variants: &Labels,
    cells: &[usize],
    count: usize,
    rounds: Option<&Labels>,
) -> Result<(), Error> {
    let measured: HashSet<(usize, usize)> =
        cells.iter().copied().zip(variants.rows.iter().copied()).collect();
    let is_single = measured.len() == cells.len();
    let counts_repetitions = |axis: &&Labels| {
        let is_time = ["timestamp", "date"].contains(&axis.name.as_str());
        axis.values.len() > 1 && (is_time || names::counts_repetitions(&axis.name))
    };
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
    let measurements = axes.iter().filter(|axis| is_measurement(axis, axes, variants, rounds));
    if let names @ [first, ..] = &measurements.map(|it| it.name.clone()).collect::<Vec<_>>()[..] {
        return Err(Error::new(format!(
            "the column {} holds a second measurement, which as an axis would sort the samples by their outcome; pass --ignore-column {}",
            quoted(first),
            shlex::try_quote(&names.join(",")).unwrap_or_default()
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

/// Whether a column of numbers is an outcome. An axis is chosen, so the variants share its values,
/// and one round has several of them.
fn is_measurement(
    axis: &Labels,
    axes: &[Labels],
    variants: &Labels,
    rounds: Option<&Labels>,
) -> bool {
    let rows = 0..variants.rows.len();
    let is_numeric = axis.values.iter().all(|value| values::is_number(&value.to_string()));
    if !is_numeric || axis.values.len() < 2 || variants.values.len() < 2 {
        return false;
    }
    if let Some(rounds) = rounds {
        let others = || axes.iter().filter(|it| it.name != axis.name).chain([variants, rounds]);
        let key = |row: usize| others().map(|labels| labels.rows[row]).collect::<Vec<_>>();
        if rows.clone().map(key).collect::<HashSet<_>>().len() < rows.len() {
            return false;
        }
    }
    // How many samples have no counterpart with the same label in any other variant.
    let unmatched = |label: &dyn Fn(usize) -> usize| {
        let mut counts = HashMap::<_, HashMap<usize, usize>>::new();
        for row in rows.clone() {
            let key = (label(row), rounds.map(|rounds| rounds.rows[row]));
            *counts.entry(key).or_default().entry(variants.rows[row]).or_default() += 1;
        }
        let lead = |counts: &HashMap<usize, usize>| {
            let mut counts: Vec<usize> = counts.values().copied().chain([0]).collect();
            counts.sort_by(|a, b| b.cmp(a));
            counts[0] - counts[1]
        };
        counts.values().map(lead).sum::<usize>()
    };
    let parted = unmatched(&|row| axis.rows[row]).saturating_sub(unmatched(&|_| 0));
    let is_named_so = direction::of(&axis.name).is_some() || names::is_derived(&axis.name);
    let has_fractions = axis.values.iter().any(|value| !matches!(value, Value::Int(_)));
    let is_likely = is_named_so || (has_fractions && axis.values.len() > 3);
    parted * if is_likely { 10 } else { 2 } > rows.len() && (is_likely || axis.values.len() > 4)
}
