//! Takes results that were measured outside the queue.

use super::record::{Edit, Origin, Record, Summary};
use super::{App, Identity, compute, results};
use crate::error::{Error, Result};
use crate::queue::brief;
use crate::store::{Table, Write};
use jiff::Timestamp;
use patchbench_model::farm::{Pushed, RunState};
use patchbench_model::{RunResult, Status, limits};
use patchbench_report::{Options, Report};

impl App {
    /// Takes a result file or a journal.
    pub(crate) async fn push(&self, file: Vec<u8>, who: &Identity) -> Result<Pushed> {
        let _slot = self.memory_slot().await;
        let owner = who.name.clone();
        let (result, record) = compute(move || read(&file, owner)).await?;
        let id = result.id.clone();
        loop {
            let mut edit = match self.find(&id).await? {
                None => Edit::create(record.clone()),
                Some(mut edit) => {
                    let stored = self.load(&edit.record).await?;
                    if stored == result || continues(&stored, &result) {
                        return Ok(Pushed { id, changed: false });
                    }
                    let theirs = edit.record.queued().is_none() && edit.record.owner == who.name;
                    if !(theirs && continues(&result, &stored)) {
                        return Err(Error::Conflict(format!(
                            "the server has a different result as run {id}; only the token that \
                             pushed an unfinished run can replace it, and only with more of it"
                        )));
                    }
                    edit.record = Record { created: edit.record.created, ..record.clone() };
                    edit
                }
            };
            edit.writes.push(Write::put(Table::Parts, results::pushed_key(&id), &result));
            if self.store().commit(edit.into_writes()).await? {
                tracing::info!(run = %id, token = who.name, "stored a pushed result");
                return Ok(Pushed { id, changed: true });
            }
        }
    }
}

fn read(file: &[u8], owner: String) -> Result<(RunResult, Record)> {
    let result = RunResult::parse(file)?;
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
    Ok((result, record))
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
