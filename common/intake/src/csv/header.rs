//! Finds the header and the separator, and sorts the fields into columns by their roles.

use super::records::{Record, Records, SEPARATORS, Separator};
use super::sheet::{Column, Sheet};
use super::{Options, quoted, values};
use crate::Error;
use patchbench_model::limits;

/// How much of the file's start decides its separator and may come before its header.
const SAMPLE_ROWS: usize = 200;

/// Where the table begins, if it is read with this separator.
struct Start {
    separator: Separator,
    names: Vec<String>,
    /// How many records come before the first sample.
    skipped: usize,
    /// How many of the first records fit the names.
    fitting: usize,
}

/// Letter case and spacing do not matter in a column's name.
fn normal(name: &str) -> String {
    let words: Vec<_> = name.trim_start_matches('#').split_whitespace().collect();
    words.join(" ").to_lowercase()
}

fn names_in(record: &Record) -> Vec<String> {
    let names = record.fields[..record.filled()].iter().map(|field| normal(field));
    // In `# variant value`, the sign is not a column.
    names.skip(usize::from(record.fields[0] == "#" && record.fields.len() > 2)).collect()
}

fn fits(record: &Record, width: usize) -> bool {
    (record.filled()..=record.fields.len()).contains(&width)
}

fn is_comment(record: &Record) -> bool {
    record.fields[0] == "#" || record.fields[0].starts_with("# ")
}

pub(super) fn read_sheet<'a>(text: &'a str, options: &Options) -> Result<Sheet<'a>, Error> {
    let variant = normal(options.variant_column.as_deref().unwrap_or("variant"));
    let value = normal(options.value_column.as_deref().unwrap_or("value"));
    let start = find_start(text, options, &variant, &value)?;
    let wanted = roles(&start.names, options, variant, value)?;
    let width = start.names.len();

    let mut columns: Vec<_> = wanted
        .places
        .iter()
        .map(|at| Column { name: start.names[*at].clone(), texts: Vec::new() })
        .collect();
    let mut lines = Vec::new();
    for record in Records::new(text, start.separator).skip(start.skipped) {
        // Joined files repeat their header.
        let is_header =
            || normal(&record.fields[0]) == start.names[0] && names_in(&record) == start.names;
        if is_comment(&record) || is_header() {
            continue;
        }
        check_row(&record, &start, width)
            .map_err(|message| Error::new(message).at_line(record.line))?;
        if lines.len() == limits::CSV_ROWS {
            let message = format!(
                "the file has more than the limit of {} samples; split it",
                limits::CSV_ROWS
            );
            return Err(Error::new(message).at_line(record.line));
        }
        lines.push(record.line);
        for (column, at) in columns.iter_mut().zip(&wanted.places) {
            column.texts.push(record.fields[*at].clone());
        }
    }
    if lines.is_empty() {
        return Err(Error::new("there are no samples under the header"));
    }
    let (variant, value) = (columns.remove(0), columns.remove(0));
    let round = wanted.has_round.then(|| columns.remove(0));
    columns.retain(|axis| axis.texts.iter().any(|text| !text.is_empty()));
    Ok(Sheet { separator: start.separator, lines, variant, value, round, axes: columns })
}

fn check_row(record: &Record, start: &Start, width: usize) -> Result<(), String> {
    if !fits(record, width) {
        let found = record.filled();
        let fix = match start.separator {
            _ if found < width => "complete it, with `failed` for a missing value, or delete it",
            Separator::Character(',') => "put quotes around a field with a comma, such as \"1,5\"",
            _ => "put quotes around a field that holds the separator, or delete the line",
        };
        let start = quoted(&record.fields[..found].join(" "));
        return Err(format!("the row {start} has {found} of {width} fields; {fix}"));
    }
    // pandas and R write the rows' numbers into a first column without a name.
    let is_row_number = |at: usize| at == 0 && record.fields[0].parse::<u64>().is_ok();
    let is_stray = |at: &usize| {
        start.names[*at].is_empty() && !record.fields[*at].is_empty() && !is_row_number(*at)
    };
    match (0..width).find(is_stray) {
        Some(at) => Err(format!(
            "{} is in column {}, which has no name; name it in the header",
            quoted(&record.fields[at]),
            at + 1
        )),
        None => Ok(()),
    }
}

