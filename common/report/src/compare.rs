//! The one comparison: from trials to ratios, intervals and verdicts.

use crate::metric::NOISE_WORD;
use crate::options::Verdict;
use crate::reach::Reaches;
use crate::series::Series;
use crate::stats::{Confidence, FEWEST_SAMPLES, Interval, Moments};
use crate::view::{CellComparison, Comparison, Measurement};
use patchbench_model::{Better, Metric, Percent, RunResult, Trial};
use std::collections::HashMap;

/// The chance that any interval of a report misses its truth.
const ALPHA: f64 = 0.05;

/// A result, arranged for comparing.
pub(crate) struct Comparer<'a> {
    pub result: &'a RunResult,
    pub margin: Percent,
    /// How many comparisons share the report's 5% of error.
    pub family: usize,
    pub reaches: Reaches<'a>,
    pub confidence: Confidence,
    /// By cell, in the order of their rounds.
    trials: Vec<Vec<&'a Trial>>,
    /// Whether the first variant is a copy of the second.
    copies: HashMap<(usize, usize), bool>,
}

/// Whether a report shows this metric, given the one asked for.
pub(crate) fn is_shown(metric: &Metric, asked: Option<&str>) -> bool {
    asked.map_or(metric.primary, |name| metric.name == name)
}

/// The consecutive variants of a series measured patch by patch, as (before, after).
pub(crate) fn consecutive(result: &RunResult) -> Vec<(usize, usize)> {
    let Some(plan) = &result.plan else { return Vec::new() };
    (0..plan.variants.len()).filter_map(|after| Some((plan.predecessor(after)?, after))).collect()
}

impl<'a> Comparer<'a> {
    pub fn new(
        result: &'a RunResult,
        reference: usize,
        metric: Option<&str>,
        margin: Percent,
    ) -> Self {
        let design = &result.design;
        let mut trials = vec![Vec::new(); design.cells.len()];
        for trial in &result.trials {
            if let Some(of_cell) = trials.get_mut(trial.cell) {
                of_cell.push(trial);
            }
        }
        trials.iter_mut().for_each(|of_cell| of_cell.sort_by_key(|trial| trial.round));

        let measured = |asked| {
            let metrics = (0..design.cells.len()).flat_map(|cell| metrics_of(result, cell));
            metrics.filter(|metric| is_shown(metric, asked)).count()
        };
        let steps = consecutive(result);
        let further =
            steps.iter().filter(|(before, after)| ![*before, *after].contains(&reference));
        let pairs = design.variants.len().saturating_sub(1) + further.count();
        // Picking one metric out of a report must not make its verdicts bolder.
        let family = (measured(None).max(measured(metric)) * pairs).max(1);

        let variants = result.plan.as_ref().map_or(&[][..], |plan| &plan.variants);
        let copies = (0..variants.len())
            .flat_map(|variant| [(variant, 0), (variant, reference)])
            .map(|(copy, of)| ((copy, of), variants[copy].is_control_of(&variants[of])))
            .collect();
        let confidence =
            Confidence::under(ALPHA / family as f64, design.early_stopping.then(|| result.rule()));
        Self { result, margin, family, reaches: Reaches::new(result), confidence, trials, copies }
    }

    pub fn trials(&self, cell: usize) -> &[&'a Trial] {
        &self.trials[cell]
    }

    pub fn is_control(&self, variant: usize, of: usize) -> bool {
        variant != of && self.copies.get(&(variant, of)) == Some(&true)
    }

    /// One for each variant.
    pub fn series(&self, cell: usize, metric: &str) -> Vec<Series> {
        let variants = self.result.design.variants.len();
        match metrics_of(self.result, cell).iter().find(|it| it.name == metric) {
            Some(metric) => Series::split(&self.trials[cell], variants, metric),
            None => vec![Series::default(); variants],
        }
    }

