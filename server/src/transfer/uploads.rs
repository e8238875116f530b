//! Admits a large upload before its handler can buffer it.
//!
//! The start of a body passes at once. A handler that reads on has checked the token and takes large
//! bodies, so only then is the rest received, into a file. It is handed over when there is room.
//! So a slow sender holds no turn, and a waiting one no memory.

use super::spool::{Disk, Spool};
use crate::error::Error;
use crate::memory::{Budget, Room, SMALL_BYTES};
use axum::body::{Body, Bytes};
use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use patchbench_model::limits;
use std::sync::{Arc, OnceLock};

type Chunks = BoxStream<'static, Result<Bytes, axum::Error>>;

#[derive(Clone, Default)]
pub struct Uploads {
    /// Agents have their own, so that no delivery waits for a push.
    of_agents: Budget,
    of_others: Budget,
    disk: Disk,
}

pub async fn admit(State(uploads): State<Uploads>, request: Request, next: Next) -> Response {
    if request.method().is_safe() {
        return next.run(request).await;
    }
    let route = request.extensions().get::<MatchedPath>();
    let is_from_agent = route.is_some_and(|route| route.as_str().contains("/attempts/"));
    let budget = if is_from_agent { uploads.of_agents } else { uploads.of_others };
    let room = Arc::new(OnceLock::new());
    let request = request.map(|body| {
        let chunks = body.into_data_stream().fuse().boxed();
        let upload = Upload { chunks, passed: 0, budget, disk: uploads.disk, room: room.clone() };
        Body::from_stream(stream::try_unfold(upload, Upload::next))
    });
    // In a task of its own, so that the room is held until the work ends, even if the sender hangs up.
    let handled = tokio::spawn(async move {
        let _room = room;
        next.run(request).await
    });
    handled.await.unwrap_or_else(|_| Error::Internal.into_response())
}

struct Upload {
    chunks: Chunks,
    passed: usize,
    budget: Budget,
    disk: Disk,
    room: Arc<OnceLock<Room>>,
}

impl Upload {
    async fn next(mut self) -> Result<Option<(Bytes, Self)>, axum::Error> {
        if self.passed > SMALL_BYTES && self.room.get().is_none() {
            let (chunks, rest) = receive(self.chunks, &self.disk).await?;
            let bytes = self.passed + rest.unwrap_or(limits::RESULT_BYTES);
            let _ = self.room.set(self.budget.admit(bytes).await);
            self.chunks = chunks;
        }
        let Some(chunk) = self.chunks.try_next().await? else { return Ok(None) };
        self.passed += chunk.len();
        Ok(Some((chunk, self)))
    }
}

/// The same chunks, and their bytes if all are in. What the disk has no room for stays with the sender.
async fn receive(mut chunks: Chunks, disk: &Disk) -> Result<(Chunks, Option<usize>), axum::Error> {
    let Ok(mut spool) = Spool::new(disk) else { return Ok((chunks, None)) };
    let unwritten = loop {
        let Some(chunk) = chunks.try_next().await? else { break None };
        if spool.bytes() > limits::RESULT_BYTES || spool.append(chunk.clone()).await.is_err() {
            break Some(Ok(chunk));
        }
    };
    let bytes = unwritten.is_none().then_some(spool.bytes());
    let written = spool.into_stream().map_err(axum::Error::new);
    Ok((written.chain(stream::iter(unwritten)).chain(chunks).boxed(), bytes))
}
