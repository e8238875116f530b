//! Moves each follow and bisection on when its run ends.
//!
//! Every move is one commit that also replaces the task's row as it was read. So it happens once,
//! however many servers try it, and a kill leaves it either made or still to be made.

use super::{SETUP, TASK, delete, key, put};
use crate::app::App;
use crate::app::schedule::Request;
use crate::error::{Error, Result};
use crate::store::{self, Range, Table, Write};
use jiff::Timestamp;
use patchbench_history::{Comparison, Order};
use patchbench_intake as intake;
use patchbench_model::farm::RunView;
use patchbench_model::spec::QueueSpec;
use patchbench_model::value::List;
use patchbench_model::{Plan, RunId};
use serde::{Deserialize, Serialize};
use std::time::Duration;

const PAUSE: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub plan: Plan,
    pub queue: QueueSpec,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    pub id: RunId,
    pub kind: Kind,
    pub labels: Vec<String>,
    /// The only agent or host that may work on it.
    pub target: Option<String>,
    pub waits_for: Wait,
    /// Its row as it was read.
    #[serde(skip)]
    pub stored: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Follow,
    Bisection,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wait {
    /// An agent's list of commits. The ticket is that of the agent that was asked last.
    Lookup {
        due: Timestamp,
        ticket: Option<u32>,
    },
    Run(RunId),
}

impl Wait {
    pub fn lookup_after(pause: Duration) -> Self {
        let due = Timestamp::now().saturating_add(pause).unwrap_or(Timestamp::MAX);
        Self::Lookup { due, ticket: None }
    }
}

impl Task {
    pub fn new(id: RunId, kind: Kind, queue: &QueueSpec) -> Self {
        let (labels, target) = (queue.labels.to_vec(), queue.hosts.first().cloned());
        let waits_for = Wait::lookup_after(Duration::ZERO);
        Self { id, kind, labels, target, waits_for, stored: None }
    }

    fn decode(stored: String) -> Result<Self> {
        let task = store::decode(&stored)?;
        Ok(Self { stored: Some(stored), ..task })
    }

    pub fn wait_for(&self, waits_for: Wait) -> Write {
        put(TASK, &self.id, &Self { waits_for, ..self.clone() }).replacing(self.stored.clone())
    }

    pub fn end(&self) -> Write {
        delete(TASK, &self.id).replacing(self.stored.clone())
    }
}

impl App {
    /// Read it before the rows that its move changes.
    pub(super) async fn task(&self, id: &RunId) -> Result<Option<Task>> {
        self.store().get(Table::Follows, &key(TASK, id)).await?.map(Task::decode).transpose()
    }

    pub(super) async fn tasks(&self) -> Result<Vec<Task>> {
        let rows = self.store().scan(Table::Follows, Range::under(TASK)).await?;
        rows.into_iter().map(|(_, stored)| Task::decode(stored)).collect()
    }

    /// The runs whose numbers a follow or a bisection has yet to take.
    pub(crate) async fn awaited_runs(&self) -> Result<Vec<RunId>> {
        let run_of = |task: Task| match task.waits_for {
            Wait::Run(id) => Some(id),
            Wait::Lookup { .. } => None,
        };
        Ok(self.tasks().await?.into_iter().filter_map(run_of).collect())
    }

    /// It runs until it is dropped.
    pub(crate) async fn watch_follows(self) {
        loop {
            tokio::time::sleep(PAUSE).await;
            // The store logs its own failures, and the next pass tries again.
            for task in self.tasks().await.unwrap_or_default() {
                if let Err(error) = self.advance(&task).await {
                    tracing::debug!(id = %task.id, %error, "a follow or bisection did not move on");
                }
            }
        }
    }

    async fn advance(&self, task: &Task) -> Result<()> {
        let Wait::Run(id) = &task.waits_for else { return Ok(()) };
        let run = match self.record(id).await {
            Ok(record) if !record.state().has_ended() => return Ok(()),
            Err(Error::NotFound(_)) => None,
            record => Some(record?.view()),
        };
        let comparison = match &run {
            None => Comparison::failed(id.clone(), "its run was deleted"),
            Some(RunView { reason: Some(reason), .. }) => Comparison::failed(id.clone(), reason),
            Some(_) => self.with_result(id, |result| Ok(Comparison::of(&result))).await?,
        };
        let writes = match task.kind {
            Kind::Follow => self.add_point(task, run, comparison).await?,
            Kind::Bisection => self.add_comparison(task, run, comparison).await?,
        };
        self.store().commit(writes).await?;
        Ok(())
    }

    /// Adds the writes that queue the order's run and have the task wait for it.
    pub(super) async fn queue_order(
        &self,
        task: &Task,
        order: &Order,
        (setup, owner): (&RunId, &str),
        writes: &mut Vec<Write>,
    ) -> Result<RunId> {
        let Setup { plan, queue } = self.follows_row(SETUP, setup).await?;
        let plan = order.plan(&plan);
        let queue = QueueSpec { hosts: List(task.target.iter().cloned().collect()), ..queue };
        let spec = intake::spec::to_toml(&intake::unplan(&plan).0);
        let (scheduled, run) = self.new_runs(Request { spec, plan }, queue, None, owner)?;
        writes.extend(run);
        writes.push(task.wait_for(Wait::Run(scheduled.id.clone())));
        Ok(scheduled.id)
    }
}
