//! What an agent sends about the attempt that it holds.

use super::record::{Attempt, Edit, Summary, progress_key};
use super::results::batch_key;
use super::schedule::{fits, pin_key};
use super::{App, Identity, agents, compute};
use crate::error::{Error, Result};
use crate::queue::{Input, brief};
use crate::store::{Table, Write};
use crate::tokens::Role;
use jiff::Timestamp;
use patchbench_model::farm::{Delivery, Heartbeat, Order, Release, Standing};
use patchbench_model::{Event, Pin, Progress, RunId, RunResult, Status, limits};

/// An attempt, as a request names it.
pub struct AttemptRequest {
    pub run: RunId,
    pub attempt: u32,
    pub by: Identity,
}

impl AttemptRequest {
    fn standing(&self, edit: &Edit) -> Standing {
        let queued = edit.record.queued().filter(|queued| queued.ticket.attempt() == self.attempt);
        let latest = queued.and_then(|queued| queued.latest.as_ref());
        Standing {
            order: queued.map_or(Order::Abandon, |queued| queued.ticket.order(self.attempt)),
            next_event: latest.map_or(0, |latest| latest.events),
            next_line: latest.map_or(0, |latest| latest.lines),
        }
    }
}

fn latest(edit: &mut Edit) -> Result<&mut Attempt> {
    edit.record.queued_mut()?.latest.as_mut().ok_or(Error::Internal)
}

/// The items from number `next` on, of a list that starts with number `first`; none after a gap.
fn unseen<T>(items: &[T], first: u64, next: u64) -> &[T] {
    let known = next.checked_sub(first).and_then(|known| usize::try_from(known).ok());
    known.and_then(|known| items.get(known..)).unwrap_or_default()
}

impl App {
    /// Refuses anyone but the holder of a current attempt. One that is over may be asked about.
    async fn edit_as_holder(&self, request: &AttemptRequest) -> Result<Edit> {
        request.by.require(Role::Agent)?;
        let mut edit = self.edit(&request.run).await?;
        if request.standing(&edit).order != Order::Abandon {
            if latest(&mut edit)?.token != request.by.name {
                return Err(Error::Forbidden(format!("another token holds run {}", request.run)));
            }
            edit.apply(Input::Tick(Timestamp::now()))?;
        }
        Ok(edit)
    }

    pub(crate) async fn pin(&self, request: &AttemptRequest, proposal: Pin) -> Result<Pin> {
        let mut edit = self.edit_as_holder(request).await?;
        if request.standing(&edit).order == Order::Abandon {
            return Err(Error::Conflict(format!("this attempt at run {} is over", request.run)));
        }
        let queued = edit.record.queued_mut()?;
        let key = pin_key(&queued.group);
        loop {
            if let Some(pin) = self.store().read(Table::Parts, &key).await? {
                return Ok(pin);
            }
            if !fits(&proposal, &self.request_of(queued).await?.plan) {
                return Err(Error::Invalid("this pin names another source than the spec".into()));
            }
            if self.store().commit(vec![Write::insert(Table::Parts, &key, &proposal)]).await? {
                return Ok(proposal);
            }
        }
    }

    pub(crate) async fn heartbeat(
        &self,
        request: &AttemptRequest,
        beat: Heartbeat,
    ) -> Result<Standing> {
        let Progress { step, cell, .. } = &beat.progress;
        let (step, cell) = (brief(step), cell.as_deref().map(brief));
        let progress = Progress { step, cell, ..beat.progress };
        loop {
            let mut edit = self.edit_as_holder(request).await?;
            let standing = request.standing(&edit);
            if standing.order == Order::Abandon {
                return Ok(standing);
            }
            // Apart from the log, so that a full disk costs no lease.
            let mut writes = vec![
                agents::seen(&latest(&mut edit)?.agent),
                Write::put(Table::Liveness, progress_key(&request.run), &progress),
            ];
            // An agent that was told to stop has one lease left to do so.
            writes.extend((standing.order == Order::Continue).then(|| self.renewal(&request.run)));
            self.store().commit(writes).await?;

            let lines = unseen(&beat.log, beat.first_line, standing.next_line);
            if let Some(text) = add_lines(latest(&mut edit)?, lines) {
                let key = batch_key(&request.run, request.attempt, standing.next_line);
                edit.writes.push(Write::put(Table::Logs, key, &text));
            }
            let standing = request.standing(&edit);
            if self.save(edit).await? {
                return Ok(standing);
            }
        }
    }

