//! A run's page, its cells' pages, its downloads and its buttons.

use super::session::{Confirmation, Visitor};
use super::view::AskedView;
use crate::api::ReportQuery;
use crate::app::{App, compute};
use crate::error::{Error, Result};
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use patchbench_model::farm::RunState;
use patchbench_model::{RunId, RunResult};
use patchbench_report::{Format, MoreOptions, Options, Report, Style, flame};
use patchbench_web::{self as web, CellDetails, RunDetails, links};
use serde::Deserialize;
use std::collections::BTreeMap;

/// How much of a log's end a page shows.
const LOG_SHOWN_BYTES: usize = 64 << 10;
const TEXT: &str = "text/plain; charset=utf-8";

fn no_such(what: &str) -> Error {
    Error::NotFound(format!("this run has no such {what}"))
}

fn attachment(id: &RunId, extension: &str) -> [(header::HeaderName, String); 1] {
    [(header::CONTENT_DISPOSITION, format!("attachment; filename=\"{id}.{extension}\""))]
}

/// The run's page in this view, for a mail.
fn link(visitor: &Visitor, id: &RunId, options: &Options, more: &MoreOptions) -> String {
    format!("{}{}", visitor.visit.origin, links::View::new(options, more).run(id))
}

pub async fn page(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<RunId>,
    Query(query): Query<BTreeMap<String, String>>,
) -> Result<Html<String>> {
    let mut run = app.run(&id).await?;
    app.explain_waits(std::slice::from_mut(&mut run)).await?;
    let log = app.log_end(&id, LOG_SHOWN_BYTES).await?;
    let (is_queued, created) = (run.state == RunState::Queued, run.created);
    let render = move |result: RunResult| {
        let mut view = AskedView::new(query);
        let report = view.report(&result, |options, more| {
            options.link = Some(link(&visitor, &run.id, options, more));
        })?;
        let ((options, _), problem) = (view.options()?, view.problem());
        let details = RunDetails {
            run: &run,
            result: &result,
            report: &report,
            options: &options,
            options_problem: problem.as_deref(),
            log: &log,
        };
        Ok(Html(web::run(&visitor.visit, &details)))
    };
    if !is_queued {
        return app.with_result(&id, render).await;
    }
    let request = app.request(&id).await?.ok_or(Error::Internal)?;
    compute(move || render(RunResult::begin(id, created, Some(request.spec), request.plan))).await
}

pub async fn log(State(app): State<App>, Path(id): Path<RunId>) -> Result<String> {
    app.log(&id).await
}

pub async fn report(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<RunId>,
    Query(query): Query<ReportQuery>,
) -> Result<Response> {
    let more = query.more_options()?;
    let (format, mut options) = query.parse()?;
    options.link = Some(link(&visitor, &id, &options, &more));
    let text = app
        .with_result(&id, move |it| Ok(Report::with(&it, &options, &more)?.render(format)))
        .await?;
    let kind = [(header::CONTENT_TYPE, format.content_type())];
    Ok(match format {
        // A browser would save Markdown under its own type instead of showing it.
        Format::Text | Format::Markdown => text.into_response(),
        Format::Json => (kind, text).into_response(),
        Format::Csv => (kind, attachment(&id, "csv"), text).into_response(),
        Format::Mail => (kind, attachment(&id, "eml"), text).into_response(),
    })
}

pub async fn result(State(app): State<App>, Path(id): Path<RunId>) -> Result<Response> {
    let json = app.with_result(&id, |result| Ok(result.to_json())).await?;
    let kind = [(header::CONTENT_TYPE, Format::Json.content_type())];
    Ok((kind, attachment(&id, "json"), json).into_response())
}

