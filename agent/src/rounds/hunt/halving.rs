//! How the cells stand after the screening trials so far.

use patchbench_model::{Better, Design, Outcome};
use std::collections::BTreeMap;

/// By variant and metric, the logarithms of the gains over the base.
type Gains<'a> = BTreeMap<(usize, &'a str), Vec<f64>>;

pub struct Standings<'a> {
    design: &'a Design,
    gains: BTreeMap<usize, Gains<'a>>,
}

impl<'a> Standings<'a> {
    pub fn new(design: &'a Design) -> Self {
        Self { design, gains: BTreeMap::new() }
    }

    /// Those in which some variant could be compared with the base.
    pub fn cells(&self) -> impl Iterator<Item = usize> {
        self.gains.keys().copied()
    }

    pub fn add(&mut self, cell: usize, outcomes: &BTreeMap<usize, Outcome>) {
        let design = self.design;
        let workloads = design.workloads.iter().filter(|it| it.name == design.cells[cell].workload);
        for metric in workloads.flat_map(|it| &it.metrics).filter(|it| it.primary) {
            let value = |variant| match outcomes.get(&variant)? {
                // An amount that appears from nothing is as large a change as any.
                Outcome::Samples(samples) => {
                    Some(samples.get(&metric.name)?.max(f64::MIN_POSITIVE).ln())
                }
                Outcome::Failed(_) => None,
            };
            for variant in 1..design.variants.len() {
                let Some((base, own)) = value(0).zip(value(variant)) else { continue };
                let gain = if metric.better == Better::Higher { own - base } else { base - own };
                self.gains
                    .entry(cell)
                    .or_default()
                    .entry((variant, &metric.name))
                    .or_default()
                    .push(gain);
            }
        }
    }

    /// Up to `count` of these cells: the worst first, and then the best.
    pub fn extremes(&self, cells: &[usize], count: usize) -> Vec<usize> {
        let ranked = |sign: f64| {
            let score = |cell: &usize| {
                let all = self.gains.get(cell)?.values();
                Some((all.map(|gains| cautious_mean(gains, sign)).reduce(f64::max)?, *cell))
            };
            let mut scored = Vec::from_iter(cells.iter().filter_map(score));
            scored.sort_by(|one, other| other.0.total_cmp(&one.0));
            scored.into_iter().map(|(_, cell)| cell)
        };
        // A reviewer looks for the worst case first.
        let mut kept = Vec::from_iter(ranked(-1.0).take((count * 3).div_ceil(5)));
        let best = Vec::from_iter(
            ranked(1.0).filter(|cell| !kept.contains(cell)).take(count - kept.len()),
        );
        kept.extend(best);
        kept
    }
}

/// The mean in the direction of `sign`, less one standard error, or noisy cells would crowd out the rest.
fn cautious_mean(gains: &[f64], sign: f64) -> f64 {
    let count = gains.len() as f64;
    let mean = gains.iter().sum::<f64>() / count;
    let squares: f64 = gains.iter().map(|gain| (gain - mean).powi(2)).sum();
    sign * mean - (squares / (count - 1.0).max(1.0) / count).sqrt()
}