    pub(crate) async fn deliver(
        &self,
        request: &AttemptRequest,
        delivery: Delivery,
    ) -> Result<Standing> {
        let _slot = self.0.delivery_slots.take().await;
        loop {
            let mut edit = self.edit_as_holder(request).await?;
            let before = request.standing(&edit);
            let events = unseen(&delivery.events, delivery.first_event, before.next_event);
            if before.order == Order::Abandon || events.is_empty() {
                return Ok(before);
            }
            let result = self.add_events(&mut edit, request, events).await?;
            let standing = request.standing(&edit);
            let bytes = latest(&mut edit)?.event_bytes + edit.record.queued_mut()?.request_bytes;
            let partial = match standing.order {
                Order::Abandon => edit.result.replace(result),
                _ => Some(result),
            };
            if self.save(edit).await? {
                if let Some(result) = partial {
                    let key = batch_key(&request.run, request.attempt, standing.next_event);
                    self.0.partial_results.keep(key, result, bytes);
                }
                return Ok(standing);
            }
        }
    }

    /// Returns the result with the events applied.
    async fn add_events(
        &self,
        edit: &mut Edit,
        request: &AttemptRequest,
        events: &[Event],
    ) -> Result<RunResult> {
        let key = batch_key(&request.run, request.attempt, latest(edit)?.events);
        let result = match self.0.partial_results.take(&key) {
            Some(result) => result,
            None => self.load(&edit.record).await?,
        };
        let batch = Write::put(Table::Parts, key, &events);
        let attempt = latest(edit)?;
        attempt.events += events.len() as u64;
        attempt.event_bytes += batch.bytes();
        if attempt.event_bytes > limits::RESULT_BYTES {
            let most = limits::size(limits::RESULT_BYTES);
            return Err(Error::TooLarge(format!("a result may have {most}; measure fewer cells")));
        }
        let events = events.to_vec();
        let result = compute(move || extend(result, events)).await?;

        let host = edit.record.summary.host.take();
        edit.record.summary = Summary { host, ..Summary::of(&result) };
        edit.writes.push(batch);
        match result.status.clone() {
            Status::Unfinished => edit.writes.push(self.renewal(&request.run)),
            status => edit.apply(Input::Finish { attempt: request.attempt, status })?,
        }
        Ok(result)
    }

    pub(crate) async fn release(&self, request: &AttemptRequest, release: Release) -> Result<()> {
        loop {
            let mut edit = self.edit_as_holder(request).await?;
            if request.standing(&edit).order == Order::Abandon {
                return Ok(());
            }
            edit.apply(Input::Release { attempt: request.attempt, release: release.clone() })?;
            let requirements = &edit.record.queued_mut()?.ticket.requirements;
            if matches!(release, Release::Decline(_))
                && !self.has_matching_agent(requirements).await?
            {
                edit.apply(Input::DeclinedByAll)?;
            }
            if self.save(edit).await? {
                return Ok(());
            }
        }
    }
}

fn extend(mut result: RunResult, events: Vec<Event>) -> Result<RunResult> {
    for event in events {
        let ends_as_unfinished =
            matches!(event, Event::Finished { status: Status::Unfinished, .. });
        if result.finished.is_some() || ends_as_unfinished {
            return Err(Error::Invalid("a run finishes once, with its last event".into()));
        }
        result.apply(event);
    }
    result.validate()?;
    Ok(result)
}

/// Counts the lines, and returns as much of them as the log has room for.
fn add_lines(attempt: &mut Attempt, lines: &[String]) -> Option<String> {
    attempt.lines += lines.len() as u64;
    let room = limits::LOG_BYTES.checked_sub(attempt.log_bytes).filter(|_| !lines.is_empty())?;
    let mut text = lines.join("\n") + "\n";
    attempt.log_bytes += text.len();
    if text.len() > room {
        text.truncate(text.floor_char_boundary(room));
        text += &format!("\n[a log is kept up to {}]\n", limits::size(limits::LOG_BYTES));
    }
    Some(text)
}
