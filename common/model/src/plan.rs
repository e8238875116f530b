//! A spec made self-contained: defaults filled in, and every patch and script inline.

use crate::blob::Blob;
use crate::spec::{EvidenceSpec, Layouts, Mode, Pinning, Settings};
use crate::value::{Percent, Span};
use crate::workload::Workload;
use serde::{Deserialize, Deserializer, Serialize};
use std::{collections::BTreeMap, time::Duration};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub title: String,
    pub thread: Option<String>,
    pub source: Source,
    /// The user gave the base no name and no ref. The plan calls it [`Plan::UNNAMED_BASE`], and the
    /// result's design calls it by its version once that is known.
    pub name_base_by_version: bool,
    /// The base is the first.
    pub variants: Vec<Variant>,
    pub workloads: Vec<Workload>,
    pub measure: Measure,
    pub evidence: EvidenceSpec,
}

/// Where the base comes from. Paths stay as the spec wrote them, relative to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Source {
    Release {
        version: String,
    },
    /// No address means upstream's; no ref means the merge base of the variants' refs, or `master`.
    Git {
        address: Option<String>,
        git_ref: Option<String>,
    },
    Tarball {
        address: String,
        sha256: Option<String>,
    },
    Dir {
        path: String,
    },
    Install {
        path: String,
    },
}

/// What a plan's moving names stood for when it first ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    /// With a full version, a commit or a checksum.
    pub source: Source,
    /// The commit of each variant's ref, by ref. It also holds what [`Self::add_release`] adds.
    pub commits: BTreeMap<String, String>,
}

impl Pin {
    /// Records the full version that a variant's release stands for.
    pub fn add_release(&mut self, asked: &str, version: String) {
        self.commits.insert(Self::release_key(asked), version);
    }

    pub fn release(&self, asked: &str) -> Option<&String> {
        self.commits.get(&Self::release_key(asked)).filter(|version| version.starts_with(asked))
    }

    /// No ref can hold a space.
    fn release_key(asked: &str) -> String {
        format!("release {asked}")
    }
}

/// One engine under test, with what it inherits from the base already merged in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub name: String,
    /// The base's patches, then its own.
    pub patches: Vec<Patch>,
    pub git_ref: Option<String>,
    /// Its own release, in place of the base's source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// Its own source tree, in place of the base's source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dir: Option<String>,
    pub install: Option<String>,
    pub configure: Vec<String>,
    pub cflags: Option<String>,
    pub settings: Settings,
    /// For its build and its server.
    pub env: BTreeMap<String, String>,
    /// Under `each_patch`: the variant that lacks only this one's last patch.
    pub follows: Option<String>,
    /// These replace the workloads' of the same names; see [`Workload::for_variant`].
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
}

impl Variant {
    /// Whether only the names differ, so that any measured difference is noise.
    pub fn is_control_of(&self, base: &Variant) -> bool {
        *base == Self { name: base.name.clone(), ..self.clone() }
    }
}

/// One diff, out of whatever archive or mail it came in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    pub name: String,
    pub subject: Option<String>,
    pub content: Blob,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measure {
    pub mode: Mode,
    pub stop: Stop,
    /// Of one trial. Unset, it suits each cell's mode.
    pub duration: Option<Span>,
    pub layouts: Layouts,
    pub margin: Percent,
    pub seed: u64,
    #[serde(default, skip_serializing_if = "crate::spec::is_unset")]
    pub pinning: Pinning,
    pub client_cpus: Vec<usize>,
    pub server_cpus: Vec<usize>,
    pub timeout: Span,
    /// Comparisons with this variant must settle too, not only those with the base.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// Screens all cells, then confirms the best and the worst.
    #[serde(default, skip_serializing_if = "crate::spec::is_unset")]
    pub hunt: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    Rounds(u32),
    /// A cell stops at this half-width or once its verdict is clear, and all stop with the budget.
    Precision {
        precision: Percent,
        budget: Span,
    },
}

