//! From a spec and its files to a self-contained plan, and back.

mod axes;
mod command_files;
mod file_patterns;
mod files;
mod includes;
mod source;
mod suite;
mod thread;
mod unplan;
mod variables;
mod variants;
mod versions;
mod workloads;

pub use thread::thread;
pub use unplan::{patch_files, unplan};
pub use versions::old_versions;

use crate::{Error, Reader, text, validate};
use patchbench_model::spec::MeasureSpec;
use patchbench_model::{Measure, Plan, Span, Spec, Stop, Value, Variant, Workload};

const MOST_NAMED_IN_TITLE: usize = 5;

/// The part of a spec that the command line asks for.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Keeps only these, and the base.
    pub variants: Vec<String>,
    /// Keeps the spec's workloads of each name, or else adds the built-in.
    pub workloads: Vec<String>,
    /// Replaces an axis's values in every workload that has it, and adds it to those that use it.
    pub axes: Vec<(String, Vec<Value>)>,
}

pub fn plan(spec: &Spec, reader: &dyn Reader, selection: &Selection) -> Result<Plan, Error> {
    plan_with_notes(spec, reader, selection).map(|(plan, _)| plan)
}

/// Also gives what the user should be told about how the patches and scripts were read.
pub fn plan_with_notes(
    spec: &Spec,
    reader: &dyn Reader,
    selection: &Selection,
) -> Result<(Plan, Vec<String>), Error> {
    let source = source::source(spec)?;
    let measure = measure(&spec.measure, workloads::is_review(spec, selection))?;
    validate::queue(&spec.queue)?;
    let thread = spec.thread.as_ref().map(|link| thread(&link.to_string())).transpose()?;
    let base_name = source::base_name(spec, &source);
    let name_base_by_version = base_name.is_none();
    let base_name = base_name.unwrap_or_else(|| Plan::UNNAMED_BASE.to_owned());
    let mut notes = Vec::new();
    let mut variants =
        variants::variants(spec, &source, base_name, reader, &selection.variants, &mut notes)?;
    let (workloads, script_notes) = workloads::workloads(spec, &variants, reader, selection)?;
    notes.extend(script_notes);
    variables::drop_or_refuse_unused(&mut variants, &workloads, selection)?;
    let title = spec.title.as_deref().filter(|title| !title.trim().is_empty());
    let plan = Plan {
        title: match title {
            Some(title) => title.split_whitespace().collect::<Vec<_>>().join(" "),
            None => default_title(&variants, &workloads),
        },
        thread,
        source,
        name_base_by_version,
        variants,
        workloads,
        measure,
        evidence: spec.evidence.clone(),
    };
    validate::validate(&plan)?;
    Ok((plan, notes))
}

fn default_title(variants: &[Variant], workloads: &[Workload]) -> String {
    let shared = variants[0].patches.len();
    let last_patched = variants.iter().rev().find_map(|variant| variant.patches.get(shared));
    last_patched.and_then(|patch| patch.subject.clone()).unwrap_or_else(|| {
        let variants: Vec<_> = variants[1..].iter().map(|variant| &*variant.name).collect();
        let mut workloads: Vec<_> = workloads.iter().map(|workload| &*workload.name).collect();
        let is_standing = |name: &&str| patchbench_model::suite::get(name).is_some();
        if workloads.iter().copied().filter(is_standing).count() > MOST_NAMED_IN_TITLE {
            workloads.retain(|name| !is_standing(name));
            workloads.push("the standing suite");
        }
        text::one_line(&format!("{} on {}", variants.join(", "), workloads.join(", ")))
    })
}

fn measure(spec: &MeasureSpec, is_review: bool) -> Result<Measure, Error> {
    let default = Measure::default();
    let stop = match (spec.rounds, spec.precision, spec.budget) {
        (Some(rounds), None, None) => Stop::Rounds(rounds),
        (Some(_), _, _) => {
            let message = "`rounds` is a fixed count; remove it, or else `precision` and `budget`";
            return Err(Error::new(message).at_key("measure.rounds"));
        }
        (None, precision, budget) => Stop::Precision {
            precision: precision.unwrap_or(Stop::DEFAULT_PRECISION),
            budget: budget.unwrap_or(default_budget(is_review)),
        },
    };
    Ok(Measure {
        reference: None,
        hunt: spec.hunt || is_review,
        mode: spec.mode.unwrap_or(default.mode),
        stop,
        duration: spec.duration,
        layouts: spec.layouts.unwrap_or(default.layouts),
        margin: spec.margin.unwrap_or(default.margin),
        seed: spec.seed.unwrap_or(default.seed),
        pinning: spec.pinning.unwrap_or(default.pinning),
        client_cpus: spec.client_cpus.to_vec(),
        server_cpus: spec.server_cpus.to_vec(),
        timeout: spec.timeout.unwrap_or(default.timeout),
    })
}

fn default_budget(is_review: bool) -> Span {
    if is_review { Stop::REVIEW_BUDGET } else { Stop::DEFAULT_BUDGET }
}

/// Settings are named in any case, and one spelling lets a later value replace an earlier.
fn lowercased(
    settings: &patchbench_model::spec::Settings,
) -> impl Iterator<Item = (String, Value)> {
    settings.iter().map(|(name, value)| (name.to_lowercase(), value.clone()))
}
