//! What was observed outside the timed turns.

use crate::design::Rule;
use crate::reach::Reach;
use crate::time_series::TimeSeries;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// About one variant on one cell. What could not be observed is absent, never zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub cell: usize,
    pub variant: usize,
    /// How many transactions the observation covers.
    pub transactions: u64,
    pub cpu_us_per_transaction: Option<f64>,
    pub wal_bytes_per_transaction: Option<f64>,
    /// Through file system calls, whether or not they reached a disk.
    pub read_bytes_per_transaction: Option<f64>,
    pub written_bytes_per_transaction: Option<f64>,
    /// The share, 0 to 1, of the active clients' time by wait event; `CPU` where none waited.
    pub waits: BTreeMap<String, f64>,
    /// The largest resident set of one backend.
    pub peak_memory_bytes: Option<u64>,
    /// Plans by query, kept only for queries whose plans differ between variants.
    pub plans: BTreeMap<String, String>,
    /// Matching lines of the server's log, by pattern.
    pub log_counts: BTreeMap<String, u64>,
    /// perf's sample counts by call stack, written `outer;inner`.
    pub profile: BTreeMap<String, u64>,
    /// How the cell was measured, as phrases such as `each execution started from the restored
    /// data`. The footer states each once, with the cells that share it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<String>,
    /// The CPUs over which several clients were spread, each together with its backend.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pinned_cpus: Vec<usize>,
    /// The agent names it, and not the plan, since any release's agent may run a plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Rule>,
    /// What the cell's rounds took, for all variants. The cell's first evidence with a rule has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measuring_seconds: Option<f64>,
    /// Of the first long trials.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub series: Vec<TimeSeries>,
    /// Absent where it is unknown, and where the variant changes no code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reach>,
}

/// One `make check`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub variant: usize,
    pub assertions: bool,
    pub passed: bool,
    pub tests: u32,
    pub failed_tests: Vec<String>,
    pub log_counts: BTreeMap<String, u64>,
    /// The differences or the end of the output, where it did not pass.
    pub log: String,
}

/// Something the agent saw that a reader should know. Reports turn findings into warnings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub cell: Option<usize>,
    pub variant: Option<usize>,
    /// The particulars, as a phrase: `the client used 97% of a core`.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    AssertionsEnabled,
    Unoptimized,
    ClientSaturated,
    MoreClientsThanCores,
    OtherLoad,
    CheckpointInTrial,
    AutovacuumInTrial,
    IdleServerWorked,
    ResultsDiffer,
    /// The driver cannot run a script, so pgbench ran it in the isolated mode.
    PgbenchFallback,
    /// Some transactions ended in a serialization failure or a deadlock, and were not counted.
    TransactionsFailed,
    /// The server reports another value than the one asked for.
    SettingNotApplied,
    /// A patch applied with fuzz.
    PatchFuzz,
    /// Evidence that was asked for could not be gathered.
    EvidenceMissing,
    /// The setup left the variants with different data.
    DataDiffers,
    /// A setup went on after errors, as psql does.
    SetupErrors,
    /// A trial was still far from the warm, steady state.
    NotSteady,
    /// A script's repeats do less work than its first run.
    WorkUsedUp,
    /// A cache that should be cold was not, or the data is on tmpfs.
    NotCold,
    /// The host does not allow pinning.
    NotPinned,
    /// A branch holds many commits, perhaps upstream's.
    ManyCommits,
    /// An old version of a patch does not apply to the base.
    VersionLeftOut,
    /// Nothing says whether a file's values are better higher or lower.
    DirectionAssumed,
}
