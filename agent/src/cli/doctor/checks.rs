//! What on this host would block or disturb a run, and the fix.

use crate::evidence::profile;
use crate::os::capacity::{self, MB};
use crate::os::launcher::Launcher;
use crate::os::load::LoadMeter;
use crate::os::{http, tools};
use crate::workspace::Workspace;
use crate::workspace::cache::Cache;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Fine,
    Disturbs,
    Blocks,
}

pub struct Diagnosis {
    pub subject: &'static str,
    pub health: Health,
    pub text: String,
}

pub fn examine(workspace: &Workspace, cache: &Cache) -> Vec<Diagnosis> {
    use Health::{Blocks, Disturbs};
    let host = crate::os::host::describe();
    let required = |programs: &[&str]| {
        tools::require(programs).map(|()| programs.join(", ")).map_err(|error| error.to_string())
    };
    let scratch = workspace.scratch.root().parent().unwrap_or(workspace.scratch.root());
    let checks = [
        ("build tools", Blocks, required(tools::FOR_BUILDING)),
        ("compiler", Blocks, compiler(workspace)),
        ("source tools", Blocks, required(&["tar", "bzip2"])),
        ("git", Disturbs, required(&["git"])),
        ("linker", Disturbs, linker()),
        (
            "perf",
            Disturbs,
            profile::try_perf(workspace)
                .map(|event| format!("--profile samples {event}"))
                .map_err(|error| format!("{error:#}")),
        ),
        ("sandbox", Disturbs, sandbox()),
        ("pinning", Disturbs, pinning(workspace)),
        ("counters", Disturbs, counters(workspace)),
        ("proxy", Disturbs, Ok(proxy())),
        ("governor", Disturbs, governor(host.governor.as_deref())),
        ("turbo", Disturbs, turbo(host.turbo)),
        ("load", Disturbs, load()),
        ("cache", Blocks, disk(cache.root())),
        ("scratch", Blocks, disk(scratch)),
        ("logs", Blocks, room_for_logs()),
        ("storage", Disturbs, storage(scratch)),
        (
            "memory",
            Blocks,
            at_least(
                capacity::available_memory() / MB,
                512,
                "MB available",
                "stop other programs or raise the limit",
            ),
        ),
        (
            "open files",
            Disturbs,
            at_least(
                patchbench_driver::raise_file_limit(),
                4096,
                "allowed",
                "1000 sessions need more; raise `ulimit -Hn`",
            ),
        ),
        (
            "processes",
            Disturbs,
            at_least(
                capacity::process_limit().min(1 << 22),
                4096,
                "allowed",
                "1000 sessions need more; raise `ulimit -u`",
            ),
        ),
    ];
    let diagnose = |(subject, if_bad, outcome): (_, _, Checked)| match outcome {
        Ok(text) => Diagnosis { subject, health: Health::Fine, text },
        Err(text) => Diagnosis { subject, health: if_bad, text },
    };
    checks.into_iter().map(diagnose).collect()
}

/// What was found, or what is wrong and its fix.
type Checked = Result<String, String>;

fn at_least(found: u64, needed: u64, unit: &str, fix: &str) -> Checked {
    if found >= needed {
        Ok(format!("{found} {unit}"))
    } else {
        Err(format!("only {found} {unit}; {fix}"))
    }
}

fn disk(path: &std::path::Path) -> Checked {
    let free = capacity::free_disk(path).map_err(|error| error.to_string())?;
    at_least(
        free / MB,
        2048,
        &format!("MB free in {}", path.display()),
        "make room, or move PATCHBENCH_CACHE or PATCHBENCH_SCRATCH",
    )
}

fn storage(path: &std::path::Path) -> Checked {
    if capacity::is_in_memory(path) {
        Err("data directories would be in memory; set PATCHBENCH_SCRATCH to a folder on a disk"
            .into())
    } else {
        Ok("data directories are on a disk".into())
    }
}

fn linker() -> Checked {
    let fast = crate::build::layout::fast_linkers().next();
    fast.map(|name| format!("rounds relink with {name}")).ok_or_else(|| {
        format!("rounds relink slowly; speed them up with: {}", tools::install_command(&["lld"]))
    })
}

fn sandbox() -> Checked {
    let works = Launcher::try_sandbox();
    works
        .map(|()| "bubblewrap confines queued runs".into())
        .map_err(|error| format!("queued runs would not be confined: {error:#}"))
}

/// It runs as a build's would, since a wrapper such as ccache may work only for the agent's user.
fn compiler(workspace: &Workspace) -> Checked {
    let compile = || {
        let folder = workspace.scratch.work_folder()?;
        let gcc = workspace.launcher.subject("gcc", folder.path()).writes(folder.path());
        gcc.args(["-c", "-include", "stdio.h", "-x", "c", "/dev/null", "-o", "empty.o"])
            .run("compile")
    };
    compile().map(|_| "gcc works for builds".into()).map_err(|error| format!("{error:#}"))
}

fn pinning(workspace: &Workspace) -> Checked {
    let works = workspace.launcher.try_pinning();
    works.map(|()| "a client and its backend can share a CPU".into()).map_err(|error| {
        format!("trials would run unpinned, which is noisier: {error:#}; allow sched_setaffinity, or give the agent CAP_SYS_NICE")
    })
}

fn counters(workspace: &Workspace) -> Checked {
    let read = workspace.launcher.with_idle_child(|child| Ok(child.cpu_time().and(child.io())));
    match read.map_err(|error| format!("{error:#}"))? {
        Some(_) => Ok("a node's CPU time and I/O can be read".into()),
        None => {
            Err("a node's CPU time or I/O will be unknown; in a container, add CAP_SYS_PTRACE"
                .into())
        }
    }
}

fn proxy() -> String {
    format!("releases come from {}", http::route(&crate::source::mirror()))
}

fn room_for_logs() -> Checked {
    let folder = capacity::OUTPUT_FOLDER;
    let free = capacity::free_disk(folder.as_ref()).map_or(0, |free| free / MB);
    let fix = "children write their output there, so make room";
    at_least(free, 64, &format!("MB free in {folder}"), fix)
}

fn governor(governor: Option<&str>) -> Checked {
    match governor {
        None => Ok("none is exposed, as in most virtual machines".into()),
        Some("performance") => Ok("performance".into()),
        Some(other) => Err(format!(
            "`{other}` changes the clock with the load; run: sudo cpupower frequency-set -g performance"
        )),
    }
}

fn turbo(turbo: Option<bool>) -> Checked {
    match turbo {
        None => Ok("no switch is exposed".into()),
        Some(false) => Ok("off".into()),
        Some(true) => Err("on, so the clock follows the temperature; under /sys/devices/system/cpu write 1 to intel_pstate/no_turbo or 0 to cpufreq/boost".into()),
    }
}

fn load() -> Checked {
    let meter = LoadMeter::start();
    if meter.is_blind() {
        return Err(
            "unknown, since /proc/stat cannot be read; no run will warn of other load".into()
        );
    }
    std::thread::sleep(Duration::from_secs(1));
    meter.foreign_cores().map_or(Ok("idle".into()), |cores| {
        Err(format!("others keep {cores:.1} cores busy; find them with `top` and stop them"))
    })
}
