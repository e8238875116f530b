//! Lists what failed, once for each cause.

use crate::compare::{is_shown, metrics_of};
use crate::metric::is_usable;
use crate::view::FailureNote;
use crate::words::{grouped, listed, place_named};
use patchbench_model::words::{counted, shortened};
use patchbench_model::{Failure, Outcome, RunResult, Status, Trial};
use std::collections::BTreeSet;

const MOST_CAUSES: usize = 12;
const LOG_LINES: usize = 15;
const LINE_CHARS: usize = 300;
const CAUSE_CHARS: usize = 2000;

pub(crate) fn list(result: &RunResult, metric: Option<&str>) -> Vec<FailureNote> {
    let design = &result.design;
    let mut notes = Vec::new();
    if let Status::Failed(failure) = &result.status {
        notes.push(note("The run".into(), &failure.cause, &failure.log));
    }
    let failed = result.trials.iter().filter_map(|trial| {
        let (cause, log) = cause_of(result, trial, metric)?;
        Some(((trial.variant, cause), (trial, log)))
    });
    // Variants that fail alike in the same cells share one note.
    let by_cells = grouped(failed).into_iter().map(|((_, cause), trials)| {
        ((cause, BTreeSet::from_iter(trials.iter().map(|(trial, _)| trial.cell))), trials)
    });
    let causes: Vec<_> = grouped(by_cells)
        .into_iter()
        .map(|((cause, _), trials)| (cause, trials.concat()))
        .collect();
    let place = |trial: &Trial| (Some(trial.cell), Some(trial.variant));
    for (cause, trials) in causes.iter().take(MOST_CAUSES) {
        let subject = place_named(design, trials.iter().map(|(trial, _)| place(trial)));
        notes.push(note(subject, cause, trials[0].1));
    }
    if let Some(rest @ [_, ..]) = causes.get(MOST_CAUSES..) {
        let places = rest.iter().flat_map(|(_, trials)| trials).map(|(trial, _)| place(trial));
        let cause = format!("{}, which the result holds", counted(rest.len(), "further cause"));
        notes.push(note(place_named(design, places), &cause, ""));
    }
    for check in result.checks.iter().filter(|check| !check.passed) {
        let with = if check.assertions { "with" } else { "without" };
        let subject = format!("make check of {} {with} assertions", design.variants[check.variant]);
        let cause = match &check.failed_tests[..] {
            [] => "it did not run to its end".into(),
            tests => format!("{} did not pass", listed(tests, 10)),
        };
        notes.push(note(subject, &cause, &check.log));
    }
    notes
}

/// The cause and the log, if the trial failed or gave a sample that cannot be compared.
fn cause_of<'a>(
    result: &RunResult,
    trial: &'a Trial,
    asked: Option<&str>,
) -> Option<(String, &'a str)> {
    match &trial.outcome {
        Outcome::Failed(Failure { cause, log }) => Some((cause.clone(), log)),
        Outcome::Samples(samples) => {
            let shown = metrics_of(result, trial.cell).iter().filter(|it| is_shown(it, asked));
            let mut values = shown.filter_map(|metric| Some((metric, samples.get(&metric.name)?)));
            let (metric, value) = values.find(|(metric, value)| !is_usable(metric, **value))?;
            let name = &metric.name;
            Some((format!("{name} was {value:?}, which cannot be one side of a ratio"), ""))
        }
    }
}

fn note(subject: String, cause: &str, log: &str) -> FailureNote {
    let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = lines.len().saturating_sub(LOG_LINES);
    // What follows the first error is mostly its aftermath, so start just before it.
    let is_error = |line: &&str| {
        ["error:", "PANIC:", "TRAP:", "terminated by signal"].iter().any(|it| line.contains(it))
    };
    let start =
        lines.iter().position(is_error).map_or(last, |error| error.saturating_sub(2).min(last));
    let excerpt = lines[start..].iter().take(LOG_LINES).map(|line| shortened(line, LINE_CHARS));
    FailureNote {
        subject,
        cause: shortened(cause, CAUSE_CHARS),
        log: excerpt.collect::<Vec<_>>().join("\n"),
    }
}
