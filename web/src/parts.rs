//! Small pieces that several pages use.

use jiff::Timestamp;
use maud::{Markup, html};
use patchbench_model::farm::{RunState, RunView};
use patchbench_model::words::{counted, rough_time};
use patchbench_model::{Host, Progress};
use patchbench_report::Warning;

/// Text exactly as given: a parser drops a newline that directly follows `<pre>`.
pub fn preformatted(id: Option<&str>, class: Option<&str>, text: &str) -> Markup {
    html! { pre id=[id] class=[class] tabindex="0" { @if text.starts_with('\n') { "\n" } (text) } }
}

pub fn log(id: &str, text: &str) -> Markup {
    preformatted(Some(id), Some("log"), text)
}

pub fn copy_button(source_id: &str, label: &str, class: &str) -> Markup {
    html! {
        button id={ "copy-" (source_id) } type="button" class={ "scripted " (class) }
            data-copy=(source_id) { (label) }
    }
}

pub fn options<'a>(choices: impl IntoIterator<Item = (&'a str, &'a str)>, chosen: &str) -> Markup {
    html! {
        @for (value, label) in choices {
            option value=(value) selected[value == chosen] { (label) }
        }
    }
}

/// Messages are written for a terminal, with no capital and no full stop.
pub fn sentence(message: &str) -> String {
    let message = message.trim_end().trim_end_matches('.');
    let first_word = message.split(' ').next().unwrap_or_default();
    // The name of a file or a variant keeps its case.
    if message.is_empty() || !first_word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return format!("{message}.");
    }
    format!("{}{}.", message[..1].to_uppercase(), &message[1..])
}

/// Sets what stands between backticks as code.
pub fn with_code(text: &str) -> Markup {
    let is_balanced = text.matches('`').count().is_multiple_of(2);
    html! {
        @if is_balanced {
            @for (at, piece) in text.split('`').enumerate() {
                @if at % 2 == 1 { code { (piece) } } @else { (piece) }
            }
        } @else { (text) }
    }
}

pub fn warning(warning: &Warning) -> Markup {
    html! {
        div.notice.warning {
            p { b { "Warning: " } (warning.message) }
            p.muted { (with_code(&warning.remedy)) }
        }
    }
}

/// Why some of the options in the address were left out.
pub fn view_problem(problem: Option<&str>) -> Markup {
    html! {
        @if let Some(problem) = problem {
            p #view-problem .notice.warning { (with_code(&sentence(problem))) }
        }
    }
}

/// Numbers go in ascending order, and come before any other text.
pub fn by_number(one: &str, other: &str) -> std::cmp::Ordering {
    let number = |text: &str| text.parse().unwrap_or(f64::INFINITY);
    number(one).total_cmp(&number(other))
}

pub fn bytes(amount: f64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    let mut scaled = units.into_iter().map(|(power, unit)| (amount / 2f64.powi(power), unit));
    match scaled.find(|(number, _)| *number >= 1.0) {
        Some((number, unit)) => format!("{number:.1} {unit}"),
        None => format!("{amount:.0} B"),
    }
}

fn day(then: Timestamp) -> String {
    then.strftime("%Y-%m-%d").to_string()
}

pub fn instant(then: Timestamp) -> String {
    then.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

pub fn ago(then: Timestamp, now: Timestamp) -> Markup {
    let words = match now.duration_since(then).as_secs() {
        ..60 => "just now".to_owned(),
        seconds @ 60..3600 => format!("{} min ago", seconds / 60),
        seconds @ 3600..172_800 => format!("{} h ago", seconds / 3600),
        _ => day(then),
    };
    html! { time datetime=(then.strftime("%FT%RZ")) title=(instant(then)) { (words) } }
}

pub fn state(run: &RunView) -> Markup {
    let (class, mark) = match run.state {
        RunState::Queued => ("", "○"),
        RunState::Running => ("active", "●"),
        RunState::Done => ("", "✓"),
        RunState::Failed => ("failed", "✕"),
        RunState::Cancelled => ("unclear", "–"),
    };
    html! {
        span class={ "badge " (class) } {
            span aria-hidden="true" { (mark) " " }
            @if run.stopping { "stopping" } @else { (run.state) }
        }
    }
}

pub fn progress(progress: &Progress) -> Markup {
    html! {
        progress aria-label="Progress" value=[progress.fraction] {}
        div.muted {
            (progress.step)
            @if let Some(cell) = &progress.cell { " · " (cell) }
            @if let Some(seconds) = progress.seconds_left { " · " (rough_time(seconds)) " left" }
        }
    }
}

pub fn hardware(host: &Host) -> String {
    let cpu = Some(host.cpu.clone()).filter(|cpu| !cpu.is_empty());
    let memory = (host.memory_bytes > 0).then(|| bytes(host.memory_bytes as f64));
    Vec::from_iter([cpu, Some(counted(host.cores, "core")), memory].into_iter().flatten())
        .join(", ")
}

pub fn system(host: &Host) -> String {
    let facts = [host.os.clone(), host.kernel.clone()].into_iter().chain(host.clock_facts());
    facts.filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(", ")
}
