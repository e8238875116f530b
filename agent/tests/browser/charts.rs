//! What charts draw, claim and save.

use crate::made_up;
use crate::reading::opened;
use crate::support::eventually;
use serde_json::json;

#[test]
fn a_chart_orders_numbers_and_claims_only_what_it_draws() {
    let result =
        made_up::with_ratios(&["v1"], "rows = [100, 2, 10], clients = 1", 1, &[3.0, 1.0, 2.0]);
    let (server, browser, _) = opened(&result);
    browser.sees(".chart:first-child .xtick", "100");
    assert_eq!(browser.texts(".chart:first-child .xtick"), ["2", "10", "100"]);
    let first =
        |part: &str| browser.evaluate(&format!("document.querySelector('.plot').data[0].{part}"));
    assert_eq!(first("y.map(it => Math.round(it / 100))"), json!([1, 2, 3]));
    browser.sees("figcaption", "too few rounds for intervals");
    assert!(!browser.texts("figcaption").concat().contains("95%"));
    assert_eq!(browser.evaluate("document.querySelectorAll('.plot .yerror').length"), 0);
    browser.open("/thread?of=7");
    assert_eq!(browser.texts(".grid tbody th"), ["2", "10", "100"]);

    let axes = "rows = 1, clients = 1, table = ['logged', 'unlogged']";
    let result = made_up::with_ratios(&["v1"], axes, 12, &[1.0, 2.0]);
    browser.open(&made_up::push(&server, &server.token("other", "user"), &result));
    browser.sees(".chart:first-child .xtick", "unlogged");
    browser.sees("figcaption", "; 95% intervals");
    assert_eq!(browser.evaluate("document.querySelectorAll('.plot .yerror').length"), 2);
    assert_eq!(first("mode"), "markers");
}

#[test]
fn many_variants_each_have_a_style_and_stay_clear_of_a_saved_title() {
    let names =
        Vec::from_iter((1..=15).map(|it| format!("a-variant-with-a-rather-long-name-{it}")));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    let (_server, browser, _) =
        opened(&made_up::with_ratios(&names, "rows = [1, 2], clients = 1", 6, &[1.0, 2.0]));
    browser.evaluate("document.querySelector('.plot').scrollIntoView()");
    browser.sees(".chart:first-child .legendtext", "name-15");
    let styles =
        "document.querySelector('.plot').data.map(it => it.marker.color + it.marker.symbol)";
    assert_eq!(browser.evaluate(&format!("new Set({styles}).size")), 15);

    browser.click("[data-save=svg]");
    let image = json!(String::from_utf8(browser.download(".svg")).unwrap());
    browser.evaluate(&format!("document.body.innerHTML = {image}"));
    let area = |part: &str| format!("document.querySelector('{part}').getBoundingClientRect()");
    let (title, legend, all) = (area(".gtitle"), area(".legend .bg"), area("svg"));
    let is_apart = format!("{all}.top <= {title}.top && {title}.bottom <= {legend}.top");
    assert_eq!(browser.evaluate(&is_apart), true);
    assert_eq!(
        browser.evaluate(&format!("{} <= {all}.bottom", area(".traces:last-of-type") + ".bottom")),
        true
    );
}

#[test]
fn a_chart_whose_script_fails_says_so() {
    let (server, browser, _) = opened(&made_up::result("v1", 7));
    let run = made_up::push(&server, &server.token("other", "user"), &made_up::result("v2", 7));
    browser.devtools("Network.clearBrowserCache", json!({}));
    browser.block(&["*/main.js"]);
    browser.open(&run);
    browser.sees(".undrawn", "has not loaded");

    browser.block(&["*/plotly.js"]);
    browser.open(&run);
    browser.sees(".undrawn", "cannot be drawn");
    browser.block(&[]);
    browser.click(".undrawn button");
    browser.sees(".plot .legendtext", "v2");
    eventually("the notice to go", || browser.texts(".undrawn").is_empty().then_some(()));
}
