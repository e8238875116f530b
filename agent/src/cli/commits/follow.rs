//! `agent follow`.

use crate::cli::request::{Planned, Request};
use crate::cli::terminal::{printable, say};
use crate::cli::{Exit, print};
use crate::farm::api::Api;
use crate::farm::submit::blame;
use crate::os::fault::bad_input;
use anyhow::Result;
use patchbench_history::farm::{DEFAULT_INTERVAL, Follow, FollowPage, NewFollow};
use patchbench_model::value::List;
use patchbench_model::words::counted;
use patchbench_model::{Percent, RunId, Span};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  agent follow --server http://farm:8080 --ref master --workload suite --every 24h
  agent follow --server http://farm:8080 --list
  agent follow --server http://farm:8080 --end ID")]
#[command(group = clap::ArgGroup::new("action").required(true).conflicts_with_all(super::OF_VARIANTS))]
pub struct Args {
    /// The server; a user's token comes from PATCHBENCH_TOKEN
    #[arg(long, value_name = "URL", env = "PATCHBENCH_SERVER")]
    server: String,
    /// The branch to follow
    #[arg(long = "ref", value_name = "BRANCH", group = "action")]
    git_ref: Option<String>,
    /// List the server's follows
    #[arg(long, group = "action")]
    list: bool,
    /// End the follow with this id or address. Its page stays
    #[arg(long, value_name = "ID", group = "action")]
    end: Option<String>,
    /// A repository that the agents allow with --allow-source [default: upstream's]
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// How often to look at the branch
    #[arg(long, alias = "interval", value_name = "T", default_value_t = DEFAULT_INTERVAL)]
    every: Span,
    /// A smaller change is no step [default: 2%]
    #[arg(long, value_name = "PERCENT")]
    margin: Option<Percent>,
    /// Only an agent with this label measures it; repeatable
    #[arg(long)]
    label: Vec<String>,
    /// Only this agent measures it
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    #[command(flatten)]
    request: Request,
}

pub fn main(args: &Args) -> Result<Exit> {
    match (&args.git_ref, &args.end) {
        (Some(branch), _) => start(&Api::for_writing(&args.server)?, branch, args),
        (_, Some(name)) => end(&Api::for_writing(&args.server)?, name),
        _ => list(&Api::new(&args.server)?),
    }
}

fn start(api: &Api, branch: &str, args: &Args) -> Result<Exit> {
    let Planned { spec, plan, .. } =
        super::template(&args.request, args.repo.as_deref(), branch, args.margin)?;
    super::refuse_hunt(&plan)?;
    let mut queue = spec.queue;
    if !args.label.is_empty() {
        queue.labels = List(args.label.clone());
    }
    if let Some(host) = &args.host {
        queue.hosts = List(vec![host.clone()]);
    }
    let new = NewFollow { plan, queue, every: args.every, title: spec.title };
    let follow: Follow = api.call("/follows", &new).map_err(blame)?;
    say(&format!("{}/follows/{}", api.address(), follow.id));
    print(&format!("{}\n", follow.id))
}

fn end(api: &Api, name: &str) -> Result<Exit> {
    let id = name.trim().trim_end_matches('/').rsplit('/').next().unwrap_or(name);
    let id: RunId = id.parse().map_err(|_| {
        bad_input(format!(
            "`{name}` is no follow's id or address; `agent follow --list` shows them"
        ))
    })?;
    let follow: Follow = api.call(&format!("/follows/{id}/end"), &()).map_err(blame)?;
    say(&format!("ended: {}", follow.title));
    Ok(Exit::Done)
}

fn list(api: &Api) -> Result<Exit> {
    let mut route = "/follows".to_owned();
    loop {
        let FollowPage { follows, next } = api.parse(&api.get(&route)?)?;
        for follow in follows {
            let points = counted(follow.points as usize, "point");
            let line =
                format!("{}  {:9}  {points:>12}  {}\n", follow.id, follow.state(), follow.title);
            print(&printable(&line))?;
        }
        let Some(next) = next else { return Ok(Exit::Done) };
        route = format!("/follows?cursor={next}");
    }
}
