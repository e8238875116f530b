//! What a hunt found: its worst and best case, what else it checked, and how it chose those cells.

use crate::options::Verdict;
use crate::summary;
use crate::view::{CellComparison, Comparison, Table};
use crate::words::{distinct, listed};
use patchbench_model::screening::Screening;
use patchbench_model::words::counted;
use patchbench_model::workload::Timed;
use patchbench_model::{Cell, Percent, RunResult};
use serde::Serialize;

const MOST_LINES: usize = 25;
const MOST_NAMED: usize = 12;

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Hunt {
    /// The worst case and then the best, as far as their verdicts say that there is one.
    pub extremes: Vec<Extreme>,
    /// Sentences on the other cells that were measured, and on those that were only screened.
    pub text: String,
    pub cells: usize,
    pub only_screened: usize,
    /// The budget left these cells untried.
    pub skipped: usize,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Extreme {
    /// An index into the design's cells.
    #[serde(skip)]
    pub cell: usize,
    pub sentence: String,
    /// What the cell times: its SQL or its command.
    pub code: Option<String>,
}

/// The change as a logarithm that is negative where it is for the worse, if there is a verdict for one.
fn gain(comparison: &Comparison) -> Option<f64> {
    let size = comparison.ratio.map_or(f64::INFINITY, |ratio| ratio.ln().abs());
    let is_claim = comparison.differs() && !comparison.control;
    is_claim.then(|| if comparison.verdict == Verdict::Slower { -size } else { size })
}

/// Puts the tables with a loss first, the worst on top, and then those with a gain, the best on top.
pub(crate) fn sort(tables: &mut [Table]) {
    let place = |table: &Table| {
        let gains = || table.comparisons().filter_map(|(_, it)| gain(it));
        match (gains().fold(0.0, f64::min), gains().fold(0.0, f64::max)) {
            (worst, _) if worst < 0.0 => (false, worst),
            (_, best) => (true, -best),
        }
    };
    tables.sort_by(|one, other| place(one).partial_cmp(&place(other)).expect("no gain is NaN"));
}

pub(crate) fn describe(result: &RunResult, tables: &[Table], margin: Percent) -> Option<Hunt> {
    let screening = result.screening()?;
    let all = || {
        tables.iter().flat_map(|table| table.comparisons().map(move |(cell, it)| (table, cell, it)))
    };
    let extreme = |sign: f64, name: &str| {
        let sized = all().filter_map(|found| Some((sign * gain(found.2)?, found)));
        let (_, (table, cell, it)) =
            sized.filter(|(size, _)| *size > 0.0).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let (variant, place) = (&it.measurement.variant, &result.design.cells[cell.cell]);
        let size = summary::size(table, cell, it);
        let size = if size.is_empty() { size } else { format!(" ({} {size})", table.metric) };
        Some(Extreme {
            cell: cell.cell,
            sentence: format!("The {name} case that was found is {variant} on {place}{size}."),
            code: timed_code(result, place),
        })
    };
    let cells_where = |holds: &dyn Fn(&[&Comparison]) -> bool| {
        let is_wanted = |cell: &&CellComparison| {
            holds(&Vec::from_iter(
                all()
                    .filter(|(_, other, it)| other.cell == cell.cell && !it.control)
                    .map(|it| it.2),
            ))
        };
        distinct(
            all()
                .map(|(_, cell, _)| cell)
                .filter(is_wanted)
                .map(|it| result.design.cells[it.cell].to_string()),
        )
    };
    let is = |verdict| move |it: &&Comparison| it.verdict == verdict;
    let same = cells_where(&|all| !all.is_empty() && all.iter().all(is(Verdict::Same)));
    let unclear = cells_where(&|all| {
        all.iter().any(is(Verdict::Unclear)) && !all.iter().any(|it| it.differs())
    });
    let sentences = [
        (!same.is_empty())
            .then(|| format!("The same within {margin}: {}.", listed(&same, MOST_NAMED))),
        (!unclear.is_empty())
            .then(|| format!("No clear difference: {}.", listed(&unclear, MOST_NAMED))),
    ];
    Some(Hunt {
        extremes: [extreme(-1.0, "worst"), extreme(1.0, "best")].into_iter().flatten().collect(),
        text: Vec::from_iter(sentences.into_iter().flatten().chain(how_chosen(screening)))
            .join(" "),
        cells: screening.cells,
        only_screened: screening.only_screened,
        skipped: screening.skipped,
    })
}

fn how_chosen(screening: &Screening) -> impl Iterator<Item = String> {
    let Screening { cells, counted: looked_at, reaching, only_screened, skipped, .. } = *screening;
    let measured = screening.chosen.len();
    let were = if only_screened == 1 { "was" } else { "were" };
    let sentences = [
        (looked_at > 0).then(|| format!("The changed lines ran in {reaching} of the {} in which they were counted.", counted(looked_at, "cell"))),
        (measured < cells).then(|| format!("Of {cells} cells in all, {measured} got fresh rounds and a verdict, and {only_screened} {were} only screened.")),
        (skipped > 0).then(|| format!("The budget ended before {} could be tried.", counted(skipped, "cell"))),
        (!screening.unrunnable.is_empty()).then(|| {
            format!("Left out for failing on the base: {}.", listed(&screening.unrunnable, MOST_NAMED))
        }),
    ];
    sentences.into_iter().flatten()
}

fn timed_code(result: &RunResult, cell: &Cell) -> Option<String> {
    let workload = result.plan.as_ref()?.workloads.iter().find(|it| it.name == cell.workload)?;
    let code = match workload.work(&cell.axes).ok()?.timed {
        Timed::Command(line) => line,
        timed => {
            let names = timed.weighted().into_iter().map(|(name, _)| name).chain(timed.replayed());
            Vec::from_iter(names.filter_map(|name| Some(workload.files.get(name)?.text())))
                .join("\n")
        }
    };
    let lines = Vec::from_iter(code.lines().filter(|line| !line.trim().is_empty()));
    let rest = (lines.len() > MOST_LINES)
        .then(|| format!("\n... {} more lines", lines.len() - MOST_LINES));
    (!lines.is_empty())
        .then(|| lines[..lines.len().min(MOST_LINES)].join("\n") + &rest.unwrap_or_default())
}
