//! Listens until told to stop.

use crate::api;
use crate::app::App;
use crate::metrics::{self, Metrics};
use crate::transfer::connections;
use crate::transfer::downloads::{self, Downloads};
use crate::transfer::uploads::{self, Uploads};
use axum::extract::State;
use axum::http::{HeaderValue, header};
use axum::response::Response;
use axum::{Extension, Router, middleware};
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::{CompressionLayer, CompressionLevel};
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;

/// How long requests in flight may take once the server is told to stop.
const GRACE: Duration = Duration::from_secs(8);

fn router(app: App, idle: Duration) -> Router {
    let metrics = Metrics::default();
    let nosniff = HeaderValue::from_static("nosniff");
    api::router()
        .merge(crate::pages::router(app.clone()))
        .layer(CatchPanicLayer::new())
        .layer(middleware::from_fn_with_state(Uploads::default(), uploads::admit))
        .layer(middleware::from_fn_with_state(Downloads::default(), downloads::stream))
        .layer(middleware::map_response_with_state(app.clone(), keep_private))
        .layer(Extension(metrics.clone()))
        .layer(middleware::from_fn_with_state(metrics, metrics::observe))
        .layer(SetResponseHeaderLayer::if_not_present(header::X_CONTENT_TYPE_OPTIONS, nosniff))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .layer(RequestBodyTimeoutLayer::new(idle))
        .with_state(app)
}

/// Keeps all but the assets out of caches, so that Back shows nothing after signing out.
async fn keep_private(State(app): State<App>, mut response: Response) -> Response {
    let caching = response.headers().get(header::CACHE_CONTROL);
    if app.is_private() && !caching.is_some_and(|it| it.as_bytes().starts_with(b"public")) {
        response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    }
    response
}

pub async fn serve(app: App, listener: TcpListener, idle: Duration) -> std::io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // Once caught, a file size limit fails the write like a full disk instead of killing us.
    let _file_too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    // The one line on standard output, for people and for scripts that asked for port 0.
    println!("Listening on http://{}", listener.local_addr()?);

    let stop = tokio::sync::watch::Sender::new(());
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        () = connections::accept(listener, router(app.clone(), idle), idle, &stop) => {}
        () = app.clone().keep_up() => {}
        () = app.clone().watch_follows() => {}
        () = app.watch_leases() => {}
    }
    tracing::info!("stopping");
    stop.send_replace(());
    let _ = tokio::time::timeout(GRACE, stop.closed()).await;
    Ok(())
}
