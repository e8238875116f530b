//! The manual's examples and tables, against the program.

use crate::support::{ADMIN, Farm, PATCH, SPEC, Store, stress};
use patchbench_model::farm::{RunState, RunView};
use patchbench_testkit::output_of;
use std::fs;
use std::process::Command;

fn page(name: &str) -> String {
    fs::read_to_string(format!("{}/../docs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn first_example<'a>(page: &'a str, language: &str) -> &'a str {
    page.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

#[test]
fn the_examples_schedule_runs() {
    let farm = Farm::new(Store::Sled);
    let server = farm.serve(&[]);
    let spec = SPEC.to_owned() + first_example(&page("farm.md"), "toml");
    fs::write(farm.path("bench.toml"), spec).unwrap();
    fs::create_dir(farm.path("v1")).unwrap();
    fs::write(farm.path("v1/a.patch"), PATCH).unwrap();

    let mut shell = Command::new("sh");
    shell.args(["-ec", first_example(&page("api.md"), "sh")]).current_dir(farm.path(""));
    shell.envs([
        ("PATCHBENCH_SERVER", &*server.url),
        ("PATCHBENCH_TOKEN", ADMIN),
        ("no_proxy", "*"),
    ]);
    let run: RunView = serde_json::from_str(&output_of(&mut shell)).unwrap();
    assert_eq!((run.state, run.priority), (RunState::Queued, 10));
    assert_eq!(stress::all_runs(&server.admin()).len(), 2);
}

#[test]
fn every_flag_and_route_is_documented() {
    let farm = Farm::new(Store::Sled);
    let (help, manual) = (farm.run(&["serve", "--help"]), page("farm.md"));
    for flag in help.split_whitespace().filter(|it| it.starts_with("--") && *it != "--help") {
        assert!(manual.contains(flag), "{flag} is not in farm.md");
    }
    let document: serde_json::Value = farm.serve(&[]).admin().get("openapi.json").json();
    for path in document["paths"].as_object().unwrap().keys() {
        let path = path.trim_start_matches("/api/v1").replace("{attempt}", "{n}");
        assert!(page("api.md").contains(&format!("{path}`")), "{path} is not in api.md");
    }
}
