//! A cell's throughput and latency within its long trials.

use crate::chart::{Chart, Point, Scale, Series};
use maud::{Markup, html};
use patchbench_model::{RunResult, time_series};
use std::collections::{BTreeMap, BTreeSet};

type Reading = fn(&time_series::Point) -> Option<f64>;
const CHARTS: [(&str, &str, Reading); 2] =
    [("throughput", "tps", |it| Some(it.tps)), ("mean latency", "ms", |it| it.latency_ms)];

/// Each round has its own charts, since variants compare best within a round.
pub fn of_cell(result: &RunResult, cell: usize) -> Markup {
    let mut rounds: BTreeMap<u32, BTreeMap<usize, _>> = BTreeMap::new();
    for evidence in result.evidence.iter().filter(|it| it.cell == cell) {
        for series in &evidence.series {
            rounds.entry(series.round).or_default().insert(evidence.variant, series);
        }
    }
    let chart = |round: u32, (what, unit, read): (&str, &str, Reading)| {
        let series = rounds[&round].iter().map(|(variant, series)| {
            let ends = (1..).map(|count| count * series.step_seconds as usize);
            Series {
                name: result.design.variants[*variant].clone(),
                colour: *variant,
                dash: 0,
                points: ends.zip(&series.points).map(|(x, it)| Point::value(x, read(it))).collect(),
            }
        });
        Chart {
            caption: format!("{}: {what} in round {round}", result.design.cells[cell]),
            x_title: "second".into(),
            categories: Vec::new(),
            joined: true,
            y: Scale::Values(unit.into()),
            series: series.collect(),
        }
    };
    let steps: BTreeSet<_> =
        rounds.values().flat_map(BTreeMap::values).map(|it| it.step_seconds).collect();
    html! {
        @if let Some(step) = steps.last() {
            section.card.scripted {
                h2 { "Within a trial" }
                p.muted {
                    "Only measured time counts. "
                    @if *step > 1 { "A point is the mean of up to " (step) " seconds. " }
                    "A result keeps the first rounds."
                }
                div.charts { @for round in rounds.keys() {
                    @for it in CHARTS { (chart(*round, it).render()) }
                } }
            }
        }
    }
}
