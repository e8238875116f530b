//! What users and agents say to a server about follows, histories and bisections.
//!
//! A server has no git. When it needs the commits of a range, the next agent that asks gets a
//! [`Lookup`]. All measuring is done by ordinary queued runs. Routes are under `/api/v1`:
//!
//! | route | role | body | answer |
//! | --- | --- | --- | --- |
//! | `POST /follows` | user | [`NewFollow`] | [`Follow`] |
//! | `POST /histories` | any | [`NewHistory`] | [`Follow`] |
//! | `GET /follows` | | | [`FollowPage`] |
//! | `GET /follows/{id}` | | | [`FollowDetails`] |
//! | `POST /follows/{id}/end` | user | | [`Follow`] |
//! | `POST /bisections` | user | [`NewBisection`] | [`QueuedBisection`] |
//! | `GET /bisections/{id}` | | | [`QueuedBisection`] |
//! | `POST /bisections/{id}/end` | user | | [`QueuedBisection`] |
//! | `POST /lookups` | agent | [`LookupClaim`] | [`Lookup`], or null |
//! | `POST /lookups/{id}` | agent | [`LookupAnswer`] | 204 |

use crate::{Change, Commit, Ending, Outcome, Point};
use jiff::Timestamp;
use patchbench_model::spec::QueueSpec;
use patchbench_model::{Plan, RunId, Span};
use serde::{Deserialize, Serialize};
use std::time::Duration;
use utoipa::ToSchema;

/// Between two looks at a branch, unless the user says otherwise.
pub const DEFAULT_INTERVAL: Span = Span(Duration::from_secs(3600));

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewFollow {
    /// Its source names the repository and the branch. Of its variants, only the base counts.
    #[schema(value_type = Object)]
    pub plan: Plan,
    #[schema(value_type = Object)]
    #[serde(default)]
    pub queue: QueueSpec,
    #[schema(value_type = String)]
    pub every: Span,
    pub title: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBisection {
    /// Its source names the repository and the bad commit. Of its variants, only the base counts.
    #[schema(value_type = Object)]
    pub plan: Plan,
    #[schema(value_type = Object)]
    #[serde(default)]
    pub queue: QueueSpec,
    pub good: String,
}

/// A history that was measured elsewhere. Its id makes the request repeatable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewHistory {
    pub id: RunId,
    pub title: String,
    #[schema(value_type = Vec<Object>)]
    pub points: Vec<Point>,
}

/// A follow, or a history, which is one that has no branch and has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Follow {
    pub id: RunId,
    pub title: String,
    pub owner: String,
    pub created: Timestamp,
    pub ended: Option<Timestamp>,
    pub points: u64,
    #[schema(value_type = Option<Object>)]
    pub branch: Option<Branch>,
}

/// Where a follow stands with its branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    /// None is upstream.
    pub repository: Option<String>,
    pub name: String,
    pub every: Span,
    /// When an agent last found its head.
    pub checked: Option<Timestamp>,
    /// The last head that was tried.
    pub head: Option<String>,
    /// The last head that gave numbers, with which the next is compared.
    pub measured: Option<String>,
    /// How many heads have failed since.
    pub failures: u32,
    /// The run that is queued or running.
    pub run: Option<RunId>,
    /// Why the last look at the branch failed.
    pub problem: Option<String>,
}

impl Follow {
    pub fn state(&self) -> &'static str {
        match &self.branch {
            None => "history",
            Some(_) if self.ended.is_some() => "ended",
            Some(branch) if branch.run.is_some() => "measuring",
            Some(branch) if branch.problem.is_some() => "failing",
            Some(_) => "following",
        }
    }
}

/// Newest first. The query takes `cursor`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FollowPage {
    pub follows: Vec<Follow>,
    pub next: Option<RunId>,
}

/// The query takes `before`, the number of the point at which to stop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FollowDetails {
    #[serde(flatten)]
    pub follow: Follow,
    /// The number of the first of `shown`, counting from 0.
    pub first: u64,
    /// The latest points, oldest first.
    #[schema(value_type = Vec<Object>)]
    pub shown: Vec<Point>,
    /// Of the steps at those points, newest first.
    pub bisections: Vec<QueuedBisection>,
}

/// A bisection on a farm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct QueuedBisection {
    pub id: RunId,
    pub owner: String,
    pub created: Timestamp,
    pub ended: Option<Timestamp>,
    pub repository: Option<String>,
    pub good: String,
    pub bad: String,
    /// The follow that started it.
    pub follow: Option<RunId>,
    /// What that follow saw.
    #[schema(value_type = Option<Object>)]
    pub suspected: Option<Change>,
    /// Oldest first. Until it ends, the last is queued or running.
    pub runs: Vec<RunId>,
    #[schema(value_type = Option<Object>)]
    pub outcome: Option<Outcome>,
    /// Why it waits, or why it ended without an outcome.
    pub problem: Option<String>,
}

impl QueuedBisection {
    pub fn title(&self) -> String {
        let short = |name: &str| match Commit::is_id(name) {
            true => name[..10].to_owned(),
            false => name.to_owned(),
        };
        let running = || format!("Bisection of {}..{}", short(&self.good), short(&self.bad));
        self.outcome.as_ref().map_or_else(running, Outcome::headline)
    }

    /// The outcome, if fresh rounds confirmed that the ends differ.
    pub fn confirmed(&self) -> Option<&Outcome> {
        self.outcome
            .as_ref()
            .filter(|it| !matches!(it.ending, Ending::Failed | Ending::NoDifference))
    }
}

/// An agent asks whether there are commits to list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LookupClaim {
    pub name: String,
    pub host: String,
    pub labels: Vec<String>,
    /// The lookups that it has declined.
    pub declined: Vec<RunId>,
}

/// Asks for the commits from `from` to `to`, oldest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Lookup {
    /// Of its follow or bisection.
    pub id: RunId,
    /// Only the answer to the latest asking counts.
    pub ticket: u32,
    pub repository: Option<String>,
    /// Without it, `to` alone is wanted.
    pub from: Option<String>,
    pub to: String,
    /// `from` must be an ancestor of `to`. Otherwise it may be any commit, or even be gone.
    pub is_strict: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LookupAnswer {
    pub ticket: u32,
    #[schema(value_type = Object)]
    pub listing: Listing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Listing {
    Commits(Vec<Commit>),
    /// This agent's owner does not allow the repository.
    Declined(String),
    Failed(String),
}
