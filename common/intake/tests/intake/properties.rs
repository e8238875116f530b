//! Seeded property tests of each parser.

use crate::support::*;
use patchbench_intake::{spec, text};
use patchbench_model::value::List;
use patchbench_model::{Percent, Span, Spec, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use std::time::Duration;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

type Edits = Vec<(Index, u8)>;

/// Few different lines, so that a hunk often fits in several places.
fn edited(lines: &[u8], edits: &Edits) -> Vec<u8> {
    let mut lines = lines.to_vec();
    for (place, line) in edits {
        let at = place.index(lines.len() + 1);
        if line % 3 == 0 && at < lines.len() {
            lines.remove(at);
        } else {
            lines.insert(at, line % 12);
        }
    }
    lines
}

fn source(lines: &[u8]) -> String {
    lines
        .iter()
        .map(|line| if *line == 0 { "\n".into() } else { format!("line {line}\n") })
        .collect()
}

fn edits(most: usize) -> impl Strategy<Value = Edits> {
    vec(any::<(Index, u8)>(), 1..most)
}

fn spoiled(text: &str, edits: &[(Index, &str)]) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (place, new) in edits {
        let at = place.index(bytes.len());
        bytes.splice(at..=at, new.bytes());
    }
    bytes
}

fn scraps() -> impl Strategy<Value = Vec<(Index, &'static str)>> {
    let scraps = [
        "",
        "\n",
        "\r",
        " ",
        "\"",
        "'",
        "\\",
        "“",
        "é",
        "\u{a0}",
        "9",
        "4294967295",
        "-",
        "+",
        ",",
        "[",
        "{",
        "}",
        "$$",
        "..",
        "/",
        "@",
    ];
    vec((any::<Index>(), select(scraps.to_vec())), 1..6)
}

