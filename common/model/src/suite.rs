//! The standing suite: small workloads that each make one part of the engine hot.
//!
//! A file in `suite/` is an area, and each of its tables a workload with the keys of a spec. Where a
//! key names a file, it may hold the SQL itself. Names of files are those in `suite/data/`.

use crate::blob::{Blob, Files};
use crate::spec::{FILE_KEYS, WorkloadSpec};
use crate::workload::Workload;
use include_dir::{Dir, File, include_dir};
use indexmap::IndexMap;
use std::sync::LazyLock;

/// As a workload's `use`, this stands for every standing workload.
pub const ALL: &str = "suite";
/// As a workload's `use`, this stands for those that run the changed lines, and the general ones.
pub const AUTO: &str = "auto";

static FOLDER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/suite");
static AREAS: LazyLock<Vec<Area>> = LazyLock::new(|| FOLDER.files().map(Area::read).collect());
/// The area whose workloads every review measures.
const GENERAL: &str = "general";
/// The table of an area whose keys its workloads have, unless they set them.
const DEFAULTS: &str = "defaults";
/// Work in other processes would blur what a workload is for, unless it sets these itself.
const SETTINGS: [(&str, &str); 4] = [
    ("autovacuum", "off"),
    ("jit", "off"),
    ("max_parallel_workers_per_gather", "0"),
    ("synchronous_commit", "off"),
];

#[non_exhaustive]
pub struct Area {
    pub name: String,
    pub workloads: Vec<Workload>,
}

pub fn areas() -> &'static [Area] {
    &AREAS
}

pub fn workloads() -> impl Iterator<Item = &'static Workload> {
    AREAS.iter().flat_map(|area| &area.workloads)
}

pub fn get(name: &str) -> Option<&'static Workload> {
    workloads().find(|workload| workload.name == name)
}

/// Gives nothing unless the name is [`ALL`] or [`AUTO`].
pub fn description(group: &str) -> Option<&'static str> {
    match group {
        ALL => Some("Every workload of the standing suite"),
        AUTO => Some("The standing workloads that run the changed lines, at their best and worst"),
        _ => None,
    }
}

/// The entries of a spec that [`ALL`] or [`AUTO`] stands for.
pub fn entries(group: &str) -> Vec<WorkloadSpec> {
    let entries = AREAS.iter().flat_map(|area| {
        area.workloads.iter().map(|workload| WorkloadSpec {
            builtin: Some(workload.name.clone()),
            candidate: group == AUTO && area.name != GENERAL,
            ..WorkloadSpec::default()
        })
    });
    entries.collect()
}

impl Area {
    fn read(file: &File) -> Self {
        let name = file.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut tables: IndexMap<String, toml::Table> = toml::from_slice(file.contents())
            .unwrap_or_else(|error| panic!("the area {name} is not valid: {error}"));
        let defaults = tables.shift_remove(DEFAULTS).unwrap_or_default();
        let workloads = tables.into_iter().map(|(name, own)| {
            let keys = toml::Table::from_iter(defaults.clone().into_iter().chain(own));
            let spec = keys.try_into();
            let spec = spec.unwrap_or_else(|error| panic!("{name} is not valid: {error}"));
            workload(name, spec)
        });
        Self { name, workloads: workloads.collect() }
    }
}

fn workload(name: String, mut spec: WorkloadSpec) -> Workload {
    spec.name = Some(name.clone());
    spec.keep_data = true;
    for (setting, value) in SETTINGS {
        spec.settings.entry(setting.into()).or_insert(crate::Value::Text(value.into()));
    }
    let mut files = Files::new();
    for key in FILE_KEYS {
        for written in (key.names)(&mut spec) {
            let (path, content) = match FOLDER.get_file(format!("data/{written}")) {
                Some(file) => (format!("{ALL}/{written}"), file.contents().into()),
                None => (format!("{ALL}/{name}/{}.sql", key.path), written.as_bytes().into()),
            };
            files.insert(path.clone(), Blob(content));
            *written = path;
        }
    }
    Workload { name, spec, files }
}
