//! Finds the header and the separator of a table in text, and reads its fields into columns.

use super::names::{self, normal};
use super::records::{Record, Records, SEPARATORS, Separator};
use super::sheet::{Column, Place, Table, too_many_samples};
use super::{Options, quoted, values};
use crate::Error;
use patchbench_model::limits;
use std::borrow::Cow;

/// How much of the file's start decides its separator and may come before its header.
const SAMPLE_ROWS: usize = 200;

/// Where the table begins, if it is read with this separator.
struct Start {
    separator: Separator,
    headings: Vec<String>,
    /// The header's, or else the first.
    line: usize,
    /// How many records come before the first sample.
    skipped: usize,
    /// How many of the first records fit the headings.
    fitting: usize,
}

impl Start {
    fn new(
        separator: Separator,
        records: &[Record],
        headings: Vec<String>,
        skipped: usize,
    ) -> Self {
        let fitting = records[skipped..].iter().filter(|it| fits(it, headings.len())).count();
        let line = records[..skipped].last().map_or(1, |header| header.line);
        Self { separator, headings, line, skipped, fitting }
    }
}

fn headings_in(record: &Record) -> Vec<String> {
    let headings = record.fields[..record.filled()].iter().map(|field| field.to_string());
    // In `# variant value`, the sign is not a column.
    headings.skip(usize::from(record.fields[0] == "#" && record.fields.len() > 2)).collect()
}

fn names_in(record: &Record) -> Vec<String> {
    headings_in(record).iter().map(|heading| normal(heading)).collect()
}

fn fits(record: &Record, width: usize) -> bool {
    (record.filled()..=record.fields.len()).contains(&width)
}

fn is_comment(record: &Record) -> bool {
    record.fields[0] == "#" || record.fields[0].starts_with("# ")
}

fn has_number(record: &Record) -> bool {
    record.fields.iter().any(|field| values::is_number(field))
}

pub(super) fn read<'a>(
    file: &'a str,
    text: &'a str,
    options: &Options,
) -> Result<Table<'a>, Error> {
    let start = find_start(text, options)?;
    let place = |line| Place { file, line: Some(line) };
    let column = |heading: &String| Column::new(heading, Vec::<Cow<str>>::new());
    let mut columns: Vec<_> = start.headings.iter().map(column).collect();
    let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
    let mut places = Vec::new();
    for record in Records::new(text, start.separator).skip(start.skipped) {
        // Joined files repeat their header.
        let is_header = || normal(&record.fields[0]) == names[0] && names_in(&record) == names;
        if is_comment(&record) || is_header() {
            continue;
        }
        check_row(&record, &start).map_err(|message| place(record.line).error(message))?;
        if places.len() == limits::CSV_ROWS {
            return Err(too_many_samples(place(record.line)));
        }
        places.push(place(record.line));
        columns.iter_mut().zip(record.fields).for_each(|(column, text)| column.texts.push(text));
    }
    if places.is_empty() {
        return Err(Error::new("there are no samples under the header"));
    }
    let (separator, header) = (Some(start.separator), place(start.line));
    Ok(Table { separator, header, places, columns, value: None })
}

fn check_row(record: &Record, start: &Start) -> Result<(), String> {
    let (found, width) = (record.filled(), start.headings.len());
    if fits(record, width) {
        return Ok(());
    }
    let fix = match start.separator {
        _ if found < width => "complete it, with `failed` for a missing value, or delete it",
        Separator::Character(',') => "put quotes around a field with a comma, such as \"1,5\"",
        _ => "put quotes around a field that holds the separator, or delete the line",
    };
    let start = quoted(&record.fields[..found].join(" "));
    Err(format!("the row {start} has {found} of {width} fields; {fix}"))
}

