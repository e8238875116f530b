//! Every way to name a base. A stand-in tree is enough, since `agent check` builds nothing.

use crate::support::{Project, Ran};
use std::io::{BufRead, BufReader, Write};

const PATCH: &str =
    "--- a/src/backend/main.c\n+++ b/src/backend/main.c\n@@ -1 +1 @@\n-one\n+patched\n";

fn with_tree() -> Project {
    let project = Project::new();
    project
        .write("pg/configure", "PACKAGE_VERSION='99.1'\n")
        .write("pg/src/backend/main.c", "one\n")
        .write("fix.patch", PATCH);
    project
}

fn shell(project: &Project, script: &str) -> String {
    let mut shell = project.command("sh");
    for role in ["AUTHOR", "COMMITTER"] {
        shell
            .env(format!("GIT_{role}_NAME"), "patchbench")
            .env(format!("GIT_{role}_EMAIL"), "patchbench@example.org");
    }
    Ran::of(shell.args(["-ec", script])).exits(0).stdout
}

fn check(project: &Project, arguments: &str) -> std::process::Command {
    let mut agent = project.agent(&format!("check {arguments} --workload select-only"));
    agent.env("PATCHBENCH_CACHE", project.path("cache"));
    agent
}

/// Serves the project's files on loopback, with an index for `/`.
fn serve(project: &Project) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, root) = (listener.local_addr().unwrap(), project.path(""));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let path = head[0].split(' ').nth(1).unwrap().trim_start_matches('/');
            let body = std::fs::read(root.join(if path.is_empty() { "index.html" } else { path }))
                .unwrap();
            write!(
                stream,
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                body.len()
            )
            .unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    format!("http://{address}")
}

#[test]
fn a_tree_is_read_as_it_is_now_and_never_changed() {
    let project = with_tree();
    let listing = || shell(&project, "find pg -printf '%p %T@ %s\\n'");
    let before = listing();
    Ran::of(&mut check(&project, "--base pg --patch fix.patch"))
        .exits(0)
        .prints("99.1: PostgreSQL 99.1")
        .prints("applies fix.patch");
    assert_eq!(listing(), before);
    project.write("pg/src/backend/main.c", "patched\n");
    Ran::of(&mut check(&project, "--base pg --patch fix.patch")).exits(2).says("already applied");
    Ran::of(&mut check(&project, "--base pg/src --patch fix.patch"))
        .exits(2)
        .says("not PostgreSQL's source");
}

#[test]
fn a_tarball_comes_by_path_or_address_and_its_checksum_is_kept_to() {
    let project = with_tree();
    shell(&project, "tar czf pg.tar.gz pg");
    let url = format!("{}/pg.tar.gz", serve(&project));
    for base in ["pg.tar.gz", &url] {
        Ran::of(&mut check(&project, &format!("--base {base} --patch fix.patch")))
            .exits(0)
            .prints("PostgreSQL 99.1");
    }
    project
        .write("bench.toml", format!("[base]\ntarball = '{url}'\nsha256 = '{}'", "0".repeat(64)));
    Ran::of(&mut check(&project, "--patch fix.patch")).exits(2).says("SHA-256");
}

