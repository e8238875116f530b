use crate::support::*;
use patchbench_model::Files;

const SOURCE: &str = "a\nb\n\tc\nd\ne\nf\ng\n";
const PATCH: &str =
    "--- a/src/a.c\n+++ b/src/a.c\n@@ -1,7 +1,8 @@\n a\n b\n \tc\n d\n+\tnew line\n e\n f\n g\n";

fn tree(source: &str) -> Files {
    files(&[("src/a.c", source)])
}

#[test]
fn gits_renames_copies_modes_and_binaries() {
    let text: String = (0..60).map(|n| format!("line {n}\n")).collect();
    let binary: Vec<u8> = (0..20_000_u32).map(|n| (n.wrapping_mul(n) >> 7) as u8).collect();
    let old = files(&[
        ("src/moved.c", text.as_bytes()),
        ("src/run.sh", b"true\n"),
        ("src/data.bin", &binary),
        ("src/empty", b""),
    ]);
    let folder = Folder::with(&old);
    let patch = folder.run(
        r"git init -q; git add .; git commit -qm Base; cd src
          mv moved.c 'né w.c'; cp 'né w.c' copy.c; echo more >> copy.c; chmod +x run.sh
          printf 'x' >> data.bin; printf '\0\1\2' > new.bin; rm empty; echo hi > 'with space'
          git add -A; git commit -qm Change; git format-patch -1 -C --stdout",
    );
    assert!(String::from_utf8_lossy(&patch).contains("\ndelta "));
    let changes = apply(&old, patch).unwrap().changes;
    assert_eq!(changes.len(), 8);
    for (path, file) in changes {
        let on_disk = std::fs::read(folder.0.path().join(&path)).ok();
        assert_eq!(file.as_ref().is_some_and(|file| file.executable), path == "src/run.sh");
        assert_eq!(file.map(|file| file.content), on_disk, "{path}");
    }
    refused(apply(&old, folder.run("git show")), "git diff --binary");
}

#[test]
fn offsets_and_fuzz_are_noted() {
    let moved = apply(&tree(&format!("x\ny\n{SOURCE}")), PATCH).unwrap();
    assert_eq!(moved.notes, ["fix.patch: src/a.c: hunk 1 applied at line 3 (offset 2 lines)"]);
    assert!(!moved.fuzzed);
    let fuzzed = apply(&tree(&SOURCE.replace('a', "x")), PATCH).unwrap();
    assert_eq!(fuzzed.notes, ["fix.patch: src/a.c: hunk 1 applied at line 1 with fuzz 1"]);
    assert!(fuzzed.fuzzed);
}

#[test]
fn a_misfit_shows_its_patch_file_and_hunk() {
    let error =
        refused(apply(&tree("other\n"), PATCH), "fix.patch: hunk 1 does not apply to src/a.c");
    assert!(error.message.contains("@@ -1,7 +1,8 @@\n a\n b"));
    refused(apply(&Files::new(), PATCH), "there is no file src/a.c");
}

#[test]
fn reversed_and_mangled_patches_say_so() {
    refused(apply(&tree(&SOURCE.replace("d\n", "d\n\tnew line\n")), PATCH), "already applied");
    refused(apply(&tree("a\n"), diff("b", "a")), "reversed");
    refused(
        apply(&tree("a\n"), "--- /dev/null\n+++ b/src/a.c\n@@ -0,0 +1 @@\n+a\n"),
        "already applied",
    );
    refused(apply(&tree(SOURCE), PATCH.replace('\t', "    ")), "turned tabs into spaces");
    let wrapped = refused(apply(&tree(SOURCE), PATCH.replace("new line", "new\nline")), "wrapped");
    assert_eq!(wrapped.line, Some(9));
    refused(apply(&tree(SOURCE), PATCH.replace('\n', "\n> ")), "quoted with `>`");
    refused(apply(&tree(SOURCE), "<html>Log in</html>"), "web page");
    refused(apply(&tree("a\n"), diff("a", "b\n+uncounted\n+too")), "does not fit its hunk");
}

#[test]
fn no_break_spaces_are_repaired_with_a_note() {
    let mangled = PATCH.replace("\n ", "\n\u{a0}").replace("new line", "new\u{a0}line");
    let (clean, repaired) = (apply(&tree(SOURCE), PATCH), apply(&tree(SOURCE), mangled).unwrap());
    assert_eq!(repaired.changes, clean.unwrap().changes);
    assert!(repaired.notes[0].contains("no-break spaces"));
}

#[test]
fn padding_at_the_ends_of_lines_is_dropped() {
    let padded = apply(&tree(SOURCE), PATCH.replace('\n', "  \n")).unwrap();
    assert_eq!(padded.changes, apply(&tree(SOURCE), PATCH).unwrap().changes);
}

#[test]
fn a_files_own_encoding_and_line_endings_survive() {
    let old = files(&[("src/a.c", b"\xe9\r\n")]);
    let patch = b"--- a/src/a.c\n+++ b/src/a.c\n@@ -1 +1 @@\n-\xe9\r\n+\xe8\r\n";
    let applied = apply(&old, patch).unwrap();
    assert_eq!(applied.changes["src/a.c"].as_ref().unwrap().content, b"\xe8\r\n");
}

#[test]
fn a_path_without_a_prefix_keeps_its_first_folder() {
    let old = files(&[("Makefile", "a\n"), ("src/Makefile", "a\n")]);
    let patch = "--- src/Makefile.orig\n+++ src/Makefile\n@@ -1 +1 @@\n-a\n+b\n";
    assert_eq!(Vec::from_iter(apply(&old, patch).unwrap().changes.into_keys()), ["src/Makefile"]);
}

#[test]
fn a_series_that_undoes_itself_changes_nothing() {
    let there_and_back = diff("a", "b") + &diff("b", "a");
    assert!(apply(&tree("a\n"), there_and_back).unwrap().changes.is_empty());
}

#[test]
fn nothing_outside_the_tree_is_touched() {
    for path in ["/outside", "b/../outside", "b/src/../../x", "b/.git/config", r"b\..\x"] {
        let create = format!("--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+x\n");
        refused(apply(&Files::new(), create), "is refused");
        let rename = format!("diff --git a/x b/y\nrename from src/a.c\nrename to {path}\n");
        refused(apply(&tree("a\n"), rename), "is refused");
    }
    let link =
        "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+..\n";
    refused(apply(&Files::new(), link), "symbolic link");
}
