use crate::support::{Agent, Client, Farm, Store, result, round, stress};
use patchbench_model::Status;
use patchbench_model::farm::{RunState, RunView};
use patchbench_testkit::output_of;
use rustix::process::Signal;
use std::fs;
use std::process::Command;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");

/// All that can be read about each run.
fn everything(client: &Client) -> Vec<(RunView, [String; 2])> {
    let parts = |run: &RunView| {
        ["result", "log"].map(|it| client.get(&format!("runs/{}/{it}", run.id)).body)
    };
    let runs = stress::all_runs(client).into_iter();
    runs.map(|run| (RunView { progress: None, ..run.clone() }, parts(&run))).collect()
}

#[test]
fn a_live_farm_moves_to_postgres_and_back() {
    let farms = [Store::Sled, Store::Postgres, Store::Sled].map(Farm::new);
    let token = farms[0].token("bench", "agent");
    let mut server = farms[0].serve(&[]);
    server.admin().push(&result(1, 3, Status::Done)).text();
    let [running, waiting] = ["priority = 1", ""].map(|queue| server.admin().schedule(queue));
    let mut attempt = Agent::new(server.client(&token), "a").claim().unwrap();
    attempt.beat(0, &["building"]);
    attempt.deliver(0, &[round(1, 0)]).text();
    let before = everything(&server.admin());

    let file = farms[0].path("export");
    let file = file.to_str().unwrap();
    for pair in farms.windows(2) {
        pair[0].run(&["export", file]);
        pair[1].run(&["import", file]);
        pair[1].run(&["import", file]);
        server = pair[1].serve(&[]);
        assert_eq!(everything(&server.admin()), before);
    }
    attempt.client = server.client(&token);
    attempt.finish(Status::Done);
    assert_eq!(server.admin().run(&running).state, RunState::Done);
    assert_eq!(Agent::new(server.client(&token), "a").claim().unwrap().assignment.run, waiting);
    assert!(farms[2].fail(&["import", file]).contains("nothing was imported"));
}

#[test]
fn a_bad_export_imports_nothing() {
    let farm = Farm::new(Store::Sled);
    let (file, good) =
        (farm.path("export"), fs::read_to_string(format!("{FIXTURES}/export.jsonl")).unwrap());
    assert!(farm.fail(&["export", file.to_str().unwrap()]).contains("holds no patchbench data"));
    for (content, words) in [
        (good.trim_end().rsplit_once('\n').unwrap().0, "cut short"),
        (&good.replace("Made-up", "Made-Up"), "damaged"),
        (&good.replacen(":1}", ":9}", 1), "upgrade patchbench"),
        ("hello", "not a file that `server export` wrote"),
    ] {
        fs::write(&file, content).unwrap();
        assert!(farm.fail(&["import", file.to_str().unwrap()]).contains(words), "{words}");
    }
    assert_eq!(farm.run(&["token", "list"]), "");
}

#[test]
fn it_reports_on_itself_and_stops_cleanly() {
    let farm = Farm::new(Store::Sled);
    let mut server = farm.serve(&["--log-format", "json"]);
    assert!(farm.fail(&["serve", "--listen", "127.0.0.1:0"]).contains("another server"));
    let id = server.admin().schedule("");
    let metrics = server.client("").get("/metrics").text();
    assert!(metrics.contains("patchbench_runs{state=\"queued\"} 1\n"), "{metrics}");
    assert!(metrics.contains("_count{route=\"/api/v1/runs\",status=\"200\"} 1\n"), "{metrics}");

    server.process.signal(Signal::TERM);
    assert!(server.process.0.wait().unwrap().success());
    let entries = farm.log();
    let mut entries =
        entries.lines().map(|it| serde_json::from_str::<serde_json::Value>(it).unwrap());
    assert!(entries.any(|entry| entry["run"] == id.as_str()));
}

#[test]
fn the_command_that_a_new_server_logs_makes_a_token_for_it() {
    let farm = Farm::new(Store::Sled);
    let (server, log) = (farm.serve(&[]), farm.log());
    let arguments = log.split_once("run: server ").unwrap().1.lines().next().unwrap();
    let line = format!("{} {arguments}", env!("CARGO_BIN_EXE_server"));
    let token = output_of(Command::new("sh").args(["-c", &line]).current_dir("/"));
    server.client(token.trim()).schedule("");
}

#[test]
fn the_openapi_document_is_whole() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let text = server.client("").get("openapi.json").text();
    let document: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert!(document["paths"]["/api/v1/runs"]["post"]["requestBody"].is_object());
    for reference in text.split("\"$ref\":\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer} leads nowhere");
    }
}

#[test]
fn the_program_explains_itself() {
    let farm = Farm::new(Store::Sled);
    assert!(farm.run(&["--help"]).contains("server token create alice --role user"));
    assert_eq!(farm.run(&["--version"]), concat!("server ", env!("CARGO_PKG_VERSION")));
    assert!(farm.run(&["completions", "bash"]).contains("--database-url"));
}
