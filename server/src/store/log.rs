//! The append-only file that holds all data of the default store.
//!
//! sled's flush does not reach the disk's platter or flash, so it only indexes this file. After a
//! line with the format come frames, one for each commit and each synced before the next begins:
//!
//! ```text
//! MAGIC | length of contents: u32 | checksum of contents: u32 | contents: JSON | values
//! ```
//!
//! The contents list keys, lengths and checksums, so an index is rebuilt without reading values.

use super::{Error, FORMAT, Result, Table, Write, encode};
use serde::{Deserialize, Serialize};
use std::fs::{File, OpenOptions};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

pub const FILE_NAME: &str = "records.log";
const SIGNATURE: &str = "patchbench records ";
/// Not valid UTF-8, so that no value can pass for the start of a frame.
const MAGIC: [u8; 4] = *b"\xffpb\xfe";
const HEAD_BYTES: u64 = 12;

pub struct Log {
    file: File,
}

/// Where a value lies.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Location(u64, Extent);

/// A value's length and checksum.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Extent(u32, u32);

/// The end of a frame, with enough about that frame to recognize the same log later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    start: u64,
    checksum: u32,
    pub end: u64,
}

pub struct Frame {
    /// No location means that the key was deleted.
    pub entries: Vec<(Table, String, Option<Location>)>,
    pub position: Position,
}

/// Keeps other processes from appending or repairing.
pub struct Locked<'a>(&'a Log);

impl Log {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut options = OpenOptions::new();
        let file = options.read(true).write(true).create(true).mode(0o600);
        let log = Self { file: file.open(folder.join(FILE_NAME))? };
        log.lock()?.check_signature(folder)?;
        Ok(log)
    }

    /// Before the first frame.
    pub fn beginning() -> Position {
        Position { end: signature().len() as u64, ..Position::default() }
    }

    pub fn length(&self) -> Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    pub fn lock(&self) -> Result<Locked<'_>> {
        self.file.lock()?;
        Ok(Locked(self))
    }

    pub fn value(&self, location: Location) -> Result<String> {
        let damaged = || Error::Damaged(format!("{FILE_NAME} at byte {}", location.0));
        self.intact_value(location)?.ok_or_else(damaged)
    }

    pub fn contains(&self, position: Position) -> Result<bool> {
        let frame = self.frame_at(position.start, self.length()?)?;
        Ok(frame.is_some_and(|frame| frame.position == position))
    }

    fn intact_value(&self, Location(offset, extent): Location) -> Result<Option<String>> {
        let bytes = self.bytes(offset, extent.0.into())?;
        Ok(String::from_utf8(bytes).ok().filter(|it| crc32fast::hash(it.as_bytes()) == extent.1))
    }

    fn bytes(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        self.file.read_exact_at(&mut bytes, offset)?;
        Ok(bytes)
    }

    /// None unless a whole frame starts there.
    fn frame_at(&self, start: u64, length: u64) -> Result<Option<Frame>> {
        if start + HEAD_BYTES > length {
            return Ok(None);
        }
        let head = self.bytes(start, HEAD_BYTES)?;
        let word = |at| u32::from_le_bytes(std::array::from_fn(|byte| head[at + byte]));
        let (size, checksum) = (u64::from(word(4)), word(8));
        let mut end = start + HEAD_BYTES + size;
        if head[..4] != MAGIC || end > length {
            return Ok(None);
        }
        let contents = self.bytes(start + HEAD_BYTES, size)?;
        let listed: Vec<(Table, String, Option<Extent>)> = match serde_json::from_slice(&contents) {
            Ok(listed) if crc32fast::hash(&contents) == checksum => listed,
            _ => return Ok(None),
        };
        let mut locate = |extent: Extent| {
            let location = Location(end, extent);
            end += u64::from(extent.0);
            location
        };
        let entries = listed.into_iter().map(|(table, key, it)| (table, key, it.map(&mut locate)));
        let entries = entries.collect();
        Ok((end <= length)
            .then_some(Frame { entries, position: Position { start, checksum, end } }))
    }
}

