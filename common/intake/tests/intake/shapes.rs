//! Samples in the shapes that people have, and what their names say about them.

use crate::support::refused;
use patchbench_intake::{Error, csv};
use patchbench_model::{Better, FindingKind, Outcome, RunResult};

type Read = Result<(RunResult, Vec<String>), Error>;

fn read_with(files: &[(&str, &str)], options: &csv::Options) -> Read {
    let files: Vec<_> = files.iter().map(|(name, text)| (*name, text.as_bytes())).collect();
    csv::read_files(&files, options)
}

fn read(text: &str) -> Read {
    read_with(&[("samples", text)], &csv::Options::default())
}

/// Each cell's samples by variant, and the metrics with their directions.
fn outline(read: Read) -> Vec<String> {
    let RunResult { design, trials, .. } = read.unwrap().0;
    let mut lines = Vec::new();
    for metric in design.workloads.iter().flat_map(|workload| &workload.metrics) {
        lines.push(format!("{} {}", metric.name, metric.better));
    }
    for (at, cell) in design.cells.iter().enumerate() {
        let mut line = format!("{cell}:");
        for (variant, name) in design.variants.iter().enumerate() {
            line += &format!(" {name}");
            for trial in trials.iter().filter(|it| (it.cell, it.variant) == (at, variant)) {
                line += &match &trial.outcome {
                    Outcome::Samples(samples) => format!(" {}", samples.values().sum::<f64>()),
                    Outcome::Failed(_) => " failed".into(),
                };
            }
        }
        lines.push(line);
    }
    lines
}

/// Nothing, where it is only assumed.
fn direction(name: &str) -> Option<Better> {
    let options = csv::Options { value_column: Some(name.into()), ..Default::default() };
    let (result, _) = read_with(&[("x", &format!("variant,{name}\na,5"))], &options).unwrap();
    let is_assumed = result.findings.iter().any(|it| it.kind == FindingKind::DirectionAssumed);
    (!is_assumed).then_some(result.design.workloads[0].metrics[0].better)
}

#[test]
fn a_name_says_which_way_is_better_or_the_result_says_that_it_was_assumed() {
    let lower = "timing,lat,avg_lat,Wall (s),p99,p99.9,real,walltime,exec_s,total_s,usec,millis,\
                 elapsedMs,execTime,cycles,\u{3bc}s,\u{b5}s,ns/op,copy [sec],ms per 1000 rows";
    let higher = "tps,TPS (p50),rows/s,rows per ms,MB/sec,ops_per_sec,throughput";
    let unknown = "value,result,rows_s,ops_ms";
    for (names, better) in
        [(lower, Some(Better::Lower)), (higher, Some(Better::Higher)), (unknown, None)]
    {
        names.split(',').for_each(|name| assert_eq!(direction(name), better, "{name}"));
    }
    let told = csv::Options { better: Some(Better::Higher), ..Default::default() };
    assert!(read_with(&[("x", "variant,value\na,5")], &told).unwrap().0.findings.is_empty());
    assert_eq!(
        outline(read("variant,value,unit\na,5,ms\nb,6,ms")),
        ["value lower", "samples: a 5 b 6"]
    );
    refused(
        read("variant,metric,value,unit\na,time,5,ms\nb,time,6,s"),
        "another `unit` than line 2",
    );
}

#[test]
fn each_metric_of_a_column_has_its_own_direction() {
    let expected = ["tps higher", "ms lower", "tps: a 900 b 450", "ms: a 1.125 b 2.25"];
    for column in ["metric", "unit", "what"] {
        let text = format!("variant,{column},value\na,tps,900\na,ms,1.125\nb,tps,450\nb,ms,2.250");
        assert_eq!(outline(read(&text)), expected, "{column}");
    }
    assert_eq!(
        outline(read("variant,metric,value\na,q1,5\nb,q1,6"))[1],
        "samples metric=q1: a 5 b 6"
    );
}

