use crate::support::*;
use patchbench_intake::{Error, spec, text};
use patchbench_model::{Spec, Value};

fn parse(text: &str) -> Result<Spec, Error> {
    spec::parse("bench.toml", text.as_bytes())
}

#[test]
fn lenient_forms_mean_what_the_clean_one_does() {
    let groups: &[(&str, &str, &[&str])] = &[
        (
            "[[workloads]]\naxes.rows = ",
            "[10000]",
            &["\"10k\"", "10k", "[10K]", "[\"10k\"]", "1e4", "10_000"],
        ),
        (
            "[[workloads]]\naxes.n = ",
            "[1, 4, 8]",
            &["\"1,4,8\"", "1,4,8", "\"1 4 8\"", "“1, 4, 8”"],
        ),
        (
            "[[workloads]]\naxes = ",
            "{ n = [1, 4], m = [2] }",
            &["{ n = 1,4, m = 2 }", "{\u{a0}n = [1,\u{a0}4], m = 2 }"],
        ),
        (
            "[[workloads]]\nscript = ",
            "\"sql/new.sql\"",
            &[r#""sql\new.sql""#, r"'sql\new.sql'", "‘sql/new.sql’"],
        ),
        ("[base]\npatches = ", r#"["v1/", "v2/0001 é.patch"]"#, &[r#"["v1\", "v2\0001 é.patch"]"#]),
        (
            "[measure]\nbudget = ",
            "\"2m\"",
            &["\"2 min\"", "2 min", "\"120s\"", "\"2\u{a0}Minutes\""],
        ),
        ("[measure]\nmargin = ", "\"2.5%\"", &["\"2.5 %\"", "2.5 %", "\"2,5%\""]),
        ("[measure]\nmode = ", "\"paired\"", &["Paired", "\" PAIRED\""]),
        ("[measure]\nrounds = ", "1000", &["\"1000\"", "1k"]),
        ("[measure]\ncontrol = ", "true", &["True", "\"yes\""]),
        ("[measure]\nclient_cpus = ", "[0, 1, 2, 8]", &["\"0-2,8\""]),
        ("[base]\nrelease = ", "\"18.10\"", &["18.10"]),
        ("[base]\nref = ", "\"1234567\"", &["1234567"]),
        ("[base]\nconfigure = ", r#"["--a", "CFLAGS=-O2 -g"]"#, &[r#""--a CFLAGS='-O2 -g'""#]),
        ("[base]\nsettings = ", r#"{ "auto_explain.x" = "64MB" }"#, &["{ auto_explain.x = 64MB }"]),
        ("[[workloads]]\nuse = ", "\"copy\"", &["COPY", "\"copy\"\n```"]),
        ("title = ", "\"It’s “fast”\"", &["“It’s “fast””"]),
    ];
    for (start, clean, forms) in groups {
        let expected = parse(&format!("{start}{clean}")).unwrap();
        for form in *forms {
            assert_eq!(parse(&format!("{start}{form} # note\n")), Ok(expected.clone()), "{form}");
        }
    }
    assert_eq!(
        parse("base.release = 18.10").unwrap().base.release,
        Some(Value::Text("18.10".into()))
    );
}

#[test]
fn every_encoding_gives_the_same_text() {
    let clean = "title = \"Café\"\n# end\n";
    let big_endian = "\u{feff}title = \"Café\"\n# end\n".encode_utf16().flat_map(u16::to_be_bytes);
    for bytes in [
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        utf16(clean),
        big_endian.collect(),
        b"title = \"Caf\xe9\"\n# end\n".to_vec(),
    ] {
        assert_eq!(text::decode("x", &bytes).unwrap(), clean);
    }
    refused(text::decode("x", b"\xc3\xa9\n\xe9"), "x:2: this line is not UTF-8");
    refused(text::decode("x", b"PK\x03\x04\0\0\0\0\0\0"), "not a text file");
}

#[test]
fn errors_name_the_cause_and_the_line() {
    for (text, words) in [
        ("[measure]\nprecison = \"1%\"", "did you mean `precision`?"),
        ("[base]\nrounds = 3", "belongs under [measure]"),
        ("\n[variants.v1.2]", "[variants.\"v1.2\"]"),
        ("[measure]\nmode = \"pared\"", "did you mean `paired`?"),
        ("[measure]\nduration = 5", "write it like 250ms"),
        ("[measure]\nduration = \"-5s\"", "not a length of time"),
        ("[measure]\nduration = \"1,000ms\"", "not a length of time"),
        ("[measure]\nmargin = 0.02", "write it like 2%"),
        ("[measure]\nrounds = -1", "whole number"),
        ("[[workloads]]\naxes = { rows = \"1,000\" }", "one number or several"),
        ("[[workloads]]\naxes = { rows = [1,000] }", "without separators"),
        ("[[workloads]]\naxes = { rows = [1 4] }", "rows = [1 4]"),
        ("[[workloads]]\naxes = { rows = [nan] }", "number"),
        ("[[workloads]]\nclients = [1, 4]", "axes = { clients"),
        ("[workloads]\nscrpt = \"q.sql\"", "did you mean `script`?"),
        ("title = \"a\"\ntitle = \"b\"", "duplicate key"),
        ("\ntitle = \"unclosed\n[base]", "unclosed"),
    ] {
        assert_eq!(refused(parse(text), words).line, Some(2), "{text}");
    }
}

#[test]
fn axis_flags() {
    let values =
        vec![Value::Int(10), Value::Int(1500), Value::Float(0.5), Value::Text("a, b".into())];
    assert_eq!(spec::axis("rows = 10,1.5k, 0.5,\"a, b\""), Ok(("rows".into(), values)));
    refused(spec::axis("rows"), "rows=10,1000");
    refused(spec::axis("rows="), "empty value");
    refused(spec::axis("rows=1,,2"), "empty value");
}

#[test]
fn only_what_is_set_is_written() {
    let text = "title = \"T\"\n\n[base]\nrelease = 18\nsettings = { jit = false }\n\n\
                [variants.\"v1.1\"]\n\n[[workloads]]\nuse = \"copy\"\naxes = { rows = [1, 2] }\n";
    assert_eq!(spec::to_toml(&parse(text).unwrap()), text);
}

#[test]
fn each_repair_is_announced_at_its_line() {
    let notes =
        patchbench_intake::spec::notes("x", "# a\ntitle = “Fast”\nthread =\u{a0}1\n".as_bytes());
    assert_eq!(notes[0], "x:2: this is not TOML, and was read as `title = \"Fast\"`");
    assert!(notes.len() == 2 && notes[1].starts_with("x:3: odd spaces"), "{notes:?}");
}
