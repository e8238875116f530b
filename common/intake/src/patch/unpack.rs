//! Finding the patches in files, folders, archives and mails. Nothing is written anywhere.

use super::diff::Diff;
use super::label::{self, Label, Subject, Version};
use super::lines;
use super::mail::{self, Body, Part};
use crate::{Entry, Error, path, text};
use patchbench_model::{Blob, Patch, limits};
use std::borrow::Cow;
use std::io::{self, Read};

/// Enough for `xz -9`.
const XZ_MEMORY_KIB: u32 = 80 * 1024;
const XZ_READS_JOINED_STREAMS: bool = true;

#[derive(Clone)]
pub struct Found {
    pub patch: Patch,
    pub label: Label,
    /// The file that holds it, through any archives.
    pub origin: String,
    /// Tells the mails that people sent from one another. Git's own output is not among them.
    pub mail: Option<usize>,
    /// How many patches its subject says that the series has.
    pub total: Option<u64>,
    /// The numbers of the patches beside it that are not meant to be applied.
    pub left_out: Vec<u64>,
    /// Sent as a mail of its own, as `git send-email` does.
    pub is_in_text: bool,
    /// Written into a reply's text, so usually a suggestion and not a version.
    pub is_in_reply_text: bool,
}

/// Where some bytes were found.
#[derive(Clone, Default)]
struct Place {
    origin: String,
    /// None for one of several mails, whose patches are named after their subjects.
    name: Option<String>,
    /// Of the nearest folder, archive or mail that has one.
    version: Option<Version>,
    subject: Subject,
    mail: Option<usize>,
    depth: usize,
    /// The lines of `origin` before these bytes, unless they were decoded.
    lines_before: Option<usize>,
}

impl Place {
    fn enter(&self, member: &str) -> Self {
        let member = path::tidy(member);
        let (folders, name) = member.rsplit_once('/').unwrap_or(("", &member));
        let around = folders.rsplit('/').chain(self.name.as_deref());
        let version = around.filter_map(|name| Label::of_name(name, None).version).next();
        Self {
            origin: format!("{}/{}", self.origin.trim_end_matches('/'), text::one_line(&member)),
            name: Some(name.to_owned()),
            version: version.or(self.subject.label.version.clone()).or(self.version.clone()),
            subject: Subject::default(),
            mail: self.mail,
            depth: self.depth + 1,
            lines_before: Some(0),
        }
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).in_file(&self.origin)
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        self.error(format!("it cannot be unpacked ({cause}); download it again"))
    }
}

/// Keeps count against the limits over all of one variant's inputs.
#[derive(Default)]
pub struct Unpacker {
    bytes: usize,
    files: usize,
    found: Vec<Found>,
    /// Matters only where the mail holds nothing better.
    error_in_reply: Option<Error>,
}

#[derive(Clone, Copy, PartialEq)]
enum PartKind {
    WholeMail,
    /// One part of a multipart body.
    Inner,
}

impl Unpacker {
    pub fn unpack(&mut self, input: &str, entry: &Entry) -> Result<Vec<Found>, Error> {
        let tidy = path::tidy(input);
        let mut names = tidy.rsplit('/');
        let place = Place {
            origin: input.to_owned(),
            name: names.next().map(str::to_owned),
            version: names.next().and_then(label::version),
            lines_before: Some(0),
            ..Place::default()
        };
        match entry {
            Entry::File(bytes) => {
                text::check_size(input, bytes, limits::UPLOAD_BYTES)?;
                self.count(&place, 1, 0)?;
                self.file(&place, bytes)?;
            }
            Entry::Folder(files) => {
                for (name, content) in files.iter().filter(|(name, _)| !is_litter(name)) {
                    self.count(&place, 1, content.0.len())?;
                    self.file(&Place { depth: 0, ..place.enter(name) }, &content.0)?;
                }
            }
        }
        match self.error_in_reply.take() {
            Some(error) if self.found.is_empty() => Err(error),
            _ => Ok(std::mem::take(&mut self.found)),
        }
    }

