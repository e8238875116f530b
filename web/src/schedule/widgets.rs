//! The form's controls, each with a place beside it for what is wrong with it.

use super::Form;
use crate::parts;
use maud::{Markup, html};

impl Form {
    pub(super) fn problem(&self, name: &str) -> Markup {
        html! {
            p.problem id={ (name) "-problem" } data-derived {
                @if let Some(problem) = self.problems.get(name) { (parts::with_code(&parts::sentence(problem))) }
            }
        }
    }

    /// Whether any field under `prefix` has text or a problem, which folding it away would hide.
    pub(super) fn uses(&self, prefix: &str, keys: &[&str]) -> bool {
        let mut names = keys.iter().map(|key| format!("{prefix}{key}"));
        names.any(|name| !self.draft.typed(&name).is_empty() || self.problems.contains_key(&name))
    }

    fn field(&self, name: &str, label: &str, whole: bool, control: Markup) -> Markup {
        html! {
            div.field.whole[whole] { label for=(name) { (label) } (control) (self.problem(name)) }
        }
    }

    pub(super) fn line(&self, name: &str, label: &str, placeholder: &str) -> Markup {
        let control = html! {
            input id=(name) name=(name) value=(self.draft.typed(name)) placeholder=(placeholder)
                autocomplete="off" autocapitalize="off" spellcheck="false"
                aria-invalid=(self.problems.contains_key(name)) aria-describedby={ (name) "-problem" };
        };
        self.field(name, label, false, control)
    }

    /// One of more than three rows takes the whole width.
    pub(super) fn area(&self, name: &str, label: &str, rows: usize, placeholder: &str) -> Markup {
        let control = html! {
            textarea id=(name) name=(name) rows=(rows) placeholder=(placeholder)
                autocapitalize="off" spellcheck="false"
                aria-invalid=(self.problems.contains_key(name)) aria-describedby={ (name) "-problem" } {
                "\n" (self.draft.typed(name))
            }
        };
        self.field(name, label, rows > 3, control)
    }

    pub(super) fn select(&self, name: &str, label: &str, choices: &[(&str, &str)]) -> Markup {
        let options = parts::options(choices.iter().copied(), self.draft.typed(name));
        self.field(name, label, false, html! { select id=(name) name=(name) { (options) } })
    }

    pub(super) fn tick(&self, name: &str, label: &str, explanation: &str) -> Markup {
        html! {
            label.choice {
                input id=(name) type="checkbox" name=(name) value="true"
                    checked[!self.draft.typed(name).is_empty()];
                span { b { (label) } " " span.muted { (parts::with_code(explanation)) } }
            }
            (self.problem(name))
        }
    }
}
