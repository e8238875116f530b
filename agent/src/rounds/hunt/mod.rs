//! Chooses the few cells of many that are worth measuring: by their reach, and then by cheap trials.
//!
//! Picking the worst of many noisy cells overstates it. So the samples here only choose, and the
//! chosen cells are judged on fresh rounds, as if they were the whole run.

mod halving;
mod ranking;
#[cfg(test)]
mod tests;

use crate::experiment::Screener;
use crate::os::fault;
use crate::os::seed::Seed;
use anyhow::Result;
use halving::Standings;
use patchbench_model::reach::Reach;
use patchbench_model::screening::Screening;
use patchbench_model::{Design, Measure, Outcome, Stop};
use rand::seq::SliceRandom;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// This many are confirmed as the worst and the best.
const CONFIRMED: usize = 5;
/// Beside those, so many workloads are measured as a check, and so many cells in which a variant failed.
const MOST_CHECKS: usize = 6;
const MOST_FAILED: usize = 3;
/// The steps before the rounds end at these shares of the budget.
const COUNTING_ENDS: f64 = 0.4;
const REGRESSION_TESTS_END: f64 = 0.52;
const SCREENING_ENDS: f64 = 0.65;
const MOST_PASSES_A_STAGE: u32 = 3;

/// What a hunt may choose from.
pub struct Field<'a> {
    pub design: &'a Design,
    /// These workloads count only if they run the changed lines.
    pub candidates: BTreeSet<&'a str>,
    pub changes: Changes,
}

/// How much reach can tell about the variants' changes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Changes {
    /// Every change is a line that can be counted.
    Counted,
    /// Some have no line to run, such as a struct or a constant.
    PartlyCounted,
    /// Some variant has no line to count, so any workload may show its effect.
    Uncounted,
}

/// Is told of each step: its name, its cell, and the time that is used up.
pub type Announce<'a> = &'a mut dyn FnMut(&'static str, Option<usize>, Duration);

pub fn run(
    measure: &Measure,
    field: &Field,
    screener: &mut dyn Screener,
    announce: Announce,
) -> Result<Screening> {
    let mut hunt = Hunt {
        standings: Standings::new(field.design),
        screening: Screening::default(),
        failed: BTreeSet::new(),
        broken: BTreeSet::new(),
        passes: 0,
        is_interrupted: false,
        measure,
        field,
        screener,
        announce,
    };
    let cells = hunt.by_reach()?;
    hunt.find_regression_tests()?;
    let best_and_worst = hunt.halve(cells)?;
    let chosen = hunt.complete(best_and_worst);
    let mut screening = hunt.screening;
    screening.cells = field.design.cells.len();
    screening.only_screened = hunt.standings.cells().filter(|cell| !chosen.contains(cell)).count();
    screening.chosen = chosen;
    screening.seconds = hunt.screener.elapsed().as_secs_f64();
    Ok(screening)
}

struct Hunt<'a> {
    measure: &'a Measure,
    field: &'a Field<'a>,
    screener: &'a mut dyn Screener,
    announce: Announce<'a>,
    screening: Screening,
    standings: Standings<'a>,
    /// A variant failed in these cells, and that must be reported.
    failed: BTreeSet<usize>,
    /// The base failed in these cells of candidates.
    broken: BTreeSet<usize>,
    passes: u32,
    /// The cells are then chosen by the trials so far, for a continued run to confirm.
    is_interrupted: bool,
}

