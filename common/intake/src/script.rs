//! SQL and pgbench scripts, cleaned of what mails and word processors do to them.

use crate::Error;
use crate::text::{self, is_invisible, is_odd_space, plain_quote};
use patchbench_model::limits;

/// Gives UTF-8 with LF. Quoted text and COPY's data stay as they are; a dollar-quoted body is code.
pub fn clean(name: &str, bytes: &[u8]) -> Result<String, Error> {
    text::check_size(name, bytes, limits::SCRIPT_BYTES)?;
    let source = text::decode(name, bytes)?;
    let mut script = String::with_capacity(source.len());
    // A quote that starts in a dollar-quoted body ends with it at the latest.
    let mut body_end = 0;
    let (mut at, mut line_start) = (0, 0);
    while let Some(c) = source[at..].chars().next() {
        let rest = &source[at..if at < body_end { body_end } else { source.len() }];
        let mut length = c.len_utf8();
        if matches!(c, '\'' | '"') {
            let escapes = c == '\'' && script.ends_with(['E', 'e']) && !ends_in_word(&script);

            length = quote_length(rest, c, escapes);
            if is_command(&script[line_start..]) {
                length = up_to(&rest[..length], "\n").len();
            }
            script.push_str(&rest[..length]);
        } else if let Some(quote) = plain_quote(c)
            && let Some((end, closer)) = typographic_end(&rest[length..], quote)
        {
            script.extend([quote].into_iter().chain(rest[length..][..end].chars()).chain([quote]));
            length += end + closer.len_utf8();
        } else if rest.starts_with("--") || rest.starts_with("/*") {
            length = up_to(rest, if c == '-' { "\n" } else { "*/" }).len();
            script.extend(rest[..length].chars().filter_map(plain));
        } else if let Some(tag) = dollar_tag(rest).filter(|_| at >= body_end) {
            length = tag.len();
            body_end = (at + 2 * length + up_to(&rest[length..], tag).len()).min(source.len());
            script.push_str(tag);
        } else if matches!(c, '–' | '—') && at >= body_end && !is_command(&script[line_start..])
        {
            let message = format!("`{c}` could stand for `-` or `--`; type the one that you mean");
            return Err(Error::new(message)
                .in_file(name)
                .at_line(text::line_at(source.as_bytes(), at)));
        } else if c == '\n' {
            if starts_copy_data(&script[line_start..]) {
                length = rest.find("\n\\.").map_or(rest.len(), |end| end + 1);
            }
            script.push_str(&rest[..length]);
            line_start = script.len();
        } else {
            script.extend(plain(c));
        }
        at += length;
    }
    if !script.ends_with('\n') {
        script.push('\n');
    }
    Ok(script)
}

fn plain(c: char) -> Option<char> {
    (!is_invisible(c)).then_some(if is_odd_space(c) { ' ' } else { c })
}

fn is_command(line: &str) -> bool {
    line.trim_start().starts_with('\\')
}

fn up_to<'a>(text: &'a str, end: &str) -> &'a str {
    text.split_once(end).map_or(text, |(before, _)| before)
}

/// Whether the last letter has another before it, as in `date'...'` and unlike `E'...'`.
fn ends_in_word(text: &str) -> bool {
    text.chars().nth_back(1).is_some_and(|c| c.is_alphanumeric() || c == '_')
}

fn quote_length(text: &str, quote: char, escapes: bool) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, c)) = characters.next() {
        if c == quote {
            return at + 1;
        } else if c == '\\' && escapes {
            characters.next();
        }
    }
    text.len()
}

/// Where on its line a typographic quote closes, and with which character.
fn typographic_end(text: &str, quote: char) -> Option<(usize, char)> {
    let mut line = text.char_indices().take_while(|(_, c)| *c != '\n').take(limits::TEXT_CHARS);
    line.find(|(_, c)| plain_quote(*c).unwrap_or(*c) == quote)
}

fn dollar_tag(text: &str) -> Option<&str> {
    let name = text.strip_prefix('$')?;
    let length = name.find(|c: char| !c.is_ascii_alphabetic() && c != '_')?;
    name[length..].starts_with('$').then(|| &text[..length + 2])
}

fn starts_copy_data(line: &str) -> bool {
    let line = line.trim_start().trim_start_matches('\\');
    line.get(..5).is_some_and(|word| word.eq_ignore_ascii_case("copy "))
        && line.to_lowercase().contains("from stdin")
}
