//! Sorts what was dropped on the form into variants.

use super::draft::Draft;
use patchbench_intake::patch::{self, Series, UNVERSIONED};
use patchbench_intake::{Entry, Error, Reader, patch_files, spec};
use patchbench_model::spec::{FILE_KEYS, VariantSpec};
use patchbench_model::{Blob, Files};

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Draft {
    /// Takes a spec in place of what the fields say. The files stay.
    pub fn load(&mut self, name: &str, toml: &[u8]) -> Result<(), Error> {
        *self = Self::of(spec::parse(name, toml)?, self.write().files);
        Ok(())
    }

    /// Keeps all that it can use, and returns what is wrong with the rest.
    pub fn take(&mut self, uploads: Vec<(String, Vec<u8>)>) -> Vec<Error> {
        let (specs, others): (Vec<_>, Vec<_>) =
            uploads.into_iter().partition(|(name, _)| name.to_lowercase().ends_with(".toml"));
        let mut errors: Vec<_> =
            specs.iter().filter_map(|(name, toml)| self.load(name, toml).err()).collect();
        let mut patches = Vec::new();
        for (name, bytes) in others {
            if let Some(path) = self.missing_patch(&name) {
                self.carried.files.insert(path, Blob(bytes));
                continue;
            }
            let input = (name.clone(), Entry::File(bytes.clone()));
            match patch::series(std::slice::from_ref(&input)) {
                Ok(series) if !series.is_empty() => patches.push(input),
                _ if self.may_need(&name) => drop(self.carried.files.insert(name, Blob(bytes))),
                // A series often comes with its cover letter.
                Ok(_) if name.contains("cover-letter") => {}
                Ok(_) => errors.push(Error::new("there is no patch in this file").in_file(&name)),
                Err(error) => errors.push(error),
            }
        }
        match patch::series(&patches) {
            Ok(versions) => versions.into_iter().for_each(|series| self.add_series(series)),
            Err(error) => errors.push(error),
        }
        errors
    }

    /// The path under which a loaded spec waits for this patch.
    fn missing_patch(&self, name: &str) -> Option<String> {
        let carried = &self.carried;
        let lists = carried.variants.values().map(|variant| &variant.patches);
        let mut paths = lists.chain([&carried.spec.base.patches]).flat_map(|list| list.iter());
        paths.find(|path| file_name(path) == name && carried.files.read(path).is_err()).cloned()
    }

    /// Whether a loaded spec's workload could name this file, perhaps through an `{axis}` or a pattern.
    fn may_need(&self, name: &str) -> bool {
        self.carried.workloads.iter().any(|workload| {
            let is_named = FILE_KEYS.iter().any(|key| {
                let could_be =
                    |path: &str| file_name(path) == name || path.contains(['{', '*', '?']);
                (key.names)(&mut workload.clone()).iter().any(|path| could_be(path))
            });
            workload.builtin.is_none() || workload.command.is_some() || is_named
        })
    }

    fn add_series(&mut self, series: Series) {
        let known = self.variant_named(&series.name);
        let files = &mut self.carried.files;
        let known = known.and_then(|number| self.carried.variants.get_mut(&number));
        let waits = known
            .as_ref()
            .is_some_and(|variant| variant.patches.iter().all(|path| files.read(path).is_err()));
        let paths = patch_files(&series.patches, files);
        match known {
            Some(variant) if waits => variant.patches = paths,
            Some(variant) if paths.iter().all(|path| variant.patches.contains(path)) => {}
            Some(variant) if continues(&variant.patches, &paths, &series.name, files) => {
                variant.patches.0.extend(paths.0);
                variant.patches.0.sort_by(|a, b| file_name(a).cmp(file_name(b)));
            }
            _ => {
                self.add_variant(series.name, VariantSpec { patches: paths, ..Default::default() })
            }
        }
    }
}

/// Whether `new` are further patches of the series `old`, rather than another take on it.
fn continues(old: &[String], new: &[String], name: &str, files: &Files) -> bool {
    let is_numbered = |path: &String| file_name(path).starts_with(|c: char| c.is_ascii_digit());
    let inputs = old.iter().chain(new);
    let inputs: Vec<_> =
        inputs.filter_map(|path| Some((path.clone(), files.read(path).ok()?))).collect();
    (name != UNVERSIONED || old.iter().chain(new).all(is_numbered))
        && new.iter().all(|new| old.iter().all(|old| file_name(old) != file_name(new)))
        && patch::series(&inputs).is_ok_and(|versions| versions.len() == 1)
}
