//! Accepts connections, and closes those whose peer has gone quiet.

use axum::Router;
use axum::extract::ConnectInfo;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::net::SocketAddr;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

/// For each direction of each connection. It also limits a request's headers.
const BUFFER_BYTES: usize = 128 << 10;

/// Accepts until it is dropped. Each connection holds a receiver of `stop` until it has ended.
pub async fn accept(
    mut listener: TcpListener,
    router: Router,
    idle: Duration,
    stop: &watch::Sender<()>,
) {
    loop {
        // This one waits out errors, such as having too many files open.
        let (stream, peer) = Listener::accept(&mut listener).await;
        tokio::spawn(converse(stream, peer, router.clone(), idle, stop.subscribe()));
    }
}

async fn converse(
    stream: TcpStream,
    peer: SocketAddr,
    router: Router,
    idle: Duration,
    mut stop: watch::Receiver<()>,
) {
    let _ = stream.set_nodelay(true);
    // The kernel then ends a connection whose peer takes nothing, and frees its own buffers too.
    #[cfg(target_os = "linux")]
    let _ = rustix::net::sockopt::set_tcp_user_timeout(
        &stream,
        idle.as_millis().min(i32::MAX as u128) as u32,
    );
    let routes = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        routes.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(idle).max_buf_size(BUFFER_BYTES);
    let mut connection = std::pin::pin!(http.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        _ = &mut connection => return,
        _ = stop.changed() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}
