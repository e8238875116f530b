//! Decides which cells deserve another round.

use crate::compare::{Comparer, consecutive, metrics_of};
use crate::options::Verdict;
use crate::view::Comparison;
use patchbench_model::{Percent, Rule, RunResult};

/// No cell stops before this many rounds.
pub(crate) const ENOUGH_ROUNDS: usize = 6;
/// However large an effect is, it is not known well enough at a wider half-width than this.
const WIDEST_CLEAR: f64 = 0.1;
/// Samples with zeros have no interval that could narrow, so their rounds are counted.
const MOST_ROUNDS_WITH_ZEROS: usize = 30;

/// The indexes of the cells in which some comparison is still open: with the base, with the
/// plan's reference, or between the steps of a series.
pub fn open_cells(result: &RunResult, precision: Percent) -> Vec<usize> {
    let comparer = Comparer::new(result, 0, None, result.design.margin);
    open_comparisons(&comparer, precision).into_iter().map(|(cell, _)| cell).collect()
}

/// Each open cell, with the comparisons that keep it open. A base that is measured alone has none.
pub(crate) fn open_comparisons(
    comparer: &Comparer,
    precision: Percent,
) -> Vec<(usize, Vec<Comparison>)> {
    let result = comparer.result;
    let others: Vec<usize> = (1..result.design.variants.len()).collect();
    let variants = &result.design.variants;
    let asked = result.plan.as_ref().and_then(|plan| plan.measure.reference.as_ref());
    let reference = variants.iter().position(|name| Some(name) == asked);
    let with_reference =
        reference.into_iter().flat_map(|from| others.iter().map(move |to| (from, *to)));
    let further: Vec<_> =
        with_reference.chain(consecutive(result)).filter(|(from, to)| from != to).collect();
    let (margin, precision) = (comparer.margin.fraction(), precision.fraction().ln_1p());
    // A clear effect is known well enough once its half-width is this share of it.
    let share_of_effect = if result.rule() == Rule::Mixture { 0.25 } else { 1.0 / 3.0 };
    let of_cell = |cell: usize| {
        let rounds = comparer.rounds(cell);
        let is_young = rounds < ENOUGH_ROUNDS;
        let is_open = |it: &Comparison| match it.difference {
            _ if it.verdict == Verdict::Failed => false,
            _ if is_young => true,
            Some(_) => it.verdict == Verdict::Unclear && rounds < MOST_ROUNDS_WITH_ZEROS,
            // A metric that most rounds lack will not be settled by more of them.
            None if it.ratio.is_none() || 2 * it.measurement.rounds < rounds => false,
            None => needs_rounds(it, margin, precision, share_of_effect),
        };
        let (mut open, mut is_alone) = (Vec::new(), false);
        for metric in metrics_of(result, cell).iter().filter(|metric| metric.primary) {
            let compared = comparer.compare(cell, metric, 0, &others);
            is_alone |= is_young && others.is_empty() && !compared.base.failed;
            let pairs = further.iter().filter(|_| !is_young);
            let pairs =
                pairs.flat_map(|&(from, to)| comparer.compare(cell, metric, from, &[to]).variants);
            open.extend(compared.variants.into_iter().chain(pairs).filter(is_open));
        }
        (is_alone || !open.is_empty()).then_some((cell, open))
    };
    (0..result.design.cells.len()).filter_map(of_cell).collect()
}

impl Comparer<'_> {
    /// How often the cell was measured.
    pub(crate) fn rounds(&self, cell: usize) -> usize {
        self.trials(cell).iter().filter(|trial| trial.variant == 0).count()
    }
}

fn needs_rounds(
    comparison: &Comparison,
    margin: f64,
    precision: f64,
    share_of_effect: f64,
) -> bool {
    let (Some(ratio), Some(low), Some(high)) = (comparison.ratio, comparison.low, comparison.high)
    else {
        return true;
    };
    let (effect, half_width) = (ratio.ln().abs(), (high / low).ln() / 2.0);
    let beyond_margin = low > 1.0 + margin || high < 1.0 - margin;
    let narrow = half_width <= (effect * share_of_effect).min(WIDEST_CLEAR);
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
