//! How much of the engine the suite makes hot, and what reviews and hunts find.

use crate::agent::{self, Agent};
use crate::upstream::{self, Commit, Function};
use anyhow::{Context, Result};
use patchbench_model::RunResult;
use patchbench_report::{Options, Report, Verdict};
use rand::SeedableRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand_chacha::ChaCha8Rng;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Instant;

const HOT_CALLS_A_SECOND: u64 = 1000;
/// Reach is counted in no more files than this at once.
const MOST_FILES: usize = 200;
const NOTHING: &str = r#"__asm__ volatile("nop");"#;
/// A planted delay makes this many turns of a loop in each second of the cell that calls it most.
const TURNS_A_SECOND: u64 = 500_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// A clone of PostgreSQL, whose log is read
    #[arg(long, value_name = "DIR")]
    repo: PathBuf,
    /// The unpacked source of the release that `--base 18` stands for
    #[arg(long, value_name = "DIR")]
    source: PathBuf,
    /// Then review so many patches that each delay one of the functions
    #[arg(long, value_name = "N", default_value_t = 0)]
    delays: usize,
    /// Then review so many patches that each add an empty instruction to a hot one
    #[arg(long, value_name = "N", default_value_t = 0)]
    harmless: usize,
    /// Leave out so many of the first reviews, to go on from an earlier run
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: usize,
    /// Keep the counts here, and take them from here if the file exists
    #[arg(long, value_name = "FILE")]
    counts: Option<PathBuf>,
    /// Further flags for the reviews
    #[arg(last = true)]
    flags: Vec<String>,
}

pub fn coverage(args: &Args) -> Result<()> {
    let mut commits = upstream::speed_ups(&args.repo, &args.source)?;
    let found = commits.len();
    commits.retain(|commit| !commit.functions.is_empty());
    let rates = match args.counts.as_ref().filter(|file| file.exists()) {
        Some(file) => serde_json::from_slice(&std::fs::read(file)?)?,
        None => calls_a_second(&commits)?,
    };
    if let Some(file) = &args.counts {
        std::fs::write(file, serde_json::to_vec(&rates)?)?;
    }
    let rate = |it: &Function| rates.get(&format!("{} {}", it.file, it.name)).copied().unwrap_or(0);
    let busiest = |commit: &Commit| commit.functions.iter().map(rate).max().unwrap_or(0);
    for commit in commits.iter().filter(|it| busiest(it) < HOT_CALLS_A_SECOND) {
        let names = Vec::from_iter(
            commit.functions.iter().take(8).map(|it| format!("{} {}", it.name, rate(it))),
        );
        println!("cold: {}: {}", commit.subject, names.join(", "));
    }
    let with = |least| commits.iter().filter(|it| busiest(it) >= least).count();
    println!(
        "Of {found} commits, {} changed a function that the release has. The suite calls one in {}, and {HOT_CALLS_A_SECOND} times a second in {}.",
        commits.len(),
        with(1),
        with(HOT_CALLS_A_SECOND)
    );

    let mut random = ChaCha8Rng::seed_from_u64(1);
    let drawn = Vec::from_iter(commits.sample(&mut random, args.delays));
    let delay = |commit: &Commit| {
        let function = commit.functions.iter().choose(&mut random)?;
        let turns = (TURNS_A_SECOND / rate(function).max(1)).clamp(20, 1_000_000);
        let statement = format!("for (volatile int planted = 0; planted < {turns}; planted++);");
        let name = format!("a delay in {}, with {} calls a second", function.name, rate(function));
        Some((name, upstream::planting([function], &statement)))
    };
    let delays = Vec::from_iter(drawn.into_iter().filter_map(delay));
    let all = BTreeSet::from_iter(commits.iter().flat_map(|commit| &commit.functions));
    let hot = all
        .into_iter()
        .filter(|it| rate(it) >= HOT_CALLS_A_SECOND)
        .sample(&mut random, args.harmless);
    let harmless =
        |it: &Function| (format!("no change in {}", it.name), upstream::planting([it], NOTHING));
    let (skipped, flags) = (args.skip.saturating_sub(delays.len()), args.flags.join(" "));
    let delays = delays.into_iter().skip(args.skip).collect();
    review_all("delays", delays, &flags, &[Verdict::Slower])?;
    let harmless = hot.into_iter().map(harmless).skip(skipped).collect();
    review_all("harmless patches", harmless, &flags, &[Verdict::Slower, Verdict::Faster])
}

