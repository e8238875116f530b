//! A follow's confirmed steps, as an Atom feed.

use super::{bisection_link, follow_link};
use maud::{PreEscaped, html};
use patchbench_history::farm::FollowDetails;
use patchbench_report::Passage;

/// A step enters it when its bisection ends.
pub fn feed(origin: &str, details: &FollowDetails) -> String {
    let (follow, page) = (&details.follow, follow_link(&details.follow.id));
    let steps = details.bisections.iter().filter_map(|it| Some((it, it.ended?, it.confirmed()?)));
    let steps = Vec::from_iter(steps);
    let updated = steps.iter().map(|(_, ended, _)| *ended).max().unwrap_or(follow.created);
    let feed = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"utf-8\"?>\n"))
        feed xmlns="http://www.w3.org/2005/Atom" {
            id { "urn:patchbench:follow:" (follow.id) }
            title { (follow.title) }
            updated { (updated) }
            author { name { (follow.owner) } }
            link href={ (origin) (page) } {}
            link rel="self" href={ (origin) (page) "/feed" } {}
            @for (bisection, ended, outcome) in steps {
                entry {
                    id { "urn:patchbench:bisection:" (bisection.id) }
                    title { (outcome.headline()) }
                    updated { (ended) }
                    link href={ (origin) (bisection_link(&bisection.id)) } {}
                    content type="text" {
                        @for Passage::Text(text) | Passage::Lines(text) in outcome.passages() { (text) "\n\n" }
                    }
                }
            }
        }
    };
    // XML has no way to write these.
    let is_forbidden = |it: char| (it < ' ' && it != '\n') || matches!(it, '\u{fffe}' | '\u{ffff}');
    feed.into_string().replace(is_forbidden, " ")
}
