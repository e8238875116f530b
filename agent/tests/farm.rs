//! Real agents, a real server and real PostgreSQL, through kills, cuts and cancellations.

mod support;

use patchbench_model::farm::{RunState, RunView};
use patchbench_model::{Event, Outcome, Pin, Provenance, RunResult, Source, Status};
use rustix::process::Signal;
use std::process::Stdio;
use support::{A_RUN, Project, Ran, Running, Server, eventually, example_patch, within};

const BRIEF: &str = "--base 18 --control --workload select-only --layouts fixed --duration 50ms";
const RESOWNER: &str = "src/backend/utils/resowner/resowner.c";

struct Farm {
    server: Server,
    project: Project,
    user: String,
    agent: String,
}

impl Farm {
    fn start() -> Self {
        let server = Server::start();
        Self {
            user: server.token("reviewer", "user"),
            agent: server.token("bench", "agent"),
            server,
            project: Project::with_base(),
        }
    }

    fn worker(&self, arguments: &str) -> Running {
        let mut worker = self.project.agent(&format!(
            "work --server {} --sandbox require --cache-limit 1T {arguments}",
            self.server.url
        ));
        Running::start(worker.env("PATCHBENCH_TOKEN", &self.agent).stderr(Stdio::null()))
    }

    fn submit(&self, arguments: &str) -> Ran {
        Ran::of(
            self.project
                .agent(&format!("submit --server {} {arguments}", self.server.url))
                .env("PATCHBENCH_TOKEN", &self.user),
        )
    }

    fn queue(&self, arguments: &str) -> String {
        self.submit(arguments).exits(0).stdout.trim().into()
    }

    fn view(&self, run: &str) -> RunView {
        serde_json::from_str(&self.server.get(&format!("/api/v1/runs/{run}"))).unwrap()
    }

    fn until(&self, run: &str, what: &str, holds: impl Fn(&RunView) -> bool) -> RunView {
        within(A_RUN, what, || {
            let view = self.view(run);
            assert!(holds(&view) || !view.state.has_ended(), "it ended before {what}: {view:?}");
            holds(&view).then_some(view)
        })
    }

    /// Also checks that nothing is left running.
    fn ending(&self, run: &str) -> RunView {
        let view = self.until(run, "its end", |view| view.state.has_ended());
        self.await_no_children();
        view
    }

    fn await_no_children(&self) {
        eventually("every child to end", || self.project.processes().is_empty().then_some(()));
    }

    fn result(&self, run: &str) -> RunResult {
        RunResult::parse(self.server.get(&format!("/api/v1/runs/{run}/result")).as_bytes()).unwrap()
    }

    fn assert_each_round_once(&self, run: &str, rounds: u32) {
        let mut found: Vec<_> =
            self.result(run).trials.iter().map(|trial| (trial.round, trial.variant)).collect();
        found.sort();
        assert_eq!(
            found,
            (0..rounds).flat_map(|round| [(round, 0), (round, 1)]).collect::<Vec<_>>()
        );
    }

    /// A patch that no cache has a build of.
    fn write_new_patch(&self, line: &str) {
        let patch = std::fs::read_to_string(example_patch("comment-only.patch")).unwrap();
        let changed = format!("{} */ {line} /*", self.project.path("").display());
        self.project.write("new.patch", patch.replace("Number of recently", &changed));
    }
}

#[test]
fn a_submitted_patch_is_built_measured_and_shown_on_a_matching_agent() {
    let farm = Farm::start();
    let elsewhere = farm.queue(&format!("{BRIEF} --label gpu --priority 9"));
    let _worker = farm.worker("--label small");
    let patch = example_patch("no-context-freelist.patch");
    let ran = farm.submit(&format!("--base 18 --patch {} --workload context-micro --axis allocations=0 --axis bytes=16 --rounds 2 --label small --profile --wait", patch.display()));
    let ran =
        ran.exits(0).prints("no-context-freelist.patch").prints("shuffled").prints("AllocSet");
    assert!(!ran.prints("changed lines ran").stdout.contains("patch-not-reached"));
    assert_eq!(farm.view(&elsewhere).state, RunState::Queued);
}

