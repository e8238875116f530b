//! A history as plain text.

use crate::{Point, Series};
use patchbench_model::words::shortened;

/// One table for each series, with a line for each point and the steps marked between them.
pub fn table(points: &[Point]) -> String {
    let Some(anchor) = points.first() else { return String::new() };
    let mut lines = Vec::new();
    for series in anchor.comparison.changes.iter().map(|change| &change.series) {
        lines.push(format!("{series}, against {}\n", anchor.commit.short()));
        lines.push(row(["commit", "date", "change", "95% interval", "verdict", "subject"]));
        for point in points {
            let steps = point.steps.iter().filter(|step| step.series == *series);
            lines.extend(steps.map(|step| format!("  >> step, {}: {step}", step.verdict)));
            lines.push(line(point, series));
        }
        lines.push(String::new());
    }
    if points.iter().any(|point| !point.steps.is_empty()) {
        lines.push("Each step (>>) was confirmed by a fresh run of the commits around it.".into());
    } else if points.len() > 1 {
        lines.push("No step between neighbouring points was confirmed.".into());
    }
    for Point { commit, comparison, step_failure, .. } in points {
        let commit = commit.short();
        lines.extend(comparison.failure.iter().map(|cause| format!("{commit} failed: {cause}")));
        if !comparison.warnings.is_empty() {
            let (kinds, run) = (comparison.warnings.join(", "), &comparison.run);
            lines.push(format!("{commit} has warnings ({kinds}): agent report {run}"));
        }
        let unchecked = |cause| format!("A step before {commit} could not be checked: {cause}");
        lines.extend(step_failure.iter().map(unchecked));
    }
    lines.join("\n") + "\n"
}

fn line(point: &Point, series: &Series) -> String {
    let (change, interval, verdict) = match point.comparison.change(series) {
        _ if point.is_anchor() => (String::new(), String::new(), "anchor"),
        Some(change) => (change.percent(), change.interval(), change.verdict.as_str()),
        None => (String::new(), String::new(), "failed"),
    };
    let commit = &point.commit;
    row([
        &commit.short(),
        &commit.day(),
        &change,
        &interval,
        verdict,
        &shortened(&commit.subject, 36),
    ])
}

fn row([commit, date, change, interval, verdict, subject]: [&str; 6]) -> String {
    format!("{commit:10}  {date:10}  {change:>7}  {interval:>18}  {verdict:7}  {subject}")
}
