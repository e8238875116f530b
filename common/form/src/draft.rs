//! What the form holds, and its way from and to a spec.

use crate::fields::{self, Fields};
use crate::names::{BASE_KIND, COMMITFEST, free_name, variant_prefix};
use crate::paths;
use patchbench_model::spec::{VariantSpec, WorkloadSpec};
use patchbench_model::{Files, Spec, Value, commitfest};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The kinds of base that an agent can fetch, each with its keys.
pub const BASE_KINDS: [(&str, &[&str]); 3] = [
    ("git", &["base.git", "base.ref"]),
    ("tarball", &["base.tarball", "base.sha256"]),
    ("release", &["base.release"]),
];

/// What no field shows. It travels with the page, so any server can take the next request and no
/// error loses an upload.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Carried {
    /// It lacks its variants and workloads.
    pub spec: Spec,
    /// By the number in their fields' names, which removing another does not change.
    pub variants: BTreeMap<usize, VariantSpec>,
    /// The built-ins, numbered by their places here, which an upgrade of the server cannot change.
    pub offered: Vec<String>,
    /// Those of a spec, ticked or not, numbered on from the built-ins.
    pub workloads: BTreeMap<usize, WorkloadSpec>,
    /// By the paths that the spec names.
    pub files: Files,
    /// Of the files that a downloaded spec lists and that have yet to come, by path.
    pub checksums: BTreeMap<String, String>,
}

#[derive(Clone, Default)]
pub struct Draft {
    pub carried: Carried,
    pub fields: Fields,
}

/// The spec that a draft stands for, as far as its fields can be read.
#[derive(Default)]
pub struct Written {
    pub spec: Spec,
    pub files: Files,
    pub problems: Fields,
    /// The spec's keys that the fields call otherwise, as pairs of key and field.
    pub renamed: Vec<(String, String)>,
    /// No workload was chosen, so the agent is to find those that run the patch.
    pub is_review: bool,
}

impl Draft {
    pub fn of(spec: Spec, files: Files) -> Self {
        let mut draft = Self::default();
        draft.carried.files = files;
        draft.offer_builtins();
        draft.load(spec);
        draft
    }

    pub fn typed(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", |text| text)
    }

    pub fn names_base(&self) -> bool {
        let chosen = BASE_KINDS.iter().filter(|(kind, _)| *kind == self.typed(BASE_KIND));
        chosen.flat_map(|(_, keys)| *keys).any(|key| !self.typed(key).trim().is_empty())
    }

    pub fn variant_name(&self, number: usize) -> &str {
        self.typed(&(variant_prefix(number) + "name")).trim()
    }

    pub fn variant_named(&self, name: &str) -> Option<usize> {
        self.carried.variants.keys().copied().find(|number| self.variant_name(*number) == name)
    }

    /// Under `name`, or under that with a number where it is taken. Returns its fields' number.
    pub fn add_variant(&mut self, name: String, variant: VariantSpec) -> usize {
        let last = self.carried.variants.keys().last();
        let number = last.map_or(0, |last| last.saturating_add(1));
        let free = free_name(&name, |name| self.variant_named(name).is_some());
        let prefix = variant_prefix(number);
        fields::fill(&mut self.fields, &prefix, fields::VARIANT, &variant);
        self.fields.insert(prefix + "name", free);
        self.carried.variants.insert(number, variant);
        number
    }

    pub fn remove_variant(&mut self, number: usize) {
        if let Some(variant) = self.carried.variants.remove(&number) {
            self.discard(&variant.patches);
        }
    }

    /// Forgets the files at these paths and below them, unless something else names them.
    pub fn discard(&mut self, spare: &[String]) {
        let (spare, places) =
            (Vec::from_iter(spare.iter().map(|it| paths::tidy(it))), self.places());
        self.carried.files.retain(|name, _| {
            !spare.iter().any(|path| paths::is_within(path, name))
                || places.iter().any(|place| paths::is_within(&place.path, name))
        });
    }

    pub fn write(&self) -> Written {
        let Carried { spec, variants, files, .. } = self.carried.clone();
        let mut written = Written { spec, files, ..Written::default() };
        let mut typed = self.fields.clone();
        let entry = self.typed(COMMITFEST).trim();
        let source = if entry.is_empty() { self.typed(BASE_KIND) } else { COMMITFEST };
        for (_, keys) in BASE_KINDS.iter().filter(|(kind, _)| *kind != source) {
            typed.retain(|name, _| !keys.contains(&name.as_str()));
        }
        let Written { spec, problems, renamed, .. } = &mut written;
        fields::overlay(spec, "", fields::RUN, &typed, problems);
        if source == COMMITFEST {
            let read = commitfest::entry(entry);
            problems.extend(read.clone().err().map(|problem| (COMMITFEST.to_owned(), problem)));
            // Any entry lets the rest be checked meanwhile.
            compare_entry(spec, read.unwrap_or_default());
        }
        for (number, mut variant) in variants {
            let prefix = variant_prefix(number);
            fields::overlay(&mut variant, &prefix, fields::VARIANT, &typed, problems);
            let field = format!("{prefix}name");
            let name = self.typed(&field).trim();
            if name.is_empty() || spec.variants.contains_key(name) {
                problems.insert(field, "give each variant a name of its own".into());
                continue;
            }
            spec.variants.insert(name.to_owned(), variant);
            renamed.push((format!("variants.{name}"), format!("variants.{number}")));
        }
        self.write_workloads(&mut written);
        written
    }
}

fn compare_entry(spec: &mut Spec, entry: u32) {
    let (base, branch) =
        (commitfest::base(entry, commitfest::REPOSITORY), commitfest::branch(entry));
    (spec.base.git, spec.base.git_ref) = (base.git, base.git_ref);
    spec.base.name = spec.base.name.take().or(base.name);
    spec.thread.get_or_insert(Value::Text(entry.to_string()));
    let variant = VariantSpec { git_ref: Some(branch.clone()), ..VariantSpec::default() };
    spec.variants.insert(branch.replace('/', "-"), variant);
}

impl Written {
    pub fn add_workload(&mut self, workload: WorkloadSpec, field: String) {
        self.renamed.push((format!("workloads.{}", self.spec.workloads.len()), field));
        self.spec.workloads.push(workload);
    }

    /// The nearest field to one of the spec's keys, or else the part of the form that holds it.
    pub fn field_of(&self, key: &str, fields: &Fields) -> Option<String> {
        let renamed = self.renamed.iter().filter_map(|(from, to)| {
            let rest = key.strip_prefix(from)?;
            (rest.is_empty() || rest.starts_with('.')).then(|| (from.len(), format!("{to}{rest}")))
        });
        let name = renamed.max().map_or(key.to_owned(), |(_, name)| name);
        let shorter = name.rmatch_indices('.').map(|(at, _)| &name[..at]);
        let is_shown = |name: &&str| {
            fields.contains_key(*name)
                || ["base", "variants", "workloads"].contains(name)
                || self.renamed.iter().any(|(_, field)| field == name)
        };
        [&*name].into_iter().chain(shorter).find(is_shown).map(str::to_owned)
    }
}
