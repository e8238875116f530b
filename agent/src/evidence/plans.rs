//! Query plans, where they differ between variants.

use super::answers::{Answers, Place};
use crate::cluster::monitor::Monitor;
use std::collections::BTreeMap;

const MOST_LINES: usize = 60;

/// Each query's text and plan.
pub type Plans = BTreeMap<Place, (String, Vec<String>)>;

/// Queries that have no plan, or need their session's state, are left out.
pub fn explain(monitor: &Monitor, answers: &Answers) -> Plans {
    let explain = |(place, answers): (&Place, &Vec<patchbench_driver::Answer>)| {
        let has_plan = |tag: &str| {
            ["SELECT", "INSERT", "UPDATE", "DELETE", "MERGE"]
                .iter()
                .any(|command| tag.starts_with(command))
        };
        let sql = &answers.first().filter(|answer| has_plan(&answer.tag))?.sql;
        Some((
            place.clone(),
            (sql.clone(), monitor.rows(&format!("EXPLAIN (COSTS OFF) {sql}")).ok()?.concat()),
        ))
    };
    answers.by_place.iter().filter_map(explain).collect()
}

/// For each variant, its plans by query, for the queries that were planned in more than one way.
pub fn differing(variants: &[&Plans]) -> Vec<BTreeMap<String, String>> {
    let differs = |place: &Place, (sql, plan): &(String, Vec<String>)| {
        variants
            .iter()
            .filter_map(|other| other.get(place))
            .any(|(other_sql, other_plan)| other_sql == sql && other_plan != plan)
    };
    let shown = |(sql, plan): &(String, Vec<String>)| {
        let rest = plan
            .len()
            .checked_sub(MOST_LINES)
            .filter(|rest| *rest > 0)
            .map(|rest| format!("... {rest} more lines"));
        (
            sql[..sql.floor_char_boundary(1000)].trim().to_owned(),
            plan.iter().take(MOST_LINES).cloned().chain(rest).collect::<Vec<_>>().join("\n"),
        )
    };
    variants
        .iter()
        .map(|plans| {
            plans
                .iter()
                .filter(|(place, plan)| differs(place, plan))
                .map(|(_, plan)| shown(plan))
                .collect()
        })
        .collect()
}
