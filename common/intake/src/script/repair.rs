//! Undoes what mails and word processors do to a script's code.

use super::outline::{Kind, Outline};
use super::{Encoding, Script};
use crate::Error;
use crate::text::{is_invisible, is_odd_space, plain_quote};
use std::collections::BTreeMap;

/// A repair can join two characters into a token, and so uncover more code.
const MOST_PASSES: usize = 4;

const SPACE: &str = "a special space in the code was read as a plain one";
const INVISIBLE: &str = "an invisible character in the code was left out";
const QUOTES: &str = "typographic quotes in the code were read as plain ones";

/// For each kind of repair, the line of the first one and their number.
type Repairs = BTreeMap<&'static str, (usize, usize)>;

impl Script {
    pub(super) fn repair(&mut self) -> Result<(), Error> {
        let mut repairs = Repairs::new();
        for _ in 0..MOST_PASSES {
            let repaired = self.repaired(&mut repairs)?;
            if repaired == self.text {
                break;
            }
            self.text = repaired;
        }
        for (what, (line, count)) in repairs {
            let times = if count > 1 { format!(", {count} times in all") } else { String::new() };
            self.note(line, &format!("{what}{times}"));
        }
        Ok(())
    }

    fn repaired(&self, repairs: &mut Repairs) -> Result<String, Error> {
        let mut count = |what, offset| {
            repairs.entry(what).or_insert_with(|| (self.line_at(offset), 0)).1 += 1;
        };
        let is_unicode = self.encoding == Encoding::Utf8;
        let mut script = String::with_capacity(self.text.len());
        for (kind, range) in Outline::of(&self.text).pieces {
            let text = &self.text[range.clone()];
            match kind {
                Kind::Sql | Kind::OtherCode if is_unicode && !text.is_ascii() => {
                    let mut code = String::new();
                    for (at, c) in text.char_indices().map(|(at, c)| (range.start + at, c)) {
                        match c {
                            '–' | '—' if kind == Kind::Sql => {
                                return Err(ambiguous_dash(c).at_line(self.line_at(at)));
                            }
                            // Joining files leaves a byte-order mark at the start of each.
                            '\u{feff}' => {}
                            _ if is_invisible(c) => count(INVISIBLE, at),
                            _ if is_odd_space(c) => {
                                count(SPACE, at);
                                code.push(' ');
                            }
                            _ => code.push(c),
                        }
                    }
                    script += &with_line_feeds(&code);
                }
                Kind::Sql | Kind::OtherCode | Kind::Comment => script += &with_line_feeds(text),
                Kind::TypographicQuoted if is_unicode => {
                    count(QUOTES, range.start);
                    let mut inner = text.chars();
                    let quote = inner.next().and_then(plain_quote);
                    inner.next_back();
                    script.extend(quote.into_iter().chain(inner).chain(quote));
                }
                Kind::CopyData if self.text[..range.start].ends_with("\r\n") => {
                    script += &windows_rows(text);
                }
                Kind::Quoted | Kind::TypographicQuoted | Kind::CopyData => script += text,
            }
        }
        if !script.ends_with('\n') {
            script.push('\n');
        }
        Ok(script)
    }
}

fn ambiguous_dash(dash: char) -> Error {
    Error::new(format!("`{dash}` could stand for `-` or `--`; type the one that you mean"))
}

fn with_line_feeds(code: &str) -> String {
    code.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
}

/// COPY's rows in a file with CR LF. Inside CSV's quotes a line break is data, and so stays.
fn windows_rows(rows: &str) -> String {
    if rows.lines().all(|row| row.matches('"').count().is_multiple_of(2)) {
        rows.replace("\r\r\n", "\n").replace("\r\n", "\n")
    } else if rows.ends_with('\n') {
        rows.to_owned()
    } else {
        format!("{rows}\r\n")
    }
}
