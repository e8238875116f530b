//! The speed at chosen commits.
//!
//! Each is paired with the first, the anchor, so the host's drift never shows as a change. Where
//! two neighbours seem to differ, a fresh run compares them directly, and only that marks a step.

use crate::{Change, Commit, Comparison, Effort, Order, Search, Series};
use patchbench_model::{Percent, RunId};
use serde::{Deserialize, Serialize};

/// In one history.
pub const MOST_POINTS: usize = 10_000;

/// One commit of a history or a follow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub commit: Commit,
    /// The id of the commit that it was compared with. A first point has its own.
    pub against: String,
    pub comparison: Comparison,
    /// In a history: the confirmed changes since the last point that has numbers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Change>,
    /// The run that looked for those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_run: Option<RunId>,
    /// Why that run could not check every suspected step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_failure: Option<String>,
}

impl Point {
    pub fn new(commit: Commit, against: String, comparison: Comparison) -> Self {
        Self { commit, against, comparison, steps: Vec::new(), step_run: None, step_failure: None }
    }

    /// It was compared with a copy of itself, so its changes are noise.
    pub fn is_anchor(&self) -> bool {
        self.against == self.commit.id
    }

    fn level(&self, series: &Series) -> Option<f64> {
        self.comparison.change(series).map(|it| if self.is_anchor() { 0.0 } else { it.effect() })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    commits: Vec<Commit>,
    margin: Percent,
    points: Vec<Point>,
}

impl History {
    /// Spreads at most `count` points evenly over the commits, both ends included.
    pub fn new(commits: &[Commit], count: usize, margin: Percent) -> Self {
        let count = count.min(commits.len());
        let place = |point: usize| point * (commits.len() - 1) / (count - 1).max(1);
        let commits = (0..count).map(|point| commits[place(point)].clone()).collect();
        Self { commits, margin, points: Vec::new() }
    }

    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// The point before the latest, and by how much each series seems to have moved since, if any
    /// has moved and that is still to be checked.
    fn suspicion(&self) -> Option<(&Point, Vec<(Series, f64)>)> {
        let (latest, earlier) = self.points.split_last().filter(|it| it.0.step_run.is_none())?;
        let before = earlier.iter().rfind(|point| !point.comparison.changes.is_empty())?;
        let moved = latest.comparison.changes.iter().filter_map(|change| {
            let effect = change.effect() - before.level(&change.series)?;
            (effect.exp_m1().abs() > self.margin.fraction())
                .then(|| (change.series.clone(), effect))
        });
        Some((before, Vec::from_iter(moved))).filter(|(_, moved)| !moved.is_empty())
    }
}

impl Search for History {
    fn next(&self) -> Option<Order> {
        if self.points.first().is_some_and(|anchor| anchor.comparison.changes.is_empty()) {
            return None;
        }
        let (done, all) = (self.points.len(), self.commits.len());
        let (purpose, from, to, number) = match self.suspicion() {
            Some((before, _)) => {
                ("History, checking a step".into(), &before.commit, done - 1, 2 * done - 1)
            }
            None => {
                (format!("History, {} of {all}", done + 1), self.commits.first()?, done, 2 * done)
            }
        };
        // The anchor's own run only has to show that it works.
        let effort = if to == 0 { Effort::Rounds(Order::FIRST_ROUNDS) } else { Effort::AsPlanned };
        let (from, to) = (from.clone(), self.commits.get(to)?.clone());
        Some(Order { purpose, from, to, cell: None, effort, number: number as u64 })
    }

    fn record(&mut self, comparison: Comparison) {
        let Some(Order { from, to, .. }) = self.next() else { return };
        let moved = self.suspicion().map(|(_, moved)| moved);
        let Some((moved, latest)) = moved.zip(self.points.last_mut()) else {
            return self.points.push(Point::new(to, from.id, comparison));
        };
        let confirmed = moved.iter().filter_map(|(series, effect)| {
            let change = comparison.change(series)?;
            (change.is_step(self.margin) && change.effect() * effect > 0.0).then(|| change.clone())
        });
        latest.steps = confirmed.collect();
        (latest.step_run, latest.step_failure) = (Some(comparison.run), comparison.failure);
    }
}
