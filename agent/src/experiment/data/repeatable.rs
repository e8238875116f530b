//! The same entropy and the same clock on every variant, for as long as it loads data.

use crate::build::engine::Engine;
use crate::experiment::environment::Environment;
use crate::os::files;
use crate::os::seed::Seed;
use anyhow::Result;
use std::collections::BTreeMap;
use std::time::Duration;

const SOURCE: &str = "repeatable.c";
const LIBRARY: &str = "repeatable.so";

/// Two loads with the same of these make the same data.
#[derive(Clone, Copy)]
pub struct Chance {
    pub seed: Seed,
    /// Where the clock starts, in seconds since 1970.
    pub time: i64,
}

/// Compiles the library, and puts it where each variant's node can read it.
pub fn install(environment: &Environment) -> Result<()> {
    let workspace = environment.workspace;
    let folder = workspace.scratch.work_folder()?;
    files::write(folder.path(), SOURCE, include_bytes!("repeatable.c"), None)?;
    let gcc = workspace.launcher.subject("gcc", folder.path()).writes(folder.path());
    gcc.args(["-shared", "-fPIC", "-O1", "-o", LIBRARY, SOURCE, "-pthread", "-ldl"])
        .env("CCACHE_DISABLE", "1")
        .timeout(Duration::from_secs(300))
        .run("compile the library that makes loads repeatable")?;
    let library = folder.path().join(LIBRARY);
    environment
        .engines
        .iter()
        .try_for_each(|it| files::copy(&library, &it.home.join(LIBRARY), None))
}

/// The variant's environment, with what preloads the library if that is installed.
pub fn env(
    engine: &Engine,
    own: &BTreeMap<String, String>,
    chance: Chance,
) -> BTreeMap<String, String> {
    let (mut env, library) = (own.clone(), engine.home.join(LIBRARY));
    if library.exists() {
        // AddressSanitizer refuses to start behind a preloaded library unless it is told not to.
        let sanitizer = "verify_asan_link_order=0".to_owned();
        for (name, added) in
            [("LD_PRELOAD", library.display().to_string()), ("ASAN_OPTIONS", sanitizer)]
        {
            let value = own.get(name).map_or(added.clone(), |own| format!("{own}:{added}"));
            env.insert(name.into(), value);
        }
        env.insert("PATCHBENCH_LOAD_SEED".into(), chance.seed.0.to_string());
        env.insert("PATCHBENCH_LOAD_TIME".into(), chance.time.to_string());
    }
    env
}
