//! The schedule form, with files and folders dropped from the disk.

use crate::chromium::Browser;
use crate::support::{A_RUN, Project, Ran, Running, Server, example_patch, within};
use crate::{V1, V3, sign_in};
use serde_json::json;
use std::path::PathBuf;
use std::process::Stdio;

fn signed_in(server: &Server) -> Browser {
    let browser = Browser::start(&server.url, true);
    sign_in(&browser, &server.token("reviewer", "user"));
    browser
}

/// They land on the page's heading, well beside the form.
fn drop_files(browser: &Browser, paths: &[PathBuf]) {
    browser.evaluate("scrollTo(0, 0)");
    let data = json!({"items": [], "files": paths, "dragOperationsMask": 1});
    for kind in ["dragEnter", "dragOver", "drop"] {
        let params = json!({"type": kind, "x": 200, "y": 80, "data": data});
        browser.devtools("Input.dispatchDragEvent", params);
    }
}

fn value(browser: &Browser, name: &str) -> serde_json::Value {
    browser.evaluate(&format!("document.getElementById('{name}').value"))
}

fn start_over(browser: &Browser) {
    browser.open("/new");
    browser.click("#start-over");
    browser.sees("#variant-names", "none yet");
}

fn paste(browser: &Browser, script: &str) {
    browser.click("#choose > summary");
    browser.click("#paste > summary");
    browser.fill("pasted.script", script);
}

#[test]
fn a_dropped_patch_ends_in_a_review_by_a_real_agent() {
    let (server, project) = (Server::start(), Project::with_base());
    let browser = signed_in(&server);
    assert_eq!(browser.texts("#schedule .primary"), ["Review"]);
    drop_files(&browser, &[example_patch(V3)]);
    browser.sees("#variant-names", "v3");
    // The default would keep this test waiting for five minutes.
    browser.click("#options > summary");
    browser.fill("measure.budget", "20s");
    browser.click("#do-review");
    browser.sees("#status", "Waiting for");
    let run = browser.path();

    let mut work = project.agent(&format!("work --server {}", server.url));
    work.env("PATCHBENCH_TOKEN", server.token("machine", "agent")).stderr(Stdio::null());
    let mut agent = Running::start(&mut work);
    // A review builds the variant a second time, to count its lines.
    within(2 * A_RUN, "the review to end", || {
        assert!(agent.0.try_wait().unwrap().is_none(), "the agent exited");
        (browser.evaluate("document.body.hasAttribute('data-live')") == false).then_some(())
    });
    browser.sees("#heading .badge", "done");
    let report = project.run(&format!("report {}{run} --format json", server.url)).exits(0).json();
    assert!(report["hunt"]["cells"].as_u64().unwrap() > 100, "{}", report["hunt"]);
    browser.sees(".grid th", "v3");
    browser.was_quiet();
}

/// No agent is connected, so nothing is fetched.
#[test]
fn a_commitfest_entry_a_bisection_and_a_follow_start_here_too() {
    let server = Server::start();
    let browser = signed_in(&server);
    browser.fill("commitfest", "5018");
    assert_eq!(browser.texts("#schedule .base"), [""; 0]);
    browser.click("#do-review");
    browser.sees("#status", "cf-5018");

    for (form, page) in [("bisect", "/bisections/"), ("follow", "/follows/")] {
        browser.open("/new");
        browser.click("#along-commits > summary");
        browser.fill("good", "REL_18_0");
        browser.click(&format!("#{form}-workload [value=select-only]"));
        browser.click(&format!("#{form} .primary"));
        within(A_RUN, page, || browser.path().starts_with(page).then_some(()));
    }
}

