//! Times a command exactly, from a process right beside it.
//!
//! The agent cannot: it polls its children, and a sandbox takes milliseconds to set up. So a copy of
//! the agent's program runs in there under another name, starts the command, and waits for it.

use super::{files, launcher};
use anyhow::{Context, Result};
use rustix::process::{Pid, WaitOptions, getpid, set_child_subreaper, wait};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::time::{Duration, Instant};

const NAME: &str = "patchbench-timer";

/// The timer prints it after the command's own output.
#[derive(Serialize, Deserialize)]
pub struct Timing {
    pub elapsed: Duration,
    /// What the command and its descendants used.
    pub cpu: Duration,
    /// The largest resident set among them.
    pub memory_bytes: u64,
}

/// Puts the timer into `folder`, once. Children may be unable to reach the agent's own file.
pub fn install(folder: &Path) -> Result<PathBuf> {
    let path = folder.join(NAME);
    if !path.exists() {
        std::fs::copy("/proc/self/exe", &path).context("cannot copy the agent's program")?;
        files::make_executable(&path)?;
        // It must not be written out during a trial.
        files::open(&path)?.sync_data()?;
    }
    Ok(path)
}

/// Splits what the timer printed into the command's output and its timing.
pub fn split(output: &str) -> (&str, Option<Timing>) {
    match output.rsplit_once(&format!("\n{NAME} ")) {
        Some((own, rest)) => {
            (own, rest.lines().next().and_then(|line| serde_json::from_str(line).ok()))
        }
        None => (output, None),
    }
}

pub fn main_if_timer() -> Option<ExitCode> {
    let mut args = std::env::args_os();
    (Path::new(&args.next()?).file_name()? == NAME).then(|| {
        time(&Vec::from_iter(args)).unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            ExitCode::from(127)
        })
    })
}

fn time(command: &[OsString]) -> Result<ExitCode> {
    let (program, args) = command.split_first().context("no command")?;
    // A server that pg_ctl starts loses its parent, and its usage would go uncounted with that.
    set_child_subreaper(Some(getpid()))?;
    let started = Instant::now();
    let child = Pid::from_raw(Command::new(program).args(args).spawn()?.id() as i32);
    let status = loop {
        if let Some((_, status)) =
            wait(WaitOptions::empty())?.filter(|(pid, _)| Some(*pid) == child)
        {
            break ExitStatus::from_raw(status.as_raw());
        }
    };
    let elapsed = started.elapsed();
    // Only a reaped process counts, and `pg_ctl stop` returns just before its server has exited.
    launcher::end_orphans();
    let usage = usage_of_children();
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let timing = Timing {
        elapsed,
        cpu: time(usage.ru_utime) + time(usage.ru_stime),
        memory_bytes: usage.ru_maxrss as u64 * 1024,
    };
    println!("\n{NAME} {}", serde_json::to_string(&timing)?);
    Ok(ExitCode::from(
        status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
    ))
}

#[allow(unsafe_code)]
fn usage_of_children() -> libc::rusage {
    // SAFETY: all zeros are a valid `rusage`, and the call only fills it in.
    unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    }
}
