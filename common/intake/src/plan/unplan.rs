//! From a plan back to a spec and its files.

use super::variants::{CONTROL, STEP};
use super::{Selection, default_budget, source, suite, workloads};
use crate::file_names;
use crate::spec::set_keys;
use patchbench_model::spec::{BaseSpec, MeasureSpec, VariantSpec, WorkloadSpec};
use patchbench_model::value::List;
use patchbench_model::{
    Blob, Files, Measure, Patch, Plan, Source, Spec, Stop, Value, Variant, Workload, builtin,
};
use std::collections::BTreeMap;

/// A spec and files that give this plan again. Built-ins come back as `use` where they can.
pub fn unplan(plan: &Plan) -> (Spec, Files) {
    let mut files = Files::new();
    let mut spec = Spec {
        title: Some(plan.title.clone()),
        thread: plan.thread.clone().map(Value::Text),
        evidence: plan.evidence.clone(),
        ..Spec::default()
    };
    for workload in &plan.workloads {
        let (written, own) = as_builtin(workload, &plan.variants).unwrap_or_else(|| {
            let name = Some(workload.name.clone());
            (WorkloadSpec { builtin: None, name, ..workload.spec.clone() }, workload.files.clone())
        });
        spec.workloads.push(written);
        files.extend(own);
    }
    suite::collapse(&mut spec.workloads, plan.measure.hunt);
    spec.measure = measure(&plan.measure, spec.workloads.iter().any(suite::is_auto));
    let Some((base, mut others)) = plan.variants.split_first() else { return (spec, files) };
    spec.base = base_spec(plan, base, &mut files);
    if let Some((last, rest)) = others.split_last()
        && last.name == CONTROL
        && last.is_control_of(base)
    {
        (spec.measure.control, others) = (true, rest);
    }
    spec.measure.each_patch = others.iter().any(|variant| variant.follows.is_some());
    for variant in others {
        if others.iter().any(|other| other.follows.as_ref() == Some(&variant.name)) {
            continue;
        }
        let is_step = variant.follows.as_ref().is_some_and(|followed| *followed != base.name);
        let whole = variant.name.rsplit_once(STEP).filter(|_| is_step).map(|(name, _)| name);
        let name = whole.unwrap_or(&variant.name).to_owned();
        spec.variants.insert(name, variant_spec(variant, base, &mut files));
    }
    (spec, files)
}

fn base_spec(plan: &Plan, base: &Variant, files: &mut Files) -> BaseSpec {
    let is_implied =
        plan.name_base_by_version || source::name_of_ref(&plan.source).as_ref() == Some(&base.name);
    let mut spec = BaseSpec {
        name: (!is_implied).then(|| base.name.clone()),
        patches: patch_files(&base.patches, files),
        configure: List(base.configure.clone()),
        cflags: base.cflags.clone(),
        settings: base.settings.clone(),
        env: base.env.clone(),
        ..BaseSpec::default()
    };
    match plan.source.clone() {
        Source::Release { version } => spec.release = Some(Value::Text(version)),
        Source::Git { address, git_ref } => (spec.git, spec.git_ref) = (address, git_ref),
        Source::Tarball { address, sha256 } => {
            (spec.tarball, spec.sha256) = (Some(address), sha256)
        }
        Source::Dir { path } => spec.dir = Some(path),
        Source::Install { path } => spec.install = Some(path),
    }
    spec
}

fn variant_spec(variant: &Variant, base: &Variant, files: &mut Files) -> VariantSpec {
    fn own<'a, T: PartialEq>(all: &'a [T], inherited: &[T]) -> &'a [T] {
        all.strip_prefix(inherited).unwrap_or(all)
    }
    VariantSpec {
        patches: patch_files(own(&variant.patches, &base.patches), files),
        git_ref: variant.git_ref.clone(),
        release: variant.release.clone().map(Value::Text),
        dir: variant.dir.clone(),
        install: variant.install.clone(),
        configure: List(own(&variant.configure, &base.configure).to_vec()),
        cflags: variant.cflags.clone().filter(|_| variant.cflags != base.cflags),
        settings: changed(&variant.settings, &base.settings),
        env: changed(&variant.env, &base.env),
        variables: variant.variables.clone(),
    }
}

