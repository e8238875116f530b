//! Call stacks sampled by perf.

use crate::build::engine::Engine;
use crate::cluster::Role;
use crate::os::files;
use crate::os::launcher::{Launch, Launcher};
use crate::os::process::Process;
use crate::os::tools;
use crate::workspace::Workspace;
use anyhow::{Result, bail, ensure};
use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

const SECONDS: &str = "2";
const DATA: &str = "perf.data";
/// Made by perf's child, which starts only once perf has attached.
const ATTACHED: &str = "attached";

/// perf uses the software clock by itself where there are no counters.
fn perf_record<'a>(launcher: &'a Launcher, folder: &Path) -> Launch<'a> {
    launcher.tool("perf").in_folder(folder).args([
        "record",
        "--no-buildid",
        "--no-buildid-cache",
        "--freq=499",
        // An optimised build keeps no frame pointers.
        "--call-graph=dwarf,16384",
        // An ordinary user may not have the kernel's.
        "--user-callchains",
        "--output",
        DATA,
    ])
}

/// The event that perf samples here, or how to allow it.
pub fn try_perf(workspace: &Workspace) -> Result<String> {
    tools::require(&["perf"])?;
    let folder = tempfile::tempdir_in(workspace.scratch.root())?;
    if !perf_record(&workspace.launcher, folder.path()).arg("true").finish()?.status.success() {
        bail!(
            "perf may not sample here; allow it with: sudo sysctl kernel.perf_event_paranoid=1 (a container also needs CAP_PERFMON)"
        );
    }
    let events = workspace
        .launcher
        .tool("perf")
        .in_folder(folder.path())
        .arg("evlist")
        .run("read perf's data")?;
    Ok(events.lines().next().unwrap_or_default().into())
}

/// Samples these processes and those that they start, calling `keep_busy` until perf has enough.
pub fn record(
    workspace: &Workspace,
    engine: &Engine,
    processes: &[Process],
    mut keep_busy: impl FnMut(),
) -> Result<BTreeMap<String, u64>> {
    let folder = tempfile::Builder::new()
        .permissions(std::fs::Permissions::from_mode(0o755))
        .tempdir_in(workspace.scratch.root())?;
    // perf gives up if a process has gone before it attaches, so it is given only lasting ones.
    let lasting = processes.iter().filter(|process| {
        matches!(Role::of(**process), Role::Client | Role::IoWorker | Role::Service)
    });
    let pids = lasting.map(|process| process.0.to_string()).collect::<Vec<_>>().join(",");
    let mut perf = perf_record(&workspace.launcher, folder.path())
        .args(["--pid", &pids, "--", "sh", "-c", &format!(": >{ATTACHED}; sleep {SECONDS}")])
        .spawn()?;
    while !perf.has_exited() && !folder.path().join(ATTACHED).exists() {
        workspace.cancel().sleep(Duration::from_millis(5))?;
    }
    while !perf.has_exited() {
        workspace.cancel().check()?;
        keep_busy();
    }
    if !perf.wait(None)?.is_some_and(|status| status.success()) {
        // Its error names the fix, where the host is at fault.
        try_perf(workspace)?;
        let output = perf.output_from(0);
        let beginning = Vec::from_iter(output.lines().filter(|line| !line.is_empty()).take(2));
        bail!("perf failed: {}", beginning.join(" "));
    }

    files::open(&folder.path().join(DATA))?
        .set_permissions(std::fs::Permissions::from_mode(0o644))?;
    let script = workspace.launcher.analyst("perf", folder.path()).reads(&engine.home).args([
        "script",
        "--force",
        "--no-inline",
        "--fields=comm,ip,sym,dso",
    ]);
    let stacks = fold(&script.run("read perf's data")?);
    ensure!(!stacks.is_empty(), "perf took no samples");
    Ok(stacks)
}

/// From perf's blocks of frames, innermost first, to counts by `outer;inner`.
fn fold(script: &str) -> BTreeMap<String, u64> {
    let mut stacks = BTreeMap::new();
    for sample in script.split("\n\n") {
        let frames = sample.lines().filter_map(|line| {
            line.strip_prefix('\t')?.trim().split_once(' ')?.1.rsplit_once(" (")
        });
        let mut names: Vec<_> =
            frames.map(|(symbol, file)| name(symbol, file.trim_end_matches(')'))).collect();
        names.reverse();
        // Frames above the backend's main loop are the same in every stack.
        let main_loop = names.iter().position(|name| name == "PostgresMain").unwrap_or(0);
        if !names.is_empty() {
            *stacks.entry(names[main_loop..].join(";")).or_default() += 1;
        }
    }
    stacks
}

fn name(symbol: &str, file: &str) -> String {
    match symbol {
        "[unknown]" => {
            format!("[{}]", file.rsplit('/').next().unwrap_or(file).trim_matches(['[', ']']))
        }
        // The compiler's suffixes, such as `.part.0`, differ between builds of one function.
        _ => symbol.split(['.', ';']).next().unwrap_or(symbol).into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn folds_samples_from_the_main_loop_down() {
        let sample = "postgres \n\t  4a1 Forget.part.0 (/x/postgres)\n\t  7f0 [unknown] (/lib/libc.so.6)\n\t  4b2 PostgresMain (/x/postgres)\n\t  4c3 main (/x/postgres)\n\n";
        assert_eq!(
            super::fold(&sample.repeat(2)),
            [("PostgresMain;[libc.so.6];Forget".to_owned(), 2)].into()
        );
    }
}
