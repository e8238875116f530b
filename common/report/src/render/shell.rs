//! Wraps a shell command into short ASCII lines that still mean the same.

use super::ascii::WIDTH;

const INDENT: &str = "  ";
const CONTINUATION: &str = "    ";
/// Leaves room for a closing quote or a space, and the backslash.
const ROOM: usize = WIDTH - 2;

/// What no line break may split, and the quote that is open before it.
type Atom = (String, Option<char>);

pub(super) fn wrap(command: &str) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), INDENT.to_owned());
    for (index, word) in words(command).into_iter().enumerate() {
        let length: usize = word.iter().map(|(text, _)| text.len()).sum();
        if index > 0 && line.len() + 1 + length > ROOM {
            lines.push(std::mem::replace(&mut line, CONTINUATION.into()) + " \\");
        } else if index > 0 {
            line.push(' ');
        }
        for (text, quote) in word {
            if line.len() + text.len() > ROOM {
                // Indentation would split the word, and single quotes would keep the backslash.
                let quote = if quote == Some('\'') { "'" } else { "" };
                lines.push(std::mem::replace(&mut line, quote.into()) + quote + "\\");
            }
            line += &text;
        }
    }
    lines.push(line);
    lines
}

fn words(command: &str) -> Vec<Vec<Atom>> {
    let (mut words, mut word, mut quote) = (Vec::new(), Vec::new(), None);
    let mut characters = command.chars().peekable();
    while let Some(character) = characters.next() {
        let before = quote;
        let text = match (character, quote) {
            (' ', None) => {
                words.push(std::mem::take(&mut word));
                continue;
            }
            ('\\', None | Some('"')) => {
                match characters.next_if(|next| matches!(next, ' '..='~')) {
                    Some(escaped) => format!("\\{escaped}"),
                    None if quote.is_some() => "\\\\".into(),
                    None => continue,
                }
            }
            ('\'' | '"', _) if quote.is_none_or(|open| open == character) => {
                quote = quote.xor(Some(character));
                character.into()
            }
            (' '..='~', _) => character.into(),
            _ => {
                let quote = quote.map(String::from).unwrap_or_default();
                format!("{quote}{}{quote}", spelled_out(character))
            }
        };
        word.push((text, before));
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

fn spelled_out(character: char) -> String {
    // Command substitution would drop a newline.
    if character == '\n' {
        return r"$'\n'".into();
    }
    let octal: String = character.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect();
    format!("\"$(printf '{octal}')\"")
}
