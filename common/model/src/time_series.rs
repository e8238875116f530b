//! A long trial's throughput and latency as time passed.

use crate::limits;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TimeSeries {
    pub round: u32,
    /// The measured time that one point spans.
    pub step_seconds: u32,
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub tps: f64,
    /// The mean, which is absent where no transaction ended.
    pub latency_ms: Option<f64>,
}

impl TimeSeries {
    /// From one point for each second. Neighbours are merged to fit [`limits::SERIES_POINTS`].
    pub fn new(round: u32, seconds: &[Point]) -> Self {
        let step = seconds.len().div_ceil(limits::SERIES_POINTS).max(1);
        let merge = |seconds: &[Point]| {
            let timed = seconds.iter().filter_map(|it| Some((it.tps, it.latency_ms?)));
            let (count, total) = timed.fold((0.0, 0.0), |(count, total), (tps, latency)| {
                (count + tps, total + tps * latency)
            });
            Point {
                tps: seconds.iter().map(|it| it.tps).sum::<f64>() / seconds.len() as f64,
                latency_ms: (count > 0.0).then(|| total / count),
            }
        };
        Self { round, step_seconds: step as u32, points: seconds.chunks(step).map(merge).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_trial_merges_seconds_and_weighs_latency_by_transactions() {
        let point = |tps, latency_ms| Point { tps, latency_ms };
        let three = [point(30.0, Some(1.0)), point(0.0, None), point(60.0, Some(4.0))];
        assert_eq!(TimeSeries::new(0, &three).points, three);
        let long = TimeSeries::new(0, &three.repeat(limits::SERIES_POINTS));
        assert_eq!(long.step_seconds, 3);
        assert_eq!(long.points, vec![point(30.0, Some(3.0)); limits::SERIES_POINTS]);
    }
}
