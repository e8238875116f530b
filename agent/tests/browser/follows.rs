//! Starting and ending follows and bisections, and a follow's chart.

use crate::chromium::Browser;
use crate::sign_in;
use crate::support::{Ran, Server, repository};

#[test]
fn a_follow_and_a_bisection_are_started_and_ended_on_their_page() {
    let server = Server::start();
    let export = repository().join("server/tests/fixtures/format-2/follows.jsonl");
    Ran::of(&mut server.command(&["import", export.to_str().unwrap()])).exits(0);
    let browser = Browser::start(&server.url, true);
    sign_in(&browser, &server.token("hacker", "user"));

    browser.open("/follows");
    browser.click("#follows a[href^='/follows/']");
    browser.sees(".plot .legendtext", "select-only");
    browser.sees(".plot .xtick", "0000800008");

    browser.open("/follows");
    browser.click("#follow-workload [value=tpcb]");
    browser.click("#follow button");
    browser.sees("h1", "master on tpcb");
    browser.sees(".notice", "No agent is connected");
    browser.click("[action$='/end'] button");
    browser.sees(".byline .badge", "ended");

    browser.open("/follows");
    browser.fill("good", "REL_18_0");
    browser.fill("setup", "CREATE TABLE t ();");
    browser.click("#bisect button");
    browser.sees("#bisect .notice", "belongs to your own SQL");
    assert_eq!(browser.texts("#bisect-setup"), ["CREATE TABLE t ();"]);
    browser.fill("script", "TABLE t;");
    browser.click("#bisect button");
    browser.sees("h1", "Bisection of REL_18_0..master");
    browser.click("[action$='/end'] button");
    browser.sees(".notice", "ended by hacker");
}