impl Locked<'_> {
    fn check_signature(&self, folder: &Path) -> Result<()> {
        let (log, ours) = (self.0, signature());
        let start = log.bytes(0, log.length()?.min(64))?;
        if start.starts_with(ours.as_bytes()) {
            return Ok(());
        }
        if ours.as_bytes().starts_with(&start) {
            log.file.write_all_at(ours.as_bytes(), 0)?;
            log.file.sync_all()?;
            // A new file, and a new folder, survive only once the folder above is synced.
            for folder in folder.canonicalize()?.ancestors().take(2) {
                File::open(folder).map_or(Ok(()), |folder| folder.sync_all())?;
            }
            return Ok(());
        }
        let text = String::from_utf8_lossy(&start);
        let format = text.strip_prefix(SIGNATURE).and_then(|it| it.lines().next()?.parse().ok());
        Err(format.map_or(Error::Damaged(format!("{FILE_NAME} has no signature")), Error::Newer))
    }

    /// Hands over each frame after `position`, and cuts off one that a crash left incomplete.
    pub fn replay<E: From<Error>>(
        &self,
        position: Position,
        mut apply: impl FnMut(Frame) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let (mut start, length) = (position.end, self.0.length()?);
        if start == length {
            return Ok(());
        }
        // Their writer may have been killed before it synced, and we are about to rely on them.
        self.0.file.sync_data().map_err(Error::from)?;
        while start < length {
            let Some(frame) = self.whole_frame_at(start, length)? else {
                return Ok(self.cut_torn_frame(start, length)?);
            };
            start = frame.position.end;
            apply(frame)?;
        }
        Ok(())
    }

    /// Only the last frame can have been torn, so only its values are checked here.
    fn whole_frame_at(&self, start: u64, length: u64) -> Result<Option<Frame>> {
        let Some(frame) = self.0.frame_at(start, length)? else { return Ok(None) };
        if frame.position.end == length {
            for location in frame.entries.iter().filter_map(|entry| entry.2) {
                if self.0.intact_value(location)?.is_none() {
                    return Ok(None);
                }
            }
        }
        Ok(Some(frame))
    }

    fn cut_torn_frame(&self, start: u64, length: u64) -> Result<()> {
        const STEP: u64 = 1 << 20;
        for offset in (start + 1..length).step_by(STEP as usize) {
            let bytes = self.0.bytes(offset, (length - offset).min(STEP + MAGIC.len() as u64))?;
            if bytes.windows(MAGIC.len()).any(|window| window == MAGIC) {
                return Err(Error::Damaged(format!("{FILE_NAME} at byte {start}")));
            }
        }
        tracing::warn!(bytes = length - start, "dropping a write that a crash cut short");
        self.0.file.set_len(start)?;
        Ok(self.0.file.sync_all()?)
    }

    pub fn append(&self, writes: &[&Write]) -> Result<Frame> {
        let extent = |it: &String| Extent(it.len() as u32, crc32fast::hash(it.as_bytes()));
        let listed = writes.iter().map(|it| (it.table, &it.key, it.value.as_ref().map(extent)));
        let contents = encode(&listed.collect::<Vec<_>>());
        let Extent(size, checksum) = extent(&contents);
        let head = [MAGIC, size.to_le_bytes(), checksum.to_le_bytes()].concat();
        let values = writes.iter().filter_map(|write| write.value.as_deref()).map(str::as_bytes);

        let (file, start) = (&self.0.file, self.0.length()?);
        let mut end = start;
        let written =
            [&head, contents.as_bytes()].into_iter().chain(values).try_for_each(|bytes| {
                file.write_all_at(bytes, end).map(|()| end += bytes.len() as u64)
            });
        if let Err(error) = written.and_then(|()| file.sync_data()) {
            // Should this fail too, the next replay finds the frame torn or syncs it.
            let _ = file.set_len(start);
            return Err(error.into());
        }
        let frame = self.0.frame_at(start, end)?;
        frame.ok_or_else(|| Error::Damaged(format!("{FILE_NAME} changed while it was written")))
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        let _ = self.0.file.unlock();
    }
}

fn signature() -> String {
    format!("{SIGNATURE}{FORMAT}\n")
}
