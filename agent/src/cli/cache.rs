//! `agent cache`, and the size that local runs keep the cache to.

use super::terminal::{printable, say};
use super::{Exit, print};
use crate::build;
use crate::os::capacity::MB;
use crate::os::fault::bad_input;
use crate::os::files;
use crate::source;
use crate::workspace::cache::{Cache, Section};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const LIMIT: &str = "PATCHBENCH_CACHE_LIMIT";
const DEFAULT_LIMIT: &str = "10G";

/// The folders that have no entries to tell apart.
const FOLDERS: [(&str, &str); 6] = [
    ("git", "mirrors of remote repositories"),
    ("releases", "tarballs of releases"),
    ("downloads", "other tarballs"),
    ("scratch", "the files of runs in progress"),
    ("results", "results of past runs"),
    ("locks", "locks"),
];

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Remove the sources, builds and data that no agent is using. Results stay
    Clean,
}

pub fn main(args: &Args) -> Result<Exit> {
    let cache = Cache::from_env()?;
    if let Some(Action::Clean) = args.action {
        let before = files::tree_size(cache.root());
        cache.trim(0)?;
        say(&format!("freed {} MB", before.saturating_sub(files::tree_size(cache.root())) / MB));
    }
    let mut parts = Vec::new();
    for section in Section::ALL {
        let entries = cache.entries(section)?.into_iter();
        parts.extend(entries.map(|(_, path)| (files::tree_size(&path), describe(section, &path))));
    }
    let folders = FOLDERS.map(|(name, text)| (files::tree_size(&cache.root().join(name)), text));
    parts.extend(folders.into_iter().filter(|it| it.0 >= MB).map(|it| (it.0, it.1.into())));
    parts.sort_by(|this, that| that.cmp(this));
    let total = parts.iter().map(|(size, _)| size).sum();
    parts.push((total, format!("in all, in {}", cache.root().display())));
    let line = |(size, text): (u64, String)| format!("{:>6} MB  {text}\n", size.div_ceil(MB));
    print(&printable(&String::from_iter(parts.into_iter().map(line))))
}

fn describe(section: Section, entry: &Path) -> String {
    let version = || source::version_in_entry(entry).unwrap_or("of an unknown version".into());
    match section {
        Section::Sources => format!("the source of PostgreSQL {}", version()),
        Section::Builds => format!("a build of PostgreSQL {}{}", version(), build::about(entry)),
        Section::Data => "a workload's loaded data".into(),
    }
}

/// Keeps the cache to its size after a local run.
pub struct Limit {
    cache: Cache,
    bytes: u64,
    before: BTreeSet<PathBuf>,
}

impl Limit {
    pub fn before_run(cache: &Cache) -> Result<Self> {
        let text = std::env::var(LIMIT).ok().filter(|text| !text.is_empty());
        let bytes = size(text.as_deref().unwrap_or(DEFAULT_LIMIT))
            .map_err(|fix| bad_input(format!("{LIMIT} is no size; {fix}")))?;
        Ok(Self { cache: cache.clone(), bytes, before: entries(cache)? })
    }

    /// Adding up a cache takes seconds, so that is done only if it has grown.
    pub fn enforce(self) -> Result<()> {
        match entries(&self.cache)?.is_subset(&self.before) {
            true => Ok(()),
            false => self.cache.trim(self.bytes),
        }
    }
}

fn entries(cache: &Cache) -> Result<BTreeSet<PathBuf>> {
    let sections: Result<Vec<_>> = Section::ALL.into_iter().map(|it| cache.entries(it)).collect();
    Ok(sections?.into_iter().flatten().map(|(_, path)| path).collect())
}

pub fn size(text: &str) -> Result<u64, String> {
    let text = text.trim().to_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = ["M", "G", "T"]
        .iter()
        .position(|known| *known == unit.trim_end_matches(['I', 'B']))
        .map(|place| 20 + 10 * place);
    let bytes = number
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|number| *number >= 0.0)
        .zip(shift)
        .map(|(number, shift)| (number * (1_u64 << shift) as f64) as u64);
    bytes.ok_or_else(|| "write a size like 500M or 20G".into())
}
