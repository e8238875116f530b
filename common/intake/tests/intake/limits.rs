//! Each limit from both sides.

use crate::support::*;
use flate2::{Compression, write::GzEncoder};
use patchbench_intake::{Entry, Error, patch, spec, text, validate};
use patchbench_model::{Blob, Files, Plan, limits};
use std::{fmt::Debug, io::Write};

#[track_caller]
fn holds<T: Debug>(limit: usize, attempt: impl Fn(usize) -> Result<T, Error>) {
    if let Err(error) = attempt(limit) {
        panic!("refused at the limit of {limit}: {error}");
    }
    refused(attempt(limit + 1).map(drop), "limit of");
}

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (1..=count).map(item).collect::<Vec<_>>().join(separator)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn workload(keys: &str) -> Result<Plan, Error> {
    plan(&with_workload(keys), &files(&[("q.sql", "SELECT 1;")]))
}

#[test]
fn sizes_of_files() {
    holds(limits::UPLOAD_BYTES, |size| text::decode("x", &vec![b'x'; size]));
    holds(limits::SPEC_BYTES, |size| spec::parse("x", &vec![b'#'; size]));
    holds(limits::SCRIPT_BYTES, |size| {
        let script = format!("SELECT '{}';", "x".repeat(size - 10));
        plan(&with_workload("script = 'q.sql'"), &files(&[("q.sql", script)]))
    });
}

#[test]
fn nodes_of_a_workload() {
    holds(limits::NODES, |count| {
        let nodes = joined(count, "\n", |n| format!("nodes.n{n}.role = 'plain'"));
        workload(&format!("script = 'q.sql'\n{nodes}"))
    });
}

#[test]
fn size_of_a_plan() {
    let small = workload("script = 'q.sql'").unwrap();
    let used = small.workloads[0].files["q.sql"].0.len();
    holds(limits::PLAN_BYTES, |size| {
        let mut plan = small.clone();
        plan.workloads[0].files.insert("data".into(), Blob(vec![0; size - used]));
        validate(&plan)
    });
}

#[test]
fn unpacked_size() {
    const CHUNK: usize = 1 << 20;
    let chunk = gzip(&[0; CHUNK]);
    holds(limits::UNPACKED_BYTES, |size| {
        read("x.gz", [chunk.repeat(size / CHUNK), gzip(&vec![0; size % CHUNK])].concat())
    });
}

#[test]
fn nesting_and_files_of_archives() {
    holds(limits::NESTING, |depth| {
        read("x.gz", (0..depth).fold(diff("a", "b").into_bytes(), |bytes, _| gzip(&bytes)))
    });
    holds(limits::ARCHIVE_FILES, |count| {
        let files = (0..count).map(|n| (n.to_string(), Blob::default())).collect();
        patch::series(&[("x".into(), Entry::Folder(files))])
    });
    holds(limits::PATCHES, |count| {
        let commit =
            |n: usize| mail(&format!("[PATCH {n}/{count}] x"), "", &diff("a", &n.to_string()));
        read("x.mbox", joined(count, "", commit))
    });
}

#[test]
fn lines_of_a_patch() {
    holds(limits::PATCH_LINES, |count| read("x.patch", diff("a", "b") + &"\n".repeat(count - 5)));
}

#[test]
fn size_of_the_patched_files() {
    const COPIES: usize = 8;
    let copy = |n| format!("diff --git a/x b/y\ncopy from big\ncopy to {n}\n");
    holds(limits::PATCHED_BYTES / COPIES, |size| {
        apply(&files(&[("big", vec![b'x'; size])]), joined(COPIES, "", copy))
    });
}

#[test]
fn searching_for_a_hunk() {
    // Every place in the file matches all of the hunk but its last line.
    let line = "x".repeat(4000) + "\n";
    let attempt = |count: usize| {
        let source = format!("{}old\n", line.repeat(2 * count));
        let hunk =
            format!("@@ -1,{} +0,0 @@\n{}-old\n", count + 1, format!("-{line}").repeat(count));
        apply(&files(&[("src/a.c", source)]), format!("--- a/src/a.c\n+++ b/src/a.c\n{hunk}"))
    };
    let count = (limits::SEARCHED_BYTES as usize / (2 * line.len())).isqrt();
    assert!(attempt(count * 9 / 10).is_ok());
    refused(attempt(count * 11 / 10).map(drop), "limit on searching");
}

#[test]
fn cells_and_axes() {
    let script = |axes: String| workload(&format!("script = 'q.sql'\naxes = {{ {axes} }}"));
    holds(limits::CELLS, |count| {
        script(format!("n = [{}]", joined(count, ",", |n| n.to_string())))
    });
    holds(limits::AXES, |count| script(joined(count, ",", |n| format!("n{n} = 1"))));
    let hundred = joined(100, ",", |n| n.to_string());
    refused(script(joined(limits::AXES, ",", |n| format!("n{n} = [{hundred}]"))), "limit of");
}

#[test]
fn counts_in_a_workload() {
    holds(limits::CLIENTS, |count| workload(&format!("use = 'tpcb'\nclients = {count}")));
    holds(limits::CONNECTIONS, |count| {
        workload(&format!("use = 'snapshot'\naxes.writers = {}", count - 1))
    });
    holds(limits::SCRIPTS, |count| workload(&format!("scripts = {:?}", vec!["q.sql"; count])));
    let described =
        |size| workload(&format!("script = 'q.sql'\ndescription = '{}'", "x".repeat(size)));
    assert!(described(limits::WORKLOAD_BYTES - 1000).is_ok());
    refused(described(limits::WORKLOAD_BYTES), "limit of");
}

#[test]
fn counts_and_lengths_in_a_spec() {
    let adding = |text: String| plan(&(text + "\n" + &with_variant("same", "")), &Files::new());
    holds(limits::VARIANTS, |count| {
        adding(joined(count - 2, "\n", |n| format!("[variants.v{n}]")))
    });
    holds(limits::WORKLOADS, |count| {
        adding(joined(count - 1, "\n", |n| format!("{WORKLOAD}name = 'w{n}'")))
    });
    holds(limits::ROUNDS as usize, |count| adding(format!("measure.rounds = {count}")));
    holds(limits::SPAN_SECONDS as usize, |count| adding(format!("measure.budget = '{count}s'")));
    holds(limits::CPUS, |count| adding(format!("measure.client_cpus = {}", count - 1)));
    holds(limits::LIST_ITEMS, |count| {
        adding(format!("evidence.log_patterns = {:?}", vec!["x"; count]))
    });
    holds(limits::LABELS, |count| adding(format!("queue.labels = {:?}", vec!["x"; count])));
    holds(limits::TITLE_CHARS, |length| adding(format!("title = '{}'", "é".repeat(length))));
    holds(limits::NAME_CHARS, |length| adding(format!("[variants.{}]", "x".repeat(length))));
    holds(limits::TEXT_CHARS, |length| {
        adding(format!("[variants.x]\ncflags = '{}'", "x".repeat(length)))
    });
}

#[test]
fn deep_nesting_in_a_spec_is_an_error() {
    for text in [
        format!("title = {}", "[".repeat(100_000)),
        format!("base.settings{} = 1", ".a".repeat(100_000)),
    ] {
        assert!(spec::parse("x", text.as_bytes()).is_err());
    }
}
