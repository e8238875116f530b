//! Leaves the old versions of a thread out of a run where they no longer apply.

use super::request::Planned;
use super::terminal::{self, say};
use crate::os::fault;
use crate::source::{self, changes};
use anyhow::Result;

pub fn without_stale(mut planned: Planned) -> Result<Planned> {
    let old = patchbench_intake::old_versions(&planned.spec, &planned.plan);
    if old.is_empty() {
        return Ok(planned);
    }
    let runner = terminal::runner(planned.origin.clone())?;
    let plan = &mut planned.plan;
    let pin = source::pin(runner.sources(), plan)?;
    let Some(tree) = source::fetch(runner.sources(), &pin.source)? else { return Ok(planned) };
    for names in old {
        let whole = plan.variants.iter().rfind(|variant| names.contains(&variant.name));
        let Some(whole) = whole else { continue };
        match changes::of_variant(runner.sources(), whole, &pin, &tree) {
            Err(error) if fault::is_bad_input(&error) => {
                say(&format!(
                    "warning: the old version {} was left out, since it does not apply to PostgreSQL {}: {}",
                    whole.name,
                    tree.version,
                    fault::failure(&error).cause
                ));
                plan.variants.retain(|variant| !names.contains(&variant.name));
            }
            outcome => drop(outcome?),
        }
    }
    Ok(planned)
}
