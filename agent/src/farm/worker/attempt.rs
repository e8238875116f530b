//! One attempt at a queued run, from its assignment to its last delivery.

use super::sender::{End, Outbox, Sender};
use super::state::{AttemptId, Kept, SavedState};
use super::{CLAIM_INTERVAL, Worker};
use crate::os::cancel::Cancel;
use crate::os::fault;
use crate::rounds::recorder::{Recorder, Sink};
use crate::run::Runner;
use crate::run::journal::Journal;
use crate::run::versions;
use crate::source;
use crate::workspace::Observer;
use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use patchbench_model::farm::{Assignment, Consequence, Release};
use patchbench_model::{Event, Failure, Features, Pin, RunResult, Spec, Status};
use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

struct Attempt<'a> {
    worker: &'a Worker,
    saved: &'a SavedState,
    kept: Kept,
    route: String,
    /// When this process took the attempt up, and how much of the time limit was left then.
    time_left: (Instant, Duration),
    outbox: Arc<Outbox>,
    stop_run: Cancel,
}

/// Leaves no saved state, unless the agent is shutting down and should resume when it starts again.
pub fn work_on(worker: &Worker, saved: &SavedState, kept: Kept) -> Result<()> {
    let assignment = &kept.assignment;
    let mut result = RunResult::begin(
        assignment.run.clone(),
        assignment.started,
        Some(assignment.spec.clone()),
        assignment.plan.clone(),
    );
    let (journal, events) = saved.journal(&result)?;
    events.iter().cloned().for_each(|event| result.apply(event));
    let verb = if events.is_empty() { "starts" } else { "resumes" };
    let outbox = Arc::new(Outbox::new(events, worker.say));
    outbox.log(&format!(
        "{} {verb} run {}, attempt {}",
        worker.name, assignment.run, assignment.attempt
    ));
    let id = AttemptId { run: assignment.run.clone(), attempt: assignment.attempt };
    let used = Timestamp::now().duration_since(kept.received).try_into().unwrap_or_default();
    let time_left = (Instant::now(), assignment.time_limit.0.saturating_sub(used));
    let attempt = Attempt {
        worker,
        saved,
        kept,
        route: id.route(),
        time_left,
        outbox,
        stop_run: Cancel::default(),
    };

    let (release, end) = attempt.run_with_sender(&mut result, journal);
    let release = match end {
        End::Refused(error) if error.consequence == Consequence::Stop => {
            return Err(error.into());
        }
        End::Refused(error) => Some(Release::Failed(error.to_string())),
        End::Stopped if release.is_none() => return Ok(()),
        End::Stopped => release,
        End::Delivered => {
            (worker.say)(&format!("delivered {}", worker.api.page(&result.id)));
            return saved.clear();
        }
        End::Abandoned => None,
    };
    if let Some(release) = &release {
        worker.release(&id, release);
    }
    if !result.trials.is_empty() {
        worker.set_aside(&id, &result.to_json())?;
    }
    saved.clear()?;
    let _ = worker.shutdown.sleep(CLAIM_INTERVAL);
    Ok(())
}

