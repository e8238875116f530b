//! The pages that list runs and agents.

use super::session::Visitor;
use crate::app::{App, RunQuery, compute};
use crate::error::{Error, Result};
use axum::Extension;
use axum::extract::{Query, State};
use axum::response::Html;
use patchbench_model::farm::{RunState, RunView};
use patchbench_model::{RunId, limits};
use patchbench_report::{Options, Report, Style};
use patchbench_web::{self as web, RunList, Setup, Thread};
use serde::Deserialize;

/// Few, so that the history stays in sight.
const QUEUE_SHOWN: usize = 8;
/// Each of them takes a report.
const THREAD_RUNS: usize = 20;
/// The reports of one page are in memory together, so a page of large runs ends sooner.
const THREAD_ENTRIES: usize = 10_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RunFilter {
    q: String,
    state: String,
    cursor: Option<RunId>,
}

pub async fn runs(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Query(filter): Query<RunFilter>,
) -> Result<Html<String>> {
    let state = RunState::ALL.into_iter().find(|state| state.to_string() == filter.state);
    let search = Some(filter.q.trim().to_owned()).filter(|search| !search.is_empty());
    let is_history = state.is_none() && search.is_none();
    let is_front = is_history && filter.cursor.is_none();
    let ended = is_history.then_some(true);
    let query = RunQuery { state, search, ended, cursor: filter.cursor, ..RunQuery::default() };
    // The queue is read first, so that a run which ends in between is not missing from both.
    let mut queue = if is_front { app.unfinished(QUEUE_SHOWN + 1).await? } else { Vec::new() };
    let mut page = app.runs(&query).await?;
    queue.retain(|run| page.runs.iter().all(|ended| ended.id != run.id));
    let queue_is_longer = queue.len() > QUEUE_SHOWN;
    queue.truncate(QUEUE_SHOWN);
    app.explain_waits(&mut queue).await?;
    app.explain_waits(&mut page.runs).await?;
    let list = RunList {
        search: filter.q.trim(),
        state,
        continued: query.cursor.is_some(),
        queue: &queue,
        queue_is_longer,
        page: &page,
        has_agents: app.has_agents().await?,
    };
    Ok(Html(Setup::new(app.store_flag()).runs(&visitor.visit, &list)))
}

#[derive(Deserialize)]
pub struct AgentCursor {
    cursor: Option<String>,
}

pub async fn agents(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Query(query): Query<AgentCursor>,
) -> Result<Html<String>> {
    let page = app.agents(query.cursor.as_deref(), Some(limits::PAGE_ITEMS)).await?;
    let mut running = Vec::new();
    for id in page.agents.iter().filter_map(|agent| agent.run.as_ref()) {
        running.push(app.run(id).await?);
    }
    Ok(Html(Setup::new(app.store_flag()).agents(&visitor.visit, &page, &running)))
}

#[derive(Deserialize)]
pub struct ThreadQuery {
    of: Option<String>,
    cursor: Option<RunId>,
}

pub async fn thread(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Query(query): Query<ThreadQuery>,
) -> Result<Html<String>> {
    let unnamed = || Error::Invalid("name a thread, as in /thread?of=4321".into());
    let thread = patchbench_intake::thread(&query.of.ok_or_else(unnamed)?)?;
    let query = RunQuery {
        thread: Some(thread.clone()),
        cursor: query.cursor,
        limit: Some(THREAD_RUNS),
        ..RunQuery::default()
    };
    let mut page = app.runs(&query).await?;
    app.explain_waits(&mut page.runs).await?;
    let (mut runs, mut entries) = (Vec::<(RunView, _)>::new(), 0);
    for run in page.runs {
        entries += run.cells * run.variants.len();
        if let Some((last, _)) = runs.last().filter(|_| entries > THREAD_ENTRIES) {
            page.next = Some(last.id.clone());
            break;
        }
        match final_report(&app, &run).await {
            // It has just been deleted.
            Err(Error::NotFound(_)) => {}
            report => runs.push((run, report?)),
        }
    }
    compute(move || {
        let thread = Thread { thread: &thread, runs: &runs, next: page.next.as_ref() };
        Ok(Html(web::thread(&visitor.visit, &thread)))
    })
    .await
}

async fn final_report(app: &App, run: &RunView) -> Result<Option<Report>> {
    if run.verdict.is_none() {
        return Ok(None);
    }
    let options = Options { style: Some(Style::Versions), ..Options::default() };
    app.with_result(&run.id, move |result| Ok(Some(Report::new(&result, &options)?))).await
}
