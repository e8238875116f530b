//! The dashboard's handlers: they ask the app, and hand what it says to the `web` crate.

mod assets;
mod follows;
mod lists;
mod run;
mod schedule;
mod session;
mod view;

use crate::app::App;
use crate::error::Error;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Router, body};
use patchbench_model::farm::Refusal;
use patchbench_web::{self as web, Visit, links};
use session::Visitor;

/// plotly styles its drawings inline. Nothing else is allowed that does not come from this server.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; \
    style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const SIGN_IN: &str = "/login";
/// Of a form that uploads nothing, and of a refusal.
const SMALL_BODY_BYTES: usize = 64 << 10;

pub fn router(app: App) -> Router<App> {
    let upload = post(schedule::submit).layer(DefaultBodyLimit::max(schedule::FORM_BYTES));
    Router::new()
        .route("/", get(lists::runs))
        .merge(follows::router())
        .route("/agents", get(lists::agents))
        .route("/thread", get(lists::thread))
        .route("/new", upload.get(schedule::show))
        .route("/runs/{id}", get(run::page))
        .route("/runs/{id}/report", get(run::report))
        .route("/runs/{id}/log", get(run::log))
        .route("/runs/{id}/result", get(run::result))
        .route("/runs/{id}/patches/{variant}/{patch}", get(run::patch))
        .route("/runs/{id}/cells/{cell}", get(run::cell))
        .route("/runs/{id}/cells/{cell}/flame.svg", get(run::flame))
        .route("/runs/{id}/cancel", post(run::cancel))
        .route("/runs/{id}/delete", get(run::confirm_deletion).post(run::delete))
        .route("/runs/{id}/rerun", post(run::rerun))
        .route(SIGN_IN, get(session::show).post(session::sign_in))
        .route("/logout", post(session::sign_out))
        .fallback(async || Error::NotFound("there is no page at this address".into()))
        .layer(DefaultBodyLimit::max(SMALL_BODY_BYTES))
        .layer(middleware::from_fn_with_state(app, around_page))
        .route("/assets/{version}/{name}", get(assets::asset))
        .route("/favicon.ico", get(assets::icon))
}

/// Decides for every page who may see it, what it may load, and how its failures look.
async fn around_page(State(app): State<App>, mut request: Request, next: Next) -> Response {
    let (visitor, trouble) = Visitor::of(&app, &request).await;
    let visit = visitor.visit.clone();
    let removal = visitor.has_stale_cookie.then(|| visitor.cookie(None));
    let is_reading = matches!(*request.method(), Method::GET | Method::HEAD);
    let is_shut_out = app.is_private() && visit.user.is_none() && request.uri().path() != SIGN_IN;
    let response = match trouble {
        Some(error) => error.into_response(),
        None if !is_reading && session::is_cross_site(request.headers()) => {
            session::forged().into_response()
        }
        None if is_shut_out && is_reading => {
            Redirect::to(&links::sign_in(&visit.path)).into_response()
        }
        None if is_shut_out => session::signed_out().into_response(),
        None => {
            request.extensions_mut().insert(visitor);
            next.run(request).await
        }
    };
    let mut response = as_page(response, &visit).await;
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "private, no-cache"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    if let Some(removal) = removal.and_then(|cookie| cookie.try_into().ok()) {
        response.headers_mut().entry(header::SET_COOKIE).or_insert(removal);
    }
    response
}

/// Turns a refusal, ours or the framework's, into an error page.
async fn as_page(response: Response, visit: &Visit) -> Response {
    let kind = response.headers().get(header::CONTENT_TYPE);
    let is_page = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    if is_page || response.status() < StatusCode::BAD_REQUEST {
        return response;
    }
    let (mut head, refusal) = response.into_parts();
    let refusal = body::to_bytes(refusal, SMALL_BODY_BYTES).await.unwrap_or_default();
    let message = match serde_json::from_slice::<Refusal>(&refusal) {
        Ok(refusal) => refusal.error,
        Err(_) if refusal.is_empty() => "this address does not take such a request".into(),
        Err(_) => String::from_utf8_lossy(&refusal)
            .replace("Failed to deserialize query string", "this address has a mistake"),
    };
    head.headers.remove(header::CONTENT_TYPE);
    head.headers.remove(header::CONTENT_LENGTH);
    let title = head.status.canonical_reason().unwrap_or("Error");
    (head, Html(web::error(visit, title, &message))).into_response()
}