    /// Compares `variants` with `reference` on one cell.
    pub fn compare(
        &self,
        cell: usize,
        metric: &Metric,
        reference: usize,
        variants: &[usize],
    ) -> CellComparison {
        let design = &self.result.design;
        let series = self.series(cell, &metric.name);
        let from = &series[reference];
        let measured: Vec<_> =
            variants.iter().map(|it| &series[*it]).filter(|it| it.len() > 0).collect();
        let paired = design.paired_by_round
            && !measured.is_empty()
            && measured.iter().all(|to| from.shared_with(&[to]).len() > 0);
        let measurement = |index: usize, series: &Series| Measurement {
            variant: design.variants[index].clone(),
            index,
            value: series.mean(),
            rounds: series.len(),
            failed: series.failed,
            reach: self.reaches.of_cell(cell, index),
        };
        let base = measurement(
            reference,
            &if paired { from.shared_with(&measured) } else { from.clone() },
        );

        let comparison = |&index: &usize| {
            let to = &series[index];
            if from.len().min(to.len()) > 0 && (from.has_zero() || to.has_zero()) {
                let measurement = measurement(index, to);
                return Comparison {
                    ratio: None,
                    low: None,
                    high: None,
                    difference: measurement.value.zip(base.value).map(|(to, from)| to - from),
                    rounding_bias: 0.0,
                    verdict: self.verdict_with_zeros(from, to, metric.better),
                    control: self.is_control(index, reference),
                    measurement,
                };
            }
            let (measurement, interval) = if paired && to.len() > 0 {
                let (from, to) = (from.shared_with(&[to]), to.shared_with(&[from]));
                let mut measurement = measurement(index, &to);
                // A variant that lacks rounds is carried over to the reference's by its ratio,
                // so that the values shown still divide to the ratio shown.
                if let (Some(value), Some(all), Some(shared)) =
                    (&mut measurement.value, base.value, from.mean())
                {
                    *value *= all / shared;
                }
                (measurement, self.interval(metric, &from, &to, true))
            } else {
                (measurement(index, to), self.interval(metric, from, to, false))
            };
            let bounds = interval.map(|(it, _)| (it.low.exp(), it.high.exp()));
            let failed = from.failed || to.failed;
            Comparison {
                ratio: measurement.value.zip(base.value).map(|(to, from)| to / from),
                low: bounds.map(|(low, _)| low),
                high: bounds.map(|(_, high)| high),
                difference: None,
                rounding_bias: interval.map_or(0.0, |(_, bias)| bias),
                verdict: if failed { Verdict::Failed } else { self.verdict(bounds, metric.better) },
                control: self.is_control(index, reference),
                measurement,
            }
        };
        let variants = variants.iter().map(comparison).collect();
        let mode = self.trials[cell].iter().rev().find_map(|trial| trial.mode);
        CellComparison { cell, axes: design.cells[cell].axes.clone(), mode, base, variants }
    }

    /// With the part of its half-width that allows for rounded samples.
    fn interval(
        &self,
        metric: &Metric,
        from: &Series,
        to: &Series,
        paired: bool,
    ) -> Option<(Interval, f64)> {
        let (from_rounding, to_rounding) = (from.rounding(metric), to.rounding(metric));
        let interval = if paired {
            let floor = from_rounding.variance + to_rounding.variance;
            self.confidence
                .paired(Moments::of(&to.log_ratios_to(from)).with_variance_at_least(floor))
        } else {
            self.confidence.unpaired(
                Moments::of(&from.logs()).with_variance_at_least(from_rounding.variance),
                Moments::of(&to.logs()).with_variance_at_least(to_rounding.variance),
            )
        }?;
        let bias = from_rounding.bias + to_rounding.bias;
        Some((Interval::around(interval.estimate, interval.half_width() + bias)?, bias))
    }

    /// Zeros have no ratio and are far from normal, so only the way that each round went counts.
    fn verdict_with_zeros(&self, from: &Series, to: &Series, better: Better) -> Verdict {
        let (from, to) = (from.shared_with(&[to]), to.shared_with(&[from]));
        let (Some(before), Some(after)) = (from.mean(), to.mean()) else { return Verdict::Unclear };
        let differences = to.differences_from(&from);
        let higher = differences.iter().filter(|it| **it > 0.0).count();
        let lower = differences.iter().filter(|it| **it < 0.0).count();
        let (these, others) = if after > before { (higher, lower) } else { (lower, higher) };
        let is_beyond_margin = (after - before).abs() > before * self.margin.fraction();
        if higher + lower == 0 && differences.len() >= FEWEST_SAMPLES {
            Verdict::Same
        } else if !(is_beyond_margin && self.confidence.outnumbers(these, others)) {
            Verdict::Unclear
        } else if (after > before) == (better == Better::Higher) {
            Verdict::Faster
        } else {
            Verdict::Slower
        }
    }

    fn verdict(&self, bounds: Option<(f64, f64)>, better: Better) -> Verdict {
        let Some((low, high)) = bounds else { return Verdict::Unclear };
        let margin = self.margin.fraction();
        if low >= 1.0 - margin && high <= 1.0 + margin {
            Verdict::Same
        } else if low <= 1.0 && high >= 1.0 {
            Verdict::Unclear
        } else if (low > 1.0) == (better == Better::Higher) {
            Verdict::Faster
        } else {
            Verdict::Slower
        }
    }
}

pub(crate) fn metrics_of(result: &RunResult, cell: usize) -> &[Metric] {
    let design = &result.design;
    let workload = design.workloads.iter().find(|it| it.name == design.cells[cell].workload);
    workload.map_or(&[], |workload| &workload.metrics)
}

impl Comparison {
    /// Whether there were enough rounds to try for a verdict.
    pub(crate) fn is_judged(&self) -> bool {
        self.low.is_some()
            || (self.difference.is_some() && self.measurement.rounds >= FEWEST_SAMPLES)
    }

    /// Whether a copy of the reference came out faster or slower, which can only be noise.
    pub fn is_noise(&self) -> bool {
        self.control && self.differs()
    }

    /// Its verdict, or `noise`.
    pub fn outcome(&self) -> String {
        if self.is_noise() { NOISE_WORD.into() } else { self.verdict.to_string() }
    }

    /// Whether the verdict is `faster` or `slower`.
    pub(crate) fn differs(&self) -> bool {
        matches!(self.verdict, Verdict::Faster | Verdict::Slower)
    }
}
