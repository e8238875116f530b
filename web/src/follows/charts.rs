//! Each workload over the commits.

use crate::chart::{self, Chart, Scale};
use indexmap::IndexMap;
use maud::{Markup, html};
use patchbench_history::{Level, Point, Series, levels};
use patchbench_model::words::shortened;

pub fn of(points: &[Point], is_history: bool) -> Markup {
    let mut charts: IndexMap<(&str, &str), IndexMap<String, &Series>> = IndexMap::new();
    for change in points.iter().flat_map(|point| &point.comparison.changes) {
        let series = &change.series;
        let chart = charts.entry((&series.cell.workload, &series.metric)).or_default();
        chart.entry(series.cell.to_string()).or_insert(series);
    }
    let line = |colour: usize, series: &Series, all: &IndexMap<String, &Series>| {
        let point = |(x, level): (usize, Option<Level>)| chart::Point {
            x,
            y: level.map(|level| level.ratio * 100.0),
            bounds: level.map(|level| (level.low * 100.0, level.high * 100.0)),
            note: shortened(&points[x].commit.subject, 60),
        };
        let points = levels(points, series).into_iter().enumerate().map(point).collect();
        chart::Series { name: name(series, all), colour, dash: 0, points }
    };
    let chart = |((workload, metric), series): (&(&str, &str), &IndexMap<String, &Series>)| Chart {
        caption: format!("{workload}: {metric} over commits"),
        x_title: "commit".into(),
        categories: points.iter().map(|point| point.commit.short()).collect(),
        joined: true,
        y: Scale::Ratio(None),
        series: series.values().enumerate().map(|(at, it)| line(at, it, series)).collect(),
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

/// Only the axes that tell it from the chart's other lines, since a legend has little room.
fn name(series: &Series, all: &IndexMap<String, &Series>) -> String {
    let axes = series.cell.axes.iter();
    let varying =
        axes.filter(|(axis, value)| all.values().any(|it| it.cell.axes.get(*axis) != Some(value)));
    let names = Vec::from_iter(varying.map(|(axis, value)| format!("{axis}={value}")));
    if names.is_empty() { series.cell.workload.clone() } else { names.join(" ") }
}
