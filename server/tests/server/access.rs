use crate::support::{ADMIN, Agent, Farm, SPEC, Store, result, round};
use patchbench_model::{Status, limits};

on_both_stores!(tokens_come_and_go_while_the_server_runs);

fn tokens_come_and_go_while_the_server_runs(farm: Farm) {
    let server = farm.serve(&["--log-level", "debug"]);
    let result = result(1, 1, Status::Done);
    server.client("").push(&result).assert_refused(401, "needs a token");
    let token = farm.token("alice", "user");
    server.client(&token).push(&result).text();
    assert_eq!(server.client("").run(&result.id).owner, "alice");
    assert!(farm.fail(&["token", "create", "alice", "--role", "agent"]).contains("another name"));
    assert!(farm.run(&["token", "list"]).starts_with("alice  user "));

    let export = farm.path("export");
    farm.run(&["export", export.to_str().unwrap()]);
    farm.run(&["token", "revoke", "alice"]);
    server.client(&token).push(&result).assert_refused(401, "revoked");
    assert_eq!(farm.run(&["token", "list"]), "");
    let written = farm.log() + &std::fs::read_to_string(export).unwrap();
    assert!(written.contains("alice") && !written.contains(&token) && !written.contains(ADMIN));
}

#[test]
fn each_role_keeps_to_its_own() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let [user, holder, stranger] = [("alice", "user"), ("one", "agent"), ("two", "agent")]
        .map(|(name, role)| server.client(&farm.token(name, role)));
    holder.submit(SPEC).assert_refused(403, "--role user");
    let id = user.schedule("");
    for verb in ["cancel", "rerun"] {
        holder.post(&format!("runs/{id}/{verb}"), &()).assert_refused(403, "--role user");
    }
    let mut agent = Agent::new(holder, "bench");
    user.post("claims", &agent.claim).assert_refused(403, "--role agent");
    let mut attempt = agent.claim().unwrap();
    stranger.post("claims", &agent.claim).assert_refused(403, "belongs to the token one");
    attempt.client = stranger.clone();
    attempt.deliver(0, &[round(1, 0)]).assert_refused(403, "another token");

    let mut forged = user.result(&id);
    forged.apply(round(1, 0));
    stranger.push(&forged).assert_refused(409, "different result");
    assert_eq!(user.run(&id).trials, 0);
}

#[test]
fn a_private_server_shows_only_its_health() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&["--private"]);
    let result = result(1, 1, Status::Done);
    server.admin().push(&result).text();
    let of_run = ["", "/result", "/report", "/log"].map(|part| format!("runs/{}{part}", result.id));
    for path in of_run.iter().map(String::as_str).chain(["runs", "agents", "/metrics"]) {
        server.client("").get(path).assert_refused(401, "needs a token");
        server.admin().get(path).text();
    }
    assert_eq!(server.client("").get("/healthz").text(), "ok\n");
}

#[test]
fn failed_logins_and_uploads_are_limited() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&["--uploads-per-minute", "1"]);
    let (guesser, result) = (server.client("guess"), result(1, 0, Status::Done));
    for _ in 0..limits::FAILED_LOGINS_PER_MINUTE {
        guesser.post("results", &()).assert_refused(401, "unknown");
    }
    assert!((0..10).any(|_| guesser.post("results", &()).status == 429));
    server.admin().push(&result).text();
    server.admin().push(&result).assert_refused(429, "too many uploads");
}
