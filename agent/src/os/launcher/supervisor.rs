//! The small process between the agent and each child.
//!
//! It adopts the child's orphans, and ends them all when the child exits or when its standard
//! input closes. The kernel closes that pipe however the agent dies, SIGKILL included.

use super::shutdown;
use crate::os::process::Process;
use crate::os::user::User;
use anyhow::{Context, Result};
use rustix::process::{self as os, Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};

pub const NAME: &str = "patchbench-supervisor";
pub const ORDERS: &str = "PATCHBENCH_SUPERVISOR";

#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub user: Option<User>,
    pub cpus: Vec<usize>,
    pub quit_first: bool,
    pub folder: OsString,
    /// Not the supervisor's own, since it may be root and a spec may set `LD_PRELOAD`.
    pub env: Vec<(OsString, OsString)>,
}

pub fn main_if_supervisor() -> Option<ExitCode> {
    let mut args = std::env::args_os();
    (args.next()? == NAME).then(|| {
        supervisor(args.collect()).unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            ExitCode::from(127)
        })
    })
}

fn supervisor(command: Vec<OsString>) -> Result<ExitCode> {
    let orders: Orders = serde_json::from_str(&std::env::var(ORDERS)?)?;
    // Else `pkill agent` and top would take it for the agent, or for a program named `exe`.
    rustix::thread::set_name(c"patchbench-sv")?;
    os::set_child_subreaper(Some(os::getpid()))?;
    // Keeps a patched program from regaining rights through setuid files.
    if orders.user.is_some() {
        rustix::thread::set_no_new_privs(true)?;
    }
    os::umask(rustix::fs::Mode::from_raw_mode(0o022));
    if !orders.cpus.is_empty() {
        Process::current().pin(&orders.cpus)?;
    }
    let signal = if orders.quit_first { Signal::QUIT } else { Signal::KILL };
    let child = spawn(&command, orders, signal)?;

    std::thread::spawn(move || {
        let _ = std::io::stdin().read(&mut [0]);
        shutdown::end(Process(child.as_raw_pid().cast_unsigned()));
    });
    let status = loop {
        match os::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == child => break status,
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    };
    shutdown::end_orphans();
    Ok(ExitCode::from(
        status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)).unwrap_or(1)
            as u8,
    ))
}

#[allow(unsafe_code)]
fn spawn(command: &[OsString], orders: Orders, signal: Signal) -> Result<Pid> {
    let (program, args) = command.split_first().context("no command")?;
    let mut child = Command::new(program);
    child.args(args).env_clear().envs(orders.env).current_dir(orders.folder).stdin(Stdio::null());
    if let Some(user) = orders.user {
        child.uid(user.uid).gid(user.gid);
    }
    // SAFETY: the closure makes two system calls and allocates nothing. It runs after the change
    // of user, which would clear the death signal.
    unsafe {
        child.pre_exec(move || {
            // Without a terminal, nothing can prompt for a password or type into the user's shell.
            os::setsid()?;
            Ok(os::set_parent_process_death_signal(Some(signal))?)
        });
    }
    Ok(Pid::from_child(
        &child.spawn().with_context(|| format!("cannot start {}", program.display()))?,
    ))
}
