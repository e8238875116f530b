//! Patched builds of PostgreSQL 18.

use crate::support::{Project, Ran, Running, Server, builds_made_for, eventually, example_patch};
use crate::{comparison, replacing};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;

const V3: &str = "v3-0001-merge-duplicate-resources.patch";
const RESOWNER: &str = "src/backend/utils/resowner/resowner.c";
const ARRAY_SIZE: &str = "#define RESOWNER_ARRAY_SIZE 32";
const BRIEFLY: &str = "--workload subxact-loop --rounds 1 --duration 20ms";

#[test]
fn a_patched_build_is_measured_pushed_and_reported() {
    let (project, server) = (Project::with_base().alone(), Server::start());
    let token = server.token("reviewer", "user");
    let arguments = format!(
        "run --base 18 --patch {} --workload copy --axis rows=1000 --axis clients=1 --rounds 8 --profile",
        example_patch(V3).display()
    );
    let mut run = project.agent(&format!("{arguments} --out r.json --server {}", server.url));
    let ran = Ran::of(run.env("PATCHBENCH_TOKEN", &token)).exits(0).prints(V3);
    let result = project.result("r.json");
    let page = format!("{}/runs/{}", server.url, result.id);
    let text = ran.says(&page).stdout;
    assert_eq!(
        comparison(&project.run("report r.json --format json").json(), 0)["verdict"],
        "faster",
        "{text}"
    );

    assert_eq!(project.run("report r.json --flame-graphs graphs").exits(0).stdout, text);
    assert_eq!(project.run(&format!("report {page}")).exits(0).stdout, text);
    assert_eq!(server.get(&format!("/api/v1/runs/{}/report?format=text", result.id)), text);
    Ran::of(
        project
            .agent(&format!("push r.json --server {}", server.url))
            .env("PATCHBENCH_TOKEN", &token),
    )
    .exits(0)
    .says(&page);
    Ran::of(
        project
            .agent(&format!("push r.json --server {}", server.url))
            .env("PATCHBENCH_TOKEN", "wrong"),
    )
    .exits(1)
    .says("refused");
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&server.get("/api/v1/runs")).unwrap()["runs"]
            .as_array()
            .unwrap()
            .len(),
        1
    );

    let share_in_resource_owner = |variant: usize| {
        let stacks = &result.evidence[variant].profile;
        let inside: u64 = stacks
            .iter()
            .filter(|(stack, _)| stack.rsplit(';').next().unwrap().starts_with("ResourceOwner"))
            .map(|(_, count)| count)
            .sum();
        inside as f64 / stacks.values().sum::<u64>() as f64
    };
    assert!(share_in_resource_owner(0) > 0.3 && share_in_resource_owner(1) < 0.2, "{text}");
    assert_eq!(std::fs::read_dir(project.path("graphs")).unwrap().count(), 3);

    project.run("init again --from r.json").exits(0);
    project.run("check again").exits(0).prints("v3: PostgreSQL 18").prints("built");
}

#[test]
fn a_patch_that_does_not_apply_compile_or_change_anything_stops_the_run() {
    let project = Project::new();
    project.write(
        "stale.patch",
        replacing(RESOWNER, "#define NEVER_THERE 1", "#define NEVER_THERE 2"),
    );
    project.write(
        "broken.patch",
        replacing(RESOWNER, ARRAY_SIZE, &format!("{ARRAY_SIZE}\nint broken = no_such_name;")),
    );
    project.write("1.patch", replacing(RESOWNER, ARRAY_SIZE, "#define RESOWNER_ARRAY_SIZE 16"));
    project.write("2.patch", replacing(RESOWNER, "#define RESOWNER_ARRAY_SIZE 16", ARRAY_SIZE));
    let run = |patches| project.run(&format!("run --base 18 --patch {patches} {BRIEFLY}"));
    assert_eq!(
        run("stale.patch").exits(2).says(RESOWNER).says("-#define NEVER_THERE 1").stdout,
        ""
    );
    assert_eq!(
        run("broken.patch")
            .exits(1)
            .says("does not compile")
            .says("int broken = no_such_name;")
            .stdout,
        ""
    );
    run("1.patch 2.patch").exits(2).says("same source as the base");
}

