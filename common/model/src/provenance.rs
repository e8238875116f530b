//! What exactly was measured, and where.

use crate::plan::Pin;
use crate::reach::ChangedCode;
use crate::screening::Screening;
use crate::spec::Layouts;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    pub patchbench_version: String,
    /// Repeats the run.
    pub command: String,
    pub host: Host,
    pub pin: Pin,
    /// As used: a prebuilt install fixes the layouts whatever the plan asks.
    pub layouts: Layouts,
    /// One for each variant, in order.
    pub builds: Vec<BuildInfo>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Host {
    pub name: String,
    pub cpu: String,
    pub cores: usize,
    pub memory_bytes: u64,
    pub kernel: String,
    pub os: String,
    pub governor: Option<String>,
    pub turbo: Option<bool>,
}

impl Host {
    /// `governor performance` and `turbo off`, as far as they are known.
    pub fn clock_facts(&self) -> impl Iterator<Item = String> {
        let governor = self.governor.iter().map(|governor| format!("governor {governor}"));
        governor.chain(self.turbo.map(|on| format!("turbo {}", if on { "on" } else { "off" })))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BuildInfo {
    /// Such as `18.6` or `19devel`.
    pub version: String,
    pub commit: Option<String>,
    /// Of a local source tree's names and contents.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree_sha256: Option<String>,
    pub compiler: String,
    pub cflags: String,
    /// Those that the spec added to the defaults.
    pub configure: Vec<String>,
    /// The flags of configure that the spec did not give: patchbench's defaults, or all that
    /// choose a prebuilt install's features.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub default_configure: Vec<String>,
    /// Offsets and fuzz with which its patches applied.
    pub patch_notes: Vec<String>,
    /// Absent in a result that records no reach.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<ChangedCode>,
    /// The base's build holds that of the run; see [`RunResult::screening`](crate::RunResult::screening).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screening: Option<Screening>,
}

/// The settings that differ from initdb's, and always `shared_buffers` and those of huge pages, as
/// one variant's server reported them for one cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AppliedSettings {
    pub cell: usize,
    pub variant: usize,
    pub settings: BTreeMap<String, String>,
    /// The CPU that the agent chose for both the cell's only client and its backend.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared_cpu: Option<usize>,
}
