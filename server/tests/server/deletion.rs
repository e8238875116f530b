//! Deleting runs, and getting their space back.

use crate::support::{Agent, Client, Farm, SPEC, Store, kills, padded, result, round, stress};
use patchbench_history::farm::FollowDetails;
use patchbench_model::farm::Scheduled;
use patchbench_model::{RunId, Status};
use patchbench_testkit::eventually;
use std::fs;

on_both_stores!(a_deleted_run_leaves_nothing_behind, kills_during_deletion_lose_nothing_else);

fn a_deleted_run_leaves_nothing_behind(farm: Farm) {
    let server = farm.serve(&[]);
    let [user, agent] = ["user", "agent"].map(|role| server.client(&farm.token(role, role)));
    let kept = result(1, 2, Status::Done);
    user.push(&kept).text();
    let spec = SPEC.replace("Made-up", "Regrettable") + "[queue]\nhosts = ['a', 'b']";
    let [first, second] = <[_; 2]>::try_from(user.submit(&spec).json::<Scheduled>().ids).unwrap();
    let attempt = Agent::new(agent.clone(), "a").claim().unwrap();
    attempt.beat(0, &["Regrettable"]);
    attempt.deliver(0, &[round(1, 0)]).text();

    let delete = |client: &Client, id: &RunId| client.delete(&format!("runs/{id}"));
    delete(&user, &first).assert_refused(409, "cancel it");
    assert!(farm.fail(&["delete", second.as_str()]).contains("cancel it"));
    attempt.finish(Status::Done);
    delete(&server.client(""), &first).assert_refused(401, "needs a token");
    delete(&agent, &first).assert_refused(403, "--role user");
    delete(&user, &first).text();
    delete(&user, &first).assert_refused(404, "no run");
    for part in ["", "/result", "/log", "/report"] {
        user.get(&format!("runs/{first}{part}")).assert_refused(404, "no run");
    }

    // The plan is stored with the first, and the second still needs it.
    assert_eq!(user.run(&second).siblings, []);
    Agent::new(agent, "b").claim().unwrap().finish(Status::Done);
    assert_eq!(user.result(&second).title, "Regrettable samples");
    farm.run(&["delete", second.as_str()]);
    farm.run(&["compact"]);
    assert_eq!(user.find("q=samples"), std::slice::from_ref(&kept.id));
    assert_eq!(user.result(&kept.id), kept);

    farm.run(&["export", farm.path("export").to_str().unwrap()]);
    let stored = match &farm.postgres {
        Some(postgres) => postgres.query("postgres", "SELECT key FROM patchbench_terms"),
        None => String::from_utf8_lossy(&fs::read(farm.path("data/records.log")).unwrap()).into(),
    } + &fs::read_to_string(farm.path("export")).unwrap();
    assert!(stored.contains("word/made"));
    for trace in [first.as_str(), second.as_str(), "egrettable"] {
        assert!(!stored.contains(trace), "{trace}");
    }
}

fn kills_during_deletion_lose_nothing_else(farm: Farm) {
    kills::during_deletion(&farm, 3);
}

/// The fixtures' own dates could be recent or to come, by this machine's clock.
fn import_as_of_long_ago(farm: &Farm, export: &str) {
    let lines: Vec<_> = export.split_inclusive('\n').collect();
    let rows = lines[1..lines.len() - 1].concat().replace("\"2026-", "\"2016-");
    let trailer = serde_json::json!({"crc32": crc32fast::hash(rows.as_bytes())});
    fs::write(farm.path("old"), format!("{}{rows}{trailer}\n", lines[0])).unwrap();
    farm.run(&["import", farm.path("old").to_str().unwrap()]);
}

#[test]
fn only_runs_that_ended_long_enough_ago_expire() {
    let farm = Farm::new(Store::Sled);
    import_as_of_long_ago(&farm, include_str!("../fixtures/format-1/export.jsonl"));
    let server = farm.serve(&[]);
    let client = server.admin();
    let mut old = client.find("ended=true");
    old.reverse();
    // It was measured long ago, but stored just now.
    let mut recent = result(2, 1, Status::Done);
    recent.finished = Some(recent.started);
    client.push(&recent).text();

    let user = server.client(&farm.token("carol", "user"));
    user.delete("runs?older_than=1h").assert_refused(403, "admin token");
    client.delete("runs").assert_refused(400, "older_than");
    client.delete("runs?older_than=6m").assert_refused(400, "months");
    client.delete("runs?older_than=1h&state=failed").assert_refused(400, "state");
    assert_eq!(farm.run(&["expire", "--older-than", "9000w"]), "");
    assert_eq!(
        farm.run(&["expire", "--older-than", "1h", "--dry-run"]),
        format!("{}\n{}", old[0], old[1])
    );
    let expired: serde_json::Value = client.delete("runs?older_than=1h").json();
    assert_eq!(expired, serde_json::json!({"ids": old}));
    assert_eq!((client.find("ended=true"), client.find("ended=false").len()), (vec![recent.id], 2));
}

#[test]
fn a_follow_loses_no_numbers_when_its_runs_expire() {
    let (farm, awaited) = (Farm::new(Store::Sled), "01a2bf20027117975a955fa1");
    // As if the server had stopped just as a run of the bisection ended.
    let waiting_for = |run| format!(r#""waits_for":{{"run":"{run}"}}"#);
    let export = include_str!("../fixtures/format-2/follows.jsonl")
        .replace(&waiting_for("01a2bf20066b2a61c9357374"), &waiting_for(awaited));
    import_as_of_long_ago(&farm, &export);
    let expired = farm.run(&["expire", "--older-than", "1h"]);
    assert!(expired.lines().count() == 2 && !expired.contains(awaited), "{expired}");
    farm.run(&["compact"]);

    let server = farm.serve(&[]);
    let (client, follow) = (server.admin(), "follows/01a2bf1ff2cd14c2bc65d666");
    let points = client.get(follow).json::<FollowDetails>().shown;
    assert_eq!(points.len(), 2);
    assert!(client.get(&format!("/{follow}")).text().contains("0000800008"));
}

#[test]
fn a_server_expires_runs_and_shrinks_its_folder_by_itself() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&["--expire-after", "1s"]);
    let queued = server.admin().schedule("");
    let mut from_a_wrong_clock = padded(1, 2 << 20);
    from_a_wrong_clock.finished = Some("2999-01-01T00:00:00Z".parse().unwrap());
    server.admin().push(&from_a_wrong_clock).text();
    let bytes = || fs::metadata(farm.path("data/records.log")).unwrap().len();
    eventually("the log to shrink", || (bytes() < 100_000).then_some(()));
    assert_eq!(stress::all_runs(&server.admin()).len(), 1);
    assert_eq!(Agent::new(server.admin(), "a").claim().unwrap().assignment.run, queued);
}
