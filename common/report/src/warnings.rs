//! What a reader should know before believing the tables, and what to do about it.

use crate::compare::{Comparer, is_shown, metrics_of};
use crate::metric::why_missing;
use crate::number::spoken_change;
use crate::options::Verdict;
use crate::stats::Confidence;
use crate::stopping::ENOUGH_ROUNDS;
use crate::view::{CellComparison, Comparison, Table, Warning, WarningKind};
use crate::words::{distinct, grouped, listed, place_named};
use patchbench_model::{Finding, FindingKind, RunResult};
use std::collections::HashSet;

/// The chance of a false warning of drift in a report, for each of its two tests.
const DRIFT_ALPHA: f64 = 0.01;
const DRIFT_FEWEST_ROUNDS: usize = 8;
/// Pairing cancels a change in the host's speed, so only a large one is worth a warning.
const LEVEL_DRIFT: f64 = 0.1;

/// `controls` holds the comparisons of the base's copies with the base.
pub(crate) fn list(comparer: &Comparer, tables: &[Table], controls: &[Table]) -> Vec<Warning> {
    let result = comparer.result;
    let mut by_kind = grouped(findings(result).map(|finding| (finding.kind, finding)));
    let is_grave = |kind| matches!(kind, FindingKind::ResultsDiffer | FindingKind::DataDiffers);
    by_kind.sort_by_key(|(kind, _)| (!is_grave(*kind), *kind));
    let mut warnings = comparer.reaches.warnings();
    warnings.extend(by_kind.iter().map(|(kind, all)| of_findings(result, *kind, all)));

    let mut warn = |kind, places: Vec<(usize, usize)>, what: &str, remedy: &str| {
        if !places.is_empty() {
            let cells = places.iter().map(|(cell, _)| Some(*cell)).collect();
            let places = places.into_iter().map(|(cell, variant)| (Some(cell), Some(variant)));
            let message = format!("{what}: {}.", place_named(&result.design, places));
            warnings.push(Warning { kind, message, remedy: remedy.into(), cells });
        }
    };
    warn(
        WarningKind::ControlDiffered,
        places(controls, |_, it| it.differs()),
        "A control differed from the base, of which it is a copy",
        "Distrust effects of that size, and repeat the run on a quieter host.",
    );
    let (drifting, largest) = drift(comparer, tables);
    warn(
        WarningKind::Drift,
        drifting,
        &format!(
            "Samples or their ratios drifted across the rounds, by as much as {}",
            spoken_change(largest.exp())
        ),
        "Look for heat, other load or state that outlasts a reset, and repeat the run.",
    );
    warn(
        WarningKind::TooFewRounds,
        places(tables, |_, it| {
            let few = !it.is_judged() || it.measurement.rounds < ENOUGH_ROUNDS;
            few && it.ratio.or(it.difference).is_some() && it.verdict == Verdict::Unclear
        }),
        "There are too few rounds to tell an effect from noise",
        &match result.plan {
            Some(_) => format!(
                "Measure at least {ENOUGH_ROUNDS} rounds: raise the rounds or the budget, or run fewer cells."
            ),
            None => format!("Measure at least {ENOUGH_ROUNDS} rounds."),
        },
    );
    warn(
        WarningKind::UnmatchedRounds,
        unmatched(comparer, tables),
        "Some samples have no partner in their round",
        "Give every variant the same rounds. Until then only shared rounds are compared, or all samples unpaired where a variant shares none.",
    );
    warnings
}

/// One for each shown metric of which some variant's trials on a cell yielded no sample.
pub(crate) fn missing_metrics(comparer: &Comparer, asked: Option<&str>) -> Vec<Warning> {
    let design = &comparer.result.design;
    let mut missing = Vec::new();
    for cell in 0..design.cells.len() {
        let measured = distinct(comparer.trials(cell).iter().map(|trial| trial.variant));
        for metric in metrics_of(comparer.result, cell).iter().filter(|it| is_shown(it, asked)) {
            let Some(why) = why_missing(&metric.name) else { continue };
            let series = comparer.series(cell, &metric.name);
            let lacking =
                measured.iter().filter(|it| series[**it].len() == 0 && !series[**it].failed);
            missing.extend(lacking.map(|it| ((&metric.name, why), (Some(cell), Some(*it)))));
        }
    }
    let warning = |((name, (cause, remedy)), places): ((_, (_, &str)), Vec<(_, _)>)| Warning {
        cells: places.iter().map(|(cell, _)| *cell).collect(),
        kind: WarningKind::MetricMissing,
        message: format!(
            "No trial yielded {name}, {cause}: {}.",
            place_named(design, places.into_iter())
        ),
        remedy: remedy.into(),
    };
    grouped(missing).into_iter().map(warning).collect()
}

