//! What agents and users say to a server, and what it answers.
//!
//! Bodies are JSON, and tokens travel as `Authorization: Bearer`. Every failure is a [`Refusal`].
//! An agent may repeat any request whose answer it missed. Routes are under `/api/v1`:
//!
//! | route | role | body | answer |
//! | --- | --- | --- | --- |
//! | `POST /results` | any | a result file or journal | [`Pushed`] |
//! | `POST /runs` | user | multipart, see [`Scheduled`] | [`Scheduled`] |
//! | `POST /plans` | user | [`Submission`] | [`Scheduled`] |
//! | `POST /runs/{id}/cancel` | user | | [`RunView`] |
//! | `POST /runs/{id}/rerun` | user | | [`Scheduled`] |
//! | `GET /runs` | | | [`RunPage`] |
//! | `GET /runs/{id}` | | | [`RunView`] |
//! | `GET /runs/{id}/result` | | | the result file, so far |
//! | `GET /runs/{id}/log` | | | text |
//! | `GET /agents` | | | [`AgentPage`] |
//! | `POST /claims` | agent | [`Claim`] | [`Assignment`], or 204 for no work |
//! | `POST /runs/{id}/attempts/{attempt}/pin` | holder | [`Pin`] | the [`Pin`] to use |
//! | `POST /runs/{id}/attempts/{attempt}/heartbeat` | holder | [`Heartbeat`] | [`Standing`] |
//! | `POST /runs/{id}/attempts/{attempt}/events` | holder | [`Delivery`] | [`Standing`] |
//! | `POST /runs/{id}/attempts/{attempt}/release` | holder | [`Release`] | 204 |
//!
//! An agent's life:
//!
//! 1. Claim every few seconds until an assignment comes, and keep it beside the run's journal.
//! 2. Send a heartbeat every [`HEARTBEAT_INTERVAL`] from now on, and obey each [`Order`].
//! 3. If the assignment has no pin, resolve the plan's source and propose the outcome. The first
//!    proposal wins, for retries and for the same run on other hosts too: build what is answered.
//! 4. Deliver the journal's events in order. [`Event::Finished`] ends the run and frees the agent,
//!    so send it after the last log line and once every child has stopped. A failed build is
//!    `Finished` with `Status::Failed`, and is not retried.
//!
//! A claim and an assignment each travel [`WithFeatures`]. The server offers a run only to agents
//! that know all that its plan uses, and an agent sends no event that the server would not know.
//!
//! While the server is away the agent goes on, and that time does not count against its lease.
//! A restarted agent does not claim: it sends a heartbeat for the assignment that it kept, and
//! unless the order is [`Order::Abandon`], delivers from [`Standing::next_event`] and goes on.

use crate::features::Features;
use crate::id::RunId;
use crate::plan::{Pin, Plan};
use crate::provenance::Host;
use crate::result::{Event, Progress};
use crate::spec::QueueSpec;
use crate::value::Span;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::{fmt, time::Duration};
use utoipa::ToSchema;

/// Short, because a heartbeat's answer is what carries a cancellation.
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);

/// The body of every answer with a status of 400 or more.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Refusal {
    /// Names the cause and the fix.
    pub error: String,
}

/// What an agent does about a failed request. It follows from the status alone, since a proxy may
/// answer in the server's place. No answer at all is [`Consequence::Retry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consequence {
    /// Keep working, and send the same again later; after `Retry-After` seconds where given.
    Retry,
    /// This request will never succeed. Give up the push, or stop the attempt and try to release
    /// it as [`Release::Failed`]. For a claim, stop.
    Drop,
    /// The token is unknown, revoked or of the wrong role: exit and tell the owner.
    Stop,
}

impl Consequence {
    pub fn of_status(status: u16) -> Self {
        match status {
            401 | 403 => Self::Stop,
            408 | 429 | 500.. => Self::Retry,
            _ => Self::Drop,
        }
    }
}

