//! SQL and pgbench scripts. Their data stays as it is, and each repair of their code is noted.

mod outline;
mod references;
mod repair;

pub use references::{Reference, ReferenceKind};

use crate::{Error, text};
use outline::Outline;
use patchbench_model::{Blob, limits};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    Utf8,
    /// The script sets another `client_encoding`, so PostgreSQL must get its bytes as they are.
    Declared,
}

pub struct Script {
    name: String,
    /// With a declared encoding, each character stands for one byte.
    text: String,
    pub encoding: Encoding,
    pub notes: Vec<String>,
}

impl Script {
    /// A script that another includes starts in that one's encoding.
    pub fn read(name: &str, bytes: &[u8], inherited: Encoding) -> Result<Self, Error> {
        text::check_size(name, bytes, limits::SCRIPT_BYTES)?;
        let mut script =
            Self { name: name.into(), text: String::new(), encoding: inherited, notes: Vec::new() };
        script.decode(bytes).and_then(|()| script.repair()).map_err(|error| error.in_file(name))?;
        Ok(script)
    }

    pub fn into_blob(self) -> Blob {
        Blob(match self.encoding {
            Encoding::Utf8 => self.text.into(),
            Encoding::Declared => self.text.chars().map(|byte| byte as u8).collect(),
        })
    }

    fn decode(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let marked = text::unicode(bytes).transpose()?;
        let bytes = marked.as_ref().map_or(bytes, |text| text.as_bytes());
        if bytes.contains(&0) {
            return Err(Error::new("this is not a text file; save it as UTF-8 text"));
        }
        self.text = one_character_per_byte(bytes);
        match Outline::of(&self.text).other_encoding {
            Some(other) if marked.is_some() && !bytes.is_ascii() => {
                return Err(Error::new(format!(
                    "the file is saved as Unicode but sets client_encoding to {other}; \
                     set it to UTF8, or save the file as {other}"
                )));
            }
            Some(_) => self.encoding = Encoding::Declared,
            None => {}
        }
        if self.encoding == Encoding::Utf8 {
            self.text = text::eight_bit(bytes)?.into_owned();
            if let Err(error) = str::from_utf8(bytes) {
                self.note_windows_1252(text::line_at(bytes, error.valid_up_to()))?;
            }
        }
        // DOS tools end a file with Ctrl-Z, and a file without any LF ends its lines with CR.
        self.text.truncate(self.text.trim_end_matches('\u{1a}').len());
        if !self.text.contains('\n') {
            self.text = self.text.replace('\r', "\n");
        }
        Ok(())
    }

    fn note_windows_1252(&mut self, line: usize) -> Result<(), Error> {
        const FIX: &str = "save the file as UTF-8, or start it with its encoding, as in \
                           SET client_encoding = 'KOI8R';";
        // Western words have few accented letters in a row, and those of other alphabets only such.
        let is_other_alphabet = |line: &str| {
            let mut runs = line.split(|c: char| c.is_ascii() || !c.is_alphabetic());
            runs.any(|run| run.chars().count() > 2)
        };
        if let Some(index) = self.text.lines().position(is_other_alphabet) {
            let message = format!("this line is not UTF-8, and nothing says what it is; {FIX}");
            return Err(Error::new(message).at_line(index + 1));
        }
        self.note(
            line,
            &format!("this is not UTF-8 and was read as Windows-1252; if it is not, {FIX}"),
        );
        Ok(())
    }

    pub fn note(&mut self, line: usize, message: &str) {
        self.notes.push(format!("{}:{line}: {message}", self.name));
    }

    pub fn line_at(&self, offset: usize) -> usize {
        text::line_at(self.text.as_bytes(), offset)
    }

    /// The ranges are in order and do not overlap.
    pub fn replace(&mut self, edits: Vec<(Range<usize>, String)>) {
        let (mut edited, mut done) = (String::new(), 0);
        for (range, text) in edits {
            edited += &self.text[done..range.start];
            edited += &match self.encoding {
                Encoding::Utf8 => text,
                Encoding::Declared => one_character_per_byte(text.as_bytes()),
            };
            done = range.end;
        }
        self.text = edited + &self.text[done..];
    }
}

fn one_character_per_byte(bytes: &[u8]) -> String {
    encoding_rs::mem::decode_latin1(bytes).into_owned()
}
