//! The search for the commits that changed a speed.
//!
//! It compares the two ends, and then measures commits between them against the first. Those
//! measurements only steer it. A commit is named once a fresh run has shown that it differs from
//! its parent, so noise can cost time but cannot put the blame on the wrong commit.

mod gaps;
mod outcome;
mod prose;

pub use outcome::{Ending, Outcome, Step};

use crate::{Change, Commit, Comparison, Effort, Order, Search, Series};
use gaps::{Gap, Gaps};
use patchbench_model::Percent;
use patchbench_model::words::counted;
use serde::{Deserialize, Serialize};

/// The search ends once the confirmed steps have this share of the whole change.
const EXPLAINED: f64 = 0.75;
const MOST_STEPS: usize = 4;
/// A measurement that steers has a standard error of the change in its gap over this.
const SHARPNESS: f64 = 8.0;
const FEWEST_ROUNDS: usize = 6;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bisection {
    /// From the good one to the bad one.
    commits: Vec<Commit>,
    /// Unless it is given, the first comparison chooses the one that differs most clearly.
    series: Option<Series>,
    answers: Vec<(Question, Comparison)>,
}

/// Its numbers are indexes of commits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Question {
    /// The last commit against the first.
    Ends,
    /// This commit against the first.
    Level(usize),
    /// The second against the first, where no commit between them can be measured.
    Step(usize, usize),
}

impl Bisection {
    /// There must be two commits or more.
    pub fn new(commits: Vec<Commit>, series: Option<Series>) -> Self {
        assert!(commits.len() >= 2, "a bisection has two ends");
        Self { commits, series, answers: Vec::new() }
    }

    /// Each comparison so far, with its earlier and its later commit.
    pub fn comparisons(&self) -> impl Iterator<Item = (&Commit, &Commit, &Comparison)> {
        self.answers.iter().map(|(question, comparison)| {
            let (from, to) = self.pair(*question);
            (from, to, comparison)
        })
    }

    fn pair(&self, question: Question) -> (&Commit, &Commit) {
        let (from, to) = match question {
            Question::Ends => (0, self.commits.len() - 1),
            Question::Level(commit) => (0, commit),
            Question::Step(from, to) => (from, to),
        };
        (&self.commits[from], &self.commits[to])
    }

    fn ends(&self) -> Option<&Comparison> {
        self.answers.iter().rfind(|(question, _)| *question == Question::Ends).map(|it| &it.1)
    }

    /// The change from the first commit to the last, if there is one.
    fn whole(&self) -> Option<&Change> {
        self.ends()?.change(self.series.as_ref()?).filter(|change| change.differs)
    }

    fn gaps(&self, whole: &Change) -> Gaps<'_> {
        Gaps::new(self.commits.len(), whole, &self.answers)
    }

    /// Four times what a search without noise takes, and some more for broken commits.
    fn is_out_of_tries(&self) -> bool {
        self.answers.len() >= 4 * self.commits.len().ilog2() as usize + 32
    }

    fn question(&self) -> Option<(Question, Option<Gap>)> {
        let Some(ends) = self.ends() else { return Some((Question::Ends, None)) };
        let whole = self.whole()?;
        // The clearest of several changes is likely to be overstated, so it is measured again.
        if ends.changes.len() > 1 {
            return Some((Question::Ends, None));
        }
        let gaps = self.gaps(whole);
        let explained: f64 = gaps.steps.values().map(|step| step.share).sum();
        let is_over = explained >= EXPLAINED || gaps.steps.len() >= MOST_STEPS;
        if is_over || self.is_out_of_tries() {
            return None;
        }
        let gap = gaps.largest_open()?;
        let question = match gaps.doubtful().or_else(|| gaps.untried(gap)) {
            Some(commit) => Question::Level(commit),
            None => Question::Step(gap.from, gap.to),
        };
        Some((question, Some(gap)))
    }
}

impl Search for Bisection {
    fn next(&self) -> Option<Order> {
        let (question, gap) = self.question()?;
        let (purpose, effort) = match (question, gap.zip(self.whole())) {
            (Question::Level(_), Some((gap, whole))) => {
                let needed = (SHARPNESS * whole.noise / (gap.share * whole.effect())).powi(2);
                let most = (2 * whole.rounds).max(FEWEST_ROUNDS);
                let rounds = (needed.ceil() as usize).clamp(FEWEST_ROUNDS, most);
                let left = counted(gap.to - gap.from, "commit");
                (format!("Bisection, {left} left"), Effort::Rounds(rounds as u32))
            }
            (Question::Step(..), Some((gap, whole))) => {
                let enough = (gap.share.min(1.0) * whole.effect()).abs() / 4.0;
                let enough = Percent((enough * 1000.0).round().min(100.0) / 10.0);
                ("Bisection, confirming".into(), Effort::Precision(enough))
            }
            _ => ("Bisection, both ends".into(), Effort::AsPlanned),
        };
        let (from, to) = self.pair(question);
        Some(Order {
            purpose,
            from: from.clone(),
            to: to.clone(),
            cell: self.series.as_ref().map(|series| series.cell.clone()),
            effort,
            number: self.answers.len() as u64 + 1,
        })
    }

    fn record(&mut self, mut comparison: Comparison) {
        let Some((question, _)) = self.question() else { return };
        match &self.series {
            Some(series) => comparison.changes.retain(|change| change.series == *series),
            None => self.series = comparison.differences().first().map(|it| it.series.clone()),
        }
        self.answers.push((question, comparison));
    }
}
