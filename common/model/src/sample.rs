//! Trials and their samples.

use crate::spec::Mode;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// One variant measured on one cell in one round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub round: u32,
    /// An index into the design's cells.
    pub cell: usize,
    /// An index into the design's variants.
    pub variant: usize,
    /// Unknown for samples from a CSV.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    pub outcome: Outcome,
}

/// Each metric's value, by the metric's name.
pub type Samples = BTreeMap<String, f64>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Samples(Samples),
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: String,
    /// The end of the server's or the compiler's output.
    pub log: String,
}
