//! Checks of the variables of a workload and of a variant.

use super::{at_most, ensure, words, workload};
use crate::Error;
use patchbench_model::spec::WorkloadSpec;
use patchbench_model::{Axes, Variant, Workload, limits};
use std::borrow::Cow;
use std::collections::BTreeMap;

pub fn plain(variables: &BTreeMap<String, String>) -> Result<(), Error> {
    at_most(variables.len(), limits::LIST_ITEMS, "variables", "variables")?;
    variables.iter().try_for_each(|(name, value)| {
        let key = format!("variables.{name}");
        words::identifier(&key, name, "").and_then(|()| words::text(&key, value))
    })
}

pub fn of_workload(spec: &WorkloadSpec) -> Result<(), Error> {
    plain(&spec.variables)?;
    for (name, value) in &spec.variables {
        let key = format!("variables.{name}");
        ensure(!spec.axes.contains_key(name), &key, || {
            format!(
                "`{name}` is an axis, so it cannot be a variable too; give the axis that value, as in --axis {name}={value}"
            )
        })?;
        // Filling in values that name each other could make a text grow without bound.
        let mut others = spec.variables.keys().chain(spec.axes.keys());
        ensure(!others.any(|other| value.contains(&format!("{{{other}}}"))), &key, || {
            format!("the value `{value}` may not name an axis or a variable")
        })?;
    }
    Ok(())
}

/// Checks a workload that is valid for the base as each variant with variables sees it.
pub fn of_variants(workload: &Workload, variants: &[Variant]) -> Result<(), Error> {
    for variant in variants {
        let Cow::Owned(own) = workload.for_variant(variant) else { continue };
        let key = format!("variants.{}.variables", variant.name);
        for name in variant.variables.keys() {
            ensure(!workload.spec.axes.contains_key(name), &format!("{key}.{name}"), || {
                format!(
                    "`{name}` is an axis of the workload {}, and all variants run the same cells; rename the variable",
                    workload.name
                )
            })?;
        }
        let cell = |axes: &Axes| {
            workload::cell(&own, axes)?;
            let pairs = shared(workload, axes)?.into_iter().zip(shared(&own, axes)?);
            pairs.into_iter().try_for_each(|((key, base), (_, own))| {
                ensure(base == own, key, || {
                    format!("all variants are measured with the same `{key}`; make it an axis")
                })
            })
        };
        of_workload(&own.spec).and_then(|()| own.cells().iter().try_for_each(cell)).map_err(
            |error| {
                Error::new(format!("in the workload {}: {}", own.name, error.message)).at_key(&key)
            },
        )?;
    }
    Ok(())
}

/// What decides how a cell is measured, by key.
fn shared(workload: &Workload, axes: &Axes) -> Result<[(&'static str, String); 9], Error> {
    let work = workload.work(axes).map_err(Error::new)?;
    let options = workload.options(axes).map_err(Error::new)?;
    Ok([
        ("clients", format!("{:?}", work.clients)),
        ("threads", format!("{:?}", work.threads)),
        ("connect", format!("{:?}", options.connect)),
        ("rate", format!("{:?}", options.rate)),
        ("latency_limit", format!("{:?}", options.latency_limit)),
        ("cache", format!("{:?}", options.cache)),
        ("restore", format!("{:?}", options.restore)),
        ("clients_on", format!("{:?}", options.clients_on)),
        ("wait_for", format!("{:?}", options.wait_for)),
    ])
}
