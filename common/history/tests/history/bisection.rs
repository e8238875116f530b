use crate::simulator::{World, commits, index, template};
use patchbench_history::{Bisection, Ending, Outcome, Search};
use std::collections::BTreeSet;

fn culprit(outcome: &Outcome) -> Option<usize> {
    outcome.culprit.as_deref().map(index)
}

#[test]
fn a_tenth_is_found_at_every_place_among_64_commits() {
    let mut runs = 0;
    for place in 1..=64 {
        let outcome = World::new(place as u64, &[(place, [0.9, 1.1][place % 2])]).bisect(64);
        assert_eq!(
            (outcome.ending, culprit(&outcome)),
            (Ending::Found, Some(place)),
            "{outcome:#?}"
        );
        runs += outcome.comparisons;
    }
    // Without noise it takes the ends, six halvings and the confirmation.
    assert!(runs < 64 * 9, "{runs}");
}

#[test]
fn noise_as_large_as_the_step_never_blames_another_commit() {
    let mut found = 0;
    for seed in 0..20 {
        let (place, mut world) = (1 + 3 * seed, World::new(seed as u64, &[]));
        (world.steps, world.noise) = (vec![(place, 0.9)], 0.1);
        let outcome = world.bisect(64);
        assert!(culprit(&outcome).is_none_or(|it| it == place), "{outcome:#?}");
        found += usize::from(outcome.culprit.is_some());
    }
    assert!(found >= 17, "{found}");
}

#[test]
fn one_wholly_wrong_answer_only_costs_time() {
    for run in 1..=7 {
        for factor in [0.9, 1.0 / 0.9] {
            let mut world = World::new(run as u64, &[(23, 0.9)]);
            (world.fluke, world.noise) = (Some((run, factor)), 0.01);
            let outcome = world.bisect(64);
            assert_eq!(culprit(&outcome), Some(23), "run {run} times {factor}: {outcome:#?}");
        }
    }
}

#[test]
fn ends_that_do_not_differ_are_not_bisected() {
    let outcome = World::new(1, &[(20, 0.5), (40, 2.0)]).bisect(64);
    assert_eq!(
        (outcome.ending, outcome.culprit, outcome.comparisons),
        (Ending::NoDifference, None, 1)
    );
}

#[test]
fn a_false_alarm_at_the_ends_names_nobody() {
    for seed in 0..5 {
        let mut world = World::new(seed, &[]);
        world.fluke = Some((0, 0.9));
        let outcome = world.bisect(64);
        assert_eq!((&outcome.culprit, outcome.steps.len()), (&None, 0), "{outcome:#?}");
        assert_ne!(outcome.ending, Ending::Spread);
    }
}

#[test]
fn a_broken_end_is_a_failure_and_no_number() {
    let mut world = World::new(1, &[(3, 0.5)]);
    world.broken = vec![8];
    let outcome = world.bisect(8);
    assert_eq!((outcome.ending, outcome.whole), (Ending::Failed, None));
    assert_eq!(outcome.failure.unwrap(), "cannot compile");
}

#[test]
fn broken_commits_are_skipped() {
    let mut world = World::new(1, &[(45, 0.9)]);
    world.broken = (20..=43).chain([48, 54]).collect();
    let outcome = world.bisect(64);
    assert_eq!(culprit(&outcome), Some(45));
    assert!((1..10).contains(&outcome.skipped.len()), "{:?}", outcome.skipped);
}

#[test]
fn a_step_among_broken_commits_is_narrowed_and_blames_none_of_them() {
    for (broken, ends) in [(30..33, (29, 33)), (5..60, (4, 60))] {
        let mut world = World::new(1, &[(31, 0.8)]);
        world.broken = broken.collect();
        let outcome = world.bisect(64);
        let step = &outcome.steps[0];
        assert_eq!((outcome.ending, culprit(&outcome)), (Ending::Found, None));
        assert_eq!((index(&step.from.id), index(&step.to.id)), ends);
    }
}

#[test]
fn a_change_that_is_spread_says_so() {
    for seed in 0..5 {
        let outcome = World::new(seed, &[(10, 0.85), (50, 0.85)]).bisect(64);
        let places = BTreeSet::from_iter(outcome.steps.iter().map(|step| index(&step.to.id)));
        assert_eq!(
            (outcome.ending, culprit(&outcome), places),
            (Ending::Spread, None, [10, 50].into())
        );

        let creep = Vec::from_iter((1..=64).map(|commit| (commit, 0.995)));
        let outcome = World::new(seed, &creep).bisect(64);
        assert_eq!((outcome.ending, outcome.steps.len()), (Ending::Spread, 0), "{outcome:#?}");
    }
}

#[test]
fn only_the_cell_that_changed_is_searched_and_each_run_has_its_own_seed() {
    let mut world = World::new(1, &[(5, 0.7)]);
    world.template = template("[8, 1, 4]");
    let outcome = world.bisect(8);
    assert_eq!(culprit(&outcome), Some(5));
    assert_eq!(outcome.whole.unwrap().series.cell.axes["clients"].to_string(), "1");
    let cells = Vec::from_iter(world.runs.iter().map(|run| run.design.cells.len()));
    assert_eq!(cells, [3, 1, 1, 1, 1, 1]);
    let seeds = world.runs.iter().map(|run| run.plan.as_ref().unwrap().measure.seed);
    assert_eq!(BTreeSet::from_iter(seeds).len(), 6);
}

#[test]
fn a_search_goes_on_from_its_stored_form() {
    let (mut world, mut search) = (World::new(1, &[(5, 0.7)]), Bisection::new(commits(17), None));
    while let Some(order) = search.next() {
        assert_eq!(search.outcome(), None);
        search.record(world.compare(&order));
        search = serde_json::from_str(&serde_json::to_string(&search).unwrap()).unwrap();
    }
    assert_eq!(search.outcome().unwrap(), World::new(1, &[(5, 0.7)]).bisect(16));
}

#[test]
fn a_commit_whose_parent_is_not_its_neighbour_is_no_culprit() {
    let mut rewritten = commits(3);
    rewritten[1].parent = Some("f".repeat(40));
    let outcome =
        World::new(1, &[(1, 0.7)]).finish(Bisection::new(rewritten, None)).outcome().unwrap();
    assert_eq!((outcome.ending, outcome.culprit), (Ending::Found, None));
}
