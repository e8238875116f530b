//! `make check` on one build.

use crate::build::recipe::Recipe;
use crate::build::{self, Builder, make};
use crate::evidence::logs::Patterns;
use crate::os::files;
use crate::os::launcher::excerpt;
use anyhow::Result;
use patchbench_model::{Check, Variant};
use regex_lite::Regex;
use std::time::Duration;

/// Far beyond the minute or so that the tests take, so that only a hang meets it.
const TIMEOUT: Duration = Duration::from_secs(3600);

pub fn check(
    builder: Builder,
    index: usize,
    variant: &Variant,
    recipe: &Recipe,
    assertions: bool,
    patterns: &Patterns,
) -> Result<Check> {
    let name =
        format!("{} {} assertions", variant.name, if assertions { "with" } else { "without" });
    let build = build::obtain(builder, &name, &recipe.with_assertions(assertions))?;
    let _host = builder.locks().host_for_building()?;
    builder.observer.step(&format!("make check on {name}"));
    let launcher = &builder.workspace.launcher;
    let work = builder.workspace.scratch.work_folder()?;
    build.copy_tree(launcher, work.path())?;
    let finished = make::make(launcher, work.path())
        .envs(&variant.env)
        .arg("check")
        .timeout(TIMEOUT)
        .finish()?;

    let file =
        |name: &str| files::open(&files::inside(work.path(), format!("src/test/regress/{name}"))?);
    let outcomes = outcomes(&finished.output)?;
    let passed = finished.status.success() && !outcomes.is_empty();
    let differences = file("regression.diffs").map(|diffs| files::text_from(&diffs, 0, 1 << 20));
    Ok(Check {
        variant: index,
        assertions,
        passed,
        tests: outcomes.len() as u32,
        failed_tests: outcomes
            .into_iter()
            .filter(|(_, passed)| !passed)
            .map(|(test, _)| test)
            .collect(),
        log_counts: file("log/postmaster.log")
            .map(|log| patterns.count(&log, 0))
            .unwrap_or_default(),
        log: if passed { String::new() } else { excerpt(&differences.unwrap_or(finished.output)) },
    })
}

/// Each test and whether it passed, from pg_regress's TAP output or, before PostgreSQL 16, its own.
fn outcomes(output: &str) -> Result<Vec<(String, bool)>> {
    let tap = Regex::new(r"^(?<result>ok|not ok) \d+ +[-+] (?<test>\S+)")?;
    let plain = Regex::new(r"^(?:test)? +(?<test>\S+) +\.\.\. (?<result>ok|FAILED)")?;
    let found =
        output.lines().filter_map(|line| tap.captures(line).or_else(|| plain.captures(line)));
    Ok(found.map(|found| (found["test"].to_owned(), &found["result"] == "ok")).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_both_forms_of_output() {
        let output = "ok 1         - test_setup    212 ms\nnot ok 2     + boolean   31 ms\ntest tablespace     ... ok   90 ms\n     char      ... FAILED   9 ms\n";
        let expected =
            [("test_setup", true), ("boolean", false), ("tablespace", true), ("char", false)];
        assert_eq!(
            super::outcomes(output).unwrap(),
            expected.map(|(test, passed)| (test.to_owned(), passed))
        );
    }
}
