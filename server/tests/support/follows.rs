//! A made-up repository, and an agent that pretends to measure its commits.

use super::{Agent, Client, finished};
use jiff::Timestamp;
use patchbench_history::farm::{Listing, Lookup, LookupAnswer, LookupClaim, NewHistory};
use patchbench_history::{Change, Commit, Comparison, Point, Series};
use patchbench_model::{
    Cell, Event, Failure, Files, Mode, Outcome, Plan, RunId, Source, Status, Trial,
};

pub fn commit(index: usize) -> Commit {
    let id = |index: usize| format!("{index:05}").repeat(8);
    Commit {
        id: id(index),
        parent: index.checked_sub(1).map(id),
        tree: id(index),
        author: "A. Hacker".into(),
        date: Timestamp::constant(1_750_000_000, 0),
        subject: format!("Change <b>{index}</b> & more"),
    }
}

fn index(id: &str) -> usize {
    id[..5].parse().unwrap()
}

/// For a follow of `master`, or a bisection that ends there.
pub fn plan() -> Plan {
    let spec = "[base]\nref = 'master'\n[measure]\ncontrol = true\n\
                [[workloads]]\nuse = 'select-only'\naxes = { clients = [1] }";
    let spec = patchbench_intake::spec::parse("bench.toml", spec.as_bytes()).unwrap();
    patchbench_intake::plan(&spec, &Files::new(), &Default::default()).unwrap()
}

pub fn history(count: usize) -> NewHistory {
    let id = RunId::new(commit(0).date, count as u64);
    let cell = Cell { workload: "select-only".into(), axes: Default::default() };
    let change = Change {
        series: Series { cell, metric: "tps".into() },
        ratio: 1.0,
        low: 0.99,
        high: 1.01,
        rounds: 10,
        noise: 0.01,
        verdict: "same".into(),
        differs: false,
    };
    let comparison =
        Comparison { run: id.clone(), changes: vec![change], failure: None, warnings: Vec::new() };
    let point = |index| Point::new(commit(index), commit(0).id, comparison.clone());
    NewHistory { id, title: "Made-up history".into(), points: (0..count).map(point).collect() }
}

pub struct Pretender {
    pub agent: Agent,
    pub head: usize,
    /// This commit and all later ones are half as fast.
    pub slow_from: usize,
    pub broken: Vec<usize>,
    /// The commits of each run so far.
    pub runs: Vec<(usize, usize)>,
    pub lookups: usize,
}

impl Pretender {
    pub fn new(client: Client, name: &str) -> Self {
        let (agent, broken, runs) = (Agent::new(client, name), Vec::new(), Vec::new());
        Self { agent, head: 0, slow_from: usize::MAX, broken, runs, lookups: 0 }
    }

    pub fn ask(&self) -> Option<Lookup> {
        let claim = &self.agent.claim;
        let (name, host, labels) =
            (claim.name.clone(), claim.host.name.clone(), claim.labels.clone());
        self.agent
            .client
            .post("lookups", &LookupClaim { name, host, labels, declined: Vec::new() })
            .json()
    }

    pub fn answer(&self, lookup: &Lookup, listing: Listing) -> super::Answer {
        let answer = LookupAnswer { ticket: lookup.ticket, listing };
        self.agent.client.post(&format!("lookups/{}", lookup.id), &answer)
    }

    pub fn listing(&self, lookup: &Lookup) -> Listing {
        let first = lookup.from.as_deref().map_or(self.head, index);
        Listing::Commits((first..=self.head).map(commit).collect())
    }

    /// Does one run, or else answers one lookup.
    pub fn work(&mut self) {
        let Some(attempt) = self.agent.claim() else {
            let Some(lookup) = self.ask() else { return };
            self.answer(&lookup, self.listing(&lookup)).text();
            return self.lookups += 1;
        };
        let plan = &attempt.assignment.plan;
        let Source::Git { git_ref: Some(base), .. } = &plan.source else { panic!("{plan:?}") };
        let ends = [base, plan.variants[1].git_ref.as_ref().unwrap_or(base)].map(|id| index(id));
        self.runs.push(ends.into());
        if ends.iter().any(|commit| self.broken.contains(commit)) {
            let failure = Failure { cause: "cannot compile".into(), log: String::new() };
            return attempt.finish(Status::Failed(failure));
        }
        let round = |round: u32| {
            let trial = |variant: usize| {
                let tps = if ends[variant] >= self.slow_from { 500.0 } else { 1000.0 };
                let tps = tps + f64::from(round * (variant as u32 + 2) % 5) / 7.3;
                let outcome = Outcome::Samples([("tps".into(), tps)].into());
                Trial { round, cell: 0, variant, mode: Some(Mode::Paired), outcome }
            };
            Event::Trials { trials: [0, 1].map(trial).into(), measuring_seconds: round.into() }
        };
        attempt
            .deliver(0, &Vec::from_iter((0..12).map(round).chain([finished(Status::Done)])))
            .text();
    }
}
