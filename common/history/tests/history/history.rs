use crate::simulator::{World, commits, index};
use patchbench_history::{Effort, History, Order, Point, levels, table};
use patchbench_model::Percent;

fn measured(world: &mut World, count: usize) -> Vec<Point> {
    world.finish(History::new(&commits(65), count, Percent(2.0))).points().into()
}

fn steps(points: &[Point]) -> Vec<(usize, &str)> {
    let steps = points.iter().flat_map(|it| it.steps.iter().map(move |step| (it, step)));
    steps.map(|(point, step)| (index(&point.commit.id), step.verdict.as_str())).collect()
}

#[test]
fn steps_are_marked_and_drift_is_not() {
    for seed in 0..5 {
        let mut world = World::new(seed, &[(20, 0.8), (50, 1.15)]);
        let points = measured(&mut world, 9);
        assert_eq!(steps(&points), [(24, "slower"), (56, "faster")], "{}", table(&points));
        assert!(points.iter().all(|point| index(&point.against) == 0));
        assert_eq!(index(&points[8].commit.id), 64);
    }
}

#[test]
fn a_point_that_is_off_makes_no_step() {
    let mut world = World::new(1, &[]);
    (world.fluke, world.noise) = (Some((2, 0.8)), 0.005);
    assert_eq!(steps(&measured(&mut world, 5)), []);
}

#[test]
fn a_broken_commit_has_no_number_and_a_broken_anchor_ends_it() {
    let mut world = World::new(1, &[(20, 0.5)]);
    (world.broken, world.noise) = (vec![32], 0.001);
    let points = measured(&mut world, 3);
    let text = table(&points);
    let lines =
        Vec::from_iter(text.lines().map(|it| Vec::from_iter(it.split_whitespace()).join(" ")));
    assert_eq!(lines[3], "0000000000 2025-06-15 anchor Change number 0");
    assert_eq!(lines[4], "0032003200 2025-07-17 failed Change number 32");
    assert!(lines[5].starts_with(">> step, slower: tps -50.0%"), "{text}");
    assert!(lines[6].starts_with("0064006400 2025-08-18 -50.0%"), "{text}");
    assert!(text.contains("0032003200 failed: cannot compile\n"), "{text}");

    world.broken = vec![0];
    assert_eq!(measured(&mut world, 3).len(), 1);
}

#[test]
fn a_follows_levels_build_on_each_other_until_the_chain_breaks() {
    let (mut world, commits) = (World::new(1, &[(1, 0.5), (3, 0.5), (6, 2.0)]), commits(7));
    (world.broken, world.noise) = (vec![2], 0.001);
    let point = |(from, to): (usize, usize)| {
        let (from, to, effort) = (commits[from].clone(), commits[to].clone(), Effort::Rounds(6));
        let order = Order { purpose: "Follow".into(), from, to, cell: None, effort, number: 0 };
        Point::new(order.to.clone(), order.from.id.clone(), world.compare(&order))
    };
    let points = [(0, 0), (0, 1), (1, 2), (1, 3), (5, 6)].map(point);
    let series = &points[0].comparison.changes[0].series;
    let percents = |points| {
        let percent = |level: patchbench_history::Level| (level.ratio * 100.0).round() as u32;
        Vec::from_iter(levels(points, series).into_iter().map(|level| level.map(percent)))
    };
    assert_eq!(percents(&points[..4]), [Some(100), Some(50), None, Some(25)]);
    assert_eq!(percents(&points), [None, None, None, None, Some(200)]);
    let widths = levels(&points[..4], series).into_iter().flatten().map(|it| it.high / it.low);
    assert!(widths.is_sorted_by(|earlier, later| earlier < later));
}
