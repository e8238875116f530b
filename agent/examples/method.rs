//! Measures the method itself, with the real `agent` on PostgreSQL 18. `docs/figures.md` has the results.
//!
//! cargo build --release && cargo run --release --example method -- precision

use anyhow::{Context, Result, ensure};
use clap::Parser;
use patchbench_model::{Outcome, RunResult};
use patchbench_report::{Options, Report, Verdict, stats};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

#[derive(Parser)]
enum Benchmark {
    /// Time to a given interval width: paired against alternating pgbench runs
    Precision {
        /// Further flags for the paired side
        #[arg(last = true)]
        flags: Vec<String>,
    },
    /// The paired ratio over the isolated one
    Bias {
        /// Only the cells whose flags contain this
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
}

const SLOWDOWN: &str = "--patch no-context-freelist.patch";
const V3: &str = "--patch v3-0001-merge-duplicate-resources.patch";

fn main() -> Result<()> {
    match Benchmark::parse() {
        Benchmark::Precision { flags } => precision(&flags.join(" ")),
        Benchmark::Bias { filter, effort } => bias(&filter, effort),
        Benchmark::FalseAlarms => false_alarms(),
        Benchmark::Sensitivity => sensitivity(),
        Benchmark::Startup => startup(),
    }
}

fn patches() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/patches")
}

fn agent(flags: &str) -> Result<Command> {
    let mut agent = Command::new(std::env::current_exe()?.with_file_name("../agent"));
    agent
        .current_dir(patches())
        .env_remove("PATCHBENCH_SERVER")
        .args(["run", "--base", "18"])
        .args(flags.split_whitespace());
    Ok(agent)
}

fn run(flags: &str) -> Result<RunResult> {
    let out = tempfile::NamedTempFile::new()?;
    let output = agent(flags)?
        .arg("--out")
        .arg(out.path())
        .output()
        .context("run `cargo build --release` first")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(RunResult::parse(&std::fs::read(out.path())?)?)
}

/// One cell's rounds, pooled over several runs.
#[derive(Default)]
struct Rounds {
    log_ratios: Vec<f64>,
    seconds: f64,
}

impl Rounds {
    /// Runs all the sides in turn, `blocks` times over, so that each meets the same hours of the host.
    fn side_by_side<const N: usize>(sides: [String; N], blocks: usize) -> Result<[Self; N]> {
        let mut all = std::array::from_fn::<Self, N, _>(|_| Self::default());
        for block in 0..blocks {
            for (rounds, flags) in all.iter_mut().zip(&sides) {
                let result = run(&format!("{flags} --seed {}", block + 1))?;
                let log_tps = |variant| {
                    result.trials.iter().filter(move |trial| trial.variant == variant).map(
                        |trial| match &trial.outcome {
                            Outcome::Samples(samples) => samples["tps"].ln(),
                            Outcome::Failed(failure) => {
                                unreachable!("the run succeeded: {}", failure.cause)
                            }
                        },
                    )
                };
                rounds
                    .log_ratios
                    .extend(log_tps(1).zip(log_tps(0)).map(|(variant, base)| variant - base));
                rounds.seconds += result.measuring_seconds;
            }
        }
        Ok(all)
    }

    fn interval(&self) -> Result<stats::Interval> {
        stats::paired(&self.log_ratios, 0.05, false).context("too few rounds")
    }

    fn variance(&self) -> Result<f64> {
        let mean = self.interval()?.estimate;
        Ok(self.log_ratios.iter().map(|ratio| (ratio - mean).powi(2)).sum::<f64>()
            / (self.log_ratios.len() - 1) as f64)
    }

    fn seconds_a_round(&self) -> f64 {
        self.seconds / self.log_ratios.len() as f64
    }
}

fn precision(paired_flags: &str) -> Result<()> {
    println!(
        "| workload | mode, layouts | rounds | s a round | sd a round | s to +-1% | against pgbench |\n| --- | --- | --- | --- | --- | --- | --- |"
    );
    // Naming every CPU turns the agent's own pinning off, as in a shell loop.
    let cpus = (0..std::thread::available_parallelism()?.get())
        .map(|cpu| cpu.to_string())
        .collect::<Vec<_>>()
        .join(",");
    let unpinned = format!("--client-cpus {cpus} --server-cpus {cpus}");
    for workload in ["select-only", "subxact-loop"] {
        let sides = [
            ("isolated", "fixed", 10, unpinned.as_str()),
            ("paired", "fixed", 30, paired_flags),
            ("paired", "shuffled", 20, paired_flags),
        ];
        let flags = sides.map(|(mode, layouts, rounds, more)| format!("--control --workload {workload} --mode {mode} --layouts {layouts} --rounds {rounds} {more}"));
        let measured = Rounds::side_by_side(flags, 3)?;
        let seconds_to_one_percent = |rounds: &Rounds| {
            anyhow::Ok(rounds.variance()? * (1.96_f64 / 0.01).powi(2) * rounds.seconds_a_round())
        };
        for ((mode, layouts, ..), rounds) in sides.iter().zip(&measured) {
            let seconds = seconds_to_one_percent(rounds)?;
            println!(
                "| {workload} | {mode}, {layouts} | {} | {:.2} | {:.1}% | {seconds:.1} | 1/{:.0} |",
                rounds.log_ratios.len(),
                rounds.seconds_a_round(),
                100.0 * rounds.variance()?.sqrt(),
                seconds_to_one_percent(&measured[0])? / seconds
            );
        }
    }
    Ok(())
}

fn bias(filter: &str, effort: usize) -> Result<()> {
    println!(
        "| cell | paired | isolated | paired / isolated | 95% interval | allowed |\n| --- | --- | --- | --- | --- | --- |"
    );
    let workloads = [
        (SLOWDOWN, "subxact-loop", 2, 25),
        (V3, "copy --axis rows=1000", 5, 7),
        (V3, "copy --axis rows=100000", 5, 7),
    ];
    for (patch, workload, allowed, rounds) in workloads {
        for cell in [1, 4, 8]
            .map(|clients| format!("{workload} --axis clients={clients}"))
            .iter()
            .filter(|cell| cell.contains(filter))
        {
            let side = |mode, rounds| {
                format!("{patch} --workload {cell} --layouts fixed --mode {mode} --rounds {rounds}")
            };
            let [paired, isolated] = Rounds::side_by_side(
                [side("paired", rounds * 3 / 2), side("isolated", rounds)],
                2 * effort,
            )?;
            let (paired, isolated) = (paired.interval()?, isolated.interval()?);
            let (difference, half_width) = (
                paired.estimate - isolated.estimate,
                paired.half_width().hypot(isolated.half_width()),
            );
            let [paired, isolated, ratio, low, high] = [
                paired.estimate,
                isolated.estimate,
                difference,
                difference - half_width,
                difference + half_width,
            ]
            .map(|log| 100.0 * log.exp());
            println!(
                "| {} | {paired:.1}% | {isolated:.1}% | {ratio:.1}% | {low:.1} to {high:.1}% | {allowed}% |",
                cell.replace("--axis ", "")
            );
        }
    }
    Ok(())
}

fn false_alarms() -> Result<()> {
    const RUNS: usize = 40;
    let mut alarms = 0;
    for seed in 1..=RUNS {
        let stop = if seed % 2 == 0 { "--budget 6s" } else { "--rounds 5" };
        let result = run(&format!(
            "--control --workload subxact-loop --axis iterations=1,100,1000 {stop} --seed {seed}"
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
        let mut agent = agent(&format!("{patch} --workload copy"))?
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
