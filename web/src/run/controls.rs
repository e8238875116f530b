//! The forms on a run's page. They use GET, so that what a reader chooses ends up in the address.

use super::RunDetails;
use crate::{links, parts};
use maud::{Markup, html};
use patchbench_report::{Format, Style};

pub fn view(details: &RunDetails) -> Markup {
    let RunDetails { run, report, .. } = details;
    let chosen = details.view().0;
    let select = |name: &str, label: &str, default: &str, choices: &[String]| {
        let current = chosen.get(name).map_or("", |value| value);
        // An address may name several axes, which no single choice does.
        let unlisted = !current.is_empty() && !choices.iter().any(|choice| choice == current);
        let choices = choices.iter().map(String::as_str).chain(unlisted.then_some(current));
        html! {
            label { (label) select id={ "view-" (name) } name=(name) {
                option value="" { (default) }
                (parts::options(choices.map(|choice| (choice, choice)), current))
            } }
        }
    };
    let tick = |name: &str, label: &str| {
        html! {
            label.tick { input type="checkbox" name=(name) value="true" checked[chosen.contains_key(name)]; (label) }
        }
    };
    let has_rows = report.tables.iter().any(|table| table.cells.len() > 1);
    let styles: Vec<_> = Style::ALL.iter().map(Style::to_string).collect();
    html! {
        form.filters action=(links::run(&run.id)) aria-label="View" autocomplete="off" data-view {
            (select("style", "Style", "automatic", &styles))
            (select("metric", "Metric", "main", &report.metrics))
            @if report.axes.len() > 1 {
                (select("row_axes", "Rows", "automatic", &report.axes))
                (select("column_axes", "Columns", "automatic", &report.axes))
            }
            (select("reference", "Reference", "the base", &report.variants))
            @if let Some(margin) = chosen.get("margin") {
                input type="hidden" name="margin" value=(margin);
            }
            (tick("intervals", "Intervals"))
            @for (name, label, applies) in [
                ("worst_first", "Worst first", has_rows),
                ("changed_only", "Changed only", has_rows),
                ("mean", "Mean", has_rows),
                ("evidence", "Evidence in the mail", !report.evidence.is_empty()),
            ] {
                @if applies || chosen.contains_key(name) { (tick(name, label)) }
            }
            button #show { "Show" }
        }
    }
}

pub fn mail(details: &RunDetails) -> Markup {
    html! {
        div.card.continued {
            p.muted {
                "The whole message has this text and the result attached, "
                "and is ready for a mail client or " code { "git send-email" } "."
            }
            form.filters action={ (links::run(&details.run.id)) "/report" } {
                input type="hidden" name="format" value=(Format::Mail);
                input type="hidden" name="attachments" value="true";
                @for (name, value) in details.view().0 {
                    input type="hidden" name=(name) value=(value);
                }
                label.grow { "In-Reply-To, if it answers a message"
                    input name="in_reply_to" placeholder="<message-id@example.org>";
                }
                label.grow { "Subject, such as the thread's" input name="subject"; }
                button { "Download the message" }
            }
        }
    }
}