fn find_start(
    text: &str,
    options: &Options,
    variant: &String,
    value: &String,
) -> Result<Start, Error> {
    let samples =
        SEPARATORS.map(|it| (it, Records::new(text, it).take(SAMPLE_ROWS).collect::<Vec<_>>()));
    let given: Vec<String> = options.columns.iter().map(|name| normal(name)).collect();
    let start = |(separator, records): &(Separator, Vec<Record>)| {
        let (names, skipped) = if given.is_empty() {
            let is_header = |names: &Vec<String>| names.contains(variant) && names.contains(value);
            records.iter().map(names_in).zip(1..).find(|(names, _)| is_header(names))?
        } else {
            (given.clone(), preamble(records, &given, variant, value))
        };
        let fitting = records[skipped..].iter().filter(|it| fits(it, names.len())).count();
        (given.is_empty() || fitting > 0).then_some(Start {
            separator: *separator,
            names,
            skipped,
            fitting,
        })
    };
    if let Some(best) = samples.iter().filter_map(start).rev().max_by_key(|start| start.fitting) {
        return Ok(best);
    }

    // Describe the file as it most probably is: by the first of its many rows of one width.
    let tables = samples.iter().filter_map(|(_, records)| {
        let alike =
            |record: &Record| records.iter().filter(|it| it.filled() == record.filled()).count();
        let wide = records.iter().filter(|record| record.filled() > 1);
        wide.map(|record| (alike(record), record)).rev().max_by_key(|(count, _)| *count)
    });
    let Some((_, first)) = tables.rev().max_by_key(|(count, _)| *count) else {
        return Err(Error::new(
            "there is no table here; write a header such as `variant,value`, then one sample on each line",
        ));
    };
    let message = if !given.is_empty() {
        format!("--columns names {} columns, but the rows have {}", given.len(), first.filled())
    } else if first.fields.iter().any(|field| values::is_number(field)) {
        format!(
            "the file has no header; name its {} columns in order, as in --columns variant,clients,value",
            first.filled()
        )
    } else {
        let names = names_in(first);
        let (name, flag) = if names.contains(variant) {
            (value, "--value-column")
        } else {
            (variant, "--variant-column")
        };
        no_column(name, &names, flag) + ", and keep to one sample on each line"
    };
    Err(Error::new(message).at_line(first.line))
}

/// In a file whose columns are named for it, how many records are titles or its own header.
fn preamble(records: &[Record], names: &[String], variant: &String, value: &String) -> usize {
    let place = |name| names.iter().position(|it| it == name);
    let (Some(variant), Some(value)) = (place(variant), place(value)) else { return 0 };
    let is_sample =
        |record: &&Record| record.fields.get(value).is_some_and(|it| values::is_number(it));
    let variants: Vec<_> =
        records.iter().filter(is_sample).filter_map(|it| it.fields.get(variant)).collect();
    // A first sample that failed or is cut short must not pass for a title.
    let is_data = |record: &Record| {
        let has_failed = record.fields.get(value).is_some_and(|it| values::is_failure(it));
        record.fields.iter().any(|field| variants.contains(&field))
            || (has_failed && record.filled() > 1 && fits(record, names.len()))
    };
    records.iter().position(is_data).unwrap_or(0)
}

struct Roles {
    /// Of the variant, the value, the round if there is one, and the axes.
    places: Vec<usize>,
    has_round: bool,
}

fn roles(
    names: &[String],
    options: &Options,
    variant: String,
    value: String,
) -> Result<Roles, Error> {
    let place = |name: &String, flag| {
        let found = names.iter().position(|it| it == name && !name.is_empty());
        found.ok_or_else(|| Error::new(no_column(name, names, flag)))
    };
    let ignored: Vec<String> = options.ignore_columns.iter().map(|name| normal(name)).collect();
    ignored.iter().try_for_each(|name| place(name, "--ignore-column").map(drop))?;
    let mut places = vec![place(&variant, "--variant-column")?, place(&value, "--value-column")?];
    let is_used = |at: &usize| !names[*at].is_empty() && !ignored.contains(&names[*at]);
    let round = match &options.round_column {
        Some(name) => Some(place(&normal(name), "--round-column")?),
        None => names
            .iter()
            .position(|it| it == "round")
            .filter(|at| is_used(at) && !places.contains(at)),
    };
    places.extend(round);
    let axes: Vec<usize> =
        (0..names.len()).filter(|at| is_used(at) && !places.contains(at)).collect();
    if axes.len() > limits::AXES {
        let message = format!(
            "{} columns would be axes, and the limit is {}; leave some out with --ignore-column",
            axes.len(),
            limits::AXES
        );
        return Err(Error::new(message));
    }
    places.extend(axes);
    for (index, at) in places.iter().enumerate() {
        let name = quoted(&names[*at]);
        if places[..index].contains(at) || !is_used(at) {
            return Err(Error::new(format!("the column {name} is given two roles; give it one")));
        } else if places[..index].iter().any(|other| names[*other] == names[*at]) {
            return Err(Error::new(format!("two columns are named {name}; rename one")));
        } else if names[*at].chars().count() > limits::NAME_CHARS {
            return Err(Error::new(format!(
                "the name {name} is longer than the limit of {} characters",
                limits::NAME_CHARS
            )));
        }
    }
    Ok(Roles { places, has_round: round.is_some() })
}

fn no_column(name: &str, names: &[String], flag: &str) -> String {
    let known: Vec<String> =
        names.iter().filter(|it| !it.is_empty()).take(20).map(|it| quoted(it)).collect();
    format!("there is no column {}; give {flag} one of {}", quoted(name), known.join(", "))
}
