//! The schedule form, sent back as a browser would send it.

mod files;
mod refusals;
mod reviews;

use patchbench_intake::{plan, spec};
use patchbench_model::{Files, Plan, builtin};
use patchbench_web::Visit;
use patchbench_web::schedule::{Check, Form, Part, Wish};
use scraper::{Html, Selector};

const ANYTHING: Check = |_| Ok(());

fn diff(line: &str) -> String {
    format!("--- a/x.c\n+++ b/x.c\n@@ -1 +1 @@\n-old\n+{line}\n")
}

fn page(form: &Form) -> Html {
    let now = jiff::Timestamp::UNIX_EPOCH;
    let visit = Visit { user: None, origin: String::new(), path: "/new".into(), now };
    Html::parse_document(&form.render(&visit, &[]))
}

fn texts(form: &Form, selector: &str) -> Vec<String> {
    page(form).select(&Selector::parse(selector).unwrap()).map(|it| it.text().collect()).collect()
}

fn send(form: &Form, typed: &[(&str, &str)], uploads: &[(&str, &str)]) -> (Form, Wish) {
    send_parts(form, typed, uploads.iter().map(|(name, text)| file("upload", name, text)).collect())
}

fn file(field: &str, name: &str, bytes: impl AsRef<[u8]>) -> Part {
    Part { name: field.into(), file_name: Some(name.into()), bytes: bytes.as_ref().into() }
}

fn typing(form: &Form, typed: &[(&str, &str)]) -> Form {
    send(form, typed, &[]).0
}

fn dropping(form: &Form, uploads: &[(&str, &str)]) -> Form {
    send(form, &[], uploads).0
}

fn problems(form: &Form) -> Vec<String> {
    texts(form, ".problem:not(:empty)")
}

/// The plan that pressing this button queues.
#[track_caller]
fn queued(form: &Form, button: &str) -> Plan {
    let (form, wish) = send(form, &[("do", button)], &[]);
    assert_eq!(wish, Wish::Schedule, "{:?}", problems(&form));
    form.submission().unwrap().plan
}

fn send_parts(form: &Form, typed: &[(&str, &str)], files: Vec<Part>) -> (Form, Wish) {
    let page = page(form);
    let controls = Selector::parse("#schedule :is(input, textarea, select)").unwrap();
    let chosen = Selector::parse("[selected]").unwrap();
    let shown = page.select(&controls).filter_map(|control| {
        let value = match (control.value().name(), control.attr("type")) {
            ("textarea", _) => control.text().collect::<String>().replace('\n', "\r\n"),
            ("select", _) => control.select(&chosen).next()?.attr("value")?.into(),
            (_, Some("checkbox")) => control.attr("checked").and(control.attr("value"))?.into(),
            _ => control.attr("value")?.into(),
        };
        Some((control.attr("name")?, value))
    });
    let fields = shown
        .filter(|(name, _)| typed.iter().all(|(changed, _)| changed != name))
        .chain(typed.iter().map(|(name, text)| (*name, text.to_string())))
        .map(|(name, text)| Part { name: name.into(), file_name: None, bytes: text.into() });
    Form::submitted(fields.chain(files).collect(), ANYTHING).unwrap()
}

fn plan_of(toml: &str, files: &Files) -> Plan {
    plan(&spec::parse("bench.toml", toml.as_bytes()).unwrap(), files, &Default::default()).unwrap()
}

fn field_of(workload: &str) -> String {
    format!("workloads.{}", builtin::usable_names().iter().position(|it| *it == workload).unwrap())
}

