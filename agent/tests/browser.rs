//! The dashboard in a real Chromium, with a real server and a real agent.

#[path = "browser/charts.rs"]
mod charts;
#[path = "browser/chromium.rs"]
mod chromium;
#[path = "browser/device.rs"]
mod device;
#[path = "browser/follows.rs"]
mod follows;
#[path = "browser/form.rs"]
mod form;
#[path = "browser/live.rs"]
mod live;
#[path = "browser/made_up.rs"]
mod made_up;
#[path = "browser/reading.rs"]
mod reading;
#[path = "browser/sessions.rs"]
mod sessions;
mod support;

use chromium::Browser;
use made_up::HOSTILE;
use std::process::Stdio;
use support::{A_RUN, Project, Running, Server, example_patch, within};

const V1: &str = "v1-0001-merge-duplicate-resources.patch";
const V3: &str = "v3-0001-merge-duplicate-resources.patch";

fn sign_in(browser: &Browser, token: &str) {
    browser.open("/new");
    browser.fill("token", token);
    browser.click("main button");
    browser.sees("h1", "Schedule a run");
}

fn mail_body(server: &Server, run: &str, view: &str) -> String {
    let mail = server.get(&format!("{run}/report?format=mail&{view}"));
    mail.split_once("\n\n").unwrap().1.into()
}

/// The name of the checkbox of a built-in workload.
fn workload(name: &str) -> String {
    let names = patchbench_model::builtin::names();
    format!("workloads.{}", names.iter().position(|it| *it == name).unwrap())
}

#[test]
fn a_reviewer_schedules_a_patch_watches_it_run_and_copies_the_table() {
    let (server, project) = (Server::start(), Project::with_base());
    let browser = Browser::start(&server.url, true);
    sign_in(&browser, &server.token("reviewer", "user"));

    browser.upload(&example_patch(V3));
    browser.sees(".variant li", V3);
    let copy = workload("copy");
    browser.click("#choose > summary");
    browser.click("#options > summary");
    browser.click(&format!("[name='{copy}']"));
    browser.fill(&format!("{copy}.axes.rows"), "10, 1k");
    browser.fill(&format!("{copy}.axes.clients"), "1, 2");
    browser.fill("thread", "4321");
    browser.fill("measure.rounds", "several");
    browser.sees("[id='measure.rounds-problem']", "not a whole number");
    browser.fill("measure.rounds", "4");
    browser.sees("#cells", "4");
    browser.sees("#estimate", "about");
    browser.click("#do-schedule");
    browser.sees("#status", "Waiting for");
    let run = browser.path();

    // From here on the page has to keep up by itself.
    browser.evaluate("window.neverReloaded = true");
    let mut work = project.agent(&format!("work --server {}", server.url));
    work.env("PATCHBENCH_TOKEN", server.token("machine", "agent")).stderr(Stdio::null());
    let mut agent = Running::start(&mut work);
    browser.sees("#heading .badge", "running");
    within(A_RUN, "the run to end", || {
        assert!(agent.0.try_wait().unwrap().is_none(), "the agent exited");
        (browser.evaluate("document.body.hasAttribute('data-live')") == false).then_some(())
    });
    browser.sees("#heading .badge", "done");
    assert_eq!(browser.evaluate("window.neverReloaded"), true);
    browser.sees(".plot .legendtext", "v3");
    browser.sees(".plot .ytitle", "tps");
    assert!(browser.texts(".plot .point").len() >= 12, "4 ratios and 8 values");

    browser.click("#copy-report-text");
    browser.sees("#announcement", "Copied");
    assert!(browser.clipboard().contains("v3 / "));
    assert_eq!(browser.clipboard(), mail_body(&server, &run, ""));
    browser.sees(".diff th", "resowner.c");
    browser.sees(".diff .added:has(.ran)", "+");
    browser.click("[data-save=png]");
    assert!(browser.download(".png").starts_with(b"\x89PNG"));
    browser.fill("in_reply_to", "abc@example.org");
    browser.click("#mail button");
    let mail = String::from_utf8(browser.download(".eml")).unwrap();
    assert!(mail.contains("In-Reply-To: <abc@example.org>") && mail.contains(&run), "{mail}");
    assert!(mail.contains("result.json.gz") && mail.contains("shared_buffers="), "{mail}");

    browser.click("#tables .grid td a");
    browser.sees("h2", "4 rounds");
    browser.sees(".grid caption", "p99");
    browser.sees(".plot .xtitle", "round");
    browser.open("/agents");
    browser.sees(".list .badge", "idle");
    browser.open("/thread?of=4321");
    browser.sees(".grid th", "v3");

    browser.click(".heading .button");
    browser.sees(".variant li", V3);
    browser.upload(&example_patch(V1));
    browser.sees("#variant-names", "v3, v1");
    browser.sees("#cells", "4");
    browser.was_quiet();
}

