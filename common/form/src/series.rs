//! Decides which variant a dropped series belongs to.

use crate::draft::{Carried, Draft};
use crate::names::free_name;
use crate::paths::{self, Exact};
use patchbench_intake::patch::{self, Series};
use patchbench_intake::{Error, Reader, patch_files};
use patchbench_model::spec::VariantSpec;
use patchbench_model::value::List;
use patchbench_model::{Files, Patch};

/// It is None while a file has yet to be dropped.
pub fn patches_at(files: &Files, paths: &[String]) -> Option<Vec<Patch>> {
    let of_path = |path: &String| {
        let versions = patch::series(&[(path.clone(), Exact(files).read(path).ok()?)]).ok()?;
        Some(Vec::from_iter(versions.into_iter().flat_map(|version| version.patches)))
    };
    Some(paths.iter().map(of_path).collect::<Option<Vec<_>>>()?.concat())
}

impl Draft {
    /// The variant that has just these patches, whatever their files are called.
    pub fn variant_with(&self, patches: &[Patch]) -> Option<usize> {
        let is_same = |known: Vec<Patch>| {
            known.iter().map(|it| &it.content).eq(patches.iter().map(|it| &it.content))
        };
        let mut variants = self.carried.variants.iter();
        let found = variants
            .find(|(_, it)| patches_at(&self.carried.files, &it.patches).is_some_and(is_same));
        found.map(|(number, _)| *number)
    }

    /// Keeps them in a folder where no path of the spec would take them for its own.
    pub fn store_patches(&mut self, patches: &[Patch]) -> List<String> {
        let mut new = Files::new();
        let order = patch_files(patches, &mut new);
        let within = |folder: &str, path: &str| {
            format!("{folder}/{}", path.split_once('/').map_or(path, |(_, name)| name))
        };
        let places = self.places();
        let is_taken = |path: String| {
            self.carried.files.contains_key(&path)
                || places.iter().any(|it| !it.path.is_empty() && paths::is_within(&it.path, &path))
        };
        let folder = free_name("patches", |it| new.keys().any(|path| is_taken(within(it, path))));
        self.carried.files.extend(new.into_iter().map(|(path, it)| (within(&folder, &path), it)));
        List(order.iter().map(|path| within(&folder, path)).collect())
    }

    /// Gives the patches to the variant of this name if it has none yet, or else to the only one
    /// that waits for files of their names. A variant that knows its files' checksums takes no others.
    pub fn supply(&mut self, name: &str, patches: &[Patch], by_file_names: bool) -> bool {
        let Carried { variants, files, checksums, .. } = &self.carried;
        let is_open = |path: &String| !paths::holds(files, path) && !checksums.contains_key(path);
        let waits = |number: &usize| variants[number].patches.iter().all(is_open);
        let names_them = |number: &usize| {
            let names = variants[number].patches.iter().map(|path| paths::split(path).1);
            by_file_names && names.eq(patches.iter().map(|it| &it.name))
        };
        let fitting = Vec::from_iter(variants.keys().copied().filter(waits).filter(names_them));
        let only = fitting.first().copied().filter(|_| fitting.len() == 1);
        let Some(number) = self.variant_named(name).filter(waits).or(only) else { return false };
        self.patches_of(number).0.clear();
        *self.patches_of(number) = self.store_patches(patches);
        true
    }

    fn patches_of(&mut self, number: usize) -> &mut List<String> {
        &mut self.carried.variants.entry(number).or_default().patches
    }

    pub fn add_series(&mut self, Series { name, patches }: Series) -> Result<(), Error> {
        let known = self.variant_named(&name);
        let old = known
            .and_then(|it| patches_at(&self.carried.files, &self.carried.variants[&it].patches));
        let old = old.unwrap_or_default();
        let mut new = patches.clone();
        new.retain(|patch| old.iter().all(|old| old.content != patch.content));
        if let Some(number) = self.variant_with(&patches).or(known.filter(|_| new.is_empty())) {
            let message = format!("this is already there, in `{}`", self.variant_name(number));
            return Err(Error::new(message).in_file(&patches[0].name));
        }
        if self.supply(&name, &patches, true) {
            return Ok(());
        }
        let is_file_by_file = |it: &usize| self.carried.variants[it].patches.len() == old.len();
        match known.filter(is_file_by_file).filter(|_| continues(&old, &new)) {
            Some(variant) => {
                let added = self.store_patches(&new);
                let paths = self.patches_of(variant);
                let numbers = old.iter().chain(&new).map(number);
                let mut all = Vec::from_iter(numbers.zip(paths.0.drain(..).chain(added.0)));
                all.sort();
                paths.0 = all.into_iter().map(|(_, path)| path).collect();
            }
            None => {
                let patches = self.store_patches(&patches);
                self.add_variant(name, VariantSpec { patches, ..Default::default() });
            }
        }
        Ok(())
    }
}

/// Its place in its series, as in `v3-0002-x.patch` or `2-x.patch`.
fn number(patch: &Patch) -> Option<u32> {
    let mut words = patch.name.split(['-', '_', '.', ' ']).enumerate();
    words.find_map(|(at, word)| word.parse().ok().filter(|_| at == 0 || word.starts_with('0')))
}

/// Whether `new` are further patches of the series `old`, rather than another take on it.
fn continues(old: &[Patch], new: &[Patch]) -> bool {
    !old.is_empty()
        && old.iter().chain(new).all(|patch| number(patch).is_some())
        && new.iter().all(|new| old.iter().all(|old| number(old) != number(new)))
}
