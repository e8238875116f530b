//! How much more measuring a comparison needs, if its effect and spread stay as they seem.

use crate::compare::Comparer;
use crate::options::Verdict;
use crate::view::{Comparison, Table};
use crate::words::{cells_named, grouped};
use patchbench_model::words::rough_time;
use std::collections::{BTreeMap, BTreeSet};

/// What one round of the cell has taken on average, where the result says so.
pub(crate) fn seconds_a_round(comparer: &Comparer, cell: usize) -> Option<f64> {
    let mut own = comparer.result.evidence.iter().filter(|it| it.cell == cell);
    let seconds = own.find_map(|it| it.measuring_seconds)?;
    let rounds = comparer.trials(cell).chunk_by(|one, next| one.round == next.round).count();
    Some(seconds / rounds as f64).filter(|seconds| seconds.is_finite() && *seconds > 0.0)
}

/// A comparison that has an interval.
pub(crate) struct Forecast<'a> {
    comparer: &'a Comparer<'a>,
    rounds: usize,
    /// This and the next two are logarithms.
    effect: f64,
    /// The part of the half-width that more rounds shrink, and the part that they do not.
    noise: f64,
    bias: f64,
}

impl<'a> Forecast<'a> {
    pub fn of(comparer: &'a Comparer, comparison: &Comparison) -> Option<Self> {
        let bias = comparison.rounding_bias;
        Some(Self {
            comparer,
            rounds: comparison.measurement.rounds,
            effect: comparison.ratio?.ln().abs(),
            noise: (comparison.high? / comparison.low?).ln() / 2.0 - bias,
            bias,
        })
    }

    /// Until the interval leaves 100% or fits the margin, if the effect is off by this many
    /// standard errors in the helpful direction.
    pub fn rounds_to_verdict(&self, luck: f64) -> Option<usize> {
        let shift = luck * self.noise / self.comparer.confidence.critical(self.rounds as f64 - 1.0);
        let within_margin =
            self.comparer.margin.fraction().ln_1p() - (self.effect - shift).max(0.0);
        self.rounds_to_narrow(((self.effect + shift).max(within_margin) - self.bias) / self.noise)
    }

    /// Like the other, it counts only the further rounds.
    pub fn rounds_to_narrow(&self, share: f64) -> Option<usize> {
        Some(self.comparer.confidence.rounds_to_narrow(self.rounds, share)? - self.rounds)
    }
}

/// Such as `about 40 s more may decide copy rows=10`, the quickest first.
pub(crate) fn lines(comparer: &Comparer, tables: &[Table]) -> Vec<String> {
    let mut needs: BTreeMap<usize, u64> = BTreeMap::new();
    let comparisons = tables.iter().flat_map(Table::comparisons);
    for (cell, unclear) in comparisons.filter(|(_, it)| it.verdict == Verdict::Unclear) {
        if let Some(forecast) = Forecast::of(comparer, unclear)
            && let Some(seconds) = seconds_a_round(comparer, cell.cell)
        {
            let rounds = forecast.rounds_to_verdict(0.0);
            let need = rounds.map_or(u64::MAX, |rounds| rounded_up(rounds as f64 * seconds));
            needs.entry(cell.cell).and_modify(|most| *most = need.max(*most)).or_insert(need);
        }
    }
    let mut groups = grouped(needs.into_iter().map(|(cell, need)| (need, cell)));
    groups.sort();
    let line = |(need, cells): (u64, Vec<usize>)| {
        let each = if cells.len() > 1 { " each" } else { "" };
        let cells = cells_named(&comparer.result.design, &BTreeSet::from_iter(cells), 20);
        match need {
            u64::MAX => format!("more time alone will not decide {cells}"),
            _ => format!("about {} more{each} may decide {cells}", rough_time(need)),
        }
    };
    groups.into_iter().map(line).collect()
}

/// A forecast is easily off by half, so a few steps will do.
fn rounded_up(seconds: f64) -> u64 {
    const STEPS: [u64; 10] = [5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200];
    let seconds = seconds.ceil().min(1e12) as u64;
    let hours = || seconds.div_ceil(3600).next_power_of_two() * 3600;
    STEPS.into_iter().find(|step| *step >= seconds).unwrap_or_else(hours)
}