impl Attempt<'_> {
    fn run_with_sender(&self, result: &mut RunResult, journal: Journal) -> (Option<Release>, End) {
        let (stop_sending, is_unfinished) =
            (Cancel::default(), result.status == Status::Unfinished);
        let sender = Sender {
            api: &self.worker.api,
            route: &self.route,
            outbox: &self.outbox,
            stop_run: &self.stop_run,
            stop_sending: &stop_sending,
        };
        std::thread::scope(|scope| {
            let sender = scope.spawn(move || sender.run());
            // Apart from the sender, which may be waiting for a server that does not answer.
            scope.spawn(|| {
                while stop_sending.sleep(Duration::from_millis(200)).is_ok() {
                    if self.worker.shutdown.check().is_err() {
                        stop_sending.set();
                    }
                    if stop_sending.check().is_err() || self.is_out_of_time() {
                        self.stop_run.set();
                    }
                }
            });
            // After a panic, the sender must not go on renewing the lease.
            let finish = || {
                let finished = catch_unwind(AssertUnwindSafe(|| self.finish(result, journal)));
                finished
                    .unwrap_or_else(|_| Err(Release::GiveBack("the agent panicked".into())))
                    .err()
            };
            let release = is_unfinished.then(finish).flatten();
            if release.is_some() {
                stop_sending.set();
            }
            let end = sender.join().unwrap_or(End::Stopped);
            stop_sending.set();
            (release, end)
        })
    }

    fn is_out_of_time(&self) -> bool {
        let (since, left) = self.time_left;
        since.elapsed() > left
    }

    /// Measures and records how it ended, or says why the run should go back.
    fn finish(&self, result: &mut RunResult, journal: Journal) -> Result<(), Release> {
        let Assignment { plan, pin, time_limit, .. } = &self.kept.assignment;
        self.worker
            .policy
            .admit(plan, pin.as_ref().map_or(&plan.source, |pin| &pin.source))
            .map_err(Release::Decline)?;
        let unknown_to_server = OnceCell::new();
        let mut sink = Outgoing {
            journal,
            outbox: &self.outbox,
            server_features: &self.kept.server_features,
            unknown_to_server: &unknown_to_server,
        };
        let mut recorder = Recorder::new(result, &mut sink);
        let outcome = self.measure(&mut recorder);
        if let Some(unknown) = unknown_to_server.get() {
            return Err(Release::Decline(format!(
                "it has {unknown} to report, which the server cannot store; upgrade the server"
            )));
        }
        let give_back = |error: &anyhow::Error| {
            Release::GiveBack(format!("{}: {}", self.worker.name, fault::failure(error).cause))
        };
        let status = match (fault::status(&outcome), &outcome) {
            (Status::Interrupted, _) if self.worker.shutdown.check().is_err() => return Ok(()),
            (Status::Interrupted, _) if self.is_out_of_time() => Status::Failed(Failure {
                cause: format!("the time limit of {time_limit} was reached"),
                log: String::new(),
            }),

            (_, Err(error)) if fault::is_the_hosts(error) => {
                return Err(give_back(error));
            }
            (status, _) => status,
        };
        if let Status::Failed(failure) = &status {
            self.outbox.log(&format!("error: {}\n{}", failure.cause, failure.log));
        }
        recorder
            .record(Event::Finished { status, at: Timestamp::now() })
            .map_err(|error| give_back(&error))
    }

    fn measure(&self, recorder: &mut Recorder) -> Result<()> {
        let (worker, plan) = (self.worker, &self.kept.assignment.plan);
        let runner = Runner::new(
            worker.cache.clone(),
            "/nonexistent".into(),
            worker.confinement,
            self.stop_run.clone(),
            self.outbox.clone(),
        )?;
        let pin =
            self.kept.assignment.pin.clone().map_or_else(|| self.agree_on_pin(&runner), Ok)?;
        let page = worker.api.page(&self.kept.assignment.run);
        let mut command = format!("agent init --from {page} && agent run");
        // No key of a spec holds the reference.
        if let Some(reference) = &plan.measure.reference {
            command += &format!(" --reference {}", shlex::try_quote(reference)?);
        }
        let planned =
            |recorder: &Recorder| recorder.result().plan.clone().context("a run has a plan");
        if recorder.result().provenance.is_none() {
            // A farm's plan does not tell the versions that were found from those that were named.
            let plan = planned(recorder)?;
            let old = patchbench_intake::old_versions(&Spec::default(), &plan);
            for event in versions::stale(runner.sources(), &plan, &pin, old)? {
                recorder.record(event)?;
            }
        }
        runner.run(&planned(recorder)?, &pin, &command, recorder)
    }

    fn agree_on_pin(&self, runner: &Runner) -> Result<Pin> {
        let proposal = source::pin(runner.sources(), &self.kept.assignment.plan)?;
        let pin: Pin = loop {
            match self.worker.api.call(&format!("{}/pin", self.route), &proposal) {
                Err(error) if error.consequence == Consequence::Retry => {
                    self.stop_run.sleep(CLAIM_INTERVAL)?
                }
                answer => break answer?,
            }
        };
        self.worker
            .policy
            .admit(&self.kept.assignment.plan, &pin.source)
            .map_err(anyhow::Error::msg)?;
        let mut kept = self.kept.clone();
        kept.assignment.pin = Some(pin.clone());
        self.saved.keep(&kept)?;
        Ok(pin)
    }
}

struct Outgoing<'a> {
    journal: Journal,
    outbox: &'a Outbox,
    server_features: &'a Features,
    /// Set by the first event that the server would refuse, or store only in part.
    unknown_to_server: &'a OnceCell<Features>,
}

impl Sink for Outgoing<'_> {
    /// On disk before it can be sent, so that the server never has an event that a restart forgets.
    fn record(&mut self, event: &Event) -> Result<()> {
        let unknown = Features::of_event(event).without(self.server_features);
        if !unknown.is_empty() {
            bail!("the server does not know {}", self.unknown_to_server.get_or_init(|| unknown));
        }
        self.journal.record(event)?;
        self.journal.sync()?;
        self.outbox.add(event.clone());
        Ok(())
    }
}