#[test]
fn a_download_comes_back_and_downloads_the_same() {
    let (server, project) = (Server::start(), Project::new());
    let browser = signed_in(&server);
    for (version, patch) in [("v1", V1), ("v3", V3)] {
        project.write(
            &format!("{version}/0001-x.patch"),
            std::fs::read(example_patch(patch)).unwrap(),
        );
    }
    drop_files(&browser, &[project.path("v1"), project.path("v3")]);
    browser.sees("#variant-names", "v1, v3");
    paste(&browser, "SELECT :n;");
    browser.fill("pasted.axes", "n = 1, 1k");
    assert_eq!(browser.texts("#schedule .primary"), ["Schedule"]);
    let download = || {
        browser.click("#as-spec > summary");
        browser.click("#do-download");
        browser.download("bench.tar")
    };
    let archive = download();

    project.write("bench.tar", &archive);
    Ran::of(project.command("tar").args(["-xf", "bench.tar"])).exits(0);
    project.write("bench/.DS_Store", "of no use");
    project.run("check bench").exits(0).prints("script, cells: 2");
    let files = walkdir::WalkDir::new(project.path("bench")).into_iter().flatten();
    let loose = files.map(|it| it.into_path()).filter(|it| it.extension().is_some());
    for dropped in [vec![project.path("bench.tar")], vec![project.path("bench")], loose.collect()] {
        start_over(&browser);
        drop_files(&browser, &dropped);
        browser.sees("#variant-names", "v1, v3");
        assert_eq!(browser.texts(".problem"), [""; 0]);
        assert_eq!(value(&browser, "pasted.script"), "SELECT :n;");
        assert!(download() == archive, "{dropped:?}");
    }
    browser.was_quiet();
}

#[test]
fn the_input_outlasts_a_reload_back_and_a_new_token() {
    let server = Server::start();
    let browser = signed_in(&server);
    drop_files(&browser, &[example_patch(V3)]);
    browser.sees("#variant-names", "v3");
    paste(&browser, "SELECT 42;");
    let is_back = || {
        browser.sees("#restored", "is back");
        browser.sees(".variant li", V3);
        assert_eq!(value(&browser, "pasted.script"), "SELECT 42;");
    };
    browser.ask("refresh", json!({}));
    is_back();
    browser.open("/agents");
    browser.go_back();
    is_back();

    let revoke = |name| Ran::of(&mut server.command(&["token", "revoke", name])).exits(0);
    revoke("reviewer");
    browser.click("#do-schedule");
    browser.sees("#trouble", "not signed in");
    sign_in(&browser, &server.token("second", "user"));
    is_back();

    revoke("second");
    let first =
        browser.devtools("Target.getTargetInfo", json!({}))["targetInfo"]["targetId"].take();
    let other = browser.ask("window/new", json!({"type": "tab"}))["handle"].take();
    browser.ask("window", json!({"handle": other}));
    sign_in(&browser, &server.token("third", "user"));
    browser.ask("window", json!({"handle": first}));
    browser.click("#do-schedule");
    browser.sees("#form-problem", "earlier session");
    assert!(!server.get("/api/v1/runs").contains("queued"));
    browser.click("#do-schedule");
    browser.sees("#status", "1 cell on base, v3");

    browser.go_back();
    is_back();
    browser.open("/agents");
    browser.open("/new");
    assert_eq!(browser.evaluate("sessionStorage.length"), 0);
    browser.sees("#variant-names", "none yet");
}

#[test]
fn a_click_during_an_upload_says_so_and_a_problem_unfolds_its_section() {
    let server = Server::start();
    let browser = signed_in(&server);
    browser.evaluate(
        "(() => {
            const [send, released] = [fetch, new Promise((it) => (window.release = it))];
            window.fetch = (...request) => released.then(() => send(...request));
        })()",
    );
    drop_files(&browser, &[example_patch(V3)]);
    browser.sees("#uploading", "Uploading");
    browser.click("#do-review");
    browser.sees("#uploading", "still uploading");
    browser.evaluate("release()");
    browser.sees("#variant-names", "v3");
    assert!(!server.get("/api/v1/runs").contains("queued"));

    paste(&browser, "SELECT 1;");
    browser.sees("#workload-names", "script");
    browser.evaluate(
        r"(() => {
            const script = document.getElementById('pasted.script');
            document.querySelectorAll('details').forEach((it) => (it.open = false));
            script.value = '\\bogus';
            script.dispatchEvent(new Event('input', { bubbles: true }));
        })()",
    );
    browser.sees("[id='pasted.script-problem']", "bogus");
    browser.was_quiet();
}