#[test]
fn hostile_titles_names_patches_logs_and_symbols_stay_text() {
    let server = Server::start();
    let token = server.token("stranger", "user");
    let run = made_up::push(&server, &token, &made_up::result(HOSTILE, 7));
    let browser = Browser::start(&server.url, true);
    sign_in(&browser, &token);
    let start = &HOSTILE[..30];
    for (path, places) in [
        ("/".to_owned(), &[".list a"][..]),
        (run.clone(), &["h1", ".verdict", ".grid th", ".notice", ".plot .legendtext"]),
        (format!("{run}/cells/0"), &[".grid th[scope=row]", "summary", ".plot .legendtext"]),
        (format!("{run}/cells/3"), &[".log"]),
        (format!("{run}/cells/0/flame.svg?variant=1&against=0"), &["text"]),
        (format!("{run}/patches/1/0"), &["pre"]),
        ("/thread?of=7".to_owned(), &[".grid th", ".plot .legendtext"]),
        (format!("/new?from={}", &run["/runs/".len()..]), &[".variant li", "#variant-names"]),
    ] {
        browser.open(&path);
        // A long symbol is cut short in a table.
        places.iter().for_each(|place| browser.sees(place, &start[4..16]));
        let planted = "document.querySelectorAll('#planted, [href=y], script:not([src]), .plot a')";
        assert_eq!(browser.evaluate(&format!("{planted}.length")), 0, "{path}");
    }
    browser.open(&run);
    browser.sees(".plot .legendtext", start);
    browser.click("#copy-report-text");
    browser.sees("#announcement", "Copied");
    assert_eq!(browser.clipboard(), mail_body(&server, &run, ""));
    browser.was_quiet();
}

#[test]
fn with_scripts_off_tables_can_be_read_and_runs_scheduled() {
    let server = Server::start();
    let token = server.token("reviewer", "user");
    let run = made_up::push(&server, &token, &made_up::result("v2", 7));
    let browser = Browser::start(&server.url, false);
    browser.open(&run);
    assert_eq!(browser.texts("#tables td.faster"), ["200%▲"; 3]);
    assert_eq!(browser.texts("#report-text"), [mail_body(&server, &run, "")]);
    assert_eq!(browser.texts(".chart, [data-copy]"), [""; 0]);

    browser.click("#view-style [value=diff]");
    browser.click("#view-reference [value=v2]");
    browser.click("#show");
    browser.sees(".grid td.slower", "-50%");
    assert!(browser.path().contains("style=diff") && browser.path().contains("reference=v2"));
    let same_view = mail_body(&server, &run, "style=diff&reference=v2");
    assert_eq!(browser.texts("#report-text"), [same_view]);

    sign_in(&browser, &token);
    browser.upload(&example_patch(V3));
    browser.click("#choose > summary");
    browser.click("#options > summary");
    browser.click(&format!("[name='{}']", workload("select-only")));
    browser.fill("measure.budget", "soon");
    browser.click("#do-schedule");
    browser.sees("[id='measure.budget-problem']", "soon");
    browser.sees(".variant li", V3);
    browser.fill("measure.budget", "2 min");
    browser.click("#do-schedule");
    browser.sees("#status", "1 cell on base, v3");
}
