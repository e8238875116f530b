//! What `Script::parse` accepts, and what it says otherwise.

use crate::{assert_says, seeded_runner};
use patchbench_driver::{Script, ScriptError};
use patchbench_model::limits::EXPRESSION_DEPTH;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

#[test]
fn mistakes_name_their_line_and_fix() {
    for (text, words) in [
        ("-- nothing\n", "1: the script is empty"),
        ("SELECT 1;\nSELECT\n'open;\n\n", "3: the quote or comment that begins `'open;`"),
        ("SELECT $a$\n$a$;\n\\if 1\nSELECT 1;", "3: this \\if never ends; add \\endif"),
        ("\\if 1\n\\else\n\\elif 2\n\\endif", "3: \\elif comes after \\else"),
        ("\\endif", "1: \\endif has no \\if"),
        ("\\set a 1 + \\\n2\n\\set b 1 +", "3: expected a number"),
        ("\\set a rand(1, 2)", "not `rand`"),
        ("\\set a random(1)", "random() takes 2 argument(s), not 1"),
        ("\\set a 1 < 2 < 3", "join them with AND"),
        ("\\set a 9223372036854775808", "does not fit 64 bits"),
        ("\\set 1a 1", "\\set name expression"),
        ("\\set a 1\n\\gset", "2: \\gset has no query"),
        ("\\sleep 1.5 s", "a whole number"),
        ("SELECT 1 \\gexec", "\\gexec is not a script command"),
        ("COPY t FROM STDIN;\n1\n", "1: the COPY's data never ends"),
        ("\\copy t from '/data/rows'", "relative name"),
        ("\\copy t from 'a/../../rows'", "without `..`"),
        ("\\copy t to 'rows'", "COPY ... TO STDOUT"),
        ("SELECT 1;\n\0", "2: this is a NUL byte"),
        ("\\shell true\n\\endif", "2: \\endif has no \\if"),
    ] {
        let error = Script::parse("a.sql", text).unwrap_err();
        assert!(matches!(&error, ScriptError::Invalid { script, .. } if script == "a.sql"));
        assert_says(error, words);
    }
}

#[test]
fn shell_commands_are_left_to_pgbench() {
    for text in ["SELECT 1;\n\\shell true", "\n\\setshell a echo 1\nSELECT :a;"] {
        let error = Script::parse("a.sql", text).unwrap_err();
        assert!(matches!(error, ScriptError::Unsupported { line: 2, .. }), "{error}");
    }
}

#[test]
fn copying_and_sleeping_are_recognized() {
    for (text, expected) in [
        ("\u{feff}copy t (a) from /* here */ stdin with csv;\r\n1\r\n\\.\r\n", (true, false)),
        ("\\copy t from rows.txt", (true, false)),
        ("COPY t TO STDOUT", (true, false)),
        ("COPY (SELECT * FROM stdin) TO '/dev/null'; SELECT * FROM stdin", (false, false)),
        ("COPY t FROM 'stdin';\n\\sleep 1", (false, true)),
    ] {
        let script = Script::parse("a.sql", text).unwrap();
        assert_eq!((script.copies_from_client(), script.sleeps()), expected, "{text}");
    }
}

#[test]
fn deep_expressions_are_refused_before_the_stack_runs_out() {
    for (before, after) in [
        ("(", ")"),
        ("-", ""),
        ("abs(", ")"),
        ("", "+1"),
        ("", " isnull"),
        ("case when 1 then ", " end"),
    ] {
        let nested = |depth| {
            Script::parse(
                "a.sql",
                &format!("\\set a {}1{}", before.repeat(depth), after.repeat(depth)),
            )
        };
        assert!(nested(EXPRESSION_DEPTH - 1).is_ok());
        assert_says(nested(100_000).unwrap_err(), "split it into several");
    }
}

#[test]
fn any_text_parses_or_names_one_of_its_lines() {
    let pieces = "\\set a |\\if |\\elif |\\else|\\endif|\\gset|\\sleep |\\copy t from |COPY t FROM STDIN;|\\.|\\;|\\|\n|\n|\r\n| |'|E'|\"|$$|$é$|/*|*/|--|(|)|;|:|:é|1|1e|.|-|<|case |when |least(|,|é|not ";
    let texts =
        vec(select(Vec::from_iter(pieces.split('|'))), 0..14).prop_map(|parts| parts.concat());
    let outcome = seeded_runner(20_000).run(&texts, |text| {
        if let Err(ScriptError::Invalid { line, .. }) = Script::parse("a.sql", &text) {
            prop_assert!((1..=text.lines().count().max(1)).contains(&line));
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn quoted_text_is_never_a_command() {
    let inside = vec(select(vec!["\\shell x", "\n", ";", "\\sleep 1", "--", "(", "é", "$1"]), 0..8);
    let quotes =
        select(vec![("'", "'"), ("\"", "\""), ("$q$", "$q$"), ("/*", "*/"), ("E'\\'", "'")]);
    let outcome = seeded_runner(1000).run(&(inside, quotes), |(inside, (open, close))| {
        let quoted = format!("SELECT {open}{}{close}", inside.concat());
        prop_assert!(!Script::parse("a.sql", &quoted).unwrap().sleeps());
        prop_assert!(Script::parse("a.sql", &(quoted + "\\sleep 1")).unwrap().sleeps());
        Ok(())
    });
    outcome.unwrap();
}
