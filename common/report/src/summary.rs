//! Says in words what the tables show.

use crate::compare::{Comparer, consecutive};
use crate::number::{difference, spoken_change, spoken_range};
use crate::options::{Style, Verdict};
use crate::view::{CellComparison, Comparison, Step, Table};
use crate::warnings;
use crate::words::{distinct, grouped, listed};
use patchbench_model::words::counted;
use patchbench_model::{FindingKind, Status};

/// More variants than this are summed up together.
const MOST_NAMED: usize = 4;

/// The sentence on top of a report.
pub(crate) fn sentence(comparer: &Comparer, tables: &[Table], reference: usize) -> String {
    let result = comparer.result;
    let opening = match result.status {
        Status::Done => "",
        Status::Unfinished => "The run is unfinished",
        Status::Interrupted => "The run was interrupted",
        Status::Failed(_) => "The run failed",
    };
    if tables.is_empty() {
        return match result.status {
            Status::Done => "Nothing was measured.".into(),
            Status::Unfinished => format!("{opening}, and nothing has been measured."),
            _ => format!("{opening} before anything was measured."),
        };
    }
    let mut body = findings(comparer, tables, reference);
    if let Some(subject) = comparer.reaches.unreached() {
        body = format!("{subject} never ran in what was timed; {body}");
    }
    let mut sentence = match opening {
        "" => body[..1].to_uppercase() + &body[1..],
        _ => format!("{opening}; so far, {body}"),
    };
    let mut doubts = Vec::new();
    let was_found = |kind| warnings::findings(result).any(|finding| finding.kind == kind);
    if was_found(FindingKind::DataDiffers) {
        doubts.push("the setup left the variants with different data");
    }
    if was_found(FindingKind::ResultsDiffer) {
        doubts.push("the variants answered a query differently");
    }
    if was_found(FindingKind::DirectionAssumed) {
        doubts.push("it is only assumed that higher is better");
    }
    if result.checks.iter().any(|check| !check.passed) {
        doubts.push("make check failed");
    }
    if tables.iter().flat_map(Table::comparisons).any(|(_, it)| it.is_noise()) {
        doubts.push("a control differed from its original, so noise may pass for an effect");
    }
    if !doubts.is_empty() {
        sentence += &format!("; but {}", listed(doubts, usize::MAX));
    }
    sentence + "."
}

/// Begins with an ASCII letter.
fn findings(comparer: &Comparer, tables: &[Table], reference: usize) -> String {
    let names = &comparer.result.design.variants;
    let others = (0..names.len()).filter(|it| *it != reference);
    let (controls, real): (Vec<usize>, Vec<usize>) =
        others.partition(|it| comparer.is_control(*it, reference));
    let reference = &names[reference];
    if real.is_empty() && controls.is_empty() {
        let failed = tables.iter().flat_map(|table| &table.cells).any(|cell| cell.base.failed);
        let outcome =
            if failed { "some of its trials failed" } else { "there is nothing to compare" };
        return format!("only {reference} was measured, and {outcome}");
    }
    let (shown, suffix) =
        if real.is_empty() { (controls, ", an identical build,") } else { (real, "") };
    let clauses: Vec<String> = if shown.len() > MOST_NAMED {
        vec![format!("the set of {} variants {}", shown.len(), effect(comparer, tables, &shown))]
    } else {
        let effects = shown.iter().map(|it| (effect(comparer, tables, &[*it]), &names[*it]));
        let clause = |(effect, names): (String, Vec<_>)| {
            let each = if names.len() > 1 { "each of " } else { "" };
            format!("{each}{}{suffix} {effect}", listed(names, MOST_NAMED))
        };
        grouped(effects).into_iter().map(clause).collect()
    };
    format!("against {reference}, {}", clauses.join("; "))
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Judged(Verdict),
    Better,
    Worse,
    Noise,
    TooFewRounds,
    ReferenceFailed,
    BothFailed,
    NotMeasured,
}

fn outcome(table: &Table, cell: &CellComparison, comparison: &Comparison) -> Outcome {
    if cell.base.failed && comparison.measurement.failed {
        Outcome::BothFailed
    } else if cell.base.failed {
        Outcome::ReferenceFailed
    } else if comparison.is_noise() {
        Outcome::Noise
    } else if comparison.differs() && table.is_of_amount() {
        if comparison.verdict == Verdict::Faster { Outcome::Better } else { Outcome::Worse }
    } else if comparison.verdict != Verdict::Unclear || comparison.is_judged() {
        Outcome::Judged(comparison.verdict)
    } else if comparison.ratio.or(comparison.difference).is_some() {
        Outcome::TooFewRounds
    } else {
        Outcome::NotMeasured
    }
}

