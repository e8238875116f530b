//! How soon whole examples give their tables.

use crate::agent::{self, Agent};
use crate::rounds::timed_seconds;
use anyhow::{Context, Result, ensure};
use patchbench_model::{Event, RunResult, Value};
use patchbench_report::{Format, Options, Report, Verdict};
use std::io::Read;
use std::process::Stdio;
use std::time::{Duration, Instant};

const FIRST_LOOK_SECONDS: f64 = 60.0;

/// The demo's verdicts after a minute and at its end, and then the last agent's report.
pub fn demo(agents: &[Agent]) -> Result<()> {
    println!(
        "| agent | measuring | timed | faster, from 100 rows | decided, at 10 rows |\n\
         | --- | --: | --: | --: | --: |"
    );
    let mut text = String::new();
    for agent in agents {
        let (whole, journal) = run_with_journal(agent, "../resowner-copy")?;
        let early = match whole.measuring_seconds > FIRST_LOOK_SECONDS {
            true => Some(replay(&journal, FIRST_LOOK_SECONDS)?),
            false => None,
        };
        for result in early.iter().chain([&whole]) {
            let report = Report::new(result, &Options::default())?;
            let count = |is_tiny: bool, wanted: fn(Verdict) -> bool| {
                let cells = report.tables.iter().flat_map(|table| &table.cells);
                let cells = cells.filter(|cell| (cell.axes["rows"] == Value::Int(10)) == is_tiny);
                let all = Vec::from_iter(cells.flat_map(|cell| &cell.variants));
                format!("{} of {}", all.iter().filter(|it| wanted(it.verdict)).count(), all.len())
            };
            println!(
                "| {} | {:.0} s | {:.0}% | {} | {} |",
                agent.name,
                result.measuring_seconds,
                100.0 * timed_seconds(result) / result.measuring_seconds,
                count(false, |verdict| verdict == Verdict::Faster),
                count(true, |verdict| verdict != Verdict::Unclear),
            );
            text = report.render(Format::Text);
        }
    }
    println!("\n{text}");
    Ok(())
}

/// A finished result does not say when each trial was taken, but its journal did.
fn run_with_journal(agent: &Agent, example: &str) -> Result<(RunResult, String)> {
    let out = tempfile::NamedTempFile::new()?;
    std::thread::scope(|scope| {
        let run = scope.spawn(|| agent::result_in(&mut agent.command(example), out.path()));
        let mut journal = String::new();
        while !run.is_finished() {
            let text = std::fs::read_to_string(out.path())?;
            if text.lines().nth(1).is_some() {
                journal = text;
            }
            std::thread::sleep(Duration::from_secs(1));
        }
        Ok((run.join().expect("the run does not panic")?, journal))
    })
}

fn replay(journal: &str, seconds: f64) -> Result<RunResult> {
    let mut lines = journal.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let mut result = RunResult::parse(lines.next().context("no journal was seen")?.as_bytes())?;
    for line in lines {
        match serde_json::from_str(line)? {
            Event::Trials { measuring_seconds, .. } if measuring_seconds > seconds => break,
            event => result.apply(event),
        }
    }
    Ok(result)
}

pub fn partitions(agents: &[Agent]) -> Result<()> {
    for agent in agents {
        // This leaves the builds in the cache.
        agent::result_of(&mut agent.command("../partitions --axis partitions=10 --rounds 1"))?;
        let started = Instant::now();
        let mut command = agent.command("../partitions --axis partitions=10000");
        let mut run = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (mut stdout, mut tables) = (run.stdout.take().context("piped")?, vec![0]);
        stdout.read_exact(&mut tables).context("the run printed nothing")?;
        let printed = started.elapsed().as_secs_f64();
        stdout.read_to_end(&mut tables)?;
        ensure!(run.wait()?.success(), "the run failed");
        let (ended, tables) = (started.elapsed().as_secs_f64(), String::from_utf8_lossy(&tables));
        println!(
            "{}: printed after {printed:.0} s, ended after {ended:.0} s\n\n{tables}",
            agent.name
        );
    }
    Ok(())
}
