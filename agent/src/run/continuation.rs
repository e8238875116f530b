//! Adding rounds to a result: whether that is sound, and how long it then goes on.

use super::Runner;
use super::prepare::{Origin, Prepared};
use crate::build::SERVER;
use crate::os::fault::bad_input;
use crate::os::host;
use anyhow::Result;
use jiff::Timestamp;
use patchbench_model::{Host, Percent, Rule, RunId, RunResult, Span, Status, Stop, limits};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

/// What the user asks for on top of what was measured. With nothing set, a run that was cut short
/// goes on to its end, and one that ended gets as much again.
#[derive(Clone, Copy, Default)]
pub struct More {
    pub rounds: Option<u32>,
    pub precision: Option<Percent>,
    pub budget: Option<Span>,
}

/// The result as an unfinished one that has more to do.
pub fn extend(mut result: RunResult, more: More) -> Result<RunResult> {
    let has_ended = matches!(result.status, Status::Done | Status::Failed(_));
    let rounds_so_far = result.trials.iter().map(|trial| trial.round + 1).max().unwrap_or(0);
    let spent = Duration::from_secs(result.measuring_seconds.ceil() as u64);
    let no_plan = || bad_input("this result holds samples but no spec, so it cannot be continued");
    let planned = result.plan.as_ref().ok_or_else(no_plan)?.measure.stop;
    let (precision, budget) = match planned {
        Stop::Precision { precision, budget } => (precision, budget),
        Stop::Rounds(_) => (Stop::DEFAULT_PRECISION, Stop::DEFAULT_BUDGET),
    };
    let stop = match (more, planned) {
        (More { rounds: Some(rounds), .. }, _) => {
            Stop::Rounds(rounds_so_far.saturating_add(rounds))
        }
        (More { precision: None, budget: None, .. }, _) if result.status != Status::Done => planned,
        (More { precision: None, budget: None, .. }, Stop::Rounds(rounds)) => {
            Stop::Rounds(rounds_so_far.saturating_add(rounds))
        }
        _ => Stop::Precision {
            precision: more.precision.unwrap_or(precision),
            budget: Span(spent + more.budget.unwrap_or(budget).0),
        },
    };
    if let Stop::Rounds(rounds) = stop
        && !(rounds_so_far.max(1)..=limits::ROUNDS).contains(&rounds)
    {
        let most = limits::ROUNDS - rounds_so_far;
        return Err(bad_input(format!("this result can take from 1 to {most} more rounds")));
    }
    // Whoever asks for more has seen the samples, so their number is no longer fixed beforehand.
    if stop != planned && !std::mem::replace(&mut result.design.early_stopping, true) {
        let share = result.measuring_seconds / result.design.cells.len() as f64;
        for evidence in &mut result.evidence {
            (evidence.rule, evidence.measuring_seconds) = (Some(Rule::Spending), Some(share));
        }
    }
    if let Some(plan) = &mut result.plan {
        plan.measure.stop = stop;
        patchbench_intake::validate(plan)?;
    }
    // A result that has ended may have been posted, so its id keeps standing for those numbers.
    if has_ended {
        result.id = RunId::new(Timestamp::now(), rand::random());
    }
    Ok(RunResult { status: Status::Unfinished, finished: None, ..result })
}

/// Fails unless new rounds would measure the same programs on the same host. It builds nothing.
pub fn check(runner: &Runner, result: &RunResult) -> Result<()> {
    let (Some(plan), Some(earlier)) = (&result.plan, &result.provenance) else { return Ok(()) };
    let refuse = |cause: String| {
        let fix = "to measure anew, unpack it with `agent init --from` and run that";
        Err(bad_input(format!("this result cannot be continued, since {cause}; {fix}")))
    };
    let [then, now] = [&earlier.host, &host::describe()].map(identity);
    if let Some((then, now)) = then.iter().zip(&now).find(|(then, now)| then != now) {
        return refuse(format!("it was measured with {then}, and this host has {now}"));
    }
    if earlier.builds.iter().any(|build| build.changed.is_none()) {
        return refuse("an earlier release measured it by another method".into());
    }
    let prepared = Prepared::new(runner.sources(), plan, &earlier.pin)?;
    let origins = prepared.origins(runner.sources())?;
    for ((origin, built), name) in origins.iter().zip(&earlier.builds).zip(&result.design.variants)
    {
        let changed = match origin {
            Origin::Recipe(recipe) if recipe.compiler() != built.compiler => Some("compiler"),
            Origin::Recipe(recipe) => {
                let source = (recipe.commit(), &recipe.named_tree().sha256);
                (source != (built.commit.as_deref(), &built.tree_sha256)).then_some("source")
            }
            Origin::Install { path, version } => {
                let server =
                    [path.join("bin"), path.clone()].map(|bin| bin.join(SERVER).metadata());
                let is_newer = |it: &std::fs::Metadata| it.ctime() > result.started.as_second();
                (*version != built.version || server.iter().flatten().any(is_newer))
                    .then_some("install")
            }
        };
        if let Some(part) = changed {
            return refuse(format!("the {part} of {name} has changed"));
        }
    }
    Ok(())
}

fn identity(host: &Host) -> [String; 5] {
    let clock = Vec::from_iter(host.clock_facts()).join(" and ");
    [
        format!("the name {}", host.name),
        host.cpu.clone(),
        format!("{} cores", host.cores),
        host.kernel.clone(),
        if clock.is_empty() { "no known clock settings".into() } else { clock },
    ]
}
