//! Agents, plans and results of other releases.

use crate::support::{Agent, Attempt, Client, Farm, Store, result, round};
use patchbench_model::farm::{Assignment, RunState, Scheduled, Submission, WithFeatures};
use patchbench_model::spec::QueueSpec;
use patchbench_model::{Event, Features, Plan, RunId, RunResult, Status};
use serde_json::json;

const FIRST: &[u8] = include_bytes!("../fixtures/format-1/result.json");
/// It is the first, with a `database` key in its workload and a `data-differs` finding.
const SECOND: &[u8] = include_bytes!("../fixtures/format-2/result.json");

on_both_stores!(a_plan_with_a_feature_waits_for_an_agent_that_knows_it);

fn plain_plan() -> Plan {
    result(0, 0, Status::Unfinished).plan.unwrap()
}

fn submit(client: &Client, plan: Plan) -> RunId {
    client.post("plans", &Submission::new(plan, QueueSpec::default(), None)).json::<Scheduled>().id
}

fn as_json(file: &[u8]) -> serde_json::Value {
    serde_json::from_slice(file).unwrap()
}

fn format_of(file: &[u8]) -> u64 {
    as_json(file)["patchbench_result"].as_u64().unwrap()
}

fn new_finding() -> Event {
    Event::Finding(RunResult::parse(SECOND).unwrap().findings.remove(0))
}

fn a_plan_with_a_feature_waits_for_an_agent_that_knows_it(farm: Farm) {
    let server = farm.serve(&["--attempts", "1"]);
    let client = server.admin();
    let plan = RunResult::parse(SECOND).unwrap().plan.unwrap();
    let (newer, plain) = (submit(&client, plan.clone()), submit(&client, plain_plan()));

    // This agent's claim names no features, like that of the first release.
    let mut old = Agent::new(server.admin(), "old");
    let attempt = old.claim().unwrap();
    assert_eq!(attempt.assignment.run, plain);
    attempt.finish(Status::Done);
    assert!(old.claim().is_none());
    let waiting = client.run(&newer);
    assert_eq!((waiting.state, waiting.attempt, waiting.labels), (RunState::Queued, 0, vec![]));
    for text in [waiting.reason.unwrap(), client.get(&format!("/runs/{newer}")).text()] {
        assert!(text.contains("workloads.spec.database") && text.contains("upgrade"), "{text}");
    }

    let upgraded = WithFeatures::new(old.claim);
    let assigned: WithFeatures<Assignment> = client.post("claims", &upgraded).json();
    assert_eq!((&assigned.message.plan, &assigned.features), (&plan, Features::known()));
    assert_eq!(client.run(&newer).reason, None);
    Attempt { client: server.admin(), assignment: assigned.message }.finish(Status::Done);
    assert_eq!(format_of(client.get(&format!("runs/{newer}/result")).text().as_bytes()), 2);
}

/// This fails when a new key is written although it is unset.
#[test]
fn what_uses_nothing_new_keeps_the_first_format() {
    let mut first = as_json(FIRST);
    first["plan"]["variants"][0]["name"] = Plan::UNNAMED_BASE.into();
    assert_eq!(as_json(&RunResult::parse(FIRST).unwrap().to_json()), first);
    let mut plain = result(1, 2, Status::Done);
    plain.apply(Event::Evidence(Default::default()));
    assert_eq!(Features::in_result(&plain.to_json()), Features::default());
    assert_eq!((plain.format, format_of(&plain.to_json())), (1, 1));

    let mut changed_by_hand = plain.clone();
    plain.apply(new_finding());
    changed_by_hand.findings.clone_from(&plain.findings);
    assert_eq!(plain.format, 2);
    assert_eq!(RunResult::parse(&changed_by_hand.to_json()).unwrap(), plain);
}

#[test]
fn a_result_of_the_second_format_comes_back_whole() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let client = server.admin();
    client.send("POST", "results", "application/json", SECOND).text();
    let id = RunResult::parse(SECOND).unwrap().id;
    assert_eq!(
        as_json(client.get(&format!("runs/{id}/result")).text().as_bytes()),
        as_json(SECOND)
    );
    assert!(client.get(&format!("runs/{id}/report")).text().contains("v1"));
}

#[test]
fn what_a_later_release_adds_is_refused_with_upgrade() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let client = server.admin();
    let mut later = as_json(SECOND);
    // A variant ignores keys that it does not know, so parsing alone would lose this one.
    later["plan"]["variants"][1]["later"] = true.into();
    let words = "`variants.later`, which this";
    client.post("results", &later).assert_refused(400, words);
    client.post("plans", &json!({"plan": later["plan"]})).assert_refused(400, words);
    let journal = [SECOND, b"{\"later\":{}}\n"].concat();
    client.send("POST", "results", "text/plain", &journal).assert_refused(400, "upgrade");

    client.schedule("");
    let attempt = Agent::new(server.admin(), "later").claim().unwrap();
    let events = json!({"first_event": 0, "events": [round(1, 0), {"evidence": {"later": 1}}]});
    attempt.post("events", &events).assert_refused(400, "`event.evidence.later`");
}

#[test]
fn a_submitted_plan_is_checked_and_handed_on_unchanged() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let client = server.admin();
    let mut plan = plain_plan();
    plan.measure.reference = Some("v9".into());
    client.post("plans", &json!({"plan": plan})).assert_refused(400, "`v9`");
    plan.measure.reference = Some("v1".into());
    let queue = json!({"plan": plan, "queue": {"time_limit": "0s"}});
    client.post("plans", &queue).assert_refused(400, "time_limit");
    let local = Plan { source: patchbench_model::Source::Dir { path: "/".into() }, ..plan.clone() };
    client.post("plans", &json!({"plan": local})).assert_refused(400, "path");
    let agent = server.client(&farm.token("bench", "agent"));
    agent.post("plans", &json!({"plan": plan})).assert_refused(403, "role");

    submit(&client, plan.clone());
    let assignment = Agent::new(agent, "a").claim().unwrap().assignment;
    assert_eq!(assignment.plan, plan);
    assert!(assignment.spec.contains("use = \"subxact-loop\""), "{}", assignment.spec);
}

#[test]
fn a_plan_whose_base_the_first_release_renamed_reads_as_planned() {
    let mut planned = result(1, 2, Status::Done);
    planned.plan.as_mut().unwrap().variants[1].follows = Some("base".into());
    planned.design.variants[0] = "18.6".into();
    let mut renamed = planned.clone();
    renamed.plan.as_mut().unwrap().variants[0].name = "18.6".into();

    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    server.admin().push(&renamed).text();
    assert_eq!(server.admin().result(&renamed.id), planned);
}