const SPEC: &str = r#"
title = "Everything"
thread = 4321
[base]
git = "https://example.org/postgres.git"
ref = "REL_18_STABLE"
settings = { shared_buffers = "1GB", jit = false }
env = { A = "b" }
[variants.second]
patches = ["fix/b.patch"]
configure = ["--with-icu"]
[variants.first]
settings = { work_mem = 64 }
[[workloads]]
use = "resowner-micro"
axes = { keep = [0] }
[[workloads]]
name = "timed"
statement = "q.sql"
axes = { word = ["a, b", "c"] }
[measure]
rounds = 7
seed = 9
control = true
[queue]
hosts = ["one", "two"]
priority = 3
"#;

#[test]
fn a_spec_passes_through_the_form_unchanged_even_where_no_field_shows_it() {
    let (patch, query) = (diff("b"), "SELECT ':word';\n");
    let files =
        Files::from([("fix/b.patch".into(), (&*patch).into()), ("q.sql".into(), query.into())]);
    let (form, _) = send(&Form::blank(ANYTHING), &[("toml", SPEC), ("do", "load toml")], &[]);
    assert!(texts(&form, ".variant li")[0].contains("drop this file"));
    let (form, _) = send(&form, &[], &[("b.patch", &patch), ("q.sql", query)]);
    let (form, wish) = send(&form, &[("do", "schedule")], &[]);
    assert_eq!(wish, Wish::Schedule, "{:?}", texts(&form, ".problem:not(:empty)"));
    let parsed = |toml: &str| spec::parse("bench.toml", toml.as_bytes()).unwrap();
    assert_eq!(parsed(&form.toml()), parsed(SPEC));

    let original = plan_of(SPEC, &files);
    let (again, _) = send(&Form::again(&original, SPEC, ANYTHING), &[], &[]);
    assert_eq!(plan_of(&again.toml(), again.files()), original);
    assert_eq!(parsed(&again.toml()).queue, parsed(SPEC).queue);
}

#[test]
fn drops_join_their_version_and_another_take_becomes_a_variant_of_its_own() {
    let drop = |form: &Form, name: &str, line: &str| send(form, &[], &[(name, &diff(line))]).0;
    let form = drop(&Form::blank(ANYTHING), "v2-0002-b.patch", "b");
    let form = drop(&form, "v2-0001-a.patch", "a");
    let form = drop(&form, "v2-0001-a.patch", "a");
    let form = drop(&drop(&form, "fix.patch", "c"), "fix.patch", "d");
    let (form, _) = send(&form, &[(&field_of("tpcb"), "true")], &[]);
    let sorted = |form: &Form| {
        let variants = plan_of(&form.toml(), form.files()).variants.into_iter().skip(1);
        let names =
            |it: Vec<patchbench_model::Patch>| it.into_iter().map(|it| it.name).collect::<Vec<_>>();
        variants
            .map(|it| format!("{}: {}", it.name, names(it.patches).join(" ")))
            .collect::<Vec<_>>()
    };
    let all = ["v2: v2-0001-a.patch v2-0002-b.patch", "patched: fix.patch", "patched-2: fix.patch"];
    assert_eq!(sorted(&form), all);
    let (form, _) = send(&form, &[("do", "remove 1")], &[]);
    assert_eq!(sorted(&form), [all[0], all[2]]);
    assert_eq!(form.files().len(), 3);
}

