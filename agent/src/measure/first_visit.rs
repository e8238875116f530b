//! What is done once for each cell, before its first trial.

use super::job::Job;
use super::mode::Method;
use super::{Rounds, probe};
use crate::{fault, files, host, parallel};
use anyhow::Result;
use patchbench_model::provenance::AppliedSettings;
use patchbench_model::{Event, Failure, Finding, FindingKind, Mode};

impl<'a> Rounds<'a, '_, '_> {
    /// Loads the cell's data, probes it and chooses its mode. Returns the variants that failed at that.
    pub(super) fn first_visit(
        &mut self,
        round: u32,
        job: &'a Job<'a>,
    ) -> Result<Vec<(usize, Failure)>> {
        let lab = self.lab;
        if !self.datasets.contains_key(job.data_key.as_str()) {
            self.show("loading data".into(), round, job);
            let loaded = parallel::each(0..lab.engines.len(), |variant| {
                lab.load_data(job, variant).map_err(|error| fault::failure(&error))
            });
            lab.context.cancel.check()?;
            files::settle(lab.context.scratch.root())?;
            self.datasets.insert(&job.data_key, loaded);
        }
        let alive = self.alive(job.cell);
        let unloaded = alive.iter().filter_map(|variant| {
            Some((*variant, self.datasets[job.data_key.as_str()][*variant].as_ref().err()?.clone()))
        });
        let mut failures: Vec<_> = unloaded.collect();

        self.show("probing".into(), round, job);
        let mut healthy = Vec::new();
        for (variant, probed) in probe::run(lab, job, &self.with_data(job, alive), self.patterns)? {
            match probed {
                Ok(probed) => healthy.push(probed),
                Err(failure) => failures.push((variant, failure)),
            }
        }
        let pressures: Vec<_> = healthy.iter().map(|probed| probed.pressure).collect();
        let method = self.method_so_far(job.cell).unwrap_or_else(|| {
            Method::choose(&lab.plan.measure, job, self.memory[job.cell], &pressures)
        });
        self.methods.insert(job.cell, method);
        healthy.into_iter().try_for_each(|probed| self.keep(probed, method))?;

        let cores = host::cores_among(&lab.plan.measure.server_cpus);
        let crowded = (job.work.clients > cores).then(|| {
            (
                FindingKind::MoreClientsThanCores,
                format!("{} clients on {cores} cores", job.work.clients),
            )
        });
        let fallback =
            job.load.as_ref().err().map(|reason| (FindingKind::PgbenchFallback, reason.clone()));
        let never_idle = (method.mode == Mode::Paired && job.has_busy_background()).then(|| {
            (
                FindingKind::IdleServerWorked,
                "background sessions ran in every variant's turns".into(),
            )
        });
        for (kind, detail) in [crowded, fallback, never_idle].into_iter().flatten() {
            self.recorder.note(Finding { kind, cell: Some(job.cell), variant: None, detail })?;
        }
        Ok(failures)
    }

    /// A resumed run measures on as it began.
    fn method_so_far(&self, cell: usize) -> Option<Method> {
        let result = self.recorder.result();
        let mode = result.trials.iter().find(|trial| trial.cell == cell)?.mode?;
        Some(Method {
            mode,
            shared_cpu: result.settings.iter().find(|known| known.cell == cell)?.shared_cpu,
        })
    }

    fn keep(&mut self, probed: probe::Probed, method: Method) -> Result<()> {
        let (cell, variant) = (probed.evidence.cell, probed.evidence.variant);
        self.programs.extend(
            probed
                .modules
                .unwrap_or_else(|| self.lab.engines[variant].links.keys().cloned().collect()),
        );
        probed.findings.into_iter().try_for_each(|finding| self.recorder.note(finding))?;
        // A resumed run probes again, and has these already.
        if !self
            .recorder
            .result()
            .evidence
            .iter()
            .any(|known| (known.cell, known.variant) == (cell, variant))
        {
            self.recorder.record(Event::Evidence(Box::new(probed.evidence)))?;
            self.recorder.record(Event::Settings(AppliedSettings {
                shared_cpu: method.shared_cpu,
                ..probed.settings
            }))?;
        }
        Ok(())
    }
}
