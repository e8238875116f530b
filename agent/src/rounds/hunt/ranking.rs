//! Which workloads run a patch's changed lines most.

use patchbench_model::Design;
use patchbench_model::reach::Reach;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

const MOST_WORKLOADS: usize = 20;

/// `reaches` holds a cell, a variant and their reach.
///
/// One line that runs everywhere would hide the rest in a single ranking. So there is one by the
/// number of lines, one by their executions, and one for each changed function, and they take turns.
pub fn hottest_workloads<'a>(
    design: &'a Design,
    reaches: &[(usize, usize, Reach)],
) -> BTreeSet<&'a str> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum By {
        Lines,
        Executions,
        Function(usize),
    }
    let mut rankings = BTreeMap::<_, Vec<_>>::new();
    for (cell, variant, reach) in reaches.iter().filter(|(.., reach)| reach.lines > 0) {
        let whole =
            [(By::Lines, (reach.lines, reach.per_second)), (By::Executions, (0, reach.per_second))];
        let functions =
            reach.functions.iter().map(|(function, rate)| (By::Function(*function), (0, *rate)));
        for (by, heat) in whole.into_iter().chain(functions) {
            rankings
                .entry((by, variant))
                .or_default()
                .push((Reverse(heat), &*design.cells[*cell].workload));
        }
    }
    rankings.values_mut().for_each(|ranking| ranking.sort());
    let mut hottest = BTreeSet::new();
    for place in 0..reaches.len() {
        for (_, workload) in rankings.values().filter_map(|ranking| ranking.get(place)) {
            if hottest.len() < MOST_WORKLOADS {
                hottest.insert(*workload);
            }
        }
    }
    hottest
}
