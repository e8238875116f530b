//! Finding runs by words, state and thread.

use crate::support::{Agent, Farm, result};
use patchbench_model::{RunId, Status};

on_both_stores!(a_search_finds_what_a_list_shows, pages_of_a_search_miss_nothing);

fn a_search_finds_what_a_list_shows(farm: Farm) {
    let server = farm.serve(&[]);
    let client = server.admin();
    let push = |number, title: &str, thread: &str, patch: &str| {
        let mut result = result(number, 1, Status::Done);
        let plan = result.plan.as_mut().unwrap();
        (plan.thread, plan.variants[1].patches[0].name) = (Some(thread.into()), patch.into());
        result.title = title.into();
        client.push(&result).text();
        result.id
    };
    let link = patchbench_intake::thread("2025.777@example.org").unwrap();
    let mailed = push(0x777, "Schnellere Größen", &link, "v7-resowner.patch");
    let entered = push(2, "Sort 777 rows", "4321", "sorting.diff");
    let wordy = push(3, &format!("{} needle", "é".repeat(200)), "9", "x.patch");
    let aimed = client.schedule("hosts = ['orion']");
    let taken = client.schedule("");
    let attempt = Agent::new(server.admin(), "vega").claim().unwrap();

    let cases: [(&str, &[&RunId]); 17] = [
        ("q=ORION", &[&aimed]),
        ("q=vega", &[&taken]),
        ("q=vega-host+made", &[&taken]),
        ("q=v7-resown", &[&mailed]),
        ("q=r%C3%96%C3%9F", &[&mailed]),
        ("q=example.org", &[&mailed]),
        ("q=777", &[&entered]),
        ("q=4321", &[&entered]),
        ("q=eedl", &[&wordy]),
        (&format!("q={mailed}"), &[&mailed]),
        (&format!("q={}", &mailed.as_str()[..8]), &[&mailed, &wordy, &entered]),
        ("q=sort+resowner", &[]),
        ("q=%00%25", &[]),
        ("thread=4321", &[&entered]),
        ("state=queued&q=xact", &[&aimed]),
        ("ended=false", &[&taken, &aimed]),
        ("ended=true&limit=2", &[&mailed, &wordy]),
    ];
    for (query, expected) in cases {
        assert_eq!(client.find(query).iter().collect::<Vec<_>>(), expected, "{query}");
    }
    attempt.finish(Status::Done);
    assert_eq!(client.find("ended=true&q=vega"), [taken]);
    assert_eq!(client.find("state=running"), []);
}

fn pages_of_a_search_miss_nothing(farm: Farm) {
    let server = farm.serve(&[]);
    let client = server.admin();
    let titles: Vec<_> =
        (0..45).map(|it| format!("two{} three{} own{it}x", it % 2, it % 3)).collect();
    for (number, title) in (0..).zip(&titles) {
        client
            .push(&patchbench_model::RunResult {
                title: title.clone(),
                ..result(number, 0, Status::Done)
            })
            .text();
    }
    // The piece `own` is part of too many words to be looked up.
    for search in ["two0 three1", "own", "own1 hree", "own 4x"] {
        let matching =
            (0..45).rev().filter(|it| search.split(' ').all(|word| titles[*it].contains(word)));
        let expected: Vec<_> = matching.map(|it| result(it as u64, 0, Status::Done).id).collect();
        let (mut found, query) =
            (Vec::<RunId>::new(), format!("limit=3&q={}", search.replace(' ', "+")));
        while let cursor = found.last().map(|id| format!("&cursor={id}")).unwrap_or_default()
            && let page = client.find(&format!("{query}{cursor}"))
            && !page.is_empty()
        {
            found.extend(page);
        }
        assert_eq!(found, expected, "{search}");
    }
}
