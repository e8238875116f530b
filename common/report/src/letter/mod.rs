//! What a mail says beyond a report, for readers who have neither the spec nor the machine.

mod facts;
mod paths;
mod repeat;
mod work;

pub(crate) use paths::without_paths;
pub(crate) use repeat::Repeat;
pub(crate) use work::Work;

use crate::options::Options;
use crate::view::Fact;
use crate::words::listed;
use patchbench_model::RunResult;

#[derive(Clone, Debug)]
pub(crate) struct Letter {
    /// In place of a title that nobody wrote.
    pub subject: Option<String>,
    pub work: Vec<Work>,
    pub facts: Vec<Fact>,
    pub repeat: Option<Repeat>,
    pub attachments: Vec<Attachment>,
}

#[derive(Clone, Debug)]
pub(crate) struct Attachment {
    pub name: String,
    pub content_type: &'static str,
    pub content: Vec<u8>,
}

impl Letter {
    pub fn new(result: &RunResult, options: &Options, attach: bool, footer: &[Fact]) -> Self {
        let (work, mut attachments) = work::describe(result, attach);
        let repeat = repeat::instructions(result, options, attach);
        attachments.extend((attach && repeat.is_some()).then(|| repeat::attachment(result)));
        let facts = facts::brief(result, footer);
        Self { subject: subject(result), work, facts, repeat, attachments }
    }
}

fn subject(result: &RunResult) -> Option<String> {
    let (base, others) = result.design.variants.split_first()?;
    let workloads: Vec<&str> = result.design.workloads.iter().map(|it| it.name.as_str()).collect();
    let made_up = [
        format!("{} on {}", others.join(", "), workloads.join(", ")),
        format!("Samples of {}", result.design.variants.join(", ")),
    ];
    made_up.contains(&result.title).then_some(())?;
    let patch = result.plan.as_ref().and_then(|plan| match &plan.variants[..] {
        [base, first, ..] if others[0] == "patched" => first.patches.get(base.patches.len()),
        _ => None,
    });
    let subject = patch.map_or_else(|| listed(others, 4), |patch| patch.name.clone());
    Some(match others {
        [] => format!("Performance of {base}"),
        _ => format!("Performance of {subject} compared with {base}"),
    })
}
