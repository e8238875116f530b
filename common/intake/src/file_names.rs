//! The files that a workload's keys name.

use crate::{Error, validate};
use patchbench_model::spec::{FILE_KEYS, FileKey};
use patchbench_model::{Variant, Workload};
use std::borrow::Cow;
use std::collections::BTreeSet;

/// One name in a workload's spec.
pub struct FileName {
    pub key: &'static FileKey,
    /// Its place among the key's names.
    pub index: usize,
    /// The name as written, which may hold `{axis}`.
    pub template: String,
    /// The files that it stands for in any cell, on any variant.
    pub files: BTreeSet<String>,
}

pub fn all(workload: &Workload, variants: &[Variant]) -> Result<Vec<FileName>, Error> {
    let (mut spec, cells) = (workload.spec.clone(), workload.cells());
    let changed = variants.iter().map(|variant| workload.for_variant(variant));
    let changed = changed.filter(|view| matches!(view, Cow::Owned(_)));
    let mut names = Vec::new();
    for key in FILE_KEYS {
        for (index, template) in (key.names)(&mut spec).into_iter().enumerate() {
            names.push(FileName { key, index, template: template.clone(), files: BTreeSet::new() });
        }
    }
    for view in [Cow::Borrowed(workload)].into_iter().chain(changed) {
        let mut count = 0;
        for FileName { key, template, files, .. } in &mut names {
            let cells = cells.iter().take(if template.contains('{') { cells.len() } else { 1 });
            files.extend(cells.map(|axes| view.file_name(axes, key.kind, template)));
            count += files.len();
            validate::check_file_count(count)?;
        }
    }
    Ok(names)
}
