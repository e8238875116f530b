//! One series along the points of a history or a follow, on one scale.

use crate::{Point, Series};
use std::collections::HashMap;

/// A commit's value over that of the commit at which its line starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    pub ratio: f64,
    pub low: f64,
    pub high: f64,
}

/// One for each point. A level builds on that of the commit with which its point was compared, and
/// the errors of their separate runs add up as squares. Where that chain breaks, a new line starts
/// and the earlier one is left out, since the two have no common scale.
pub fn levels(points: &[Point], series: &Series) -> Vec<Option<Level>> {
    let mut levels = Vec::new();
    // Each commit's effect and squared half-width.
    let mut known: HashMap<&str, (f64, f64)> = HashMap::new();
    for point in points {
        let Some(change) = point.comparison.change(series) else {
            levels.push(None);
            continue;
        };
        if point.is_anchor() || !known.contains_key(&*point.against) {
            levels.fill(None);
            known = HashMap::from([(&*point.against, (0.0, 0.0))]);
        }
        let (mut effect, mut square) = known[&*point.against];
        if !point.is_anchor() {
            effect += change.effect();
            square += ((change.high / change.low).ln() / 2.0).powi(2);
        }
        known.entry(&point.commit.id).or_insert((effect, square));
        let [low, ratio, high] = [-1.0, 0.0, 1.0].map(|side| (effect + side * square.sqrt()).exp());
        levels.push(Some(Level { ratio, low, high }));
    }
    levels
}