impl Hunt<'_> {
    fn workload(&self, cell: usize) -> &str {
        &self.field.design.cells[cell].workload
    }

    fn is_candidate(&self, cell: usize) -> bool {
        self.field.candidates.contains(self.workload(cell))
    }

    /// The time until this share of the budget is used up.
    fn left(&self, share: f64) -> Duration {
        match self.measure.stop {
            Stop::Precision { budget, .. } => {
                budget.0.mul_f64(share).saturating_sub(self.screener.elapsed())
            }
            Stop::Rounds(_) => Duration::MAX,
        }
    }

    /// The cells to screen: all of the candidates that run the changed lines most, and all others.
    fn by_reach(&mut self) -> Result<Vec<usize>> {
        let all = Vec::from_iter(0..self.field.design.cells.len());
        let mut candidates =
            Vec::from_iter(all.iter().copied().filter(|cell| self.is_candidate(*cell)));
        if candidates.is_empty() || self.field.changes == Changes::Uncounted {
            return Ok(all);
        }
        // If time runs out, each workload should have been counted at least at its largest size.
        let is_last =
            |cell: usize| cell + 1 == all.len() || self.workload(cell) != self.workload(cell + 1);
        candidates.sort_by_key(|cell| !is_last(*cell));
        let (mut reaches, mut unknown) = (Vec::<(usize, usize, Reach)>::new(), BTreeSet::new());
        for cell in candidates {
            // Until a cell runs the patch, there is nothing to screen, so its time goes to counting.
            let end = if self.screening.reaching == 0 { SCREENING_ENDS } else { COUNTING_ENDS };
            if self.left(end).is_zero() {
                self.screening.skipped += 1;
                continue;
            }
            (self.announce)("finding what runs the patch", Some(cell), self.screener.elapsed());
            let Some(counted) = self.screener.reach(cell)? else {
                // The patch may be why it failed, which a trial will show.
                unknown.insert(cell);
                continue;
            };
            self.screening.counted += 1;
            self.screening.reaching +=
                usize::from(counted.iter().any(|(_, reach)| reach.lines > 0));
            for (variant, reach) in counted {
                self.screening.functions.entry(variant).or_default().extend(reach.functions.keys());
                for (function, rate) in &reach.functions {
                    let most = self
                        .screening
                        .rates
                        .entry(variant)
                        .or_default()
                        .entry(*function)
                        .or_default();
                    *most = (*rate).max(*most);
                }
                reaches.push((cell, variant, reach));
            }
        }
        let hottest = ranking::hottest_workloads(self.field.design, &reaches);
        let is_blind = hottest.is_empty() && self.field.changes == Changes::PartlyCounted;
        let is_due = |cell: &usize| {
            is_blind
                || !self.is_candidate(*cell)
                || unknown.contains(cell)
                || hottest.contains(self.workload(*cell))
        };
        Ok(all.into_iter().filter(is_due).collect())
    }

    fn find_regression_tests(&mut self) -> Result<()> {
        if !self.screening.functions.is_empty() {
            (self.announce)("finding tests for what no cell ran", None, self.screener.elapsed());
            let (seen, time) = (&self.screening.functions, self.left(REGRESSION_TESTS_END));
            self.screening.regression_tests = self.screener.regression_tests(seen, time)?;
        }
        Ok(())
    }

    /// Successive halving: each stage gets an equal part of the time, and keeps the extremes.
    fn halve(&mut self, mut cells: Vec<usize>) -> Result<Vec<usize>> {
        // A budget that ends the first pass must not always cut off the same workloads.
        cells.shuffle(&mut Seed(self.measure.seed).of("screening").random());
        cells.sort_by_key(|cell| self.is_candidate(*cell));
        let due = cells.clone();
        if cells.len() <= CONFIRMED && cells.iter().any(|cell| self.is_candidate(*cell)) {
            // A candidate that does not run on the base must not fail the run.
            self.pass(&cells)?;
            cells.retain(|cell| !self.broken.contains(cell));
        }
        while cells.len() > CONFIRMED {
            let stages = std::iter::successors(Some(cells.len()), |count| Some(survivors(*count)));
            let stages = stages.take_while(|count| *count > CONFIRMED).count() as u32;
            let (began, allowed) = (self.screener.elapsed(), self.left(SCREENING_ENDS) / stages);
            for passes in 1..=MOST_PASSES_A_STAGE {
                self.pass(&cells)?;
                let spent = self.screener.elapsed() - began;
                if spent + spent / passes > allowed {
                    break;
                }
            }
            cells = self.standings.extremes(&cells, survivors(cells.len()));
        }
        if self.passes > 0 {
            let tried = BTreeSet::from_iter(
                self.standings.cells().chain(self.failed.union(&self.broken).copied()),
            );
            self.screening.skipped += due.iter().filter(|cell| !tried.contains(cell)).count();
        }
        Ok(cells)
    }

    fn pass(&mut self, cells: &[usize]) -> Result<()> {
        for &cell in cells {
            let has_enough = self.standings.cells().count() + self.failed.len() >= CONFIRMED;
            if self.is_interrupted || (self.left(SCREENING_ENDS).is_zero() && has_enough) {
                break;
            }
            if self.failed.contains(&cell) || self.broken.contains(&cell) {
                continue;
            }
            (self.announce)("screening", Some(cell), self.screener.elapsed());
            let seed = Seed(self.measure.seed).of("screening order").of(cell);
            let order = seed.balanced_order(self.passes as usize, self.field.design.variants.len());
            let outcomes = match self.screener.screen(self.passes, cell, &order) {
                Err(error) if has_enough && fault::is_interrupt(&error) => {
                    self.is_interrupted = true;
                    break;
                }
                outcomes => BTreeMap::from_iter(outcomes?),
            };
            let has_failed = |outcome: &Outcome| matches!(outcome, Outcome::Failed(_));
            if outcomes.get(&0).is_some_and(has_failed) && self.is_candidate(cell) {
                self.screening.unrunnable.insert(self.workload(cell).into());
                self.broken.insert(cell);
            } else if outcomes.values().any(has_failed) {
                self.failed.insert(cell);
            }
            self.standings.add(cell, &outcomes);
        }
        self.passes += 1;
        Ok(())
    }

    /// Adds the failures and, where the hunt chose the workloads, the worst cell of each that it did not.
    fn complete(&self, best_and_worst: Vec<usize>) -> BTreeSet<usize> {
        let mut chosen = BTreeSet::from_iter(best_and_worst);
        chosen.extend(self.failed.iter().take(MOST_FAILED));
        let design = self.field.design;
        let given = design.workloads.iter().filter(|it| !self.field.candidates.contains(&*it.name));
        for workload in given.filter(|_| !self.field.candidates.is_empty()).take(MOST_CHECKS) {
            let cells = Vec::from_iter(
                (0..design.cells.len()).filter(|cell| self.workload(*cell) == workload.name),
            );
            if !cells.iter().any(|cell| chosen.contains(cell)) {
                chosen.extend(self.standings.extremes(&cells, 1).first().or(cells.first()));
            }
        }
        if chosen.is_empty() {
            // Nothing runs, and measuring one cell makes the report say why.
            chosen.insert(self.broken.first().copied().unwrap_or(0));
        }
        chosen
    }
}

/// A large field is cut harder, since most of it is plainly the same.
fn survivors(cells: usize) -> usize {
    cells.div_ceil(if cells > 100 { 3 } else { 2 }).max(CONFIRMED)
}
