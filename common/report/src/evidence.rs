//! Lays out what was observed outside the timed turns.

use crate::compare::metrics_of;
use crate::metric::is_amount;
use crate::number::rough;
use crate::view::{CellEvidence, ColumnGroup, Entry, Grid, GridKind, PlanDifference, Row};
use crate::words::distinct;
use patchbench_model::metrics::{CPU, MEMORY, WAL};
use patchbench_model::{Design, Evidence, Outcome, RunResult};
use std::collections::{BTreeMap, HashMap, HashSet};

/// How many of each variant's symbols and wait events are shown.
const TOP_SYMBOLS: usize = 10;
const TOP_WAITS: usize = 4;

type Reading = fn(&Evidence) -> Option<f64>;
/// Each has its label, and the metric that replaces it where the rounds have that.
const RESOURCES: [(&str, Option<&str>, Reading); 5] = [
    ("CPU us per transaction", Some(CPU), |it| it.cpu_us_per_transaction),
    ("WAL bytes per transaction", Some(WAL), |it| it.wal_bytes_per_transaction),
    ("bytes read per transaction", None, |it| it.read_bytes_per_transaction),
    ("bytes written per transaction", None, |it| it.written_bytes_per_transaction),
    ("peak backend memory, MiB", Some(MEMORY), |it| {
        it.peak_memory_bytes.map(|it| it as f64 / f64::from(1 << 20))
    }),
];

/// A label, and what each variant shows beside it.
type Line = (String, Vec<Option<String>>);
/// Names with their shares of a whole, the largest first.
type Shares<'a> = Vec<(&'a str, f64)>;

pub(crate) fn by_cell(result: &RunResult, reference: usize) -> Vec<CellEvidence> {
    let mut cells: BTreeMap<usize, Vec<&Evidence>> = BTreeMap::new();
    result.evidence.iter().for_each(|it| cells.entry(it.cell).or_default().push(it));
    let mut sampled = HashSet::new();
    for trial in &result.trials {
        if let Outcome::Samples(samples) = &trial.outcome {
            sampled.extend(samples.keys().map(|name| (trial.cell, name)));
        }
    }
    let lay_out = |(cell, mut observed): (usize, Vec<&Evidence>)| {
        observed.sort_by_key(|it| (it.variant != reference, it.variant));
        let amounts = metrics_of(result, cell).iter().filter(|it| is_amount(&it.name, &it.unit));
        let in_rounds = amounts.map(|it| &it.name).filter(|name| sampled.contains(&(cell, *name)));
        of_cell(&result.design, cell, &observed, &Vec::from_iter(in_rounds.map(String::as_str)))
    };
    cells
        .into_iter()
        .map(lay_out)
        .filter(|it| !it.grids.is_empty() || !it.plans.is_empty())
        .collect()
}

fn of_cell(
    design: &Design,
    cell: usize,
    observed: &[&Evidence],
    in_rounds: &[&str],
) -> CellEvidence {
    let name = |it: &Evidence| design.variants[it.variant].clone();
    let grid = |kind, caption: &str, header: &str, mut lines: Vec<Line>| {
        lines.retain(|(_, texts)| texts.iter().any(Option::is_some));
        let entry = |(text, it): (Option<String>, &&Evidence)| Entry {
            text: text.unwrap_or("-".into()),
            cell: Some(cell),
            variant: it.variant,
            ..Entry::default()
        };
        let row = |(label, texts): Line| Row {
            labels: vec![label],
            repeated: 0,
            entries: texts.into_iter().zip(observed).map(entry).collect(),
        };
        let columns = observed.iter().map(|it| name(it)).collect();
        (!lines.is_empty()).then(|| Grid {
            kind,
            caption: caption.into(),
            row_axes: vec![header.into()],
            groups: vec![ColumnGroup { label: String::new(), columns }],
            rows: lines.into_iter().map(row).collect(),
        })
    };

    let resource = |(label, _, read): (&str, _, Reading)| -> Line {
        (label.into(), observed.iter().map(|it| read(it).map(rough)).collect())
    };
    let waits = observed
        .iter()
        .map(|it| ranked(it.waits.iter().map(|(event, share)| (event.as_str(), *share))));
    let waits = top(waits.collect(), TOP_WAITS)
        .into_iter()
        .map(|(event, texts)| (format!("time in {event}"), texts));
    let probed = RESOURCES
        .into_iter()
        .filter(|(_, metric, _)| metric.is_none_or(|it| !in_rounds.contains(&it)));
    let resources = probed.map(resource).chain(waits).collect();
    let symbols = top(observed.iter().map(|it| self_shares(&it.profile)).collect(), TOP_SYMBOLS);
    let count = |pattern: &String| -> Line {
        (
            pattern.clone(),
            observed.iter().map(|it| it.log_counts.get(pattern).map(u64::to_string)).collect(),
        )
    };
    let counts =
        distinct(observed.iter().flat_map(|it| it.log_counts.keys())).into_iter().map(count);
    let grids = [
        grid(GridKind::Resources, "resources and waits", "measure", resources),
        grid(
            GridKind::Profile,
            "profile: each symbol's own share of the samples",
            "symbol",
            symbols,
        ),
        grid(
            GridKind::LogCounts,
            "matching lines in the server's log",
            "pattern",
            counts.collect(),
        ),
    ];

    let difference = |query: &String| PlanDifference {
        query: query.clone(),
        plans: observed
            .iter()
            .filter_map(|it| Some((name(it), it.plans.get(query)?.clone())))
            .collect(),
    };
    let queries = distinct(observed.iter().flat_map(|it| it.plans.keys()));
    CellEvidence {
        cell,
        name: design.cells[cell].to_string(),
        grids: grids.into_iter().flatten().collect(),
        plans: queries.into_iter().map(difference).collect(),
    }
}

fn ranked<'a>(shares: impl Iterator<Item = (&'a str, f64)>) -> Shares<'a> {
    let mut shares: Shares = shares.collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(b.0)));
    shares
}

/// Each symbol's share of the samples in which it was the innermost frame.
pub(crate) fn self_shares(stacks: &BTreeMap<String, u64>) -> Shares<'_> {
    let total: f64 = stacks.values().map(|count| *count as f64).sum();
    let mut counts: HashMap<&str, f64> = HashMap::new();
    for (stack, count) in stacks.iter().filter(|(_, count)| **count > 0) {
        *counts.entry(stack.rsplit(';').next().unwrap_or(stack)).or_default() += *count as f64;
    }
    ranked(counts.into_iter().map(|(symbol, count)| (symbol, count / total)))
}

/// The first variant's top names in its order, then those that only others have on top.
fn top(variants: Vec<Shares>, most: usize) -> Vec<Line> {
    let names =
        distinct(variants.iter().flat_map(|shares| shares.iter().take(most)).map(|it| it.0));
    let text = |shares: &Shares, name: &str| {
        let share = shares.iter().find(|it| it.0 == name).map_or(0.0, |it| it.1);
        (!shares.is_empty()).then(|| format!("{}%", crate::number::fixed(share * 100.0, 1)))
    };
    let line =
        |name: &str| (name.into(), variants.iter().map(|shares| text(shares, name)).collect());
    names.into_iter().map(line).collect()
}
