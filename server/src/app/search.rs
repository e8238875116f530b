//! Finds runs. The index only proposes them, and each one's record decides.

use super::record::Record;
use super::{App, terms};
use crate::error::Result;
use crate::store::{Range, Table};
use patchbench_model::RunId;
use patchbench_model::farm::RunState;

/// How many runs are looked at in one step, once the first page's worth was not enough.
const BATCH: usize = 500;
/// A piece of more words than this is so common that reading the runs in order finds it sooner.
const MOST_TERMS: usize = 32;
/// Further pieces of a search are only checked against the records.
const MOST_PIECES: usize = 8;
/// Fewer digits of an id could be any number.
const LEAST_ID_DIGITS: usize = 8;

#[derive(Clone, Debug, Default, serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunQuery {
    /// The `next` of the page before.
    pub cursor: Option<RunId>,
    pub limit: Option<usize>,
    pub state: Option<RunState>,
    /// true lists only the history, and false only the queue.
    pub ended: Option<bool>,
    pub thread: Option<String>,
    /// Each word must occur in the title, thread, owner, host, agent, a variant, a workload or a
    /// patch's name, or be the first 8 or more digits of the id.
    #[serde(rename = "q")]
    pub search: Option<String>,
}

impl RunQuery {
    fn words(&self) -> Vec<String> {
        self.search.iter().flat_map(|it| it.split_whitespace()).map(str::to_lowercase).collect()
    }

    fn matches(&self, words: &[String], record: &Record) -> bool {
        self.state.is_none_or(|state| state == record.state())
            && self.ended.is_none_or(|ended| ended == record.state().has_ended())
            && (self.thread.is_none() || self.thread == record.summary.thread)
            && (words.is_empty() || has_words(record, words))
    }
}

fn has_words(record: &Record, words: &[String]) -> bool {
    let names = terms::names(record);
    let thread = record.summary.thread.as_deref().unwrap_or_default().to_lowercase();
    words.iter().all(|word| {
        // A list does not show the digits of a Message-ID, but a commitfest entry is known by its own.
        let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
        let in_thread = if is_number { thread == *word } else { thread.contains(word) };
        names.contains(word)
            || in_thread
            || (may_start_id(word) && record.id.as_str().starts_with(word))
    })
}

fn may_start_id(word: &str) -> bool {
    word.len() >= LEAST_ID_DIGITS && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A run that matches has one of these terms or ids.
#[derive(Default)]
struct Clause {
    terms: Vec<String>,
    ids: Vec<String>,
}

impl Clause {
    fn any_of(terms: impl IntoIterator<Item = String>) -> Self {
        Self { terms: terms.into_iter().collect(), ..Self::default() }
    }
}

impl App {
    /// The newest `count` that match.
    pub(super) async fn search(&self, query: &RunQuery, count: usize) -> Result<Vec<Record>> {
        let words = query.words();
        let clauses = self.clauses(query, &words).await?;
        let mut range = Range { descending: true, limit: count, ..Range::all() };
        if let Some(cursor) = &query.cursor {
            range.before = cursor.to_string();
        }
        let mut found = Vec::new();
        loop {
            let ids = self.candidates(&clauses, &range).await?;
            for id in &ids {
                let record: Option<Record> = self.store().read(Table::Runs, id).await?;
                found.extend(record.filter(|record| query.matches(&words, record)));
                if found.len() == count {
                    return Ok(found);
                }
            }
            match ids.last() {
                Some(last) if ids.len() == range.limit => range.before = last.clone(),
                _ => return Ok(found),
            }
            range.limit = BATCH;
        }
    }

    /// None while the index is being built, and so every run is read.
    async fn clauses(&self, query: &RunQuery, words: &[String]) -> Result<Vec<Clause>> {
        if !self.has_whole_index().await? {
            return Ok(Vec::new());
        }
        let mut clauses = Vec::new();
        clauses.extend(query.state.map(|state| Clause::any_of([terms::state(state)])));
        clauses.extend(query.thread.as_deref().map(|it| Clause::any_of([terms::thread(it)])));
        clauses.extend(query.ended.map(|ended| match ended {
            true => Clause::any_of([terms::ENDED.into()]),
            false => Clause::any_of([RunState::Queued, RunState::Running].map(terms::state)),
        }));
        if words.is_empty() {
            return Ok(clauses);
        }
        let vocabulary = self.store().sizes(Table::Terms, Range::under(terms::VOCABULARY)).await?;
        for piece in words.iter().flat_map(|word| terms::words(word)).take(MOST_PIECES) {
            let known = vocabulary.iter().map(|(key, _)| last_part(key));
            let holding = known.filter(|word| word.contains(piece)).map(terms::word);
            let mut clause = Clause::any_of(holding.take(MOST_TERMS).chain([terms::WORDY.into()]));
            if may_start_id(piece) {
                let (after, before) = (piece[..piece.len() - 1].into(), format!("{piece}~"));
                let near = self
                    .store()
                    .sizes(Table::Runs, Range { after, before, ..Range::all() })
                    .await?;
                clause.ids =
                    near.into_iter().map(|(id, _)| id).filter(|id| id.starts_with(piece)).collect();
            }
            clauses.extend((clause.terms.len() <= MOST_TERMS).then_some(clause));
        }
        Ok(clauses)
    }

    /// The next ids in the range, from the clause that skips the most runs.
    async fn candidates(&self, clauses: &[Clause], range: &Range) -> Result<Vec<String>> {
        let mut pages = Vec::new();
        for clause in clauses {
            let mut ids: Vec<_> =
                clause.ids.iter().filter(|id| **id < range.before).cloned().collect();
            for term in &clause.terms {
                let (after, before) = (format!("{term}/"), format!("{term}/{}", range.before));
                let rows =
                    self.store().sizes(Table::Terms, Range { after, before, ..*range }).await?;
                ids.extend(rows.iter().map(|(key, _)| last_part(key).to_owned()));
            }
            ids.sort_by(|a, b| b.cmp(a));
            ids.dedup();
            ids.truncate(range.limit);
            pages.push(ids);
        }
        match pages.into_iter().min_by_key(|ids| (ids.len(), ids.last().cloned())) {
            Some(ids) => Ok(ids),
            None => Ok(self
                .store()
                .sizes(Table::Runs, range.clone())
                .await?
                .into_iter()
                .map(|(id, _)| id)
                .collect()),
        }
    }
}

pub(super) fn last_part(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or(key)
}
