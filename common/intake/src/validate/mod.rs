//! The limits and safety checks that every plan must pass, however it was made.

mod kinds;
mod metrics;
mod nodes;
mod queueable;
mod variables;
mod variant;
mod words;
mod workload;

pub use queueable::{check_queueable, is_web};
pub(crate) use variables::of_variants as variants_variables;
pub(crate) use variant::variant;
pub(crate) use workload::{check_cell_count, workload_files, workload_spec};

use crate::Error;
use patchbench_model::spec::QueueSpec;
use patchbench_model::{Measure, Mode, Percent, Plan, Span, Stop, Variant, limits};

pub fn validate(plan: &Plan) -> Result<(), Error> {
    words::line("title", &plan.title, limits::TITLE_CHARS)?;
    plan.thread.as_deref().map(crate::thread).transpose()?;
    variant::source(&plan.source)?;
    check_variant_count(plan.variants.len())?;
    ensure(plan.variants.len() >= 2, "variants", || {
        "there is nothing to compare with the base; add [variants.NAME] with patches = [\"FILE\"], \
         or give --patch FILE, or --control to measure the host's noise"
    })?;
    for (index, own) in plan.variants.iter().enumerate() {
        let key = if index == 0 { "base".to_owned() } else { format!("variants.{}", own.name) };
        variant(own, &plan.source, &key)?;
        let is_earlier = |name: &String| plan.variants[..index].iter().any(|v| v.name == *name);
        ensure(!is_earlier(&own.name), &key, || {
            format!("two variants are named `{}`, the base included; rename one", own.name)
        })?;
        ensure(own.follows.iter().all(is_earlier), &key, || "it follows no earlier variant")?;
    }
    check_workload_count(plan.workloads.len())?;
    ensure(!plan.workloads.is_empty(), "workloads", || {
        "there is no workload; add [[workloads]] with use = \"select-only\", or give --workload NAME, \
         or let `agent review` find the workloads that run the patch"
    })?;
    check_cell_count(plan.workloads.iter())?;
    for (index, workload) in plan.workloads.iter().enumerate() {
        workload_spec(workload, &plan.workloads[..index])
            .and_then(|()| workload_files(workload, &plan.variants))
            .map_err(|error| error.under(&format!("workloads.{index}")))?;
        variants_variables(workload, &plan.variants)?;
    }
    let files = plan.workloads.iter().flat_map(|workload| workload.files.values());
    check_total_size(patch_bytes(&plan.variants) + files.map(|file| file.0.len()).sum::<usize>())?;
    measure(&plan.measure).map_err(|error| error.under("measure"))?;
    let patterns = &plan.evidence.log_patterns;
    at_most(patterns.len(), limits::LIST_ITEMS, "evidence.log_patterns", "patterns")?;
    patterns.iter().try_for_each(|pattern| words::pattern("evidence.log_patterns", pattern))
}

fn ensure<M: Into<String>>(holds: bool, key: &str, why: impl FnOnce() -> M) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::new(why()).at_key(key)) }
}

fn at_most(count: usize, limit: usize, key: &str, what: &str) -> Result<(), Error> {
    ensure(count <= limit, key, || format!("{count} {what} are more than the limit of {limit}"))
}

pub(crate) fn check_variant_count(count: usize) -> Result<(), Error> {
    at_most(count, limits::VARIANTS, "variants", "variants")
}

pub(crate) fn check_workload_count(count: usize) -> Result<(), Error> {
    at_most(count, limits::WORKLOADS, "workloads", "workloads")
}

pub(crate) fn check_file_count(count: usize) -> Result<(), Error> {
    at_most(count, limits::ARCHIVE_FILES, "files", "files")
}

pub(crate) fn patch_bytes(variants: &[Variant]) -> usize {
    variants.iter().flat_map(|variant| &variant.patches).map(|patch| patch.content.0.len()).sum()
}

pub(crate) fn check_total_size(bytes: usize) -> Result<(), Error> {
    if bytes > limits::PLAN_BYTES {
        return Err(Error::new(format!(
            "the run's patches, scripts and data files are larger than the limit of {}; split it",
            limits::size(limits::PLAN_BYTES)
        )));
    }
    Ok(())
}

pub fn queue(queue: &QueueSpec) -> Result<(), Error> {
    for (key, names) in [("queue.labels", &queue.labels), ("queue.hosts", &queue.hosts)] {
        at_most(names.len(), limits::LABELS, key, "names")?;
        names.iter().try_for_each(|name| words::line(key, name, limits::NAME_CHARS))?;
    }
    span("queue.time_limit", queue.time_limit)
}

fn span(key: &str, span: Option<Span>) -> Result<(), Error> {
    let fits =
        |span: Span| (1..=u128::from(limits::SPAN_SECONDS) * 1000).contains(&span.0.as_millis());
    ensure(span.is_none_or(fits), key, || {
        format!("`{key}` must be from 1ms to the limit of {}h", limits::SPAN_SECONDS / 3600)
    })
}

fn measure(measure: &Measure) -> Result<(), Error> {
    let is_share = |percent: Percent| (0.0..100.0).contains(&percent.0);
    match measure.stop {
        Stop::Rounds(rounds) => ensure((1..=limits::ROUNDS).contains(&rounds), "rounds", || {
            format!("`rounds` must be from 1 to the limit of {}", limits::ROUNDS)
        })?,
        Stop::Precision { precision, budget } => {
            ensure(
                is_share(precision) && precision.0 > 0.0,
                "precision",
                || "`precision` must be above 0% and below 100%",
            )?;
            span("budget", Some(budget))?;
        }
    }
    ensure(is_share(measure.margin), "margin", || "`margin` must be from 0% to below 100%")?;
    span("timeout", Some(measure.timeout))?;
    span("duration", measure.duration)?;
    let is_whole = measure.duration.is_none_or(|span| span.0.subsec_nanos() == 0);
    ensure(is_whole || measure.mode != Mode::Isolated, "duration", || {
        "isolated trials run whole seconds, as pgbench does; give a `duration` such as 1s, or use \
         mode = \"paired\""
    })?;
    for (key, cpus) in
        [("client_cpus", &measure.client_cpus), ("server_cpus", &measure.server_cpus)]
    {
        ensure(
            cpus.len() <= limits::CPUS && cpus.iter().all(|cpu| *cpu < limits::CPUS),
            key,
            || format!("CPUs are numbered from 0 to below the limit of {}", limits::CPUS),
        )?;
    }
    Ok(())
}
