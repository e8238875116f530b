//! States what was measured, where and how.

use crate::compare::Comparer;
use crate::view::{Fact, Table};
use crate::words::{cells_named, distinct, first_few, grouped, listed};
use crate::{forecast, number};
use patchbench_model::provenance::{AppliedSettings, BuildInfo};
use patchbench_model::words::counted;
use patchbench_model::{
    Host, Layouts, Mode, Pinning, Plan, RunResult, Source, Span, Stop, Variant,
};
use std::collections::{BTreeMap, BTreeSet};

const SHORT_HASH: usize = 12;
const SHOWN_NOTES: usize = 6;

pub(crate) fn facts(comparer: &Comparer, tables: &[Table], noise_floor: Option<f64>) -> Vec<Fact> {
    let result = comparer.result;
    let mut facts = Vec::new();
    let mut state = |label: &str, texts: Vec<String>| {
        facts.extend(texts.into_iter().map(|text| Fact { label: label.into(), text }));
    };
    if let Some(plan) = &result.plan {
        state("base", vec![base(result, plan)]);
        state("variant", (1..plan.variants.len()).map(|it| variant(comparer, plan, it)).collect());
    }
    state("build", builds(result));
    state("settings", settings(result));
    state("host", result.provenance.iter().map(|known| host(&known.host)).collect());
    if !tables.is_empty() {
        state("mode", modes(result, tables));
        state("trials", conditions(result));
        state("pinned", pinning(result));
        state("layouts", result.provenance.iter().map(|known| layouts(known.layouts)).collect());
        state("rounds", vec![rounds(result, tables)]);
    }
    if tables.iter().flat_map(Table::comparisons).any(|(_, it)| it.low.is_some()) {
        state("verdicts", vec![verdicts(comparer)]);
    }
    state("unclear", forecast::lines(comparer, tables));
    let noise = |floor: f64| {
        format!(
            "floor {}%: how far a control's interval reaches from the base",
            number::fixed((floor * 1000.0).ceil() / 10.0, 1)
        )
    };
    state("noise", noise_floor.into_iter().map(noise).collect());
    state("check", checks(result));
    let run = |version| {
        format!("{}, patchbench {version}", result.started.strftime("%Y-%m-%d %H:%M UTC"))
    };
    state("run", result.provenance.iter().map(|known| run(&known.patchbench_version)).collect());
    facts
}

fn short(hash: &str) -> String {
    hash.chars().take(SHORT_HASH).collect()
}

