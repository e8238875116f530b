//! Gives the columns of a table their roles.

use super::names::normal;
use super::sheet::{Column, Sheet, Table};
use super::{Options, all_quoted, direction, quoted, wide};
use crate::Error;
use patchbench_model::limits;

/// `file_variant` is the variant of a table that names none, if it is one file of several.
pub(super) fn sheet<'a>(
    mut table: Table<'a>,
    options: &Options,
    file_variant: Option<&'a str>,
    notes: &mut Vec<String>,
) -> Result<Sheet<'a>, Error> {
    let variant = normal(options.variant_column.as_deref().unwrap_or("variant"));
    let mut value = normal(options.value_column.as_deref().or(table.value).unwrap_or("value"));
    let round = normal(options.round_column.as_deref().unwrap_or("round"));
    let ignored: Vec<String> = options.ignore_columns.iter().map(|name| normal(name)).collect();
    let named = [&variant, &value].into_iter().chain(options.round_column.as_ref().map(|_| &round));
    let named: Vec<&String> = named.collect();
    for (index, name) in named.iter().enumerate() {
        if named[..index].contains(name) || ignored.contains(name) {
            let name = quoted(name);
            return Err(Error::new(format!("the column {name} is given two roles; give it one")));
        }
    }
    for name in &ignored {
        table.find(name).ok_or_else(|| table.no_column(name, "--ignore-column"))?;
    }
    table.columns.retain(|column| !ignored.contains(&column.name));

    if table.find(&value).is_none() || !options.variant_columns.is_empty() {
        let is_one_variant = file_variant.is_some();
        if let Some(stacked) = wide::stack(&mut table, options, is_one_variant, notes)? {
            value = stacked;
        } else if is_one_variant && options.value_column.is_none() {
            value = only_measurement(&table).unwrap_or(value);
        }
    }
    if let Some(name) = file_variant.filter(|_| table.find(&variant).is_none()) {
        table.columns.push(Column::new(&variant, vec![name; table.places.len()]));
    }
    check_columns(&mut table)?;

    let variant_at = table.find(&variant).ok_or_else(|| no_variants(&table, &variant, &value))?;
    table.find(&value).ok_or_else(|| table.no_column(&value, "--value-column"))?;
    if options.round_column.is_some() {
        table.find(&round).ok_or_else(|| table.no_column(&round, "--round-column"))?;
    }
    let variant = table.columns.remove(variant_at);
    let mut take = |name: &str| table.find(name).map(|at| table.columns.remove(at));
    let (value, round) = (take(&value).expect("it was found above"), take(&round));
    let mut axes = table.columns;
    axes.retain(|axis| !axis.is_empty());
    if axes.len() > limits::AXES {
        return Err(Error::new(format!(
            "{} columns would be axes, and the limit is {}; leave some out with --ignore-column",
            axes.len(),
            limits::AXES
        )));
    }
    Ok(Sheet { separator: table.separator, places: table.places, variant, value, round, axes })
}

impl Table<'_> {
    pub fn find(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name && !name.is_empty())
    }

    pub fn no_column(&self, name: &str, flag: &str) -> Error {
        let known = all_quoted(self.columns.iter().map(|column| &column.name));
        self.header
            .error(format!("there is no column {}; give {flag} one of {known}", quoted(name)))
    }
}

fn no_variants(table: &Table, variant: &str, value: &str) -> Error {
    let mut error = table.no_column(variant, "--variant-column");
    if table.columns.len() == 1 {
        error.message =
            "these are the samples of one variant; give one such file for each, the base's first"
                .into();
    } else if table.find(value).is_some() {
        error.message += ", or give one file for each variant";
    } else {
        error.message += ". If each variant has a column of its own, name those with \
                          --variant-columns, the base's first";
    }
    error
}

/// The only column, or the only one whose name is that of a measurement.
fn only_measurement(table: &Table) -> Option<String> {
    let is_measurement =
        |column: &&Column| table.columns.len() == 1 || direction::of(&column.heading).is_some();
    match table.columns.iter().filter(is_measurement).collect::<Vec<_>>()[..] {
        [only] => Some(only.name.clone()),
        _ => None,
    }
}

/// Drops the columns without a name, which must hold nothing of use.
fn check_columns(table: &mut Table) -> Result<(), Error> {
    for (at, column) in table.columns.iter().enumerate() {
        let name = quoted(&column.name);
        // pandas and R write the rows' numbers into a first column without a name.
        let is_row_number = |text: &str| at == 0 && text.parse::<u64>().is_ok();
        if column.name.is_empty() {
            let stray = column.texts.iter().position(|it| !it.is_empty() && !is_row_number(it));
            if let Some(row) = stray {
                return Err(table.places[row].error(format!(
                    "{} is in a column that has no name; name it in the header",
                    quoted(&column.texts[row]),
                )));
            }
        } else if table.find(&column.name) != Some(at) {
            return Err(Error::new(format!("two columns are named {name}; rename one")));
        } else if column.name.chars().count() > limits::NAME_CHARS {
            return Err(Error::new(format!(
                "the name {name} is longer than the limit of {} characters",
                limits::NAME_CHARS
            )));
        }
    }
    table.columns.retain(|column| !column.name.is_empty());
    Ok(())
}
