//! What the list of runs says about the queue and the agents.

use crate::support::{Agent, Farm, Store, result};
use patchbench_model::Status;
use patchbench_model::farm::Release;

#[test]
fn a_run_that_no_agent_can_take_says_why() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&["--lease", "1h"]);
    let client = server.admin();
    let says = |id, words: &str| {
        for page in ["/".into(), "/?state=queued".into(), format!("/runs/{id}")] {
            let page = client.get(&page).text();
            assert!(page.contains(&format!("No agent can take it now: {words}")), "{page}");
        }
    };
    let plain = client.schedule("");
    says(&plain, "none has connected yet");
    let mut agent = Agent::new(server.admin(), "vega");
    let attempt = agent.claim().unwrap();
    let waiting = client.schedule("");
    assert!(!client.get("/").text().contains("No agent"));
    assert!(!client.get(&format!("/runs/{waiting}")).text().contains("No agent"));

    let labelled = client.schedule("labels = ['arm']");
    says(&labelled, "none is labelled <code>arm</code>");
    let aimed = client.schedule("hosts = ['orion']");
    says(&aimed, "none has the name or the host <code>orion</code>");
    attempt.post("release", &Release::GiveBack("it shuts down".into())).text();
    assert!(!client.get(&format!("/runs/{plain}")).text().contains("No agent"));
}

#[test]
fn an_offline_agent_does_not_count_as_connected() {
    let farm = Farm::new(Store::Sled);
    // Its one agent was last heard of when the fixture was made.
    farm.run(&[
        "import",
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/export.jsonl"),
    ]);
    let server = farm.serve(&["--lease", "5m"]);
    let client = server.admin();
    client.schedule("");
    let page = client.get("/").text();
    assert!(page.contains("No agent is connected") && page.contains("bench1 is offline"), "{page}");
    Agent::new(server.admin(), "vega").claim().unwrap();
    assert!(!client.get("/").text().contains("No agent is connected"));
}

#[test]
fn a_long_queue_leaves_the_history_in_sight() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let (client, old) = (server.admin(), result(1, 1, Status::Done));
    client.push(&old).text();
    for _ in 0..55 {
        client.schedule("");
    }
    let page = client.get("/").text();
    assert!(page.contains(&format!("/runs/{}", old.id)) && page.contains("All queued runs"));
    assert!(!page.contains("Older"));
}
