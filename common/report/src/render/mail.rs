//! A message that `git send-email` or a mail client sends as it is.

use super::ascii::WIDTH;
use super::{Reader, one_line, text};
use crate::letter::Attachment;
use crate::report::Report;
use base64::{Engine, prelude::BASE64_STANDARD};
use patchbench_model::blob::sha256;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

const SUBJECT: &str = "Subject:";
/// Encodes to 48 characters, so that a header's first line keeps within the width.
const ENCODED_BYTES: usize = 36;
const NOT_IN_LINKS: &AsciiSet = &CONTROLS.add(b' ').add(b'<').add(b'>').add(b'"');
/// Without format=flowed, no client joins or rewraps the tables' lines.
const TEXT_HEADERS: &str =
    "Content-Type: text/plain; charset=us-ascii\nContent-Transfer-Encoding: 7bit\n";

pub(crate) fn render(report: &Report) -> String {
    let options = &report.options;
    let mut mail = subject(&one_line(&topic(report)));
    if let Some(id) = &options.in_reply_to {
        mail += &format!("In-Reply-To: {id}\nReferences: {id}\n");
    }
    mail += "MIME-Version: 1.0\n";
    let body = body(report);
    if report.letter.attachments.is_empty() {
        return format!("{mail}{TEXT_HEADERS}\n{body}");
    }
    // A text cannot hold its own hash, so no name or log in it can end the part.
    let boundary = format!("patchbench-{:.20}", sha256(body.as_bytes()));
    mail += &format!("Content-Type: multipart/mixed;\n boundary=\"{boundary}\"\n\n");
    mail += &format!("--{boundary}\n{TEXT_HEADERS}\n{body}\n");
    for attachment in &report.letter.attachments {
        mail += &format!("--{boundary}\n{}", part(attachment));
    }
    mail + &format!("--{boundary}--\n")
}

pub(crate) fn body(report: &Report) -> String {
    let mut body = text::render(report, Reader::List);
    if let Some(link) = &report.options.link {
        // The one line that may be too long: a broken link is useless.
        body +=
            &format!("\nAll samples and charts:\n  {}\n", utf8_percent_encode(link, NOT_IN_LINKS));
    }
    body
}

fn topic(report: &Report) -> String {
    let (options, title) = (&report.options, &report.title);
    let is_reply =
        |text: &str| text.trim_start().get(..3).is_some_and(|it| it.eq_ignore_ascii_case("re:"));
    match (&report.more.subject, &report.letter.subject, options.in_reply_to.is_some()) {
        (Some(given), _, true) if !is_reply(given) => format!("Re: {given}"),
        // The thread's subject is unknown, and "Re:" before a new one would be false.
        (Some(subject), ..) | (None, Some(subject), _) => subject.clone(),
        (None, None, true) if is_reply(title) => title.clone(),
        (None, None, true) => format!("Re: {title}"),
        (None, None, false) => format!("Benchmark: {title}"),
    }
}

fn part(Attachment { name, content_type, content }: &Attachment) -> String {
    let lines = content.chunks(WIDTH / 4 * 3).map(|line| BASE64_STANDARD.encode(line) + "\n");
    format!(
        "Content-Type: {content_type}\nContent-Transfer-Encoding: base64\n\
         Content-Disposition: attachment;\n filename=\"{name}\"\n\n{}",
        lines.collect::<String>()
    )
}

/// Folded, and encoded as RFC 2047 says unless it is plain ASCII.
fn subject(text: &str) -> String {
    let mut words: Vec<String> = text.split_whitespace().map(String::from).collect();
    let is_plain = |word: &String| word.is_ascii() && word.len() < WIDTH && !word.contains("=?");
    if !words.iter().all(is_plain) {
        let text = words.join(" ");
        let mut rest = text.as_str();
        words.clear();
        while !rest.is_empty() {
            let (chunk, after) = rest.split_at(rest.floor_char_boundary(ENCODED_BYTES));
            words.push(format!("=?UTF-8?B?{}?=", BASE64_STANDARD.encode(chunk)));
            rest = after;
        }
    }
    let (mut header, mut column) = (SUBJECT.to_owned(), SUBJECT.len());
    for word in words {
        if column + 1 + word.len() > WIDTH {
            header.push('\n');
            column = 0;
        }
        header += &format!(" {word}");
        column += 1 + word.len();
    }
    header + "\n"
}
