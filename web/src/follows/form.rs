//! The two small forms that start a follow and a bisection.

use crate::layout::Visit;
use crate::{links, parts};
use maud::{Markup, html};
use patchbench_history::farm::DEFAULT_INTERVAL;
use patchbench_model::spec::WorkloadSpec;
use patchbench_model::value::List;
use patchbench_model::{Files, Spec, builtin, suite};
use serde::Deserialize;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct StartForm {
    pub csrf: String,
    repository: String,
    /// The branch, or the bad commit.
    head: String,
    /// Only the form for a bisection has it.
    pub good: Option<String>,
    pub every: String,
    workload: String,
    script: String,
    setup: String,
    host: String,
}

#[derive(Clone, Copy)]
pub struct Refused<'a> {
    pub form: &'a StartForm,
    pub problem: &'a str,
}

impl StartForm {
    /// The base beside a control, since the commits will be the variants.
    pub fn spec(&self) -> Result<(Spec, Files), String> {
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let (mut spec, mut files) = (Spec::default(), Files::new());
        if [&self.head].into_iter().chain(&self.good).any(|name| given(name).is_none()) {
            return Err("name the branch, or both commits".into());
        }
        (spec.base.git, spec.base.git_ref) = (given(&self.repository), given(&self.head));
        spec.base.name = Some("base".into());
        spec.measure.control = true;
        spec.queue.hosts = List(Vec::from_iter(given(&self.host)));
        let chosen = |name| WorkloadSpec { builtin: Some(name), ..WorkloadSpec::default() };
        spec.workloads.extend(given(&self.workload).map(chosen));
        let mut file = |name: &str, text: &str| {
            files.insert(name.into(), given(text)?.replace("\r\n", "\n").as_str().into());
            Some(name.to_owned())
        };
        match (file("script.sql", &self.script), file("setup.sql", &self.setup)) {
            (None, Some(_)) => {
                return Err("the setup belongs to your own SQL; give that too".into());
            }
            (None, None) if spec.workloads.is_empty() => {
                return Err("choose a workload, or give your own SQL".into());
            }
            (None, None) => {}
            (script, setup) => spec.workloads.push(WorkloadSpec {
                name: Some("own-sql".into()),
                script,
                setup: List(Vec::from_iter(setup)),
                ..WorkloadSpec::default()
            }),
        }
        Ok((spec, files))
    }
}

pub(crate) fn both(visit: &Visit, refused: Option<Refused>) -> Markup {
    let (head, every) = (String::from("master"), DEFAULT_INTERVAL.to_string());
    let follow = StartForm { head: head.clone(), every, ..StartForm::default() };
    let bisect = StartForm { head, good: Some(String::new()), ..StartForm::default() };
    match refused {
        Some(Refused { form, problem }) => one(visit, form, Some(problem)),
        None => html! { (one(visit, &bisect, None)) (one(visit, &follow, None)) },
    }
}

fn one(visit: &Visit, form: &StartForm, problem: Option<&str>) -> Markup {
    let (id, title, explanation, verb) = match form.good {
        Some(_) => (
            "bisect",
            "Bisect a change",
            "Finds the commit that made a workload slower or faster.",
            "Bisect",
        ),
        None => (
            "follow",
            "Follow a branch",
            "Measures each new head against the last, and bisects every step.",
            "Follow",
        ),
    };
    let field = |name: &str, label: &str, control: &dyn Fn(&str) -> Markup| {
        let id = format!("{id}-{name}");
        html! { div.field { label for=(id) { (label) } (control(&id)) } }
    };
    // A field without a default to show is required.
    let line = |name: &str, label: &str, value: &str, default: &str| {
        field(name, label, &|id| {
            html! {
                input id=(id) name=(name) value=(value) placeholder=(default) required[default.is_empty()]
                    autocomplete="off" autocapitalize="off" spellcheck="false";
            }
        })
    };
    let area = |name: &str, label: &str, value: &str| {
        field(name, label, &|id| {
            html! {
                textarea id=(id) name=(name) rows="3" autocapitalize="off" spellcheck="false" { "\n" (value) }
            }
        })
    };
    let names = [suite::ALL].into_iter().chain(builtin::names());
    let choices =
        Vec::from_iter([("", "only my own SQL")].into_iter().chain(names.map(|it| (it, it))));
    html! {
        form.card id=(id) method="post" action="/follows" {
            h2 { (title) }
            p.muted { (explanation) }
            @if let Some(problem) = problem {
                p.notice.error role="alert" { (parts::with_code(&parts::sentence(problem))) }
            }
            (visit.csrf_input())
            div.fields {
                (line("repository", "Repository", &form.repository, "upstream"))
                @if let Some(good) = &form.good {
                    (line("good", "Older commit", good, ""))
                    (line("head", "Newer commit", &form.head, ""))
                } @else {
                    (line("head", "Branch", &form.head, ""))
                    (line("every", "Look every", &form.every, ""))
                }
                (line("host", "Agent", &form.host, "any"))
                (field("workload", "Workload", &|id| html! {
                    select id=(id) name="workload" { (parts::options(choices.iter().copied(), &form.workload)) }
                }))
            }
            div.fields {
                (area("script", "Your own SQL, as a pgbench script", &form.script))
                (area("setup", "Its setup, untimed", &form.setup))
            }
            p {
                @if visit.user.is_some() { button.primary data-once { (verb) } }
                @else { a.button href=(links::sign_in("/follows")) { "Sign in to start one" } }
            }
        }
    }
}
