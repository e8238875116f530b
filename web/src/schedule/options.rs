//! How and where a run is measured, and what it is called. All of it has defaults.

use super::widgets::Widgets;
use crate::{agents, parts};
use maud::{Markup, html};
use patchbench_model::farm::AgentView;
use patchbench_model::{Measure, Stop};

const HOSTS: &str = "queue.hosts";
const METHOD: &[&str] = &["margin", "duration", "mode", "layouts"];

impl Widgets<'_> {
    pub(super) fn options(&self, agents: &[AgentView]) -> Markup {
        let is_used = self.uses("", &["title", "thread", HOSTS])
            || self.uses("measure.", &["precision", "budget", "rounds", "control", "each_patch"])
            || self.uses("evidence.", &["profile", "check"])
            || self.uses("measure.", METHOD)
            || self.uses_queue();
        html! { details #options .card open[is_used] {
            summary { "Options" span.muted { "Precision, evidence, hosts and title" } }
            h3 { "Precision" } (self.measure())
            h3 { "Hosts" } (self.hosts(agents))
            h3 { "Title and thread" }
            div.fields {
                (self.line("title", "Title", "The patch's subject"))
                (self.line("thread", "Thread", "A link or a commitfest number"))
            }
        } }
    }

    fn uses_queue(&self) -> bool {
        self.uses("queue.", &["labels", "time_limit"])
            || !matches!(self.form.typed("queue.priority"), "" | "0")
    }

    fn measure(&self) -> Markup {
        let modes = [("", "auto"), ("paired", "paired"), ("isolated", "isolated")];
        let layouts = [("", "shuffled"), ("fixed", "fixed")];
        let budget = format!("{}, in a review {}", Stop::DEFAULT_BUDGET, Stop::REVIEW_BUDGET);
        html! {
            div.fields {
                (self.line("measure.precision", "Stop a cell at ±", &Stop::DEFAULT_PRECISION.to_string()))
                (self.line("measure.budget", "Spend at most", &budget))
                (self.line("measure.rounds", "Or a fixed number of rounds", ""))
            }
            (self.tick("measure.control", "Control", "Also measure a copy of the base, which shows the host's noise"))
            (self.tick("measure.each_patch", "Each patch", "Measure a series patch by patch"))
            (self.tick("evidence.profile", "Profile", "Top symbols and flame graphs, from perf"))
            (self.tick("evidence.check", "Regression tests", "Run make check on each variant"))
            details #measure-more open[self.uses("measure.", METHOD)] {
                summary { "Method" }
                div.fields {
                    (self.line("measure.margin", "Counts as same within", &Measure::default().margin.to_string()))
                    (self.line("measure.duration", "Length of a trial", "Suits the mode"))
                    (self.select("measure.mode", "Mode", &modes))
                    (self.select("measure.layouts", "Code layouts", &layouts))
                }
            }
        }
    }

    fn hosts(&self, agents: &[AgentView]) -> Markup {
        let chosen: Vec<_> = self.form.typed(HOSTS).lines().collect();
        let unknown = chosen.iter().filter(|name| agents.iter().all(|agent| agent.name != **name));
        let choice = |name: &str, about: Markup| {
            html! { label.choice {
                input id={ "host-" (name) } type="checkbox" name=(HOSTS) value=(name) checked[chosen.contains(&name)];
                span { b { (name) } " " (about) }
            } }
        };
        html! {
            p.muted {
                @if agents.is_empty() {
                    "No agent has connected yet, so the run will wait for one. "
                    a href="/agents" target="_blank" { "How to connect an agent" }
                } @else {
                    "Each ticked host gets a run of its own. With none ticked, any agent may take it."
                }
            }
            @for agent in agents {
                (choice(&agent.name, html! {
                    (agents::state(agent.state)) " " span.muted { (parts::hardware(&agent.host)) }
                    @for label in &agent.labels { " " span.badge { (label) } }
                }))
            }
            @for name in unknown { (choice(name, html! { span.muted { "has never connected" } })) }
            (self.problem(HOSTS))
            details #queue-more open[self.uses_queue()] {
                summary { "Labels, priority and time limit" }
                div.fields {
                    (self.line("queue.labels", "Only agents with the labels", "arm, nvme"))
                    (self.line("queue.priority", "Priority, higher goes first", "0"))
                    (self.line("queue.time_limit", "Time limit", "The server's"))
                }
            }
        }
    }
}
