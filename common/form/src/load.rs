//! Fills in the form from a spec. What the spec does not speak of stays as it was entered.

use crate::draft::{BASE_KINDS, Draft};
use crate::fields::{self, Fields};
use crate::names::{BASE_KIND, COMMITFEST, variant_prefix};
use crate::{bundle, paths, series};
use patchbench_model::spec::{FILE_KEYS, VariantSpec};
use patchbench_model::{Patch, Spec};
use std::collections::BTreeMap;

/// A variant from before the spec came. The spec's files may take the paths of its own.
pub struct Earlier {
    name: String,
    variant: VariantSpec,
    patches: Vec<Patch>,
    typed: Fields,
}

impl Draft {
    /// Returns the variants for [`Self::keep_variants`], once the spec's files have their places.
    pub fn load(&mut self, mut spec: Spec) -> Vec<Earlier> {
        bring_inside(&mut spec);
        let mut earlier = self.set_variants_aside();
        earlier.retain(|it| {
            spec.variants.get(&it.name).is_none_or(|new| new.patches != it.variant.patches)
        });
        self.discard(&Vec::from_iter(earlier.iter().flat_map(|it| it.variant.patches.0.clone())));
        for (name, variant) in std::mem::take(&mut spec.variants) {
            self.add_variant(name, variant);
        }
        self.add_workloads(std::mem::take(&mut spec.workloads));

        let mut typed = Fields::new();
        fields::fill(&mut typed, "", fields::RUN, &spec);
        let has_branch = self.carried.variants.values().any(|variant| variant.git_ref.is_some());
        let kind = BASE_KINDS.iter().find(|(_, keys)| keys.iter().any(|it| !typed[*it].is_empty()));
        let kind = kind.map_or(if has_branch { "git" } else { "release" }, |(kind, _)| kind);
        typed.extend([(BASE_KIND.into(), kind.into()), (COMMITFEST.into(), String::new())]);
        let names_base = has_branch || spec.base != Default::default();
        // A path means nothing on an agent, so the form asks for a base in its place.
        (spec.base.dir, spec.base.install) = (None, None);
        let known = &mut self.carried.spec;
        if names_base {
            known.base = spec.base;
        }
        let replaced = [
            (names_base, "base."),
            (names_base, COMMITFEST),
            (replace(&mut known.title, spec.title), "title"),
            (replace(&mut known.thread, spec.thread), "thread"),
            (replace(&mut known.measure, spec.measure), "measure."),
            (replace(&mut known.evidence, spec.evidence), "evidence."),
            (replace(&mut known.queue, spec.queue), "queue."),
        ];
        typed.retain(|name, _| replaced.iter().any(|(is, start)| *is && name.starts_with(start)));
        self.fields.extend(typed);
        earlier
    }

    fn set_variants_aside(&mut self) -> Vec<Earlier> {
        let variants = std::mem::take(&mut self.carried.variants);
        let set_aside = |(number, variant): (usize, VariantSpec)| {
            let typed = |key: &str| self.typed(&(variant_prefix(number) + key)).to_owned();
            Earlier {
                name: self.variant_name(number).to_owned(),
                patches: series::patches_at(&self.carried.files, &variant.patches)
                    .unwrap_or_default(),
                typed: fields::VARIANT
                    .iter()
                    .map(|(key, _)| (key.to_string(), typed(key)))
                    .collect(),
                variant,
            }
        };
        variants.into_iter().map(set_aside).collect()
    }

    /// Puts back those that the spec does not hold already.
    pub fn keep_variants(&mut self, earlier: Vec<Earlier>) {
        let file_names = |it: &[Patch]| Vec::from_iter(it.iter().map(|patch| patch.name.clone()));
        let all_names = Vec::from_iter(earlier.iter().map(|it| file_names(&it.patches)));
        for Earlier { name, mut variant, patches, typed } in earlier {
            let is_unique = all_names.iter().filter(|it| **it == file_names(&patches)).count() == 1;
            let is_held = match &patches[..] {
                [] => self.variant_named(&name).is_some(),
                _ => {
                    self.variant_with(&patches).is_some() || self.supply(&name, &patches, is_unique)
                }
            };
            // What was typed for it would be lost in the spec's variant.
            let is_plain = typed.values().all(|text| text.trim().is_empty());
            if is_held && (is_plain || self.has_variant_typed(&typed)) {
                continue;
            }
            if !patches.is_empty() {
                variant.patches = self.store_patches(&patches);
            }
            let prefix = variant_prefix(self.add_variant(name, variant));
            self.fields.extend(typed.into_iter().map(|(key, it)| (format!("{prefix}{key}"), it)));
        }
    }

    fn has_variant_typed(&self, typed: &Fields) -> bool {
        self.carried.variants.keys().any(|number| {
            typed
                .iter()
                .all(|(key, text)| self.typed(&(variant_prefix(*number) + key)) == text.trim())
        })
    }

    /// Waits for the files that a downloaded spec lists, and forgets others that have their paths.
    pub fn expect_files(&mut self, checksums: BTreeMap<String, String>) {
        let files = &mut self.carried.files;
        files.retain(|path, it| {
            checksums.get(path).is_none_or(|sum| *sum == bundle::checksum(&it.0))
        });
        self.carried.checksums = checksums;
    }
}

/// Says whether the spec had anything to say of this part.
fn replace<Part: Default + PartialEq>(known: &mut Part, new: Part) -> bool {
    let is_given = new != Part::default();
    if is_given {
        *known = new;
    }
    is_given
}

fn bring_inside(spec: &mut Spec) {
    let lists = spec.variants.values_mut().map(|variant| &mut variant.patches);
    lists.chain([&mut spec.base.patches]).flat_map(|it| &mut it.0).for_each(paths::bring_inside);
    for workload in &mut spec.workloads {
        workload.extension.iter_mut().for_each(paths::bring_inside);
        for key in FILE_KEYS {
            (key.names)(workload).into_iter().for_each(paths::bring_inside);
        }
    }
}