/// By file and name, in the cell that calls each most. The build that counts is slower than one that is timed.
fn calls_a_second(commits: &[Commit]) -> Result<BTreeMap<String, u64>> {
    let all =
        Vec::from_iter(BTreeSet::from_iter(commits.iter().flat_map(|commit| &commit.functions)));
    let by_file = Vec::from_iter(all.chunk_by(|one, next| one.file == next.file));
    let mut rates = BTreeMap::new();
    for files in by_file.chunks(MOST_FILES) {
        let patch = upstream::planting(files.concat(), NOTHING);
        let result = review(&patch, "--rounds 1 --duration 1ms --layouts fixed")?;
        let changed = result.provenance.as_ref().and_then(|it| it.builds[1].changed.as_ref());
        let functions = &changed.context("nothing was counted")?.functions;
        for (index, rate) in
            result.screening().and_then(|it| it.rates.get(&1)).context("nothing ran")?
        {
            rates.insert(format!("{} {}", functions[*index].file, functions[*index].name), *rate);
        }
    }
    Ok(rates)
}

fn review(patch: &str, flags: &str) -> Result<RunResult> {
    let file = tempfile::Builder::new().suffix(".patch").tempfile()?;
    std::fs::write(file.path(), patch)?;
    agent::run(&format!("--patch {} --workload auto {flags}", file.path().display()))
}

fn review_all(
    what: &str,
    patches: Vec<(String, String)>,
    flags: &str,
    claims: &[Verdict],
) -> Result<()> {
    patches.iter().for_each(|(name, _)| println!("to review: {name}"));
    let mut claimed = 0;
    for (name, patch) in &patches {
        let started = Instant::now();
        let report = Report::new(&review(patch, flags)?, &Options::default())?;
        claimed += usize::from(claims.iter().any(|verdict| report.any(*verdict)));
        println!("{name}, {:.0} s: {}", started.elapsed().as_secs_f64(), report.summary);
    }
    if !patches.is_empty() {
        println!("{claimed} of {} {what} were called one of {claims:?}", patches.len());
    }
    Ok(())
}

/// One cell of 400 has a fifth more rows to count in the variant.
pub fn hunt() -> Result<()> {
    let (folder, sizes) = (tempfile::tempdir()?, Vec::from_iter(1..=20));
    let spec = format!(
        "[base]\nrelease = '18'\nvariables = {{ more = '0' }}\n[variants.planted]\nvariables = {{ more = '200' }}\n\
         [[workloads]]\nname = 'sweep'\nscript = 'sweep.sql'\naxes = {{ a = {sizes:?}, b = {sizes:?} }}\n"
    );
    let script = "\\set rows 1000 + CASE WHEN :a = 7 AND :b = 13 THEN :more ELSE 0 END\nSELECT count(*) FROM generate_series(1, :rows);";
    std::fs::write(folder.path().join("bench.toml"), spec)?;
    std::fs::write(folder.path().join("sweep.sql"), script)?;
    let started = Instant::now();
    let result =
        agent::result_of(Agent::current()?.command("--hunt --budget 5m").arg(folder.path()))?;
    let report = Report::new(&result, &Options::default())?;
    println!(
        "{:.0} s\n\n{}",
        started.elapsed().as_secs_f64(),
        report.render(patchbench_report::Format::Text)
    );
    Ok(())
}
