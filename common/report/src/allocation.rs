//! Chooses, among the open cells, those in which the next round buys most.
//!
//! Each cell has a price: the seconds that its next verdict would take. The choice cannot spoil an
//! interval, since each holds at every number of rounds.

use crate::compare::Comparer;
use crate::forecast::{Forecast, seconds_a_round};
use crate::options::Verdict;
use crate::stopping::open_comparisons;
use crate::view::Comparison;
use patchbench_model::{Percent, RunResult};
use std::time::Duration;

/// Every cell gets this many rounds before its samples are trusted to price it.
const UNPRICED_ROUNDS: usize = 3;
/// A verdict is worth as much as halving this many intervals.
const HALVINGS_A_VERDICT: f64 = 20.0;
/// In standard errors. Without it, a cell whose first rounds were unlucky would wait for too long.
const BENEFIT_OF_DOUBT: f64 = 1.0;
/// A round's links serve all its cells. So it takes each cell that costs at most this many times
/// the cheapest, and each that is cheap in any case.
const NEARLY_AS_CHEAP: f64 = 3.0;
const CHEAP_SECONDS: f64 = 10.0;

/// Those of the [`open_cells`](crate::open_cells) that the next round should measure, with `left`
/// of the budget to go. It is empty only if no cell is open.
pub fn next_cells(result: &RunResult, precision: Percent, left: Duration) -> Vec<usize> {
    let comparer = Comparer::new(result, 0, None, result.design.margin);
    let open = open_comparisons(&comparer, precision).into_iter();
    let priced =
        Vec::from_iter(open.map(|(cell, open)| (cell, price(&comparer, cell, &open, left))));
    let cheapest = priced.iter().map(|(_, price)| *price).fold(f64::INFINITY, f64::min);
    let dearest = (NEARLY_AS_CHEAP * cheapest).max(CHEAP_SECONDS);
    priced.into_iter().filter(|(_, price)| *price <= dearest).map(|(cell, _)| cell).collect()
}

fn price(comparer: &Comparer, cell: usize, open: &[Comparison], left: Duration) -> f64 {
    let so_far = comparer.rounds(cell);
    if so_far < UNPRICED_ROUNDS || open.is_empty() {
        return 0.0;
    }
    let seconds = seconds_a_round(comparer, cell).unwrap_or(1.0);
    let rounds = |comparison: &Comparison| {
        // Without an interval, all that is known is that the rounds so far were too few.
        let Some(forecast) = Forecast::of(comparer, comparison) else { return so_far as f64 };
        let halving = forecast.rounds_to_narrow(0.5).map(|it| it as f64 * HALVINGS_A_VERDICT);
        let verdict = (comparison.verdict == Verdict::Unclear)
            .then(|| Some(forecast.rounds_to_verdict(BENEFIT_OF_DOUBT)? as f64))
            .flatten()
            .filter(|rounds| rounds * seconds <= left.as_secs_f64());
        halving.into_iter().chain(verdict).fold(f64::INFINITY, f64::min)
    };
    // One round serves all the cell's comparisons, so their gains add up.
    seconds / open.iter().map(|comparison| rounds(comparison).recip()).sum::<f64>()
}
