//! Finds the regression tests that run a variant's changed functions.
//!
//! pg_regress runs tests side by side, and the counts could not tell them apart. So psql runs their
//! scripts one at a time, in the schedule's order, and nobody reads their output.

use super::environment::Environment;
use crate::build::reach::Instrumented;
use crate::cluster::{Config, DEFAULT_DATABASE, Node, dataset};
use crate::os::files;
use anyhow::Result;
use patchbench_model::screening::RegressionTests;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};

const MOST_NAMED: usize = 3;
const ENOUGH_TO_CHOOSE_FROM: usize = 6;
/// No test takes nearly as long, unless the patch makes it hang.
const LONGEST_TEST: Duration = Duration::from_secs(60);

/// `functions` are indexes into the variant's changed code. It gives up after `time`.
pub fn find(
    environment: &Environment,
    (variant, instrumented): (usize, &Instrumented),
    functions: &BTreeSet<usize>,
    time: Duration,
) -> Result<RegressionTests> {
    let (started, folder) = (Instant::now(), instrumented.regression_tests());
    let schedule = String::from_utf8(files::read(&folder.join("parallel_schedule"))?)?;
    let groups = schedule.lines().filter_map(|line| line.strip_prefix("test:"));
    let tests = Vec::from_iter(groups.flat_map(str::split_whitespace));

    let own = &environment.plan.variants[variant];
    let settings = own.settings.iter().map(|(name, value)| (name.clone(), value.to_string()));
    let config = Config {
        engine: &instrumented.engine,
        clients: &instrumented.engine,
        settings: settings.chain([("fsync".into(), "off".into())]).collect(),
        env: &own.env,
        cpus: &[],
        database: DEFAULT_DATABASE.into(),
        traces_modules: false,
    };
    let (workspace, template) = (environment.workspace, &environment.templates[variant]);
    let (work, mut found) = (workspace.scratch.work_folder()?, RegressionTests::default());
    found.untried = tests.len();
    let mut rates = BTreeMap::<usize, Vec<(u64, &str)>>::new();
    let ran = dataset::load(workspace, config, template, work.path(), &[], |node| {
        files::create_dir(&work.path().join("results"), workspace.launcher.user())?;
        for test in &tests {
            let timeout = time.saturating_sub(started.elapsed()).min(LONGEST_TEST);
            let psql = |script: &Path| run_script(node, [&folder, work.path()], script, timeout);
            let mut count = instrumented.count()?;
            count.discount(|| psql("/dev/null".as_ref()))?;
            count.begin_piece()?;
            psql(&files::inside(&folder, format!("sql/{test}.sql"))?)?;
            count.end_piece()?;
            found.untried -= 1;
            for (function, rate) in count.reach()?.unwrap_or_default().functions {
                rates.entry(function).or_default().push((rate, test));
            }
            if functions
                .iter()
                .all(|it| rates.get(it).is_some_and(|tests| tests.len() >= ENOUGH_TO_CHOOSE_FROM))
            {
                break;
            }
        }
        Ok(())
    });
    // A crash or the end of the time leaves the rest untried, which the report says.
    drop(ran);
    workspace.cancel().check()?;
    for (function, mut tests) in rates.into_iter().filter(|(it, _)| functions.contains(it)) {
        tests.sort_by(|one, other| other.cmp(one));
        let names = tests.iter().take(MOST_NAMED).map(|(_, test)| test.to_string());
        found.by_function.insert(function, names.collect());
    }
    Ok(found)
}

/// Errors in SQL are part of the tests. Only a lost connection fails.
fn run_script(
    node: &Node,
    [input, output]: [&Path; 2],
    script: &Path,
    timeout: Duration,
) -> Result<()> {
    node.client("psql")
        .envs([("PG_ABS_SRCDIR", input), ("PG_LIBDIR", input), ("PG_ABS_BUILDDIR", output)])
        .env("PG_DLSUFFIX", ".so")
        .args(["--no-psqlrc", "--quiet", "--output=/dev/null", "--file"])
        .arg(script)
        .timeout(timeout)
        .run("run a regression test")
        .map(drop)
}
