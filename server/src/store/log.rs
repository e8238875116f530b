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
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Seek, SeekFrom, Write as _};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub const FILE_NAME: &str = "records.log";
const SIGNATURE: &str = "patchbench records ";
/// Not valid UTF-8, so that no value can pass for the start of a frame.
const MAGIC: [u8; 4] = *b"\xffpb\xfe";
const HEAD_BYTES: u64 = 12;
/// How much of a long stretch is read at a time.
const STEP: u64 = 1 << 20;

pub struct Log {
    pub(super) file: File,
    pub(super) path: PathBuf,
    /// Tells this file from the one that a compaction puts in its place.
    pub inode: u64,
}

/// Where a value lies.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Location(u64, Extent);

/// A value's length and checksum.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Extent(u32, u32);

impl Extent {
    fn of(value: &str) -> Self {
        Self(value.len() as u32, crc32fast::hash(value.as_bytes()))
    }
}

impl Location {
    pub fn extent(self) -> Extent {
        self.1
    }

    pub fn bytes(self) -> usize {
        self.1.0 as usize
    }
}

/// All of a frame that comes before its values.
pub fn frame_head<'a>(rows: impl Iterator<Item = (Table, &'a str, Option<Extent>)>) -> Vec<u8> {
    let contents = encode(&rows.collect::<Vec<_>>());
    let Extent(size, checksum) = Extent::of(&contents);
    [&MAGIC, &size.to_le_bytes(), &checksum.to_le_bytes(), contents.as_bytes()].concat()
}

/// A frame whose checksums are ready, so that nobody waits for them.
pub struct Prepared<'a> {
    head: Vec<u8>,
    writes: Vec<&'a Write>,
}

impl<'a> Prepared<'a> {
    /// None where there is nothing to write.
    pub fn new(writes: Vec<&'a Write>) -> Option<Self> {
        let rows =
            writes.iter().map(|it| (it.table, &*it.key, it.value.as_deref().map(Extent::of)));
        (!writes.is_empty()).then_some(frame_head(rows)).map(|head| Self { head, writes })
    }
}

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
        let path = folder.join(FILE_NAME);
        let file = file.open(&path)?;
        let log = Self { inode: file.metadata()?.ino(), file, path };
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

    /// Whether a compaction has put another file in its place.
    pub fn is_replaced(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|now| now.ino() != self.inode)
    }

    pub fn has_first_format(&self) -> Result<bool> {
        let first = signature_of(1);
        Ok(self.bytes(0, first.len() as u64)? == first.as_bytes())
    }

    pub fn lock(&self) -> Result<Locked<'_>> {
        self.file.lock()?;
        Ok(Locked(self))
    }

    pub fn value(&self, location: Location) -> Result<String> {
        self.intact_value(location)?.ok_or_else(|| damaged_at(location.0))
    }

    /// Checks the value on its way, without holding all of it.
    pub fn copy_value(&self, location: Location, to: &mut impl io::Write) -> Result<()> {
        let Location(start, Extent(length, expected)) = location;
        let mut checksum = crc32fast::Hasher::new();
        self.in_pieces(start..start + u64::from(length), |piece| {
            checksum.update(piece);
            to.write_all(piece)
        })?;
        (checksum.finalize() == expected).then_some(()).ok_or_else(|| damaged_at(start))
    }

    pub fn in_pieces(
        &self,
        span: std::ops::Range<u64>,
        mut visit: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<()> {
        for offset in span.clone().step_by(STEP as usize) {
            visit(&self.bytes(offset, (span.end - offset).min(STEP))?)?;
        }
        Ok(())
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
        if (1..=FORMAT).any(|format| start.starts_with(signature_of(format).as_bytes())) {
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

    /// An earlier release would take a frame with a new table for a torn one. This makes it refuse the log.
    pub fn raise_format(&self) -> Result<()> {
        self.0.file.write_all_at(signature().as_bytes(), 0)?;
        Ok(self.0.file.sync_data()?)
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
        for offset in (start + 1..length).step_by(STEP as usize) {
            let bytes = self.0.bytes(offset, (length - offset).min(STEP + MAGIC.len() as u64))?;
            if bytes.windows(MAGIC.len()).any(|window| window == MAGIC) {
                return Err(damaged_at(start));
            }
        }
        tracing::warn!(bytes = length - start, "dropping a write that a crash cut short");
        self.0.file.set_len(start)?;
        Ok(self.0.file.sync_all()?)
    }

    pub fn append(&self, Prepared { head, writes }: &Prepared) -> Result<Frame> {
        let values = writes.iter().filter_map(|write| write.value.as_deref()).map(str::as_bytes);

        let (mut file, start) = (&self.0.file, self.0.length()?);
        let written = file.seek(SeekFrom::Start(start)).and_then(|_| {
            // Most values are tiny, and a large one passes the buffer by.
            let mut buffer = BufWriter::new(file);
            [&head[..]].into_iter().chain(values).try_for_each(|bytes| buffer.write_all(bytes))?;
            buffer.flush()
        });
        if let Err(error) = written.and_then(|()| file.sync_data()) {
            // Should this fail too, the next replay finds the frame torn or syncs it.
            let _ = file.set_len(start);
            return Err(error.into());
        }
        let frame = self.0.frame_at(start, self.0.length()?)?;
        frame.ok_or_else(|| Error::Damaged(format!("{FILE_NAME} changed while it was written")))
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        let _ = self.0.file.unlock();
    }
}

pub fn signature() -> String {
    signature_of(FORMAT)
}

fn signature_of(format: u32) -> String {
    format!("{SIGNATURE}{format}\n")
}

fn damaged_at(offset: u64) -> Error {
    Error::Damaged(format!("{FILE_NAME} at byte {offset}"))
}
