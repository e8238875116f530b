//! What is kept of a commit.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::fmt;

/// In one range. PostgreSQL gains about 2,500 in a year.
pub const MOST_COMMITS: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    /// The first, if it is a merge.
    pub parent: Option<String>,
    /// The id of its content.
    pub tree: String,
    pub author: String,
    /// When it was committed.
    pub date: Timestamp,
    pub subject: String,
}

impl Commit {
    /// The start of its id, which also names it as a variant.
    pub fn short(&self) -> String {
        self.id.chars().take(10).collect()
    }

    pub fn day(&self) -> String {
        self.date.strftime("%Y-%m-%d").to_string()
    }

    pub fn is_child_of(&self, other: &Self) -> bool {
        self.parent.as_ref() == Some(&other.id)
    }

    /// Whether the text is a whole commit id, of SHA-1 or SHA-256.
    pub fn is_id(text: &str) -> bool {
        matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    }
}

/// As `git log --pretty=reference` cites it.
impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}, {})", self.short(), self.subject, self.day())
    }
}
