//! Reads a report's view from a page's address. A mistake in one option costs only that option.

use crate::api::ReportQuery;
use crate::error::{Error, Result};
use patchbench_model::RunResult;
use patchbench_report::{self as report, MoreOptions, Options, Report};
use patchbench_web::links::View;
use std::collections::BTreeMap;

pub struct AskedView {
    pairs: BTreeMap<String, String>,
    problems: Vec<String>,
}

fn parse(pairs: serde_json::Value) -> Result<(Options, MoreOptions)> {
    let query: ReportQuery = serde_json::from_value(pairs).map_err(|_| Error::Internal)?;
    let more = query.more_options()?;
    Ok((query.parse()?.1, more))
}

impl AskedView {
    pub fn new(mut pairs: BTreeMap<String, String>) -> Self {
        let mut problems = Vec::new();
        pairs.retain(|key, value| {
            let problem = match View::keys().any(|known| known == key) {
                true => parse(serde_json::json!({ key: value })).err().map(|it| it.to_string()),
                false => Some(format!("`{key}` is no option of this page")),
            };
            let is_good = problem.is_none();
            problems.extend(problem);
            is_good
        });
        Self { pairs, problems }
    }

    /// Makes a report, and again without each option that does not fit the result. `adjust` turns
    /// the reader's options into the report's.
    pub fn report(
        &mut self,
        result: &RunResult,
        adjust: impl Fn(&mut Options, &mut MoreOptions),
    ) -> Result<Report> {
        loop {
            let (mut options, mut more) = self.options()?;
            adjust(&mut options, &mut more);
            match Report::with(result, &options, &more) {
                Ok(report) => return Ok(report),
                Err(error) => match self.key_behind(&error).and_then(|it| self.pairs.remove(it)) {
                    Some(_) => self.problems.push(error.to_string()),
                    None => return Err(error.into()),
                },
            }
        }
    }

    fn key_behind(&self, error: &report::Error) -> Option<&'static str> {
        use report::Error::{AxisTwice, Margin, Unknown};
        let names = |key: &&str, axis: &str| {
            let mut axes = self.pairs.get(*key).into_iter().flat_map(|list| list.split(','));
            axes.any(|it| it.trim().to_lowercase() == axis.to_lowercase())
        };
        match error {
            Unknown { what: "variant", .. } => Some("reference"),
            Unknown { what: "metric", .. } => Some("metric"),
            Unknown { name: axis, .. } | AxisTwice(axis) => {
                ["column_axes", "row_axes"].into_iter().find(|key| names(key, axis))
            }
            Margin(_) => Some("margin"),
            _ => None,
        }
    }

    pub fn options(&self) -> Result<(Options, MoreOptions)> {
        parse(serde_json::json!(self.pairs))
    }

    pub fn problem(&self) -> Option<String> {
        let left_out = self.problems.join(". And ");
        (!left_out.is_empty())
            .then(|| format!("a part of the address was left out, and the rest holds: {left_out}"))
    }
}