/// The findings that a report repeats. Different data explains different answers in its cell, so
/// the patch is not blamed for those.
pub(crate) fn findings(result: &RunResult) -> impl Iterator<Item = &Finding> {
    let of_data = result.findings.iter().filter(|it| it.kind == FindingKind::DataDiffers);
    let cells: HashSet<Option<usize>> = of_data.map(|it| it.cell).collect();
    let is_explained = move |it: &Finding| {
        it.kind == FindingKind::ResultsDiffer && (cells.contains(&it.cell) || cells.contains(&None))
    };
    result.findings.iter().filter(move |it| !is_explained(it))
}

fn places(
    tables: &[Table],
    test: impl Fn(&CellComparison, &Comparison) -> bool,
) -> Vec<(usize, usize)> {
    let matching = tables.iter().flat_map(Table::comparisons).filter(|(cell, it)| test(cell, it));
    matching.map(|(cell, it)| (cell.cell, it.measurement.index)).collect()
}

fn unmatched(comparer: &Comparer, tables: &[Table]) -> Vec<(usize, usize)> {
    let mut found = Vec::new();
    for table in tables.iter().filter(|_| comparer.result.design.paired_by_round) {
        for cell in &table.cells {
            let series = comparer.series(cell.cell, &table.metric);
            let from = &series[cell.base.index];
            for variant in cell.variants.iter().filter(|it| it.ratio.is_some()) {
                let to = &series[variant.measurement.index];
                if from.shared_with(&[to]).len() < from.len().max(to.len()) {
                    found.push((cell.cell, variant.measurement.index));
                }
            }
        }
    }
    found
}

/// Where a variant's level or its ratio has a trend, and the largest change, as a logarithm.
fn drift(comparer: &Comparer, tables: &[Table]) -> (Vec<(usize, usize)>, f64) {
    let confidence = Confidence::new(DRIFT_ALPHA / comparer.family as f64, false);
    let trend = |logs: Vec<f64>, least: f64| {
        let change = (logs.len() >= DRIFT_FEWEST_ROUNDS).then(|| confidence.trend(&logs))??;
        (change.low * change.high > 0.0 && change.estimate.abs() > least).then_some(change.estimate)
    };
    let (mut found, mut largest) = (Vec::new(), 0f64);
    for table in tables {
        for cell in &table.cells {
            let series = comparer.series(cell.cell, &table.metric);
            let from = &series[cell.base.index];
            for (variant, to) in series.iter().enumerate() {
                let of_ratio = || {
                    let ratios = to.shared_with(&[from]).log_ratios_to(&from.shared_with(&[to]));
                    let paired = comparer.result.design.paired_by_round;
                    trend(ratios, comparer.margin.fraction()).filter(|_| paired)
                };
                if let Some(change) = trend(to.logs(), LEVEL_DRIFT).or_else(of_ratio) {
                    found.push((cell.cell, variant));
                    largest = if change.abs() > largest.abs() { change } else { largest };
                }
            }
        }
    }
    (found, largest)
}

fn of_findings(result: &RunResult, kind: FindingKind, findings: &[&Finding]) -> Warning {
    let (what, remedy) = wording(kind);
    let mut message = what.to_owned();
    let place = place_named(&result.design, findings.iter().map(|it| (it.cell, it.variant)));
    if !place.is_empty() {
        message += &format!(": {place}");
    }
    let details = findings.iter().map(|it| it.detail.trim()).filter(|detail| !detail.is_empty());
    if let details @ [_, ..] = &distinct(details)[..] {
        message += &format!(" ({})", listed(details, 2));
    }
    let cells = findings.iter().map(|it| it.cell).collect();
    Warning {
        kind: WarningKind::Finding(kind),
        message: message + ".",
        remedy: remedy.into(),
        cells,
    }
}