#[test]
fn a_second_measurement_is_no_axis() {
    let with = |header: &str, a: [&str; 4], b: [&str; 4]| {
        let rows = |name, labels: [&str; 4]| -> String {
            (0..4).map(|at| format!("{name},{at},{},{}\n", 100 + at, labels[at])).collect()
        };
        format!("variant,round,value,{header}\n{}{}", rows("a", a), rows("b", b))
    };
    let text = with("latency", ["0.4", "0.5", "0.4", "0.5"], ["0.5", "0.4", "0.4", "0.5"]);
    refused(read(&text), "pass --ignore-column latency");
    let options = csv::Options { ignore_columns: vec!["latency".into()], ..Default::default() };
    assert_eq!(read_with(&[("x", &text)], &options).unwrap().0.design.cells.len(), 1);
    let chosen = ["0.1", "0.1", "0.5", "0.5"];
    assert_eq!(read(&with("delay", chosen, chosen)).unwrap().0.design.cells.len(), 2);
}

#[test]
fn letter_case_parts_labels_only_where_it_was_meant() {
    for (a, b, cells, note) in [
        (["-M prepared -n", "-M prepared -N"], ["-M prepared -n", "-M prepared -N"], 2, None),
        (["sort", "SORT"], ["sort", "SORT"], 2, Some("kept apart")),
        (["sort", "Sort"], ["sort", "sort"], 1, Some("read as one")),
    ] {
        let text =
            format!("variant,q,value\na,{},1\na,{},2\nb,{},3\nb,{},4", a[0], a[1], b[0], b[1]);
        let (result, notes) = read(&text).unwrap();
        assert_eq!((result.design.cells.len(), notes.len()), (cells, note.iter().len()), "{text}");
        assert!(note.is_none_or(|note| notes[0].contains(note)), "{notes:?}");
    }
}

#[test]
fn a_column_for_each_variant_or_run_gives_the_same_samples() {
    let expected = ["samples rows=1: HEAD 10 11 v2 20 21", "samples rows=4: HEAD 40 41 v2 80 81"];
    for text in [
        "My three results\n\nrows  HEAD  v2\n1  10  20\n1  11  21\n4  40  80\n4  41  81",
        "rows,HEAD,v2,diff\n1,10,20,+100%\n1,11,21,+91%\n4,40,80,+100%\n4,41,81,+98%",
        "rows,HEAD,v2,notes\n1,10,20,\n1,11,21,\n4,40,80,\n4,41,81,",
        "run;rows;HEAD (ms);v2 (ms)\n1;1;10;20\n2;1;11;21\n1;4;40;80\n2;4;41;81",
        "variant,rows,1,2,avg\nHEAD,1,10,11,10.5\nv2,1,20,21,20.5\nHEAD,4,40,41,40.5\nv2,4,80,81,80.5",
        "build|rows|run 1|run 2\nHEAD|1|10|11\nv2|1|20|21\nHEAD|4|40|41\nv2|4|80|81",
    ] {
        let lines = outline(read(text));
        assert_eq!(lines[1..], expected, "{text}");
        assert_eq!(lines[0] == "ms lower", text.contains("(ms)"), "{text}");
    }
    assert_eq!(outline(read("  run1 run2\nmaster 5 6\nfix 7 8"))[1], "samples: master 5 6 fix 7 8");
    assert_eq!(outline(read("  master fix\nq1 5 7"))[1], "samples test=q1: master 5 fix 7");

    refused(read("variant,1,4,8\na,5,20,40"), "no column `value`");
    refused(read("master,patched,latency\n900,950,1.1"), "--variant-columns");
    let unnamed = "n,gcc,clang\n1,5,6";
    refused(read(unnamed), "--variant-columns");
    let options =
        csv::Options { variant_columns: vec!["clang".into(), "gcc".into()], ..Default::default() };
    assert_eq!(outline(read_with(&[("x", unnamed)], &options))[1], "samples n=1: clang 6 gcc 5");
}