fn find_start(text: &str, options: &Options) -> Result<Start, Error> {
    let variant = normal(options.variant_column.as_deref().unwrap_or("variant"));
    let value = normal(options.value_column.as_deref().unwrap_or("value"));
    let wanted: Vec<String> = match &options.variant_columns[..] {
        [] => vec![variant.clone(), value.clone()],
        columns => columns.iter().map(|name| normal(name)).collect(),
    };
    let samples =
        SEPARATORS.map(|it| (it, Records::new(text, it).take(SAMPLE_ROWS).collect::<Vec<_>>()));
    let given: Vec<String> = options.columns.iter().map(|name| normal(name)).collect();
    let start = |(separator, records): &(Separator, Vec<Record>)| {
        if !given.is_empty() {
            let skipped = preamble(records, &given, &variant, &value);
            let start = Start::new(*separator, records, options.columns.clone(), skipped);
            return (start.fitting > 0).then_some(start);
        }
        let is_header = |names: Vec<String>| wanted.iter().all(|name| names.contains(name));
        let at = records.iter().map(names_in).position(is_header)?;
        Some(Start::new(*separator, records, headings_in(&records[at]), at + 1))
    };
    let best = samples.iter().filter_map(start).rev().max_by_key(|start| start.fitting);
    if let Some(best) = best.or_else(|| list(&samples[0].1).filter(|_| given.is_empty())) {
        return Ok(best);
    }

    // Take the file for what it most probably is: a table as wide as most of its rows.
    let tables = samples.iter().filter_map(|(separator, records)| {
        let alike =
            |record: &Record| records.iter().filter(|it| it.filled() == record.filled()).count();
        let wide = records.iter().filter(|record| record.filled() > 1 && has_number(record));
        let (count, row) = wide.map(|it| (alike(it), it)).rev().max_by_key(|(count, _)| *count)?;
        let start = header_above(*separator, records, row.filled(), [&variant, &value]);
        Some((count, row, start))
    });
    let best = tables.rev().max_by_key(|(count, _, start)| (start.is_some(), *count));
    let Some((_, row, start)) = best else {
        return Err(Error::new(
            "there is no table here; write a header such as `variant,value`, then one sample on each line",
        ));
    };
    let width = row.filled();
    let message = match start {
        Some(start) if given.is_empty() => return Ok(start),
        None if given.is_empty() => format!(
            "the file has no header; name its {width} columns in order, as in --columns variant,clients,value"
        ),
        _ => format!("--columns names {} columns, but the rows have {width}", given.len()),
    };
    Err(Error::new(message).at_line(row.line))
}

/// A file with one number on each line, and perhaps their name above them.
fn list(records: &[Record]) -> Option<Start> {
    let is_sample = |record: &Record| {
        let text = &record.fields[0];
        record.filled() == 1 && (values::is_number(text) || values::is_failure(text))
    };
    let mut rows = records.iter().enumerate().filter(|(_, record)| !is_comment(record));
    let (at, first) = rows.next()?;
    let is_named = !is_sample(first);
    // Without a header, `4,1500` may as well be two columns.
    let has_columns = |record: &Record| record.fields[0].contains([',', ' ']) && !is_named;
    let is_plain = |record: &Record| !has_columns(record) || record.fields[0].ends_with('s');
    let is_one_name = first.filled() == 1 && !first.fields[0].contains([',', ';', '|']);
    let is_list = is_one_name
        && rows.all(|(_, record)| is_sample(record) && is_plain(record))
        && records.iter().any(is_sample);
    let heading = if is_named { first.fields[0].to_string() } else { "value".into() };
    is_list.then(|| Start::new(SEPARATORS[0], records, vec![heading], at + usize::from(is_named)))
}

/// The line of names right above the first row of this width.
fn header_above(
    separator: Separator,
    records: &[Record],
    width: usize,
    known: [&String; 2],
) -> Option<Start> {
    let start = |(at, record): (usize, &Record)| {
        let mut headings = headings_in(record);
        // Spaces cannot show the empty corner above the rows' labels.
        if matches!(separator, Separator::Gap(_)) && headings.len() + 1 == width {
            let is_telling = |name: &String| names::is_one_run(name) || names::is_base(name);
            if names_in(record).first().is_some_and(is_telling) {
                headings.insert(0, String::new());
            }
        }
        let is_named = !has_number(record) || names_in(record).iter().any(|it| known.contains(&it));
        let next = records[at + 1..].iter().find(|it| !is_comment(it))?;
        let is_row = has_number(next) || next.fields.iter().any(|it| values::is_failure(it));
        // The last columns may be empty in most rows.
        let is_as_wide =
            headings.len() == width || (headings.len() > width && fits(next, headings.len()));
        (is_as_wide && is_named && is_row).then(|| Start::new(separator, records, headings, at + 1))
    };
    let is_row = |record: &Record| record.filled() == width && has_number(record);
    let is_above = |start: &Start| {
        !records[..start.skipped - 1].windows(2).any(|pair| pair.iter().all(is_row))
    };
    records.iter().enumerate().find_map(start).filter(is_above)
}

/// In a file whose columns are named for it, how many records are titles or its own header.
fn preamble(records: &[Record], names: &[String], variant: &String, value: &String) -> usize {
    let place = |name| names.iter().position(|it| it == name);
    let (Some(variant), Some(value)) = (place(variant), place(value)) else {
        return records.iter().position(has_number).unwrap_or(0);
    };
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
