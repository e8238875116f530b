//! The programs that the cells run, which every round replaces with new files.

use super::environment::Environment;
use super::job::Job;
use crate::build::SERVER;
use crate::build::engine::Engine;
use crate::build::layout::Linker;
use crate::os::parallel;
use crate::os::seed::Seed;
use anyhow::Result;
use patchbench_model::Layouts;
use std::collections::BTreeMap;

pub struct Programs<'a> {
    environment: &'a Environment<'a>,
    linker: Linker,
    /// Each program that was seen to run, with the round whose layout it has.
    layouts: BTreeMap<String, Option<u32>>,
}

impl<'a> Programs<'a> {
    pub fn new(environment: &'a Environment<'a>, jobs: &[Job], layouts: Layouts) -> Result<Self> {
        let linker = Linker::new(environment.workspace, environment.engines, layouts)?;
        let mut names = vec![SERVER];
        // Where the clients are compared, their layouts count too.
        if jobs.iter().any(|job| environment.client_patches.uses_own_clients(job)) {
            let libraries = environment.engines.iter().flat_map(Engine::shared_objects);
            names.extend(libraries.map(String::as_str).filter(|it| it.starts_with("libpq.")));
            names.extend(["pgbench", "psql"]);
        }
        let layouts = names.into_iter().map(|name| (name.to_owned(), None)).collect();
        Ok(Self { environment, linker, layouts })
    }

    /// Where it is unknown what a variant ran, all that it can link counts.
    pub fn add(&mut self, variant: usize, seen: Option<Vec<String>>) {
        let all = || self.environment.engines[variant].shared_objects().cloned().collect();
        for name in seen.unwrap_or_else(all) {
            self.layouts.entry(name).or_default();
        }
    }

    /// Gives this round's layout to those that do not have it yet.
    pub fn renew(&mut self, round: u32) -> Result<()> {
        let stale = self.layouts.iter_mut().filter_map(|(name, layout)| {
            (layout.replace(round) != Some(round)).then(|| name.clone())
        });
        let stale: Vec<_> = stale.collect();
        let Environment { workspace, plan, engines, .. } = self.environment;
        let seed = Seed(plan.measure.seed).of("layout").of(round);
        let renew =
            |(variant, engine)| self.linker.renew(workspace, engine, &stale, seed.of(variant));
        parallel::each(engines.iter().enumerate(), renew).into_iter().collect()
    }
}
