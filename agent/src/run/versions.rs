//! Finds the old versions of a thread that no longer apply, so that a run can go on without them.

use crate::os::fault;
use crate::source::{self, Sources, changes};
use anyhow::Result;
use patchbench_model::{Event, Pin, Plan};

/// One [`Event::LeftOut`] for each. `old` has the names of each old version's variants.
pub fn stale(
    sources: Sources,
    plan: &Plan,
    pin: &Pin,
    old: Vec<Vec<String>>,
) -> Result<Vec<Event>> {
    let is_needed =
        |names: &Vec<String>| plan.measure.reference.as_ref().is_some_and(|it| names.contains(it));
    let mut events = Vec::new();
    for variants in old.into_iter().filter(|names| !is_needed(names)) {
        let whole = plan.variants.iter().rfind(|variant| variants.contains(&variant.name));
        let (Some(whole), Some(tree)) = (whole, source::fetch(sources, &pin.source)?) else {
            continue;
        };
        match changes::of_variant(sources, whole, pin, &tree) {
            Err(error) if fault::is_bad_input(&error) => {
                let cause = fault::failure(&error).cause;
                sources.observer.log(&format!(
                    "warning: the old version {} was left out, since it does not apply to PostgreSQL {}: {cause}",
                    whole.name, tree.version
                ));
                events.push(Event::LeftOut { variants });
            }
            outcome => drop(outcome?),
        }
    }
    Ok(events)
}
