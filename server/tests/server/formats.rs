//! A data folder, a database and an export of each format, as its release wrote them.

use crate::support::{Agent, Farm, Store, stress};
use patchbench_model::farm::RunState;
use patchbench_model::{RunResult, Status};
use patchbench_testkit::{eventually, output_of};
use std::fs;

fn fixture(format: u32, name: &str) -> String {
    format!("{}/tests/fixtures/format-{format}/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn pushed(format: u32) -> RunResult {
    RunResult::parse(&fs::read(fixture(format, "result.json")).unwrap()).unwrap()
}

/// An export without its header, which names the format.
fn rows(path: impl AsRef<std::path::Path>) -> String {
    fs::read_to_string(path).unwrap().split_once('\n').unwrap().1.into()
}

/// The same farm three times over. The first two have every row that the export has.
fn farms(format: u32) -> [Farm; 3] {
    let farms = [Store::Sled, Store::Postgres, Store::Sled].map(Farm::new);
    let ([folder, database, imported], export) = (&farms, fixture(format, "export.jsonl"));
    fs::create_dir(folder.path("data")).unwrap();
    fs::copy(fixture(format, "data/records.log"), folder.path("data/records.log")).unwrap();
    let mut psql = database.postgres.as_ref().unwrap().command("psql");
    output_of(psql.args(["-Xq", "-vON_ERROR_STOP=1", "-f", &fixture(format, "database.sql")]));
    imported.run(&["import", &export]);
    for farm in [folder, database] {
        farm.run(&["export", farm.path("export").to_str().unwrap()]);
        assert_eq!(rows(farm.path("export")), rows(&export));
    }
    farms
}

#[test]
fn the_first_format_opens_whole_and_is_indexed() {
    for farm in farms(1) {
        assert!(farm.run(&["token", "list"]).starts_with("alice  user "));
        let server = farm.serve(&["--lease", "1h"]);
        let client = server.admin();
        let runs = stress::all_runs(&client);
        let states: Vec<_> = runs.iter().map(|run| run.state).collect();
        assert_eq!(states, [RunState::Queued, RunState::Running, RunState::Done, RunState::Done]);
        assert_eq!(client.result(&runs[3].id), pushed(1));
        for run in &runs[1..] {
            assert_eq!(client.result(&run.id).trials.len(), run.trials);
            assert!(client.get(&format!("runs/{}/report", run.id)).text().contains("v1"));
        }
        // Only indexing adds the patches' names to these records.
        let is_indexed = || client.find("q=a.patch").len() == runs.len();
        eventually("the runs to be indexed", || is_indexed().then_some(()));
        assert_eq!(Agent::new(client, "new").claim().unwrap().assignment.run, runs[0].id);
    }
}

/// Its log was compacted and then added to. Of two runs with one plan, the first was deleted.
#[test]
fn the_second_format_opens_whole_with_its_index() {
    for farm in farms(2) {
        let server = farm.serve(&[]);
        let client = server.admin();
        let [queued, done] = <[_; 2]>::try_from(stress::all_runs(&client)).unwrap();
        assert_eq!(client.result(&done.id), pushed(2));
        assert_eq!(queued.siblings, []);
        for query in ["q=resown", "q=vega", "thread=4321", "state=queued"] {
            assert_eq!(client.find(query), std::slice::from_ref(&queued.id), "{query}");
        }
        Agent::new(client.clone(), "vega").claim().unwrap().finish(Status::Done);
        assert_eq!(client.result(&queued.id).title, "Two hosts");
        assert_eq!(client.find("ended=true"), [queued.id, done.id]);
    }
}
