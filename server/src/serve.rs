//! Listens until told to stop.

use crate::api;
use crate::app::App;
use crate::metrics::{self, Metrics};
use axum::http::{HeaderValue, header};
use axum::{Extension, Router, middleware};
use std::net::SocketAddr;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::{CompressionLayer, CompressionLevel};
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;

/// How long an upload may stall.
const STALL: Duration = Duration::from_secs(60);
/// How long requests in flight may take once the server is told to stop.
const GRACE: Duration = Duration::from_secs(8);

fn router(app: App) -> Router {
    let metrics = Metrics::default();
    let nosniff = HeaderValue::from_static("nosniff");
    api::router()
        .merge(crate::pages::router(app.clone()))
        .layer(CatchPanicLayer::new())
        .layer(Extension(metrics.clone()))
        .layer(middleware::from_fn_with_state(metrics, metrics::observe))
        .layer(SetResponseHeaderLayer::if_not_present(header::X_CONTENT_TYPE_OPTIONS, nosniff))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .layer(RequestBodyTimeoutLayer::new(STALL))
        .with_state(app)
}

pub async fn serve(app: App, listener: TcpListener) -> std::io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // Once caught, a file size limit fails the write like a full disk instead of killing us.
    let _file_too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    // The one line on standard output, for people and for scripts that asked for port 0.
    println!("Listening on http://{}", listener.local_addr()?);

    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let service = router(app.clone()).into_make_service_with_connect_info::<SocketAddr>();
    let listener = axum::serve::ListenerExt::tap_io(listener, |stream| {
        let _ = stream.set_nodelay(true);
    });
    let serving = axum::serve(listener, service).with_graceful_shutdown(async {
        let _ = stopped.await;
    });
    let stopping = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            () = app.clone().watch_follows() => {}
            () = app.watch_leases() => {}
        }
        tracing::info!("stopping");
        drop(stop);
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        served = serving => served,
        () = stopping => Ok(()),
    }
}
