//! One change in every form that the mailing list sees gives the same source tree.

use crate::support::*;
use base64::{Engine, prelude::BASE64_STANDARD};
use patchbench_intake::patch::SourceFile;
use patchbench_model::Files;
use std::collections::BTreeMap;

fn source(edit: &str) -> String {
    let line = |n| match n {
        5 | 30 => format!("\tcall({n}, \"é\"); {edit}\n"),
        _ if n % 4 == 0 => "\n".to_owned(),
        _ => format!("\tint v{n} = {n};\n"),
    };
    (1..=40).map(line).collect()
}

fn trees() -> (Files, Files) {
    let old =
        [("src/a.c", source("x;")), ("src/gone.c", "a\nb\n".into()), ("doc/end", "1\n2".into())];
    let new =
        [("src/a.c", source("y;\n\tz;")), ("src/new.c", "n\n".into()), ("doc/end", "1\n3".into())];
    (files(&old), files(&new))
}

fn repository() -> Folder {
    let (old, new) = trees();
    let sides = [("old", old), ("new", new)].into_iter().flat_map(|(side, tree)| {
        tree.into_iter().map(move |(name, content)| (format!("{side}/{name}"), content))
    });
    let folder = Folder::with(&sides.collect());
    folder.run(
        "cp -r old repo; cd repo; git init -q; git add .; git commit -qm Base
         rm -r src doc; cp -r ../new/* .; git add -A; git commit -qm 'Make it faster'
         git format-patch -q -1 -v2 --cover-letter -o ../v2",
    );
    folder
}

#[track_caller]
fn assert_gives_new_tree(name: &str, bytes: &[u8]) {
    let (old, new) = trees();
    let mut expected = BTreeMap::from([("src/gone.c".to_owned(), None)]);
    for (path, content) in new {
        expected.insert(path, Some(SourceFile { content: content.0, executable: false }));
    }
    let series = read(name, bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
    assert_eq!(series.len(), 1, "{name}");
    let applied = apply_to(&old, &series[0]).unwrap_or_else(|error| panic!("{name}: {error}"));
    assert_eq!(applied.changes, expected, "{name}");
    assert!(!applied.fuzzed, "{name}");
}

#[test]
fn as_the_tools_write_and_pack_it() {
    let folder = repository();
    for (name, script) in [
        ("v2-0001-x.patch", "cat v2/*0001*"),
        ("nocfbot-0001-x-v16.txt", "git -C repo show"),
        ("git.diff", "git -C repo diff HEAD^"),
        ("p0.diff", "git -C repo diff --no-prefix HEAD^"),
        ("no-context.diff", "git -C repo diff -U0 HEAD^"),
        ("unified.diff", "diff -ruN old new || true"),
        ("context.diff", "diff -rcN old new || true"),
        ("short-context.diff", "diff -rN -C1 old new || true"),
        (
            "git-context.diff",
            r"diff -rcN old new | sed 's|^diff -rcN old/\(.*\) new/.*|diff --git a/\1 b/\1|'",
        ),
        ("attach.eml", "git -C repo format-patch -1 --stdout --attach"),
        ("inline.eml", "git -C repo format-patch -1 --stdout --inline"),
        ("series.mbox", "git -C repo format-patch -1 --stdout --cover-letter"),
        ("x.patch.gz", "gzip -c v2/*0001*"),
        ("x.patch.bz2", "bzip2 -c v2/*0001*"),
        ("x.patch.xz", "xz -c v2/*0001*"),
        ("x.tar", "tar c v2"),
        ("x.tgz", "tar cz v2"),
        ("x.tar.bz2", "tar cj v2"),
        ("x.zip", "zip -qr x.zip v2; cat x.zip"),
        ("wrongly-named.patch", "tar cJ v2"),
    ] {
        assert_gives_new_tree(name, &folder.run(script));
    }
}

#[test]
fn as_editors_and_mail_clients_save_it() {
    let folder = repository();
    let patch = String::from_utf8(folder.run("cat v2/*0001*")).unwrap();
    let bare = String::from_utf8(folder.run("git -C repo diff HEAD^")).unwrap();
    let escaped = |byte: u8| match byte {
        b'\n' => "\n".to_owned(),
        b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("={byte:02X}=\n"),
    };
    let printable: String = bare.bytes().map(escaped).collect();
    let encoded = |encoding: &str, body: &str| {
        mail("[PATCH] x", &format!("Content-Transfer-Encoding: {encoding}\n"), body)
    };
    let flowed =
        bare.replace("\n ", "\n  ").replace("\n  \n", "\n\n").replace("int v3 ", "int \nv3 ");
    let attached = mail_with("Faster", &[("v2-0001-x.patch", &patch)]);
    let plainly = |patch: &str| {
        let body = format!("--b\nContent-Type: text/x-patch; name=x.patch\n\n{patch}\n--b--\n");
        mail("x", "Content-Type: multipart/mixed; boundary=b\n", &body)
    };
    let forwarded = format!("--out\nContent-Type: message/rfc822\n\n{attached}\n--out--\n");
    let forms: [(&str, Vec<u8>); 18] = [
        ("plain.eml", plainly(&patch).into()),
        ("plain.mbox", plainly(&format!(">{patch}")).repeat(2).into()),
        ("crlf.patch", patch.replace('\n', "\r\n").into()),
        ("cr.patch", patch.replace('\n', "\r").into()),
        ("bom.patch", format!("\u{feff}{bare}").into()),
        ("powershell.patch", utf16(&format!("\u{feff}{}", patch.replace('\n', "\r\n")))),
        ("unmarked-utf16.patch", utf16(&bare)),
        ("trimmed.patch", patch.replace("\n \n", "\n\n").replace("\n \t", "\n\t").into()),
        ("nbsp.patch", bare.replace("\n ", "\n\u{a0}").replace(" = ", "\u{a0}= ").into()),
        ("inline.eml", mail("Faster", "", &format!("Hi,\n\n{bare}\n- and thanks")).into()),
        ("reply.eml", mail("Re: Faster", "", &bare).into()),
        ("printable.eml", encoded("quoted-printable", &printable).into()),
        ("base64.eml", encoded("base64", &BASE64_STANDARD.encode(&bare)).into()),
        ("flowed.eml", mail("x", "Content-Type: text/plain; format=flowed\n", &flowed).into()),
        ("attached.eml", attached.replace('\n', "\r\n").into()),
        ("packed.eml", mail_with("x", &[("x.tar.gz", folder.run("tar cz v2"))]).into()),
        (
            "forwarded.eml",
            mail("Fwd: x", "Content-Type: multipart/mixed; boundary=out\n", &forwarded).into(),
        ),
        (
            "thread.mbox",
            (attached.clone() + &mail("Re: Faster", "", "> @@ -1 +1 @@\nNice.")).into(),
        ),
    ];
    for (name, bytes) in forms {
        assert_gives_new_tree(name, &bytes);
    }
}

#[test]
fn a_patch_cut_anywhere_is_never_half_applied() {
    let patch = repository().run("cat v2/*0001*");
    let (old, _) = trees();
    let whole = apply(&old, &patch).unwrap();
    for length in 0..patch.len() {
        let series = read("v2-0001-x.patch", &patch[..length]);
        if let Ok(applied) = series.and_then(|series| apply_to(&old, &series[0])) {
            assert_eq!(applied, whole, "cut at {length}");
        }
    }
}

#[test]
fn an_archive_or_mail_cut_short_is_refused() {
    let folder = repository();
    for (name, script) in
        [("x.tgz", "tar cz v2"), ("x.tar", "tar cb 1 v2"), ("x.zip", "zip -qr - v2")]
    {
        let bytes = folder.run(script);
        refused(read(name, &bytes[..bytes.len() / 2]), "cannot be unpacked");
    }
    let mail = mail_with("x", &[("x.patch", diff("a", "b"))]);
    refused(read("x.eml", &mail[..mail.len() - 30]), "cut short");
}
