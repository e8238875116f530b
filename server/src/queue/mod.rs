//! The queue's rules, as a state machine without I/O or a clock.
//!
//! ```text
//!            claim              finish
//! queued  ----------> running ----------> done | failed | cancelled
//!   |  ^                 |
//!   |  +-----------------+  lease lost or given back (a few times), or declined
//!   +--> cancelled
//! ```
//!
//! Rules across runs follow from [`Ticket::place`] and [`Ticket::holds`], which are stored as unique keys
//! in the same commit as the ticket.

mod requirements;
#[cfg(test)]
mod tests;
pub mod watch;

use jiff::Timestamp;
use patchbench_model::farm::{Order, Release, RunState};
use patchbench_model::{RunId, Span, Status};
pub use requirements::{Candidate, Requirements};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    #[serde(rename = "wants")]
    pub requirements: Requirements,
    pub priority: i32,
    pub time_limit: Span,
    /// How many more attempts may be lost or given back.
    attempts_left: u32,
    /// The latest attempt's number.
    attempt: u32,
    phase: Phase,
    reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Phase {
    Queued,
    Running { lease: Lease, stop: Option<Stop> },
    Done,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub agent: String,
    pub machine: String,
    pub nonce: String,
    pub started: Timestamp,
}

/// Why a running ticket was told to stop.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Stop {
    Cancelled,
    OutOfTime,
}

#[derive(Clone, Debug)]
pub enum Input {
    Claim(Lease),
    Cancel {
        by: String,
    },
    /// Time has passed.
    Tick(Timestamp),
    Finish {
        attempt: u32,
        status: Status,
    },
    Release {
        attempt: u32,
        release: Release,
    },
    Expire {
        attempt: u32,
    },
    /// Every known agent that could take it has declined.
    DeclinedByAll,
}

impl Ticket {
    pub fn new(requirements: Requirements, priority: i32, time_limit: Span, attempts: u32) -> Self {
        let (phase, attempts_left) = (Phase::Queued, attempts.max(1));
        Self { requirements, priority, time_limit, attempts_left, attempt: 0, phase, reason: None }
    }

    /// An input that comes too late, or from an earlier attempt, changes nothing.
    pub fn apply(&mut self, input: Input) {
        match (&self.phase, input) {
            (Phase::Queued, Input::Claim(lease)) => {
                self.attempt += 1;
                self.phase = Phase::Running { lease, stop: None };
                self.reason = None;
            }
            (Phase::Queued, Input::DeclinedByAll) => self.phase = Phase::Failed,
            (Phase::Queued | Phase::Running { stop: None, .. }, Input::Cancel { by }) => {
                self.stop(Stop::Cancelled, format!("cancelled by {by}"));
            }
            (Phase::Running { lease, stop: None }, Input::Tick(now)) => {
                let elapsed = now.duration_since(lease.started);
                if elapsed.is_positive() && elapsed.unsigned_abs() >= self.time_limit.0 {
                    let reason = format!(
                        "it passed its time limit of {}; raise time_limit under [queue]",
                        self.time_limit
                    );
                    self.stop(Stop::OutOfTime, reason);
                }
            }
            (_, Input::Finish { attempt, status }) if self.is_current(attempt) => {
                self.finish(status);
            }
            (_, Input::Release { attempt, release }) if self.is_current(attempt) => {
                self.release(release);
            }
            (_, Input::Expire { attempt }) if self.is_current(attempt) => {
                self.release(Release::GiveBack("it fell silent and lost its lease".into()));
            }
            _ => {}
        }
    }

    fn stop(&mut self, why: Stop, reason: String) {
        self.reason = Some(reason);
        match &mut self.phase {
            // The machine stays taken until its agent confirms or its lease runs out.
            Phase::Running { stop, .. } => *stop = Some(why),
            queued => *queued = why.outcome(),
        }
    }

    fn finish(&mut self, status: Status) {
        let Phase::Running { stop, .. } = self.phase else { return };
        (self.phase, self.reason) = match (status, stop) {
            // It got to its end before it heard the order, and its result is whole.
            (Status::Done, _) => (Phase::Done, None),
            (_, Some(stop)) => (stop.outcome(), self.reason.take()),
            (Status::Failed(failure), None) => (Phase::Failed, Some(brief(&failure.cause))),
            (_, None) => (Phase::Failed, Some("it was interrupted on its agent".into())),
        };
    }

    fn release(&mut self, release: Release) {
        let Phase::Running { lease, stop } = self.phase.clone() else { return };
        if let Some(stop) = stop {
            self.phase = stop.outcome();
            return;
        }
        let agent = lease.agent;
        let (phase, reason) = match release {
            Release::Failed(reason) => (Phase::Failed, format!("{agent} gave up: {reason}")),
            Release::Decline(reason) => {
                let reason = format!("{agent} declined it: {reason}");
                self.requirements.declined_by.push(agent);
                (Phase::Queued, reason)
            }
            Release::GiveBack(reason) => {
                self.attempts_left -= 1;
                match self.attempts_left {
                    0 => (Phase::Failed, format!("its last attempt, on {agent}, ended: {reason}")),
                    _ => (Phase::Queued, format!("an attempt on {agent} ended: {reason}")),
                }
            }
        };
        (self.phase, self.reason) = (phase, Some(brief(&reason)));
    }

    pub fn state(&self) -> RunState {
        match self.phase {
            Phase::Queued => RunState::Queued,
            Phase::Running { .. } => RunState::Running,
            Phase::Done => RunState::Done,
            Phase::Failed => RunState::Failed,
            Phase::Cancelled => RunState::Cancelled,
        }
    }

    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    pub fn lease(&self) -> Option<&Lease> {
        match &self.phase {
            Phase::Running { lease, .. } => Some(lease),
            _ => None,
        }
    }

    pub fn is_current(&self, attempt: u32) -> bool {
        self.order(attempt) != Order::Abandon
    }

    /// What the agent of that attempt should do.
    pub fn order(&self, attempt: u32) -> Order {
        match self.phase {
            Phase::Running { stop: None, .. } if attempt == self.attempt => Order::Continue,
            Phase::Running { .. } if attempt == self.attempt => Order::Stop,
            _ => Order::Abandon,
        }
    }

    /// While queued: a key that sorts by priority, then age. A retry keeps its place.
    pub fn place(&self, id: &RunId) -> Option<String> {
        let rank = i32::MAX.abs_diff(self.priority);
        (self.phase == Phase::Queued).then(|| format!("{rank:08x}/{id}"))
    }

    /// While running: the keys that no other ticket may have.
    pub fn holds(&self) -> Vec<String> {
        let keys = |lease: &Lease| vec![agent_hold(&lease.agent), machine_hold(&lease.machine)];
        self.lease().map(keys).unwrap_or_default()
    }
}

impl Stop {
    fn outcome(self) -> Phase {
        match self {
            Self::Cancelled => Phase::Cancelled,
            Self::OutOfTime => Phase::Failed,
        }
    }
}

/// The run whose [`Ticket::place`] this is.
pub fn run_in_place(place: &str) -> Option<RunId> {
    place.rsplit('/').next()?.parse().ok()
}

pub fn agent_hold(agent: &str) -> String {
    format!("agent/{agent}")
}

pub fn machine_hold(machine: &str) -> String {
    format!("machine/{machine}")
}

/// Short enough for a list of runs.
pub fn brief(text: &str) -> String {
    patchbench_model::words::shortened(text, 500)
}
