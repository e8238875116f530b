//! The small record that is kept of each run, and how it is changed.

use super::{App, terms};
use crate::error::{Error, Result};
use crate::queue::{Input, Ticket, brief};
use crate::store::{self, Table, Write};
use jiff::Timestamp;
use patchbench_model::farm::{Order, RunState, RunView};
use patchbench_model::{RunId, RunResult};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A record is rewritten with each delivery, so it must stay small.
const MOST_PATCH_NAMES: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub id: RunId,
    pub owner: String,
    pub created: Timestamp,
    pub started: Option<Timestamp>,
    pub finished: Option<Timestamp>,
    pub summary: Summary,
    pub origin: Origin,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Pushed { state: RunState, reason: Option<String> },
    Queued(Box<Queued>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Queued {
    // Stores of format 1 have it under this key.
    #[serde(rename = "job")]
    pub ticket: Ticket,
    /// The runs that were scheduled together, this one included. They share the first one's plan
    /// and pin.
    pub group: Vec<RunId>,
    /// The size of that plan and its spec.
    pub request_bytes: usize,
    pub latest: Option<Attempt>,
    /// Those of the group that have been deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deleted: Vec<RunId>,
}

impl Queued {
    pub fn remaining(&self) -> impl Iterator<Item = &RunId> {
        self.group.iter().filter(|id| !self.deleted.contains(id))
    }
}

/// Who made an attempt, and how much of it has arrived.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempt {
    pub agent: String,
    pub token: String,
    pub events: u64,
    pub event_bytes: usize,
    pub lines: u64,
    pub log_bytes: usize,
}

/// What a list shows of a result, kept so that listing reads no samples.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub title: String,
    pub thread: Option<String>,
    pub variants: Vec<String>,
    pub workloads: Vec<String>,
    pub cells: usize,
    pub trials: usize,
    pub host: Option<String>,
    pub verdict: Option<String>,
    pub faster: bool,
    pub slower: bool,
    /// Their names, for searching.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<String>,
}

pub fn patch_names<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let distinct: BTreeSet<_> = names.collect();
    distinct.into_iter().take(MOST_PATCH_NAMES).map(|name| brief(name)).collect()
}

/// Whether two stored records differ at most in what indexing adds to those of the first release.
pub fn is_same_record(one: &str, other: &str) -> bool {
    let bare = |stored| {
        let mut record: Record = store::decode(stored).ok()?;
        record.summary.patches.clear();
        Some(store::encode(&record))
    };
    bare(one).is_some_and(|one| Some(one) == bare(other))
}

impl Summary {
    /// All but the verdict.
    pub fn of(result: &RunResult) -> Self {
        let design = &result.design;
        let patches = result.plan.iter().flat_map(|plan| &plan.variants).flat_map(|it| &it.patches);
        Self {
            title: brief(&result.title),
            thread: result.plan.as_ref().and_then(|plan| plan.thread.clone()),
            variants: design.variants.iter().map(|name| brief(name)).collect(),
            workloads: design.workloads.iter().map(|workload| brief(&workload.name)).collect(),
            cells: design.cells.len(),
            trials: result.trials.len(),
            host: result.provenance.as_ref().map(|known| brief(&known.host.name)),
            patches: patch_names(patches.map(|patch| &patch.name)),
            ..Self::default()
        }
    }
}

/// The value of a key in [`Table::Holds`].
#[derive(Serialize, Deserialize)]
pub struct Hold {
    pub run: RunId,
    pub attempt: u32,
}

impl Record {
    pub fn queued(&self) -> Option<&Queued> {
        match &self.origin {
            Origin::Queued(queued) => Some(queued),
            Origin::Pushed { .. } => None,
        }
    }

    pub fn queued_mut(&mut self) -> Result<&mut Queued> {
        match &mut self.origin {
            Origin::Queued(queued) => Ok(queued),
            Origin::Pushed { .. } => {
                Err(Error::Conflict(format!("run {} was pushed, not queued", self.id)))
            }
        }
    }

