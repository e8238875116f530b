//! Puts results together from their stored parts, and reports on them.

use super::record::{Edit, Record, Summary, no_run};
use super::{App, agents, compute, require_known};
use crate::error::{Error, Result};
use crate::memory::{Room, SMALL_BYTES};
use crate::store::{self, Range, Table, Write};
use patchbench_model::farm::RunState;
use patchbench_model::{Event, Failure, Features, RunId, RunResult, Status};
use patchbench_report::{Options, Report, Verdict};

/// A cell's part of a report and a page, for each variant, counts as so many bytes of a result.
const BYTES_PER_ENTRY: usize = 1024;

pub fn pushed_key(id: &RunId) -> String {
    format!("{id}/result")
}

/// Holds an attempt's events in [`Table::Parts`] and its lines in [`Table::Logs`].
fn attempt_folder(id: &RunId, attempt: u32) -> String {
    format!("{id}/{attempt:06}")
}

/// Of the batch that starts with this event or line.
pub fn batch_key(id: &RunId, attempt: u32, first: u64) -> String {
    format!("{}/{first:012}", attempt_folder(id, attempt))
}

impl App {
    /// Runs `work` on the result so far, off the threads that answer requests.
    pub async fn with_result<T: Send + 'static>(
        &self,
        id: &RunId,
        work: impl FnOnce(RunResult) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let room = self.room_for(&self.record(id).await?).await?;
        // The run may have moved on during the wait.
        let (app, record) = (self.clone(), self.record(id).await?);
        if record.state() == RunState::Queued {
            return Err(Error::Conflict(format!("run {id} is queued and has no result yet")));
        }
        room.run(async move {
            let result = app.load(&record).await?;
            compute(move || work(result)).await
        })
        .await
    }

    /// Waits for the memory to load this run and report on it.
    pub(super) async fn room_for(&self, record: &Record) -> Result<Room> {
        let stored = match record.queued() {
            Some(queued) => {
                queued.request_bytes + queued.latest.as_ref().map_or(0, |it| it.event_bytes)
            }
            None => {
                let parts =
                    self.store().sizes(Table::Parts, Range::under(record.id.as_str())).await?;
                parts.iter().map(|(_, bytes)| bytes).sum()
            }
        };
        let entries = record.summary.cells * record.summary.variants.len();
        Ok(match stored + entries * BYTES_PER_ENTRY {
            ..=SMALL_BYTES => self.memory_slot().await,
            bytes => self.0.large_results.admit(bytes).await,
        })
    }

    /// The result exactly as of `record`, even if more has been delivered since.
    pub(super) async fn load(&self, record: &Record) -> Result<RunResult> {
        let id = &record.id;
        let Some(queued) = record.queued() else {
            let stored = self.store().get(Table::Parts, &pushed_key(id)).await?;
            let stored = stored.ok_or_else(|| no_run(id))?;
            return compute(move || {
                require_known("this run", Features::in_result(stored.as_bytes()))?;
                Ok(store::decode(&stored)?)
            })
            .await;
        };
        let request = self.request_of(queued).await?;
        let started = record.started.unwrap_or(record.created);
        let mut result = RunResult::begin(id.clone(), started, Some(request.spec), request.plan);

        let attempt = queued.ticket.attempt();
        let events = queued.latest.as_ref().map_or(0, |latest| latest.events);
        let before = batch_key(id, attempt, events);
        let range = Range { before, ..Range::under(&attempt_folder(id, attempt)) };
        let batches = self.store().scan(Table::Parts, range).await?;
        // They go in one commit, and the run must not pass for one without samples.
        if events > 0 && batches.is_empty() {
            return Err(no_run(id));
        }
        let ending = ending(record);
        compute(move || {
            for (_, batch) in batches {
                require_known("this run", Features::in_events(batch.as_bytes()))?;
                store::decode::<Vec<Event>>(&batch)?.into_iter().for_each(|it| result.apply(it));
            }
            if let Some(ending) = ending.filter(|_| result.status == Status::Unfinished) {
                result.apply(ending);
            }
            Ok(result)
        })
        .await
    }

    /// Adds the verdict to the record of a run that has just ended.
    pub(super) async fn conclude(&self, edit: &mut Edit) -> Result<()> {
        if edit.record.summary.trials == 0 {
            return Ok(());
        }
        let result = match edit.result.take() {
            Some(result) => result,
            None => self.load(&edit.record).await?,
        };
        // The run must be able to end even if nothing can be said about it.
        let Ok(report) = report(result).await else { return Ok(()) };
        add_verdict(&mut edit.record.summary, &report);
        let latest = edit.record.queued().and_then(|queued| queued.latest.as_ref());
        if let (Some(latest), Some(floor)) = (latest, report.noise_floor)
            && edit.record.state() == RunState::Done
        {
            edit.writes.push(Write::put(Table::Agents, agents::noise_key(&latest.agent), &floor));
        }
        Ok(())
    }
}

pub async fn report(result: RunResult) -> Result<Report> {
    compute(move || Ok(Report::new(&result, &Options::default())?)).await
}

pub fn add_verdict(summary: &mut Summary, report: &Report) {
    summary.verdict = Some(report.summary.clone());
    summary.faster = report.any(Verdict::Faster);
    summary.slower = report.any(Verdict::Slower);
}

/// Stands in for the last event of a run that ended without its agent's word.
fn ending(record: &Record) -> Option<Event> {
    let status = match record.state() {
        RunState::Failed => {
            let cause = record.reason().unwrap_or_default().into();
            Status::Failed(Failure { cause, log: String::new() })
        }
        _ => Status::Interrupted,
    };
    Some(Event::Finished { status, at: record.finished? })
}
