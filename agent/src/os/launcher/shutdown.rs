//! How a supervisor ends the processes below it.

use crate::os::process::{self, Process};
use rustix::process::{Signal, WaitOptions, wait};
use std::time::{Duration, Instant};

/// These release their shared memory if they are asked to quit, and leak it if they are killed.
/// initdb first finishes its step. A postmaster waits for backends, which may block signals.
const TIME_TO_QUIT: [(&str, Duration); 2] =
    [("initdb", Duration::from_secs(20)), ("postgres", Duration::from_secs(1))];

/// Has the PostgreSQL programs among `all`, which lists parents first, end in order.
pub fn quit_postgres(all: &[Process]) {
    let time_to_quit = |process: Process| {
        let name = process.name();
        TIME_TO_QUIT.iter().find(|(program, _)| *program == name).map(|(_, time)| *time)
    };
    let (mut asked, mut below) = (Vec::new(), std::collections::HashSet::new());
    for &process in all {
        if process.parent().is_some_and(|parent| below.contains(&parent)) {
            below.insert(process);
        } else if let Some(time) = time_to_quit(process) {
            process.signal(Signal::QUIT);
            below.insert(process);
            asked.push((process, Instant::now() + time));
        }
    }
    for (process, deadline) in asked {
        if !ends_by(process, deadline) {
            process::descendants(process.0).iter().for_each(|stuck| stuck.signal(Signal::KILL));
            ends_by(process, Instant::now() + Duration::from_secs(2));
        }
    }
}

/// Ends the supervisor's child, and with it the supervisor.
pub fn end(child: Process) {
    let everything = || process::descendants(std::process::id());
    quit_postgres(&everything());
    // bubblewrap exits once its program has. If it were killed, the kernel would discard the CPU
    // time of all that ran inside, and the agent would take that time for another's load.
    let deadline = Instant::now() + Duration::from_secs(1);
    while child.is_running() && Instant::now() < deadline {
        let programs = everything().into_iter().filter(|process| process.name() != "bwrap");
        programs.for_each(|program| program.signal(Signal::KILL));
        std::thread::sleep(Duration::from_millis(10));
    }
    if child.is_running() {
        child.signal(Signal::KILL);
    }
}

/// Ends and reaps all that is left below this process, which must be a subreaper.
pub fn end_orphans() {
    let mut asked = false;
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => {
                let orphans = process::descendants(std::process::id());
                if std::mem::replace(&mut asked, true) {
                    orphans.iter().for_each(|orphan| orphan.signal(Signal::KILL));
                } else {
                    quit_postgres(&orphans);
                }
                std::thread::sleep(Duration::from_micros(500));
            }
            Err(_) => return,
        }
    }
}

fn ends_by(process: Process, deadline: Instant) -> bool {
    while process.is_running() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(500));
    }
    !process.is_running()
}
