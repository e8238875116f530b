//! Applies a run's events to its result, and passes them on.

use anyhow::Result;
use patchbench_model::{Event, Finding, RunResult};

/// Where a run's events go.
pub trait Sink {
    fn record(&mut self, event: &Event) -> Result<()>;
}

/// Keeps a result and its sink in step.
pub struct Recorder<'a> {
    result: &'a mut RunResult,
    sink: &'a mut dyn Sink,
}

impl<'a> Recorder<'a> {
    pub fn new(result: &'a mut RunResult, sink: &'a mut dyn Sink) -> Self {
        Self { result, sink }
    }

    pub fn result(&self) -> &RunResult {
        self.result
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        self.sink.record(&event)?;
        self.result.apply(event);
        Ok(())
    }

    pub fn note(&mut self, finding: Finding) -> Result<()> {
        self.keep([Event::Finding(finding)])
    }

    /// Records those that are news. Rounds repeat their findings, and a resumed run probes again.
    pub fn keep(&mut self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        for event in events {
            if !self.knows(&event) {
                self.record(event)?;
            }
        }
        Ok(())
    }

    fn knows(&self, event: &Event) -> bool {
        let RunResult { findings, evidence, settings, .. } = &*self.result;
        match event {
            Event::Finding(new) => findings
                .iter()
                .any(|it| (it.kind, it.cell, it.variant) == (new.kind, new.cell, new.variant)),
            Event::Evidence(new) => {
                evidence.iter().any(|it| (it.cell, it.variant) == (new.cell, new.variant))
            }
            Event::Settings(new) => {
                settings.iter().any(|it| (it.cell, it.variant) == (new.cell, new.variant))
            }
            Event::Series { cell, variant, .. } => !self.result.keeps_series(*cell, *variant),
            _ => false,
        }
    }
}
