//! Names lists of things in sentences.

use patchbench_model::{Design, design::Cell};
use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

/// `a, b and c`; beyond `most` items, `a, b and 7 more`.
pub(crate) fn listed(items: impl IntoIterator<Item = impl ToString>, most: usize) -> String {
    let shown = first_few(items, most);
    match shown.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => shown.concat(),
    }
}

/// Up to `most` items, and then the number of the rest.
pub(crate) fn first_few(
    items: impl IntoIterator<Item = impl ToString>,
    most: usize,
) -> Vec<String> {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    if let more @ 1.. = items.count() {
        shown.push(format!("{more} more"));
    }
    shown
}

/// Gathers the values of equal keys, in the order in which the keys first appear.
pub(crate) fn grouped<K: Clone + Eq + Hash, V>(
    pairs: impl IntoIterator<Item = (K, V)>,
) -> Vec<(K, Vec<V>)> {
    let (mut groups, mut places) = (Vec::<(K, Vec<V>)>::new(), HashMap::new());
    for (key, value) in pairs {
        let place = *places.entry(key).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(value);
    }
    groups
}

pub(crate) fn distinct<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    grouped(items.into_iter().map(|item| (item, ()))).into_iter().map(|(item, _)| item).collect()
}

/// Names cells briefly: by a whole workload, or by one axis's values, where that is exact.
pub(crate) fn cells_named(design: &Design, cells: &BTreeSet<usize>, most: usize) -> String {
    let by_workload =
        grouped(cells.iter().map(|it| (&design.cells[*it].workload, &design.cells[*it])));
    let names = by_workload.into_iter().flat_map(|(workload, chosen)| {
        let all: Vec<&Cell> = design.cells.iter().filter(|it| it.workload == *workload).collect();
        if all.len() == chosen.len() {
            return vec![workload.clone()];
        }
        let by_one_axis = |axis: &String| {
            let value = |cell: &&Cell| cell.axes.get(axis).map(ToString::to_string);
            let values = distinct(chosen.iter().filter_map(value));
            let matching = || all.iter().filter_map(value).filter(|it| values.contains(it)).count();
            (values.len() <= most && matching() == chosen.len())
                .then(|| vec![format!("{workload} {axis}={}", values.join(","))])
        };
        let one_by_one = || chosen.iter().map(ToString::to_string).collect();
        chosen[0].axes.keys().find_map(by_one_axis).unwrap_or_else(one_by_one)
    });
    listed(names, most)
}

/// `v1 and v3 on copy rows=10`, or whichever half is known.
pub(crate) fn place_named(
    design: &Design,
    places: impl Iterator<Item = (Option<usize>, Option<usize>)>,
) -> String {
    let (mut cells, mut variants) = (BTreeSet::new(), BTreeSet::new());
    for (cell, variant) in places {
        cells.extend(cell);
        variants.extend(variant);
    }
    let variants = listed(variants.iter().map(|it| &design.variants[*it]), 6);
    let halves = [variants, cells_named(design, &cells, 4)];
    halves.into_iter().filter(|half| !half.is_empty()).collect::<Vec<_>>().join(" on ")
}