const LABELS: &str = "--label a/src/a.c --label b/src/a.c";

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_diff_gives_the_file_that_it_was_made_from(
        old in vec(0..12_u8, 0..40),
        edits in edits(6),
        style in select(vec!["-U0", "-U1", "-u", "-C0", "-C1", "-c"]),
        ends in any::<[bool; 2]>(),
    ) {
        let cut = |text: String, cut| if cut { text.trim_end().to_owned() } else { text };
        let (old, new) = (cut(source(&old), ends[0]), cut(source(&edited(&old, &edits)), ends[1]));
        prop_assume!(old != new);
        let folder = Folder::with(&files(&[("old", &old), ("new", &new)]));
        let patch = folder.run(&format!("diff {style} {LABELS} old new || true"));
        let applied = apply(&files(&[("src/a.c", old)]), patch).unwrap();
        prop_assert_eq!(&applied.changes["src/a.c"].as_ref().unwrap().content, new.as_bytes());
        prop_assert!(applied.notes.is_empty());
    }

    #[test]
    fn offsets_and_fuzz_agree_with_gnu_patch(
        old in vec(0..12_u8, 10..60),
        change in edits(4),
        drift in edits(6),
        style in select(vec!["-u", "-c", "-U5"]),
    ) {
        let (new, drifted) = (edited(&old, &change), source(&edited(&old, &drift)));
        prop_assume!(old != new);
        let sides = [("old", source(&old)), ("new", source(&new)), ("drifted", drifted.clone())];
        let folder = Folder::with(&files(&sides));
        let patch = folder.run(&format!("diff {style} {LABELS} old new | tee fix"));
        let said = folder.run("patch --forward --batch drifted fix || echo REFUSED");
        let said = String::from_utf8(said).unwrap();
        match apply(&files(&[("src/a.c", &drifted)]), patch) {
            Ok(mut applied) => {
                let ours = applied.changes.remove("src/a.c").flatten();
                let ours = ours.map_or(drifted.into_bytes(), |file| file.content);
                prop_assert!(!said.contains("REFUSED"), "{}", said);
                prop_assert_eq!(ours, folder.run("cat drifted"));
                prop_assert_eq!(applied.fuzzed, said.contains("fuzz"));
                prop_assert_eq!(applied.notes.len(), said.matches("succeeded").count());
            }
            // GNU patch looks for a reversal in a file's first hunk only.
            Err(error) if error.message.contains("reversed") && !error.message.starts_with("hunk 1 ") => {}
            Err(error) => prop_assert!(said.contains("REFUSED"), "{}\n{}", said, error),
        }
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn text_survives_its_encodings(text in "[ -~]{8}[ -~é€\n]{0,40}") {
        for bytes in [utf16(&text), utf16(&format!("\u{feff}{text}")), text.replace('\n', "\r\n").into()] {
            prop_assert_eq!(&text::decode("x", &bytes).unwrap(), &text);
        }
    }

    #[test]
    fn a_spec_survives_toml_and_json(
        text in "(?s).{0,12}|[\"'\\\\“’\u{a0}#=,{ ]{0,8}",
        (whole, fraction, millis, seed) in (any::<i64>(), 0.001..0.999, 0..1_u64 << 32, any::<u64>()),
    ) {
        let mut spec = spec::parse("x", with_workload("use = 'copy'").as_bytes()).unwrap();
        spec.title = Some(text.clone());
        spec.variants.insert(text.clone(), Default::default());
        spec.base.settings.insert(text.clone(), Value::Text(text.clone()));
        let values = vec![Value::Int(whole), Value::Float(fraction), Value::Text(format!("x{text}"))];
        spec.workloads[0].axes.insert(text, List(values));
        spec.measure.budget = Some(Span(Duration::from_millis(millis)));
        (spec.measure.margin, spec.measure.seed) = (Some(Percent(fraction)), Some(seed));
        prop_assert_eq!(&spec::parse("x", spec::to_toml(&spec).as_bytes()).unwrap(), &spec);
        let json = serde_json::to_string(&spec).unwrap();
        prop_assert_eq!(serde_json::from_str::<Spec>(&json).unwrap(), spec);
    }

    #[test]
    fn a_list_of_counts_reads_back(counts in vec(1..5000_i64, 1..6), between in select(vec![",", ", ", " ", ";"])) {
        let text = counts.iter().map(|count| format!("{count}k")).collect::<Vec<_>>().join(between);
        let expected: Vec<_> = counts.iter().map(|count| Value::Int(count * 1000)).collect();
        prop_assert_eq!(spec::axis_values(&text).unwrap(), expected);
    }

    #[test]
    fn a_spoiled_spec_is_read_or_refused_at_a_line(edits in scraps()) {
        let keys = "use = \"copy\"\nsetup = ['../{table}.sql']\naxes = { rows = \"1,2k\", clients = [1] }";
        match spec::parse("x", &spoiled(&with_workload(keys), &edits)) {
            Ok(spec) => {
                let files = files(&[("unlogged.sql", "SELECT 1;")]);
                let plan = patchbench_intake::plan(&spec, &files, &Default::default());
                prop_assert!(plan.map_or_else(|error| error.key.is_some(), |plan| plan.cell_count() > 0));
            }
            Err(error) => prop_assert!(error.line.is_some(), "{}", error),
        }
    }

    #[test]
    fn cleaning_a_script_twice_changes_nothing_more(edits in scraps()) {
        let clean = |script: Vec<u8>| {
            let plan = plan(&with_workload("script = 'q.sql'"), &files(&[("q.sql", script)]));
            plan.map(|plan| plan.workloads[0].files["q.sql"].0.clone())
        };
        let script = "\\set n 1\nSELECT 'a', E'b', \"c\" /* d */; -- e\nDO $x$ BEGIN END $x$;\n";
        let script = String::from_utf8_lossy(&spoiled(script, &edits)).into_owned();
let once = clean(script.into()).unwrap();
        prop_assert_eq!(clean(once.clone()).unwrap(), once);
    }

    #[test]
    fn a_spoiled_patch_or_mail_stays_inside_the_tree(edits in scraps(), form in 0..4_usize) {
        let git = "diff --git \"a/b\" \"b/b\"\nnew file mode 100644\nGIT binary patch\nliteral 3\nKcmZQzWC8#H2LJ>B\n\n";
        let context = "*** a/src/a.c\n--- b/src/a.c\n***************\n*** 1 ****\n! a\n--- 1 ----\n! b\n";
        let mailbox = mail("[PATCH v2 1/1] x", "", &diff("a", "b")) + &mail_with("x", &[("v3-x.patch", context)]);
        let text = [git, context, &diff("a", "b"), &mailbox][form].to_owned();
        for series in read("x", spoiled(&text, &edits)).unwrap_or_default() {
            let applied = apply_to(&files(&[("src/a.c", "a\n")]), &series).unwrap_or_default();
            for path in applied.changes.keys() {
                prop_assert!(path.split('/').all(|part| !["", ".."].contains(&part)), "{}", path);
            }
        }
    }
}