#[test]
fn each_of_several_files_is_a_variant() {
    let two =
        |names: [&str; 2], a, b| read_with(&[(names[0], a), (names[1], b)], &Default::default());
    let lists = two(["out/18.6", "out/fix.txt"], "5 ms\n6 ms\n", "# second try\n7 ms\nfailed\n");
    assert_eq!(outline(lists), ["value lower", "samples: 18.6 5 6 fix 7 failed"]);
    let tables = two(["a/out.csv", "b/out.csv"], "clients,tps\n1,5", "tps;clients\n7;1");
    assert_eq!(outline(tables), ["tps higher", "samples clients=1: a 5 b 7"]);
    refused(two(["a", "b"], "clients,tps\n1,5", "rows,tps\n1,5"), "b: it has the columns");
    refused(two(["a", "b"], "tps\n5", "n,tps\n1,5\n1,x"), "b:");
    refused(two(["a", "b"], "1,1500\n4,6000", "1,1600\n4,6100"), "no header");
    refused(two(["a", "a"], "5", "6"), "same name");
    refused(read("5\n6"), "one such file for each");
}

fn pgbench(tps: &str, extra: &str) -> String {
    format!(
        "pgbench (18.1)\nstarting vacuum...end.\ntransaction type: <builtin: select only>\n\
         scaling factor: 1\nquery mode: simple\nnumber of clients: 2\nnumber of threads: 1\n\
         latency average = 1.250 ms\ntps = {tps} (without initial connection time)\n{extra}"
    )
}

#[test]
fn pgbench_output_is_read_as_it_is() {
    const CELL: &str = "samples script=select only scale=1 protocol=simple clients=2 threads=1:";
    let between =
        " - statement latencies in milliseconds and failures:\nreal\t0m1.0s\nCHECKPOINT\n";
    let aborted = "pgbench: error: Run was aborted; the above results are incomplete.\n";
    let (a, b) = (pgbench("100.5", between) + &pgbench("101.5", ""), pgbench("90.5", aborted));
    let expected = ["tps higher".to_owned(), format!("{CELL} master 100.5 101.5 fix failed")];
    assert_eq!(outline(read(&format!("== master\n{a}# fix, run 1\n{b}"))), expected);
    let files =
        |a: &str, b: &str| read_with(&[("master.log", a), ("fix.log", b)], &Default::default());
    assert_eq!(outline(files(&a, &b)), expected);

    let throttled = pgbench("100.5", "rate limit schedule lag: avg 0.1 (max 1.0) ms\n");
    assert_eq!(outline(files(&throttled, &throttled))[0], "latency lower");
    refused(read(&a), "samples:3: nothing says which variant");
    let down = format!("pgbench: error: connection to server failed\n{a}");
    refused(files(&a, &down), "fix.log:1: pgbench failed here");
    let cut = "transaction type: ";
    refused(read(cut), "samples:1: nothing says which variant");
    refused(files(&a, &format!("{}{cut}", pgbench("90.5", ""))), "fix.log:10:");
}

#[test]
fn hyperfine_exports_are_read_as_they_are() {
    let export = |benchmarks: &[(&str, &str)]| {
        let benchmark = |(command, parameters): &(&str, &str)| {
            format!(
                r#"{{"command":"{command}","times":[1.25,1.5],"exit_codes":[0,1],"parameters":{{{parameters}}}}}"#
            )
        };
        format!(
            r#"{{"results":[{}]}}"#,
            benchmarks.iter().map(benchmark).collect::<Vec<_>>().join(",")
        )
    };
    let text = export(&[("old", ""), ("new", "")]);
    assert!(
        csv::holds_samples(text.as_bytes()) && !csv::holds_samples(b"{\"patchbench_result\":1}")
    );
    assert_eq!(outline(read(&text)), ["time lower", "samples: old 1.25 failed new 1.25 failed"]);
    let (one, two) = (r#""j":"1""#, r#""j":"2""#);
    let scan = export(&[("a -j 1", one), ("b -j 1", one), ("a -j 2", two), ("b -j 2", two)]);
    assert_eq!(outline(read(&scan))[2], "samples j=2: a 1.25 failed b 1.25 failed");
}
