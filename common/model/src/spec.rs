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
    /// Every workload gets these, unless it has its own of that name.
    #[serde(skip_serializing_if = "is_unset")]
    pub variables: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VariantSpec {
    pub patches: List<String>,
    /// A branch, tag or commit of the base's repository.
    #[serde(rename = "ref")]
    pub git_ref: Option<String>,
    /// Another release than the base's, built with the same flags.
    #[serde(skip_serializing_if = "is_unset")]
    pub release: Option<Value>,
    /// A source tree as it is on disk.
    #[serde(skip_serializing_if = "is_unset")]
    pub dir: Option<String>,
    pub install: Option<String>,
    /// Added to the base's flags.
    pub configure: List<String>,
    /// Replaces the base's.
    pub cflags: Option<String>,
    pub settings: Settings,
    pub env: BTreeMap<String, String>,
    /// These replace the base's and the workloads' of the same names.
    #[serde(skip_serializing_if = "is_unset")]
    pub variables: BTreeMap<String, String>,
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
    /// Like axes of one value, which label no cell.
    #[serde(skip_serializing_if = "is_unset")]
    pub variables: BTreeMap<String, String>,
    /// The clients' database, by default the one in which the setup ended.
    #[serde(skip_serializing_if = "is_unset")]
    pub database: Option<String>,
    /// A [`Restore`](crate::options::Restore).
    #[serde(skip_serializing_if = "is_unset")]
    pub restore: Option<String>,
    /// A [`CacheState`](crate::options::CacheState).
    #[serde(skip_serializing_if = "is_unset")]
    pub cache: Option<String>,
    #[serde(skip_serializing_if = "is_unset")]
    pub init_options: InitOptions,
    /// Keeps the loaded data in the cache for later runs.
    #[serde(skip_serializing_if = "is_unset")]
    pub keep_data: bool,
    /// The base loads the data, and the other variants get copies of its files.
    #[serde(skip_serializing_if = "is_unset")]
    pub share_data: bool,
    /// A command line for bash, measured in ms unless there are `metrics`.
    #[serde(skip_serializing_if = "is_unset")]
    pub command: Option<String>,
    /// For each of a command's `metrics`, a regular expression whose one group finds it in the output.
    #[serde(skip_serializing_if = "is_unset")]
    pub patterns: IndexMap<String, String>,
    /// The node does not run during the command.
    #[serde(skip_serializing_if = "is_unset")]
    pub stopped: bool,
    /// Untimed scripts that write WAL, whose replay after a crash is timed.
    #[serde(skip_serializing_if = "is_unset")]
    pub recovery: List<String>,
    /// Times one autovacuum worker's pass over what the setup left.
    #[serde(skip_serializing_if = "is_unset")]
    pub autovacuum_pass: bool,
    /// Untimed scripts that run while `wait_for` is held back. Its catching up is timed.
    #[serde(skip_serializing_if = "is_unset")]
    pub backlog: List<String>,
    /// Further nodes, by name.
    #[serde(skip_serializing_if = "is_unset")]
    pub nodes: IndexMap<String, NodeSpec>,
    /// The node that the clients use, by default the primary.
    #[serde(skip_serializing_if = "is_unset")]
    pub clients_on: Option<String>,
    /// The time runs until this standby or subscriber has caught up.
    #[serde(skip_serializing_if = "is_unset")]
    pub wait_for: Option<String>,
    /// Each transaction has a connection of its own.
    #[serde(skip_serializing_if = "is_unset")]
    pub connect: Option<Value>,
    /// Transactions a second, of all clients together.
    #[serde(skip_serializing_if = "is_unset")]
    pub rate: Option<Value>,
    /// A length of time, beyond which a transaction is late.
    #[serde(skip_serializing_if = "is_unset")]
    pub latency_limit: Option<String>,
    /// The metrics that get the tables and decide when to stop.
    #[serde(skip_serializing_if = "is_unset")]
    pub primary: List<String>,
    /// In a hunt, it is measured only if it runs the changed lines.
    #[serde(skip_serializing_if = "is_unset")]
    pub candidate: bool,
}

