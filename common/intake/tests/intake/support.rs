//! Small inputs, and the tools that make real ones.

use base64::{Engine, prelude::BASE64_STANDARD};
use patchbench_intake::patch::{self, Applied, Series, SourceFile};
use patchbench_intake::{Entry, Error, Selection, spec};
use patchbench_model::{Blob, Files, Plan};
use std::{fmt::Debug, fs, process::Command};

pub const BASE: &str = "[base]\nrelease = 18\n";
pub const WORKLOAD: &str = "[[workloads]]\nuse = \"select-only\"\n";

/// Changes the only line of `src/a.c` from `old` to `new`.
pub fn diff(old: &str, new: &str) -> String {
    format!("--- a/src/a.c\n+++ b/src/a.c\n@@ -1 +1 @@\n-{old}\n+{new}\n")
}

pub fn files<C: AsRef<[u8]>>(files: &[(&str, C)]) -> Files {
    files.iter().map(|(name, content)| ((*name).into(), Blob(content.as_ref().into()))).collect()
}

pub fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Vec<Series>, Error> {
    patch::series(&[(name.to_owned(), Entry::File(bytes.as_ref().into()))])
}

pub fn apply_to(tree: &Files, series: &Series) -> Result<Applied, Error> {
    let source = |file: &Blob| SourceFile { content: file.0.clone(), executable: false };
    patch::apply(&series.patches, &mut |path| tree.get(path).map(source))
}

pub fn apply(tree: &Files, patch: impl AsRef<[u8]>) -> Result<Applied, Error> {
    apply_to(tree, &read("fix.patch", patch)?[0])
}

pub fn plan_with(text: &str, files: &Files, selection: &Selection) -> Result<Plan, Error> {
    let spec = spec::parse("bench.toml", text.as_bytes())?;
    let plan = patchbench_intake::plan(&spec, files, selection);
    plan.map_err(|error| spec::locate(error, "bench.toml", text))
}

pub fn plan(text: &str, files: &Files) -> Result<Plan, Error> {
    plan_with(text, files, &Selection::default())
}

/// The plan, which must come out the same from the spec and files that it unpacks to.
#[track_caller]
pub fn plan_both_ways(text: &str, files: &Files) -> Plan {
    let planned = plan(text, files).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let (spec, files) = patchbench_intake::unplan(&planned);
    assert_eq!(plan(&spec::to_toml(&spec), &files).as_ref(), Ok(&planned), "{text}");
    planned
}

/// A whole spec around the keys of one workload, which start on line 5.
pub fn with_workload(keys: &str) -> String {
    format!("{BASE}[variants.same]\n[[workloads]]\n{keys}\n")
}

/// A whole spec around the keys of one variant, which start on line 4.
pub fn with_variant(name: &str, keys: &str) -> String {
    format!("{BASE}[variants.{name}]\n{keys}\n{WORKLOAD}")
}

#[track_caller]
pub fn refused<T: Debug>(result: Result<T, Error>, words: &str) -> Error {
    let Err(error) = result else {
        panic!("expected `{words}`, got {:.600}", format!("{result:?}"))
    };
    assert!(error.to_string().contains(words), "expected `{words}` in: {error}");
    error
}

pub fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn mail(subject: &str, headers: &str, body: &str) -> String {
    format!(
        "From author@example.org Thu Oct 16 10:00:00 2025\nFrom: author@example.org\n\
         Subject: {subject}\n{headers}\n{body}\n"
    )
}

pub fn mail_with<C: AsRef<[u8]>>(subject: &str, attachments: &[(&str, C)]) -> String {
    let mut body = "--cut\nContent-Type: text/plain\n\nAttached.\n".to_owned();
    for (name, content) in attachments {
        body += &format!(
            "--cut\nContent-Type: application/octet-stream\nContent-Transfer-Encoding: base64\n\
             Content-Disposition: attachment; filename=\"{name}\"\n\n{}\n",
            BASE64_STANDARD.encode(content)
        );
    }
    mail(subject, "Content-Type: multipart/mixed; boundary=cut\n", &(body + "--cut--\n"))
}

pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn with(files: &Files) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, content) in files {
            let path = folder.0.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, &content.0).unwrap();
        }
        folder
    }

    /// Runs a shell script that must succeed, and returns its output.
    pub fn run(&self, script: &str) -> Vec<u8> {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.0.path()).env_clear().env("LC_ALL", "C");
        shell.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            shell.env(format!("GIT_{role}_NAME"), "patchbench");
            shell.env(format!("GIT_{role}_EMAIL"), "patchbench@example.org");
        }
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }
}
