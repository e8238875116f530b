//! What a variant answers to a workload's queries, so that a fast wrong answer is noticed.

use anyhow::Result;
use patchbench_driver::{Answer, Sessions};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// A query by its script and line.
pub type Place = (String, usize);

#[derive(Default)]
pub struct Answers {
    pub transactions: usize,
    pub by_place: BTreeMap<Place, Vec<Answer>>,
}

impl Answers {
    /// One client's first transactions: as many as given, or else as many as are quickly had.
    pub fn collect(sessions: &mut Sessions, transactions: Option<usize>) -> Result<Self> {
        let (mut answers, started) = (Self::default(), Instant::now());
        let wants_more = |done| {
            transactions.map_or_else(
                || done == 0 || (done < 100 && started.elapsed() < Duration::from_millis(50)),
                |wanted| done < wanted,
            )
        };
        while wants_more(answers.transactions) {
            for answer in
                sessions.run_once()?.into_iter().flat_map(|transaction| transaction.answers)
            {
                answers
                    .by_place
                    .entry((answer.script.clone(), answer.line))
                    .or_default()
                    .push(answer);
            }
            answers.transactions += 1;
        }
        Ok(answers)
    }

    /// Whether both were asked the same at this place.
    pub fn have_same_query(&self, other: &Self, place: &Place) -> bool {
        let [own, others] = [self, other].map(|it| Some(&it.by_place.get(place)?.first()?.sql));
        own.is_some() && own == others
    }

    pub fn differences(&self, other: &Self) -> Vec<Place> {
        let digests = |answers: &Self, place| {
            answers
                .by_place
                .get(place)
                .into_iter()
                .flatten()
                .map(|answer| answer.digest)
                .collect::<Vec<_>>()
        };
        let places: BTreeSet<_> = self.by_place.keys().chain(other.by_place.keys()).collect();
        places
            .into_iter()
            .filter(|place| digests(self, *place) != digests(other, *place))
            .cloned()
            .collect()
    }
}
