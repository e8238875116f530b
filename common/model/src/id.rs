//! Identifiers.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// Names a run everywhere: 12 hex digits of Unix milliseconds, so that ids sort by age, then 12 random ones.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema,
)]
#[serde(try_from = "String")]
pub struct RunId(String);

#[derive(Debug, thiserror::Error)]
#[error("a run's id is 24 lower-case hex digits, as in its page's address")]
pub struct BadRunId;

impl RunId {
    pub fn new(now: jiff::Timestamp, random: u64) -> Self {
        const MASK: u64 = (1 << 48) - 1;
        let millis = now.as_millisecond() as u64;
        Self(format!("{:012x}{:012x}", millis & MASK, random & MASK))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for RunId {
    type Error = BadRunId;

    fn try_from(text: String) -> Result<Self, BadRunId> {
        let is_hex = text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        (is_hex && text.len() == 24).then_some(Self(text)).ok_or(BadRunId)
    }
}

impl FromStr for RunId {
    type Err = BadRunId;

    fn from_str(text: &str) -> Result<Self, BadRunId> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
