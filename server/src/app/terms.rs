//! The rows by which a run is found. They change in the same commit as its record.
//!
//! | key in [`Table::Terms`] | means |
//! | --- | --- |
//! | `TERM/ID` | the run has this term: a state, a thread or a word |
//! | `word/WORD` | some run has this word, so a search for a part of it can find the term |

use super::record::Record;
use crate::store::{Table, Write};
use patchbench_model::RunId;
use patchbench_model::blob::sha256;
use patchbench_model::farm::RunState;
use std::collections::BTreeSet;

/// Every run that is in the index has this term.
pub const INDEXED: &str = "indexed";
pub const ENDED: &str = "ended";
/// A run whose words are too many or too long to index. Every search for words reads it.
pub const WORDY: &str = "wordy";
pub const VOCABULARY: &str = "word";

const MOST_WORDS: usize = 1000;
const LONGEST_WORD: usize = 200;
const HAS: &str = "has/";

pub type Terms = BTreeSet<String>;

pub fn state(state: RunState) -> String {
    format!("state/{state}")
}

/// A link can be longer than a key may be.
pub fn thread(thread: &str) -> String {
    format!("thread/{}", &sha256(thread.as_bytes())[..32])
}

pub fn word(word: &str) -> String {
    format!("{HAS}{word}")
}

pub fn key(term: &str, id: &RunId) -> String {
    format!("{term}/{id}")
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// All the names that a search looks in, in lower case. The id and the thread are not among them.
pub fn names(record: &Record) -> String {
    let (summary, queued) = (&record.summary, record.queued());
    let agent = queued.and_then(|it| Some(&it.latest.as_ref()?.agent));
    let target = queued.and_then(|it| it.ticket.requirements.target.as_ref());
    let names =
        [&summary.title, &record.owner].into_iter().chain(&summary.host).chain(agent).chain(target);
    let names = names.chain(&summary.variants).chain(&summary.workloads).chain(&summary.patches);
    names.map(|name| name.to_lowercase() + " ").collect()
}

pub fn of(record: &Record) -> Terms {
    let own_thread = record.summary.thread.as_deref();
    let text = names(record) + &own_thread.unwrap_or_default().to_lowercase();
    let mut terms: Terms = words(&text).map(word).collect();
    if terms.len() > MOST_WORDS || words(&text).any(|word| word.len() > LONGEST_WORD) {
        terms = [WORDY.into()].into();
    }
    terms.extend([INDEXED.into(), state(record.state())]);
    terms.extend(record.state().has_ended().then(|| ENDED.into()));
    terms.extend(own_thread.map(thread));
    terms
}

pub fn changes(id: &RunId, before: &Terms, after: &Terms) -> Vec<Write> {
    let gone = before.difference(after).map(|term| Write::delete(Table::Terms, key(term, id)));
    let new = after.difference(before);
    // A fresh value tells whoever is clearing out unused words that this one is in use again.
    let known = new.clone().filter_map(|term| term.strip_prefix(HAS));
    let known = known.map(|word| {
        Write::put(Table::Terms, format!("{VOCABULARY}/{word}"), &rand::random::<u32>())
    });
    gone.chain(new.map(|term| Write::put(Table::Terms, key(term, id), &0))).chain(known).collect()
}