#[test]
fn a_patch_that_crashes_in_one_cell_leaves_a_table_and_is_found_in_its_series() {
    let project = Project::new();
    let line = "\t\t*processed = CopyFrom(cstate);\t/* copy from file to database */";
    project.write(
        "series/0001-harmless.patch",
        std::fs::read(example_patch("dead-code.patch")).unwrap(),
    );
    project.write(
        "series/0002-crash.patch",
        replacing(
            "src/backend/commands/copy.c",
            line,
            &format!("{line}\n\t\tif (*processed == 10) abort();"),
        ),
    );
    let arguments = "run --base 18 --patch series --each-patch --workload copy --axis rows=10,100 --axis clients=1 --rounds 2 --duration 20ms --format json";
    let report = project.run(arguments).exits(1).prints("terminated by signal 6").json();
    let failed = |cell: usize| {
        report["tables"][0]["cells"][cell]["variants"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["ratio"].is_null())
            .collect::<Vec<_>>()
    };
    assert_eq!((failed(0), failed(1)), (vec![false, true], vec![false, false]));
}

/// The files that are installed by the build that was marked for this project.
fn installed(project: &Project, from_scratch: bool) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut builds = builds_made_for(&project.path("")).into_iter();
    let build = builds.find(|build| build.join("tree/config/note").exists() == from_scratch);
    let install = build.unwrap().join("install");
    let files = walkdir::WalkDir::new(&install)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    files
        .map(|entry| {
            (
                entry.path().strip_prefix(&install).unwrap().into(),
                std::fs::read(entry.path()).unwrap(),
            )
        })
        .collect()
}

#[test]
fn a_derived_build_equals_one_from_scratch() {
    let project = Project::new();
    let mark = project.path("").display().to_string();
    // The server's copies of src/common use this header, and make does not know that.
    let limit = "#define MaxAllocSize\t((Size) 0x3fffffff) /* 1 gigabyte - 1 */";
    let function = "{ oid => '9999', descr => 'added', proname => 'added_by_a_patch', prorettype => 'float8', proargtypes => '', prosrc => 'dpi' },";
    let changes = [
        replacing("src/include/utils/memutils.h", limit, &limit.replace("0x3f", "0x2f")),
        replacing("src/include/catalog/pg_proc.dat", "# OIDS 1 - 99", function),
        // The mark has both builds made anew by today's code, and removed afterwards.
        replacing(RESOWNER, ARRAY_SIZE, &format!("{ARRAY_SIZE} /* {mark} */")),
    ];
    project.write("change.patch", changes.concat());
    // A change in config/ rules out deriving, and this one affects no installed file.
    project.write(
        "scratch.patch",
        format!("--- /dev/null\n+++ b/config/note\n@@ -0,0 +1 @@\n+{mark}\n"),
    );
    project.write(
        "q.sql",
        "SELECT count(*) + 1 AS found FROM pg_proc WHERE proname = 'added_by_a_patch';",
    );
    // -O0 keeps the builds short, and the test of `make check` needs the same base.
    project.write(
        "bench.toml",
        "[base]\nrelease = '18'\ncflags = '-O0'\n[variants.derived]\npatches = ['change.patch']\n[variants.scratch]\npatches = ['change.patch', 'scratch.patch']\n\
         [[workloads]]\nname = 'catalog'\nquery = 'q.sql'\nmetrics = { found = 'higher' }",
    );
    let ran = project.run("run --rounds 1 --duration 20ms --format json").exits(0);
    let report =
        ran.says("building derived from the nearest").says("building scratch from scratch").json();
    assert!((comparison(&report, 0)["ratio"].as_f64().unwrap() - 2.0).abs() < 1e-9);

    let [derived, scratch] = [false, true].map(|from_scratch| installed(&project, from_scratch));
    assert!(derived.keys().eq(scratch.keys()));
    let differing: Vec<_> = derived
        .iter()
        .filter(|(name, content)| scratch[*name] != **content)
        .map(|(name, _)| name.file_name().unwrap())
        .collect();
    assert_eq!(
        differing,
        ["Makefile.global"],
        "only the record of the folder that it was built in may differ"
    );
}

