//! What a reader may choose about a report.

use patchbench_model::{MessageId, Percent, keywords};
use std::collections::HashSet;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// By default each table takes the style that suits its data.
    pub style: Option<Style>,
    /// The variant that the others are compared with; by default the base.
    pub reference: Option<String>,
    /// By default each workload's primary metrics.
    pub metric: Option<String>,
    /// The axes that label rows, outermost first.
    pub rows: Vec<String>,
    /// The axes that label columns, outermost first.
    pub columns: Vec<String>,
    /// Shows each ratio's bounds in text, Markdown and mail, and not only the unclear ones'.
    pub intervals: bool,
    /// Shows all evidence in text, Markdown and mail.
    pub evidence: bool,
    /// Replaces the run's margin.
    pub margin: Option<Percent>,
    /// The run's page, for a mail.
    pub link: Option<String>,
    /// The Message-ID that a mail answers.
    pub in_reply_to: Option<String>,
}

/// Further choices. They are apart because programs list every field of [`Options`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MoreOptions {
    /// A mail's subject; by default it follows from the title.
    pub subject: Option<String>,
    /// Gives a mail the result and the long scripts as attachments. This copies the result, so
    /// leave it unset for other formats.
    pub attach: bool,
    /// Gives each cell a row, and sorts the rows by their worst variant.
    pub worst_first: bool,
    /// Gives each cell a row, and shows only those with a clear change or a failure.
    pub changed_only: bool,
    /// Adds each variant's geometric mean over the cells of each table.
    pub mean: bool,
    /// Comes before the summary in text, Markdown and mail.
    pub introduction: Vec<Passage>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Passage {
    /// A paragraph.
    Text(String),
    /// Its lines are kept.
    Lines(String),
}

impl Options {
    /// Checks the options against a result's names, and spells them as the result does.
    pub(crate) fn resolved(
        &self,
        variants: &[String],
        metrics: &[String],
        axes: &[String],
    ) -> Result<Self, Error> {
        let one = |what, name: &Option<String>, known| {
            name.as_ref().map(|it| find(what, it, known)).transpose()
        };
        let all = |names: &[String]| {
            names.iter().map(|name| find("axis", name, axes)).collect::<Result<Vec<_>, _>>()
        };
        let (rows, columns) = (all(&self.rows)?, all(&self.columns)?);
        let mut seen = HashSet::new();
        if let Some(twice) = rows.iter().chain(&columns).find(|axis| !seen.insert(*axis)) {
            return Err(Error::AxisTwice(twice.clone()));
        }
        if let Some(margin) = self.margin.filter(|margin| !(0.0..100.0).contains(&margin.0)) {
            return Err(Error::Margin(margin));
        }
        Ok(Self {
            reference: one("variant", &self.reference, variants)?,
            metric: one("metric", &self.metric, metrics)?,
            in_reply_to: self.in_reply_to.as_deref().map(message_id).transpose()?,
            rows,
            columns,
            ..self.clone()
        })
    }
}

fn find(what: &'static str, name: &str, known: &[String]) -> Result<String, Error> {
    let loosely = || known.iter().find(|it| it.to_lowercase() == name.trim().to_lowercase());
    let found = known.iter().find(|it| *it == name).or_else(loosely);
    found.cloned().ok_or_else(|| Error::Unknown { what, name: name.into(), known: known.to_vec() })
}

/// In angle brackets.
fn message_id(text: &str) -> Result<String, Error> {
    MessageId::parse(text).map(|id| id.to_string()).ok_or_else(|| Error::MessageId(text.into()))
}

/// Options that do not fit the result.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("there is no {what} `{name}`; {}", choices(.known))]
    Unknown { what: &'static str, name: String, known: Vec<String> },
    #[error("the axis `{0}` is named twice; give it to the rows or to the columns, once")]
    AxisTwice(String),
    #[error("a margin of {0} is out of range; give one from 0% to below 100%, such as 2%")]
    Margin(Percent),
    #[error("{0:?} is not a Message-ID; copy it from the mail's header, like <abc@example.org>")]
    MessageId(String),
    #[error("{0}")]
    Damaged(String),
}

fn choices(known: &[String]) -> String {
    match known {
        [] => "this result has none".into(),
        _ => format!("choose from {}", known.join(", ")),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    /// Values with the variants side by side, then a second grid of percentages.
    Matrix,
    /// One row for each cell: every variant's value, then every percentage.
    Versions,
    /// One row for each cell, with changes such as `+12%`.
    Diff,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Format {
    #[default]
    Text,
    Markdown,
    Csv,
    Json,
    Mail,
}

/// What an interval and the margin say about a variant, in the direction of its metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    Faster,
    Slower,
    Same,
    Unclear,
    Failed,
}

keywords!(Style { Matrix = "matrix", Versions = "versions", Diff = "diff" });
keywords!(Format { Text = "text", Markdown = "markdown", Csv = "csv", Json = "json", Mail = "mail" });
keywords!(Verdict {
    Faster = "faster",
    Slower = "slower",
    Same = "same",
    Unclear = "unclear",
    Failed = "failed"
});

impl Format {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Text | Self::Mail => "text/plain; charset=utf-8",
            Self::Markdown => "text/markdown; charset=utf-8",
            Self::Csv => "text/csv; charset=utf-8",
            Self::Json => "application/json",
        }
    }
}
