//! The pages that list runs and agents.

use super::session::Visitor;
use crate::app::{App, RunQuery};
use crate::error::{Error, Result};
use axum::Extension;
use axum::extract::{Query, State};
use axum::response::Html;
use patchbench_model::farm::{RunState, RunView};
use patchbench_model::{RunId, limits};
use patchbench_report::{Options, Report, Style};
use patchbench_web::{self as web, RunList, Thread};
use serde::Deserialize;

const QUEUE_SHOWN: usize = 20;
/// Each of them takes a report.
const THREAD_RUNS: usize = 20;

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
    let is_front = state.is_none() && search.is_none() && filter.cursor.is_none();
    let query = RunQuery { state, search, cursor: filter.cursor, ..RunQuery::default() };
    let mut page = app.runs(&query).await?;
    let mut queue = if is_front { app.unfinished(QUEUE_SHOWN + 1).await? } else { Vec::new() };
    let queue_is_longer = queue.len() > QUEUE_SHOWN;
    queue.truncate(QUEUE_SHOWN);
    page.runs.retain(|run| !is_front || run.state.has_ended());
    let list = RunList {
        search: filter.q.trim(),
        state,
        continued: query.cursor.is_some(),
        queue: &queue,
        queue_is_longer,
        page: &page,
        has_agents: !app.agents(None, Some(1)).await?.agents.is_empty(),
    };
    Ok(Html(web::runs(&visitor.visit, &list)))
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
    Ok(Html(web::agents(&visitor.visit, &page, &running)))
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
    let page = app.runs(&query).await?;
    let mut runs = Vec::new();
    for run in page.runs {
        let report = final_report(&app, &run).await?;
        runs.push((run, report));
    }
    let thread = Thread { thread: &thread, runs: &runs, next: page.next.as_ref() };
    Ok(Html(web::thread(&visitor.visit, &thread)))
}

async fn final_report(app: &App, run: &RunView) -> Result<Option<Report>> {
    if run.verdict.is_none() {
        return Ok(None);
    }
    let options = Options { style: Some(Style::Versions), ..Options::default() };
    app.with_result(&run.id, move |result| Ok(Some(Report::new(&result, &options)?))).await
}
