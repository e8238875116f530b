//! What earlier runs leave: results to look at again, and a cache to see and free.

use crate::support::{Project, Ran};
use crate::twins;
use std::fs::File;

fn with_own_cache(project: &Project, arguments: &str) -> std::process::Command {
    let mut agent = project.agent(arguments);
    agent.env("PATCHBENCH_CACHE", project.path("cache"));
    agent
}

#[test]
fn past_runs_are_listed_and_found_by_id_or_as_the_last() {
    let project = twins("script = 'q.sql'");
    project.write("q.sql", "SELECT 1;");
    let run = |arguments: &str| Ran::of(&mut with_own_cache(&project, arguments));
    run("report last").exits(2).says("no file or past run `last`");
    let first = run("run --rounds 1 --title First").exits(0).stdout;
    let second = run("run --rounds 1 --title Second --out r.json").exits(0).stdout;
    std::fs::remove_file(project.path("r.json")).unwrap();

    let listing = run("results").exits(0).stdout;
    let [newer, summary, older, _] = listing.lines().collect::<Vec<_>>()[..] else {
        panic!("{listing}")
    };
    assert!(newer.ends_with("UTC  Second") && older.ends_with("UTC  First"), "{listing}");
    assert!(summary.contains("twin"), "{listing}");
    assert_eq!(run("report last").exits(0).stdout, second);
    assert_eq!(run(&format!("report {older:.14}")).exits(0).stdout, first);
    run("cache clean").exits(0);
    assert_eq!(run("results").stdout, listing);
}

#[test]
fn the_cache_is_shown_in_words_and_freed_of_what_is_unused() {
    let project = Project::new();
    let run = |arguments: &str| Ran::of(&mut with_own_cache(&project, arguments));
    let add_source = |version: &str| {
        let configure = format!("PACKAGE_VERSION='{version}'\nexit 1\n");
        project.write("pg/configure", configure).write("pg/src/backend/main.c", "");
    };
    let check = "check --base pg --control --workload select-only";
    add_source("99.1");
    run(check).exits(0);
    let entry = project.path("cache/sources-1").read_dir().unwrap().next().unwrap().unwrap();
    let in_use =
        File::open(project.path(&format!("cache/locks/{}.use", entry.file_name().display())));
    in_use.as_ref().unwrap().lock_shared().unwrap();
    add_source("99.2");
    run(check).exits(0);
    run("cache").exits(0).prints("source of PostgreSQL 99.1").prints("PostgreSQL 99.2");
    assert!(!run("cache clean").exits(0).prints("PostgreSQL 99.1").stdout.contains("99.2"));

    drop(in_use);
    let limited = |limit| {
        let mut agent = with_own_cache(&project, &check.replace("check", "run"));
        Ran::of(agent.env("PATCHBENCH_CACHE_LIMIT", limit))
    };
    limited("plenty").exits(2).says("PATCHBENCH_CACHE_LIMIT is no size");
    limited("0M").exits(1).says("configure");
    assert!(!run("cache").exits(0).stdout.contains("PostgreSQL"));
}
