//! Text that survives any mail client: printable ASCII in short lines.

pub(super) const WIDTH: usize = 72;

/// Transliterates what it can and escapes the rest.
pub(super) fn ascii(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        let is_printable = |text: &&str| text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        match deunicode::deunicode_char(character).filter(is_printable) {
            _ if character.is_whitespace() => out.push(' '),
            Some(plain) if !character.is_control() => out += plain,
            _ => out.extend(character.escape_unicode()),
        }
    }
    out
}

/// Fills lines with words. The first line starts with `lead`, the others with as many spaces.
pub(super) fn wrap(lead: &str, text: &str) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), lead.to_owned());
    let text = ascii(text);
    for word in text.split_whitespace().flat_map(|word| pieces(word, WIDTH - lead.len())) {
        if line.len() > lead.len() && line.len() + 1 + word.len() > WIDTH {
            lines.push(std::mem::replace(&mut line, " ".repeat(lead.len())));
        }
        // A mailbox would quote a line that begins with "From ".
        if line.len() > lead.len() || (line.is_empty() && word == "From") {
            line.push(' ');
        }
        line += word;
    }
    lines.push(line.trim_end().into());
    lines
}

/// Keeps lines and their indentation, and breaks those that are too long, between words if it can.
pub(super) fn verbatim(indent: &str, text: &str) -> Vec<String> {
    let (width, mut lines) = (WIDTH - indent.len(), Vec::new());
    for line in text.lines().map(|line| ascii(&line.replace('\t', "    "))) {
        let mut rest = line.trim_end();
        while !rest.is_empty() {
            let end = match rest.get(..=width) {
                None => rest.len(),
                Some(head) => head.rfind(' ').filter(|space| *space > width / 2).unwrap_or(width),
            };
            lines.push(format!("{indent}{}", &rest[..end]).trim_end().to_owned());
            rest = rest[end..].trim_start();
        }
    }
    lines
}

fn pieces(ascii: &str, width: usize) -> impl Iterator<Item = &str> {
    (0..ascii.len()).step_by(width).map(move |start| &ascii[start..ascii.len().min(start + width)])
}

#[cfg(test)]
mod tests {
    use super::verbatim;

    #[test]
    fn a_long_log_line_breaks_between_words_and_a_long_word_anywhere() {
        let (words, word) = ("abcdefghi ".repeat(7), "x".repeat(70));
        assert_eq!(
            verbatim("", &format!("{words}relation\n  {word}yz")),
            [words.trim_end(), "relation", &format!("  {word}"), "yz"]
        );
    }
}
