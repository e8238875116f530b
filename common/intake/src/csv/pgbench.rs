//! What pgbench prints, for any number of runs in one file.

use super::Options;
use super::names::{self, normal};
use super::sheet::{Column, Place, Table};
use crate::Error;

const FIRST_LINE: &str = "transaction type:";
/// The lines that describe a run, and the axes that they become.
const AXES: [(&str, &str); 5] = [
    (FIRST_LINE, "script"),
    ("scaling factor: ", "scale"),
    ("query mode: ", "protocol"),
    ("number of clients: ", "clients"),
    ("number of threads: ", "threads"),
];
const FAILED: &str = "failed";

#[derive(Default)]
struct Run<'a> {
    line: usize,
    heading: Option<String>,
    axes: [&'a str; AXES.len()],
    tps: Option<&'a str>,
    latency: Option<&'a str>,
    is_throttled: bool,
    was_aborted: bool,
}

pub(super) fn is_output(text: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with(FIRST_LINE))
}

pub(super) fn read<'a>(
    file: &'a str,
    text: &'a str,
    options: &Options,
    is_one_variant: bool,
) -> Result<Table<'a>, Error> {
    let runs = runs(text)?;
    let place = |run: &Run| Place { file, line: Some(run.line) };
    let axis = |(at, (_, name)): (usize, &(&str, &str))| {
        Column::new(name, runs.iter().map(|run| run.axes[at]))
    };
    let mut columns: Vec<Column> = AXES.iter().enumerate().map(axis).collect();

    let is_named_otherwise = options.variant_column.is_some() || is_one_variant;
    let headings_differ = runs.iter().any(|run| run.heading != runs[0].heading);
    if headings_differ || !is_named_otherwise {
        let heading = |run: &Run| {
            run.heading.clone().ok_or_else(|| {
                place(run).error(
                    "nothing says which variant this output of pgbench is from; give one file for \
                     each variant, or put a line such as `== master` above each variant's runs",
                )
            })
        };
        let headings = runs.iter().map(heading).collect::<Result<Vec<_>, _>>()?;
        columns.push(Column::new(if is_named_otherwise { "heading" } else { "variant" }, headings));
    }

    // A rate fixes the throughput, so only the latency can differ.
    let value = match options.value_column.as_deref().map(normal).as_deref() {
        None if runs.iter().any(|run| run.is_throttled) => "latency",
        None | Some("tps") => "tps",
        Some("latency") => "latency",
        Some(_) => {
            return Err(Error::new("for pgbench's output, --value-column is tps or latency"));
        }
    };
    let sample = |run: &Run<'a>| {
        let sample = if value == "tps" { run.tps } else { run.latency };
        sample.filter(|_| !run.was_aborted).unwrap_or(FAILED)
    };
    columns.push(Column::new(value, runs.iter().map(sample)));
    let (header, places) = (place(&runs[0]), runs.iter().map(place).collect());
    Ok(Table { separator: None, header, places, columns, value: Some(value) })
}

fn runs(text: &str) -> Result<Vec<Run<'_>>, Error> {
    let (mut runs, mut heading) = (Vec::<Run>::new(), None);
    // A client's error comes before the summary of its run.
    let mut error_line = None;
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        let starts_run = line.starts_with("pgbench (");
        let next_heading = heading_in(line);
        if let Some(at) = error_line.filter(|_| starts_run || next_heading.is_some()) {
            return Err(no_summary(at));
        }
        if line.starts_with(FIRST_LINE) {
            let was_aborted = error_line.take().is_some();
            runs.push(Run {
                line: number,
                heading: heading.clone(),
                was_aborted,
                ..Run::default()
            });
        } else if line.contains("Run was aborted") {
            runs.last_mut().into_iter().for_each(|run| run.was_aborted = true);
        } else if line.starts_with("pgbench: error:") || line.starts_with("pgbench: fatal:") {
            error_line.get_or_insert(number);
        }
        heading = next_heading.filter(|it| !it.is_empty()).or(heading);
        let Some(run) = runs.last_mut() else { continue };
        for (axis, (start, _)) in run.axes.iter_mut().zip(AXES) {
            if let Some(rest) = line.strip_prefix(start) {
                *axis = rest.trim_start().trim_start_matches("<builtin: ").trim_end_matches('>');
            }
        }
        // Before version 14 there are two such lines, and the second leaves out connecting.
        if let Some(rest) = line.strip_prefix("tps = ") {
            run.tps = rest.split_once(" (").map(|(number, _)| number).or(Some(rest));
        } else if let Some(rest) = line.strip_prefix("latency average") {
            run.latency = Some(rest.trim_start_matches([' ', '=', ':']));
        }
        run.is_throttled |= line.starts_with("rate limit schedule lag");
    }
    error_line.map_or(Ok(runs), |at| Err(no_summary(at)))
}

fn no_summary(line: usize) -> Error {
    Error::new("pgbench failed here and printed no result; repeat that run, or delete its lines")
        .at_line(line)
}

/// `== master`, `# master, run 2` or `master:`, without the decoration and the number of the run.
fn heading_in(line: &str) -> Option<String> {
    let is_marked = line.starts_with(['=', '#', '*', '[']) || line.starts_with("--");
    // Between runs, psql prints tags such as CHECKPOINT.
    let is_tag =
        names::is_among(line, "ANALYZE CHECKPOINT VACUUM SET RESET DO CALL CLUSTER REINDEX");
    let is_one_word =
        !line.contains(char::is_whitespace) && line.starts_with(char::is_alphanumeric) && !is_tag;
    let is_lead = line.ends_with(':') && !line.contains("statement latencies");
    if !(is_marked || is_one_word || is_lead) {
        return None;
    }
    let text = line.trim_matches(|it| "=#*[]-: ".contains(it));
    let mut words: Vec<&str> = text.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    for length in [2, 1] {
        let counts_runs = |words: &[&str]| {
            let text = normal(&words.join(" "));
            names::is_one_run(&text) && text.starts_with(char::is_alphabetic)
        };
        if let Some(at) = words.windows(length).position(counts_runs) {
            words.drain(at..at + length);
        }
    }
    Some(words.join(" "))
}
