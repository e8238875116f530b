//! A message that `git send-email` or a mail client sends as it is.

use super::ascii::WIDTH;
use super::{one_line, text};
use crate::report::Report;
use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

const SUBJECT: &str = "Subject:";
/// Encodes to 48 characters, so that a header's first line keeps within the width.
const ENCODED_BYTES: usize = 36;
const NOT_IN_LINKS: &AsciiSet = &CONTROLS.add(b' ').add(b'<').add(b'>').add(b'"');

pub(crate) fn render(report: &Report) -> String {
    let options = &report.options;
    let title = one_line(&report.title);
    let is_reply = title.trim_start().get(..3).is_some_and(|it| it.eq_ignore_ascii_case("re:"));
    let mut mail = subject(&match options.in_reply_to {
        Some(_) if is_reply => title,
        Some(_) => format!("Re: {title}"),
        None => format!("Benchmark: {title}"),
    });
    if let Some(id) = &options.in_reply_to {
        mail += &format!("In-Reply-To: {id}\nReferences: {id}\n");
    }
    // Without format=flowed, no client joins or rewraps the tables' lines.
    mail += "MIME-Version: 1.0\n\
             Content-Type: text/plain; charset=us-ascii\n\
             Content-Transfer-Encoding: 7bit\n\n";
    mail += &text::render(report);
    if let Some(link) = &options.link {
        // The one line that may be too long: a broken link is useless.
        mail +=
            &format!("\nAll samples and charts:\n  {}\n", utf8_percent_encode(link, NOT_IN_LINKS));
    }
    mail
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
