//! Stands in for building and measuring. Its samples go through the real stopping rule and report.

use jiff::Timestamp;
use patchbench_history::{Bisection, Commit, Comparison, Order, Search};
use patchbench_model::{
    Event, Evidence, Failure, Files, Mode, Outcome, Plan, Rule, RunId, RunResult, Status, Stop,
    Trial,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Stands for a run's budget.
const MOST_ROUNDS: u32 = 60;

pub fn commits(count: usize) -> Vec<Commit> {
    let id = |index: usize| format!("{index:04}").repeat(10);
    let commit = |index: usize| Commit {
        id: id(index),
        parent: index.checked_sub(1).map(id),
        tree: id(index),
        author: "A. Hacker".into(),
        date: Timestamp::from_second(1_750_000_000 + 86_400 * index as i64).unwrap(),
        subject: format!("Change number {index}"),
    };
    (0..count).map(commit).collect()
}

pub fn index(id: &str) -> usize {
    id[..4].parse().unwrap()
}

pub fn template(clients: &str) -> Plan {
    let spec = format!(
        "[base]\nref = 'master'\n[measure]\ncontrol = true\n\
         [[workloads]]\nuse = 'select-only'\naxes = {{ clients = {clients} }}"
    );
    let spec = patchbench_intake::spec::parse("bench.toml", spec.as_bytes()).unwrap();
    patchbench_intake::plan(&spec, &Files::new(), &Default::default()).unwrap()
}

pub struct World {
    /// Each commit that changes the speed with one client, with its factor.
    pub steps: Vec<(usize, f64)>,
    pub broken: Vec<usize>,
    /// The standard deviation of one round's ratio.
    pub noise: f64,
    /// The run with this number is off by this factor in every round.
    pub fluke: Option<(usize, f64)>,
    pub template: Plan,
    pub runs: Vec<RunResult>,
    random: ChaCha8Rng,
}

impl World {
    pub fn new(seed: u64, steps: &[(usize, f64)]) -> Self {
        Self {
            steps: steps.into(),
            broken: Vec::new(),
            noise: 0.037,
            fluke: None,
            template: template("[1]"),
            runs: Vec::new(),
            random: ChaCha8Rng::seed_from_u64(seed),
        }
    }

    pub fn bisect(&mut self, commits_after_good: usize) -> patchbench_history::Outcome {
        self.finish(Bisection::new(commits(commits_after_good + 1), None)).outcome().unwrap()
    }

    pub fn finish<S: Search>(&mut self, mut search: S) -> S {
        while let Some(order) = search.next() {
            search.record(self.compare(&order));
        }
        search
    }

    pub fn compare(&mut self, order: &Order) -> Comparison {
        let (plan, at) = (order.plan(&self.template), order.to.date);
        patchbench_intake::validate(&plan).unwrap();
        let (stop, ends) = (plan.measure.stop, [index(&order.from.id), index(&order.to.id)]);
        let mut result = RunResult::begin(RunId::new(at, self.runs.len() as u64), at, None, plan);
        let mut status = Status::Done;
        if ends.iter().any(|commit| self.broken.contains(commit)) {
            status = Status::Failed(Failure { cause: "cannot compile".into(), log: String::new() });
        }
        result.evidence.push(Evidence { rule: Some(Rule::Spending), ..Evidence::default() });
        for round in (0..MOST_ROUNDS).filter(|_| status == Status::Done) {
            let is_over = match stop {
                Stop::Rounds(rounds) => round == rounds,
                Stop::Precision { precision, .. } => {
                    round % 6 == 0 && patchbench_report::open_cells(&result, precision).is_empty()
                }
            };
            if is_over {
                break;
            }
            let trials = self.round(&result, round, ends);
            result.apply(Event::Trials { trials, measuring_seconds: round.into() });
        }
        result.apply(Event::Finished { status, at });
        let comparison = Comparison::of(&result);
        self.runs.push(result);
        comparison
    }

    fn round(&mut self, result: &RunResult, round: u32, ends: [usize; 2]) -> Vec<Trial> {
        // The host's speed wanders far more than any commit changes it.
        let drift =
            1000.0 * (1.0 + self.runs.len() as f64 / 3.0) * self.random.random_range(0.8..1.2);
        let fluke = self.fluke.filter(|it| it.0 == self.runs.len()).map_or(1.0, |it| it.1);
        let mut trials = Vec::new();
        for (cell, design) in result.design.cells.iter().enumerate() {
            for (variant, commit) in ends.into_iter().enumerate() {
                let is_affected = design.axes["clients"].to_string() == "1";
                let steps = self.steps.iter().filter(|step| is_affected && step.0 <= commit);
                let normal: f64 = (0..12).map(|_| self.random.random_range(-0.5..0.5)).sum();
                let noise = (normal * self.noise / 2_f64.sqrt()).exp() * [1.0, fluke][variant];
                let tps = drift * steps.map(|step| step.1).product::<f64>() * noise;
                let outcome = Outcome::Samples([("tps".into(), tps)].into());
                trials.push(Trial { round, cell, variant, mode: Some(Mode::Paired), outcome });
            }
        }
        trials
    }
}
