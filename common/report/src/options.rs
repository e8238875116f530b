//! What a reader may choose about a report.

use patchbench_model::Percent;
use std::{fmt, str::FromStr};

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
    /// Shows each ratio's bounds in text, Markdown and mail.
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

macro_rules! keywords {
    ($name:ident { $($variant:ident = $word:literal),+ }) => {
        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match text.trim().to_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(format!("`{text}` is not one of {}", [$($word),+].join(", "))),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $word),+ })
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
    };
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
