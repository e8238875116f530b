//! Finds the steps that a cell needs, from what a node's statistics count while it runs untimed.

use super::action::{self, Action};
use super::data::access;
use super::environment::Environment;
use super::guards::Seen;
use super::instance::{Instance, InstancePlan};
use super::job::Job;
use super::steps::{Steps, warm};
use crate::cluster::dataset::Dataset;
use crate::cluster::monitor::Monitor;
use crate::evidence::statistics::{Statistics, Work};
use crate::os::seed::Seed;
use patchbench_driver::{Load, Sessions};
use patchbench_model::metrics::Planning;
use patchbench_model::options::{CacheState, Restore};
use patchbench_model::workload::MILLISECONDS;
use patchbench_model::{FindingKind, Mode};
use std::cell::Cell;
use std::time::Duration;

/// Executions whose work differs by this factor are not repeats of each other.
const DIFFERENT: f64 = 1.25;
/// A script's transactions vary by design, so it takes this factor to call its work used up.
const USED_UP: f64 = 10.0;
const MOST_MISSES_PER_TRANSACTION: f64 = 0.01;
/// With this share of page images, the WAL is 1.5 times what it settles to.
const MOST_PAGE_IMAGES: f64 = 1.0 / 3.0;
/// An execution of this length is worth more than a start. It needs no warm-up if the first one
/// on a new node takes hardly longer than the next.
const LONG_MILLISECONDS: f64 = 500.0;
const HARDLY_LONGER: f64 = 1.1;
const WINDOW: Duration = Duration::from_millis(50);

/// The steps for all variants, and what is still amiss with them. A variant that fails here is left
/// for the probe to report.
pub fn run<'a>(
    environment: &'a Environment<'a>,
    job: &'a Job<'a>,
    variants: &[(usize, &'a Dataset<'a>)],
) -> (Steps, Vec<Seen>) {
    let steps = Steps::asked(&job.options, job.repeats_scripts());
    let mut survey = Survey { environment, job, steps, seen: Vec::new() };
    let distinct = variants.iter().enumerate().filter(|(at, it)| *at == 0 || job.differs_for(it.0));
    for (_, variant) in distinct.filter(|_| !job.starts_stopped()) {
        survey.visit(*variant);
    }
    (survey.steps, survey.seen)
}

struct Survey<'a> {
    environment: &'a Environment<'a>,
    job: &'a Job<'a>,
    steps: Steps,
    seen: Vec<Seen>,
}

/// What a stretch of the cell's action did, once it was warmed up.
struct Stretch {
    counted: Statistics,
    transactions: u64,
    /// What the very first transaction did, where that can be compared.
    first: Option<Work>,
    data_fits: bool,
    can_touch: bool,
}

/// What an execution is like after another.
#[derive(Default)]
struct Repeat {
    /// It fails or does other work because of the one before it.
    differs: bool,
    is_long: bool,
}

impl<'a> Survey<'a> {
    fn visit(&mut self, variant: (usize, &'a Dataset<'a>)) {
        let job = self.job;
        // Busy background sessions would be counted too.
        if !job.repeats_scripts()
            && !self.steps.restores_each_execution
            && !job.has_busy_background()
        {
            let asked =
                job.options.restore == Restore::Auto && job.options.planning != Planning::Alone;
            let repeat = asked.then(|| self.repeat(variant)).flatten().unwrap_or_default();
            self.steps.is_long = repeat.is_long;
            self.steps.restores_each_execution = repeat.differs || self.steps.is_long;
        }
        match self.steps.cache {
            CacheState::Warm if self.steps.restores_each_execution => self.prewarm("each start"),
            CacheState::Warm => self.settle(variant),
            _ => self.verify_cold(variant),
        };
    }

