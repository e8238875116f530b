//! Sends a large answer from a file, so that its reader's pace costs no memory.

use super::spool::{Disk, Spool};
use crate::error::{Error, Result};
use crate::memory::Budget;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, Stream, StreamExt};
use std::io;
use std::sync::Arc;
use tokio::sync::Semaphore;

/// A smaller answer goes more or less straight into the socket's buffer.
const LARGE_BYTES: u64 = 256 << 10;
/// Each still has the buffers of its connection and its compressor.
const MOST_AT_ONCE: usize = 400;
const PIECE_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Downloads {
    places: Arc<Semaphore>,
    disk: Disk,
    /// Reading goes on when the disk is full.
    memory: Budget,
}

impl Default for Downloads {
    fn default() -> Self {
        let places = Semaphore::new(MOST_AT_ONCE).into();
        Self { places, disk: Disk::default(), memory: Budget::default() }
    }
}

pub async fn stream(State(downloads): State<Downloads>, request: Request, next: Next) -> Response {
    // These are in memory once and for all.
    let is_asset = request.uri().path().starts_with("/assets/");
    let response = next.run(request).await;
    let large = response.body().size_hint().exact().filter(|bytes| *bytes > LARGE_BYTES);
    let Some(length) = large.filter(|_| !is_asset) else { return response };
    let (mut head, body) = response.into_parts();
    head.headers.insert(header::CONTENT_LENGTH, length.into());
    downloads.put_aside(body).await.map(|body| Response::from_parts(head, body)).into_response()
}

impl Downloads {
    async fn put_aside(&self, body: Body) -> Result<Body> {
        let place = self.places.clone().try_acquire_owned().map_err(|_| Error::Busy)?;
        let bytes = axum::body::to_bytes(body, usize::MAX).await.map_err(|_| Error::Internal)?;
        if let Ok(mut spool) = Spool::new(&self.disk)
            && spool.append(bytes.clone()).await.is_ok()
        {
            return Ok(holding(place, spool.into_stream()));
        }
        let room = self.memory.try_keep(bytes.len()).ok_or(Error::Busy)?;
        // Copies, or the last of them would keep all bytes after the room is given up.
        let pieces = (0..bytes.len()).step_by(PIECE_BYTES).map(move |start| {
            Ok(Bytes::copy_from_slice(&bytes[start..bytes.len().min(start + PIECE_BYTES)]))
        });
        Ok(holding((place, room), stream::iter(pieces)))
    }
}

/// A body that keeps `guard` for as long as it lasts.
fn holding(
    guard: impl Send + 'static,
    pieces: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
) -> Body {
    // The compressor asks once more after the end.
    Body::from_stream(pieces.fuse().inspect(move |_| {
        let _guard = &guard;
    }))
}