/// The answer to a push. The run's page is `/runs/{id}`.
///
/// The result's id makes a push repeatable. A longer or finished version of an unfinished or
/// interrupted run replaces it, if the same token sends it; an earlier version changes nothing.
/// Anything else under a known id is refused with 409.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Pushed {
    pub id: RunId,
    /// False where the server already had all of it.
    pub changed: bool,
}

/// The answer to scheduling.
///
/// The request is `multipart/form-data`: one part named `spec`, and a part named `file` for each
/// file, whose filename is its path as the spec names it (`v3/0001.patch` for a file in the folder
/// `v3/`). The query may repeat `variant=NAME`, `workload=NAME` and `axis=rows=10,1000`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Scheduled {
    pub id: RunId,
    /// One run for each host, `id` first. Absent unless several hosts are targeted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<RunId>,
}

/// Schedules a plan that was made elsewhere, exactly as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Submission {
    #[schema(value_type = Object)]
    #[serde(deserialize_with = "Plan::read_stored")]
    pub plan: Plan,
    /// The keys of a spec's `[queue]`.
    #[schema(value_type = Object)]
    #[serde(default)]
    pub queue: QueueSpec,
    /// The text of `bench.toml`, which is only shown. Without it, the server writes one from the plan.
    pub spec: Option<String>,
}

impl Submission {
    pub fn new(plan: Plan, queue: QueueSpec, spec: Option<String>) -> Self {
        Self { plan, queue, spec }
    }
}

/// A message with one more key, which says what its sender knows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct WithFeatures<Message> {
    #[serde(flatten)]
    pub message: Message,
    /// The first release sends none.
    #[serde(default, skip_serializing_if = "Features::is_empty")]
    pub features: Features,
}

impl<Message> WithFeatures<Message> {
    /// As this release sends it.
    pub fn new(message: Message) -> Self {
        Self { message, features: Features::known().clone() }
    }
}

/// Registers an agent and asks for work. There is none while the agent or its machine holds a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Claim {
    /// Belongs to the first token that uses it, until that token is revoked.
    pub name: String,
    pub labels: Vec<String>,
    pub host: Host,
    /// Equal for all agents that share hardware. The kernel's boot id also sees through containers.
    pub machine: String,
    /// Random, and new after each assignment received. A claim repeated with the same nonce gets the
    /// same assignment, so a lost answer costs nothing and two agents of one name never share a run.
    pub nonce: String,
}

/// One attempt at a run. Its result starts as `RunResult::begin(run, started, spec, plan)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Assignment {
    pub run: RunId,
    /// Counts from 1. Each attempt starts with no samples.
    pub attempt: u32,
    pub started: Timestamp,
    pub spec: String,
    #[schema(value_type = Object)]
    #[serde(deserialize_with = "Plan::read_stored")]
    pub plan: Plan,
    #[schema(value_type = Option<Object>)]
    pub pin: Option<Pin>,
    /// After so long without a heartbeat or delivery, the run goes back to the queue.
    #[schema(value_type = String)]
    pub lease: Span,
    /// Builds included. The server counts from `started`. The agent counts by its own clock from
    /// when it got the assignment, so that it keeps to the limit while the server is away.
    #[schema(value_type = String)]
    pub time_limit: Span,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Heartbeat {
    pub progress: Progress,
    /// How many lines this attempt logged before `log`. Lines that the server has are skipped.
    pub first_line: u64,
    /// New lines, without their newlines.
    pub log: Vec<String>,
}

/// Part of an attempt's journal. Once answered, it survives a power cut.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    /// The number of the first of `events`, counting from 0. Events that the server has are skipped,
    /// and nothing is taken after a gap: go on from the answer's `next_event` in either case.
    pub first_event: u64,
    #[schema(value_type = Vec<Object>)]
    pub events: Vec<Event>,
}

