//! Writes the rows that still count to a new log, and renames that over the old one.
//!
//! The rows are copied while others go on appending. What they appended is then added frame by
//! frame, which is right whether the copy saw a row before its change or after. The old log is never
//! written to, and the new one is whole and synced before it gets the name.

use super::log::{self, FILE_NAME, Location, Locked, Log};
use super::{Compacted, Error, Result, Table};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::PathBuf;
use std::sync::Arc;

/// About what a frame says of a row, beside its key.
const LISTING_BYTES: usize = 32;
/// Less is not worth a new index.
const LEAST_GAIN: u64 = 1 << 20;

pub fn bytes_for(rows: &[(String, Location)]) -> u64 {
    rows.iter().map(|(key, location)| (key.len() + location.bytes() + LISTING_BYTES) as u64).sum()
}

/// Waiting until half is waste keeps all copying in proportion to what was written.
pub fn is_worthwhile(length: u64, needed: u64) -> bool {
    length.saturating_sub(needed) > needed.max(LEAST_GAIN)
}

/// The next log. Its lock keeps a second compaction away, and later stands for the log's own.
pub struct Replacement {
    file: BufWriter<File>,
    /// None once it is the log.
    path: Option<PathBuf>,
    old: Arc<Log>,
    /// Where the old log ended when the copying began.
    start: u64,
}

/// Beside the real file, in case the log's name is a link to another disk.
fn path_beside(old: &Log) -> io::Result<PathBuf> {
    Ok(old.path.canonicalize()?.with_file_name(format!("{FILE_NAME}.new")))
}

impl Replacement {
    pub fn begin(old: &Arc<Log>, _: &Locked, start: u64) -> Result<Self> {
        let path = path_beside(old)?;
        let file =
            File::options().write(true).create(true).truncate(false).mode(0o600).open(&path)?;
        file.try_lock().map_err(|_| Error::Unavailable("it is being compacted already".into()))?;
        let mut new =
            Self { file: BufWriter::new(file), path: Some(path), old: old.clone(), start };
        let (file, like) = (new.file.get_ref(), old.file.metadata()?);
        file.set_len(0)?;
        // A command that root runs must not shut the server's own user out.
        fchown(file, Some(like.uid()), None)?;
        let _ = fchown(file, None, Some(like.gid()));
        file.set_permissions(like.permissions())?;
        new.file.write_all(log::signature().as_bytes())?;
        Ok(new)
    }

    /// Frees the space of one whose process was killed.
    pub fn remove_abandoned(old: &Log, _: &Locked) {
        if let Ok(path) = path_beside(old)
            && File::open(&path).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = fs::remove_file(path);
        }
    }

    pub fn add(&mut self, table: Table, rows: &[(String, Location)]) -> Result<()> {
        let listed = rows.iter().map(|(key, location)| (table, &**key, Some(location.extent())));
        self.file.write_all(&log::frame_head(listed))?;
        rows.iter().try_for_each(|(_, location)| self.old.copy_value(*location, &mut self.file))
    }

    pub fn sync(&mut self) -> Result<()> {
        self.file.flush()?;
        Ok(self.file.get_ref().sync_all()?)
    }

    pub fn install(&mut self, _: &Locked) -> Result<Compacted> {
        if self.old.is_replaced() {
            return Err(Error::Unavailable(format!("{FILE_NAME} was replaced meanwhile")));
        }
        let before = self.old.length()?;
        self.old.in_pieces(self.start..before, |piece| self.file.write_all(piece))?;
        // A damaged last frame passes for a torn one and is dropped, so the last holds nothing.
        self.file.write_all(&log::frame_head(std::iter::empty()))?;
        self.sync()?;
        let target = self.old.path.canonicalize()?;
        fs::rename(path_beside(&self.old)?, &target)?;
        self.path = None;
        // No commit may go to the new file before its name is on the disk.
        let named = target.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all());
        let file = self.file.get_ref();
        let after = file.metadata().map(|it| it.len());
        file.unlock()?;
        named?;
        Ok(Compacted { before, after: after? })
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        if let Some(path) = &self.path {
            let _ = fs::remove_file(path);
        }
    }
}
