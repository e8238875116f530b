//! Takes results that were measured outside the queue.

use super::record::{Edit, Origin, Record, Summary};
use super::{App, Identity, compute, results};
use crate::error::{Error, Result};
use crate::memory;
use crate::queue::brief;
use crate::store::{self, Table, Write};
use jiff::Timestamp;
use patchbench_model::farm::{Pushed, RunState};
use patchbench_model::{RunResult, Status, limits};
use patchbench_report::{Options, Report};

impl App {
    /// Takes a result file or a journal.
    pub(crate) async fn push(&self, file: Vec<u8>, who: &Identity) -> Result<Pushed> {
        let _slot = self.memory_slot().await;
        let owner = who.name.clone();
        let (mut write, record) = compute(move || read(file, owner)).await?;
        let id = record.id.clone();
        loop {
            let mut edit = match self.find(&id).await? {
                None => Edit::create(record.clone()),
                Some(mut edit) => {
                    let is_repeat =
                        self.store().get(Table::Parts, &write.key).await? == write.value;
                    if is_repeat {
                        return Ok(Pushed { id, changed: false });
                    }
                    let stored = self.load(&edit.record).await?;
                    let theirs = edit.record.queued().is_none() && edit.record.owner == who.name;
                    let compared = compute(move || Ok((replaces(&write, &stored, theirs)?, write)));
                    let (replaces, same_write) = compared.await?;
                    if !replaces {
                        return Ok(Pushed { id, changed: false });
                    }
                    write = same_write;
                    edit.record = Record { created: edit.record.created, ..record.clone() };
                    edit
                }
            };
            edit.writes.push(write);
            let Some(writes) = self.store().commit_or_return(edit.into_writes()).await? else {
                tracing::info!(run = %id, token = who.name, "stored a pushed result");
                return Ok(Pushed { id, changed: true });
            };
            write =
                writes.into_iter().find(|it| it.table == Table::Parts).ok_or(Error::Internal)?;
        }
    }
}

/// False where the stored result has all that the pushed one has.
fn replaces(pushed: &Write, stored: &RunResult, is_from_its_owner: bool) -> Result<bool> {
    let pushed: RunResult = store::decode(pushed.value.as_deref().unwrap_or_default())?;
    if *stored == pushed || continues(stored, &pushed) {
        return Ok(false);
    }
    if is_from_its_owner && continues(&pushed, stored) {
        return Ok(true);
    }
    Err(Error::Conflict(format!(
        "the server has a different result as run {}; only the token that pushed an unfinished \
         run can replace it, and only with more of it",
        stored.id
    )))
}

/// Of a large file, the parsed result and the text to store, only one is whole in memory at a time.
fn read(file: Vec<u8>, owner: String) -> Result<(Write, Record)> {
    let is_large = file.len() > memory::SMALL_BYTES;
    let result = RunResult::parse_owned(file)?;
    let design = &result.design;
    let sizes = [
        ("variants", design.variants.len(), limits::VARIANTS),
        ("workloads", design.workloads.len(), limits::WORKLOADS),
        ("cells", design.cells.len(), limits::CELLS),
    ];
    if let Some((what, count, most)) = sizes.into_iter().find(|(_, count, most)| count > most) {
        return Err(Error::Invalid(format!("this result has {count} {what}; the limit is {most}")));
    }
    if let Some(plan) = &result.plan {
        patchbench_intake::validate(plan)?;
    }
    let mut summary = Summary::of(&result);
    let report = Report::new(&result, &Options::default())?;
    if !result.trials.is_empty() {
        results::add_verdict(&mut summary, &report);
    }
    drop(report);
    let (state, reason) = match &result.status {
        Status::Done => (RunState::Done, None),
        Status::Failed(failure) => (RunState::Failed, Some(brief(&failure.cause))),
        Status::Interrupted => (RunState::Cancelled, Some("it was interrupted".into())),
        Status::Unfinished => (RunState::Cancelled, Some("it was pushed unfinished".into())),
    };
    let record = Record {
        id: result.id.clone(),
        owner,
        created: Timestamp::now(),
        started: Some(result.started),
        finished: result.finished,
        summary,
        origin: Origin::Pushed { state, reason },
    };
    let text = match is_large {
        true => memory::into_json(result).map_err(store::Error::from)?,
        false => store::encode(&result),
    };
    Ok((Write::put_json(Table::Parts, results::pushed_key(&record.id), text), record))
}

/// Whether `later` is the same run as `earlier`, further on.
fn continues(later: &RunResult, earlier: &RunResult) -> bool {
    let extent = |it: &RunResult| {
        let closure = match it.status {
            Status::Unfinished => 0,
            Status::Interrupted => 1,
            Status::Done | Status::Failed(_) => 2,
        };
        let notes = it.settings.len() + it.findings.len() + it.checks.len() + it.evidence.len();
        (it.trials.len(), notes, it.provenance.is_some(), closure)
    };
    let host = |it: &RunResult| it.provenance.as_ref().map(|known| known.host.name.clone());
    matches!(earlier.status, Status::Unfinished | Status::Interrupted)
        && extent(later) > extent(earlier)
        && later.started == earlier.started
        // A hunt narrows its cells before its first trial.
        && (later.design.cells == earlier.design.cells || (later.screening().is_some() && earlier.trials.is_empty()))
        && planned_names(later) == planned_names(earlier)
        && host(earlier).is_none_or(|name| host(later) == Some(name))
        && later.trials.starts_with(&earlier.trials)
}

fn planned_names(result: &RunResult) -> Vec<&String> {
    match &result.plan {
        Some(plan) => plan.variants.iter().map(|variant| &variant.name).collect(),
        None => result.design.variants.iter().collect(),
    }
}