#[test]
fn a_killed_build_leaves_nothing_and_two_agents_share_the_next() {
    let project = Project::with_base();
    let unique = format!("{ARRAY_SIZE} /* {} */", project.path("").display());
    project.write("new.patch", replacing(RESOWNER, ARRAY_SIZE, &unique));
    let arguments = format!("run --base 18 --patch new.patch {BRIEFLY}");
    let killed = Running::start(project.agent(&arguments).stderr(Stdio::null()));
    eventually("make", || project.processes().contains(&"make".into()).then_some(()));
    drop(killed);
    eventually("the build to end", || project.processes().is_empty().then_some(()));

    let logs = std::thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| project.run(&arguments).exits(0).stderr))
            .map(|agent| agent.join().unwrap())
    });
    assert_eq!(logs.concat().matches("built patched in").count(), 1, "{logs:?}");
}

#[test]
fn each_round_has_its_own_layout_unless_they_are_fixed() {
    let project = Project::new();
    let hash = |file: &str| {
        format!("('x' || left(md5(pg_read_binary_file({file})), 7))::bit(28)::int + 1")
    };
    let module = "(SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR') || '/pg_prewarm.so'";
    project.write(
        "q.sql",
        format!(
            "SELECT pg_prewarm('pg_class'), {} AS server, {} AS module;",
            hash("'/proc/self/exe'"),
            hash(module)
        ),
    );
    project.write("setup.sql", "CREATE EXTENSION pg_prewarm;");
    project.write(
        "bench.toml",
        "[base]\nrelease = '18'\n[[workloads]]\nname = 'files'\nquery = 'q.sql'\nsetup = 'setup.sql'\ncontrib = ['pg_prewarm']\nmetrics = { server = 'higher', module = 'higher' }",
    );
    let hashes = |layouts: &str, metric: &str| {
        project
            .run(&format!(
                "run --control --rounds 2 --duration 1ms --layouts {layouts} --out r.json"
            ))
            .exits(0)
            .prints(layouts);
        let samples =
            project.result("r.json").trials.into_iter().map(|trial| match trial.outcome {
                patchbench_model::Outcome::Samples(samples) => samples[metric] as u64,
                failed => panic!("{failed:?}"),
            });
        samples.collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(hashes("fixed", "server").len(), 1);
    assert_eq!(hashes("shuffled", "server").len(), 4);
    assert_eq!(hashes("shuffled", "module").len(), 4);
    assert_eq!(hashes("shuffled", "server"), hashes("shuffled", "server"));
}

#[test]
fn make_check_runs_with_and_without_assertions() {
    let project = Project::new();
    // -O0 only keeps the two builds short.
    project.write("bench.toml", "[base]\nname = 'base'\nrelease = '18'\ncflags = '-O0'\nconfigure = ['--enable-cassert']\n[[workloads]]\nuse = 'select-only'");
    let ran = project.run("run --control --check --log-pattern 'division by zero' --rounds 1 --duration 20ms --format json --out r.json");
    ran.exits(0).prints("assertions-enabled").prints("unoptimized");
    let checks = project.result("r.json").checks;
    assert_eq!(
        checks.iter().map(|check| (check.assertions, check.passed)).collect::<Vec<_>>(),
        [(false, true), (true, true)]
    );
    assert!(
        checks.iter().all(|check| check.tests > 200 && check.log_counts["division by zero"] > 0)
    );
    project.run("report r.json").prints("make check");
}
