//! Feeds libFuzzer's inputs to the parser that `PARSER` names. Any outcome but a panic or a hang is fine.

#![no_main]

use patchbench_intake::patch::{self, SourceFile};
use patchbench_intake::{Entry, Reader, Selection, csv, spec};
use std::sync::LazyLock;

const SOURCE: &[u8] = b"one\ntwo\nthree\nfour\n\nfive\nsix\none\ntwo\n";

static PARSER: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("PARSER").as_deref() {
    Ok("diff") => |bytes| patches("v2-0001-fix.patch", bytes),
    Ok("archive") => |bytes| patches("series", bytes),
    Ok("mail") => |bytes| patches("thread.mbox", bytes),
    Ok("spec") => |bytes| plan(bytes, b"SELECT :rows;\n"),
    Ok("csv") => samples,
    Ok("script") => script,
    _ => panic!("set PARSER to diff, archive, mail, spec, csv or script"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| PARSER(bytes));

fn patches(name: &str, bytes: &[u8]) {
    let file = SourceFile { content: SOURCE.into(), executable: false };
    let mut tree = |path: &str| path.ends_with(".c").then(|| file.clone());
    for series in patch::series(&[(name.into(), Entry::File(bytes.into()))]).unwrap_or_default() {
        let _ = patch::apply(&series.patches, &mut tree);
    }
}

/// Has every file that a spec may name, so that planning gets past them.
struct AnyFile<'a> {
    script: &'a [u8],
}

impl Reader for AnyFile<'_> {
    fn read(&self, path: &str) -> Result<Entry, String> {
        Ok(Entry::File(match path {
            _ if path.ends_with(".patch") => include_bytes!("../seeds/diff/unified").into(),
            _ if path.ends_with("fuzzed.sql") => self.script.into(),
            _ => b"SELECT :rows;\n".into(),
        }))
    }
}

fn plan(bytes: &[u8], script: &[u8]) {
    spec::notes("bench.toml", bytes);
    let Ok(spec) = spec::parse("bench.toml", bytes) else { return };
    match patchbench_intake::plan(&spec, &AnyFile { script }, &Selection::default()) {
        Ok(plan) => drop(spec::to_toml(&patchbench_intake::unplan(&plan).0)),
        Err(error) => drop(spec::locate(error, "bench.toml", &String::from_utf8_lossy(bytes))),
    }
}

/// A form feed parts the input into several files.
fn samples(bytes: &[u8]) {
    let names = ["base.csv", "v1.csv", "v2.csv"];
    let files: Vec<_> = names.into_iter().zip(bytes.split(|byte| *byte == b'\x0c')).collect();
    let _ = csv::read_files(&files, &csv::Options::default());
}

/// Intake reads a script first, and the driver runs it.
fn script(bytes: &[u8]) {
    const SPEC: &str = "[base]\nrelease = 18\n[variants.same]\n\
                        [[workloads]]\nsetup = 'fuzzed.sql'\nscript = 'fuzzed.sql'\n";
    if let Ok(script) = patchbench_driver::Script::parse("q.sql", &String::from_utf8_lossy(bytes)) {
        script.prefixed("EXPLAIN ").carries_variables();
    }
    plan(SPEC.as_bytes(), bytes);
}
