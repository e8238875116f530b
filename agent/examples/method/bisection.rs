//! Plants one slowdown among harmless commits, and counts how often and how fast it is found.

use crate::agent::{Agent, run};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

const SLOWED: &str = "src/backend/tcop/postgres.c";
const START_OF_QUERY: &str = "\tTRACE_POSTGRESQL_QUERY_START(query_string);\n";
/// Each harmless commit adds a function to one of the files here, which moves the code after it.
const HARMLESS: &str = "src/backend/executor";
const CELL: &str = "--workload select-only --axis clients=1";

#[derive(clap::Args)]
pub struct Args {
    /// Each has its own history, with the slowdown at another place
    #[arg(long, default_value_t = 10)]
    tries: usize,
    /// Leave out so many of the first tries, to go on from an earlier run
    #[arg(long, default_value_t = 0)]
    skip: usize,
    #[arg(long, default_value_t = 64)]
    commits: usize,
    /// The share of the throughput that is lost
    #[arg(long, default_value_t = 10.0)]
    percent: f64,
    /// Further flags for `agent bisect`
    #[arg(last = true)]
    flags: Vec<String>,
}

pub fn main(args: &Args) -> Result<()> {
    let folder = tempfile::tempdir_in("/var/tmp")?;
    let (repository, nanoseconds) = (folder.path(), delay(args.percent)?);
    println!("the slowdown spins for {nanoseconds:.0} ns in each query");
    let source = release_source()?;
    shell(
        repository,
        &format!("tar --strip-components=1 --no-same-owner -xf '{}'", source.display()),
    )?;
    shell(
        repository,
        "git init -q; git config gc.auto 0; git add -f .; git commit -qm 'Start'; git tag good",
    )?;

    let mut found = 0;
    for attempt in args.skip..args.tries {
        let place = 1 + (attempt * 37 + 22) % args.commits;
        let planted = make_history(repository, args.commits, place, nanoseconds)?;
        let flags = format!("--good good --bad HEAD {CELL} --format json {}", args.flags.join(" "));
        let (started, mut agent) = (Instant::now(), Agent::current()?.subcommand("bisect", &flags));
        let output =
            agent.arg("--repo").arg(repository).stderr(std::process::Stdio::inherit()).output()?;
        let report: Value =
            serde_json::from_slice(&output.stdout).context("the bisection failed")?;
        let (is_right, outcome) = (report["culprit"] == planted, &report["bisection"]);
        found += usize::from(is_right);
        println!(
            "try {}: commit {place} was {} after {:.0} s and {} runs; it ended as {}, with a ratio of {:.3} between the ends",
            attempt + 1,
            if is_right { "named" } else { "NOT named" },
            started.elapsed().as_secs_f64(),
            outcome["comparisons"],
            outcome["ending"],
            outcome["whole"]["ratio"].as_f64().unwrap_or(f64::NAN),
        );
    }
    println!("the culprit was named in {found} of {} tries", args.tries.saturating_sub(args.skip));
    Ok(())
}

/// How long each query must spin to lose this share. This run also makes the first build.
fn delay(percent: f64) -> Result<f64> {
    let result = run(&format!("--control {CELL} --rounds 10"))?;
    let report = patchbench_report::Report::new(&result, &Default::default())?;
    let tps = report.tables[0].cells[0].base.value.context("the base failed")?;
    Ok(1e9 / tps * percent / (100.0 - percent))
}

/// The tarball of 18 that the agent has just used.
fn release_source() -> Result<PathBuf> {
    let find = r#"find "${PATCHBENCH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/patchbench}"/releases/18.* -type f -size +1M | sort | tail -1"#;
    Ok(shell(Path::new("."), find)?.into())
}

/// Returns the id of the commit that has the slowdown.
fn make_history(
    repository: &Path,
    commits: usize,
    place: usize,
    nanoseconds: f64,
) -> Result<String> {
    shell(repository, "git reset -q --hard good")?;
    let files = fs::read_dir(repository.join(HARMLESS))?.flatten().map(|entry| entry.path());
    let mut files =
        Vec::from_iter(files.filter(|path| path.extension().is_some_and(|it| it == "c")));
    files.sort();
    // No history shares a build with another.
    let (mut planted, mark) = (String::new(), rand::random::<u32>());
    for (number, file) in (1..=commits).zip(files.iter().cycle()) {
        if number == place {
            plant(&repository.join(SLOWED), nanoseconds)?;
            planted =
                shell(repository, "git commit -qam 'Spin in each query'; git rev-parse HEAD")?;
        } else {
            let name = format!("int unused_{number}(int x)");
            fs::write(
                file,
                fs::read_to_string(file)?
                    + &format!("\n{name};\n{name} {{ return x ^ {}; }}\n", mark / 2),
            )?;
            shell(repository, &format!("git commit -qam 'Add unused function {number}'"))?;
        }
    }
    Ok(planted)
}

fn plant(file: &Path, nanoseconds: f64) -> Result<()> {
    let spin = format!(
        "\t{{\n\t\tinstr_time from, now;\n\n\t\tINSTR_TIME_SET_CURRENT(from);\n\t\tdo\n\t\t{{\n\
         \t\t\tINSTR_TIME_SET_CURRENT(now);\n\t\t\tINSTR_TIME_SUBTRACT(now, from);\n\
         \t\t}} while (INSTR_TIME_GET_NANOSEC(now) < {nanoseconds:.0});\n\t}}\n"
    );
    let text = fs::read_to_string(file)?;
    ensure!(text.contains(START_OF_QUERY), "{SLOWED} has changed");
    Ok(fs::write(file, text.replacen(START_OF_QUERY, &format!("{START_OF_QUERY}{spin}"), 1))?)
}

fn shell(folder: &Path, script: &str) -> Result<String> {
    let mut shell = Command::new("sh");
    for role in ["AUTHOR", "COMMITTER"] {
        shell.env(format!("GIT_{role}_NAME"), "patchbench");
        shell.env(format!("GIT_{role}_EMAIL"), "patchbench@example.org");
    }
    let output = shell.current_dir(folder).args(["-ec", script]).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().into())
}
