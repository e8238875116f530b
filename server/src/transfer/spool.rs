//! Temporary files for bodies that wait for their turn or their reader.

use crate::memory::temporary_file;
use axum::body::Bytes;
use futures_util::{Stream, stream};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_blocking;

const DISK_BYTES: usize = 4 << 30;
const PIECE_BYTES: usize = 64 << 10;

/// The space that some spools share.
#[derive(Clone)]
pub struct Disk(Arc<Semaphore>);

impl Default for Disk {
    fn default() -> Self {
        Self(Semaphore::new(DISK_BYTES).into())
    }
}

pub struct Spool {
    file: Arc<File>,
    /// One permit for each byte in the file.
    space: OwnedSemaphorePermit,
}

impl Spool {
    pub fn new(disk: &Disk) -> io::Result<Self> {
        let file = temporary_file()?;
        let space = disk.0.clone().try_acquire_many_owned(0).map_err(io::Error::other)?;
        Ok(Self { file: file.into(), space })
    }

    pub fn bytes(&self) -> usize {
        self.space.num_permits()
    }

    /// After a failure it holds what it held before.
    pub async fn append(&mut self, bytes: Bytes) -> io::Result<()> {
        let count = u32::try_from(bytes.len()).map_err(io::Error::other)?;
        let space = self.space.semaphore().clone().try_acquire_many_owned(count);
        let space = space.map_err(|_| io::ErrorKind::StorageFull)?;
        let (file, end) = (self.file.clone(), self.bytes() as u64);
        spawn_blocking(move || file.write_all_at(&bytes, end)).await??;
        self.space.merge(space);
        Ok(())
    }

    pub fn into_stream(self) -> impl Stream<Item = io::Result<Bytes>> {
        stream::try_unfold((self, 0), async |(spool, start)| {
            let mut piece = vec![0; PIECE_BYTES.min(spool.bytes() - start)];
            if piece.is_empty() {
                return Ok(None);
            }
            let (file, end) = (spool.file.clone(), start + piece.len());
            let read = move || file.read_exact_at(&mut piece, start as u64).map(|()| piece);
            Ok(Some((spawn_blocking(read).await??.into(), (spool, end))))
        })
    }
}
