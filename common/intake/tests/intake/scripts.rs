//! Scripts keep their data, and bring the files that they name.

use crate::support::*;
use patchbench_intake::{Error, Selection, plan_with_notes, spec, unplan};
use patchbench_model::{Files, Workload};

/// Plans a workload with `setup.sql`, and checks that the plan's own files give it again.
fn with_setup(keys: &str, mut files: Files) -> Result<(Workload, Vec<String>), Error> {
    files.entry("q.sql".into()).or_insert("SELECT 1;\n".into());
    let text = with_workload(&format!("script = 'q.sql'\n{keys}"));
    let spec = spec::parse("bench.toml", text.as_bytes())?;
    let (planned, notes) = plan_with_notes(&spec, &files, &Selection::default())?;
    let (spec, files) = unplan(&planned);
    assert_eq!(plan(&spec::to_toml(&spec), &files).unwrap(), planned);
    Ok((planned.workloads[0].clone(), notes))
}

fn read(setup: impl AsRef<[u8]>) -> Result<(Vec<u8>, Vec<String>), Error> {
    let (workload, notes) = with_setup("setup = 'setup.sql'", files(&[("setup.sql", setup)]))?;
    Ok((workload.files["setup.sql"].0.clone(), notes))
}

#[test]
fn data_keeps_every_byte() {
    let scripts: [&[u8]; 12] = [
        b"SET client_encoding = 'LATIN1';\nCOPY t FROM stdin;\nM\xfcnster\xa0\n\\.\n",
        b"\\encoding KOI8R\nSELECT '\xf0\xd2\xc9\xd7\xc5\xd4';\n",
        b"SET NAMES 'WIN1251';\nSELECT '\xcf\xf0\xe8';\n",
        b"SELECT 'a\rb', 'c\r\nd', \"e\rf\";\n",
        b"COPY t FROM stdin (FORMAT csv);\n1,\"a\r\nb\"\r\n\\.\r\n",
        "INSERT INTO t VALUES ($$“a”\u{a0}‘b’ – c\r$$, $x1$«d»$x1$);\n".as_bytes(),
        "COPY t (a,\n b)\nFROM\nSTDIN;\n“a”\t–\n\\.x\u{a0}\n\\.\n".as_bytes(),
        "SELECT 1; \\copy t from stdin\n\u{feff}“a”\n\\.\n".as_bytes(),
        "DO $$ BEGIN PERFORM $q$“a”$q$; END $$;\n".as_bytes(),
        "CREATE FUNCTION f() RETURNS text AS $$ return q(“a”) $$ LANGUAGE plperl;\n".as_bytes(),
        "SELECT E'a''\\' “b”' /* /* */ it's */, '“c”';\n".as_bytes(),
        "SET standard_conforming_strings = off;\nSELECT 'a\\' “b”';\n".as_bytes(),
    ];
    for script in scripts {
        assert_eq!(read(script), Ok((script.to_vec(), vec![])), "{}", script.escape_ascii());
    }
}

#[test]
fn each_repair_of_code_is_noted() {
    let (script, notes) = read("SELECT 1;\nSELECT\u{a0}‘a’,\u{a0}2;\nSEL\u{200b}ECT 3;").unwrap();
    assert_eq!(script, b"SELECT 1;\nSELECT 'a', 2;\nSELECT 3;\n");
    let expected = [
        "setup.sql:2: a special space in the code was read as a plain one, 2 times in all",
        "setup.sql:3: an invisible character in the code was left out",
        "setup.sql:2: typographic quotes in the code were read as plain ones",
    ];
    assert_eq!(notes, expected);
}

#[test]
fn an_unknown_encoding_is_never_a_silent_guess() {
    let (script, notes) = read(b"\nSELECT 'Gr\xfc\xdfe';\n").unwrap();
    assert_eq!(script, "\nSELECT 'Grüße';\n".as_bytes());
    assert!(notes[0].starts_with("setup.sql:2: this is not UTF-8 and was read as Windows-1252"));
    refused(read(b"SELECT '\xf0\xd2\xc9\xd7\xc5\xd4';"), "setup.sql:1: this line is not UTF-8");
    refused(read(utf16("SET client_encoding = 'LATIN1'; SELECT 'ü';")), "saved as Unicode");
    let timed = files(&[("q.sql", b"SET client_encoding = 'LATIN1';\nSELECT '\xfc';")]);
    refused(with_setup("", timed), "q.sql: a script that clients run must be UTF-8");
}

#[test]
fn what_scripts_name_is_collected() {
    let inputs = files(&[
        ("sql/setup.sql", "\\ir parts/a.sql\n\\i b.sql\n\\i ../up.sql\nSELECT '\n\\i no.sql';\n"),
        ("sql/parts/a.sql", "\\include_relative '../it''s.sql'\r\n\\copy t (a) from t.csv csv\r\n"),
        ("sql/it's.sql", "\\copy (SELECT * FROM t) to 'out.csv'\n\\i :chosen\n\\i /etc/x.sql\n"),
        ("b.sql", "SELECT 2;\n"),
        ("../up.sql", "SELECT 3;\n"),
        ("t.csv", "1\r\n"),
        ("q.sql", "\\copy t from '../rows.csv'\n"),
        ("../rows.csv", "2"),
    ]);
    let (workload, notes) = with_setup("setup = 'sql/setup.sql'", inputs).unwrap();
    let found = ["b.sql", "rows.csv", "sql/it's.sql", "sql/parts/a.sql", "t.csv", "up.sql"];
    assert_eq!((workload.spec.files.0, notes), (found.map(String::from).to_vec(), vec![]));
    for (name, content) in [
        (
            "sql/setup.sql",
            "\\i 'sql/parts/a.sql'\n\\i b.sql\n\\i 'up.sql'\nSELECT '\n\\i no.sql';\n",
        ),
        ("sql/parts/a.sql", "\\i 'sql/it''s.sql'\n\\copy t (a) from t.csv csv\n"),
        ("t.csv", "1\r\n"),
        ("q.sql", "\\copy t from 'rows.csv'\n"),
    ] {
        assert_eq!(workload.files[name].text(), content);
    }
}

#[test]
fn a_missing_or_circular_include_is_refused_at_its_line() {
    refused(read("\n\\i gone.sql"), "setup.sql:2: `gone.sql` is not among");
    refused(read("\\ir setup.sql"), "is there a circle?");
    let (_, notes) = read("\\o made.sql\nSELECT 1;\n\\o\n\\i made.sql\n").unwrap();
    assert!(notes[0].ends_with("unless a script writes that file"), "{notes:?}");
}

#[test]
fn a_tablespace_moves_into_the_data_directory() {
    let (script, notes) = read("-- x\nCREATE TABLESPACE fast\n  LOCATION '/mnt/fast';\n").unwrap();
    let moved =
        "-- x\nSET allow_in_place_tablespaces = on; CREATE TABLESPACE fast\n  LOCATION '';\n";
    assert_eq!((&*script, notes.len()), (moved.as_bytes(), 1));
}
