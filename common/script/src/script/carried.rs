//! Whether one transaction can read a variable that an earlier one set.

use super::{Action, Script, Sql, Step};
use crate::variables::{Names, Slot};
use std::collections::BTreeSet;

/// The scripts share their variables, as those of one load do.
pub fn carry_variables<'a>(scripts: impl IntoIterator<Item = &'a Script>) -> bool {
    let mut names = Names::default();
    let scripts = Vec::from_iter(scripts.into_iter().map(|script| script.steps(&mut names)));
    let changing: BTreeSet<_> =
        scripts.iter().flatten().flat_map(|step| written(&step.action, &names)).collect();
    scripts.iter().any(|steps| !read_before_set(steps, &names).is_disjoint(&changing))
}

/// The variables that some way through the steps reads without having set them.
fn read_before_set(steps: &[Step], names: &Names) -> BTreeSet<Slot> {
    let (mut found, mut set) = (BTreeSet::new(), BTreeSet::new());
    // Jumps only go forward, so one pass sees every way into a step before the step itself.
    let mut jumps_to = vec![Vec::<BTreeSet<Slot>>::new(); steps.len() + 1];
    let mut falls_through = true;
    for (at, Step { action, .. }) in steps.iter().enumerate() {
        let ways =
            std::mem::take(&mut jumps_to[at]).into_iter().chain(falls_through.then_some(set));
        set = ways.reduce(|one, other| &one & &other).unwrap_or_default();
        found.extend(read(action).into_iter().filter(|slot| !set.contains(slot)));
        falls_through = !matches!(action, Action::Jump(_));
        match action {
            Action::Branch { otherwise: to, .. } | Action::Jump(to) => {
                jumps_to[*to].push(set.clone());
            }
            // `\aset` leaves its variables as they are when there is no row.
            Action::Sql(Sql { store: Some(store), .. }) if store.every_statement => {}
            _ => set.extend(written(action, names)),
        }
    }
    found
}

fn read(action: &Action) -> Vec<Slot> {
    match action {
        Action::Sql(sql) => sql.template.slots().collect(),
        Action::Set(_, expression)
        | Action::Sleep { count: expression, .. }
        | Action::Branch { condition: expression, .. } => expression.slots(),
        _ => Vec::new(),
    }
}

/// Only the node knows a query's columns, so every word of the query counts as one.
fn written(action: &Action, names: &Names) -> Vec<Slot> {
    match action {
        Action::Set(slot, _) => vec![*slot],
        Action::Sql(Sql { template, store: Some(store), .. }) => template
            .parameterized
            .split(|character: char| !character.is_alphanumeric() && character != '_')
            .flat_map(|word| [word.to_owned(), word.to_ascii_lowercase()])
            .filter_map(|column| names.find(format!("{}{column}", store.prefix).as_bytes()))
            .collect(),
        _ => Vec::new(),
    }
}