    fn on_instance<T>(
        &self,
        variant: (usize, &'a Dataset<'a>),
        work: impl for<'i> FnOnce(&mut Instance<'i>) -> Option<T>,
    ) -> Option<T> {
        work(
            &mut Instance::start(InstancePlan::new(
                self.environment,
                self.job,
                variant,
                &self.steps,
            ))
            .ok()?,
        )
    }

    fn seed(&self) -> Seed {
        Seed(self.environment.plan.measure.seed).of("survey")
    }

    fn repeat(&self, variant: (usize, &'a Dataset<'a>)) -> Option<Repeat> {
        let is_long = Cell::new(false);
        let (job, seed) = (self.job, self.seed());
        let only_reads = job.client.load().is_some() && access::seems_to_only_read(job);
        // A second execution has the same random numbers in both tries, after a restore or not.
        let twice = |restores: bool| {
            self.on_instance(variant, |instance| {
                if instance.statistics().is_err() {
                    return Some(None);
                }
                let mut action =
                    action::connect(job, Mode::Paired, std::slice::from_ref(instance), seed);
                let first = count(&mut *action, instance, Duration::ZERO)?;
                if restores {
                    instance.restore();
                }
                let mean =
                    |action: &dyn Action| action.tally(0)?.samples.get(MILLISECONDS).copied();
                let first_ms = mean(&*action);
                let second = count(&mut *action, instance, Duration::ZERO);
                if let Some((first_ms, both_ms)) = first_ms.zip(mean(&*action))
                    && job.workload.spec.warmup.is_none()
                {
                    let second_ms = 2.0 * both_ms - first_ms;
                    is_long.set(
                        second_ms >= LONG_MILLISECONDS && first_ms <= HARDLY_LONGER * second_ms,
                    );
                }
                Some(Some((first, second)))
            })
        };
        let differ = |one: &Statistics, other: &Statistics| {
            let [one, other] = [one, other].map(|it| it.work(1));
            let [one, other] =
                [one, other].map(|it| if only_reads { it.without_wal() } else { it });
            one.exceeds(other, DIFFERENT) || other.exceeds(one, DIFFERENT)
        };
        let differs = match twice(false)? {
            // Without statistics, only a restore is safe for what may write.
            None => !only_reads,
            Some((_, None)) => true,
            Some((first, Some(repeat))) => {
                !is_long.get() && differ(&first, &repeat) && differ(&twice(true)??.1?, &repeat)
            }
        };
        Some(Repeat { differs, is_long: is_long.get() })
    }

    fn prewarm(&mut self, why: &str) -> Option<()> {
        let mut engines = self.environment.engines.iter();
        self.steps.prewarms = engines.all(|it| it.modules.join(warm::PREWARM_MODULE).exists());
        if !self.steps.prewarms {
            let detail =
                format!("{why} finds shared buffers cold, and the install lacks pg_prewarm");
            self.seen.push((FindingKind::NotSteady, detail));
        }
        Some(())
    }

    fn stretch(&self, variant: (usize, &'a Dataset<'a>)) -> Option<Stretch> {
        let (job, seed) = (self.job, self.seed());
        self.on_instance(variant, |instance| {
            instance.statistics().ok()?;
            let first = first_transaction(instance, seed.of("first"));
            let instances = std::slice::from_mut(instance);
            let mut action = action::connect(job, Mode::Paired, instances, seed);
            if self.steps.allow_warm_up() {
                action.warm_up(instances, job.warm_up(Mode::Paired));
            }
            let each = if job.repeats_scripts() { WINDOW } else { Duration::ZERO };
            let counted = count(&mut *action, instance, each)?;
            let monitor = Monitor::beside_clients(instance.node().ok()?).ok()?;
            Some(Stretch {
                transactions: action.tally(0)?.transactions,
                data_fits: warm::data_fits(&monitor).ok()?,
                can_touch: warm::can_touch(&monitor, &counted.changed_tables()).ok()?,
                counted,
                first,
            })
        })
    }

    /// Adds the steps that bring a trial to the warm, steady state, and notes if they do not.
    fn settle(&mut self, variant: (usize, &'a Dataset<'a>)) -> Option<()> {
        let misses = |it: &Stretch| it.counted.misses() as f64 / it.transactions as f64;
        let is_cold = |it: &Stretch| misses(it) > MOST_MISSES_PER_TRANSACTION;
        let job = self.job;
        let is_fresh = |it: &Stretch| {
            job.repeats_scripts() && it.counted.share_of_page_images() > MOST_PAGE_IMAGES
        };
        let mut stretch = self.stretch(variant)?;
        let later = stretch.counted.work(stretch.transactions).without_wal();
        if stretch.first.is_some_and(|first| first.without_wal().exceeds(later, USED_UP)) {
            let detail = format!("the first did over {USED_UP} times the work of the later ones");
            self.seen.push((FindingKind::WorkUsedUp, detail));
        }
        self.steps.only_reads = access::seems_to_only_read(job)
            && stretch.counted.written_rows() == 0
            && !(0..self.environment.engines.len()).any(|variant| job.differs_for(variant));
        let before = self.steps.clone();
        let touches =
            is_fresh(&stretch) && stretch.can_touch && self.job.options.clients_on.is_none();
        if touches {
            self.steps.touched_tables = stretch.counted.changed_tables();
        }
        if is_cold(&stretch) {
            self.prewarm("a trial");
        }
        if self.steps != before {
            let Some(settled) = self.stretch(variant) else {
                // A table may refuse even an update that changes nothing.
                self.steps = before;
                self.seen.push((FindingKind::NotSteady, "its data could not be warmed".into()));
                return None;
            };
            stretch = settled;
        }
        if is_cold(&stretch) && stretch.data_fits && self.steps.prewarms {
            let detail = format!(
                "{:.2} buffer misses a transaction, though the data fits",
                misses(&stretch)
            );
            self.seen.push((FindingKind::NotSteady, detail));
        } else if is_fresh(&stretch) {
            let share = 100.0 * stretch.counted.share_of_page_images();
            self.seen.push((
                FindingKind::NotSteady,
                format!("up to {share:.0}% of the WAL is images of whole pages"),
            ));
        }
        Some(())
    }

    fn verify_cold(&mut self, variant: (usize, &'a Dataset<'a>)) -> Option<()> {
        let Stretch { counted, transactions, .. } = self.stretch(variant)?;
        let misses = counted.all_misses() as f64 / transactions as f64;
        if counted.accesses() > 0 && misses < 0.5 {
            let detail =
                format!("only {misses:.2} pages a transaction came from outside shared buffers");
            self.seen.push((FindingKind::NotCold, detail));
        }
        Some(())
    }
}

