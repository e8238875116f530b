//! An instance's meters, which run only around timed work.

use super::Instance;
use crate::evidence::usage::{Extras, Meter, Usage};
use crate::evidence::watch::{Watch, Watched};
use crate::os::page_cache;
use patchbench_model::metrics::INSTRUCTIONS;
use patchbench_model::options::CacheState;
use std::collections::BTreeSet;

/// Whether the backends that do the timed work outlast it.
#[derive(Clone, Copy, PartialEq)]
pub enum Backends {
    Lasting,
    Passing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    Begin,
    End,
}

/// What was seen of the timed work so far.
#[derive(Default)]
pub struct Readings {
    pub usage: Option<Usage>,
    pub watched: Watched,
    /// The largest share of the data that was still cached after it was evicted.
    pub still_cached: f64,
    /// The programs and modules that ran, if they were traced.
    pub programs: Option<BTreeSet<String>>,
}

impl Instance<'_> {
    /// Comes right before timed work. Meters that already run go on, so a quick statement pays for them once.
    pub fn begin_timing(&mut self, backends: Backends) {
        self.attempt(|instance| {
            if instance.meters.is_some() {
                return Ok(());
            }
            if instance.plan.steps.cache == CacheState::Cold {
                let cached = page_cache::evict(instance.plan.dataset.folder())?;
                instance.readings.still_cached = cached.max(instance.readings.still_cached);
            }
            let meter = Meter::start(
                &instance.nodes,
                Extras {
                    passing_backends: backends == Backends::Passing,
                    instructions: instance.plan.job.is_primary(INSTRUCTIONS),
                },
            );
            instance.meters = Some((meter, instance.nodes.first().map(Watch::begin)));
            instance.plan.at_edge.map_or(Ok(()), |tell| tell(Edge::Begin))
        });
    }

    pub fn end_timing(&mut self) {
        self.end_timing_with(|usage| usage);
    }

    /// Drops what the meters have read, since that was a warm-up.
    pub fn forget_timing(&mut self) {
        self.readings = Readings { programs: self.readings.programs.take(), ..Readings::default() };
    }

    /// `amend` adds what the action knows and the meters cannot see.
    pub fn end_timing_with(&mut self, amend: impl FnOnce(Usage) -> Usage) {
        let Some((meter, watch)) = self.meters.take() else { return };
        self.attempt(|instance| {
            instance.plan.at_edge.map_or(Ok(()), |tell| tell(Edge::End))?;
            let Readings { usage, watched, .. } = &mut instance.readings;
            if let Some((watch, primary)) = watch.zip(instance.nodes.first()) {
                watch.end(primary, watched);
            }
            let new = amend(meter.finish(&instance.nodes));
            *usage = Some(usage.map_or(new, |earlier| earlier.plus(new)));
            Ok(())
        });
    }
}
