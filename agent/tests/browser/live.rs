//! Pages that keep up by themselves, and the buttons that change a run.

use crate::chromium::Browser;
use crate::support::{Ran, Server, eventually, server_program};
use crate::{made_up, sign_in};
use rustix::process::Signal;

#[test]
fn idle_pages_show_news_and_say_when_they_cannot() {
    let server = Server::start();
    let token = server.token("reviewer", "user");
    let push = |name| made_up::push(&server, &token, &made_up::result(name, 7));
    let browser = Browser::start(&server.url, true);
    let is_up_to_date =
        || eventually("the notice to go", || browser.texts("#stale").is_empty().then_some(()));
    browser.open("/");
    push("v1");
    browser.sees("#runs .list", "v1");
    browser.sees("#search", "Filter");

    browser.open("/thread?of=7");
    browser.evaluate("getSelection().selectAllChildren(document.querySelector('#runs a'))");
    push("v1");
    browser.sees(".grid .over a", "Run 2");
    browser.sees("#stale", "once no text is selected");
    assert!(browser.evaluate("getSelection().toString()").as_str().unwrap().starts_with("Run 1"));
    browser.evaluate("getSelection().empty()");
    browser.sees("#runs .list", "Run 2");
    browser.sees(".plot .legendtext", "run 2: v1");
    is_up_to_date();

    server.signal(Signal::STOP);
    browser.sees("#stale", "does not answer");
    server.signal(Signal::CONT);
    push("v3");
    browser.sees(".grid th", "v3");
    is_up_to_date();
}

#[test]
fn a_double_click_does_one_thing_and_deleting_asks_first() {
    let server = Server::start();
    let token = server.token("reviewer", "user");
    let pushed = made_up::push(&server, &token, &made_up::result("v1", 7));
    let rerun = ureq::post(format!("{}/api/v1{pushed}/rerun", server.url));
    rerun.header("authorization", format!("Bearer {token}")).send_empty().unwrap();
    let count = |state: &str| {
        server.get(&format!("/api/v1/runs?state={state}")).matches("\"title\"").count()
    };
    let browser = Browser::start(&server.url, true);
    sign_in(&browser, &token);
    browser.open("/?state=queued");
    browser.click(".list a");
    browser.sees("#status", "No agent can take it now");

    // Each second click comes after the next page has loaded, which is when it did harm.
    let places = ["#cancel", "#rerun"].map(|button| browser.place_of(button));
    for (place, state) in places.into_iter().zip(["cancelled", "queued"]) {
        browser.click_at(place, 1);
        browser.sees("#heading .badge", state);
        browser.click_at(place, 2);
        assert_eq!(["#cancel", "#rerun"].map(|button| browser.place_of(button)), places);
    }
    assert_eq!([count("cancelled"), count("queued")], [1, 1]);
    assert_eq!(browser.texts("#heading button:enabled"), ["Cancel"]);

    browser.open(&pushed);
    browser.click("#delete");
    browser.click("#keep");
    browser.click("#delete");
    browser.sees("h1", "Delete this run?");
    assert_eq!(count("done"), 1);
    browser.click("#confirm");
    browser.sees("h1", "Runs");
    assert_eq!([count("done"), count("cancelled"), count("queued")], [0, 1, 1]);
    browser.was_quiet();
}

#[test]
fn the_printed_commands_make_tokens_that_this_server_takes() {
    let server = Server::start();
    let browser = Browser::start(&server.url, false);
    let mut token = String::new();
    for (at, page) in ["/", "/agents", "/login"].into_iter().enumerate() {
        browser.open(page);
        let line = browser.texts("#token-command").remove(0).replace("NAME", &format!("name{at}"));
        let words = shlex::split(&line).unwrap();
        assert!(line.ends_with(server.data.path().to_str().unwrap()), "{line}");
        token =
            Ran::of(std::process::Command::new(server_program()).args(&words[1..])).exits(0).stdout;
    }
    sign_in(&browser, token.trim());
}
