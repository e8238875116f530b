//! Decides which cells deserve another round.

use crate::compare::{Comparer, consecutive, metrics_of};
use crate::options::Verdict;
use crate::view::Comparison;
use patchbench_model::{Percent, RunResult};

/// No cell stops before this many rounds.
pub(crate) const ENOUGH_ROUNDS: usize = 6;
/// A clear effect is known well enough once its half-width is this share of it...
const SHARE_OF_EFFECT: f64 = 0.25;
/// ... and no more than this, however large the effect.
const WIDEST_CLEAR: f64 = 0.1;
/// Samples with zeros have no interval that could narrow, so their rounds are counted.
const MOST_ROUNDS_WITH_ZEROS: usize = 30;

/// The indexes of the cells in which some comparison is still open: with the base, with the
/// plan's reference, or between the steps of a series.
pub fn open_cells(result: &RunResult, precision: Percent) -> Vec<usize> {
    let comparer = Comparer::new(result, 0, None, result.design.margin);
    let others: Vec<usize> = (1..result.design.variants.len()).collect();
    let variants = &result.design.variants;
    let asked = result.plan.as_ref().and_then(|plan| plan.measure.reference.as_ref());
    let reference = variants.iter().position(|name| Some(name) == asked);
    let with_reference =
        reference.into_iter().flat_map(|from| others.iter().map(move |to| (from, *to)));
    let further: Vec<_> =
        with_reference.chain(consecutive(result)).filter(|(from, to)| from != to).collect();
    let (margin, precision) = (comparer.margin.fraction(), precision.fraction().ln_1p());
    let is_open = |&cell: &usize| {
        let rounds = comparer.trials(cell).iter().filter(|trial| trial.variant == 0).count();
        metrics_of(result, cell).iter().filter(|metric| metric.primary).any(|metric| {
            let compared = comparer.compare(cell, metric, 0, &others);
            let mut alive = compared.variants.iter().filter(|it| it.verdict != Verdict::Failed);
            if rounds < ENOUGH_ROUNDS {
                !compared.base.failed && (others.is_empty() || alive.next().is_some())
            } else {
                let is_open = |it: &Comparison| match it.difference {
                    Some(_) => it.verdict == Verdict::Unclear && rounds < MOST_ROUNDS_WITH_ZEROS,
                    // A metric that most rounds lack will not be settled by more of them.
                    None if it.ratio.is_none() || 2 * it.measurement.rounds < rounds => false,
                    None => needs_rounds(it, margin, precision),
                };
                let pair = |&(from, to): &(usize, usize)| {
                    comparer.compare(cell, metric, from, &[to]).variants
                };
                alive.any(is_open) || further.iter().flat_map(pair).any(|it| is_open(&it))
            }
        })
    };
    (0..result.design.cells.len()).filter(is_open).collect()
}

fn needs_rounds(comparison: &Comparison, margin: f64, precision: f64) -> bool {
    let (Some(ratio), Some(low), Some(high)) = (comparison.ratio, comparison.low, comparison.high)
    else {
        return true;
    };
    let (effect, half_width) = (ratio.ln().abs(), (high / low).ln() / 2.0);
    let beyond_margin = low > 1.0 + margin || high < 1.0 - margin;
    let narrow = half_width <= (effect * SHARE_OF_EFFECT).min(WIDEST_CLEAR);
    let is_mostly_rounding = half_width <= 1.5 * comparison.rounding_bias;
    if comparison.verdict == Verdict::Same || (beyond_margin && narrow) || is_mostly_rounding {
        return false;
    }
    // Past the precision, go on only for a verdict that half of it would bring: that takes at
    // most about four times the rounds.
    let limit = precision / 2.0;
    let could_be_same = margin - (ratio - 1.0).abs() >= limit;
    let could_differ = comparison.verdict == Verdict::Unclear && effect >= limit;
    half_width > precision || (half_width > limit && (could_be_same || could_differ))
}
