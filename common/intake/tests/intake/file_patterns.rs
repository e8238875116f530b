//! Names of files with `*` and `?`.

use crate::support::*;
use patchbench_intake::{Selection, spec};
use patchbench_model::{Files, Workload};

fn folder() -> Files {
    let names = [
        "tpch/10.sql",
        "tpch/2.sql",
        "tpch/1.sql",
        "tpch/q07b.sql",
        "tpch/setup.sql",
        "tpch/.1.sql",
        "tpch/1.sql~",
        "tpch/old/3.sql",
        "a.sql",
        "b.sql",
    ];
    files(&names.map(|name| (name, format!("SELECT '{name}';"))))
}

fn workload(keys: &str) -> Workload {
    plan_both_ways(&with_workload(keys), &folder()).workloads.remove(0)
}

fn queries(workload: &Workload) -> Vec<String> {
    workload.cells().iter().map(|cell| cell["query"].to_string()).collect()
}

#[test]
fn a_pattern_becomes_the_axis_query() {
    let all = workload("statement = './tpch/*.sql'\nsetup = 'tpch/setup.sql'");
    assert_eq!((&*all.name, queries(&all).join(" ")), ("tpch", "1 2 10 q07b".into()));
    let work = all.work(&all.cells()[2]).unwrap();
    assert_eq!(all.files[work.timed.weighted()[0].0].text(), "SELECT 'tpch/10.sql';\n");
    assert_eq!(queries(&workload("script = 'tpch\\?.sql'")), ["1", "2"]);
    assert_eq!(queries(&workload("script = '*.sql'")), ["a", "b"]);
    assert_eq!(queries(&workload("script = 'tpch/1*'")), ["1.sql", "1.sql~", "10.sql"]);
}

#[test]
fn queries_are_chosen_like_any_axis_values() {
    let keys = "statement = 'tpch/?.sql'";
    assert_eq!(queries(&workload(&format!("{keys}\nexclude = {{ query = 1 }}"))), ["2"]);
    assert_eq!(queries(&workload(&format!("{keys}\naxes.query = 2"))), ["2"]);
    let selection = Selection { axes: vec![spec::axis("query=2").unwrap()], ..Default::default() };
    let chosen =
        plan_with(&with_workload(keys), &folder(), &selection).unwrap().workloads.remove(0);
    assert_eq!(Vec::from_iter(chosen.files.keys()), ["tpch/2.sql"]);
}

#[test]
fn a_list_takes_every_match() {
    let workload = workload("statement = 'a.sql'\nsetup = ['tpch/??.sql', 'tpch/?.sql']");
    assert_eq!(workload.spec.setup.0, ["tpch/10.sql", "tpch/1.sql", "tpch/2.sql"]);
}

#[test]
fn a_pattern_that_cannot_work_is_refused_at_its_line() {
    for (pattern, words) in [
        ("tpch/*.txt", "no file matches"),
        ("*/1.sql", "one folder"),
        ("a.sql/*.sql", "is not a folder"),
    ] {
        let text = with_workload(&format!("statement = '{pattern}'"));
        assert_eq!(refused(plan(&text, &folder()), words).line, Some(5));
    }
}
