//! What a run's and a cell's page say, and how they keep to the view in their address.

use crate::chromium::Browser;
use crate::support::Server;
use crate::{made_up, mail_body};
use patchbench_model::{Finding, FindingKind, RunResult};

/// With the path of the result's page, which is open.
pub fn opened(result: &RunResult) -> (Server, Browser, String) {
    let server = Server::start();
    let run = made_up::push(&server, &server.token("reviewer", "user"), result);
    let browser = Browser::start(&server.url, true);
    browser.open(&run);
    (server, browser, run)
}

#[test]
fn a_run_leads_with_its_extremes_and_its_diff_and_a_cell_explains_its_figures() {
    let ratios = [0.8, 3.0, 1.0, 0.5, 1.2, 1.5, 2.0];
    let mut result =
        made_up::with_ratios(&["v1"], "rows = [1, 2, 3, 4, 5, 6, 7], clients = 1", 12, &ratios);
    made_up::add_reach(&mut result);
    let detail = "the client used 97% of a core".into();
    let kind = FindingKind::ClientSaturated;
    result.findings.push(Finding { kind, cell: Some(1), variant: Some(1), detail });
    let (server, browser, run) = opened(&result);
    let names = |cells: &[usize]| {
        Vec::from_iter(cells.iter().map(|it| result.design.cells[*it].to_string()))
    };
    assert_eq!(browser.texts("#worst a"), names(&[3, 0]));
    assert_eq!(browser.texts("#best a"), names(&[1, 6, 5]));
    browser.sees("#best h2", "3 of the 4");
    browser.sees("#worst td", "-50%▼");

    let marked = |mark: &str| browser.texts(&format!(".diff tr:has({mark})"));
    assert_eq!(marked("[title='ran in 2 cells']"), ["11●+\talways();"]);
    assert_eq!(marked("[title='ran in 1 cell']"), ["12●+\tif (a<b) often();"]);
    assert_eq!(marked(".not-run"), ["13○+\tnever();"]);
    for words in ["some of the 2 cells that were counted", "1 counted line", "1 changed file"] {
        browser.sees(".diff p", words);
    }

    browser.click("#copy-report-text");
    browser.sees("#announcement", "Copied");
    let (copied, advice) =
        (browser.clipboard(), browser.texts("#verdict .notice .muted").remove(0));
    assert_eq!(copied, mail_body(&server, &run, ""));
    assert!(copied.contains(&run) && !copied.contains(&advice[..20]), "{advice}\n{copied}");

    browser.click("#best a");
    browser.sees("#notices", "97% of a core");
    browser.sees("#metrics table:has(td.faster)", "p99 in ms, lower is bettermsin % of base");
    browser.click(".diff summary");
    assert_eq!(marked(".ran"), ["11●+\talways();"]);
    browser.click("[rel=next]");
    browser.sees("h1", "rows=3");
    assert!(!browser.texts("#notices")[0].contains("97%"));
    browser.was_quiet();
}

#[test]
fn a_mistake_in_the_address_costs_one_option_and_back_restores_the_menus() {
    let (_server, browser, run) = opened(&made_up::result("v2", 7));
    let chosen = || {
        browser.evaluate(
            "[...document.querySelectorAll('#controls select')].map(it => it.value).join()",
        )
    };
    for (mistake, words, menus) in [
        ("fbclid=1", "fbclid is no option", "diff,,,,v2"),
        ("row_axes=rows&column_axes=rows", "named twice", "diff,,rows,,v2"),
        ("metric=p1&margin=wide", "no metric p1", "diff,,,,v2"),
    ] {
        browser.open(&format!("{run}?style=diff&{mistake}&reference=v2"));
        browser.sees("#view-problem", words);
        browser.sees("#tables td.slower", "-50%");
        assert_eq!(chosen(), menus);
    }
    browser.open(&format!("{run}/cells/0?fbclid=1&reference=v2"));
    browser.sees("#metrics", "in % of v2");
    browser.sees("#view-problem", "fbclid");

    browser.open(&run);
    browser.click("#view-style [value=diff]");
    browser.click("[name=worst_first]");
    browser.click("#show");
    browser.sees("#tables td.faster", "+100%");
    browser.sees("#tables tbody:first-of-type tr:first-child", "failed");
    browser.go_back();
    browser.sees("#tables td.faster", "200%");
    browser.sees("#controls label:has(#view-style [value='']:checked)", "automatic");
    assert_eq!(browser.texts("#controls label:has(input:checked)"), [""; 0]);
}

#[test]
fn on_a_phone_no_figure_is_partly_covered_and_no_name_is_cut() {
    let names = ["a", "b", "c"]
        .map(|it| format!("v12-0001-avoid-the-lock-on-the-partition-of-the-buffer-table-{it}"));
    let result = made_up::with_ratios(
        &names.each_ref().map(|it| &**it),
        "rows = [1, 2], clients = 1",
        12,
        &[1.15; 2],
    );
    let (_server, browser, _) = opened(&result);
    browser.become_a_phone();
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
    let cut =
        "[...document.querySelectorAll('.grid th')].some(it => it.scrollWidth > it.clientWidth)";
    assert_eq!(browser.evaluate(cut), false);
    names.iter().for_each(|name| browser.sees(".plot .legendtext", name));

    let figures = browser.evaluate(
        "(() => {
            const box = document.querySelector('#tables .scroll');
            const [label, ...cells] = box.querySelector('tbody tr').cells;
            const isReadable = cell => getComputedStyle(cell.firstChild).color !== 'rgba(0, 0, 0, 0)';
            const [whole, cut] = [new Set(), new Set()];
            for (let left = 0; left < box.scrollWidth; left += 7) {
                box.scrollLeft = left;
                box.dispatchEvent(new Event('scroll'));
                const [from, to] = [label, box].map(it => it.getBoundingClientRect().right);
                for (const cell of cells.filter(isReadable)) {
                    const text = new Range();
                    text.selectNodeContents(cell.firstChild.firstChild);
                    const area = text.getBoundingClientRect();
                    (from <= area.left && area.right <= to ? whole : cut).add(cell);
                }
            }
            const isFixed = label.getBoundingClientRect().left >= box.getBoundingClientRect().left;
            return {scrolled: box.scrollLeft > 0 && isFixed, whole: whole.size, cut: cut.size};
        })()",
    );
    assert_eq!(figures, serde_json::json!({"scrolled": true, "whole": 7, "cut": 0}));
}