/// Resets, and counts what the action then does in new sessions.
fn count<'a>(
    action: &mut dyn Action<'a>,
    instance: &mut Instance<'a>,
    each: Duration,
) -> Option<Statistics> {
    action.close();
    instance.reset();
    let before = instance.statistics().ok()?;
    let instances = std::slice::from_mut(instance);
    action.after_reset(instances);
    action.run(instances, each, Seed(0));
    action.close();
    Some(instance.attempt(|instance| instance.statistics())?.since(&before))
}

/// Of a single script in a warm cell. One of several may well be heavier than the others.
fn first_transaction(instance: &mut Instance, seed: Seed) -> Option<Work> {
    let job = instance.plan.job;
    let is_comparable =
        job.repeats_scripts() && !job.counts_in_variables() && !job.has_busy_background();
    let load = job.client.load().filter(|it| is_comparable && it.scripts.len() == 1);
    let load = Load {
        clients: 1,
        seed: seed.0,
        ..load.filter(|_| instance.plan.steps.allow_warm_up())?.clone()
    };
    let before = instance.statistics().ok()?;
    instance.exercise(|instance| {
        let mut sessions = Sessions::open(&load, &instance.node()?.target())?;
        sessions.time_once()?;
        sessions.close();
        Ok(instance.statistics()?.since(&before).work(1))
    })
}