    fn count(&mut self, place: &Place, files: usize, bytes: usize) -> Result<(), Error> {
        (self.files, self.bytes) = (self.files + files, self.bytes + bytes);
        let excess = if self.files > limits::ARCHIVE_FILES {
            format!("holds more than the limit of {} files and mails", limits::ARCHIVE_FILES)
        } else if self.bytes > limits::UNPACKED_BYTES {
            format!("unpacks to more than the limit of {}", limits::size(limits::UNPACKED_BYTES))
        } else if place.depth > limits::NESTING {
            format!("is nested deeper than the limit of {} archives and mails", limits::NESTING)
        } else {
            return Ok(());
        };
        Err(place.error(format!("it {excess}; give only the patches")))
    }

    fn inflate(&mut self, place: &Place, reader: impl Read) -> Result<Vec<u8>, Error> {
        let room = limits::UNPACKED_BYTES.saturating_sub(self.bytes) as u64;
        let mut bytes = Vec::new();
        reader.take(room + 1).read_to_end(&mut bytes).map_err(|error| place.damaged(error))?;
        self.count(place, 0, bytes.len())?;
        Ok(bytes)
    }

    fn file(&mut self, place: &Place, bytes: &[u8]) -> Result<(), Error> {
        self.count(place, 0, 0)?;
        let (decoder, extension): (Box<dyn Read>, _) = match bytes {
            [0x1f, 0x8b, ..] => (Box::new(flate2::read::MultiGzDecoder::new(bytes)), ".gz"),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
                (Box::new(bzip2::read::MultiBzDecoder::new(bytes)), ".bz2")
            }
            [0xfd, b'7', b'z', b'X', b'Z', ..] => (
                Box::new(lzma_rust2::XzReader::new_mem_limit(
                    bytes,
                    XZ_READS_JOINED_STREAMS,
                    XZ_MEMORY_KIB,
                )),
                ".xz",
            ),
            [b'P', b'K', 3, 4, ..] => return self.zip(place, bytes),
            _ if bytes.get(257..262) == Some(b"ustar") => return self.tar(place, bytes),
            _ => return self.text(place, bytes),
        };
        let inflated = self.inflate(place, decoder)?;
        let name = place.name.as_ref().map(|name| name.trim_end_matches(extension).to_owned());
        self.file(&Place { name, depth: place.depth + 1, ..place.clone() }, &inflated)
    }

    fn tar(&mut self, place: &Place, bytes: &[u8]) -> Result<(), Error> {
        let mut members = Vec::new();
        let mut archive = tar::Archive::new(bytes);
        for entry in archive.entries().map_err(|error| place.damaged(error))? {
            let entry = entry.map_err(|error| place.damaged(error))?;
            self.count(place, 1, 0)?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let kind = entry.header().entry_type();
            if kind.is_file() && !is_litter(&name) {
                let content = bytes.get(entry.raw_file_position() as usize..);
                let content = content.and_then(|rest| rest.get(..entry.size() as usize));
                members.push((name, content.ok_or_else(|| place.damaged("it is cut short"))?));
            } else if !kind.is_file() && !kind.is_dir() {
                refuse_link(&place.enter(&name))?;
            }
        }
        if !bytes.ends_with(&[0; 512]) {
            return Err(place.damaged("it is cut short"));
        }
        members.sort();
        members.iter().try_for_each(|(name, content)| self.file(&place.enter(name), content))
    }

    fn zip(&mut self, place: &Place, bytes: &[u8]) -> Result<(), Error> {
        let mut archive =
            zip::ZipArchive::new(io::Cursor::new(bytes)).map_err(|error| place.damaged(error))?;
        self.count(place, archive.len(), 0)?;
        let mut members = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(|error| place.damaged(error))?;
            let name = entry.name().map_err(|error| place.damaged(error))?.into_owned();
            if entry.is_symlink() {
                refuse_link(&place.enter(&name))?;
            } else if entry.is_file() && !is_litter(&name) {
                members.push((name, self.inflate(place, entry)?));
            }
        }
        members.sort();
        members.iter().try_for_each(|(name, content)| self.file(&place.enter(name), content))
    }

    fn text(&mut self, place: &Place, bytes: &[u8]) -> Result<(), Error> {
        // Any other diff keeps its bytes, which must match its files in whatever encoding.
        let unicode = text::unicode(bytes).and_then(Result::ok);
        let bytes = with_line_feeds(unicode.as_ref().map_or(bytes, |text| text.as_bytes()));
        let (blank, bytes) = bytes.split_at(bytes.len() - bytes.trim_ascii_start().len());
        // A mailbox escapes the first line of a patch that is attached as plain text.
        let bytes =
            bytes.strip_prefix(b">").filter(|rest| rest.starts_with(b"From ")).unwrap_or(bytes);
        let mut place = place.clone();
        place.lines_before = place.lines_before.map(|n| n + text::line_at(blank, blank.len()) - 1);
        if !mail::is_mail(bytes) {
            return self.diff(&place, bytes);
        }
        let is_mailbox = mail::split(bytes).nth(1).is_some();
        if is_mailbox {
            let label = Label::of_name(&place.name.take().unwrap_or_default(), None);
            place.version = label.version.or(place.version);
        }
        for mail in mail::split(bytes) {
            self.count(&place, usize::from(is_mailbox), 0)?;
            let was_sent = is_mailbox && !mail::is_from_git(mail);
            let id = place.mail.or(was_sent.then_some(self.files));
            self.part(&Place { mail: id, ..place.clone() }, mail, PartKind::WholeMail)?;
            place.lines_before = place.lines_before.map(|before| before + lines(mail).count());
        }
        Ok(())
    }

    fn part(&mut self, place: &Place, raw: &[u8], kind: PartKind) -> Result<(), Error> {
        let is_mail = kind == PartKind::WholeMail;
        let part = Part::parse(raw, limits::ARCHIVE_FILES).map_err(|why| place.error(why))?;
        let mut place = place.clone();
        if let Some(subject) = part.subject.filter(|_| is_mail) {
            place.subject = Subject::parse(&subject);
        }
        let (bytes, lines_before) = match part.body {
            Body::Markup => return Ok(()),
            Body::Parts(parts) => return self.parts(place, &parts),
            Body::Verbatim(bytes, headers) => {
                (bytes.into(), place.lines_before.map(|n| n + headers))
            }
            Body::Decoded(bytes) => {
                self.count(&place, 0, bytes.len())?;
                (Cow::Owned(bytes), None)
            }
        };
        match part.file_name {
            Some(name) if is_litter(&name) => Ok(()),
            Some(name) => self.file(&place.enter(&name), &bytes),
            None if is_mail => {
                self.diff(&Place { lines_before, ..place }, &with_line_feeds(&bytes))
            }
            None => self.file(&Place { depth: place.depth + 1, ..place }, &bytes),
        }
    }

    fn parts(&mut self, place: Place, parts: &[&[u8]]) -> Result<(), Error> {
        let mail = place.mail.or(Some(self.files));
        let version = place.name.as_ref().and_then(|name| Label::of_name(name, None).version);
        let version = version.or(place.version.clone());
        let place = Place {
            name: None,
            version,
            mail,
            depth: place.depth + 1,
            lines_before: None,
            ..place
        };
        self.count(&place, parts.len(), 0)?;
        let first = self.found.len();
        parts.iter().try_for_each(|part| self.part(&place, part, PartKind::Inner))?;
        // Beside attached patches, a diff in the text only talks about them.
        let mut found = self.found.split_off(first);
        if found.iter().any(|found| found.origin != place.origin) {
            found.retain(|found| found.origin != place.origin);
        }
        self.found.extend(found);
        Ok(())
    }

    fn diff(&mut self, place: &Place, text: &[u8]) -> Result<(), Error> {
        let Subject { title, label, total, is_reply } = &place.subject;
        let name = place.name.as_deref().filter(|name| !has_extension(name, &["eml", "mbox"]));
        let named = place.name.as_ref().map(|name| Label::of_name(name, title.as_deref()));
        let mut label = match name {
            Some(_) => named.unwrap_or_default().or(label),
            None => label.clone().or(&named.unwrap_or_default()),
        };
        label.version = label.version.or(place.version.clone());
        let is_in_reply_text = *is_reply && name.is_none();
        let diff = match Diff::parse(text) {
            _ if label.stem == "cover-letter" || place.subject.label.is_cover_letter() => {
                return Ok(());
            }
            Ok(diff) => diff,
            // People quote scraps of diffs in their mails.
            Err(_) if name.is_none() && !lines(text).any(starts_file) => return Ok(()),
            Err(error) => {
                let line = error.line.zip(place.lines_before).map(|(line, before)| line + before);
                let error = Error { line, ..place.error(error.message) };
                if !is_in_reply_text {
                    return Err(error);
                }
                self.error_in_reply.get_or_insert(error);
                return Ok(());
            }
        };
        if diff.files.is_empty() {
            return if label.is_cover_letter() { Ok(()) } else { refuse_empty(place, text) };
        }
        let is_in_text = name.is_none() && place.mail.is_some();
        let name = name.map_or_else(|| label.file_name(), path::file_name);
        let patch = Patch { name, subject: title.clone(), content: Blob(diff.bare()) };
        let origin = place.origin.clone();
        self.found.push(Found {
            patch,
            label,
            origin,
            mail: place.mail,
            total: *total,
            left_out: Vec::new(),
            is_in_text,
            is_in_reply_text,
        });
        Ok(())
    }
}

