//! Variants with variables of their own.

use crate::support::*;
use patchbench_intake::Selection;
use patchbench_model::Files;
use patchbench_model::workload::Timed;

/// The variant's variables are on line 5.
fn spec(base: &str, variant: &str, workload: &str) -> String {
    format!(
        "{BASE}variables = {{ {base} }}\n[variants.v]\nvariables = {{ {variant} }}\n[[workloads]]\n{workload}"
    )
}

fn scripts() -> Files {
    files(&[("old.sql", "SELECT 1;"), ("new.sql", "SELECT 2;"), ("q.sql", "VACUUM :options t;")])
}

#[test]
fn a_variant_has_its_own_files_command_and_settings() {
    let timed = |workload| {
        let plan = plan_both_ways(&spec("form = 'old'", "form = 'new'", workload), &scripts());
        let own = plan.workloads[0].for_variant(&plan.variants[1]);
        (own.work(&own.cells()[0]).unwrap(), Vec::from_iter(own.files.keys().cloned()).join(" "))
    };
    let (work, names) = timed("statement = '{form}.sql'\nsettings.mode = '{form}'");
    assert_eq!((work.timed, &*names), (Timed::Statement("new.sql".into()), "new.sql old.sql"));
    assert_eq!(work.settings["mode"], "new");
    let (work, names) = timed("command = 'psql -f {form}.sql'");
    assert_eq!(
        (work.timed, &*names),
        (Timed::Command("psql -f new.sql".into()), "new.sql old.sql")
    );
    assert_eq!(
        timed("use = 'multi-insert'\nstatement = '{form}.sql'").1,
        "new.sql old.sql reset.sql setup.sql"
    );
}

#[test]
fn a_variable_that_cannot_work_is_refused_at_its_line() {
    let (named, reading) = ("statement = '{form}.sql'", "statement = 'q.sql'");
    for (base, variant, workload, words) in [
        ("", "form = 'new'", named, "add variables = { form = \"\" }"),
        ("", "options = '(FULL)'", reading, "add variables = { options = \"\" }"),
        ("options = ''", "optons = '(FULL)'", reading, "did you mean `options`?"),
        ("", "rows = 5", "use = 'multi-insert'", "is an axis of the workload multi-insert"),
        ("", "'a b' = 5", reading, "cannot be a name"),
        ("n = 1", "n = 2", "script = 'old.sql'\nclients = '{n}'", "the same `clients`"),
        ("n = 1", "n = 2", "script = 'old.sql'\nrate = '{n}'", "the same `rate`"),
        ("n = 1", "n = 'x'", "script = 'old.sql'\ninit.scale = '{n}'", "a whole number"),
    ] {
        let error = refused(plan(&spec(base, variant, workload), &scripts()), words);
        assert_eq!(error.line, Some(5), "{error}");
    }
    refused(plan(&spec("form = 'old'", "form = 'newer'", named), &scripts()), "`newer.sql`");
}

#[test]
fn a_variable_for_a_workload_that_was_not_chosen_is_dropped() {
    let text = spec("options = ''", "options = '(FULL)'", "statement = 'q.sql'");
    let selection = Selection { workloads: vec!["tpcb".into()], ..Default::default() };
    let plan = plan_with(&text, &scripts(), &selection).unwrap();
    assert!(plan.variants[1].is_control_of(&plan.variants[0]));
}
