//! Bisections, histories and follows, on real commits of PostgreSQL.

mod support;

use rustix::process::Signal;
use std::process::Stdio;
use support::history::Repository;
use support::{A_RUN, Project, Ran, Running, Server, within};

/// One commit is 50 times slower, so that no noise can hide it.
const BRIEF: &str = "--workload q.sql --layouts fixed --rounds 6 --duration 30ms";

fn project() -> Project {
    let project = Project::with_base();
    project.write("q.sql", "SELECT 1;");
    project
}

#[test]
fn a_bisection_skips_a_broken_commit_goes_on_after_an_interrupt_and_names_the_culprit() {
    let project = project();
    let repository = Repository::new(&project);
    repository.commit("Break the build", "echo broken >> src/backend/access/brin/brin.c");
    repository.commit("Mend it", "git checkout HEAD^ src/backend/access/brin/brin.c");
    let culprit = repository.commit_slowdown();
    let bisect = format!("bisect --repo pg --good HEAD~3 --bad master {BRIEF}");

    let log = std::fs::File::create(project.path("log")).unwrap();
    let mut first = Running::start(project.agent(&format!("{bisect} --restart")).stderr(log));
    let logged = || std::fs::read_to_string(project.path("log")).unwrap();
    within(A_RUN, "the second comparison", || {
        assert!(first.0.try_wait().unwrap().is_none(), "{}", logged());
        logged().contains("3 commits left").then_some(())
    });
    first.signal(Signal::INT);
    assert_eq!(first.0.wait().unwrap().code(), Some(1), "{}", logged());

    let ran = project.run(&format!("{bisect} --format json")).exits(0).says("going on where");
    assert!(!ran.stderr.contains("both ends"), "{}", ran.stderr);
    let report = ran.json();
    assert_eq!(report["culprit"], culprit);
    assert_eq!(report["bisection"]["skipped"][0]["subject"], "Break the build");
    assert_eq!(report["tables"][0]["cells"][0]["variants"][0]["verdict"], "slower");

    let mail = project.run(&format!("{bisect} --format mail")).exits(0).says("measured earlier");
    let mail =
        mail.prints(&format!("Subject: q is slower since {culprit:.10} (Sleep in each query)"));
    assert!(!mail.prints("SELECT 1;").stdout.contains("patchbench-test-"));
    assert_eq!(repository.shell("git status --porcelain --branch"), "## master");
}

#[test]
fn a_history_marks_the_step_and_a_follow_names_it_across_a_restart() {
    let (project, mut server) = (project(), Server::start());
    let repository = Repository::new(&project);
    let [user, agent] = ["user", "agent"].map(|role| server.token(role, role));
    let url = server.url.clone();
    let as_user = |arguments: &str| {
        let mut command = project.agent(&format!("{arguments} --server {url}"));
        Ran::of(command.env("PATCHBENCH_TOKEN", &user)).exits(0)
    };
    let id = as_user(&format!("follow --repo pg --ref master --every 1s {BRIEF}"))
        .stdout
        .trim()
        .to_owned();
    let page = |server: &Server, words: &str| {
        within(A_RUN, words, || server.get(&format!("/follows/{id}")).contains(words).then_some(()))
    };
    let worker = |flags: &str| {
        let mut worker = project.agent(&format!("work --server {url} --cache-limit 1T {flags}"));
        Running::start(worker.env("PATCHBENCH_TOKEN", &agent).stderr(Stdio::null()))
    };
    let declining = worker("--name strict");
    page(&server, "--allow-source");
    drop(declining);
    let _worker = worker(&format!("--name bench --allow-source {}", project.path("pg").display()));
    page(&server, "Start from 18</a>");

    server.kill();
    let culprit = repository.commit_slowdown();
    server.serve(&[]);
    page(&server, &format!("q is slower since {culprit:.10} (Sleep in each query)"));
    as_user(&format!("follow --end {url}/follows/{id}"));
    as_user("follow --list").prints(&format!("{id}  ended"));

    let history = as_user(&format!("history --repo pg --commits HEAD~1.. --restart {BRIEF}"));
    let history = history.prints(">> step, slower: tps -").says("chart: ");
    let chart = history.stderr.rsplit(&url).next().unwrap().trim();
    assert!(server.get(chart).contains("q: tps over commits"));
}

#[test]
fn a_range_that_cannot_be_searched_is_refused_with_the_fix() {
    let project = Project::new();
    let script =
        "git init -q -b master pg; cd pg; git config user.name a; git config user.email a@b
        for n in 1 2 3; do git commit -q --allow-empty -m $n; done
        git checkout -q -b side HEAD~2; git commit -q --allow-empty -m side";
    Ran::of(project.command("sh").args(["-ec", script])).exits(0);
    for (arguments, words) in [
        ("bisect --repo pg --good master --bad master~1", "swap them"),
        ("bisect --repo pg --good side --bad master", "where they part"),
        ("bisect --repo pg --good master --bad master", "the same commit"),
        ("bisect --repo pg --good absent --bad master", "no branch, tag or commit `absent`"),
        ("bisect --repo absent --good side --bad master", "cannot find --repo absent"),
        ("bisect --repo pg --good master~1 --bad master --base 18", "cannot be used with"),
        ("bisect --repo pg --good master~1 --bad master --in-reply-to 'a b'", "not a Message-ID"),
        ("history --repo pg --commits master", "A..B or A,B,C"),
        ("history --repo pg --commits side...master", "A..B or A,B,C"),
        ("history --repo pg --commits master~1..master --hunt", "name the workloads"),
        ("follow --server http://127.0.0.1:1", "--ref"),
    ] {
        project.run(&format!("{arguments} --workload select-only")).exits(2).says(words);
    }
    let no_postgres =
        "bisect --repo pg --good master~1 --bad master --workload select-only --format json";
    let report = project.run(no_postgres).exits(1).json();
    assert!(report["culprit"].is_null() && report["bisection"]["ending"] == "failed", "{report}");
}