/// A node beside the primary, of the same build.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NodeSpec {
    pub role: Option<Role>,
    pub setup: List<String>,
    /// These replace the workload's of the same names.
    pub settings: Settings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// A copy of the primary that replays its WAL as it streams.
    Standby,
    /// Without a setup, it gets the primary's schema and subscribes to all tables.
    Subscriber,
    Plain,
}

/// Earlier releases refuse keys that they do not know, so a newer key is written only when set.
pub(crate) fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A workload's key that names files.
#[non_exhaustive]
pub struct FileKey {
    /// Its place in the workload, such as `background.hold`.
    pub path: &'static str,
    pub kind: FileKind,
    pub names: fn(&mut WorkloadSpec) -> Vec<&mut String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// A script for the driver or pgbench.
    ClientScript,
    /// A client's script whose name may end in `@weight`.
    WeightedScript,
    /// A psql script, unless its name ends in `.pgbench` or `.sh`.
    UntimedScript,
    /// It is copied byte for byte.
    Data,
}

/// Whether an untimed script is for bash.
pub fn is_shell_script(name: &str) -> bool {
    name.ends_with(".sh")
}

/// A line here has a key's files read, checked, stored in the plan and unpacked from it.
pub const FILE_KEYS: &[FileKey] = &[
    FileKey::new("script", FileKind::WeightedScript, |it| it.script.iter_mut().collect()),
    FileKey::new("scripts", FileKind::WeightedScript, |it| it.scripts.0.iter_mut().collect()),
    FileKey::new("statement", FileKind::ClientScript, |it| it.statement.iter_mut().collect()),
    FileKey::new("query", FileKind::ClientScript, |it| it.query.iter_mut().collect()),
    FileKey::new("setup", FileKind::UntimedScript, |it| it.setup.0.iter_mut().collect()),
    FileKey::new("reset", FileKind::UntimedScript, |it| it.reset.0.iter_mut().collect()),
    FileKey::new("after_open", FileKind::UntimedScript, |it| it.after_open.0.iter_mut().collect()),
    FileKey::new("background.hold", FileKind::ClientScript, |it| {
        it.background.iter_mut().flat_map(|group| &mut group.hold).collect()
    }),
    FileKey::new("background.script", FileKind::ClientScript, |it| {
        it.background.iter_mut().flat_map(|group| &mut group.script).collect()
    }),
    FileKey::new("recovery", FileKind::UntimedScript, |it| it.recovery.0.iter_mut().collect()),
    FileKey::new("backlog", FileKind::UntimedScript, |it| it.backlog.0.iter_mut().collect()),
    FileKey::new("nodes.setup", FileKind::UntimedScript, |it| {
        it.nodes.values_mut().flat_map(|node| &mut node.setup.0).collect()
    }),
    FileKey::new("files", FileKind::Data, |it| it.files.0.iter_mut().collect()),
];

impl FileKey {
    const fn new(
        path: &'static str,
        kind: FileKind,
        names: fn(&mut WorkloadSpec) -> Vec<&mut String>,
    ) -> Self {
        Self { path, kind, names }
    }

    /// The workload's own key that holds it, such as `background`.
    pub fn outermost(&self) -> &'static str {
        self.path.split_once('.').map_or(self.path, |(outermost, _)| outermost)
    }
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

/// The options of `pgbench --initialize`, other than the scale.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct InitOptions {
    pub partitions: Option<Value>,
    pub partition_method: Option<Value>,
    pub fillfactor: Option<Value>,
    pub unlogged: Option<Value>,
    pub foreign_keys: Option<Value>,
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
    /// Screens all cells, then confirms the best and the worst.
    #[serde(skip_serializing_if = "is_unset")]
    pub hunt: bool,
    #[serde(skip_serializing_if = "is_unset")]
    pub pinning: Option<Pinning>,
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

/// Whether the agent puts each client on one CPU with its backend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Pinning {
    #[default]
    Auto,
    Off,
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
keywords!(Pinning { Auto = "auto", Off = "off" });
keywords!(Protocol { Simple = "simple", Extended = "extended", Prepared = "prepared" });
keywords!(Role { Standby = "standby", Subscriber = "subscriber", Plain = "plain" });
keywords!(Better { Higher = "higher", Lower = "lower" });