#[test]
fn a_run_goes_on_without_an_old_version_that_no_longer_applies() {
    let farm = Farm::start();
    let _worker = farm.worker("");
    let stale = "--- a/COPYRIGHT\n+++ b/COPYRIGHT\n@@ -1 +1 @@\n-gone\n+new\n";
    let newest = std::fs::read_to_string(example_patch("no-context-freelist.patch")).unwrap();
    farm.project.write("v1-a.patch", stale).write("v2-a.patch", newest);
    let flags = "--workload select-only --axis clients=1 --layouts fixed --rounds 2 --wait";
    farm.submit(&format!("--base 18 --patch v1-a.patch v2-a.patch {flags}"))
        .exits(0)
        .prints("version-left-out")
        .prints("v2: v2-a.patch");
}

#[test]
fn an_agent_killed_in_a_build_and_in_a_trial_resumes() {
    let farm = Farm::start();
    farm.write_new_patch("");
    let run = farm
        .queue("--base 18 --patch new.patch --workload select-only --layouts fixed --rounds 30");
    let worker = farm.worker("");
    eventually("make", || farm.project.processes().contains(&"make".into()).then_some(()));
    drop(worker);
    farm.await_no_children();

    for (signal, trials) in [(Signal::KILL, 2), (Signal::TERM, farm.view(&run).trials + 20)] {
        let mut worker = farm.worker("");
        farm.until(&run, "samples", |view| view.trials >= trials);
        eventually("a server", || {
            farm.project.processes().contains(&"postgres".into()).then_some(())
        });
        worker.signal(signal);
        assert_eq!(worker.0.wait().unwrap().success(), signal == Signal::TERM);
        farm.await_no_children();
    }
    let _worker = farm.worker("");
    let view = farm.ending(&run);
    assert_eq!((view.state, view.attempt), (RunState::Done, 1));
    farm.assert_each_round_once(&run, 30);
}

#[test]
fn an_agent_measures_on_while_the_server_is_away() {
    let mut farm = Farm::start();
    let run = farm.queue(&format!("{BRIEF} --rounds 60"));
    let _worker = farm.worker("");
    farm.until(&run, "samples", |view| view.trials > 0);
    farm.server.kill();
    let has_finished = |desk: std::fs::DirEntry| {
        let journal =
            RunResult::parse(&std::fs::read(desk.path().join("journal.json")).ok()?).ok()?;
        (journal.id.as_str() == run && journal.status == Status::Done).then_some(())
    };
    within(A_RUN, "the journal's end", || {
        std::fs::read_dir(support::cache().join("work-1")).unwrap().flatten().find_map(has_finished)
    });
    farm.server.serve(&[]);
    let view = farm.ending(&run);
    assert_eq!((view.state, view.attempt), (RunState::Done, 1));
    farm.assert_each_round_once(&run, 60);
}

#[test]
fn a_lost_agent_s_run_goes_to_another_and_its_late_samples_are_refused() {
    let mut farm = Farm::start();
    farm.server.serve(&["--lease", "10s"]);
    let run = farm.queue(&format!("{BRIEF} --rounds 60"));
    let mut lost = farm
        .project
        .agent(&format!("work --server {} --name lost --cache-limit 1T", farm.server.url));
    // It stands for another host, so it must not hold this one's lock.
    let lost = Running::start(
        lost.env("PATCHBENCH_TOKEN", &farm.agent)
            .env("PATCHBENCH_HOST_LOCK", farm.project.path("other.lock"))
            .stderr(Stdio::null()),
    );
    farm.until(&run, "samples", |view| view.trials > 0);
    lost.signal(Signal::STOP);
    let _spare = farm.worker("--name spare");
    farm.until(&run, "the second attempt's samples", |view| view.attempt == 2 && view.trials > 0);
    lost.signal(Signal::CONT);
    let view = farm.ending(&run);
    assert_eq!((view.state, view.agent.as_deref()), (RunState::Done, Some("spare")));
    farm.assert_each_round_once(&run, 60);
}

#[test]
fn cancelling_and_the_time_limit_stop_a_run_and_free_its_agent() {
    let farm = Farm::start();
    let _worker = farm.worker("");
    let run = farm.queue(&format!("{BRIEF} --rounds 100000"));
    farm.until(&run, "samples", |view| view.trials > 0);
    ureq::post(format!("{}/api/v1/runs/{run}/cancel", farm.server.url))
        .header("Authorization", format!("Bearer {}", farm.user))
        .send_empty()
        .unwrap();
    assert_eq!(farm.ending(&run).state, RunState::Cancelled);
    assert!(
        farm.result(&run).trials.iter().all(|trial| matches!(trial.outcome, Outcome::Samples(_)))
    );

    let view = farm.ending(&farm.queue(&format!("{BRIEF} --rounds 100000 --time-limit 8s")));
    assert!(
        view.state == RunState::Failed && view.reason.as_ref().unwrap().contains("time limit"),
        "{view:?}"
    );
}

