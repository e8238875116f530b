use crate::simulator::World;
use patchbench_report::{Format, MoreOptions, Options};

/// Its lines are joined, after a check that each suits a mail.
fn mail(mut world: World) -> String {
    world.noise = 0.0005;
    let outcome = world.bisect(16);
    let result = world.runs.iter().find(|run| run.id == outcome.run).unwrap();
    let report = outcome.report(result, &Options::default(), MoreOptions::default()).unwrap();
    let mail = report.render(Format::Mail);
    assert!(mail.lines().all(|line| line.is_ascii() && line.len() <= 72), "{mail}");
    Vec::from_iter(mail.split_whitespace()).join(" ")
}

#[track_caller]
fn says(mail: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(mail.contains(phrase), "no `{phrase}` in: {mail}"));
}

#[test]
fn the_mail_names_the_commit_its_effect_and_its_share() {
    let mut world = World::new(1, &[(5, 0.5)]);
    world.broken = vec![8];
    says(
        &mail(world),
        &[
            "Subject: select-only is slower since 0005000500 (Change number 5) MIME",
            "Hi, Over the 16 commits from 0000000000 (2025-06-15) to 0016001600 (2025-07-01), the",
            &format!("commit {} Author: A. Hacker", "0005".repeat(10)),
            "Against its parent, 0004000400, on 6 fresh rounds: tps -50.0% (",
            "That is about all of the change.",
            "1 commit did not build or run: 0008000800.",
            "The workload select-only:",
        ],
    );
}

#[test]
fn the_mail_claims_no_more_than_was_found() {
    says(&mail(World::new(1, &[])), &["Subject: No difference found between"]);
    let spread = mail(World::new(1, &[(3, 2.0), (12, 2.0)]));
    says(
        &spread,
        &["is faster, by several commits", "spread over several", "about 50% of the whole"],
    );
    let mut world = World::new(1, &[(5, 0.5)]);
    world.broken = vec![4, 5];
    says(
        &mail(world),
        &["is slower after a commit between", "may also be in the 2 commits between"],
    );
}