#[test]
fn each_error_stands_beside_its_field_and_nothing_is_lost() {
    let copy = field_of("copy");
    let uploads = [("v1-a.patch", &*diff("a")), ("notes.txt", "no diff here")];
    let (sound, _) = send(&Form::blank(ANYTHING), &[(&copy, "true")], &uploads);
    assert_eq!(texts(&sound, ".drop + .problem"), ["notes.txt: there is no patch in this file"]);
    assert_eq!(texts(&sound, "#cells"), ["15"]);
    for (field, typed, place) in [
        ("measure.precision", "fine", None),
        ("measure.rounds", "-3", None),
        ("measure.margin", "200%", None),
        ("base.release", "", Some("base")),
        ("base.settings", "port = 1", None),
        ("variants.0.name", "", None),
        ("variants.0.settings", "work_mem", None),
        (&format!("{copy}.axes.rows"), "1,000", None),
        ("pasted.setup", "SELECT 1;", Some("pasted.script")),
        (&copy, "", Some("workloads")),
    ] {
        let (form, wish) = send(&sound, &[(field, typed), ("do", "schedule")], &[]);
        let beside = format!("[id='{}-problem']:not(:empty)", place.unwrap_or(field));
        let all = texts(&form, ".problem:not(:empty)");
        assert_eq!((wish, texts(&form, &beside).len()), (Wish::Preview, 1), "{field}: {all:?}");
        let (unchanged, _) = send(&form, &[("do", "schedule")], &[]);
        assert_eq!(texts(&unchanged, ".problem:not(:empty)"), all);
        assert_eq!(unchanged.files()["patches/v1-a.patch"], sound.files()["patches/v1-a.patch"]);
    }
}

#[test]
fn a_pasted_script_becomes_a_workload_and_comes_back_for_editing() {
    let typed = [
        ("pasted.script", "SELECT :n;\r\n"),
        ("pasted.axes", "n = 1, 2k\r\nclients = 1 4"),
        ("measure.control", "true"),
    ];
    let (form, _) = send(&Form::blank(ANYTHING), &typed, &[]);
    assert_eq!(texts(&form, "#cells"), ["4"]);
    let again = Form::again(&plan_of(&form.toml(), form.files()), "", ANYTHING);
    assert_eq!(texts(&again, "[name='pasted.script']"), ["SELECT :n;\n"]);
    assert_eq!(texts(&again, "[name='pasted.axes']"), ["n = 1, 2000\nclients = 1, 4\n"]);
}

#[test]
fn every_built_in_can_be_ticked() {
    let fields = Vec::from_iter(builtin::names().into_iter().map(field_of));
    let ticked = Vec::from_iter(fields.iter().map(|field| (field.as_str(), "true")));
    let (form, _) = send(&Form::blank(ANYTHING), &ticked, &[("fix.patch", &diff("a"))]);
    let (form, wish) = send(&form, &[("do", "schedule")], &[]);
    assert_eq!(wish, Wish::Schedule, "{:?}", texts(&form, ".problem:not(:empty)"));
    let cells = builtin::all().iter().map(|it| it.cells().len()).sum::<usize>();
    assert_eq!(plan_of(&form.toml(), form.files()).cell_count(), cells);
}

#[test]
fn commands_nodes_patterns_and_variables_pass_through_the_form() {
    let toml = r#"
        base = { release = "18", variables = { options = "" } }
        variants.own = { variables = { options = "(FAST)" } }
        [[workloads]]
        use = "vacuum"
        statement = "queries/*.sql"
        setup = "schema.sql"
        [[workloads]]
        use = "dump"
        command = "psql -f q1.sql\necho took 5"
        metrics = { took = "lower" }
        patterns = { took = 'took (\d+)' }
        nodes = { copy = { role = "subscriber", setup = "schema.sql" } }
        wait_for = "copy"
    "#;
    let (form, _) = send(&Form::blank(ANYTHING), &[("toml", toml), ("do", "load toml")], &[]);
    let uploads = ["q1.sql", "q2.sql", "schema.sql"].map(|name| (name, "VACUUM :options;"));
    let (form, _) = send(&form, &[], &uploads);
    let (form, wish) = send(&form, &[("do", "schedule")], &[]);
    assert_eq!(wish, Wish::Schedule, "{:?}", texts(&form, ".problem:not(:empty)"));
    let planned = plan_of(&form.toml(), form.files());
    assert_eq!(planned, plan_of(toml, form.files()));
    assert_eq!(planned.workloads[0].spec.axes["query"].len(), 2);
    let (again, _) = send(&Form::again(&planned, toml, ANYTHING), &[], &[]);
    assert_eq!(plan_of(&again.toml(), again.files()), planned);
}