    pub fn state(&self) -> RunState {
        match &self.origin {
            Origin::Queued(queued) => queued.ticket.state(),
            Origin::Pushed { state, .. } => *state,
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match &self.origin {
            Origin::Queued(queued) => queued.ticket.reason(),
            Origin::Pushed { reason, .. } => reason.as_deref(),
        }
    }

    /// The rows that follow from the ticket, and that other runs compete for.
    fn queue_rows(&self) -> Vec<Write> {
        let Some(Queued { ticket, .. }) = self.queued() else { return Vec::new() };
        let hold = Hold { run: self.id.clone(), attempt: ticket.attempt() };
        let place = ticket
            .place(&self.id)
            .map(|key| Write::insert(Table::Waiting, key, &ticket.requirements));
        let holds = ticket.holds().into_iter().map(|key| Write::insert(Table::Holds, key, &hold));
        place.into_iter().chain(holds).collect()
    }

    pub fn view(&self) -> RunView {
        let summary = self.summary.clone();
        let queued = self.queued();
        let ticket = queued.map(|queued| &queued.ticket);
        let group = queued.iter().flat_map(|queued| queued.remaining());
        RunView {
            id: self.id.clone(),
            title: summary.title,
            state: self.state(),
            stopping: ticket.is_some_and(|ticket| ticket.order(ticket.attempt()) == Order::Stop),
            reason: self.reason().map(Into::into),
            thread: summary.thread,
            owner: self.owner.clone(),
            pushed: queued.is_none(),
            created: self.created,
            started: self.started,
            finished: self.finished,
            variants: summary.variants,
            workloads: summary.workloads,
            cells: summary.cells,
            trials: summary.trials,
            verdict: summary.verdict,
            faster: summary.faster,
            slower: summary.slower,
            priority: ticket.map_or(0, |ticket| ticket.priority),
            labels: ticket.map(|ticket| ticket.requirements.labels.clone()).unwrap_or_default(),
            target: ticket.and_then(|ticket| ticket.requirements.target.clone()),
            siblings: group.filter(|id| **id != self.id).cloned().collect(),
            attempt: ticket.map_or(0, Ticket::attempt),
            agent: queued.and_then(|queued| Some(queued.latest.as_ref()?.agent.clone())),
            host: summary.host,
            progress: None,
        }
    }
}

/// A change to one run. Saving fails if anyone else changed the run meanwhile: then start over.
pub struct Edit {
    pub record: Record,
    /// Other rows, to be written in the same commit.
    pub writes: Vec<Write>,
    /// The result as it will be once this is saved, where the editor has it at hand.
    pub result: Option<RunResult>,
    stored: Option<String>,
    queue_rows: Vec<Write>,
}

impl Edit {
    pub fn create(record: Record) -> Self {
        Self { record, writes: Vec::new(), result: None, stored: None, queue_rows: Vec::new() }
    }

    pub fn of(stored: String) -> Result<Self> {
        let record: Record = store::decode(&stored)?;
        Ok(Self { stored: Some(stored), queue_rows: record.queue_rows(), ..Self::create(record) })
    }

    pub fn apply(&mut self, input: Input) -> Result<()> {
        self.record.queued_mut()?.ticket.apply(input);
        Ok(())
    }

    pub fn into_writes(self) -> Vec<Write> {
        let Self { record, mut writes, stored, queue_rows: before, .. } = self;
        let run = Write::put(Table::Runs, record.id.as_str(), &record);
        if run.value == stored && writes.is_empty() {
            return writes;
        }
        let earlier = stored.as_deref().and_then(|stored| store::decode(stored).ok());
        let indexed = earlier.as_ref().map(terms::of).unwrap_or_default();
        writes.extend(terms::changes(&record.id, &indexed, &terms::of(&record)));
        writes.push(run.replacing(stored));
        let after = record.queue_rows();
        let gone = before.iter().filter(|row| !after.contains(row));
        writes.extend(gone.map(|row| Write::delete(row.table, &row.key)));
        writes.extend(after.into_iter().filter(|row| !before.contains(row)));
        if record.state() != RunState::Running {
            let keys = [renewal_key(&record.id), progress_key(&record.id)];
            writes.extend(keys.map(|key| Write::delete(Table::Liveness, key)));
        }
        writes
    }

    /// For a run that has ended, and so has no place in the queue.
    pub fn into_deletion(self) -> Vec<Write> {
        let id = &self.record.id;
        let mut writes = terms::changes(id, &terms::of(&self.record), &terms::Terms::new());
        writes.push(Write::delete(Table::Runs, id.as_str()).replacing(self.stored));
        writes
    }
}

pub fn no_run(id: &RunId) -> Error {
    Error::NotFound(format!("there is no run {id}"))
}

pub fn renewal_key(id: &RunId) -> String {
    format!("lease/{id}")
}

pub fn progress_key(id: &RunId) -> String {
    format!("progress/{id}")
}

impl App {
    pub(super) async fn find(&self, id: &RunId) -> Result<Option<Edit>> {
        self.store().get(Table::Runs, id.as_str()).await?.map(Edit::of).transpose()
    }

    pub(super) async fn edit(&self, id: &RunId) -> Result<Edit> {
        self.find(id).await?.ok_or_else(|| no_run(id))
    }

    pub(super) async fn record(&self, id: &RunId) -> Result<Record> {
        Ok(self.edit(id).await?.record)
    }

    /// Whether it was saved.
    pub(super) async fn save(&self, mut edit: Edit) -> Result<bool> {
        if edit.record.state().has_ended() && edit.record.finished.is_none() {
            edit.record.finished = Some(Timestamp::now());
            self.conclude(&mut edit).await?;
        }
        let (run, state) = (edit.record.id.clone(), edit.record.state());
        let moved = edit.queue_rows != edit.record.queue_rows();
        let reason = edit.record.reason().map(str::to_owned);
        let writes = edit.into_writes();
        let saved = self.store().commit(writes).await?;
        if saved && moved {
            tracing::info!(%run, %state, reason, "a run changed state");
        }
        Ok(saved)
    }

    pub(super) async fn apply(&self, id: &RunId, input: Input) -> Result<()> {
        loop {
            let mut edit = self.edit(id).await?;
            edit.apply(input.clone())?;
            if self.save(edit).await? {
                return Ok(());
            }
        }
    }
}
