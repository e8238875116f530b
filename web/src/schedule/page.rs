//! The schedule form's markup.

use super::widgets::Widgets;
use crate::layout::{Page, Section, Visit};
use crate::{agents, parts};
use maud::{Markup, html};
use patchbench_form::Form;
use patchbench_form::names::{
    ACTION, AXES, BASE_KIND, CARRIED, NAME, PASTED, PASTED_NAME, PROTOCOL, RESET, SCRIPT, SETUP,
    TOML, UPLOAD, WHOLE, variant_prefix,
};
use patchbench_model::farm::AgentView;
use patchbench_model::words::{counted, rough_time};
use patchbench_model::{Measure, Stop};

const HOSTS: &str = "queue.hosts";

fn button(action: &str, label: &str, class: &str) -> Markup {
    let id = format!("do-{}", action.replace(' ', "-"));
    html! { button id=(id) class=(class) name=(ACTION) value=(action) { (label) } }
}

pub fn page(visit: &Visit, form: &Form, agents: &[AgentView]) -> String {
    Widgets { form }.render(visit, agents)
}

impl Widgets<'_> {
    fn render(&self, visit: &Visit, agents: &[AgentView]) -> String {
        let content = html! {
            div.heading { h1 { "Schedule a run" } }
            form #schedule .schedule method="post" action="/new" enctype="multipart/form-data" {
                (visit.csrf_input())
                input type="hidden" name=(CARRIED) value=(self.form.carried());
                // Enter presses a form's first button, which must neither remove nor schedule.
                button hidden name=(ACTION) value="preview" {}
                div {
                    section.card { h2 { "Patches" } (self.variants()) }
                    section.card { h2 { "Base" } (self.base()) }
                    section.card { h2 { "Workloads" } (self.workloads()) }
                    section.card { h2 { "Precision" } (self.measure()) }
                    section.card { h2 { "Hosts" } (self.hosts(agents)) }
                    section.card { h2 { "Title and thread" } div.fields {
                        (self.line("title", "Title", "The patch's subject"))
                        (self.line("thread", "Thread", "A link or a commitfest number"))
                    } }
                    section.card { h2 { "bench.toml" } (self.spec()) }
                }
                aside.card { (self.summary()) }
            }
        };
        Page { title: "Schedule a run", section: Section::Schedule, live: false }
            .render(visit, content)
    }

    fn variants(&self) -> Markup {
        html! {
            label.drop {
                b { "Drop patches, an archive or a mail" }
                span.muted { "Each version becomes a variant. A bench.toml fills in the form." }
                input id=(UPLOAD) name=(UPLOAD) type="file" multiple;
            }
            // A preview has no upload, and must not wipe out what was wrong with the last one.
            p.problem { @if let Some(problem) = self.form.problem(UPLOAD) { (problem) } }
            (self.problem("variants"))
            @for (number, variant) in self.form.variants() {
                @let prefix = variant_prefix(number);
                div.variant {
                    div.row {
                        (self.line(&format!("{prefix}name"), "Variant", ""))
                        (button(&format!("remove {number}"), "Remove", "small"))
                    }
                    (self.patches(&variant.patches))
                    (self.problem(&format!("variants.{number}")))
                    details id={ (prefix) "more" } open[variant.patches.is_empty()
                        || self.uses(&prefix, &["ref", "cflags", "configure", "settings"])] {
                        summary { "Its own settings, flags or branch" }
                        (self.build(&prefix, self.line(&format!("{prefix}ref"), "Branch of the base's repository", "")))
                    }
                }
            }
            div.row {
                (button("add variant", "Add a variant without a patch", "small"))
                noscript { (button("preview", "Add the chosen files", "small")) }
            }
        }
    }

    fn patches(&self, paths: &[String]) -> Markup {
        html! {
            @if !paths.is_empty() { ol { @for path in paths {
                @match self.form.patches_at(path) {
                    Some(patches) => @for patch in &patches {
                        li {
                            code { (patch.name) }
                            @if let Some(subject) = &patch.subject { " " span.muted { (subject) } }
                        }
                    },
                    None => li { code { (path) } " " span.badge.failed { "drop this file" } },
                }
            } } }
        }
    }

    fn build(&self, prefix: &str, first: Markup) -> Markup {
        html! {
            div.fields { (first) (self.line(&format!("{prefix}cflags"), "CFLAGS", "-O2")) }
            div.fields {
                (self.area(&format!("{prefix}settings"), "Settings", 2, "work_mem = 64MB"))
                (self.area(&format!("{prefix}configure"), "configure flags", 2, "--with-blocksize=16"))
            }
        }
    }

    fn base(&self) -> Markup {
        let kinds =
            [("release", "A release"), ("git", "A git branch or commit"), ("tarball", "A tarball")];
        let shared = self.form.base_patches();
        html! {
            div.fields.base {
                (self.select(BASE_KIND, "Source", &kinds))
                div.release { (self.line("base.release", "Version", "18, 17.4 or master")) }
                div.git {
                    (self.line("base.ref", "Branch, tag or commit", "master"))
                    (self.line("base.git", "Repository", "PostgreSQL's own"))
                }
                div.tarball {
                    (self.line("base.tarball", "Address", "https://"))
                    (self.line("base.sha256", "SHA-256", "optional"))
                }
            }
            @if !shared.is_empty() { div.variant { "Every variant also gets" (self.patches(shared)) } }
            (self.problem("base"))
            details #base-more open[self.uses("base.", &["name", "cflags", "configure", "settings"])] {
                summary { "Name, settings and flags" }
                (self.build("base.", self.line("base.name", "Name", "Its version or branch")))
            }
        }
    }

    fn workloads(&self) -> Markup {
        let protocols = [("", "simple"), ("extended", "extended"), ("prepared", "prepared")];
        html! {
            (self.problem("workloads"))
            @for row in self.form.workloads() {
                div.workload {
                    (self.tick(&row.field, &row.name, &row.description))
                    div.fields { @for axis in row.axes.keys() { (self.line(&row.axis_field(axis), axis, "")) } }
                }
            }
            details #paste open[self.uses("", &[SCRIPT, SETUP, RESET])] {
                summary { "Paste a pgbench script" }
                (self.problem(PASTED))
                div.fields { (self.area(SCRIPT, "Script", 5, "SELECT count(*) FROM t WHERE id < :rows;")) }
                div.fields {
                    (self.area(SETUP, "Setup, once and untimed", 3, "CREATE TABLE t ..."))
                    (self.area(RESET, "Reset, before each trial", 3, "TRUNCATE t;"))
                    (self.area(AXES, "Axes, each a :variable", 3, "clients = 1, 4\nrows = 10, 1k"))
                }
                div.fields {
                    (self.line(NAME, "Name", PASTED_NAME))
                    (self.select(PROTOCOL, "Protocol", &protocols))
                }
            }
        }
    }

    fn measure(&self) -> Markup {
        let modes = [("", "auto"), ("paired", "paired"), ("isolated", "isolated")];
        let layouts = [("", "shuffled"), ("fixed", "fixed")];
        html! {
            div.fields {
                (self.line("measure.precision", "Stop a cell at ±", &Stop::DEFAULT_PRECISION.to_string()))
                (self.line("measure.budget", "Spend at most", &Stop::DEFAULT_BUDGET.to_string()))
                (self.line("measure.rounds", "Or a fixed number of rounds", ""))
            }
            (self.tick("measure.control", "Control", "Also measure a copy of the base, which shows the host's noise"))
            (self.tick("measure.each_patch", "Each patch", "Measure a series patch by patch"))
            (self.tick("evidence.profile", "Profile", "Top symbols and flame graphs, from perf"))
            (self.tick("evidence.check", "Regression tests", "Run make check on each variant"))
            details #measure-more open[self.uses("measure.", &["margin", "duration", "mode", "layouts"])] {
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
            details #queue-more open[self.uses("queue.", &["labels", "time_limit"])] {
                summary { "Labels, priority and time limit" }
                div.fields {
                    (self.line("queue.labels", "Only agents with the labels", "arm, nvme"))
                    (self.line("queue.priority", "Priority, higher goes first", "0"))
                    (self.line("queue.time_limit", "Time limit", "The server's"))
                }
            }
        }
    }

    fn spec(&self) -> Markup {
        html! {
            div #spec data-derived { (parts::preformatted(Some("spec-text"), None, &self.form.toml())) }
            div.row {
                (parts::copy_button("spec-text", "Copy", "small"))
                (button("download", "Download it with its files", "small"))
            }
            details #load open[self.uses("", &[TOML])] {
                summary { "Fill in the form from a bench.toml" }
                div.fields { (self.area(TOML, "Paste it here, then drop the files that it names", 8, "")) }
                p { (button("load toml", "Fill in the form", "small")) }
            }
        }
    }

    fn summary(&self) -> Markup {
        let to_mend = self.form.problem_count();
        html! {
            div #summary data-derived {
                h2 { "This run" }
                @if let Some(plan) = self.form.plan() {
                    @let bound = matches!(plan.measure.stop, Stop::Precision { .. });
                    dl {
                        dt { "Variants" }
                        dd { @if self.form.has_comparison() { "base + " (plan.variants.len() - 1) } @else { "none yet" } }
                        dt { "Cells" } dd #cells { (plan.cell_count()) }
                        dt { "Measuring" }
                        dd #estimate {
                            @if bound { "up to " } @else { "about " }
                            (rough_time(plan.estimated_time().as_secs()))
                        }
                    }
                    p.muted { "Building comes on top: minutes for a new base, seconds for a small patch." }
                } @else if to_mend == 0 && self.form.problem(WHOLE).is_none() {
                    p.muted { "Tick a workload to see the number of cells and the time." }
                }
                @if to_mend > 0 {
                    p.notice.error { (counted(to_mend, "thing")) " to mend, marked ✕ in the form." }
                }
            }
            (self.problem(WHOLE))
            p #trouble .problem role="alert" {}
            (button("schedule", "Schedule", "primary"))
            noscript { button name=(ACTION) value="preview" { "Check and count" } }
        }
    }
}
