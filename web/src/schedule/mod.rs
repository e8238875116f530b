//! The page that schedules a run. `patchbench_form` reads, checks and plans what is typed on it.

mod options;
mod page;
mod patches;
mod summary;
mod widgets;
mod workloads;

pub use page::page;
pub use patchbench_form::{Action as Wish, Check, Part};

use crate::Visit;
use patchbench_form::Error;
use patchbench_model::farm::{AgentView, Submission};
use patchbench_model::{Files, Plan};

/// A [`patchbench_form::Form`] that can draw itself. It keeps the first release's programs working,
/// and each method only passes the call on.
pub struct Form(patchbench_form::Form);

impl Form {
    pub fn blank(check: Check) -> Self {
        Self(patchbench_form::Form::blank(check))
    }

    pub fn again(plan: &Plan, spec_text: &str, check: Check) -> Self {
        Self(patchbench_form::Form::again(plan, spec_text, check))
    }

    pub fn submitted(parts: Vec<Part>, check: Check) -> Result<(Self, Wish), Error> {
        patchbench_form::Form::submitted(parts, check).map(|(form, action)| (Self(form), action))
    }

    pub fn refuse(&mut self, error: &Error) {
        self.0.refuse(error);
    }

    pub fn toml(&self) -> String {
        self.0.toml()
    }

    pub fn files(&self) -> &Files {
        self.0.files()
    }

    pub fn submission(&self) -> Option<Submission> {
        self.0.submission()
    }

    pub fn archive(&self) -> std::io::Result<Vec<u8>> {
        self.0.archive()
    }

    pub fn render(&self, visit: &Visit, agents: &[AgentView]) -> String {
        page(visit, &self.0, agents)
    }
}
