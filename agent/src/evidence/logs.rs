//! Counts of the log lines that an instrumented patch writes.

use crate::os::fault::bad_input;
use anyhow::Result;
use regex_lite::Regex;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;

pub struct Patterns(Vec<Regex>);

impl Patterns {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let compile = |pattern: &String| {
            Regex::new(pattern).map_err(|error| bad_input(format!("the log pattern `{pattern}` is no regular expression: {error}; put \\ before a literal bracket")))
        };
        Ok(Self(patterns.iter().map(compile).collect::<Result<_>>()?))
    }

    /// Each pattern's matching lines from `offset` on. A log of any size takes little memory.
    pub fn count(&self, log: &File, offset: u64) -> BTreeMap<String, u64> {
        const LONGEST_LINE: u64 = 1 << 20;
        let mut counts = vec![0; self.0.len()];
        let length = log.metadata().map_or(0, |metadata| metadata.len());
        let (mut lines, mut line) =
            (BufReader::new(At(log, offset).take(length.saturating_sub(offset))), Vec::new());
        while !self.0.is_empty()
            && lines
                .by_ref()
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut line)
                .is_ok_and(|read| read > 0)
        {
            let text = String::from_utf8_lossy(&line);
            self.0.iter().zip(&mut counts).for_each(|(pattern, count)| {
                *count += u64::from(pattern.is_match(text.trim_end()))
            });
            line.clear();
        }
        self.0.iter().map(Regex::to_string).zip(counts).collect()
    }
}

/// Reads without moving the file's position, which the server that writes it shares.
struct At<'a>(&'a File, u64);

impl Read for At<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read_at(buffer, self.1)?;
        self.1 += read as u64;
        Ok(read)
    }
}