pub async fn patch(
    State(app): State<App>,
    Path((id, variant, patch)): Path<(RunId, usize, usize)>,
) -> Result<Response> {
    let request = app.request(&id).await?;
    let patch = request.as_ref().and_then(|it| it.plan.variants.get(variant)?.patches.get(patch));
    let content = patch.ok_or_else(|| no_such("patch"))?.content.0.clone();
    Ok(([(header::CONTENT_TYPE, TEXT)], content).into_response())
}

pub async fn cell(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Path((id, cell)): Path<(RunId, usize)>,
    Query(query): Query<BTreeMap<String, String>>,
) -> Result<Html<String>> {
    let render = move |result: RunResult| {
        let design = &result.design;
        let name = &design.cells.get(cell).ok_or_else(|| no_such("cell"))?.workload;
        let workloads = design.workloads.iter().filter(|workload| workload.name == *name);
        let secondary = workloads.flat_map(|it| &it.metrics).filter(|metric| !metric.primary);
        let (mut view, mut reports) = (AskedView::new(query), Vec::new());
        // An interval holds for a whole report, so a cell's figures come from whole reports too.
        for metric in [None].into_iter().chain(secondary.map(|metric| Some(&metric.name))) {
            reports.push(view.report(&result, |options, more| {
                (options.style, options.metric) = (Some(Style::Versions), metric.cloned());
                (options.rows, options.columns) = Default::default();
                (options.intervals, *more) = Default::default();
            })?);
        }
        let ((options, more), problem) = (view.options()?, view.problem());
        let details = CellDetails { result: &result, cell, reports: &reports, options: &options };
        Ok(Html(web::cell_in_view(&visitor.visit, &details, &more, problem.as_deref())))
    };
    app.with_result(&id, render).await
}

#[derive(Deserialize)]
pub struct FlameQuery {
    variant: usize,
    against: Option<usize>,
}

pub async fn flame(
    State(app): State<App>,
    Path((id, cell)): Path<(RunId, usize)>,
    Query(query): Query<FlameQuery>,
) -> Result<Response> {
    let draw = move |result: RunResult| {
        let profile = |variant| {
            let mut evidence = result.evidence.iter().filter(|it| !it.profile.is_empty());
            let found = evidence.find(|it| (it.cell, it.variant) == (cell, variant));
            let found = found.ok_or_else(|| no_such("profile"))?;
            Ok::<_, Error>((&result.design.variants[variant], &found.profile))
        };
        let (name, stacks) = profile(query.variant)?;
        let cell = &result.design.cells[cell];
        Ok(match query.against.map(profile).transpose()? {
            Some((other, before)) => {
                flame::differential(&format!("{name} against {other} on {cell}"), before, stacks)
            }
            None => flame::graph(&format!("{name} on {cell}"), stacks),
        })
    };
    let svg = app.with_result(&id, draw).await?;
    Ok(([(header::CONTENT_TYPE, "image/svg+xml")], svg).into_response())
}

pub async fn cancel(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<RunId>,
    Form(form): Form<Confirmation>,
) -> Result<Redirect> {
    app.cancel(&id, visitor.sender(&form.csrf)?).await?;
    Ok(Redirect::to(&links::run(&id)))
}

pub async fn rerun(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<RunId>,
    Form(form): Form<Confirmation>,
) -> Result<Redirect> {
    let who = visitor.sender(&form.csrf)?;
    app.admit_upload(who)?;
    Ok(Redirect::to(&links::run(&app.rerun_once(&id, who).await?.id)))
}

pub async fn confirm_deletion(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<RunId>,
) -> Result<Html<String>> {
    visitor.identity()?;
    Ok(Html(web::confirm_deletion(&visitor.visit, &app.run(&id).await?)))
}

pub async fn delete(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<RunId>,
    Form(form): Form<Confirmation>,
) -> Result<Redirect> {
    match app.delete(&id, visitor.sender(&form.csrf)?).await {
        // The form may have been sent twice.
        Ok(()) | Err(Error::NotFound(_)) => Ok(Redirect::to("/")),
        Err(error) => Err(error),
    }
}
