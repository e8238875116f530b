//! Time and peak memory of reading inputs of the usual size, of ten times that, and past each limit.
//!
//! `cargo run --release -p patchbench-intake --example scale`
//!
//! Each case runs in a process of its own, whose address space is capped at 512 MB.

use flate2::{Compression, write::GzEncoder};
use patchbench_intake::patch::{self, SourceFile};
use patchbench_intake::{Entry, Error, Selection, plan, spec};
use patchbench_model::{Blob, Files, limits};
use std::{env, fs, io::Write, process::Command, time::Instant};

const MEMORY_CAP_KB: usize = 500_000;
const SOURCE_LINES: usize = 2000;

/// Makes its input, and returns the work to time.
type Case = fn() -> Box<dyn FnOnce() -> Result<(), Error>>;

const CASES: [(&str, Case); 15] = [
    ("thread of 10 versions of 10 patches", || unpacking(thread(10, 10))),
    ("thread of 10 versions of 100 patches", || unpacking(thread(10, 100))),
    ("applying a patch to 100 files", || applying(100)),
    ("applying a patch to 1,000 files", || applying(1000)),
    ("planning 100 cells", || planning(&[10, 10])),
    ("planning 1,000 cells", || planning(&[10, 100])),
    ("planning 10,000 cells", || planning(&[100, 100])),
    ("10^32 cells", || planning(&[100; 16])),
    ("gzip of 10 GiB", || unpacking(gzip(&vec![0; 1 << 20]).repeat(10 << 10))),
    ("gzip nested 100 deep", || unpacking((0..100).fold(Vec::new(), |bytes, _| gzip(&bytes)))),
    ("mailbox of a million mails", || unpacking(b"From x\nSubject: x\n\n".repeat(1_000_000))),
    ("mail of five million parts", || {
        let header = &b"Content-Type: multipart/mixed; boundary=b\n\n"[..];
        unpacking([header, &b"--b\n\n".repeat(5_000_000)].concat())
    }),
    ("patch of 15 million lines", || unpacking(addition(15_000_000))),
    ("patch just under 2 million lines", || unpacking(addition(limits::PATCH_LINES - 3))),
    ("file of 33 MiB", || unpacking(vec![b'x'; 33 << 20])),
];

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("memory takes every write")
}

fn addition(lines: usize) -> Vec<u8> {
    format!("--- /dev/null\n+++ b/x\n@@ -0,0 +1,{lines} @@\n{}", "+\n".repeat(lines)).into()
}

fn source_line(number: usize) -> String {
    format!("\tresult = compute(state, {number});\n")
}

/// Twenty hunks for each file, all of them five lines from where they claim to be.
fn diff(files: usize, mark: &str) -> String {
    let hunk = |at: usize| {
        let [before, old, after] = [4, 5, 6].map(|line| source_line(at + line));
        format!("@@ -{at},3 +{at},3 @@\n {before}-{old}+\t/* {mark} */\n {after}")
    };
    let hunks: String = (1..SOURCE_LINES).step_by(SOURCE_LINES / 20).map(hunk).collect();
    (0..files).map(|file| format!("--- a/src/{file}.c\n+++ b/src/{file}.c\n{hunks}")).collect()
}

fn thread(versions: usize, patches: usize) -> Vec<u8> {
    let mail = |index: usize| {
        let tag = format!("v{} {}/{patches}", index / patches + 1, index % patches + 1);
        format!("From x\nSubject: [PATCH {tag}] Part\n\n{}\n", diff(8, &tag))
    };
    (0..versions * patches).map(mail).collect::<String>().into()
}

fn unpacking(bytes: Vec<u8>) -> Box<dyn FnOnce() -> Result<(), Error>> {
    Box::new(|| patch::series(&[("input".into(), Entry::File(bytes))]).map(drop))
}

fn applying(files: usize) -> Box<dyn FnOnce() -> Result<(), Error>> {
    let content: Vec<u8> = (0..SOURCE_LINES).map(source_line).collect::<String>().into();
    let input = ("input".into(), Entry::File(diff(files, "new").into()));
    Box::new(move || {
        let mut read = |_: &str| Some(SourceFile { content: content.clone(), executable: false });
        patch::apply(&patch::series(&[input])?[0].patches, &mut read).map(drop)
    })
}

fn planning(axes: &[usize]) -> Box<dyn FnOnce() -> Result<(), Error>> {
    let mut text =
        "base.release = 18\n[variants.same]\n[[workloads]]\nscript = 'q.sql'\n".to_owned();
    for (axis, length) in axes.iter().enumerate() {
        text += &format!("axes.n{axis} = {:?}\n", Vec::from_iter(0..*length));
    }
    let files = Files::from([("q.sql".into(), Blob::from("SELECT 1;"))]);
    Box::new(move || {
        plan(&spec::parse("input", text.as_bytes())?, &files, &Selection::default()).map(drop)
    })
}

fn measure(name: &str, case: Case) -> std::io::Result<()> {
    let work = case();
    let start = Instant::now();
    let outcome =
        work().map_or_else(|error| format!("refused: {}", error.message), |()| "read".into());
    let milliseconds = start.elapsed().as_secs_f64() * 1000.0;
    let status = fs::read_to_string("/proc/self/status")?;
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    let peak = peak.and_then(|kib| kib.parse::<f64>().ok()).unwrap_or(f64::NAN) / 1024.0;
    println!("{name:<38} {milliseconds:>7.1} ms {peak:>5.0} MiB  {outcome}");
    Ok(())
}

fn main() -> std::io::Result<()> {
    let chosen = env::args().nth(1);
    if let Some((name, case)) = CASES.iter().find(|(name, _)| chosen.as_deref() == Some(name)) {
        return measure(name, *case);
    }
    let capped = format!("ulimit -v {MEMORY_CAP_KB} && exec \"$0\" \"$1\"");
    for (name, _) in CASES {
        let status =
            Command::new("sh").args(["-c", &capped]).arg(env::current_exe()?).arg(name).status()?;
        if !status.success() {
            return Err(std::io::Error::other(format!("{name}: {status}")));
        }
    }
    Ok(())
}
