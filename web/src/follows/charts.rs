//! Each workload over the commits.

use crate::chart::{self, Chart, Scale};
use indexmap::IndexMap;
use maud::{Markup, html};
use patchbench_history::{Point, Series, levels};

pub fn of(points: &[Point], is_history: bool) -> Markup {
    let mut charts: IndexMap<(&str, &str), IndexMap<String, &Series>> = IndexMap::new();
    for change in points.iter().flat_map(|point| &point.comparison.changes) {
        let series = &change.series;
        let chart = charts.entry((&series.cell.workload, &series.metric)).or_default();
        chart.entry(series.cell.to_string()).or_insert(series);
    }
    let line = |(colour, (name, series)): (usize, (&String, &&Series))| {
        let point = |(x, level): (usize, Option<patchbench_history::Level>)| chart::Point {
            x,
            y: level.map(|level| level.ratio * 100.0),
            bounds: level.map(|level| (level.low * 100.0, level.high * 100.0)),
            note: patchbench_model::words::shortened(&points[x].commit.subject, 60),
        };
        let points = levels(points, series).into_iter().enumerate().map(point).collect();
        chart::Series { name: name.clone(), colour, dash: 0, points }
    };
    let chart = |((workload, metric), series): (&(&str, &str), &IndexMap<_, _>)| Chart {
        caption: format!("{workload}: {metric} over commits"),
        x_title: "commit".into(),
        categories: points.iter().map(|point| point.commit.short()).collect(),
        joined: true,
        y: Scale::Ratio(None),
        series: series.iter().enumerate().map(line).collect(),
    };
    html! {
        @if points.len() > 1 && !charts.is_empty() {
            section.card.scripted {
                p.muted {
                    @if is_history {
                        "100% is the anchor, with which each commit was paired. The bars are 95% intervals."
                    } @else {
                        "100% is where a line starts. Each commit was paired with the one before it, so "
                        "the bars, which add up those runs' 95% intervals, widen along the line."
                    }
                }
                div.charts { @for it in &charts { (chart(it).render()) } }
            }
        }
    }
}
