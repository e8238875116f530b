//! The forms on a run's page. They use GET, so that what a reader chooses ends up in the address.

use super::RunDetails;
use crate::{links, parts};
use maud::{Markup, html};
use patchbench_report::{Format, Style};

pub fn view(details: &RunDetails) -> Markup {
    let RunDetails { run, report, options, options_problem, .. } = details;
    let chosen = links::view(options);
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
    let styles: Vec<_> = Style::ALL.iter().map(Style::to_string).collect();
    html! {
        @if let Some(problem) = options_problem {
            p.notice.error { (parts::sentence(problem)) " This is the default view." }
        }
        form.filters action=(links::run(&run.id)) aria-label="View" {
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
            label.tick {
                input type="checkbox" name="intervals" value="true" checked[options.intervals];
                "Intervals"
            }
            @if !report.evidence.is_empty() {
                label.tick {
                    input type="checkbox" name="evidence" value="true" checked[options.evidence];
                    "Evidence in the text"
                }
            }
            button #show { "Show" }
        }
    }
}

pub fn mail(details: &RunDetails) -> Markup {
    html! {
        section.card {
            h2 { "As a mail" }
            p.muted {
                "A whole plain-text message with the summary, the tables, the SQL, the method and a link, "
                "with the result attached, "
                "ready for a mail client or " code { "git send-email" } "."
            }
            form.filters action={ (links::run(&details.run.id)) "/report" } {
                input type="hidden" name="format" value=(Format::Mail);
                input type="hidden" name="attachments" value="true";
                @for (name, value) in links::view(details.options) {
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
