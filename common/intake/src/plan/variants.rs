//! The spec's variants, each with its patches and what it inherits from the base.

use super::lowercased;
use crate::patch::{self, Series, UNVERSIONED};
use crate::{Error, Reader, suggest, validate};
use patchbench_model::spec::VariantSpec;
use patchbench_model::{Source, Spec, Variant};

pub const CONTROL: &str = "control";
/// Under `each_patch`, comes between a variant's name and the number of its patches.
pub const STEP: &str = "-p";

pub fn variants(
    spec: &Spec,
    source: &Source,
    base_name: String,
    reader: &dyn Reader,
    selected: &[String],
    notes: &mut Vec<String>,
) -> Result<Vec<Variant>, Error> {
    let base = base(spec, source, base_name, reader, notes)?;
    validate::check_variant_count(spec.variants.len() + 1)?;
    let mut known = vec![base.name.clone()];
    let mut variants = vec![base.clone()];
    for (name, written) in &spec.variants {
        known.push(name.clone());
        // The patches of the others need not even exist.
        let may_be_selected = selected.iter().any(|wanted| wanted.starts_with(name));
        if !(selected.is_empty() || may_be_selected || name == UNVERSIONED) {
            continue;
        }
        let key = format!("variants.{name}");
        let mut versions = read(&written.patches, reader, &key, notes)?;
        let is_one = versions.len() <= 1;
        if versions.is_empty() {
            versions.push(Series { name: name.clone(), patches: Vec::new() });
        }
        for series in versions {
            let is_taken = series.name == base.name || spec.variants.contains_key(&series.name);
            let own_name = match (name == UNVERSIONED, is_one) {
                (true, _) if !is_taken || series.name == *name => series.name,
                (_, true) => name.clone(),
                (_, false) => format!("{name}-{}", series.name),
            };
            known.push(own_name.clone());
            if !(selected.is_empty() || selected.contains(name) || selected.contains(&own_name)) {
                continue;
            }
            let mut variant = inherit(&base, own_name, written);
            variant.patches.extend(series.patches);
            validate::variant(&variant, source, &key)?;
            if spec.measure.each_patch && variant.patches.len() > base.patches.len() {
                add_steps(&mut variants, &variant)?;
            } else {
                add(&mut variants, variant)?;
            }
        }
    }
    if spec.measure.control {
        known.push(CONTROL.to_owned());
        if variants.iter().any(|variant| variant.name == CONTROL) {
            let message = "`control` adds a variant named control, and there is one; rename that";
            return Err(Error::new(message).at_key("measure.control"));
        }
        add(&mut variants, Variant { name: CONTROL.to_owned(), ..base })?;
    }
    known.dedup();
    if let Some(wanted) = selected.iter().find(|wanted| !known.contains(wanted)) {
        return Err(Error::new(suggest::unknown("variant", wanted, known.iter().map(|n| &**n))));
    }
    Ok(variants)
}

fn base(
    spec: &Spec,
    source: &Source,
    name: String,
    reader: &dyn Reader,
    notes: &mut Vec<String>,
) -> Result<Variant, Error> {
    let written = &spec.base;
    let mut versions = read(&written.patches, reader, "base", notes)?;
    if let [first, second, ..] = &versions[..] {
        let message = format!(
            "the base's patches hold several versions, among them {} and {}; name only one",
            first.name, second.name
        );
        return Err(Error::new(message).at_key("base.patches"));
    }
    let base = Variant {
        name,
        patches: versions.pop().map(|series| series.patches).unwrap_or_default(),
        configure: flags(&written.configure),
        cflags: written.cflags.clone(),
        settings: lowercased(&written.settings).collect(),
        env: written.env.clone(),
        ..Variant::default()
    };
    validate::variant(&base, source, "base")?;
    Ok(base)
}

/// Takes `["--a --b"]` as two flags, which is all that it can mean.
fn flags(written: &[String]) -> Vec<String> {
    let split = |flag: &String| match flag.split_whitespace().all(|word| word.starts_with("--")) {
        true => flag.split_whitespace().map(str::to_owned).collect(),
        false => vec![flag.clone()],
    };
    written.iter().flat_map(split).collect()
}

fn read(
    paths: &[String],
    reader: &dyn Reader,
    key: &str,
    notes: &mut Vec<String>,
) -> Result<Vec<Series>, Error> {
    let inputs =
        paths.iter().map(|path| Ok((path.clone(), reader.read(path).map_err(Error::new)?)));
    let versions = patch::stacks(inputs, notes).and_then(|versions| {
        if versions.is_empty() && !paths.is_empty() {
            let paths = paths.join(", ");
            return Err(Error::new(format!("there is no patch in {paths}: no diff was found")));
        }
        Ok(versions)
    });
    versions.map_err(|error| error.at_key(format!("{key}.patches")))
}

fn inherit(base: &Variant, name: String, written: &VariantSpec) -> Variant {
    let mut variant = Variant { name, ..base.clone() };
    if written.install.is_some() {
        (variant.configure, variant.cflags) = (Vec::new(), None);
    }
    variant.install = written.install.clone();
    variant.git_ref = written.git_ref.as_ref().map(|git_ref| git_ref.trim().to_owned());
    variant.release = written.release.as_ref().map(|it| it.to_string().trim().to_owned());
    variant.dir = written.dir.clone();
    variant.configure.extend(flags(&written.configure));
    variant.cflags = written.cflags.clone().or(variant.cflags);
    variant.settings.extend(lowercased(&written.settings));
    variant.env.extend(written.env.clone());
    variant.variables = written.variables.clone();
    variant
}

fn add(variants: &mut Vec<Variant>, variant: Variant) -> Result<(), Error> {
    variants.push(variant);
    validate::check_variant_count(variants.len())?;
    validate::check_total_size(validate::patch_bytes(variants))
}

/// Adds the variant once for each of its own patches, with those up to that one.
fn add_steps(variants: &mut Vec<Variant>, whole: &Variant) -> Result<(), Error> {
    let shared = variants[0].patches.len();
    let own = whole.patches.len() - shared;
    let with = |count: usize| Variant {
        patches: whole.patches[..shared + count].to_vec(),
        ..whole.clone()
    };
    let mut follows = with(0).is_control_of(&variants[0]).then(|| variants[0].name.clone());
    for count in 1..=own {
        let name =
            if own == 1 { whole.name.clone() } else { format!("{}{STEP}{count}", whole.name) };
        let follows = follows.replace(name.clone());
        add(variants, Variant { name, follows, ..with(count) })?;
    }
    Ok(())
}