fn starts_file(line: &[u8]) -> bool {
    line.starts_with(b"diff ") || line.starts_with(b"+++ ") || line.starts_with(b"*** ")
}

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    name.rsplit_once('.').is_some_and(|(_, last)| extensions.contains(&&*last.to_lowercase()))
}

/// Files that often hold diffs, but never ones to apply.
fn is_litter(name: &str) -> bool {
    let is_hidden = |part: &str| part.starts_with('.') && !matches!(part, "." | "..");
    name.split('/').any(|part| is_hidden(part) || part == "__MACOSX")
        || name.ends_with('~')
        || has_extension(name, &["orig", "rej", "bak", "diffs"])
}

fn is_named_as_patch(place: &Place) -> bool {
    place.name.as_ref().is_some_and(|name| {
        has_extension(name, &["patch", "diff"]) || name.contains(".patch.") && !is_signature(name)
    })
}

fn is_signature(name: &str) -> bool {
    has_extension(name, &["asc", "sig", "md5", "sha256"])
}

/// Skipping what is meant as a patch would measure a part of the series as the whole.
fn refuse_empty(place: &Place, text: &[u8]) -> Result<(), Error> {
    let is_archive = |name: &String| has_extension(name, &["zst", "7z", "rar", "lz4"]);
    if place.mail.is_none() && place.name.as_ref().is_some_and(is_archive) {
        return Err(
            place.error("this kind of archive is not read; use gzip, bzip2, xz, tar or zip")
        );
    }
    if !is_named_as_patch(place) {
        return Ok(());
    }
    Err(place.error(if text.starts_with(b"<") {
        "this is a web page and not a patch; download the attachment itself"
    } else if lines(text).any(|line| line.starts_with(b"> @@ ") || line.starts_with(b"> +++ ")) {
        "the diff in it is quoted with `>`, as in a reply; get the original as an attachment"
    } else {
        "there is no unified or context diff in it; make one with `git format-patch` or `git diff`"
    }))
}

fn refuse_link(place: &Place) -> Result<(), Error> {
    if is_named_as_patch(place) {
        return Err(place.error("it is a link, and links are not followed; pack the file itself"));
    }
    Ok(())
}

/// Undoes a change of all line endings. A diff of files with CRLF keeps its own: there, the lines
/// that the diff program wrote still end with LF alone.
fn with_line_feeds(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\n') && text.contains(&b'\r') {
        return text.iter().map(|byte| if *byte == b'\r' { b'\n' } else { *byte }).collect();
    }
    let header = lines(text).find(|line| starts_file(line));
    let is_converted = |line: &[u8]| line.ends_with(b"\r\n");
    let ending: &[u8] = match header {
        Some(line) if line.ends_with(b"\r\r\n") => b"\r\r\n",
        Some(line) if is_converted(line) => b"\r\n",
        _ => return text.into(),
    };
    let mut plain = Vec::with_capacity(text.len());
    for line in lines(text) {
        match line.strip_suffix(ending).or(line.strip_suffix(b"\r\n")) {
            Some(line) => plain.extend(line.iter().chain(b"\n")),
            None => plain.extend(line),
        }
    }
    plain.into()
}