/// The answer to a heartbeat or delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Standing {
    pub order: Order,
    /// How many of this attempt's events the server has.
    pub next_event: u64,
    /// How many of its log lines.
    pub next_line: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    Continue,
    /// Cancelled or out of time: stop, and deliver what there is, then `Finished` as `Interrupted`.
    Stop,
    /// The attempt is over, by its own `Finished` or a lost lease. Stop it, forget it and claim anew.
    Abandon,
}

/// Ends an attempt without a result of its own, each for the reason given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", content = "reason", rename_all = "kebab-case")]
pub enum Release {
    /// The agent is shutting down or has trouble of its own. Uses up one of the run's attempts.
    GiveBack(String),
    /// This agent will never take the run, as when its owner does not allow the source. The run
    /// waits for another, and fails once every known agent that it could go to has declined.
    Decline(String),
    /// No other attempt would fare better, as when the server refuses the events. The run fails.
    Failed(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RunState {
    Queued,
    Running,
    /// It ran to its end, though single trials may have failed.
    Done,
    Failed,
    /// By a user; or a pushed run that was interrupted or is not finished.
    Cancelled,
}

impl RunState {
    pub const ALL: [Self; 5] =
        [Self::Queued, Self::Running, Self::Done, Self::Failed, Self::Cancelled];

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl fmt::Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        })
    }
}

/// A run without its samples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RunView {
    pub id: RunId,
    pub title: String,
    pub state: RunState,
    /// It was told to stop, and its agent has yet to confirm.
    pub stopping: bool,
    /// Why it failed, was cancelled or went back to the queue, or that it needs a newer agent.
    pub reason: Option<String>,
    pub thread: Option<String>,
    /// The name of the token that scheduled or pushed it.
    pub owner: String,
    /// Measured outside the queue.
    pub pushed: bool,
    pub created: Timestamp,
    pub started: Option<Timestamp>,
    pub finished: Option<Timestamp>,
    /// The base is the first.
    pub variants: Vec<String>,
    pub workloads: Vec<String>,
    pub cells: usize,
    pub trials: usize,
    /// The report's first sentence, once the run has ended with samples.
    pub verdict: Option<String>,
    /// Whether any cell is faster, and any slower.
    pub faster: bool,
    pub slower: bool,
    pub priority: i32,
    pub labels: Vec<String>,
    /// The only agent or host that may take it.
    pub target: Option<String>,
    /// The same spec's runs on other hosts.
    pub siblings: Vec<RunId>,
    /// The latest attempt's number; 0 before the first.
    pub attempt: u32,
    pub agent: Option<String>,
    /// The name of the host that measures or measured it.
    pub host: Option<String>,
    /// While it runs.
    pub progress: Option<Progress>,
}

/// Newest first. The query takes `cursor`, `limit`, `state`, `thread` and `q`, a text to search for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RunPage {
    pub runs: Vec<RunView>,
    /// The `cursor` of the next page.
    pub next: Option<RunId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AgentState {
    Idle,
    Busy,
    Offline,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AgentView {
    pub name: String,
    pub labels: Vec<String>,
    pub host: Host,
    pub state: AgentState,
    pub run: Option<RunId>,
    pub last_seen: Timestamp,
    /// From its latest run with a control, as a fraction: 0.01 is 1%.
    pub noise_floor: Option<f64>,
}

/// Whether an agent has all of a run's labels, and is its target by name or by host.
pub fn agent_matches(
    wanted: (&[String], Option<&str>),
    names: [&str; 2],
    labels: &[String],
) -> bool {
    let (wanted_labels, target) = wanted;
    wanted_labels.iter().all(|label| labels.contains(label))
        && target.is_none_or(|target| names.contains(&target))
}

/// By name. The query takes `cursor` and `limit`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AgentPage {
    pub agents: Vec<AgentView>,
    /// The `cursor` of the next page.
    pub next: Option<String>,
}