fn changed<T: Clone + PartialEq>(
    all: &BTreeMap<String, T>,
    inherited: &BTreeMap<String, T>,
) -> BTreeMap<String, T> {
    let mut own = all.clone();
    own.retain(|name, value| inherited.get(name) != Some(value));
    own
}

/// Stores patches among `files`, under names that are free, and lists those names.
pub fn patch_files(patches: &[Patch], files: &mut Files) -> List<String> {
    let store = |patch: &Patch| {
        let header =
            patch.subject.as_ref().map(|subject| format!("Subject: [PATCH] {subject}\n\n"));
        let content = Blob([header.unwrap_or_default().as_bytes(), &patch.content.0].concat());
        let name = crate::path::file_name(&patch.name);
        let folders =
            ["patches".to_owned()].into_iter().chain((2..).map(|n| format!("patches/{n}")));
        let mut paths = folders.map(|folder| format!("{folder}/{name}"));
        let path = paths.find(|path| files.get(path).is_none_or(|old| *old == content));
        let path = path.unwrap_or(name);
        files.insert(path.clone(), content);
        path
    };
    List(patches.iter().map(store).collect())
}

/// The workload as changes to its built-in, unless that has changed too much since.
fn as_builtin(workload: &Workload, variants: &[Variant]) -> Option<(WorkloadSpec, Files)> {
    let builtin = builtin::get(workload.spec.builtin.as_ref()?)?;
    let mut spec = workload.spec.clone();
    let named = file_names::all(workload, variants).ok()?.into_iter();
    let mut named: Vec<_> = named.map(|name| (name.key.outermost(), name.files)).collect();
    let folder = spec.extension.as_ref().map(|folder| format!("{folder}/"));
    let sources =
        workload.files.keys().filter(|n| folder.as_ref().is_some_and(|f| n.starts_with(f)));
    named.push(("extension", sources.cloned().collect()));

    spec.axes.retain(|axis, values| builtin.spec.axes.get(axis) != Some(values));
    spec.settings = changed(&spec.settings, &builtin.spec.settings);
    let (mut keys, defaults) = (set_keys(&spec), set_keys(&builtin.spec));
    keys.retain(|key, value| {
        let mut names = named.iter().filter(|(own, _)| own == key).flat_map(|(_, names)| names);
        defaults.get(key) != Some(value)
            || names.any(|name| workload.files.get(name) != builtin.files.get(name))
    });
    let mut files = workload.files.clone();
    files.retain(|name, _| {
        named.iter().any(|(key, all)| keys.contains_key(*key) && all.contains(name))
    });

    let written = workloads::from_keys(keys).ok()?;
    let trial = Spec { workloads: vec![written.clone()], ..Spec::default() };
    let (again, _) = workloads::workloads(&trial, variants, &files, &Selection::default()).ok()?;
    (again.first() == Some(workload)).then_some((written, files))
}

fn measure(measure: &Measure, is_review: bool) -> MeasureSpec {
    fn unless<T: PartialEq>(value: T, default: T) -> Option<T> {
        (value != default).then_some(value)
    }
    let default = Measure::default();
    let mut spec = MeasureSpec {
        mode: unless(measure.mode, default.mode),
        duration: measure.duration,
        hunt: measure.hunt && !is_review,
        layouts: unless(measure.layouts, default.layouts),
        margin: unless(measure.margin, default.margin),
        seed: unless(measure.seed, default.seed),
        pinning: unless(measure.pinning, default.pinning),
        client_cpus: List(measure.client_cpus.clone()),
        server_cpus: List(measure.server_cpus.clone()),
        timeout: unless(measure.timeout, default.timeout),
        ..MeasureSpec::default()
    };
    match measure.stop {
        Stop::Rounds(rounds) => spec.rounds = Some(rounds),
        Stop::Precision { precision, budget } => {
            spec.precision = unless(precision, Stop::DEFAULT_PRECISION);
            spec.budget = unless(budget, default_budget(is_review));
        }
    }
    spec
}
