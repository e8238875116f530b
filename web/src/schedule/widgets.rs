//! The form's controls, each with a place beside it for what is wrong with it.

use crate::parts;
use maud::{Markup, html};
use patchbench_form::Form;
use patchbench_form::names::ACTION;

pub struct Widgets<'a> {
    pub form: &'a Form,
}

#[derive(PartialEq)]
enum Width {
    Column,
    Whole,
}

pub fn button(action: &str, label: &str, class: &str) -> Markup {
    let id = format!("do-{}", action.replace(' ', "-"));
    html! { button id=(id) class=(class) name=(ACTION) value=(action) { (label) } }
}

impl Widgets<'_> {
    pub(super) fn problem(&self, name: &str) -> Markup {
        html! {
            p.problem id={ (name) "-problem" } data-derived {
                @if let Some(problem) = self.form.problem(name) { (parts::with_code(&parts::sentence(problem))) }
            }
        }
    }

    /// Whether any field under `prefix` has text or a problem, which folding it away would hide.
    pub(super) fn uses(&self, prefix: &str, keys: &[&str]) -> bool {
        let mut names = keys.iter().map(|key| format!("{prefix}{key}"));
        names.any(|name| !self.form.typed(&name).is_empty() || self.form.problem(&name).is_some())
    }

    fn field(&self, name: &str, label: &str, width: Width, control: Markup) -> Markup {
        html! {
            div.field.whole[width == Width::Whole] {
                label for=(name) { (label) } (control) (self.problem(name))
            }
        }
    }

    pub(super) fn line(&self, name: &str, label: &str, placeholder: &str) -> Markup {
        let control = html! {
            input id=(name) name=(name) value=(self.form.typed(name)) placeholder=(placeholder)
                autocomplete="off" autocapitalize="off" spellcheck="false"
                aria-invalid=(self.form.problem(name).is_some()) aria-describedby={ (name) "-problem" };
        };
        self.field(name, label, Width::Column, control)
    }

    /// One of more than three rows takes the whole width.
    pub(super) fn area(&self, name: &str, label: &str, rows: usize, placeholder: &str) -> Markup {
        let control = html! {
            textarea id=(name) name=(name) rows=(rows) placeholder=(placeholder)
                autocapitalize="off" spellcheck="false"
                aria-invalid=(self.form.problem(name).is_some()) aria-describedby={ (name) "-problem" } {
                "\n" (self.form.typed(name))
            }
        };
        self.field(name, label, if rows > 3 { Width::Whole } else { Width::Column }, control)
    }

    pub(super) fn select(&self, name: &str, label: &str, choices: &[(&str, &str)]) -> Markup {
        let options = parts::options(choices.iter().copied(), self.form.typed(name));
        self.field(name, label, Width::Column, html! { select id=(name) name=(name) { (options) } })
    }

    pub(super) fn tick(&self, name: &str, label: &str, explanation: &str) -> Markup {
        html! {
            label.choice {
                input id=(name) type="checkbox" name=(name) value="true"
                    checked[!self.form.typed(name).is_empty()];
                span { b { (label) } " " span.muted { (parts::with_code(explanation)) } }
            }
            (self.problem(name))
        }
    }
}
