//! The pages of follows, histories and bisections, and the forms that start them.

use super::session::{Confirmation, Visitor};
use crate::api::follows::{Before, Cursor};
use crate::app::{App, compute};
use crate::error::{Error, Result};
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Router};
use patchbench_history::farm::{NewBisection, NewFollow};
use patchbench_model::RunId;
use patchbench_report::{Format, MoreOptions, Options};
use patchbench_web::follows::{self as web, Refused, StartForm};

pub fn router() -> Router<App> {
    Router::new()
        .route("/follows", get(list).post(start))
        .route("/follows/{id}", get(follow))
        .route("/follows/{id}/feed", get(feed))
        .route("/follows/{id}/end", post(end_follow))
        .route("/bisections/{id}", get(bisection))
        .route("/bisections/{id}/mail", get(mail))
        .route("/bisections/{id}/end", post(end_bisection))
}

async fn list(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Query(query): Query<Cursor>,
) -> Result<Html<String>> {
    let (follows, bisections) =
        (app.follows(query.cursor.as_ref()).await?, app.bisections().await?);
    Ok(Html(web::list(&visitor.visit, &follows, &bisections, None)))
}

/// A form that is refused comes back as it was filled in.
async fn start(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Form(form): Form<StartForm>,
) -> Result<Response> {
    let error = match started(&app, &visitor, form.clone()).await {
        Ok(page) => return Ok(Redirect::to(&page).into_response()),
        Err(error) => error,
    };
    let (follows, bisections) = (app.follows(None).await?, app.bisections().await?);
    let refused = Refused { form: &form, problem: &error.to_string() };
    let page = web::list(&visitor.visit, &follows, &bisections, Some(refused));
    Ok((error.status(), Html(page)).into_response())
}

/// Gives the address of its page.
async fn started(app: &App, visitor: &Visitor, form: StartForm) -> Result<String> {
    let who = visitor.sender(&form.csrf)?;
    app.admit_upload(who)?;
    let (spec, files) = form.spec().map_err(Error::Invalid)?;
    let queue = spec.queue.clone();
    let plan = compute(move || Ok(patchbench_intake::plan(&spec, &files, &Default::default())?));
    let plan = plan.await?;
    Ok(match form.good {
        Some(good) => {
            let new = NewBisection { plan, queue, good: good.trim().into() };
            web::bisection_link(&app.start_bisection(new, who).await?.id)
        }
        None => {
            let every = form.every.parse().map_err(Error::Invalid)?;
            let new = NewFollow { plan, queue, every, title: None };
            web::follow_link(&app.start_follow(new, who).await?.id)
        }
    })
}

async fn follow(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<RunId>,
    Query(query): Query<Before>,
) -> Result<Html<String>> {
    let (details, has_agents) = (app.follow(&id, query.before).await?, app.has_agents().await?);
    compute(move || Ok(Html(web::follow(&visitor.visit, &details, has_agents)))).await
}

async fn feed(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<RunId>,
) -> Result<impl IntoResponse> {
    let feed = web::feed(&visitor.visit.origin, &app.follow(&id, None).await?);
    Ok(([(header::CONTENT_TYPE, "application/atom+xml; charset=utf-8")], feed))
}

async fn end_follow(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<RunId>,
    Form(form): Form<Confirmation>,
) -> Result<Redirect> {
    app.end_follow(&id, visitor.sender(&form.csrf)?).await?;
    Ok(Redirect::to(&web::follow_link(&id)))
}

async fn bisection(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<RunId>,
) -> Result<Html<String>> {
    let (bisection, mut runs) = (app.bisection(&id).await?, Vec::new());
    for run in bisection.runs.iter().rev() {
        match app.run(run).await {
            Err(Error::NotFound(_)) => {}
            run => runs.push(run?),
        }
    }
    app.explain_waits(&mut runs).await?;
    Ok(Html(web::bisection(&visitor.visit, &bisection, &runs, app.has_agents().await?)))
}

async fn mail(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<RunId>,
) -> Result<impl IntoResponse> {
    let outcome = app.bisection(&id).await?.outcome;
    let outcome =
        outcome.ok_or_else(|| Error::Conflict(format!("bisection {id} has no outcome")))?;
    let link = visitor.visit.origin + &patchbench_web::links::run(&outcome.run);
    let options = Options { link: Some(link), ..Options::default() };
    let run = outcome.run.clone();
    let mail = app.with_result(&run, move |result| {
        Ok(outcome.report(&result, &options, MoreOptions::default())?.render(Format::Mail))
    });
    Ok(([(header::CONTENT_TYPE, Format::Mail.content_type())], mail.await?))
}

async fn end_bisection(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<RunId>,
    Form(form): Form<Confirmation>,
) -> Result<Redirect> {
    app.end_bisection(&id, visitor.sender(&form.csrf)?).await?;
    Ok(Redirect::to(&web::bisection_link(&id)))
}