#[test]
fn a_run_that_no_agent_matches_says_so_and_can_be_withdrawn() {
    let farm = Farm::start();
    let _worker = farm.worker("--name alpha --label nvme");
    eventually("the agent", || farm.server.get("/api/v1/agents").contains("alpha").then_some(()));
    let queued = farm.submit(&format!("{BRIEF} --label nvmee")).exits(0).says("alpha [nvme]");
    let run = queued.stdout.trim();
    let mut cancel = farm.project.agent(&format!("cancel {}/runs/{run}", farm.server.url));
    Ran::of(cancel.env("PATCHBENCH_TOKEN", &farm.user)).exits(0).says("is cancelled");
    assert_eq!(farm.view(run).state, RunState::Cancelled);
}

#[test]
fn a_submitted_run_keeps_its_text_and_its_reference() {
    let farm = Farm::start();
    let spec = "# A comment.\n[base]\nrelease = '18'\n[variants.tuned]\nsettings = { jit = 'off' }\n[[workloads]]\nuse = 'select-only'\n";
    farm.project.write("bench.toml", spec);
    farm.submit("--reference tunde").exits(2).says("tuned");
    let queued = |arguments| {
        let run = farm.queue(arguments);
        let mut cancel = farm.project.agent(&format!("cancel {}/runs/{run}", farm.server.url));
        Ran::of(cancel.env("PATCHBENCH_TOKEN", &farm.user)).exits(0);
        farm.result(&run)
    };
    let result = queued("--reference tuned");
    assert_eq!(result.plan.unwrap().measure.reference.as_deref(), Some("tuned"));
    assert_eq!(result.spec.as_deref(), Some(spec));
    assert!(queued("--rounds 7").spec.unwrap().contains("rounds = 7"));
}

#[test]
fn a_run_is_unpacked_with_the_source_that_it_built() {
    let project = Project::new();
    let [old, new, sum] = ["a".repeat(40), "b".repeat(40), "c".repeat(64)];
    let git = |git_ref: Option<&str>| Source::Git {
        address: Some("https://example.org/pg.git".into()),
        git_ref: git_ref.map(Into::into),
    };
    let release = |version: &str| Source::Release { version: version.into() };
    let tarball = |sha256| Source::Tarball { address: "https://example.org/pg.tgz".into(), sha256 };
    let cases = [
        (release("18"), release("18.1"), vec!["release = \"18.1\""]),
        (tarball(None), tarball(Some(sum.clone())), vec![&sum]),
        (git(None), git(Some(&old)), vec![&old, &new, "name = \"18.1\"", "[variants.v1]"]),
    ];
    for (folder, (asked, source, expected)) in cases.into_iter().enumerate() {
        let fixture = include_bytes!("../../server/tests/fixtures/format-1/result.json");
        let mut result = RunResult::parse(fixture).unwrap();
        let plan = result.plan.as_mut().unwrap();
        plan.variants[1].git_ref = matches!(asked, Source::Git { .. }).then(|| "work".into());
        plan.source = asked;
        let provenance = Box::new(Provenance {
            patchbench_version: String::new(),
            command: String::new(),
            host: Default::default(),
            pin: Pin { source, commits: [("work".into(), new.clone())].into() },
            layouts: plan.measure.layouts,
            builds: vec![Default::default(); 2],
        });
        result.apply(Event::Built { base_name: "18.1".into(), provenance });
        project.write("r.json", result.to_json());
        project.run(&format!("init {folder} --from r.json")).exits(0);
        let spec = std::fs::read_to_string(project.path(&format!("{folder}/bench.toml"))).unwrap();
        assert!(expected.iter().all(|text| spec.contains(text)), "{spec}");
    }
}