fn joined(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

fn build_of(result: &RunResult, variant: usize) -> Option<&BuildInfo> {
    result.provenance.as_ref().map(|known| &known.builds[variant])
}

fn version(build: &BuildInfo) -> String {
    let commit = build.commit.iter().map(|commit| format!("commit {}", short(commit)));
    joined([format!("PostgreSQL {}", build.version)].into_iter().chain(commit))
}

fn base(result: &RunResult, plan: &Plan) -> String {
    let build = build_of(result, 0);
    let source = match result.provenance.as_ref().map_or(&plan.source, |known| &known.pin.source) {
        Source::Release { version } if build.is_none() => format!("release {version}"),
        Source::Release { .. } => String::new(),
        Source::Git { git_ref, .. } if build.is_none() => {
            format!("git {}", git_ref.as_deref().unwrap_or("master"))
        }
        Source::Git { .. } => String::new(),
        Source::Tarball { sha256: Some(hash), .. } => {
            format!("tarball with sha256 {}", short(hash))
        }
        Source::Tarball { .. } => "a tarball".into(),
        Source::Dir { .. } => match build.and_then(|build| build.tree_sha256.as_ref()) {
            Some(hash) => format!("a local source tree with sha256 {}", short(hash)),
            None => "a local source tree".into(),
        },
        Source::Install { path } => format!("prebuilt in {path}"),
    };
    let own = additions(&plan.variants[0], &Variant::default(), build, None);
    let parts = build.map(version).into_iter().chain([source]).chain(own);
    match &result.design.variants[0] {
        name if build.is_some_and(|build| build.version == *name) => joined(parts),
        name => format!("{name}: {}", joined(parts)),
    }
}

fn variant(comparer: &Comparer, plan: &Plan, index: usize) -> String {
    let (result, variant) = (comparer.result, &plan.variants[index]);
    let name = &result.design.variants[index];
    if comparer.is_control(index, 0) {
        return format!("{name}: a control, identical to the base");
    }
    let parent = plan.predecessor(index).unwrap_or(0);
    let (build, parent_build) = (build_of(result, index), build_of(result, parent));
    let mut parts = Vec::new();
    if build.map(version) != parent_build.map(version) {
        parts.extend(build.map(version));
    }
    parts.extend(additions(variant, &plan.variants[parent], build, parent_build));
    match parts.is_empty() {
        true => {
            let differs =
                match (variant.settings != plan.variants[parent].settings, build != parent_build) {
                    (true, false) => "settings",
                    (false, true) => "flags",
                    _ => "flags or settings",
                };
            format!("{name}: {} with other {differs}", result.design.variants[parent])
        }
        false if parent > 0 => {
            format!("{name}: {} and {}", result.design.variants[parent], joined(parts))
        }
        false => format!("{name}: {}", joined(parts)),
    }
}

/// What `variant` has and `parent` lacks, apart from flags and settings, which have their own lines.
fn additions(
    variant: &Variant,
    parent: &Variant,
    build: Option<&BuildInfo>,
    parent_build: Option<&BuildInfo>,
) -> Vec<String> {
    let mut parts = Vec::new();
    let differing =
        |own: &Option<String>, other: &Option<String>| own.clone().filter(|_| own != other);
    // The version names the commit already.
    let is_name = |it: &String| build.is_none_or(|build| build.commit.as_ref() != Some(it));
    let git_ref = differing(&variant.git_ref, &parent.git_ref).filter(is_name);
    parts.extend(git_ref.map(|it| format!("ref {it}")));
    parts
        .extend(differing(&variant.install, &parent.install).map(|it| format!("prebuilt in {it}")));
    let shared = variant.patches.iter().zip(&parent.patches).take_while(|(a, b)| a == b).count();
    let patches = variant.patches[shared..].iter();
    parts.extend(
        patches.map(|patch| format!("{} ({})", patch.name, short(&patch.content.sha256()))),
    );
    let is_new = |note: &&String| parent_build.is_none_or(|it| !it.patch_notes.contains(note));
    let notes: Vec<_> = build.iter().flat_map(|it| &it.patch_notes).filter(is_new).collect();
    // A hunk that fits exactly at another line is everyday, and a long patch has dozens.
    let is_moved = |note: &&String| {
        note.contains(" (offset ") && !note.contains(" fuzz ") && !note.contains(" repairing ")
    };
    let (moved, notes): (Vec<_>, Vec<_>) = notes.into_iter().partition(is_moved);
    // Notes have commas of their own.
    parts.push(first_few(notes, SHOWN_NOTES).join("; "));
    parts.extend(
        (!moved.is_empty()).then(|| format!("{} at an offset", counted(moved.len(), "hunk"))),
    );
    let env = variant.env.iter().filter(|(name, value)| parent.env.get(*name) != Some(value));
    parts.extend(env.map(|(name, value)| format!("env {name}={value}")));
    let is_own = |(name, value): &(&String, &String)| parent.variables.get(*name) != Some(value);
    parts.extend(
        variant.variables.iter().filter(is_own).map(|(name, value)| format!(":{name}={value}")),
    );
    parts.retain(|part| !part.is_empty());
    parts
}

fn builds(result: &RunResult) -> Vec<String> {
    let describe = |it: &BuildInfo| {
        let configure = [&it.default_configure[..], &it.configure].concat().join(" ");
        joined([it.compiler.clone(), it.cflags.clone(), configure])
    };
    let builds = result.provenance.iter().flat_map(|known| &known.builds);
    let groups = grouped(builds.map(describe).zip(&result.design.variants));
    let line = |(text, names): &(String, Vec<&String>)| match groups.len() {
        1 => text.clone(),
        _ => format!("{}: {text}", listed(names, usize::MAX)),
    };
    groups.iter().filter(|(text, _)| !text.is_empty()).map(line).collect()
}

/// Each setting stands once, under the widest scope in which it is the same.
fn settings(result: &RunResult) -> Vec<String> {
    let design = &result.design;
    let names: BTreeSet<&String> =
        result.settings.iter().flat_map(|it| it.settings.keys()).collect();
    let mut lines: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for name in names {
        let by_cell = grouped(result.settings.iter().map(|it| (it.cell, it.settings.get(name))));
        let per_variant = by_cell.into_iter().any(|(_, values)| distinct(values).len() > 1);
        let values_by = |per_workload: bool| {
            let scope = |it: &AppliedSettings| {
                (
                    per_workload.then(|| &design.cells[it.cell].workload),
                    per_variant.then_some(it.variant),
                )
            };
            let groups =
                grouped(result.settings.iter().map(|it| (scope(it), it.settings.get(name))));
            groups.into_iter().map(|(scope, values)| (scope, distinct(values))).collect::<Vec<_>>()
        };
        let widest =
            Some(values_by(false)).filter(|all| all.iter().all(|(_, values)| values.len() == 1));
        for (scope, values) in widest.unwrap_or_else(|| values_by(true)) {
            let text = match &values[..] {
                [None] => continue,
                [Some(value)] => format!("{name}={value}"),
                _ => {
                    let values =
                        values.iter().map(|value| value.map_or("default", |it| it.as_str()));
                    format!("{name} by cell ({})", listed(values, 8))
                }
            };
            lines.entry(scope).or_default().push(text);
        }
    }
    let line =
        |((workload, variant), texts): ((Option<&String>, Option<usize>), Vec<String>)| match (
            variant.map(|it| &design.variants[it]),
            workload,
        ) {
            (None, None) => joined(texts),
            (Some(only), None) | (None, Some(only)) => format!("{only}: {}", joined(texts)),
            (Some(variant), Some(workload)) => {
                format!("{variant} on {workload}: {}", joined(texts))
            }
        };
    lines.into_iter().map(line).collect()
}

fn host(host: &Host) -> String {
    let memory = format!("{:.0} GiB", host.memory_bytes as f64 / f64::from(1 << 30));
    let parts = [
        host.cpu.clone(),
        counted(host.cores, "core"),
        memory,
        host.os.clone(),
        if host.kernel.starts_with("Linux") {
            host.kernel.clone()
        } else {
            format!("kernel {}", host.kernel)
        },
    ];
    joined(parts.into_iter().chain(host.clock_facts()))
}

fn modes(result: &RunResult, tables: &[Table]) -> Vec<String> {
    let cells = tables.iter().flat_map(|table| &table.cells);
    let mut groups = grouped(cells.filter_map(|cell| Some((cell.mode?, cell.cell))));
    // The commonest comes last, and needs no list.
    groups.sort_by_key(|(_, cells)| cells.len());
    let line = |(place, (mode, cells)): (usize, &(Mode, Vec<usize>))| {
        let how = match mode {
            Mode::Isolated => "one server at a time",
            _ => "the variants take short turns",
        };
        let trial = result
            .plan
            .iter()
            .map(|plan| format!("trials of {}", Span(plan.measure.trial_duration(*mode))));
        let text = format!("{mode} ({})", joined([how.into()].into_iter().chain(trial)));
        match groups.len() {
            1 => text,
            count if place + 1 == count => format!("{text}: all other cells"),
            _ => format!(
                "{text}: {}",
                cells_named(&result.design, &cells.iter().copied().collect(), 20)
            ),
        }
    };
    groups.iter().enumerate().map(line).collect()
}

/// Each condition stands once, with its cells unless all that were observed share it.
fn conditions(result: &RunResult) -> Vec<String> {
    let observed: BTreeSet<usize> = result.evidence.iter().map(|it| it.cell).collect();
    let stated =
        result.evidence.iter().flat_map(|it| it.conditions.iter().map(|text| (text, it.cell)));
    let line = |(text, cells): (&String, Vec<usize>)| match BTreeSet::from_iter(cells) {
        cells if cells == observed => text.clone(),
        cells => format!("{text}: {}", cells_named(&result.design, &cells, 20)),
    };
    grouped(stated).into_iter().map(line).collect()
}

fn pinning(result: &RunResult) -> Vec<String> {
    let measure = result.plan.iter().map(|plan| &plan.measure);
    let asked = measure.flat_map(|it| [("clients", &it.client_cpus), ("servers", &it.server_cpus)]);
    let asked = asked
        .filter(|(_, cpus)| !cpus.is_empty())
        .map(|(who, cpus)| format!("{who} to CPU {}", joined(cpus.iter().map(usize::to_string))));
    let shared: BTreeSet<usize> =
        result.settings.iter().filter(|it| it.shared_cpu.is_some()).map(|it| it.cell).collect();
    let chosen = (!shared.is_empty()).then(|| {
        let cells = cells_named(&result.design, &shared, 20);
        format!("the client and its backend share one CPU in {cells}")
    });
    let spread = result.evidence.iter().filter(|it| !it.pinned_cpus.is_empty());
    let spread =
        grouped(spread.map(|it| (&it.pinned_cpus, it.cell))).into_iter().map(|(cpus, cells)| {
            let cells = cells_named(&result.design, &BTreeSet::from_iter(cells), 20);
            format!(
                "each client shares a CPU with its backend, over CPU {}, in {cells}",
                ranges(cpus)
            )
        });
    let is_off = result.plan.as_ref().is_some_and(|plan| plan.measure.pinning == Pinning::Off);
    let lines = Vec::from_iter(asked.chain(chosen).chain(spread));
    if is_off && lines.is_empty() { vec!["nothing, since pinning is off".into()] } else { lines }
}

/// Such as `0-3,8`.
fn ranges(cpus: &[usize]) -> String {
    let sorted = Vec::from_iter(BTreeSet::from_iter(cpus));
    let range = |run: &[&usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    Vec::from_iter(sorted.chunk_by(|one, next| *next - *one == 1).map(range)).join(",")
}

fn layouts(layouts: Layouts) -> String {
    match layouts {
        Layouts::Shuffled => "shuffled: a new link order in each round".into(),
        Layouts::Fixed => "fixed: code layout alone may pass for a few percent".into(),
    }
}

fn rounds(result: &RunResult, tables: &[Table]) -> String {
    let cells = tables.iter().flat_map(|table| &table.cells);
    let counts =
        cells.flat_map(|cell| cell.measurements()).map(|it| it.rounds).filter(|it| *it > 0);
    let counts: BTreeSet<usize> = counts.collect();
    let mut parts = vec![match (counts.first(), counts.last()) {
        (Some(least), Some(most)) if least < most => format!("{least} to {most} per cell"),
        (Some(only), _) => format!("{only} per cell"),
        _ => "none without a failure".into(),
    }];
    match &result.plan {
        None if result.design.paired_by_round => parts.push("paired by round".into()),
        None => parts.push("unpaired".into()),
        Some(Plan { measure, .. }) => {
            parts.push(format!("{} in all", number::duration(result.measuring_seconds)));
            if let Stop::Precision { precision, budget } = measure.stop {
                parts.push(format!("precision {precision}, budget {budget}"));
            }
            parts.push(format!("seed {}", measure.seed));
        }
    }
    joined(parts)
}

fn verdicts(comparer: &Comparer) -> String {
    let family = match comparer.family {
        1 => String::new(),
        family => format!(" for all {family} comparisons at once"),
    };
    let stopping =
        if comparer.result.design.early_stopping { ", valid under early stopping" } else { "" };
    format!("95% confidence{family}{stopping}; values are geometric means")
}

fn checks(result: &RunResult) -> Vec<String> {
    let outcomes = result.checks.iter().map(|check| {
        let with = if check.assertions { "with" } else { "without" };
        let tests = counted(check.tests as usize, "test");
        let outcome = match (check.passed, check.failed_tests.len()) {
            (true, _) => format!("passed {tests}"),
            (false, 0) => "FAILED".into(),
            (false, failed) => format!("FAILED {failed} of {tests}"),
        };
        let counts = check.log_counts.iter().map(|(pattern, count)| {
            format!("{} matching \"{pattern}\"", counted(*count as usize, "log line"))
        });
        let text =
            joined([format!("make check {outcome} {with} assertions")].into_iter().chain(counts));
        (text, &result.design.variants[check.variant])
    });
    let line = |(text, names): (String, Vec<_>)| format!("{}: {text}", listed(names, usize::MAX));
    grouped(outcomes).into_iter().map(line).collect()
}
