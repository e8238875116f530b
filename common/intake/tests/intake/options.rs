//! Variables, axes from the command line, and a cell's further options.

use crate::support::*;
use patchbench_intake::{Selection, spec, unplan};
use patchbench_model::options::{CacheState, Restore};
use patchbench_model::{Files, Value};

#[test]
fn options_take_each_cells_values() {
    let keys = "use = 'tpcb'\ndatabase = 'shop{parts}'\nrestore = 'Trial'\ncache = '{cache}'
        init_options = { partitions = '{parts}', partition_method = 'hash', foreign_keys = true }
        axes = { parts = [0, 4], cache = 'cold-buffers', clients = 1 }";
    let planned = plan(&with_workload(keys), &Files::new()).unwrap();
    let (spec, files) = unplan(&planned);
    assert_eq!(plan(&spec::to_toml(&spec), &files).unwrap(), planned);
    let workload = &planned.workloads[0];
    let options = Vec::from_iter(workload.cells().iter().map(|it| workload.options(it).unwrap()));
    assert_eq!(options[0].init_flags, ["--foreign-keys"]);
    let flags = ["--partitions=4", "--partition-method=hash", "--foreign-keys"];
    assert_eq!(options[1].init_flags, flags);
    assert_eq!(
        (options[1].database.as_deref(), options[1].restore, options[1].cache),
        (Some("shop4"), Restore::Trial, CacheState::ColdBuffers)
    );
}

#[test]
fn a_wrong_option_is_refused_at_its_line() {
    for (keys, words) in [
        ("cache = 'hot'", "warm, cold-buffers, cold"),
        ("restore = 'never'", "auto, trial, execution"),
        ("database = '{db}'", "unknown axis `db`"),
        ("init_options.fillfactor = 5", "from 10 to 100"),
        ("init_options.partition_method = 'hash'", "needs `partitions`"),
        ("init = { scale = 1, partitions = 2 }", "in the workload's `init_options`"),
        ("variables.scale = 2", "--axis scale=2"),
    ] {
        let text = with_workload(&format!("{keys}\nuse = 'tpcb'"));
        assert_eq!(refused(plan(&text, &Files::new()), words).line, Some(5), "{keys}");
    }
}

#[test]
fn a_workloads_variables_override_the_bases() {
    let text = format!(
        "{BASE}variables = {{ a = 1.50, b = 2 }}\n[variants.same]
         [[workloads]]\nscript = 'q{{b}}.sql'\nvariables.b = '5m'"
    );
    let workload = plan(&text, &files(&[("q5m.sql", "SELECT :a;")])).unwrap().workloads.remove(0);
    let variables = workload.work(&workload.cells()[0]).unwrap().variables;
    assert_eq!(Vec::from_iter(variables.values()), ["1.50", "5m"]);
}

#[test]
fn the_command_line_adds_an_axis_that_a_script_reads() {
    let cells = |script: &str, axis| {
        let selection = Selection { axes: vec![spec::axis(axis).unwrap()], ..Default::default() };
        plan_with(&with_workload("script = 'q.sql'"), &files(&[("q.sql", script)]), &selection)
            .map(|plan| plan.cell_count())
    };
    assert_eq!(cells("SELECT :width;", "width=1,2"), Ok(2));
    assert_eq!(cells("\\set width :width + 1\nSELECT :width;", "width=1,2"), Ok(2));
    refused(cells("SELECT :width;", "widht=1"), "did you mean `width`?");
    refused(cells("SELECT 1::text;", "text=1"), "unknown axis");
    refused(cells("\\set width 5\nSELECT :width;", "width=1,2"), "q.sql sets :width itself");
}

#[test]
fn a_small_m_is_announced_and_can_be_kept_as_text() {
    let text = with_workload("script = 'q.sql'\naxes.wait = ['5m', 'text:6m', '7M']");
    let note = "`5m` in the axis `wait` was read as 5000000; write `text:5m` to keep it as text";
    assert_eq!(spec::notes("x", text.as_bytes()), [format!("x:6: {note}")]);
    assert_eq!(spec::axis_note("wait=1k,5m").as_deref(), Some(note));
    assert_eq!(spec::axis_note("wait=text:5m,5M,medium"), None);
    let parsed = spec::parse("x", text.as_bytes()).unwrap();
    let values = [Value::Int(5_000_000), Value::Text("6m".into()), Value::Int(7_000_000)];
    assert_eq!(parsed.workloads[0].axes["wait"].0, values);
    assert_eq!(spec::axis("wait=5m,text:6m,7M").unwrap().1, values);
    assert_eq!(spec::parse("x", spec::to_toml(&parsed).as_bytes()), Ok(parsed));
}
