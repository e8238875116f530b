//! Which changed lines ran, and whose programs ran them.

use crate::support::{Project, example_patch};
use crate::{comparison, replacing, warning_kinds};
use patchbench_model::{Outcome, RunResult};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// The changed functions that one cell ran on the first variant after the base.
fn functions_run(result: &RunResult, cell: usize) -> Vec<&str> {
    let changed = result.provenance.as_ref().unwrap().builds[1].changed.as_ref().unwrap();
    let evidence = result.evidence.iter().find(|it| (it.cell, it.variant) == (cell, 1)).unwrap();
    let indexes = evidence.reach.as_ref().unwrap().functions.keys();
    indexes.map(|index| changed.functions[*index].name.as_str()).collect()
}

fn warning(report: &Value, kind: &str) -> String {
    let mut warnings = report["warnings"].as_array().unwrap().iter();
    warnings.find(|warning| warning["kind"] == kind).expect(kind).to_string()
}

#[test]
fn a_patch_is_said_to_have_run_only_where_it_did() {
    let project = Project::new();
    let patch = format!("--base 18 --patch {}", example_patch("scalar-xid-search.patch").display());
    project
        .run(&format!("check {patch} --workload copy"))
        .exits(0)
        .prints("src/backend/utils/time/snapmgr.c: xid_in_array, XidInMVCCSnapshot");
    let run = |workload: &str| {
        let briefly = "--axis clients=1 --rounds 1 --duration 20ms --format json --out r.json";
        project.run(&format!("run {patch} --workload {workload} {briefly}")).exits(0).json()
    };

    let report = run("copy --axis rows=10");
    assert_eq!(comparison(&report, 0)["reach"], json!({"lines": 0, "of": 7, "per_second": 0}));
    assert!(report["summary"].as_str().unwrap().starts_with("The patch never ran"));
    assert!(warning_kinds(&report).contains(&"patch-not-reached"));
    assert_eq!(
        report["reach"][0]["not_run"],
        json!(["xid_in_array (snapmgr.c)", "XidInMVCCSnapshot (snapmgr.c)"])
    );
    project.run("report r.json").prints("(0/7)").prints("--without-icu");

    let report = run("snapshot --axis writers=16");
    let reach = &comparison(&report, 0)["reach"];
    assert_eq!((&reach["lines"], &reach["of"]), (&json!(5), &json!(7)));
    assert!(reach["per_second"].as_u64().unwrap() > 10_000);
    assert!(!warning_kinds(&report).contains(&"patch-not-reached"));
    assert_eq!(report["reach"][0]["not_run"], json!([]));
}

/// Changes a module, a header's inline function, libpq, the start of a session on both sides, a
/// program that a command runs and one that no cell does, and code that needs ICU.
fn patch_of_many_programs() -> String {
    let edit = |file, line: &str, old, new| replacing(file, line, &line.replace(old, new));
    let sleep = "--- a/src/interfaces/libpq/fe-exec.c\n+++ b/src/interfaces/libpq/fe-exec.c\n\
                 @@ -1690,4 +1690,5 @@\n PQsendQueryStart(PGconn *conn, bool newQuery)\n {\n\
                 +\tpg_usleep(50000);\n \tif (!conn)\n \t\treturn false;\n";
    [
        edit(
            "contrib/pgstattuple/pgstatindex.c",
            "\trelpages = RelationGetNumberOfBlocks(rel);",
            ";",
            " + 0;",
        ),
        edit("src/include/port/pg_lfind.h", "\t\tif (vector8_has_le(chunk, key))", "key", "+key"),
        sleep.into(),
        edit(
            "src/interfaces/libpq/fe-connect.c",
            "\tPGconn\t   *conn = PQconnectStartParams(keywords, values, expand_dbname);",
            "expand",
            "+expand",
        ),
        edit(
            "src/backend/tcop/postgres.c",
            "\tInitPostgres(dbname, InvalidOid,\t/* database to connect to */",
            "InvalidOid",
            "0",
        ),
        edit(
            "src/bin/pg_controldata/pg_controldata.c",
            "\t\t   ControlFile->pg_control_version);",
            ")",
            " + 1)",
        ),
        edit("src/bin/pg_dump/common.c", "\tpg_log_info(\"reading extensions\");", "ing", ""),
        edit(
            "src/backend/utils/adt/pg_locale_icu.c",
            "\tcollator = ucol_open(loc_str, &status);",
            "loc_str",
            "NULL",
        ),
    ]
    .concat()
}

#[test]
fn changes_are_measured_and_counted_in_whatever_program_holds_them() {
    let project = Project::new();
    project
        .write("many.patch", patch_of_many_programs())
        .write("setup.sql", "CREATE EXTENSION pgstattuple;")
        .write("q.sql", format!("SELECT pg_relpages('pg_class'), '\"{}\"'::json;", "a".repeat(99)))
        .write(
            "shell.sql",
            "\\shell psql -XAq -o /dev/null -c BEGIN -c COMMIT -c BEGIN -c COMMIT\n",
        )
        .write(
            "bench.toml",
            "[base]\nrelease = '18'\n[variants.many]\npatches = ['many.patch']\n\
             [[workloads]]\nname = 'query'\nscript = 'q.sql'\nsetup = 'setup.sql'\n\
             [[workloads]]\nname = 'shell'\nscript = 'shell.sql'\n\
             [[workloads]]\nname = 'command'\ncommand = 'pg_controldata; cksum < $(command -v pg_controldata)'\n\
             metrics = { version = 'higher', file = 'higher' }\n\
             patterns = { version = 'pg_control version number: +(.*)', file = '^([0-9]+) ' }",
        );
    let report = project.run("run --rounds 2 --format json --out r.json").exits(0).json();

    // Each query sleeps 50 ms. No load on the host shortens that, but pgbench's alarm ends the last.
    let tps = |table: usize| report["tables"][table]["cells"][0]["variants"][0]["value"].as_f64();
    assert!(tps(0).unwrap() < 25.0 && tps(1).unwrap() < 6.0, "{}", report["tables"]);
    assert!(report["footer"].to_string().contains("each variant's own pgbench, psql and libpq"));

    let result = project.result("r.json");
    assert_eq!(functions_run(&result, 0), ["pg_relpages_impl", "pg_lfind8_le", "PQsendQueryStart"]);
    assert_eq!(
        functions_run(&result, 1),
        ["PostgresMain", "PQconnectdbParams", "PQsendQueryStart"]
    );
    assert_eq!(functions_run(&result, 2), ["main"]);
    let samples = |metric: &str| {
        let trials = result.trials.iter().filter(|it| (it.cell, it.variant) == (2, 1));
        let values = trials.map(|trial| match &trial.outcome {
            Outcome::Samples(samples) => samples[metric] as u64,
            failed => panic!("{failed:?}"),
        });
        BTreeSet::from_iter(values)
    };
    assert_eq!(samples("version"), [1801].into());
    assert_eq!(samples("file").len(), 2, "each round links the program anew");
    assert_eq!(report["reach"][0]["not_run"], json!(["getSchemaData (common.c)"]));
    let not_built = warning(&report, "patch-not-built");
    for part in ["pg_locale_icu.c under #ifdef USE_ICU", "--with-icu", "only in pg_dump"] {
        assert!(not_built.contains(part), "{not_built}");
    }
}
