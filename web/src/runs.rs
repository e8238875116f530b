//! The queue and the history.

use crate::layout::{Page, Section, Visit};
use crate::{Setup, links, parts};
use maud::{Markup, html};
use patchbench_model::farm::{RunPage, RunState, RunView};
use patchbench_model::words::counted;

pub struct RunList<'a> {
    pub search: &'a str,
    pub state: Option<RunState>,
    /// Whether `page` continues an earlier one.
    pub continued: bool,
    /// The running and queued runs, where they are shown apart from `page`.
    pub queue: &'a [RunView],
    /// `queue` holds only the first of them.
    pub queue_is_longer: bool,
    pub page: &'a RunPage,
    /// Whether any agent is connected now.
    pub has_agents: bool,
}

/// For a server on the default store.
pub fn runs(visit: &Visit, list: &RunList) -> String {
    Setup::default().runs(visit, list)
}

impl Setup<'_> {
    pub fn runs(self, visit: &Visit, list: &RunList) -> String {
        let state = list.state.map(|state| state.to_string()).unwrap_or_default();
        let address = |cursor: &str| {
            links::with_query("/", [("q", list.search), ("state", &state), ("cursor", cursor)])
        };
        let narrowed = !list.search.is_empty() || list.state.is_some() || list.continued;
        let content = html! {
            div.heading { h1 { "Runs" } a.button.primary href="/new" { "Schedule a run" } }
            // A region, so that it appears with the first run. It changes at no other time.
            div #search data-region {
                @if narrowed || !list.page.runs.is_empty() || !list.queue.is_empty() {
                    (search(list.search, &state))
                }
            }
            div #runs data-region {
                @if !list.queue.is_empty() {
                    (table(visit, "Queue", list.queue))
                    @if list.queue_is_longer { p { a href="/?state=queued" { "All queued runs" } } }
                    @if !list.has_agents { (self.how_to_connect(visit, "No agent is connected")) }
                }
                @if !list.page.runs.is_empty() {
                    (table(visit, if narrowed { "Run" } else { "History" }, &list.page.runs))
                } @else if narrowed {
                    p.card.empty { "No run matches. " a href="/" { "Show all runs" } }
                } @else if list.queue.is_empty() {
                    (welcome(self, visit, list))
                }
                nav.row aria-label="Pages" {
                    @if list.continued { a #newest .button href=(address("")) { "← Newest" } }
                    @if let Some(next) = &list.page.next {
                        a #older .button href=(address(next.as_str())) rel="next" { "Older →" }
                    }
                }
            }
        };
        Page { title: "Runs", section: Section::Runs, live: true }.render(visit, content)
    }
}

fn search(words: &str, state: &str) -> Markup {
    let states = RunState::ALL.map(|state| state.to_string());
    html! {
        form.filters role="search" action="/" autocomplete="off" data-view {
            label.grow { "Search"
                input type="search" name="q" value=(words)
                    placeholder="Title, patch, variant, workload, host or agent";
            }
            label { "State" select name="state" {
                option value="" { "any" }
                (parts::options(states.iter().map(|state| (&**state, &**state)), state))
            } }
            button { "Filter" }
        }
    }
}

pub(crate) fn table<'a>(
    visit: &Visit,
    title: &str,
    runs: impl IntoIterator<Item = &'a RunView>,
) -> Markup {
    html! {
        div.card.flush.scroll { table.list {
            thead { tr { th { (title) } th { "State" } th { "Host" } th { "Added" } } }
            tbody { @for run in runs { tr {
                td.wide {
                    a id={ "run-" (run.id) } href=(links::run(&run.id)) { (run.title) }
                    div.muted {
                        (run.variants.join(" · ")) " — " (run.workloads.join(", "))
                        ", " (counted(run.cells, "cell"))
                        @if let Some(thread) = &run.thread {
                            " — " a href=(links::thread(thread)) { "thread" }
                        }
                    }
                    (outcome(run))
                }
                td { (parts::state(run)) }
                td.muted { @if let Some(host) = run.host.as_ref().or(run.target.as_ref()) { (host) } }
                td.muted { (parts::ago(run.created, visit.now)) }
            } } }
        } }
    }
}

/// How far a run has come, or what it found.
fn outcome(run: &RunView) -> Markup {
    html! {
        @if let Some(progress) = &run.progress { (parts::progress(progress)) }
        @if let Some(verdict) = &run.verdict {
            div {
                @if run.faster { span.badge.faster { "▲ faster" } " " }
                @if run.slower { span.badge.slower { "▼ slower" } " " }
                (verdict)
            }
        } @else if let Some(reason) = run.reason.as_ref().and_then(|it| it.lines().next()) {
            div { @if run.state == RunState::Queued { span.badge.failed { "warning" } " " } (parts::with_code(&parts::sentence(reason))) }
        }
    }
}

fn welcome(setup: Setup, visit: &Visit, list: &RunList) -> Markup {
    html! {
        @if list.has_agents {
            div.card.empty {
                h2 { "No runs yet" }
                p { "An agent is connected. " a href="/new" { "Schedule the first run" } "." }
            }
        } @else {
            (setup.how_to_connect(visit, "No runs yet. Connect an agent to begin"))
        }
        div.card.empty {
            h2 { "Or publish a run from your own machine" }
            pre.command tabindex="0" {
                "PATCHBENCH_TOKEN=... agent run --server " (visit.origin)
                " \\\n    --base 18 --patch v1-0001-my.patch --workload copy"
            }
        }
    }
}
