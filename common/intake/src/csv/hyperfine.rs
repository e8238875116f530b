//! What `hyperfine --export-json` writes.

use super::sheet::{Column, Place, Table, too_many_samples};
use super::{Options, names};
use crate::Error;
use patchbench_model::limits;
use serde::Deserialize;
use std::collections::{BTreeMap, HashMap};

#[derive(Deserialize)]
struct Export {
    results: Vec<Benchmark>,
}

#[derive(Deserialize)]
struct Benchmark {
    command: String,
    /// In seconds.
    times: Vec<f64>,
    /// Null for a run that a signal ended.
    #[serde(default)]
    exit_codes: Vec<Option<i64>>,
    #[serde(default)]
    parameters: BTreeMap<String, String>,
}

pub(super) fn is_export(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

pub(super) fn read<'a>(
    file: &'a str,
    text: &str,
    options: &Options,
    is_one_variant: bool,
) -> Result<Table<'a>, Error> {
    let export: Export = serde_json::from_str(text).map_err(|error| {
        Error::new(format!("this is not what `hyperfine --export-json` writes: {error}"))
    })?;
    let benchmarks = export.results;
    let place = Place { file, line: None };
    let rows: usize = benchmarks.iter().map(|it| it.times.len()).sum();
    if rows == 0 {
        return Err(Error::new("there are no samples in it"));
    } else if rows > limits::CSV_ROWS {
        return Err(too_many_samples(place));
    }
    let column = |name: &str, labels: Vec<String>| {
        let repeated = labels.into_iter().zip(&benchmarks);
        Column::new(name, repeated.flat_map(|(label, it)| vec![label; it.times.len()]))
    };
    let parameter = |name: &String| {
        let value = |it: &Benchmark| it.parameters.get(name).cloned().unwrap_or_default();
        column(name, benchmarks.iter().map(value).collect())
    };
    let mut columns: Vec<_> =
        benchmarks[0].parameters.keys().take(limits::AXES + 2).map(parameter).collect();
    let commands = commands(&benchmarks);
    if commands.iter().any(|it| *it != commands[0]) || (columns.is_empty() && !is_one_variant) {
        columns.push(column("command", commands));
    }
    let names_variants = is_one_variant
        || options.variant_column.is_some()
        || columns.iter().any(|column| column.name == "variant");
    if !names_variants {
        let is_only = columns.len() == 1;
        let holds_variants = |column: &&mut Column| {
            is_only || column.name == "command" || names::is_base(&column.texts[0])
        };
        if let Some(column) = columns.iter_mut().rfind(holds_variants) {
            column.name = "variant".into();
        }
    }

    let samples = benchmarks.iter().flat_map(|benchmark| {
        benchmark.times.iter().enumerate().map(|(run, time)| match benchmark.exit_codes.get(run) {
            None | Some(Some(0)) => format!("{time} s"),
            Some(_) => "failed".into(),
        })
    });
    columns.push(Column::new("time", samples));
    let places = vec![place; rows];
    Ok(Table { separator: None, header: place, places, columns, value: Some("time") })
}

/// A label for each benchmark's command. Under a scan of parameters, hyperfine runs the same
/// commands in the same order at each point, and the first point names them.
fn commands(benchmarks: &[Benchmark]) -> Vec<String> {
    let first = benchmarks.iter().filter(|it| it.parameters == benchmarks[0].parameters);
    let first: Vec<Vec<&str>> = first.map(|it| it.command.split_whitespace().collect()).collect();
    // A command is too long for a heading, and what they share tells none from another.
    let is_shared = |word: &&str| first.iter().all(|words| words.contains(word));
    let brief = |words: &Vec<&str>| {
        let own: Vec<&str> = words.iter().copied().filter(|word| !is_shared(word)).collect();
        own.join(" ")
    };
    let brief: Vec<String> = first.iter().map(brief).collect();
    let whole: Vec<String> = first.iter().map(|words| words.join(" ")).collect();
    let is_telling =
        |(at, label): (usize, &String)| !label.is_empty() && !brief[..at].contains(label);
    let must_shorten = !benchmarks[0].parameters.is_empty()
        || whole.iter().any(|label| label.chars().count() > limits::NAME_CHARS);
    let labels =
        if must_shorten && brief.iter().enumerate().all(is_telling) { brief } else { whole };
    let mut counts = HashMap::new();
    let labelled = benchmarks.iter().map(|Benchmark { parameters, command, .. }| {
        let at = *counts.entry(parameters).and_modify(|count| *count += 1).or_insert(0);
        labels.get(at).unwrap_or(command).clone()
    });
    labelled.collect()
}
