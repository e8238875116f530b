//! A hunt screens many cells, and confirms a few.

use crate::replacing;
use crate::support::{Project, example_patch};

/// The variant sleeps three times as long as the base in one cell, and a third as long in another.
#[test]
fn a_hunt_confirms_the_worst_and_the_best_cell_on_fresh_rounds() {
    let project = Project::prebuilt(
        "settings = { 'my.factor' = 1 }\n[variants.new]\nsettings = { 'my.factor' = 3 }\n\
         [[workloads]]\nname = 'nap'\nscript = 'q.sql'\naxes = { n = [1, 2, 3, 4, 5, 6, 7] }\n\
         [[workloads]]\nname = 'broken'\nscript = 'broken.sql'\ncandidate = true",
    )
    .alone();
    project.write("q.sql", "SELECT pg_sleep(0.006 * current_setting('my.factor')::float8 ^ ((:n = 6)::int - (:n = 2)::int));");
    project.write("broken.sql", "SELECT missing();");
    let report = project
        .run("run --hunt --rounds 6 --duration 20ms --format json --out r.json")
        .exits(0)
        .json();
    let hunt = &report["hunt"];
    for (extreme, cell) in [
        (0, "worst case that was found is new on nap n=6"),
        (1, "best case that was found is new on nap n=2"),
    ] {
        let found = &hunt["extremes"][extreme];
        assert!(found["sentence"].as_str().unwrap().contains(cell), "{hunt}");
        assert!(found["code"].as_str().unwrap().contains("pg_sleep"));
    }
    assert_eq!((&hunt["cells"], &hunt["only_screened"]), (&8.into(), &2.into()));
    assert!(hunt["text"].as_str().unwrap().contains("failing on the base: broken"));
    // No screening trial is among those that the verdicts rest on.
    let result = project.result("r.json");
    assert_eq!((result.design.cells.len(), result.trials.len()), (5, 5 * 6 * 2));
    project.run("report r.json --format mail").exits(0).prints("worst case");
}

#[test]
fn candidates_are_measured_only_where_the_patch_runs() {
    let project = Project::new();
    let patch = example_patch("scalar-xid-search.patch");
    let line = "\tpair_decode(str, &point->x, &point->y, NULL, \"point\", str, fcinfo->context);";
    let unused =
        replacing("src/backend/utils/adt/geo_ops.c", line, &format!("\tpoint->x = 0;\n{line}"));
    project.write("q.sql", "SELECT 1;").write("unused.patch", unused).write(
        "bench.toml",
        format!(
            "[base]\nrelease = '18'\n[variants.patched]\npatches = ['{}', 'unused.patch']\n\
             [[workloads]]\nname = 'given'\nscript = 'q.sql'\n\
             [[workloads]]\nuse = 'join-semi'\ncandidate = true\n\
             [[workloads]]\nuse = 'snapshot'\ncandidate = true\naxes = {{ writers = [16] }}",
            patch.display()
        ),
    );
    let ran = project.run("run --hunt --rounds 1 --duration 20ms --out r.json").exits(0);
    let text = Vec::from_iter(ran.stdout.split_whitespace()).join(" ");
    for sentence in
        ["The changed lines ran in 1 of the 3 cells", "the regression tests run point_in in "]
    {
        assert!(text.contains(sentence), "{text}");
    }
    assert!(!text.contains("not tried"), "{text}");
    let cells = project.result("r.json").design.cells;
    assert_eq!(Vec::from_iter(cells.iter().map(|cell| &cell.workload)), ["given", "snapshot"]);
}
