//! `bench.toml` as the user wrote it. Defaults and files are filled in by the plan.

use crate::keywords;
use crate::value::{List, Percent, Span, Value};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub type Settings = BTreeMap<String, Value>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    pub title: Option<String>,
    /// A mailing-list thread's link or a commitfest number.
    pub thread: Option<Value>,
    pub base: BaseSpec,
    pub variants: IndexMap<String, VariantSpec>,
    pub workloads: Vec<WorkloadSpec>,
    pub measure: MeasureSpec,
    pub evidence: EvidenceSpec,
    pub queue: QueueSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BaseSpec {
    pub name: Option<String>,
    pub release: Option<Value>,
    pub git: Option<String>,
    #[serde(rename = "ref")]
    pub git_ref: Option<String>,
    pub tarball: Option<String>,
    pub sha256: Option<String>,
    pub dir: Option<String>,
    pub install: Option<String>,
    pub patches: List<String>,
    pub configure: List<String>,
    pub cflags: Option<String>,
    pub settings: Settings,
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VariantSpec {
    pub patches: List<String>,
    /// A branch, tag or commit of the base's repository.
    #[serde(rename = "ref")]
    pub git_ref: Option<String>,
    pub install: Option<String>,
    /// Added to the base's flags.
    pub configure: List<String>,
    /// Replaces the base's.
    pub cflags: Option<String>,
    pub settings: Settings,
    pub env: BTreeMap<String, String>,
}

/// In file names, counts and settings, `{axis}` stands for that axis's value in the cell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkloadSpec {
    #[serde(rename = "use")]
    pub builtin: Option<String>,
    pub name: Option<String>,
    pub description: Option<String>,
    /// A pgbench script, measured in tps.
    pub script: Option<String>,
    /// Several pgbench scripts, as `file@weight`.
    pub scripts: List<String>,
    /// A script that one client runs once after each reset, measured in ms.
    pub statement: Option<String>,
    /// A script whose last query returns one row, with a column for each of `metrics`.
    pub query: Option<String>,
    pub metrics: IndexMap<String, MetricSpec>,
    pub init: Option<InitSpec>,
    pub setup: List<String>,
    pub reset: List<String>,
    /// Interrupts a long trial for an untimed reset this often, which bounds what it writes.
    pub reset_every: Option<Span>,
    pub warmup: Option<Span>,
    pub background: Vec<BackgroundSpec>,
    /// Runs untimed once the background sessions have opened.
    pub after_open: List<String>,
    /// Data files, which clients and the server find in their working directories.
    pub files: List<String>,
    /// A folder with a PGXS Makefile, built against each variant.
    pub extension: Option<String>,
    pub contrib: List<String>,
    pub settings: Settings,
    /// By default the axis `clients`, or one.
    pub clients: Option<Value>,
    pub threads: Option<Value>,
    /// By default the axis `protocol`, or simple.
    pub protocol: Option<String>,
    pub axes: IndexMap<String, List<Value>>,
    /// Leaves out each cell that matches all axes of one entry.
    pub exclude: Vec<IndexMap<String, List<Value>>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "\"higher\", \"lower\" or { better = \"lower\", unit = \"ns\" }")]
pub enum MetricSpec {
    Direction(Better),
    WithUnit { better: Better, unit: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InitSpec {
    pub scale: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BackgroundSpec {
    pub sessions: Option<Value>,
    /// Each session runs this script once and then idles, its transaction still open.
    pub hold: Option<String>,
    /// Each session repeats this script for as long as the trial lasts.
    pub script: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MeasureSpec {
    pub mode: Option<Mode>,
    pub precision: Option<Percent>,
    pub budget: Option<Span>,
    pub rounds: Option<u32>,
    pub duration: Option<Span>,
    pub layouts: Option<Layouts>,
    pub margin: Option<Percent>,
    pub seed: Option<u64>,
    /// Adds a copy of the base, whose difference from it is the host's noise.
    pub control: bool,
    /// Turns each variant's series into one variant per patch, cumulatively.
    pub each_patch: bool,
    pub client_cpus: List<usize>,
    pub server_cpus: List<usize>,
    /// How long one transaction may take before its trial counts as hung.
    pub timeout: Option<Span>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvidenceSpec {
    pub profile: bool,
    pub check: bool,
    /// Regular expressions; the server's log lines that match each are counted.
    pub log_patterns: List<String>,
}

/// Read by the server only.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QueueSpec {
    /// Only an agent with all of these takes the run.
    pub labels: List<String>,
    /// One run is queued for each of these agents.
    pub hosts: List<String>,
    /// Higher goes first.
    pub priority: i32,
    pub time_limit: Option<Span>,
}

/// How the variants share the host. A trial records `Paired` or `Isolated`, never `Auto`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Auto,
    Paired,
    Isolated,
}

/// Whether each round links the variants anew.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layouts {
    Shuffled,
    Fixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Simple,
    Extended,
    Prepared,
}

/// The direction in which a metric improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    Higher,
    Lower,
}

keywords!(Mode { Auto = "auto", Paired = "paired", Isolated = "isolated" });
keywords!(Layouts { Shuffled = "shuffled", Fixed = "fixed" });
keywords!(Protocol { Simple = "simple", Extended = "extended", Prepared = "prepared" });
keywords!(Better { Higher = "higher", Lower = "lower" });
