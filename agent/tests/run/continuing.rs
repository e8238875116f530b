//! `agent run --continue` adds rounds to a result.

use crate::support::{A_RUN, Project, Running, within};
use crate::{measured, twins};
use patchbench_model::{RunResult, Status};
use rustix::process::Signal;
use std::process::Stdio;

fn selects() -> Project {
    let project = twins("script = 'q.sql'");
    project.write("q.sql", "SELECT 1;");
    project
}

#[test]
fn a_finished_result_gets_more_rounds_and_bounds_that_allow_for_that() {
    let project = selects();
    let first = measured(&project);
    std::fs::remove_file(project.path("q.sql")).unwrap();
    project.run("run --continue r.json --rounds 2").exits(0).prints("3 per cell");
    let second = project.result("r.json");
    assert!(second.trials.starts_with(&first.trials) && second.trials.len() == 6);
    assert!(second.design.early_stopping && !first.design.early_stopping);
    assert_ne!(second.id, first.id);
    project.run(&format!("report {}", first.id)).exits(0).prints("1 per cell");

    let before = std::fs::read(project.path("r.json")).unwrap();
    project.run("run --continue r.json --workload copy").exits(2).says("only --budget");
    let refused = |change: fn(&mut RunResult), cause: &str| {
        let mut result = second.clone();
        change(&mut result);
        project.write("other.json", result.to_json());
        project.run("run --continue other.json").exits(2).says(cause);
        assert_eq!(project.result("other.json").to_json(), result.to_json());
    };
    refused(|it| it.provenance.as_mut().unwrap().host.name = "far".into(), "the name far");
    refused(|it| it.started = "2001-01-01T00:00Z".parse().unwrap(), "install of base has changed");
    refused(|it| it.plan = None, "no spec");
    assert_eq!(std::fs::read(project.path("r.json")).unwrap(), before);
}

#[test]
fn an_interrupted_result_goes_on_under_its_id() {
    let project = selects();
    let mut running =
        Running::start(project.agent("run --rounds 900 --out r.json").stdout(Stdio::null()));
    let so_far = || RunResult::parse(&std::fs::read(project.path("r.json")).ok()?).ok();
    within(A_RUN, "a trial", || so_far().filter(|it| !it.trials.is_empty()));
    project.run("run --continue r.json").exits(2).says("still being measured");
    running.signal(Signal::INT);
    running.0.wait().unwrap();
    let first = project.result("r.json");
    assert_eq!(first.status, Status::Interrupted);

    project.run("run --continue r.json --budget 1s --out more.json").exits(0);
    let second = project.result("more.json");
    assert_eq!((&second.id, &second.status), (&first.id, &Status::Done));
    assert!(second.trials.starts_with(&first.trials) && second.trials.len() > first.trials.len());
}
