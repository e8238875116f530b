//! Everything, for programs.

use crate::evidence::self_shares;
use crate::report::Report;
use patchbench_model::{Check, Evidence, RunResult, Status};
use serde_json::{Value, json};

/// The version of this format.
const FORMAT: u32 = 1;
const TOP_SYMBOLS: usize = 30;

/// The parts of a result that only JSON carries whole.
#[derive(Clone, Debug)]
pub(crate) struct Observations {
    status: &'static str,
    evidence: Vec<Value>,
    checks: Vec<Value>,
}

impl Observations {
    pub fn new(result: &RunResult) -> Self {
        let design = &result.design;
        let evidence = |it: &Evidence| {
            let symbols = self_shares(&it.profile).into_iter().take(TOP_SYMBOLS);
            json!({
                "workload": design.cells[it.cell].workload,
                "axes": design.cells[it.cell].axes,
                "variant": design.variants[it.variant],
                "transactions": it.transactions,
                "cpu_us_per_transaction": it.cpu_us_per_transaction,
                "wal_bytes_per_transaction": it.wal_bytes_per_transaction,
                "read_bytes_per_transaction": it.read_bytes_per_transaction,
                "written_bytes_per_transaction": it.written_bytes_per_transaction,
                "peak_memory_bytes": it.peak_memory_bytes,
                "waits": it.waits,
                "plans": it.plans,
                "log_counts": it.log_counts,
                "symbols": symbols.map(|(symbol, share)| json!({"symbol": symbol, "share": share})).collect::<Value>(),
            })
        };
        let check = |it: &Check| {
            json!({
                "variant": design.variants[it.variant],
                "assertions": it.assertions,
                "passed": it.passed,
                "tests": it.tests,
                "failed_tests": it.failed_tests,
                "log_counts": it.log_counts,
            })
        };
        Self {
            status: match result.status {
                Status::Unfinished => "unfinished",
                Status::Done => "done",
                Status::Interrupted => "interrupted",
                Status::Failed(_) => "failed",
            },
            evidence: result.evidence.iter().map(evidence).collect(),
            checks: result.checks.iter().map(check).collect(),
        }
    }
}

pub(crate) fn render(report: &Report) -> String {
    /// Borrows the tables, which as a tree of values would take many times their size.
    #[derive(serde::Serialize)]
    struct Document<'a> {
        #[serde(flatten)]
        head: Value,
        tables: &'a [crate::Table],
        steps: &'a [crate::Step],
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        reach: &'a [crate::VariantReach],
        #[serde(skip_serializing_if = "Option::is_none")]
        hunt: Option<&'a crate::Hunt>,
        #[serde(flatten)]
        tail: Value,
    }
    let head = json!({
        "patchbench_report": FORMAT,
        "title": report.title,
        "status": report.observations.status,
        "summary": report.summary,
        "reference": report.reference,
        "margin": report.margin.fraction(),
        "noise_floor": report.noise_floor,
    });
    let tail = json!({
        "warnings": report.warnings,
        "failures": report.failures,
        "evidence": report.observations.evidence,
        "checks": report.observations.checks,
        "footer": report.footer,
        "command": report.command,
    });
    let document = Document {
        head,
        tables: &report.tables,
        steps: &report.steps,
        reach: &report.reach,
        hunt: report.hunt.as_ref(),
        tail,
    };
    serde_json::to_string_pretty(&document).expect("a report has only string keys") + "\n"
}
