//! Lists, shows and cancels runs.

use super::record::{Record, progress_key};
use super::{App, Identity, RunQuery, page_size};
use crate::error::{Error, Result};
use crate::queue::Input;
use crate::store::{Range, Table};
use crate::tokens::Role;
use patchbench_model::RunId;
use patchbench_model::farm::{RunPage, RunState, RunView};
use std::fmt::Write;

impl App {
    /// Newest first.
    pub async fn runs(&self, query: &RunQuery) -> Result<RunPage> {
        let size = page_size(query.limit);
        let found = self.search(query, size + 1).await?;
        let next = (found.len() > size).then(|| found[size - 1].id.clone());
        let mut runs = Vec::new();
        for record in found.iter().take(size) {
            runs.push(self.view(record).await?);
        }
        Ok(RunPage { runs, next })
    }

    pub async fn run(&self, id: &RunId) -> Result<RunView> {
        self.view(&self.record(id).await?).await
    }

    async fn view(&self, record: &Record) -> Result<RunView> {
        let mut view = record.view();
        if view.state == RunState::Running {
            view.progress = self.store().read(Table::Liveness, &progress_key(&view.id)).await?;
        }
        if let Some(queued) = record.queued().filter(|_| view.state == RunState::Queued) {
            let missing = self.missing_features(&queued.ticket.requirements).await?;
            if !missing.is_empty() {
                let earlier = view.reason.map(|reason| format!(". Before that, {reason}"));
                view.reason = Some(format!(
                    "it waits for a newer agent, since it uses {missing}; upgrade an agent that \
                     could take it{}",
                    earlier.unwrap_or_default()
                ));
            }
        }
        Ok(view)
    }

    /// What its agents logged, through all attempts. Empty for a pushed run.
    pub async fn log(&self, id: &RunId) -> Result<String> {
        let _slot = self.memory_slot().await;
        self.record(id).await?;
        let batches = self.store().list::<String>(Table::Logs, Range::under(id.as_str())).await?;
        let (mut log, mut current) = (String::new(), 1);
        for (key, lines) in batches {
            let attempt = key.split('/').nth(1).and_then(|it| it.parse().ok()).unwrap_or(current);
            if attempt != std::mem::replace(&mut current, attempt) {
                let _ = writeln!(log, "--- attempt {attempt} ---");
            }
            log += &lines;
        }
        Ok(log)
    }

    /// A page holds this while it waits for its turn, so it must not be the whole log.
    pub async fn log_end(&self, id: &RunId, bytes: usize) -> Result<String> {
        let log = self.log(id).await?;
        Ok(log[log.ceil_char_boundary(log.len().saturating_sub(bytes))..].into())
    }

    /// A queued run ends at once, and a running one when its agent has stopped.
    pub async fn cancel(&self, id: &RunId, who: &Identity) -> Result<RunView> {
        who.require(Role::User)?;
        self.apply(id, Input::Cancel { by: who.name.clone() }).await?;
        let view = self.run(id).await?;
        match view.state {
            RunState::Done | RunState::Failed => {
                Err(Error::Conflict(format!("run {id} has already ended; it is {}", view.state)))
            }
            _ => Ok(view),
        }
    }
}
