//! Signing in and out, and telling our own forms from forged ones.

use crate::app::{App, Identity, SESSION_LENGTH};
use crate::error::{Error, Result};
use crate::tokens;
use axum::extract::{ConnectInfo, Query, Request, State};
use axum::http::{HeaderMap, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use patchbench_web::{Setup, User, Visit};
use serde::Deserialize;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

const COOKIE: &str = "patchbench_session";

#[derive(Clone)]
pub struct Visitor {
    pub visit: Visit,
    identity: Option<Identity>,
    /// The secret of a session that has not ended.
    session: Option<String>,
    address: IpAddr,
    /// The cookie's session has ended.
    pub has_stale_cookie: bool,
}

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

fn secret_in(headers: &HeaderMap) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).into_iter().filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(|line| line.split(';'));
    let value = cookies.find_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='))?;
    Some(value.into())
}

/// The page to come back to after signing in. An action's own address cannot be opened as a page.
fn page_of(request: &Request, origin: &str) -> String {
    let uri = request.uri();
    if request.method().is_safe() {
        return uri.path_and_query().map_or("/", |path| path.as_str()).into();
    }
    let referrer = text(request.headers(), header::REFERER).and_then(|it| it.strip_prefix(origin));
    match (&uri.path().split('/').collect::<Vec<_>>()[..], referrer) {
        (["", kind, id, _action], _) => format!("/{kind}/{id}"),
        (_, Some(page)) if page.starts_with('/') => page.into(),
        (["", "new"], _) => uri.path().into(),
        _ => "/".into(),
    }
}

impl Visitor {
    /// With the error that kept its session from being looked up, if one did.
    pub fn of(app: &App, request: &Request) -> impl Future<Output = (Self, Option<Error>)> + use<> {
        let headers = request.headers();
        let is_secure = text(headers, "x-forwarded-proto") == Some("https");
        let host = text(headers, "x-forwarded-host").or(text(headers, header::HOST));
        let scheme = if is_secure { "https" } else { "http" };
        let origin = format!("{scheme}://{}", host.unwrap_or("localhost"));
        let path = page_of(request, &origin);
        let visit = Visit { user: None, origin, path, now: jiff::Timestamp::now() };
        let peer = request.extensions().get::<ConnectInfo<SocketAddr>>();
        let address = peer.map_or(Ipv4Addr::UNSPECIFIED.into(), |peer| peer.ip());
        let mut visitor =
            Self { visit, identity: None, session: None, address, has_stale_cookie: false };
        let (app, secret) = (app.clone(), secret_in(headers));
        async move {
            let Some(secret) = secret else { return (visitor, None) };
            match app.session(&secret).await {
                Ok(Some(identity)) => {
                    // The store knows the secret's plain hash, but cannot work this one out.
                    let csrf = tokens::hash(&format!("form {secret}"));
                    visitor.visit.user = Some(User { name: identity.name.clone(), csrf });
                    (visitor.identity, visitor.session) = (Some(identity), Some(secret));
                }
                Ok(None) => visitor.has_stale_cookie = true,
                Err(error) => return (visitor, Some(error)),
            }
            (visitor, None)
        }
    }

    pub fn identity(&self) -> Result<&Identity> {
        self.identity.as_ref().ok_or_else(signed_out)
    }

    /// Who sent a form, if `csrf` shows that we wrote it for them.
    pub fn sender(&self, csrf: &str) -> Result<&Identity> {
        let identity = self.identity()?;
        // Hashing both hides from the comparison's timing how much of a guess was right.
        let is_theirs = |user: &User| tokens::hash(&user.csrf) == tokens::hash(csrf);
        self.visit.user.as_ref().is_some_and(is_theirs).then_some(identity).ok_or_else(forged)
    }

    /// `Lax`, so that a link in a mail opens a private server's page. No GET changes anything.
    pub fn cookie(&self, secret: Option<&str>) -> String {
        let seconds = if secret.is_some() { SESSION_LENGTH.as_secs() } else { 0 };
        let secure = if self.visit.origin.starts_with("https:") { "; Secure" } else { "" };
        let value = secret.unwrap_or_default();
        format!("{COOKIE}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
    }
}

/// Also guards signing in, where there is no session yet to tie a form to.
pub fn is_cross_site(headers: &HeaderMap) -> bool {
    if let Some(site) = text(headers, "sec-fetch-site") {
        return !matches!(site, "same-origin" | "none");
    }
    // Over plain HTTP, browsers send only the origin.
    let ours = [text(headers, header::HOST), text(headers, "x-forwarded-host")];
    let is_ours =
        |origin: &str| origin.split_once("://").is_some_and(|it| ours.contains(&Some(it.1)));
    text(headers, header::ORIGIN).is_some_and(|origin| !is_ours(origin))
}

pub fn forged() -> Error {
    Error::Forbidden(
        "this form did not come from a current page of this server; load it anew".into(),
    )
}

pub fn signed_out() -> Error {
    Error::Unauthorized("you are not signed in; sign in, in another tab if you like, and try again")
}

/// A form that holds nothing but the proof of where it came from.
#[derive(Deserialize)]
pub struct Confirmation {
    #[serde(default)]
    pub csrf: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SignIn {
    token: String,
    next: String,
}

impl SignIn {
    /// Only a page of ours: browsers take `//host` and `/\host` for another server.
    fn next(&self) -> &str {
        let is_plain = self.next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        let is_ours = self.next.starts_with('/') && !self.next.starts_with("//");
        if is_plain && is_ours { &self.next } else { "/" }
    }
}

pub async fn show(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Query(form): Query<SignIn>,
) -> Html<String> {
    Html(Setup::new(app.store_flag()).sign_in(&visitor.visit, form.next(), None))
}

pub async fn sign_in(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Form(form): Form<SignIn>,
) -> Response {
    match app.sign_in(&form.token, visitor.address, visitor.session.as_deref()).await {
        Ok(secret) => {
            let cookie = [(header::SET_COOKIE, visitor.cookie(Some(&secret)))];
            (cookie, Redirect::to(form.next())).into_response()
        }
        Err(error) => {
            let page = Setup::new(app.store_flag()).sign_in(
                &visitor.visit,
                form.next(),
                Some(&error.to_string()),
            );
            (error.status(), Html(page)).into_response()
        }
    }
}

pub async fn sign_out(
    State(app): State<App>,
    Extension(visitor): Extension<Visitor>,
    Form(form): Form<Confirmation>,
) -> Result<Response> {
    if let Some(secret) = &visitor.session {
        visitor.sender(&form.csrf)?;
        app.sign_out(secret).await?;
    }
    Ok(([(header::SET_COOKIE, visitor.cookie(None))], Redirect::to("/")).into_response())
}