fn wording(kind: FindingKind) -> (&'static str, &'static str) {
    match kind {
        FindingKind::AssertionsEnabled => {
            ("Assertions are on, which distorts timings", "Build without --enable-cassert.")
        }
        FindingKind::Unoptimized => ("A build is not optimized", "Build with -O2."),
        FindingKind::ClientSaturated => (
            "The client was saturated, which hides differences between the servers",
            "Give the workload more threads or the client more cores, or make each transaction do more.",
        ),
        FindingKind::MoreClientsThanCores => (
            "There were more clients than cores, so scheduling is measured too",
            "Use fewer clients or a larger host before drawing conclusions about scaling.",
        ),
        FindingKind::OtherLoad => (
            "Other processes used the host during the run",
            "Stop them and repeat the run; 'agent doctor' checks the host.",
        ),
        FindingKind::CheckpointInTrial => (
            "A checkpoint ran inside a trial",
            "Raise max_wal_size and checkpoint_timeout, or use isolated trials long enough to span several.",
        ),
        FindingKind::AutovacuumInTrial => (
            "Autovacuum ran inside a trial",
            "Vacuum in the setup and turn autovacuum off, or use isolated trials long enough to include it.",
        ),
        FindingKind::IdleServerWorked => (
            "A server worked during another variant's turn",
            "Measure this workload with --mode isolated.",
        ),
        FindingKind::ResultsDiffer => (
            "The variants answered the same query differently",
            "Check that the patch is correct before quoting its speed.",
        ),
        FindingKind::PgbenchFallback => (
            "pgbench ran a script in the isolated mode, because the paired driver cannot",
            "Take that command out of the script to get the paired mode's precision.",
        ),
        FindingKind::TransactionsFailed => (
            "Some transactions ended in a serialization failure or a deadlock, and were not counted",
            "Unless conflicts are the subject, use more data or fewer clients.",
        ),
        FindingKind::SettingNotApplied => (
            "A server reports another value for a setting than the one asked for",
            "Check the setting's unit and range, and whether something overrides it.",
        ),
        FindingKind::PatchFuzz => (
            "A patch applied only with fuzz, perhaps in the wrong place",
            "Rebase the patch, or choose the base that it was written for.",
        ),
        FindingKind::EvidenceMissing => (
            "Some evidence could not be gathered",
            "Run 'agent doctor' to see what this host lacks. The timings are unaffected.",
        ),
        FindingKind::DataDiffers => (
            "The setup left the variants with different data, so a difference may come from the data",
            "Make the setup give the same rows each time: use fixed values in place of the clock, UUIDs and other sources of chance.",
        ),
        FindingKind::SetupErrors => (
            "A setup went on after errors, as psql does, so some data may be missing",
            "Mend the setup, or check that the workload needs nothing that failed.",
        ),
        FindingKind::NotSteady => (
            "A trial was still far from the warm, steady state",
            "Give the workload a longer warmup.",
        ),
        FindingKind::WorkUsedUp => (
            "A script's repeats do less work than its first run, so mostly the repeats are timed",
            "Time it as a statement, or give the workload a reset that brings the work back.",
        ),
        FindingKind::NotCold => (
            "A cache that should be cold was not",
            "Keep the scratch folder on a disk and not on tmpfs, and let nothing else read its files.",
        ),
        FindingKind::NotPinned => (
            "This host does not allow pinning, so the trials ran unpinned and are noisier",
            "Run as an ordinary user, or give root the capability CAP_SYS_NICE.",
        ),
        FindingKind::DirectionAssumed => (
            "Nothing says whether higher or lower is better, so higher was assumed",
            "Pass --better lower for a time or a cost, or --better higher.",
        ),
        FindingKind::VersionLeftOut => (
            "An old version of the patch does not apply to the base, and was left out",
            "To measure it, rebase it or choose the base that it was written for.",
        ),
        FindingKind::ManyCommits => (
            "A branch holds many commits, so upstream's work may be credited to the patch",
            "Check the commits, and name the one that the branch starts from as the base.",
        ),
    }
}
