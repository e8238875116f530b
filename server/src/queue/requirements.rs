//! Which agents may take a run.

use patchbench_model::Features;
use patchbench_model::farm::agent_matches;
use serde::{Deserialize, Serialize};

/// Starts a stored label that stands for a feature. No agent's label may hold a tab.
const FEATURE_LABEL: &str = "feature\t";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Requirements {
    pub labels: Vec<String>,
    /// An agent's name or its host's.
    pub target: Option<String>,
    pub declined_by: Vec<String>,
    /// What the run's plan uses.
    pub features: Features,
}

/// What an agent says of itself.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub name: &'a str,
    pub host: &'a str,
    pub labels: &'a [String],
    pub features: &'a Features,
}

impl Requirements {
    pub fn are_met_by(&self, agent: Candidate) -> bool {
        self.are_met_after_upgrade_by(agent) && self.features.without(agent.features).is_empty()
    }

    pub fn are_met_after_upgrade_by(&self, agent: Candidate) -> bool {
        let wanted = (&self.labels[..], self.target.as_deref());
        agent_matches(wanted, [agent.name, agent.host], agent.labels)
            && !self.declined_by.iter().any(|name| name == agent.name)
    }
}

/// Features are stored as labels, so that a server of the first release on the same store gives
/// such a run to no one. It would ignore a key of their own, and drop the plan's new keys.
#[derive(Serialize, Deserialize)]
struct Stored {
    labels: Vec<String>,
    target: Option<String>,
    declined_by: Vec<String>,
}

impl From<Requirements> for Stored {
    fn from(Requirements { mut labels, target, declined_by, features }: Requirements) -> Self {
        labels.extend(features.paths().map(|path| format!("{FEATURE_LABEL}{path}")));
        Self { labels, target, declined_by }
    }
}

impl From<Stored> for Requirements {
    fn from(Stored { mut labels, target, declined_by }: Stored) -> Self {
        let features = labels.extract_if(.., |label| label.starts_with(FEATURE_LABEL));
        let features = features.map(|label| label[FEATURE_LABEL.len()..].to_owned()).collect();
        Self { labels, target, declined_by, features }
    }
}
