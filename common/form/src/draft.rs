//! What the form holds, and its way from and to a spec.

use super::fields::{self, Fields};
use super::names::{BASE_KIND, variant_prefix};
use super::workloads;
use patchbench_model::spec::{VariantSpec, WorkloadSpec};
use patchbench_model::{Files, Spec};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The kinds of base that an agent can fetch, each with its keys.
const BASE_KINDS: [(&str, &[&str]); 3] = [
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
    /// It holds the unticked ones too.
    pub workloads: Vec<WorkloadSpec>,
    pub files: Files,
}

#[derive(Clone, Default)]
pub struct Draft {
    pub carried: Carried,
    pub fields: Fields,
}

/// The spec that a draft stands for, as far as its fields can be read.
pub struct Written {
    pub spec: Spec,
    pub files: Files,
    pub problems: Fields,
    /// The spec's keys that the fields call otherwise, as pairs of key and field.
    pub renamed: Vec<(String, String)>,
}

impl Draft {
    pub fn of(mut spec: Spec, files: Files) -> Self {
        let mut draft = Self::default();
        draft.carried.files = files;
        for (name, variant) in std::mem::take(&mut spec.variants) {
            draft.add_variant(name, variant);
        }
        workloads::fill(&mut draft, std::mem::take(&mut spec.workloads));
        fields::fill(&mut draft.fields, "", fields::RUN, &spec);
        let is_given = |keys: &[&str]| keys.iter().any(|key| !draft.typed(key).is_empty());
        let kind = BASE_KINDS.iter().find(|(_, keys)| is_given(keys)).map(|(kind, _)| *kind);
        let has_branch = draft.carried.variants.values().any(|variant| variant.git_ref.is_some());
        let kind = kind.unwrap_or(if has_branch { "git" } else { "release" });
        draft.fields.insert(BASE_KIND.into(), kind.into());
        // A path means nothing on an agent, so the form asks for a base in its place.
        (spec.base.dir, spec.base.install) = (None, None);
        draft.carried.spec = spec;
        draft
    }

    pub fn typed(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", |text| text)
    }

    pub fn names_base(&self) -> bool {
        let chosen = BASE_KINDS.iter().filter(|(kind, _)| *kind == self.typed(BASE_KIND));
        chosen.flat_map(|(_, keys)| *keys).any(|key| !self.typed(key).trim().is_empty())
    }

    pub fn variant_named(&self, name: &str) -> Option<usize> {
        let mut numbers = self.carried.variants.keys().copied();
        numbers.find(|number| self.typed(&(variant_prefix(*number) + "name")).trim() == name)
    }

    /// Under `name`, or under that with a number where it is taken.
    pub fn add_variant(&mut self, name: String, variant: VariantSpec) {
        let last = self.carried.variants.keys().last();
        let number = last.map_or(0, |last| last.saturating_add(1));
        let mut names = [name.clone()].into_iter().chain((2..).map(|n| format!("{name}-{n}")));
        let free = names.find(|name| self.variant_named(name).is_none()).unwrap_or_default();
        let prefix = variant_prefix(number);
        fields::fill(&mut self.fields, &prefix, fields::VARIANT, &variant);
        self.fields.insert(prefix + "name", free);
        self.carried.variants.insert(number, variant);
    }

    pub fn remove_variant(&mut self, number: usize) {
        let Carried { spec, variants, files, .. } = &mut self.carried;
        for path in variants.remove(&number).into_iter().flat_map(|variant| variant.patches.0) {
            let mut lists = variants.values().map(|it| &it.patches).chain([&spec.base.patches]);
            if !lists.any(|patches| patches.contains(&path)) {
                files.remove(&path);
            }
        }
    }

    pub fn write(&self) -> Written {
        let Carried { spec, variants, files, .. } = self.carried.clone();
        let mut written = Written { spec, files, problems: Fields::new(), renamed: Vec::new() };
        let mut typed = self.fields.clone();
        for (_, keys) in BASE_KINDS.iter().filter(|(kind, _)| *kind != self.typed(BASE_KIND)) {
            typed.retain(|name, _| !keys.contains(&name.as_str()));
        }
        let Written { spec, problems, renamed, .. } = &mut written;
        fields::overlay(spec, "", fields::RUN, &typed, problems);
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
        workloads::write(self, &mut written);
        written
    }
}

impl Written {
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
