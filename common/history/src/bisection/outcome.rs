//! What a finished bisection found.

use super::Bisection;
use super::gaps::Confirmed;
use crate::{Change, Commit};
use patchbench_model::RunId;
use serde::{Deserialize, Serialize};

/// A commit with this share of the whole change is the culprit, even if others have the rest.
const CULPRITS_SHARE: f64 = 2.0 / 3.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub ending: Ending,
    /// The full id of the commit that has all or most of the change.
    pub culprit: Option<String>,
    pub good: Commit,
    pub bad: Commit,
    /// How many commits follow the good one, up to the bad one.
    pub commits: usize,
    /// The bad commit against the good one.
    pub whole: Option<Change>,
    /// The largest first.
    pub steps: Vec<Step>,
    /// The commits around the largest part of the change that no step explains.
    pub unexplained: Option<[Commit; 2]>,
    /// They did not build or run.
    pub skipped: Vec<Commit>,
    /// Why the ends could not be compared, wholly or in part.
    pub failure: Option<String>,
    pub comparisons: usize,
    /// The run that confirmed the largest step, or else the one that compared the ends.
    pub run: RunId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// The ends could not be compared.
    Failed,
    /// No difference between the ends was found.
    NoDifference,
    /// One step has the change.
    Found,
    /// Several commits share it.
    Spread,
    /// The ends differ, but no fresh run confirmed a place.
    Unclear,
}

/// A change between two commits that was confirmed on fresh rounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub from: Commit,
    pub to: Commit,
    /// How many commits may have caused it. All but the last could not be measured.
    pub suspects: usize,
    pub change: Change,
    /// Of the whole change, as a fraction. Both are measured, so it can be above 1.
    pub share: f64,
    pub run: RunId,
}

impl Step {
    /// After a branch was rewritten, even neighbours in a range need not be parent and child.
    pub fn is_one_commit(&self) -> bool {
        self.to.is_child_of(&self.from)
    }

    /// Noise alone does not make it so much smaller than the whole.
    fn is_only_part_of(&self, whole: &Change) -> bool {
        let most = self.change.high.ln().max(-self.change.low.ln());
        self.share < 0.5 || most < whole.least_effect()
    }
}

impl Bisection {
    /// There is none until the search is over.
    pub fn outcome(&self) -> Option<Outcome> {
        let ends = self.ends().filter(|_| self.question().is_none())?;
        let commit = |index: usize| self.commits[index].clone();
        let only = ends.changes.first().filter(|_| ends.changes.len() == 1);
        let mut outcome = Outcome {
            ending: if ends.changes.is_empty() { Ending::Failed } else { Ending::NoDifference },
            culprit: None,
            good: commit(0),
            bad: commit(self.commits.len() - 1),
            commits: self.commits.len() - 1,
            whole: only.cloned(),
            steps: Vec::new(),
            unexplained: None,
            skipped: Vec::new(),
            failure: ends.failure.clone(),
            comparisons: self.answers.len(),
            run: ends.run.clone(),
        };
        let Some(whole) = self.whole() else { return Some(outcome) };
        let gaps = self.gaps(whole);
        let step = |(&(from, to), found): (&(usize, usize), &Confirmed)| Step {
            from: commit(from),
            to: commit(to),
            suspects: to - from,
            change: found.change.clone(),
            share: found.share,
            run: found.comparison.run.clone(),
        };
        outcome.steps = gaps.steps.iter().map(step).collect();
        outcome.steps.sort_by(|this, that| that.share.total_cmp(&this.share));
        outcome.skipped = gaps.broken.iter().copied().map(commit).collect();
        let unexplained = gaps.largest_unexplained().map(|gap| [gap.from, gap.to].map(commit));
        outcome.ending = match &outcome.steps[..] {
            [] if unexplained.is_some() => Ending::Unclear,
            [step] if outcome.commits == step.suspects || !step.is_only_part_of(whole) => {
                Ending::Found
            }
            _ => Ending::Spread,
        };
        outcome.unexplained = unexplained.filter(|_| outcome.ending != Ending::Found);
        if let Some(step) = outcome.steps.first() {
            let has_most = outcome.ending == Ending::Found || step.share >= CULPRITS_SHARE;
            outcome.culprit = (has_most && step.is_one_commit()).then(|| step.to.id.clone());
            outcome.run = step.run.clone();
        }
        Some(outcome)
    }
}
