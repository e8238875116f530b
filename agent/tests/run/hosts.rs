//! Hosts as people have them: containers, small disks, proxies and damaged caches.

use crate::support::{AGENT, Project, Ran, Running, Server, eventually};
use crate::{TWIN_ON_A_SCRIPT, warning_kinds};
use rustix::process::Signal;
use std::process::{Command, Stdio};

/// The agent under another command, whose words are split as a shell would.
fn under(project: &Project, wrapper: &str, arguments: &str) -> Command {
    let words = shlex::split(&format!("{wrapper} '{AGENT}' {arguments}")).unwrap();
    let mut command = project.command(&words[0]);
    command.args(&words[1..]);
    command
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

#[test]
fn root_with_a_container_s_capabilities_pins_and_reads_counters() {
    let project = Project::prebuilt(TWIN_ON_A_SCRIPT);
    project.write("q.sql", "SELECT 1;");
    // An ordinary user has neither capability to begin with.
    let wrapper = if is_root() { "setpriv --bounding-set -sys_nice,-sys_ptrace" } else { "env" };
    let report = Ran::of(&mut under(&project, wrapper, "run --format json --out r.json")).exits(0);
    assert!(!warning_kinds(&report.json()).contains(&"not-pinned"));
    let result = project.result("r.json");
    assert!(result.settings[0].shared_cpu.is_some());
    assert_eq!(result.settings[0].settings["huge_pages"], "try");
    assert!(result.evidence[0].read_bytes_per_transaction.is_some());
}

#[test]
fn a_full_disk_is_no_variant_s_failure() {
    let project = Project::prebuilt(
        "[variants.big]\nsettings = { 'my.file' = '/dev/full' }\n\
         [[workloads]]\nname = 'mine'\nstatement = 'q.sql'",
    );
    project.write(
        "q.sql",
        "DO $$ BEGIN EXECUTE format('COPY (SELECT generate_series(1, 9999)) TO %L', \
         coalesce(current_setting('my.file', true), '/dev/null')); END $$;",
    );
    project.run("run --rounds 1 --out r.json").exits(1).says("error: this host's disk is full");
    assert!(project.result("r.json").trials.is_empty());
}

#[test]
fn a_proxy_is_not_asked_for_loopback_and_is_named_when_it_fails() {
    let (project, server) = (Project::new(), Server::start());
    // Nothing can listen on a port that a connection holds.
    let held = std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let closed = format!("http://{}", held.local_addr().unwrap());
    let report = |server: &str| {
        let mut agent = project.agent(&format!("report {server}/runs/0123456789abcdef01234567"));
        for variable in ["http_proxy", "https_proxy", "HTTPS_PROXY", "ALL_PROXY"] {
            agent.env(variable, &closed);
        }
        Ran::of(agent.env_remove("NO_PROXY").env_remove("no_proxy"))
    };
    report(&server.url).says("refused: ");
    report("https://farm.invalid").says("through https_proxy, the proxy 127.0.0.1");
}

#[test]
fn ccache_may_stand_in_for_gcc() {
    let project = Project::new();
    Ran::of(project.command("sh").args(["-ec", "mkdir bin; ln -s $(which ccache) bin/gcc"]))
        .exits(0);
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    Ran::of(project.agent("doctor").env("PATH", path)).prints("gcc works for builds");
}

#[test]
fn an_interrupted_initdb_leaves_no_shared_memory() {
    let project = Project::prebuilt(TWIN_ON_A_SCRIPT);
    project.write("q.sql", "SELECT 1;");
    // Each segment has an id and the pid of the process that created it.
    let creators = || {
        let segments = std::fs::read_to_string("/proc/sysvipc/shm").unwrap();
        Vec::from_iter(segments.lines().skip(1).map(|line| {
            let fields = Vec::from_iter(line.split_whitespace());
            (fields[1].to_owned(), fields[4].to_owned())
        }))
    };
    for signal in [Signal::INT, Signal::KILL] {
        let mut agent = Running::start(project.agent("run").stderr(Stdio::null()));
        let segment = eventually("initdb's shared memory", || {
            creators().into_iter().find(|(_, creator)| {
                let folder = std::fs::read_link(format!("/proc/{creator}/cwd"));
                folder.is_ok_and(|folder| folder.starts_with(project.path("scratch")))
            })
        });
        agent.signal(signal);
        agent.0.wait().unwrap();
        eventually("every child to end", || project.processes().is_empty().then_some(()));
        assert!(!creators().contains(&segment));
    }
}

#[test]
fn two_runs_with_one_out_file_lose_neither_result() {
    let project = Project::prebuilt(TWIN_ON_A_SCRIPT);
    project.write("q.sql", "SELECT 1;");
    let mut first = project.agent("run --rounds 100000 --out r.json");
    first.env("PATCHBENCH_HOST_LOCK", project.path("other.lock"));
    let mut first = Running::start(first.stdout(Stdio::null()).stderr(Stdio::null()));
    eventually("the first result", || project.path("r.json").exists().then_some(()));
    project.run("run --out r.json").exits(0);
    let second = project.result("r.json");
    first.signal(Signal::INT);
    first.0.wait().unwrap();
    assert_ne!(project.result("r.json").id, second.id);
    let kept = crate::support::cache().join(format!("results/{}.json", second.id));
    assert_eq!(project.result(kept.to_str().unwrap()).trials, second.trials);
}

mod with_a_build {
    use super::*;
    use patchbench_model::farm::{RunState, RunView};

    /// Queues a run, has a sandboxing agent take it, and returns its id once `is_over` holds.
    fn on_a_farm(
        project: &Project,
        server: &Server,
        arguments: &str,
        is_over: fn(&RunView) -> bool,
    ) -> String {
        let mut work = project
            .agent(&format!("work --server {} --sandbox require --cache-limit 1T", server.url));
        work.env("PATCHBENCH_TOKEN", server.token("bench", "agent")).stderr(Stdio::null());
        let _worker = Running::start(&mut work);
        let mut submit = project.agent(&format!(
            "submit --server {} --base 18 --control --workload q.sql --layouts fixed {arguments}",
            server.url
        ));
        submit.env("PATCHBENCH_TOKEN", server.token("reviewer", "user"));
        let run = format!("/api/v1/runs/{}", Ran::of(&mut submit).exits(0).stdout.trim());
        crate::support::within(crate::support::A_RUN, "the run", || {
            let view: RunView = serde_json::from_str(&server.get(&run)).unwrap();
            assert!(is_over(&view) || !view.state.has_ended(), "{view:?}");
            is_over(&view).then_some(())
        });
        run
    }

    #[test]
    fn a_sandboxed_run_does_not_count_itself_as_other_load() {
        let (project, server) = (Project::with_base().alone(), Server::start());
        project.write("q.sql", "SELECT count(*) FROM generate_series(1, 10000);");
        let is_done = |view: &RunView| view.state == RunState::Done;
        let run = on_a_farm(&project, &server, "--rounds 2 --duration 1s", is_done);
        let report =
            serde_json::from_str(&server.get(&format!("{run}/report?format=json"))).unwrap();
        assert!(!warning_kinds(&report).contains(&"other-load"), "{}", report["warnings"]);
    }

    #[test]
    fn a_run_that_meets_a_full_disk_is_given_back() {
        let (project, server) = (Project::with_base(), Server::start());
        project.write("q.sql", "COPY (SELECT generate_series(1, 9999)) TO '/dev/full';");
        on_a_farm(&project, &server, "--rounds 1", |view| {
            view.state == RunState::Queued
                && view.reason.as_ref().is_some_and(|reason| reason.contains("disk is full"))
        });
    }
}
