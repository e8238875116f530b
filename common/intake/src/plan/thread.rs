//! One spelling for each mailing-list thread and commitfest entry.

use crate::Error;
use patchbench_model::limits;

/// A commitfest entry becomes its number, and a message in the archives its thread's flat view.
pub fn thread(text: &str) -> Result<String, Error> {
    let text = text.trim().trim_start_matches('<').trim_end_matches('>');
    let lower = text.to_lowercase();
    let number = lower.trim_start_matches("commitfest").trim_start_matches("cf");
    let spelling = entry(number.trim_start_matches([' ', '#', '/'])).or_else(|| link(text));
    spelling.ok_or_else(|| {
        let message = "`thread` must be an http(s) link or a commitfest number";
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
    let message = |id: &str| {
        // Browsers and the archives differ on which of these they escape.
        let escapes =
            [("%40", "@"), ("%2B", "+"), ("%2b", "+"), ("%3D", "="), ("%3d", "="), ("%24", "$")];
        let id = escapes.iter().fold(id.to_owned(), |id, (escape, c)| id.replace(escape, c));
        format!("https://www.postgresql.org/message-id/flat/{id}")
    };
    let parts: Vec<_> = path.split('/').skip(1).collect();
    let known = match (host.trim_start_matches("www."), &parts[..]) {
        ("commitfest.postgresql.org", [_, number]) => entry(number),
        ("postgr.es", ["m", id] | ["m", "flat", id])
        | ("postgresql.org", ["message-id", id] | ["message-id", "flat" | "raw", id]) => {
            Some(message(id))
        }
        _ => None,
    };
    known.or(Some(format!("{scheme}://{host}{path}")))
}
