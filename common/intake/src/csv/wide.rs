//! Tables as people post them, with a column for each variant or for each run.

use super::names::{self, normal};
use super::sheet::{Column, Table, too_many_samples};
use super::{Options, all_quoted, direction, quoted, values};
use crate::Error;
use patchbench_model::limits;
use std::borrow::Cow;

/// If the table is of such a shape, gives each sample a row of its own and returns the name of
/// their column.
pub(super) fn stack(
    table: &mut Table,
    options: &Options,
    is_one_variant: bool,
    notes: &mut Vec<String>,
) -> Result<Option<String>, Error> {
    let variant = normal(options.variant_column.as_deref().unwrap_or("variant"));
    let round = options.round_column.as_deref().map(normal);
    let names_variants = is_one_variant || table.find(&variant).is_some();
    let runs = places(table, |column| names::is_one_run(&column.name));
    // Columns such as `1`, `4` and `8` count clients and not runs.
    let numbers: Vec<u64> =
        runs.iter().filter_map(|at| table.columns[*at].name.parse().ok()).collect();
    let is_counting = numbers.iter().zip(1..).all(|(number, place)| *number == place);
    let is_by_run = options.variant_columns.is_empty() && runs.len() > 1 && is_counting;
    let chosen = if is_by_run {
        runs
    } else if !options.variant_columns.is_empty() {
        let find = |name: &String| {
            table.find(&normal(name)).ok_or_else(|| table.no_column(name, "--variant-columns"))
        };
        options.variant_columns.iter().map(find).collect::<Result<_, _>>()?
    } else if names_variants || options.variant_column.is_some() {
        Vec::new()
    } else {
        variant_columns(table)
    };
    if chosen.is_empty() {
        return Ok(None);
    }
    let samples: Vec<Column> = chosen.iter().map(|at| table.columns[*at].clone()).collect();
    let headings = || samples.iter().map(|column| &column.heading);
    if chosen.iter().enumerate().any(|(index, at)| chosen[..index].contains(at)) {
        return Err(Error::new("--variant-columns names a column twice; name each once"));
    } else if samples.len() * table.places.len() > limits::CSV_ROWS {
        return Err(too_many_samples(table.header));
    } else if options.variant_columns.is_empty() {
        let (kind, fix) = match is_by_run {
            true => ("runs", ""),
            false => ("variants", "; --variant-columns names others"),
        };
        notes.push(format!("the columns {} were read as {kind}{fix}", all_quoted(headings())));
    }

    let others = std::mem::take(&mut table.columns).into_iter().enumerate();
    for (at, mut column) in others.filter(|(at, _)| !chosen.contains(at)) {
        let name = quoted(&column.name);
        if is_computed(&column) || names::is_summary(&column.name) {
            notes.push(format!("the column {name} was left out, since it follows from the others"));
        } else if names::counts_repetitions(&column.name) && round.as_ref() != Some(&column.name) {
            notes.push(format!(
                "the samples are compared unpaired; if those of one {name} were taken together, \
                 pass --round-column {name}"
            ));
        } else {
            let is_labels = !column.texts.iter().all(|text| values::is_number(text));
            let is_of_variants = is_by_run && !names_variants && is_of_variants(&column);
            if is_of_variants && table.find(&variant).is_none() {
                column = Column::new(&variant, column.texts);
            } else if at == 0 && column.name.is_empty() && (is_labels || !counts_rows(&column)) {
                column = Column::new("test", column.texts);
            }
            let repeated = column.texts.iter().flat_map(|text| vec![text.clone(); samples.len()]);
            table.columns.push(Column::new(&column.heading, repeated));
        }
    }
    let rows = 0..table.places.len();
    let (labels, shared) = without_shared_measure(headings().map(String::as_str).collect());
    if !is_by_run {
        table.columns.push(Column::new(&variant, rows.clone().flat_map(|_| labels.clone())));
    }
    let texts = rows.flat_map(|row| samples.iter().map(move |it| it.texts[row].clone()));
    let value = Column::new(options.value_column.as_deref().or(shared).unwrap_or("value"), texts);
    table.places = table.places.iter().flat_map(|place| vec![*place; samples.len()]).collect();
    let name = value.name.clone();
    table.columns.push(value);
    Ok(Some(name))
}

fn places(table: &Table, test: impl Fn(&Column) -> bool) -> Vec<usize> {
    (0..table.columns.len()).filter(|at| test(&table.columns[*at])).collect()
}

/// The one column that is named as a base is, those named as patches, and the columns of numbers
/// to the right of the base. Nothing, where the names do not settle it.
fn variant_columns(table: &Table) -> Vec<usize> {
    let is_measured = |column: &Column| {
        column.texts.iter().any(|text| values::is_number(text))
            && !is_computed(column)
            && !names::is_summary(&column.name)
            && !names::is_usual_axis(&column.name)
            && !names::counts_repetitions(&column.name)
            && !column.name.is_empty()
    };
    let measured = places(table, is_measured);
    let name = |at: &usize| &table.columns[*at].heading;
    let bases: Vec<&usize> = measured.iter().filter(|at| names::is_base(name(at))).collect();
    // Of `master` and `master + patch`, only the first is the base.
    let plain: Vec<&usize> =
        bases.iter().copied().filter(|at| !names::is_patched(name(at))).collect();
    let ((&[base], _) | (&[], &[base])) = (&plain[..], &bases[..]) else { return Vec::new() };
    let others = measured.iter().filter(|at| *at > base || names::is_patched(name(at)));
    let others: Vec<usize> = others.copied().filter(|at| at != base).collect();
    let is_other_measure = |at: &usize| direction::of(name(at)) != direction::of(name(base));
    if others.is_empty() || others.iter().any(is_other_measure) {
        return Vec::new();
    }
    [vec![*base], others].concat()
}

fn is_computed(column: &Column) -> bool {
    let is_relative = |text: &Cow<str>| text.ends_with(['%', 'x']) && values::is_number(text);
    names::is_derived(&column.name) || column.texts.iter().all(is_relative)
}

fn is_of_variants(column: &Column) -> bool {
    column.texts.iter().any(|text| names::is_base(text))
}

/// As pandas and R number their rows.
fn counts_rows(column: &Column) -> bool {
    let from = |first: usize| column.texts.iter().zip(first..).all(|(it, n)| *it == n.to_string());
    from(0) || from(1)
}

/// Splits `master (ms)` and `patched (ms)` into the variants and what was measured.
fn without_shared_measure(headings: Vec<&str>) -> (Vec<String>, Option<&str>) {
    let is_gap = |it: char| " _([".contains(it);
    let first = headings[0];
    let endings = first.match_indices(is_gap).map(|(at, _)| &first[at..]);
    let is_shared = |ending: &&str| {
        direction::of(ending).is_some()
            && headings.iter().all(|it| it.len() > ending.len() && it.ends_with(*ending))
    };
    let ending = endings.into_iter().find(is_shared);
    let cut = |heading: &&str| heading[..heading.len() - ending.map_or(0, str::len)].to_owned();
    let measure = ending.map(|ending| {
        let ending = ending.trim_start_matches([' ', '_']);
        let inside = ending.strip_prefix(['(', '[']).and_then(|it| it.strip_suffix([')', ']']));
        inside.unwrap_or(ending)
    });
    (headings.iter().map(cut).collect(), measure)
}
