//! `agent submit`.

use super::report::{self, Presentation};
use super::request::{Planned, Request};
use super::terminal::{self, say};
use super::{Exit, print};
use crate::farm::api::Api;
use crate::os::fault::bad_input;
use anyhow::Result;
use patchbench_model::farm::{
    AgentPage, AgentView, Consequence, RunState, RunView, Scheduled, agent_matches,
};
use patchbench_model::spec::QueueSpec;
use patchbench_model::value::List;
use patchbench_model::words::shortened;
use patchbench_model::{Files, Progress, RunId, RunResult, Span, limits};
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

pub fn main(args: &Args) -> Result<Exit> {
    let api = Api::for_writing(&args.server)?;
    let Planned { spec: written, mut plan, .. } = args.request.plan()?;
    plan.measure.margin = args.presentation.margin.unwrap_or(plan.measure.margin);
    crate::experiment::job::all(&plan, &Default::default())?;
    // Written anew from the plan, it has the flags in it and names no file outside the upload.
    let (mut spec, files) = patchbench_intake::unplan(&plan);
    let or_written =
        |flag: &Vec<String>, written| if flag.is_empty() { written } else { List(flag.clone()) };
    spec.queue = QueueSpec {
        labels: or_written(&args.label, written.queue.labels),
        hosts: or_written(&args.host, written.queue.hosts),
        priority: args.priority.unwrap_or(written.queue.priority),
        time_limit: args.time_limit.or(written.queue.time_limit),
    };
    let boundary = format!("{:032x}", rand::random::<u128>());
    let body = multipart(&boundary, &patchbench_intake::spec::to_toml(&spec), &files);
    let answer = api.post("/runs", &format!("multipart/form-data; boundary={boundary}"), &body);
    let scheduled: Scheduled = api.parse(&answer.map_err(|error| {
        if error.consequence == Consequence::Drop { bad_input(error) } else { error.into() }
    })?)?;
    let runs = if scheduled.ids.is_empty() { vec![scheduled.id] } else { scheduled.ids };
    for run in &runs {
        say(&api.page(run));
        // The run is queued whether or not this advice can be had.
        let _ = warn_if_unmatched(&api, run);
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

fn warn_if_unmatched(api: &Api, run: &RunId) -> Result<()> {
    let view: RunView = api.parse(&api.get(&format!("/runs/{run}"))?)?;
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

fn multipart(boundary: &str, spec: &str, files: &Files) -> Vec<u8> {
    let files = files.iter().map(|(name, content)| ("file", name.as_str(), content.0.as_slice()));
    let mut body = Vec::new();
    for (part, name, content) in
        std::iter::once(("spec", "bench.toml", spec.as_bytes())).chain(files)
    {
        let name = name.replace('"', "\\\"");
        body.extend(format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{part}\"; filename=\"{name}\"\r\n\r\n").bytes());
        body.extend([content, b"\r\n"].concat());
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    body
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
                    .unwrap_or_else(|| step(view.state.to_string())),
                Err(error) if error.consequence == Consequence::Retry => step(error.to_string()),
                Err(error) => return Err(error.into()),
            };
        if shown.replace(progress.clone()).as_ref() != Some(&progress) {
            observer.progress(progress);
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}