/// Such as `is faster in 9 of 15 cells (tps up to +303%) and slower in 6`.
fn effect(comparer: &Comparer, tables: &[Table], variants: &[usize]) -> String {
    let all: Vec<_> = (tables.iter())
        .flat_map(|table| table.comparisons().map(move |(cell, it)| (table, cell, it)))
        .filter(|(.., it)| variants.contains(&it.measurement.index))
        .collect();
    let cells = distinct(all.iter().map(|(_, cell, _)| cell.cell)).len();
    let total = counted(all.len(), if cells == all.len() { "cell" } else { "comparison" });
    let wordings = [
        (Outcome::Judged(Verdict::Faster), "is faster".into()),
        (Outcome::Judged(Verdict::Slower), "is slower".into()),
        (Outcome::Better, "is better".into()),
        (Outcome::Worse, "is worse".into()),
        (Outcome::Judged(Verdict::Same), format!("is the same within {}", comparer.margin)),
        (Outcome::Judged(Verdict::Unclear), "shows no clear difference".into()),
        (Outcome::Noise, "differs by noise".into()),
        (Outcome::TooFewRounds, "has too few rounds for a verdict".into()),
        (Outcome::Judged(Verdict::Failed), "failed".into()),
        (Outcome::BothFailed, "failed along with the reference".into()),
        (Outcome::ReferenceFailed, "has only a failed reference".into()),
        (Outcome::NotMeasured, "was not measured".into()),
    ];
    let mut phrases: Vec<String> = Vec::new();
    for (wanted, wording) in wordings {
        let these: Vec<_> =
            all.iter().filter(|(table, cell, it)| outcome(table, cell, it) == wanted).collect();
        let mut phrase = match these.len() {
            0 => continue,
            1 if all.len() == 1 => wording,
            2 if all.len() == 2 => format!("{wording} in both {}", total.trim_start_matches("2 ")),
            count if count == all.len() => format!("{wording} in all {total}"),
            count if phrases.is_empty() => format!("{wording} in {count} of {total}"),
            count => format!("{} in {count}", wording.trim_start_matches("is ")),
        };
        let mut claims = these.iter().filter(|(.., it)| it.differs() && !it.control);
        let sizes = claims.clone().filter_map(|claim| Some((claim.2.ratio?.ln().abs(), claim)));
        if let Some((_, (table, cell, it))) = sizes.max_by(|a, b| a.0.total_cmp(&b.0)) {
            let is_share = table.style != Style::Diff && !table.grids.is_empty();
            let up_to = match (these.len() > 1, is_share) {
                (true, true) if it.ratio < Some(1.0) => "down to ",
                (true, _) => "up to ",
                (false, true) => "at ",
                (false, false) => "",
            };
            let is_small = |ratio: f64| (ratio - 1.0).abs() < comparer.margin.fraction();
            let small = match it.ratio.is_some_and(is_small) {
                true => format!(", which is within the margin of {}", comparer.margin),
                false => String::new(),
            };
            phrase += &format!(" ({} {up_to}{}{small})", table.metric, size(table, cell, it));
        } else if let ([(table, _, it)], Outcome::Judged(Verdict::Unclear)) = (&all[..], wanted)
            && let Some((low, high)) = it.low.zip(it.high)
        {
            phrase += &format!(
                " ({} {})",
                table.metric,
                spoken_range(low, high, table.style == Style::Diff || table.grids.is_empty())
            );
        } else if let Some((table, change)) =
            claims.find_map(|(table, _, it)| Some((table, it.difference?)))
        {
            let such_as = if these.len() > 1 { "for example " } else { "" };
            let unit = if table.unit == "%" { "points" } else { &table.unit };
            phrase += &format!(" ({such_as}{} {} {unit})", table.metric, difference(change));
        }
        phrases.push(phrase);
    }
    listed(phrases, usize::MAX)
}

/// A ratio as its table shows it, so that a reader finds the sentence's number there.
pub(crate) fn size(table: &Table, cell: &CellComparison, comparison: &Comparison) -> String {
    match table.entry(cell, comparison) {
        Some(entry) if table.style == Style::Diff => entry.text.clone(),
        Some(entry) => format!("{} of {}'s", entry.text, cell.base.variant),
        None => comparison.ratio.map(spoken_change).unwrap_or_default(),
    }
}

/// Compares each variant of a series with the one before it.
pub(crate) fn steps(
    comparer: &Comparer,
    tables: impl Fn(usize, &[usize]) -> Vec<Table>,
) -> Vec<Step> {
    let result = comparer.result;
    let step = |(before, after): (usize, usize)| {
        let patch = result.plan.as_ref()?.variants[after].patches.last()?.name.clone();
        let tables = Some(tables(before, &[after])).filter(|tables| !tables.is_empty())?;
        Some(Step {
            patch,
            variant: result.design.variants[after].clone(),
            follows: result.design.variants[before].clone(),
            effect: effect(comparer, &tables, &[after]),
            tables,
        })
    };
    consecutive(result).into_iter().filter_map(step).collect()
}

impl Step {
    /// Such as `0002-x.patch: against v1, v2 is slower (tps -16%).`
    pub fn sentence(&self) -> String {
        let Self { patch, variant, follows, effect, .. } = self;
        format!("{patch}: against {follows}, {variant} {effect}.")
    }
}
