//! Measures the method itself, with the real `agent` on PostgreSQL 18. `docs/figures.md` has the results.
//!
//! cargo build --release && cargo run --release --example method -- precision

mod agent;
mod bias;
mod bisection;
mod examples;
mod gauge;
mod precision;
mod reviews;
mod rounds;
mod upstream;

use agent::{Agent, V3, patches, run};
use anyhow::{Context, Result};
use clap::Parser;
use patchbench_report::{Options, Report, Verdict};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Instant;

#[derive(Parser)]
enum Benchmark {
    /// Time to a given interval width, against alternating pgbench runs
    Precision {
        /// Only the cells whose names contain this
        #[arg(default_value = "")]
        filter: String,
        /// How often the sides alternate
        #[arg(long, default_value_t = 5)]
        passes: usize,
        #[command(flatten)]
        agents: Agents,
        /// Further flags for the current agent
        #[arg(last = true)]
        flags: Vec<String>,
    },
    /// How many of the demo's comparisons are decided after a minute, and at its end
    Demo(Agents),
    /// How soon the tables for 10,000 partitions are printed
    Partitions(Agents),
    /// A patch that adds lock contention, with the defaults and with unpinned pgbench
    Contention {
        /// How often the sides alternate
        #[arg(long, default_value_t = 4)]
        passes: usize,
    },
    /// The paired ratio over the isolated one
    Bias {
        /// Only the cells whose names contain this
        #[arg(default_value = "")]
        filter: String,
        /// Multiplies the rounds
        #[arg(long, default_value_t = 1)]
        effort: usize,
    },
    /// How many A/A runs call a cell faster or slower
    FalseAlarms,
    /// How soon known effects get their verdicts
    Sensitivity,
    /// How soon measuring starts, with a warm cache and with a new one-file variant
    Startup,
    /// How often and how fast a planted slowdown is bisected to its commit
    Bisection(bisection::Args),
    /// For how many of upstream's speed-ups the suite makes a changed function hot
    Coverage(reviews::Args),
    /// Whether a hunt finds one slow cell among 400
    Hunt,
}

#[derive(clap::Args)]
struct Agents {
    /// Measure this build of `agent` too, side by side
    #[arg(long, value_name = "PATH")]
    earlier: Option<PathBuf>,
}

impl Agents {
    fn all(&self) -> Result<Vec<Agent>> {
        Agent::all(self.earlier.as_deref())
    }
}

fn main() -> Result<()> {
    match Benchmark::parse() {
        Benchmark::Precision { filter, passes, agents, flags } => {
            precision::main(&agents.all()?, &filter, passes, &flags.join(" "))
        }
        Benchmark::Demo(agents) => examples::demo(&agents.all()?),
        Benchmark::Partitions(agents) => examples::partitions(&agents.all()?),
        Benchmark::Contention { passes } => bias::contention(passes),
        Benchmark::Bias { filter, effort } => bias::main(&filter, effort),
        Benchmark::FalseAlarms => false_alarms(),
        Benchmark::Sensitivity => sensitivity(),
        Benchmark::Coverage(args) => reviews::coverage(&args),
        Benchmark::Hunt => reviews::hunt(),
        Benchmark::Startup => startup(),
        Benchmark::Bisection(args) => bisection::main(&args),
    }
}

fn false_alarms() -> Result<()> {
    const RUNS: usize = 40;
    let mut alarms = 0;
    for seed in 1..=RUNS {
        let stop = if seed % 2 == 0 { "--budget 7s" } else { "--rounds 4" };
        let result = run(&format!(
            "--control --workload select-only --axis clients=1,4,8 {stop} --seed {seed}"
        ))?;
        let report = Report::new(&result, &Options::default())?;
        let cells = report.tables.iter().flat_map(|table| &table.cells);
        let verdicts: Vec<_> =
            cells.flat_map(|cell| &cell.variants).map(|comparison| comparison.verdict).collect();
        alarms += usize::from(
            verdicts.iter().any(|verdict| matches!(verdict, Verdict::Faster | Verdict::Slower)),
        );
        println!("run {seed}: {} trials, {verdicts:?}", result.trials.len());
    }
    println!("{alarms} of {RUNS} A/A runs called a cell faster or slower");
    Ok(())
}

fn sensitivity() -> Result<()> {
    for patch in ["no-context-freelist", "comment-only", "dead-code"] {
        let result = run(&format!("--patch {patch}.patch --workload subxact-loop --budget 5m"))?;
        let summary = Report::new(&result, &Options::default())?.summary;
        println!(
            "{patch}: {} rounds in {:.0} s. {summary}",
            result.trials.len() / 2,
            result.measuring_seconds
        );
    }
    Ok(())
}

fn startup() -> Result<()> {
    // Another line each time, or the cache would have the build.
    let new = tempfile::Builder::new().suffix(".patch").tempfile()?;
    let patch = std::fs::read_to_string(patches().join("comment-only.patch"))?;
    std::fs::write(
        new.path(),
        patch.replace("Number of recently", &format!("{} recently", new.path().display())),
    )?;
    run(&format!("{V3} --workload select-only --rounds 1"))?;
    for (case, patch) in [
        ("warm cache", V3.to_owned()),
        ("new one-file variant", format!("--patch {}", new.path().display())),
    ] {
        let started = Instant::now();
        let mut agent = agent::command(&format!("{patch} --workload copy"))?
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        let mut lines =
            BufReader::new(agent.stderr.take().context("piped")?).lines().map_while(Result::ok);
        lines.find(|line| line.starts_with("round 1")).context("the run failed")?;
        println!("{case}: the first round starts after {:.1} s", started.elapsed().as_secs_f64());
        rustix::process::kill_process(
            rustix::process::Pid::from_child(&agent),
            rustix::process::Signal::TERM,
        )?;
        agent.wait()?;
    }
    Ok(())
}