impl Stop {
    pub const DEFAULT_PRECISION: Percent = Percent(1.0);
    pub const DEFAULT_BUDGET: Span = Span(Duration::from_secs(600));
    /// The default beside `use = "auto"`.
    pub const REVIEW_BUDGET: Span = Span(Duration::from_secs(300));
}

impl Default for Measure {
    fn default() -> Self {
        Self {
            mode: Mode::Auto,
            stop: Stop::Precision {
                precision: Stop::DEFAULT_PRECISION,
                budget: Stop::DEFAULT_BUDGET,
            },
            duration: None,
            layouts: Layouts::Shuffled,
            margin: Percent(2.0),
            seed: 1,
            pinning: Pinning::Auto,
            client_cpus: Vec::new(),
            server_cpus: Vec::new(),
            timeout: Span(Duration::from_secs(60)),
            reference: None,
            hunt: false,
        }
    }
}

impl Measure {
    /// pgbench runs for whole seconds.
    pub fn fit(mode: Mode, duration: Duration) -> Duration {
        match mode {
            Mode::Isolated => Duration::from_secs((duration.as_secs_f64().ceil() as u64).max(1)),
            _ => duration,
        }
    }

    pub fn trial_duration(&self, mode: Mode) -> Duration {
        Self::fit(mode, self.duration.map_or(Duration::from_millis(100), |span| span.0))
    }
}

impl Plan {
    pub const UNNAMED_BASE: &str = "base";

    /// Reads a stored plan as it was planned. The first release wrote the base's version over its
    /// name, which left `follows` pointing at nothing.
    pub fn read_stored<'de, D: Deserializer<'de>>(stored: D) -> Result<Self, D::Error> {
        let mut plan = Self::deserialize(stored)?;
        if let Some(base) = plan.variants.first_mut().filter(|_| plan.name_base_by_version) {
            base.name = Self::UNNAMED_BASE.into();
        }
        Ok(plan)
    }

    /// The same plan, with a version, commit or checksum in place of each name that can move.
    pub fn pinned(mut self, pin: &Pin) -> Self {
        self.source = pin.source.clone();
        for git_ref in self.variants.iter_mut().filter_map(|variant| variant.git_ref.as_mut()) {
            if let Some(commit) = pin.commits.get(git_ref) {
                git_ref.clone_from(commit);
            }
        }
        for release in self.variants.iter_mut().filter_map(|variant| variant.release.as_mut()) {
            if let Some(version) = pin.release(release) {
                release.clone_from(version);
            }
        }
        self
    }

    /// Whether a result of this plan could have a variant of that name. An unnamed base may get any
    /// name that starts as a version does.
    pub fn may_have_variant(&self, name: &str) -> bool {
        self.variants.iter().any(|variant| variant.name == name)
            || (self.name_base_by_version && name.starts_with(|first: char| first.is_ascii_digit()))
    }

    /// The index of the variant that lacks only the last patch of this one, under `each_patch`.
    pub fn predecessor(&self, variant: usize) -> Option<usize> {
        let name = self.variants.get(variant)?.follows.as_ref()?;
        self.variants[..variant].iter().position(|earlier| earlier.name == *name)
    }

    pub fn cell_count(&self) -> usize {
        self.workloads.iter().map(|workload| workload.cells().len()).sum()
    }

    /// Roughly how long measuring takes, builds aside. Under a budget, an upper bound.
    pub fn estimated_time(&self) -> Duration {
        const RESTART_AND_WARMUP: Duration = Duration::from_millis(200);
        match self.measure.stop {
            Stop::Precision { budget, .. } => budget.0,
            Stop::Rounds(rounds) => {
                let trial = self.measure.trial_duration(self.measure.mode) + RESTART_AND_WARMUP;
                trial
                    .saturating_mul(rounds)
                    .saturating_mul((self.cell_count() * self.variants.len()) as u32)
            }
        }
    }
}
