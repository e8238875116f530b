//! Reads a result file or a journal.

use super::{FIRST_FORMAT, FORMAT, ResultError, RunResult};
use crate::features::Features;
use serde::Deserialize;
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// How much of an owned file is read before that much memory is given back.
const FREED_BYTES: usize = 8 << 20;

impl RunResult {
    /// Reads a result file or a journal. A last line that a kill cut short is left out.
    pub fn parse(bytes: &[u8]) -> Result<Self, ResultError> {
        let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
        let head = Head::of(bytes)?;
        let (object, journal) = bytes.split_at(head.bytes);
        head.complete(serde_json::from_slice(object), journal)
    }

    /// As [`Self::parse`], but slower, and the file's memory is freed as the result takes its own.
    pub fn parse_owned(mut file: Vec<u8>) -> Result<Self, ResultError> {
        if file.starts_with(BYTE_ORDER_MARK) {
            file.drain(..BYTE_ORDER_MARK.len());
        }
        let head = Head::of(&file)?;
        let mut file = Shrinking(file.into());
        let object = serde_json::from_reader(BufReader::new((&mut file).take(head.bytes as u64)));
        head.complete(object, BufReader::new(file))
    }
}

/// What is known of a file's first object before it is parsed.
struct Head {
    format: u64,
    bytes: usize,
}

impl Head {
    fn of(file: &[u8]) -> Result<Self, ResultError> {
        #[derive(Deserialize)]
        struct Version {
            patchbench_result: u64,
        }
        let mut stream = serde_json::Deserializer::from_slice(file).into_iter::<Version>();
        let format = match stream.next().ok_or(ResultError::NotAResult)? {
            Ok(Version { patchbench_result: found }) if found > FORMAT.into() => {
                return Err(ResultError::Newer(found));
            }
            Ok(version) => version.patchbench_result,
            Err(error) if error.is_eof() => return Err(ResultError::Damaged(error.to_string())),
            Err(_) => return Err(ResultError::NotAResult),
        };
        let head = Self { format, bytes: stream.byte_offset() };
        head.require_known(&file[..head.bytes], Features::in_result)?;
        Ok(head)
    }

    /// Applies the journal's events to the parsed object.
    fn complete(
        &self,
        object: serde_json::Result<RunResult>,
        mut journal: impl BufRead,
    ) -> Result<RunResult, ResultError> {
        let mut result = object.map_err(|error| self.damaged(error))?;
        loop {
            let mut line = Vec::new();
            journal.read_until(b'\n', &mut line).expect("the file is in memory");
            let is_last = !line.ends_with(b"\n");
            if !line.trim_ascii().is_empty() {
                self.require_known(&line, Features::in_events)?;
                match serde_json::from_slice(&line) {
                    Ok(event) => result.apply(event),
                    Err(_) if is_last => {}
                    Err(error) => return Err(self.damaged(error)),
                }
            }
            if is_last {
                return result.validate().map(|()| result);
            }
        }
    }

    /// In the first format, a key that is not known is someone's annotation.
    fn require_known(
        &self,
        json: &[u8],
        features_in: fn(&[u8]) -> Features,
    ) -> Result<(), ResultError> {
        let unknown = (self.format > FIRST_FORMAT.into()).then(|| features_in(json).unknown());
        unknown.filter(|it| !it.is_empty()).map(ResultError::UnknownFeatures).map_or(Ok(()), Err)
    }

    /// A later release may also have changed a value that no feature describes.
    fn damaged(&self, error: serde_json::Error) -> ResultError {
        ResultError::Damaged(match self.format > FIRST_FORMAT.into() {
            true => format!("{error}; if a later patchbench wrote it, upgrade"),
            false => error.to_string(),
        })
    }
}

struct Shrinking(VecDeque<u8>);

impl Read for Shrinking {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.capacity() - self.0.len() > FREED_BYTES {
            self.0.shrink_to_fit();
        }
        self.0.read(buffer)
    }
}
