//! The files that a workload's keys name.

use crate::{Error, validate};
use patchbench_model::Workload;
use patchbench_model::spec::{FILE_KEYS, FileKey};
use std::collections::BTreeSet;

/// One name in a workload's spec.
pub struct FileName {
    pub key: &'static FileKey,
    /// Its place among the key's names.
    pub index: usize,
    /// The name as written, which may hold `{axis}`.
    pub template: String,
    /// The files that it stands for in any cell.
    pub files: BTreeSet<String>,
}

pub fn all(workload: &Workload) -> Result<Vec<FileName>, Error> {
    let (mut spec, cells) = (workload.spec.clone(), workload.cells());
    let (mut names, mut count) = (Vec::new(), 0);
    for key in FILE_KEYS {
        for (index, template) in (key.names)(&mut spec).into_iter().enumerate() {
            let cells = cells.iter().take(if template.contains('{') { cells.len() } else { 1 });
            let files: BTreeSet<_> =
                cells.map(|axes| workload.file_name(axes, key.kind, template)).collect();
            count += files.len();
            validate::check_file_count(count)?;
            names.push(FileName { key, index, template: template.clone(), files });
        }
    }
    Ok(names)
}