#[test]
fn a_release_that_the_package_archive_lacks_comes_from_the_mirror() {
    let project = with_tree();
    project.write("index.html", r#"<a href="v99.0/">v99.0/</a> <a href="v99.1/">v99.1/</a>"#);
    shell(
        &project,
        "mkdir v99.1; cd v99.1; tar -C .. -cjf postgresql-99.1.tar.bz2 pg; sha256sum *.bz2 > postgresql-99.1.tar.bz2.sha256",
    );
    // With no apt-get on the path, only the mirror is asked.
    shell(
        &project,
        "mkdir bin; for tool in sh tar bzip2 gcc make bison flex perl uname; do ln -s $(command -v $tool) bin; done",
    );
    let mirror = serve(&project);
    let run = |release| {
        Ran::of(
            check(&project, &format!("--base {release} --patch fix.patch"))
                .env("PATCHBENCH_RELEASES", &mirror)
                .env("PATH", project.path("bin")),
        )
    };
    run("99").exits(0).prints("PostgreSQL 99.1");
    run("98").exits(1).says("no such release");
    project.write("pg/configure", "PACKAGE_VERSION='99.0'\n");
    shell(
        &project,
        "mkdir v99.0; cd v99.0; tar -C .. -cjf postgresql-99.0.tar.bz2 pg; sha256sum *.bz2 > postgresql-99.0.tar.bz2.sha256",
    );
    let with_variant = |release| {
        project.write("bench.toml", format!("[variants.old]\nrelease = {release}"));
        run("99 bench.toml")
    };
    with_variant("99.0").exits(0).prints("old: PostgreSQL 99.0").prints("patched: PostgreSQL 99.1");
    with_variant("99").exits(2).says("variant old has the same source as the base");
    shell(&project, "rm bin/bison bin/flex");
    run("99").exits(1).says("lacks bison, flex").says("install bison flex");
}

#[test]
fn a_branch_is_compared_with_its_merge_base_in_a_local_or_remote_repository() {
    let project = with_tree();
    let fork = shell(
        &project,
        "cd pg; git init -qb master; git add .; git commit -qm first; git rev-parse HEAD; git branch empty
         git switch -qc work; echo two > src/backend/main.c; git commit -qam work
         git switch -q master; echo later > later.c; git add .; git commit -qm later",
    );
    let state = || shell(&project, "find pg -type f -exec cksum {} + | sort");
    let before = state();
    let remote = format!("file://{}", project.path("pg").display());
    let at_fork = format!("99.1 at {:.12}", fork);
    for repository in ["pg", &remote] {
        Ran::of(&mut check(&project, &format!("--base {repository}#master --branch work")))
            .exits(0)
            .prints("changed files: 2");
        Ran::of(&mut check(&project, &format!("--base {repository} --branch work")))
            .exits(0)
            .prints(&at_fork)
            .prints("changed files: 1");
        Ran::of(&mut check(&project, &format!("--base {repository}#{fork:.9} --patch fix.patch")))
            .exits(0)
            .prints(&at_fork);
        Ran::of(&mut check(&project, &format!("--base {repository} --branch empty")))
            .exits(2)
            .says("same source");
        Ran::of(&mut check(&project, &format!("--base {repository}#nowhere --patch fix.patch")))
            .exits(2)
            .says("`nowhere`");
    }
    Ran::of(check(&project, "--base master --patch fix.patch").env("PATCHBENCH_UPSTREAM", &remote))
        .exits(0)
        .prints("master: PostgreSQL 99.1 at");
    assert_eq!(state(), before);
}

#[test]
fn a_working_tree_is_compared_with_its_head_and_never_changed() {
    let project = with_tree();
    let run = |arguments| Ran::of(&mut check(&project, arguments));
    run("--tree pg").exits(2).says("not the top of a git checkout");
    let commits = shell(
        &project,
        "cd pg; git init -qb master; echo '*.log' > .gitignore; git add .; git commit -qm first
         echo old > old.c; git add .; git commit -qm second; git rev-parse HEAD HEAD~1",
    );
    let commits = Vec::from_iter(commits.lines().map(|it| format!("PostgreSQL 99.1 at {it:.12}")));
    run("--tree pg").exits(2).says("variant working has the same source as the base");

    shell(&project, "cd pg; rm old.c; echo two > src/backend/main.c; touch new.c ignored.log");
    let state = || shell(&project, "find pg -printf '%p %T@ %s\\n' | sort");
    let before = state();
    run("--tree pg")
        .exits(0)
        .prints(&format!("HEAD: {}", commits[0]))
        .prints("working: PostgreSQL 99.1,")
        .prints("files: new.c, old.c, src/backend/main.c\n");
    run("--tree pg --base HEAD~1").exits(0).prints(&commits[1]).prints("changed files: 2");
    run("--tree pg --base nowhere").exits(2).says("`nowhere`");
    assert_eq!(state(), before);
}

#[test]
fn a_commitfest_entry_is_compared_with_the_master_that_it_was_merged_into() {
    let project = with_tree();
    let master = shell(
        &project,
        "cd pg; git init -qb master; git add .; git commit -qm first; git rev-parse HEAD
         git switch -qc series; for n in 1 2 3; do echo $n > $n.c; git add .; git commit -qm part$n; done
         git switch -qc cf/5018 master; git merge -q --no-ff -m merged series
         git switch -q master; echo later > later.c; git add .; git commit -qm later",
    );
    let cfbot = format!("file://{}", project.path("pg").display());
    let run = |entry| {
        Ran::of(check(&project, &format!("--commitfest {entry}")).env("PATCHBENCH_CFBOT", &cfbot))
    };
    for entry in ["5018", "https://commitfest.postgresql.org/patch/5018/"] {
        run(entry)
            .exits(0)
            .prints(&format!("master: PostgreSQL 99.1 at {master:.12}"))
            .prints("cf-5018: PostgreSQL 99.1")
            .prints("cf/5018 adds 3 commits and changes 3 files");
    }
    run("17").exits(2).says("`cf/17`");
}

#[test]
fn a_branch_on_a_stale_main_line_shows_upstream_s_commits_and_warns() {
    let project = with_tree();
    let upstream = shell(
        &project,
        "cd pg; git init -qb master; git add .; git commit -qm first; git switch -qc work
         for n in $(seq 12); do echo $n > up$n.c; git add .; git commit -qm \"Upstream $n\"; done
         git rev-parse HEAD; echo two > src/backend/main.c; git commit -qam 'My change'",
    );
    Ran::of(&mut check(&project, "--base pg --branch work"))
        .exits(0)
        .says("warning: work adds 13 commits and changes 13 files")
        .prints("Upstream 12");
    let exact = Ran::of(&mut check(&project, &format!("--base pg#{upstream:.12} --branch work")))
        .exits(0)
        .prints("work adds 1 commit and changes 1 file")
        .prints("files: src/backend/main.c")
        .prints("My change");
    assert!(!exact.stderr.contains("warning"));
}

#[test]
fn a_damaged_cache_entry_is_made_again() {
    let project = with_tree();
    let run = || Ran::of(&mut check(&project, "--base pg --patch fix.patch")).exits(0);
    run();
    assert!(!run().stderr.contains("damaged"));
    for damage in ["truncate -s 0 tree/src/backend/main.c", "rm tree/configure", "rm -r tree"] {
        shell(&project, &format!("cd cache/sources-1/*; {damage}"));
        run().says("is damaged, and will be made again");
    }
}
