//! Lists, shows and cancels runs.

use super::record::{Record, progress_key};
use super::{App, Identity, page_size};
use crate::error::{Error, Result};
use crate::queue::Input;
use crate::store::{Range, Table};
use crate::tokens::Role;
use patchbench_model::RunId;
use patchbench_model::farm::{RunPage, RunState, RunView};
use std::fmt::Write;

/// How many records a filtered list reads at a time.
const SEARCH_BATCH: usize = 500;

#[derive(Clone, Debug, Default, serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunQuery {
    /// The `next` of the page before.
    pub cursor: Option<RunId>,
    pub limit: Option<usize>,
    pub state: Option<RunState>,
    pub thread: Option<String>,
    /// Each word must occur in the id, title, thread, owner, host, a variant or a workload.
    #[serde(rename = "q")]
    pub search: Option<String>,
}

impl RunQuery {
    fn matches(&self, record: &Record) -> bool {
        self.state.is_none_or(|state| state == record.state())
            && (self.thread.is_none() || self.thread == record.summary.thread)
            && self.search.as_deref().is_none_or(|search| {
                let text = searchable(record);
                search.to_lowercase().split_whitespace().all(|word| text.contains(word))
            })
    }
}

fn searchable(record: &Record) -> String {
    let summary = &record.summary;
    let names = [&summary.title, &record.owner].into_iter().chain(&summary.thread);
    let names = names.chain(&summary.host).chain(&summary.variants).chain(&summary.workloads);
    names.fold(record.id.to_string(), |text, name| text + " " + name).to_lowercase()
}

impl App {
    /// Newest first.
    pub async fn runs(&self, query: &RunQuery) -> Result<RunPage> {
        let size = page_size(query.limit);
        let mut range = Range { descending: true, limit: size + 1, ..Range::all() };
        if let Some(cursor) = &query.cursor {
            range.before = cursor.to_string();
        }
        let mut found = Vec::new();
        loop {
            let rows: Vec<(_, Record)> = self.store().list(Table::Runs, range.clone()).await?;
            let exhausted = rows.len() < range.limit;
            for (key, record) in rows {
                range.before = key;
                found.extend(query.matches(&record).then_some(record));
            }
            if exhausted || found.len() > size {
                break;
            }
            range.limit = SEARCH_BATCH;
        }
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
