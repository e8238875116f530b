//! The second way to schedule: ticking workloads, or pasting one.

use super::widgets::Widgets;
use maud::{Markup, html};
use patchbench_form::names::{
    AXES, CACHE, CACHES, CONNECT, KIND, KINDS, NAME, PASTED, PASTED_NAME, PROTOCOL, PROTOCOLS,
    RATE, RESET, SCRIPT, SETUP,
};
use patchbench_form::{Group, WorkloadRow};
use patchbench_model::suite;

impl Widgets<'_> {
    pub(super) fn workloads(&self) -> Markup {
        let rows = Vec::from_iter(self.form.workloads());
        let of = |group| Vec::from_iter(rows.iter().filter(|row| row.group == group));
        let own = of(Group::Own);
        let is_used =
            !self.form.is_review() || !own.is_empty() || self.form.has_problem_under("workloads");
        html! { details #choose .card open[is_used] {
            summary { "Choose the workloads" span.muted { "Otherwise the review finds those that run the patch" } }
            (self.problem("workloads"))
            @if !own.is_empty() { h3 { "From the spec" } (self.rows(&own)) }
            h3 { "Your own" }
            (self.pasted())
            h3 { "Built in" }
            (self.rows(&of(Group::BuiltIn)))
            h3 { "The standing suite" }
            (self.rows(&of(Group::Suite)))
            @for area in suite::areas() {
                @let rows = of(Group::Area(&area.name));
                details.area id={ "area-" (area.name) } open[rows.iter().any(|row| self.uses(&row.field, &[""]))] {
                    summary { (area.name) " " span.muted { (rows.len()) } }
                    (self.rows(&rows))
                }
            }
        } }
    }

    fn rows(&self, rows: &[&WorkloadRow]) -> Markup {
        html! {
            @for row in rows {
                div.workload data-name=(row.name) {
                    (self.tick(&row.field, &row.name, &row.description))
                    div.fields { @for axis in row.axes.keys() { (self.line(&row.axis_field(axis), axis, "")) } }
                }
            }
        }
    }

    fn pasted(&self) -> Markup {
        html! {
            details #paste open[self.uses("", &[SCRIPT, SETUP, RESET])] {
                summary { "Paste a script, a statement or a command" }
                (self.problem(PASTED))
                div.fields {
                    (self.select(KIND, "What is timed", &KINDS))
                    (self.line(NAME, "Name", PASTED_NAME))
                }
                div.fields.chooses { (self.area(SCRIPT, "Script", 5, "SELECT count(*) FROM t WHERE id < :rows;")) }
                div.fields {
                    div.chooses { (self.area(SETUP, "Setup, once and untimed", 3, "CREATE TABLE t ...")) }
                    div.chooses { (self.area(RESET, "Reset, before each trial", 3, "TRUNCATE t;")) }
                    (self.area(AXES, "Axes, each a :variable", 3, "clients = 1, 4\nrows = 10, 1k"))
                }
                div.fields {
                    (self.select(PROTOCOL, "Protocol", &PROTOCOLS))
                    (self.select(CACHE, "Caches", &CACHES))
                    (self.line(RATE, "Transactions a second", "As many as it can"))
                }
                (self.tick(CONNECT, "Connect", "Open a connection for each transaction"))
            }
        }
    }
}
