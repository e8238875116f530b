//! Where in the range the change is, as far as the answers tell.
//!
//! A commit's level is its effect against the first commit, as a share of the whole change: 0 at
//! the first and 1 at the last. No half of the range is ever ruled out. The search splits the gap
//! between measured commits over which the level rises most, so it comes back from a wrong turn.

use super::Question;
use crate::{Change, Comparison};
use std::collections::{BTreeMap, BTreeSet};

/// A gap with a smaller share of the whole change is not searched.
const SMALLEST_GAP: f64 = 0.2;
/// A step with a smaller share is not named.
const SMALLEST_STEP: f64 = 0.15;
/// How often one question is asked in a row.
const MOST_TRIES: usize = 2;
/// With so many broken commits in a gap, the rest of it is taken to be broken too.
const MOST_BROKEN: usize = 12;

/// Two measured commits, with none between them.
#[derive(Clone, Copy)]
pub struct Gap {
    pub from: usize,
    pub to: usize,
    pub share: f64,
}

/// A gap whose ends differed when they were compared directly.
pub struct Confirmed<'a> {
    pub comparison: &'a Comparison,
    pub change: &'a Change,
    pub share: f64,
}

pub struct Gaps<'a> {
    last: usize,
    whole: Change,
    /// The measurements of commits between the ends.
    levels: BTreeMap<usize, Vec<&'a Change>>,
    pub broken: BTreeSet<usize>,
    pub steps: BTreeMap<(usize, usize), Confirmed<'a>>,
    /// How many more direct comparisons a gap may get, once it has had one.
    tries_left: BTreeMap<(usize, usize), usize>,
    /// The commit whose level the last answer gave.
    latest: Option<usize>,
}

impl<'a> Gaps<'a> {
    pub fn new(commits: usize, whole: &Change, answers: &'a [(Question, Comparison)]) -> Self {
        let mut gaps = Self {
            last: commits - 1,
            whole: whole.clone(),
            levels: BTreeMap::new(),
            broken: BTreeSet::new(),
            steps: BTreeMap::new(),
            tries_left: BTreeMap::new(),
            latest: None,
        };
        for (question, comparison) in answers {
            gaps.latest = None;
            match (*question, comparison.change(&whole.series)) {
                (Question::Ends, _) => {}
                (Question::Level(commit), Some(change)) => {
                    gaps.levels.entry(commit).or_default().push(change);
                    gaps.latest = Some(commit);
                }
                (Question::Level(commit), None) => {
                    gaps.levels.remove(&commit);
                    gaps.broken.insert(commit);
                }
                (Question::Step(from, to), _) => gaps.add_step(from, to, comparison),
            }
        }
        gaps
    }

    fn add_step(&mut self, from: usize, to: usize, comparison: &'a Comparison) {
        let change = comparison.change(&self.whole.series).filter(|change| change.differs);
        let share = change.map_or(0.0, |change| change.effect() / self.whole.effect());
        match change.filter(|_| share >= SMALLEST_STEP) {
            Some(change) => self.steps.insert((from, to), Confirmed { comparison, change, share }),
            None => self.steps.remove(&(from, to)),
        };
        let is_as_expected = share >= SMALLEST_STEP.max((self.level(to) - self.level(from)) * 0.7);
        let tries_left = self.tries_left.entry((from, to)).or_insert(MOST_TRIES);
        *tries_left = if is_as_expected { 0 } else { tries_left.saturating_sub(1) };
        // One of the levels that led here may be wrong, so both are measured anew.
        if !is_as_expected {
            self.levels.retain(|commit, _| ![from, to].contains(commit));
        }
    }

    fn level(&self, commit: usize) -> f64 {
        let Some(changes) = self.levels.get(&commit) else { return f64::from(commit == self.last) };
        let sum: f64 = changes.iter().map(|it| it.effect() * it.rounds as f64).sum();
        sum / rounds(changes) / self.whole.effect()
    }

    fn all(&self) -> Vec<Gap> {
        let measured = [0].into_iter().chain(self.levels.keys().copied()).chain([self.last]);
        let gap = |ends: &[usize]| {
            let (from, to) = (ends[0], ends[1]);
            Gap { from, to, share: self.level(to) - self.level(from) }
        };
        Vec::from_iter(measured).windows(2).map(gap).collect()
    }

    fn largest_of(&self, is_wanted: impl Fn(&(usize, usize)) -> bool) -> Option<Gap> {
        let gaps = self.all().into_iter().filter(|gap| gap.share >= SMALLEST_GAP);
        gaps.filter(|gap| is_wanted(&(gap.from, gap.to))).max_by(|a, b| a.share.total_cmp(&b.share))
    }

    /// The one to work on.
    pub fn largest_open(&self) -> Option<Gap> {
        self.largest_of(|ends| self.tries_left.get(ends) != Some(&0))
    }

    pub fn largest_unexplained(&self) -> Option<Gap> {
        self.largest_of(|ends| !self.steps.contains_key(ends))
    }

    /// The commit that was just measured, if its noise leaves open on which side the change is.
    pub fn doubtful(&self) -> Option<usize> {
        let commit = self.latest?;
        let (changes, gaps) = (&self.levels[&commit], self.all());
        let sides = gaps.windows(2).find(|sides| sides[0].to == commit)?;
        let noise = changes.iter().map(|it| it.noise).fold(self.whole.noise, f64::max);
        let error = noise / rounds(changes).sqrt() / self.whole.effect().abs();
        let from_halfway = (sides[0].share - sides[1].share).abs() / 2.0;
        (changes.len() < MOST_TRIES && from_halfway < 2.0 * error).then_some(commit)
    }

    /// The middle of a stretch of the gap that has not been tried. Broken commits come in runs, so
    /// the stretches at the gap's ends go first.
    pub fn untried(&self, gap: Gap) -> Option<usize> {
        let broken = self.broken.range(gap.from..gap.to).copied();
        let tried = Vec::from_iter([gap.from].into_iter().chain(broken).chain([gap.to]));
        let is_at_an_end = |ends: &[usize]| ends[0] == gap.from || ends[1] == gap.to;
        let stretches = tried.windows(2).filter(|ends| ends[1] - ends[0] > 1);
        let stretches = stretches.filter(|it| is_at_an_end(it) || tried.len() < MOST_BROKEN + 2);
        let ends = stretches.max_by_key(|ends| (is_at_an_end(ends), ends[1] - ends[0]))?;
        Some(ends[0].midpoint(ends[1]))
    }
}

fn rounds(changes: &[&Change]) -> f64 {
    changes.iter().map(|change| change.rounds).sum::<usize>() as f64
}
