//! Reading the files that a workload's cells name, and storing them under safe names.

use super::includes::ScriptReader;
use crate::file_names::{self, FileName};
use crate::spec::set_keys;
use crate::{Entry, Error, Reader, path, suggest, text, validate};
use patchbench_model::spec::{FILE_KEYS, FileKind, WorkloadSpec};
use patchbench_model::{Blob, Files, Variant, Workload, limits};
use std::collections::BTreeSet;

const BUILD_PRODUCTS: [&str; 6] = [".o", ".so", ".bc", ".dylib", ".a", "~"];
const BUILD_FOLDERS: [&str; 4] = ["results", "tmp_check", "log", "target"];

/// Gives one name one content across a plan, so that its files can be unpacked side by side.
pub struct Collector<'a> {
    reader: &'a dyn Reader,
    stored: Files,
    bytes: usize,
    /// What the user should know about how the scripts were read.
    pub notes: Vec<String>,
}

impl<'a> Collector<'a> {
    pub fn new(reader: &'a dyn Reader) -> Self {
        Self { reader, stored: Files::new(), bytes: 0, notes: Vec::new() }
    }

    /// The keys that `written` sets name the user's files, and the others the built-in's.
    pub fn collect(
        &mut self,
        workload: &mut Workload,
        written: &WorkloadSpec,
        variants: &[Variant],
    ) -> Result<(), Error> {
        let own_keys = set_keys(written);
        let builtin = std::mem::take(&mut workload.files);
        for key in FILE_KEYS {
            (key.names)(&mut workload.spec).into_iter().for_each(|name| *name = path::tidy(name));
        }
        let (mut own, inherited): (Vec<_>, Vec<_>) = file_names::all(workload, variants)?
            .into_iter()
            .partition(|name| own_keys.contains_key(name.key.outermost()));
        let Workload { spec, files, .. } = workload;
        let extension = spec.extension.clone();
        for FileName { template, files: names, .. } in &inherited {
            for name in names {
                // `table = "reset"` must not pick the reset script.
                let choices = choices(&builtin, written, template);
                let content = builtin.get(name).filter(|_| choices.contains(name));
                let content = content.ok_or_else(|| unknown_value(template, name, &choices))?;
                files.insert(name.clone(), content.clone());
            }
        }
        if let Some(folder) = extension.as_ref().filter(|_| written.extension.is_none()) {
            files.extend(
                builtin.into_iter().filter(|(name, _)| name.starts_with(&format!("{folder}/"))),
            );
        }
        // Data files come first, since scripts name them by their stored names.
        own.sort_by_key(|name| name.key.kind != FileKind::Data);
        let mut scripts = ScriptReader {
            collector: self,
            files,
            listed: Default::default(),
            found: Default::default(),
        };
        for FileName { key, index, template, files: names } in own {
            let outside = outside(&template);
            let mut read = Files::new();
            for name in names {
                let content = match key.kind {
                    FileKind::Data => scripts.collector.read_file(&name).map(Blob),
                    kind => scripts.read(&name, kind),
                };
                let content = content.map_err(|error| error.at_key(key.outermost()))?;
                read.insert(name.strip_prefix(outside).unwrap_or(&name).to_owned(), content);
            }
            let names = Vec::from_iter(read.keys().filter(|_| key.kind == FileKind::Data).cloned());
            let folder = scripts.collector.store(read, scripts.files);
            scripts.listed.extend(names.iter().map(|name| format!("{folder}{name}")));
            *(key.names)(spec)[index] = folder + &template[outside.len()..];
        }
        let found: BTreeSet<_> = scripts.found.into_values().collect();
        spec.files.0.extend(found.difference(&scripts.listed).cloned());
        if let Some(folder) = &written.extension {
            let tidy = path::tidy(folder);
            let name = Some(&tidy[outside(&tidy).len()..]).filter(|name| path::is_inside(name));
            let name = name.unwrap_or("extension");
            let read = self.extension(folder, name).map_err(|error| error.at_key("extension"))?;
            spec.extension = Some(self.store(read, files) + name);
        }
        Ok(())
    }

