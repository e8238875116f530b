//! The farm's machines.

use crate::layout::{Page, Section, Visit};
use crate::{Setup, links, parts};
use maud::{Markup, html};
use patchbench_model::farm::{AgentPage, AgentState, AgentView, RunView};

/// For a server on the default store.
pub fn agents(visit: &Visit, page: &AgentPage, running: &[RunView]) -> String {
    Setup::default().agents(visit, page, running)
}

impl Setup<'_> {
    /// `running` holds the runs that these agents measure now.
    pub fn agents(self, visit: &Visit, page: &AgentPage, running: &[RunView]) -> String {
        let content = html! {
            div.heading { h1 { "Agents" } }
            div #agents data-region {
                @if page.agents.is_empty() {
                    (self.how_to_connect(visit, "No agent has connected yet"))
                } @else {
                    div.card.flush.scroll { table.list {
                        thead { tr {
                            th { "Agent" } th { "State" } th { "Noise floor" } th { "Last seen" }
                        } }
                        tbody { @for agent in &page.agents { (row(visit, agent, running)) } }
                    } }
                    p.muted {
                        "The noise floor comes from an agent's latest run with a control: a copy of "
                        "the base that is measured like any variant."
                    }
                }
                @if let Some(next) = &page.next {
                    a.button href=(links::with_query("/agents", [("cursor", &**next)])) { "More →" }
                }
            }
        };
        Page { title: "Agents", section: Section::Agents, live: true }.render(visit, content)
    }
}

fn row(visit: &Visit, agent: &AgentView, running: &[RunView]) -> Markup {
    html! {
        tr {
            td.wide {
                b { (agent.name) }
                @for label in &agent.labels { " " span.badge { (label) } }
                div { (parts::hardware(&agent.host)) }
                div.muted { (agent.host.name) ": " (parts::system(&agent.host)) }
                @if let Some(run) = running.iter().find(|run| agent.run.as_ref() == Some(&run.id)) {
                    div { "Measures " a id={ "run-" (run.id) } href=(links::run(&run.id)) { (run.title) } }
                    @if let Some(progress) = &run.progress { (parts::progress(progress)) }
                }
            }
            td { (state(agent.state)) }
            td.muted data-label="Noise floor" {
                @match agent.noise_floor {
                    Some(fraction) => (format!("±{:.1}%", fraction * 100.0)),
                    None => "not measured",
                }
            }
            td.muted data-label="Seen" { (parts::ago(agent.last_seen, visit.now)) }
        }
    }
}

pub(crate) fn state(state: AgentState) -> Markup {
    html! {
        @match state {
            AgentState::Idle => span.badge.good { "○ idle" },
            AgentState::Busy => span.badge.active { "● busy" },
            AgentState::Offline => span.badge.unclear { "– offline" },
        }
    }
}
