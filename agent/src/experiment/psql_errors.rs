//! Sorts the errors that psql went on from into those that leave the data whole and the rest.

use regex_lite::Regex;
use std::sync::LazyLock;

/// A message and a statement each. Dumps meet these on any server but the one that they came from.
const HARMLESS: [(&str, &str); 5] = [
    ("does not exist", r"^(DROP|ALTER TABLE .* DROP (CONSTRAINT|DEFAULT))\b"),
    (
        r#"role ".*" does not exist"#,
        r"^(GRANT|REVOKE|ALTER DEFAULT PRIVILEGES|SET SESSION AUTHORIZATION|ALTER .* OWNER TO)\b",
    ),
    ("already exists", r"^CREATE (ROLE|USER|SCHEMA|EXTENSION)\b"),
    ("unrecognized configuration parameter", r"^SET transaction_timeout\b"),
    (r"invalid command \\(un)?restrict", ""),
];

static PATTERNS: LazyLock<[(Regex, Regex); 5]> = LazyLock::new(|| {
    HARMLESS.map(|(message, statement)| (pattern(message), pattern(&format!("(?i){statement}"))))
});
static ERROR: LazyLock<Regex> = LazyLock::new(|| pattern(r"^psql:.*?:\d+: (ERROR|FATAL|error): "));

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are valid")
}

pub struct PsqlError<'a> {
    /// It has the script's name and line.
    pub message: &'a str,
    statement: &'a str,
}

impl PsqlError<'_> {
    pub fn is_harmless(&self) -> bool {
        PATTERNS.iter().any(|(message, statement)| {
            message.is_match(self.message) && statement.is_match(self.statement)
        })
    }

    pub fn fix(&self) -> &'static str {
        if self.message.contains("role \"") && self.message.ends_with("does not exist") {
            "create the role first, or dump with --no-owner --no-privileges"
        } else {
            "mend it, or write \\set ON_ERROR_STOP off before it to go on as psql would"
        }
    }
}

/// Reads the output of a psql that had `ECHO` set to `errors`.
pub fn errors_in(output: &str) -> Vec<PsqlError<'_>> {
    let mut errors: Vec<PsqlError> = Vec::new();
    for line in output.lines().filter(|line| line.starts_with("psql:")) {
        if let (Some((_, statement)), Some(last)) =
            (line.split_once(": STATEMENT:  "), errors.last_mut())
        {
            last.statement = statement;
        } else if ERROR.is_match(line) {
            errors
                .push(PsqlError { message: &line[..line.floor_char_boundary(400)], statement: "" });
        }
    }
    errors
}
