//! The route that renders a report.

use super::extract::{Reader, RunPath};
use crate::app::App;
use crate::error::{Error, Result};
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use patchbench_report::{Format, MoreOptions, Options, Report};
use serde::Deserialize;
use std::str::FromStr;
use utoipa::IntoParams;

/// An empty value counts as none, as a form sends it.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct ReportQuery {
    /// text, markdown, csv, json or mail.
    format: Option<String>,
    /// matrix, versions or diff.
    style: Option<String>,
    /// The variant that the others are compared with.
    reference: Option<String>,
    metric: Option<String>,
    /// The axes that label rows, with commas between them.
    row_axes: Option<String>,
    /// The axes that label columns, with commas between them.
    column_axes: Option<String>,
    /// true shows each ratio's bounds.
    intervals: Option<String>,
    /// true shows all evidence.
    evidence: Option<String>,
    /// Replaces the run's margin, such as 5%.
    margin: Option<String>,
    /// The run's page, for a mail.
    link: Option<String>,
    /// The Message-ID that a mail answers.
    in_reply_to: Option<String>,
    /// A mail's subject.
    subject: Option<String>,
    /// true attaches the result and the long scripts to a mail.
    attachments: Option<String>,
    /// true gives each cell a row, with the worst first.
    worst_first: Option<String>,
    /// true shows only the cells that changed or failed.
    changed_only: Option<String>,
    /// true adds each table's geometric mean.
    mean: Option<String>,
}

impl ReportQuery {
    pub fn more_options(&self) -> Result<MoreOptions> {
        let mut more = MoreOptions::default();
        more.subject = given(self.subject.clone());
        let is_mail = parsed("format", self.format.clone())? == Some(Format::Mail);
        more.attach = switch("attachments", self.attachments.clone())? && is_mail;
        more.worst_first = switch("worst_first", self.worst_first.clone())?;
        more.changed_only = switch("changed_only", self.changed_only.clone())?;
        more.mean = switch("mean", self.mean.clone())?;
        Ok(more)
    }

    pub fn parse(self) -> Result<(Format, Options)> {
        let options = Options {
            style: parsed("style", self.style)?,
            reference: given(self.reference),
            metric: given(self.metric),
            rows: names(self.row_axes),
            columns: names(self.column_axes),
            intervals: switch("intervals", self.intervals)?,
            evidence: switch("evidence", self.evidence)?,
            margin: parsed("margin", self.margin)?,
            link: given(self.link),
            in_reply_to: given(self.in_reply_to),
        };
        Ok((parsed("format", self.format)?.unwrap_or_default(), options))
    }
}

fn given(value: Option<String>) -> Option<String> {
    value.filter(|text| !text.is_empty())
}

fn parsed<T: FromStr<Err = String>>(name: &str, value: Option<String>) -> Result<Option<T>> {
    let parsed = given(value).map(|text| text.parse()).transpose();
    parsed.map_err(|problem| Error::Invalid(format!("{name}: {problem}")))
}

fn names(value: Option<String>) -> Vec<String> {
    given(value).iter().flat_map(|list| list.split(',')).map(|name| name.trim().into()).collect()
}

/// On by its name alone, like a flag.
fn switch(name: &str, value: Option<String>) -> Result<bool> {
    match value.as_deref() {
        None | Some("false" | "0" | "off") => Ok(false),
        Some("" | "true" | "1" | "on") => Ok(true),
        Some(other) => Err(Error::Invalid(format!("{name}: `{other}` is not true or false"))),
    }
}

/// Renders the same bytes as `agent report`.
#[utoipa::path(get, path = "/api/v1/runs/{id}/report", params(RunPath, ReportQuery),
    responses((status = OK, body = String)))]
pub async fn report(
    _: Reader,
    State(app): State<App>,
    run: RunPath,
    Query(query): Query<ReportQuery>,
) -> Result<impl IntoResponse> {
    let more = query.more_options()?;
    let (format, options) = query.parse()?;
    let render = move |result| Ok(Report::with(&result, &options, &more)?.render(format));
    Ok(([(header::CONTENT_TYPE, format.content_type())], app.with_result(&run.id, render).await?))
}
