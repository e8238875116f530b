//! Bounds the memory that large work takes, by making it wait for its turn.

use crate::error::{Error, Result};
use serde::Serialize;
use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Work on up to so many bytes is small, and never waits behind large work.
pub const SMALL_BYTES: usize = 1 << 20;
/// The bytes of a budget. Parsed, they take several times as much.
const BUDGET_BYTES: usize = 32 << 20;

/// Lets small work through a few at a time.
pub struct Slots(Arc<Semaphore>);

/// Lets large work through in the order of arrival: two at a time, and one alone if it is very large.
#[derive(Clone)]
pub struct Budget(Arc<Semaphore>);

/// A turn, which lasts until it is dropped. Never wait for one while holding another of the same source.
pub struct Room {
    _permit: OwnedSemaphorePermit,
    is_large: bool,
}

impl Slots {
    pub fn new(count: usize) -> Self {
        Self(Semaphore::new(count).into())
    }

    pub async fn take(&self) -> Room {
        Room { _permit: take(&self.0, 1).await, is_large: false }
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self(Semaphore::new(BUDGET_BYTES).into())
    }
}

impl Budget {
    pub async fn admit(&self, bytes: usize) -> Room {
        let _permit = take(&self.0, bytes.clamp(BUDGET_BYTES / 2, BUDGET_BYTES)).await;
        Room { _permit, is_large: true }
    }

    /// For bytes that are only kept, and so need no more room than their number.
    pub fn try_keep(&self, bytes: usize) -> Option<Room> {
        let permit = self.0.clone().try_acquire_many_owned(bytes.min(BUDGET_BYTES) as u32);
        permit.ok().map(|_permit| Room { _permit, is_large: false })
    }
}

async fn take(source: &Arc<Semaphore>, permits: usize) -> OwnedSemaphorePermit {
    let permit = source.clone().acquire_many_owned(permits as u32).await;
    permit.expect("the semaphore is never closed")
}

impl Room {
    /// Keeps the turn until `work` ends, since a caller that hangs up does not stop a busy thread.
    pub async fn run<T: Send + 'static>(
        self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let task = tokio::spawn(async move {
            let _room = self;
            work.await
        });
        task.await.map_err(|_| Error::Internal)?
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        if self.is_large {
            return_freed_memory();
        }
    }
}

/// It has no name, so not even a kill leaves it behind.
pub fn temporary_file() -> io::Result<File> {
    // Not /tmp, which is often memory.
    let folder = std::env::var_os("TMPDIR").unwrap_or("/var/tmp".into());
    tempfile::tempfile_in(folder).or_else(|_| tempfile::tempfile_in("/tmp"))
}

/// Goes by way of a file where it can, so that a value and its JSON are not in memory together.
pub fn into_json(value: impl Serialize) -> io::Result<String> {
    let written = temporary_file().and_then(|file| {
        let mut writer = BufWriter::new(file);
        serde_json::to_writer(&mut writer, &value)?;
        Ok(writer.into_inner()?)
    });
    let Ok(mut file) = written else { return Ok(serde_json::to_string(&value)?) };
    drop(value);
    return_freed_memory();
    file.rewind()?;
    io::read_to_string(file)
}

/// glibc keeps small blocks for reuse, where neither another thread nor a large block can use them.
#[allow(unsafe_code)]
fn return_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: this only touches memory that is free, under the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// By default, glibc lets every thread keep for itself the most memory that it has ever used.
#[allow(unsafe_code)]
pub fn configure_allocator() {
    #[cfg(target_env = "gnu")]
    // SAFETY: this only sets the allocator's options, and does so before a second thread starts.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2);
        libc::mallopt(libc::M_MMAP_THRESHOLD, SMALL_BYTES as libc::c_int);
    }
}