    /// Returns the folder, if any, that keeps these apart from other files of the same names.
    pub fn store(&mut self, read: Files, files: &mut Files) -> String {
        let is_free = |folder: &String| {
            read.iter().all(|(name, content)| {
                let name = format!("{folder}{name}");
                [&self.stored, &*files]
                    .iter()
                    .all(|s| s.get(&name).is_none_or(|old| old == content))
            })
        };
        let mut folders = [String::new()].into_iter().chain((2..).map(|n| format!("{n}/")));
        let folder = folders.find(is_free).unwrap_or_default();
        for (name, content) in read {
            self.stored.insert(format!("{folder}{name}"), content.clone());
            files.insert(format!("{folder}{name}"), content);
        }
        folder
    }

    fn count(&mut self, bytes: usize) -> Result<(), Error> {
        self.bytes += bytes;
        validate::check_total_size(self.bytes)
    }

    pub fn read_file(&mut self, name: &str) -> Result<Vec<u8>, Error> {
        let bytes = self.try_file(name).map_err(Error::new)?;
        self.admit(name, bytes)
    }

    pub fn try_file(&self, name: &str) -> Result<Vec<u8>, String> {
        match self.reader.read(name)? {
            Entry::File(bytes) => Ok(bytes),
            Entry::Folder(_) => Err(format!("`{name}` is a folder; name each file")),
        }
    }

    /// Counts a file against the limits.
    pub fn admit(&mut self, name: &str, bytes: Vec<u8>) -> Result<Vec<u8>, Error> {
        text::check_size(name, &bytes, limits::UPLOAD_BYTES)?;
        self.count(bytes.len())?;
        Ok(bytes)
    }

    fn extension(&mut self, folder: &str, stored_as: &str) -> Result<Files, Error> {
        let mut files = match self.reader.read(folder).map_err(Error::new)? {
            Entry::Folder(files) if files.contains_key("Makefile") => files,
            _ => {
                return Err(Error::new(format!("`{folder}` is not a folder with a PGXS Makefile")));
            }
        };
        // Objects built against another server would be taken as up to date.
        files.retain(|name, _| {
            !name.split('/').any(|part| part.starts_with('.'))
                && !name.split_once('/').is_some_and(|(top, _)| BUILD_FOLDERS.contains(&top))
                && !BUILD_PRODUCTS.iter().any(|ending| name.ends_with(ending))
        });
        self.count(files.values().map(|content| content.0.len()).sum())?;
        Ok(files
            .into_iter()
            .map(|(name, content)| (format!("{stored_as}/{name}"), content))
            .collect())
    }
}

/// The start of a path that leads out of the spec's folder, and so cannot be stored.
pub fn outside(template: &str) -> &str {
    let constant = template.split('{').next().unwrap_or("");
    let end = match path::is_absolute(template) {
        true => constant.rfind('/').map(|at| at + 1),
        false => constant.rfind("../").map(|at| at + 3),
    };
    &template[..end.unwrap_or(0)]
}

/// The built-in's files that a template can stand for: with an axis, those that no key names.
fn choices(files: &Files, written: &WorkloadSpec, template: &str) -> Vec<String> {
    if !template.contains('{') {
        return vec![template.to_owned()];
    }
    let builtin = written.builtin.as_deref().and_then(patchbench_model::builtin::get);
    let named = builtin.and_then(|builtin| file_names::all(&builtin, &[]).ok()).unwrap_or_default();
    files.keys().filter(|name| named.iter().all(|it| it.template != **name)).cloned().collect()
}

fn unknown_value(template: &str, name: &str, choices: &[String]) -> Error {
    let (before, rest) = template.split_once('{').unwrap_or_default();
    let (axis, after) = rest.split_once('}').unwrap_or_default();
    let value = |name: &'_ str| Some(name.strip_prefix(before)?.strip_suffix(after)?.to_owned());
    let known: Vec<_> = choices.iter().filter_map(|name| value(name)).collect();
    let given = value(name).unwrap_or_default();
    Error::new(suggest::unknown(axis, &given, known.iter().map(String::as_str)))
        .at_key(format!("axes.{axis}"))
}
