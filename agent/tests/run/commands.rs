//! The commands that measure nothing, and the manual's examples.

use crate::support::{Project, repository};
use patchbench_model::builtin;
use std::fs;

#[test]
fn help_version_and_completions() {
    let project = Project::new();
    project.run("--help").exits(0).prints("Examples:");
    project.run("--version").exits(0).prints(env!("CARGO_PKG_VERSION"));
    project.run("completions bash").exits(0).prints("--variant").prints("paired isolated");
    project.run("run").exits(2).says("agent init");
    project.run("doctor").exits(0).prints("governor").prints("perf").prints("open files");
}

#[test]
fn init_writes_a_spec_that_checks_and_overwrites_nothing() {
    let project = Project::new();
    project.run("init").exits(0);
    project.run("check").exits(0).prints("Estimated time");
    project.run("init").exits(2).says("exists");
    for name in builtin::names() {
        project.run("workloads").prints(name);
        project.run(&format!("init copied/{name} --workload {name}")).exits(0);
        let cells = builtin::get(name).unwrap().cells().len();
        project
            .run(&format!("check copied/{name}"))
            .exits(0)
            .prints(&format!("{name}, cells: {cells}"));
    }
}

#[test]
fn every_example_checks_and_every_built_in_has_one() {
    let project = Project::new();
    let examples = fs::read_dir(repository().join("examples"))
        .unwrap()
        .map(|entry| entry.unwrap().path().join("bench.toml"));
    let plans: String = examples
        .filter(|spec| spec.exists())
        .map(|spec| project.run(&format!("check '{}'", spec.display())).exits(0).stdout)
        .collect();
    for name in builtin::names() {
        assert!(plans.contains(&format!("  {name}, cells")), "no example uses {name}");
    }
}

#[test]
fn a_shell_loop_s_csv_is_reported() {
    let project = Project::new();
    let rows: String = (1..=8)
        .map(|round| {
            format!("{round},master,{}\n{round},patched,{}\n", 1000 + round * 7, 900 + round * 6)
        })
        .collect();
    project.write("loop.csv", rows);
    project
        .run("report loop.csv --columns round,variant,value --fail-on slower")
        .exits(3)
        .prints("patched");
    project
        .run("report loop.csv --columns round,variant,value --better lower --fail-on slower")
        .exits(0);
    project
        .write("r.json", r#"{"patchbench_result": 2}"#)
        .run("report r.json")
        .exits(2)
        .says("upgrade");
}

#[test]
fn one_file_for_each_variant_is_reported() {
    let project = Project::new();
    project.write("master.txt", "timing\n40.9\n41.1\n41.0\n");
    project.write("fix.txt", "timing\n62.7\n63.0\n62.8\n");
    project.run("report master.txt fix.txt --fail-on slower").exits(3).prints("fix is slower");
}

#[test]
fn an_old_version_that_no_longer_applies_is_left_out() {
    let project = Project::new();
    let stale = "--- a/COPYRIGHT\n+++ b/COPYRIGHT\n@@ -1 +1 @@\n-gone\n+new\n";
    project.write("v1-a.patch", stale).write("v3-a.patch", stale);
    project.write("v2-a.patch", "--- /dev/null\n+++ b/NEW\n@@ -0,0 +1 @@\n+new\n");
    let check =
        |patches| project.run(&format!("check --base 18 --workload copy --patch {patches}"));
    let checked = check("v1-a.patch v2-a.patch").exits(0).says("old version v1 was left out");
    assert!(checked.stdout.contains("v2: ") && !checked.stdout.contains("v1: "));
    check("v2-a.patch v3-a.patch").exits(2).says("variant v3");
}

#[test]
fn common_slips_name_their_fix() {
    let project = Project::prebuilt(
        "[variants.twin]\n[[workloads]]\nscript = 'lookup.sql'\naxes = { row = [100] }",
    );
    project.write("lookup.sql", "SELECT :rows::int;");
    project.write(
        "open.toml",
        "[base]\nsettings = { work_mem = '8MB'\n\n[[workloads]]\nuse = 'copy'\n",
    );
    for (command, fix) in [
        ("check", "did you mean `rows`?"),
        ("check --workload lokup.sql", "did you mean lookup.sql?"),
        ("check open.toml", "open.toml:2: the `{`"),
        ("report bench.toml", "`agent run`"),
    ] {
        project.run(command).exits(2).says(fix);
    }
    Project::new().run("check --patch fix.patch").exits(2).says("add --base");
}