#[test]
fn only_the_same_program_resumes_an_attempt_and_by_its_own_clock() {
    let farm = Farm::start();
    let run = farm.queue(&format!("{BRIEF} --rounds 100000"));
    let restart_after = |edit: &dyn Fn(&mut serde_json::Value), mut worker: Running| {
        worker.signal(Signal::TERM);
        worker.0.wait().unwrap();
        let folders = std::fs::read_dir(support::cache().join("work-1")).unwrap().flatten();
        let (path, mut kept) = (folders.map(|folder| folder.path().join("attempt.json")))
            .filter_map(|path| Some((path.clone(), std::fs::read(path).ok()?)))
            .map(|(path, json)| (path, serde_json::from_slice::<serde_json::Value>(&json).unwrap()))
            .find(|(_, kept)| kept["run"] == *run)
            .unwrap();
        edit(&mut kept);
        std::fs::write(path, kept.to_string()).unwrap();
        farm.worker("")
    };
    let worker = farm.worker("");
    farm.until(&run, "samples", |view| view.trials > 0);

    // It is as if the server's clock were years behind.
    let worker = restart_after(&|kept| kept["started"] = "2020-01-01T00:00:00Z".into(), worker);
    let before = farm.view(&run).trials;
    let view = farm.until(&run, "more samples", |view| view.trials > before + 10);
    assert_eq!(view.attempt, 1);

    let worker = restart_after(&|kept| kept["program"] = "another".into(), worker);
    farm.until(&run, "a new attempt's samples", |view| view.attempt == 2 && view.trials > 0);

    let _worker = restart_after(&|kept| kept["received"] = "2020-01-01T00:00:00Z".into(), worker);
    let view = farm.ending(&run);
    assert!(view.reason.as_ref().unwrap().contains("time limit"), "{view:?}");
}

#[test]
fn a_failed_build_is_a_result_and_a_foreign_source_is_declined() {
    let farm = Farm::start();
    let _worker = farm.worker("");
    farm.write_new_patch("int broken = no_such_name;");
    let run = farm.queue("--base 18 --patch new.patch --workload select-only");
    let view = farm.ending(&run);
    assert_eq!((view.state, view.attempt), (RunState::Failed, 1));
    assert!(
        farm.server
            .get(&format!("/api/v1/runs/{run}/log"))
            .contains(RESOWNER.rsplit('/').next().unwrap())
    );

    let foreign =
        format!("--base {}/pg.tar.gz --control --workload select-only --wait", farm.server.url);
    farm.submit(&foreign).exits(1).says("--allow-source");
    farm.submit(&format!(
        "--base {} --control --workload select-only",
        patchbench_testkit::install_dir().display()
    ))
    .exits(2)
    .says("path");
}

#[test]
fn queued_code_has_no_privilege_token_network_or_files_of_the_agent() {
    let farm = Farm::start();
    let _worker = farm.worker("");
    let port = farm.server.url.rsplit(':').next().unwrap();
    let expectations = [
        "test $(id -u) != 0".to_owned(),
        "! cat /proc/*/environ 2>/dev/null | grep -q PATCHBENCH_TOKEN".into(),
        format!("! bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port}' 2>/dev/null"),
        format!("test ! -e {}", farm.project.path("confined.sh").display()),
        format!("test ! -e {}", support::cache().join("builds-1").display()),
        "! touch $LD_LIBRARY_PATH/planted 2>/dev/null".into(),
    ];
    farm.project.write(
        "confined.sh",
        expectations.map(|expectation| format!("{expectation} || exit 1\n")).concat(),
    );
    // Once through the server, once through psql and once through pgbench.
    farm.project.write("setup.sql", "COPY (SELECT WHERE false) TO PROGRAM 'sh confined.sh';\n\\! sh confined.sh\n\\if :SHELL_ERROR\nSELECT 1 / 0;\n\\endif\n");
    farm.project.write("q.sql", "\\shell sh confined.sh\nSELECT 1;");
    farm.project.write("bench.toml", "[base]\nrelease = '18'\n[[workloads]]\nname = 'confined'\nscript = 'q.sql'\nsetup = 'setup.sql'\nfiles = ['confined.sh']");
    farm.submit("--control --rounds 1 --wait").exits(0).prints("confined: tps");
    // Run locally, the same expectations do not hold, so they do test the sandbox.
    farm.project.run("run --control --rounds 1").exits(1).says("setup.sql");
}

#[test]
fn a_full_cache_is_trimmed_and_a_bad_token_stops_the_agent() {
    let farm = Farm::start();
    farm.project.write("cache/builds-1/old/big", vec![1; 3 << 20]).write("cache/locks/old.use", "");
    std::fs::File::open(farm.project.path("cache/locks/old.use"))
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    farm.project.write("cache/builds-1/recent/big", vec![1; 3 << 20]);
    let mut worker =
        farm.project.agent(&format!("work --server {} --cache-limit 4M", farm.server.url));
    Ran::of(
        worker
            .env("PATCHBENCH_TOKEN", &farm.user)
            .env("PATCHBENCH_CACHE", farm.project.path("cache")),
    )
    .exits(1)
    .says("refused");
    assert_eq!(
        ["old", "recent"].map(|entry| farm.project.path("cache/builds-1").join(entry).exists()),
        [false, true]
    );
}
