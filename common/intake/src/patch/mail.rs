//! Mailboxes and MIME. Bodies keep their bytes, since a diff must match its files in any encoding.

use super::lines;
use mail_parser::decoders::{base64::base64_decode, quoted_printable::quoted_printable_decode};
use mail_parser::{MessageParser, MimeHeaders};
use std::borrow::Cow;

/// Headers past this size are not read, which bounds the memory that they take.
const HEADER_BYTES: usize = 64 * 1024;
/// The date on the first line of everything that `git format-patch` writes.
const GIT_DATE: &[u8] = b"Mon Sep 17 00:00:00 2001";

fn header_name(line: &[u8]) -> Option<&[u8]> {
    let length = line.iter().position(|byte| !byte.is_ascii_alphanumeric() && *byte != b'-')?;
    (length > 0 && line[length] == b':').then(|| &line[..length])
}

fn is_blank(line: &[u8]) -> bool {
    line == b"\n" || line == b"\r\n"
}

fn starts_mail(text: &[u8]) -> bool {
    text.starts_with(b"From ") && lines(text).nth(1).and_then(header_name).is_some()
}

pub fn is_mail(text: &[u8]) -> bool {
    let mut names = lines(text).take_while(|line| !is_blank(line)).map(header_name);
    let is_telling = |name: &[u8]| {
        [&b"subject"[..], b"content-type"].iter().any(|known| name.eq_ignore_ascii_case(known))
    };
    starts_mail(text) || (header_name(text).is_some() && names.any(|n| n.is_some_and(is_telling)))
}

pub fn is_from_git(mail: &[u8]) -> bool {
    lines(mail).next().is_some_and(|line| line.trim_ascii_end().ends_with(GIT_DATE))
}

/// The mails of a mailbox, or the only one.
pub fn split(mut mailbox: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let mut end = lines(mailbox).next()?.len().max(end_of_parts(mailbox).unwrap_or(0));
        while end < mailbox.len() && !starts_mail(&mailbox[end..]) {
            end += lines(&mailbox[end..]).next()?.len();
        }
        mailbox.split_off(..end)
    })
}

/// The headers, the number of lines before the body, and the body.
fn split_headers(raw: &[u8]) -> (Vec<u8>, usize, &[u8]) {
    // A diff may follow a bare subject with no empty line between them.
    let ends_headers =
        |line: &[u8]| is_blank(line) || line.starts_with(b"diff ") || line.starts_with(b"--- ");
    let start = lines(raw).next().filter(|_| starts_mail(raw)).map_or(0, <[u8]>::len);
    let headers =
        lines(&raw[start..]).take_while(|line| !ends_headers(line) && !line.starts_with(b"From "));
    let end = start + headers.map(<[u8]>::len).sum::<usize>();
    let blank = lines(&raw[end..]).next().filter(|line| is_blank(line));
    let (before, body) = raw.split_at(end + blank.map_or(0, <[u8]>::len));
    ([&raw[start..end.min(start + HEADER_BYTES)], b"\n"].concat(), lines(before).count(), body)
}

/// Where a mail with parts ends at the earliest. An attached patch starts as a mail does.
fn end_of_parts(mail: &[u8]) -> Option<usize> {
    let (headers, _, _) = split_headers(mail);
    let headers = MessageParser::new().parse_headers(&headers).filter(|h| !h.parts.is_empty())?;
    let closing = format!("--{}--", headers.content_type()?.attribute("boundary")?);
    let before = lines(mail).take_while(|line| line.trim_ascii_end() != closing.as_bytes());
    Some(before.map(<[u8]>::len).sum())
}

/// A mail, or one part of it.
pub struct Part<'a> {
    pub subject: Option<String>,
    pub file_name: Option<String>,
    pub body: Body<'a>,
}

pub enum Body<'a> {
    /// As it stands in the mail, after this many lines of headers.
    Verbatim(&'a [u8], usize),
    Decoded(Vec<u8>),
    Parts(Vec<&'a [u8]>),
    /// HTML, which repeats the text with its spacing lost.
    Markup,
}

impl<'a> Part<'a> {
    pub fn parse(raw: &'a [u8], most_parts: usize) -> Result<Self, &'static str> {
        let (headers, count, body) = split_headers(raw);
        let headers = MessageParser::new().parse_headers(&headers);
        let verbatim = Body::Verbatim(body, count);
        let Some(headers) = headers.filter(|headers| !headers.parts.is_empty()) else {
            return Ok(Self { subject: None, file_name: None, body: verbatim });
        };

        let attribute = |name| headers.content_type().and_then(|kind| kind.attribute(name));
        let says = |name, word| attribute(name).is_some_and(|v| v.eq_ignore_ascii_case(word));
        let encoding = headers.content_transfer_encoding().unwrap_or("").trim().to_lowercase();
        let decoded = match encoding.as_str() {
            "base64" => base64_decode(body).map(Cow::Owned),
            "quoted-printable" => quoted_printable_decode(body).map(Cow::Owned),
            _ => Some(Cow::Borrowed(body)),
        };
        let body = match (attribute("boundary"), decoded) {
            (Some(boundary), _) => Body::Parts(parts(body, boundary, most_parts)?),
            _ if headers.is_content_type("text", "html") => Body::Markup,
            (_, None) => return Err("a part of the mail is damaged; save the mail again"),
            (_, Some(text)) if says("format", "flowed") => {
                Body::Decoded(unflow(&text, if says("delsp", "yes") { b" " } else { b"" }))
            }
            (_, Some(Cow::Owned(bytes))) => Body::Decoded(bytes),
            (_, Some(Cow::Borrowed(_))) => verbatim,
        };
        let subject = headers.subject().map(str::to_owned);
        Ok(Self { subject, file_name: headers.attachment_name().map(str::to_owned), body })
    }
}

/// Stops one past `most`, which is enough for the caller to refuse the mail.
fn parts<'a>(body: &'a [u8], boundary: &str, most: usize) -> Result<Vec<&'a [u8]>, &'static str> {
    let (mut parts, mut start, mut at) = (Vec::new(), None, 0);
    for line in lines(body) {
        let rest = line.strip_prefix(b"--").and_then(|l| l.strip_prefix(boundary.as_bytes()));
        if let Some(rest @ (b"" | b"--")) = rest.map(<[u8]>::trim_ascii_end) {
            if let Some(start) = start {
                // The line break before a boundary belongs to the boundary.
                let part: &[u8] = &body[start..at];
                parts.push(part.strip_suffix(b"\r\n").or(part.strip_suffix(b"\n")).unwrap_or(part));
            }
            if rest == b"--" || parts.len() > most {
                return Ok(parts);
            }
            start = Some(at + line.len());
        }
        at += line.len();
    }
    Err("the mail is cut short; download or save it again")
}

/// Undoes `format=flowed` (RFC 3676), which adds a space before lines and breaks them after one.
fn unflow(text: &[u8], added_at_break: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    for line in lines(text) {
        let line = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
        let line = line.strip_prefix(b" ").unwrap_or(line);
        if line.ends_with(b" ") && line != b"-- " && line != b" " {
            plain.extend(line.strip_suffix(added_at_break).unwrap_or(line));
        } else {
            plain.extend(line);
            plain.push(b'\n');
        }
    }
    plain
}
