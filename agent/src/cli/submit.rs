//! `agent submit`.

use super::disk::Disk;
use super::report::{self, Presentation};
use super::request::{DEFAULT_SPEC, Planned, Request};
use super::terminal::{self, say};
use super::{Exit, print};
use crate::farm::api::Api;
use crate::farm::submit::submit;
use anyhow::Result;
use jiff::Timestamp;
use patchbench_intake as intake;
use patchbench_model::farm::{
    AgentPage, AgentView, Consequence, RunState, RunView, Submission, agent_matches,
};
use patchbench_model::spec::QueueSpec;
use patchbench_model::value::List;
use patchbench_model::words::shortened;
use patchbench_model::{Progress, RunId, RunResult, Span, limits};
use std::time::Duration;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  agent submit bench.toml --server http://farm:8080 --host alpha --host beta --wait"
)]
pub struct Args {
    #[command(flatten)]
    request: Request,
    /// The server; a user's token comes from PATCHBENCH_TOKEN
    #[arg(long, value_name = "URL", env = "PATCHBENCH_SERVER", help_heading = "Queue")]
    server: String,
    /// Wait for the end and print the tables
    #[arg(long, help_heading = "Queue")]
    wait: bool,
    /// Only an agent with this label takes it; repeatable
    #[arg(long, help_heading = "Queue")]
    label: Vec<String>,
    /// Run it on this agent; repeat for one result from each
    #[arg(long, value_name = "NAME", help_heading = "Queue")]
    host: Vec<String>,
    /// Higher goes first
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Queue")]
    priority: Option<i32>,
    /// For the whole run, builds included
    #[arg(long, value_name = "T", help_heading = "Queue")]
    time_limit: Option<Span>,
    #[command(flatten)]
    presentation: Presentation,
}

impl Args {
    fn submission(&self) -> Result<Submission> {
        let Planned { spec, text, mut plan, origin, .. } = self.request.plan()?;
        plan.measure.margin = self.presentation.margin.unwrap_or(plan.measure.margin);
        let or_written = |flag: &Vec<String>, written| {
            if flag.is_empty() { written } else { List(flag.clone()) }
        };
        let queue = QueueSpec {
            labels: or_written(&self.label, spec.queue.labels),
            hosts: or_written(&self.host, spec.queue.hosts),
            priority: self.priority.unwrap_or(spec.queue.priority),
            time_limit: self.time_limit.or(spec.queue.time_limit),
        };
        // The run's page shows this text, which would mislead if a flag had overruled it.
        let text = text.filter(|text| {
            intake::spec::parse(DEFAULT_SPEC, text.as_bytes()).is_ok_and(|written| {
                let planned = || intake::plan(&written, &Disk(origin), &Default::default());
                written.queue == queue && planned().is_ok_and(|written| written == plan)
            })
        });
        plan.measure.reference.clone_from(&self.presentation.reference);
        let now = Timestamp::now();
        self.presentation.check(&RunResult::begin(RunId::new(now, 0), now, None, plan.clone()))?;
        crate::experiment::job::all(&plan, &Default::default())?;
        Ok(Submission::new(plan, queue, text))
    }
}

pub fn main(args: &Args) -> Result<Exit> {
    let api = Api::for_writing(&args.server)?;
    let scheduled = submit(&api, &args.submission()?, say)?;
    let runs = if scheduled.ids.is_empty() { vec![scheduled.id] } else { scheduled.ids };
    for run in &runs {
        say(&api.page(run));
        // The run is queued whether or not this advice can be had.
        let _ = warn_if_it_must_wait(&api, run);
    }
    if !args.wait {
        return print(&runs.iter().map(|run| format!("{run}\n")).collect::<String>());
    }
    let mut exit = Exit::Done;
    for run in &runs {
        exit = exit.max(show_when_ended(&api, run, &args.presentation)?);
    }
    Ok(exit)
}

fn warn_if_it_must_wait(api: &Api, run: &RunId) -> Result<()> {
    let view: RunView = api.parse(&api.get(&format!("/runs/{run}"))?)?;
    if let Some(reason) = view.reason.as_ref().filter(|_| view.state == RunState::Queued) {
        say(&format!("warning: {reason}"));
    }
    let AgentPage { agents, next } =
        api.parse(&api.get(&format!("/agents?limit={}", limits::PAGE_ITEMS))?)?;
    let wanted = (&view.labels[..], view.target.as_deref());
    let matches = |it: &AgentView| agent_matches(wanted, [&it.name, &it.host.name], &it.labels);
    if next.is_none() && !agents.iter().any(matches) {
        let describe = |it: &AgentView| format!("{} [{}]", it.name, it.labels.join(", "));
        let known = match &agents[..] {
            [] => "none has connected".into(),
            _ => format!(
                "with their labels, there are {}",
                Vec::from_iter(agents.iter().map(describe)).join(", ")
            ),
        };
        say(&format!(
            "warning: no agent matches, so the run waits for one; {}. To withdraw it: agent cancel {}",
            shortened(&known, 500),
            api.page(run)
        ));
    }
    Ok(())
}

fn show_when_ended(api: &Api, run: &RunId, presentation: &Presentation) -> Result<Exit> {
    say(&format!("Ctrl-C only stops waiting. To stop the run: agent cancel {}", api.page(run)));
    let view = wait(api, run)?;
    if view.state != RunState::Done {
        say(&format!(
            "run {run} {}: {}",
            view.state,
            view.reason.as_deref().unwrap_or("see its page")
        ));
    }
    if view.trials == 0 {
        say(String::from_utf8_lossy(&api.get(&format!("/runs/{run}/log"))?).trim_end());
        return Ok(Exit::Failed);
    }
    let result: RunResult = report::read_result(&api.page(run))?;
    presentation.show(&result, Some(api.page(run)))
}

fn wait(api: &Api, run: &RunId) -> Result<RunView> {
    let (observer, mut shown) = (terminal::observer(), None);
    loop {
        let step = |step: String| Progress { step, ..Progress::default() };
        let progress =
            match api.get(&format!("/runs/{run}")).and_then(|answer| api.parse::<RunView>(&answer))
            {
                Ok(view) if view.state.has_ended() => return Ok(view),
                Ok(view) => view
                    .progress
                    .filter(|progress| !progress.step.is_empty())
                    .unwrap_or_else(|| match view.reason {
                        Some(reason) => step(format!("{}: {reason}", view.state)),
                        None => step(view.state.to_string()),
                    }),
                Err(error) if error.consequence == Consequence::Retry => step(error.to_string()),
                Err(error) => return Err(error.into()),
            };
        if shown.replace(progress.clone()).as_ref() != Some(&progress) {
            observer.progress(progress);
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}
