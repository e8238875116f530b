//! One spelling for each mailing-list thread and commitfest entry.

use crate::Error;
use patchbench_model::{MessageId, limits};

/// A commitfest entry becomes its number, and a message in the archives its thread's flat view.
pub fn thread(text: &str) -> Result<String, Error> {
    if let Some(id) = MessageId::parse(text).filter(|_| text.len() <= limits::TEXT_CHARS) {
        return Ok(id.thread_link());
    }
    let text = text.trim().trim_start_matches('<').trim_end_matches('>');
    let lower = text.to_lowercase();
    let number = lower.trim_start_matches("commitfest").trim_start_matches("cf");
    let spelling = entry(number.trim_start_matches([' ', '#', '/'])).or_else(|| link(text));
    spelling.ok_or_else(|| {
        let message = "`thread` must be an http(s) link, a Message-ID or a commitfest number";
        Error::new(message).at_key("thread")
    })
}

fn entry(number: &str) -> Option<String> {
    number.parse::<u32>().ok().map(|number| number.to_string())
}

fn link(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once("://")?;
    let scheme = scheme.to_lowercase();
    let rest = rest.split('#').next()?.trim_end_matches('/');
    let (host, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let host = host.to_lowercase();
    let is_odd = |c: char| c.is_whitespace() || c.is_control() || "<>\"\\".contains(c);
    if !matches!(&*scheme, "http" | "https")
        || host.is_empty()
        || text.contains(is_odd)
        || text.len() > limits::TEXT_CHARS
    {
        return None;
    }
    let known = match (host.trim_start_matches("www."), &path.split('/').collect::<Vec<_>>()[..]) {
        ("commitfest.postgresql.org", [_, _, number]) => entry(number),
        _ => None,
    };
    known.or(Some(format!("{scheme}://{host}{path}")))
}
