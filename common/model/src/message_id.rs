//! The Message-ID of a mail, as people copy it from a header or from the PostgreSQL archives.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use std::fmt;

/// A header's line may not pass 998 characters.
const LONGEST: usize = 900;
const NOT_IN_LINKS: &AsciiSet =
    &CONTROLS.add(b'/').add(b'?').add(b'#').add(b'%').add(b'"').add(b'\\');
const HEADERS: [&str; 2] = ["message-id", "in-reply-to"];

/// It is displayed in angle brackets, as a header holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MessageId(String);

impl MessageId {
    /// Takes the id, with or without its brackets and header name, or a link to its message.
    pub fn parse(text: &str) -> Option<Self> {
        let is_header =
            |(name, _): &(&str, &str)| HEADERS.contains(&name.trim().to_lowercase().as_str());
        let text = text.split_once(':').filter(is_header).map_or(text, |(_, value)| value);
        let text = text.trim().trim_start_matches('<').trim_end_matches('>');
        // An id may hold a slash, but only a link has one before its at sign and after a dot.
        let start = text.split(['@', '%']).next()?;
        let is_link = text.contains("://") || start.contains(".org/") || start.contains(".es/");
        let id = if is_link { in_link(text)? } else { text.to_owned() };
        let is_plain = id.bytes().all(|byte| byte.is_ascii_graphic() && !b"<>".contains(&byte));
        let has_halves = id.split_once('@').is_some_and(|(a, b)| !a.is_empty() && !b.is_empty());
        (is_plain && has_halves && id.len() <= LONGEST).then_some(Self(id))
    }

    /// The whole thread of this message in the archives.
    pub fn thread_link(&self) -> String {
        let id = utf8_percent_encode(&self.0, NOT_IN_LINKS);
        format!("https://www.postgresql.org/message-id/flat/{id}")
    }
}

/// What follows a `#` is a hash of another message's id, which cannot be turned back.
fn in_link(link: &str) -> Option<String> {
    let link = link.split_once("://").map_or(link, |(_, rest)| rest);
    let (host, path) = link.split(['#', '?']).next()?.trim_end_matches('/').split_once('/')?;
    let host = host.to_lowercase();
    let path = match host.as_str() {
        "postgr.es" | "www.postgr.es" => path.strip_prefix("m/")?,
        "postgresql.org" | "www.postgresql.org" | "archives.postgresql.org" => {
            path.strip_prefix("message-id/")?
        }
        _ => return None,
    };
    let views = ["flat/", "raw/", "mbox/", "resend/"];
    let id = views.iter().find_map(|view| path.strip_prefix(view)).unwrap_or(path);
    let id =
        percent_decode_str(id).decode_utf8().ok().filter(|_| !id.starts_with("attachment/"))?;
    Some(id.trim_start_matches('<').trim_end_matches('>').to_owned())
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}>", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::MessageId;

    #[test]
    fn every_way_to_copy_an_id_gives_the_same_one() {
        for text in [
            "A+b/c@example.org",
            " <A+b/c@example.org>",
            "Message-Id: <A+b/c@example.org>",
            "https://postgr.es/m/A+b%2Fc@example.org",
            "postgr.es/m/A+b/c@example.org",
            "<https://www.postgresql.org/message-id/A%2Bb%2Fc%40example.org/>",
            "https://www.postgresql.org/message-id/raw/A+b%2Fc@example.org",
            "https://www.postgresql.org/message-id/flat/A%2Bb%2Fc%40example.org#0cc175b9c0f1",
        ] {
            let id = MessageId::parse(text).expect(text);
            assert_eq!(id.to_string(), "<A+b/c@example.org>", "{text}");
            assert_eq!(MessageId::parse(&id.thread_link()), Some(id));
        }
    }

    #[test]
    fn what_is_no_id_is_refused() {
        for text in [
            "",
            "@",
            "4321",
            "<a@b> <c@d>",
            "a@b\nBcc: c@d",
            "https://postgr.es/m/a%0A@b",
            "https://example.org/a@b",
            "https://www.postgresql.org/message-id/attachment/1/a@b.patch",
        ] {
            assert_eq!(MessageId::parse(text), None, "{text}");
        }
    }
}
