//! A workload with its files, and what it means for one cell.

use crate::blob::{Blob, Files};
use crate::design::{Better, Metric};
use crate::spec::{FileKind, MetricSpec, Protocol, WorkloadSpec};
use crate::value::{Axes, Value};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const TPS: &str = "tps";
pub const MILLISECONDS: &str = "ms";
pub const LATENCY_MEAN: &str = "latency";
pub const LATENCY_P50: &str = "p50";
pub const LATENCY_P99: &str = "p99";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    pub name: String,
    /// With a built-in's keys merged in.
    pub spec: WorkloadSpec,
    /// Every file that a cell can name, by the name in `spec`; an extension's as `folder/file`.
    pub files: Files,
}

/// What is timed.
#[derive(Clone, Debug, PartialEq)]
pub enum Timed<File> {
    /// Each script has its weight.
    Scripts(Vec<(File, u32)>),
    Statement(File),
    Query(File),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Background<File> {
    pub sessions: usize,
    pub script: File,
    /// The sessions run the script once and stay open, instead of repeating it.
    pub holds: bool,
}

/// One cell's work, with every `{axis}` filled in. Files are names in [`Workload::files`].
#[derive(Clone, Debug, PartialEq)]
pub struct CellWork {
    pub timed: Timed<String>,
    pub scale: Option<usize>,
    pub setup: Vec<String>,
    pub reset: Vec<String>,
    pub after_open: Vec<String>,
    pub data_files: Vec<String>,
    pub background: Vec<Background<String>>,
    pub settings: BTreeMap<String, String>,
    pub clients: usize,
    pub threads: Option<usize>,
    pub protocol: Protocol,
    /// The axes and the workload's variables, with `scale` where there is one.
    pub variables: BTreeMap<String, String>,
}

impl CellWork {
    /// Every script that it names; data files are not among them.
    pub fn scripts(&self) -> impl Iterator<Item = &String> {
        let untimed = self.setup.iter().chain(&self.reset).chain(&self.after_open);
        let background = self.background.iter().map(|group| &group.script);
        self.timed.weighted().into_iter().map(|(name, _)| name).chain(untimed).chain(background)
    }

    pub fn connections(&self) -> usize {
        self.background.iter().fold(self.clients, |sum, group| sum.saturating_add(group.sessions))
    }
}

impl<File> Timed<File> {
    pub fn weighted(&self) -> Vec<(&File, u32)> {
        match self {
            Self::Scripts(scripts) => {
                scripts.iter().map(|(file, weight)| (file, *weight)).collect()
            }
            Self::Statement(file) | Self::Query(file) => vec![(file, 1)],
        }
    }
}

impl Workload {
    pub fn file(&self, name: &str) -> Result<&Blob, String> {
        self.files.get(name).ok_or_else(|| format!("workload {} has no file {name}", self.name))
    }

    pub fn metrics(&self) -> Vec<Metric> {
        let metric = |name: &str, unit: &str, better, primary| Metric {
            name: name.into(),
            unit: unit.into(),
            better,
            primary,
        };
        if self.spec.query.is_some() {
            let own = self.spec.metrics.iter().map(|(name, spec)| match spec {
                MetricSpec::Direction(better) => metric(name, name, *better, true),
                MetricSpec::WithUnit { better, unit } => metric(name, unit, *better, true),
            });
            own.collect()
        } else if self.spec.statement.is_some() {
            vec![metric(MILLISECONDS, "ms", Better::Lower, true)]
        } else {
            let latencies = [LATENCY_MEAN, LATENCY_P50, LATENCY_P99]
                .map(|name| metric(name, "ms", Better::Lower, false));
            [metric(TPS, "tps", Better::Higher, true)].into_iter().chain(latencies).collect()
        }
    }

    /// The product of the axes, the last varying fastest, less the excluded cells.
    pub fn cells(&self) -> Vec<Axes> {
        let mut cells = vec![Axes::new()];
        for (axis, values) in &self.spec.axes {
            let extend = |cell: &Axes, value: &Value| {
                let mut cell = cell.clone();
                cell.insert(axis.clone(), value.clone());
                cell
            };
            cells = cells
                .iter()
                .flat_map(|cell| values.iter().map(|value| extend(cell, value)))
                .collect();
        }
        cells.retain(|cell| {
            !self.spec.exclude.iter().any(|rule| {
                rule.iter().all(|(axis, values)| {
                    cell.get(axis).is_some_and(|value| values.contains(value))
                })
            })
        });
        cells
    }

    /// Replaces each `{name}` of an axis or a variable with its value.
    pub fn fill(&self, axes: &Axes, text: &str) -> String {
        if !text.contains('{') {
            return text.to_owned();
        }
        let variables = self.variables(axes).into_iter();
        variables.fold(text.to_owned(), |text, (name, value)| {
            text.replace(&format!("{{{name}}}"), &value)
        })
    }

    /// The file that one of a key's names stands for in a cell.
    pub fn file_name(&self, axes: &Axes, kind: FileKind, written: &str) -> String {
        let name = self.fill(axes, written);
        if kind == FileKind::WeightedScript { split_weight(&name).0 } else { name }
    }

    fn variables(&self, axes: &Axes) -> BTreeMap<String, String> {
        let axes = axes.iter().map(|(axis, value)| (axis.clone(), value.to_string()));
        self.spec.variables.clone().into_iter().chain(axes).collect()
    }

    pub fn work(&self, axes: &Axes) -> Result<CellWork, String> {
        let spec = &self.spec;
        let fill = |text: &String| self.fill(axes, text);
        let fill_all = |names: &[String]| names.iter().map(fill).collect();
        let count = |key: &str, value: &Value, least: usize| {
            let text = fill(&value.to_string());
            let number = text.parse().ok().filter(|number| *number >= least);
            number.ok_or_else(|| {
                format!("`{key}` must be a whole number of {least} or more, not `{text}`")
            })
        };
        let positive =
            |key: &str, value: Option<&Value>| value.map(|value| count(key, value, 1)).transpose();

        let scripts: Vec<_> = spec
            .script
            .iter()
            .chain(spec.scripts.iter())
            .map(|name| split_weight(&fill(name)))
            .collect();
        let timed = match (scripts.is_empty(), &spec.statement, &spec.query) {
            (false, None, None) => Timed::Scripts(scripts),
            (true, Some(statement), None) => Timed::Statement(fill(statement)),
            (true, None, Some(query)) => Timed::Query(fill(query)),
            _ => {
                return Err(
                    "give exactly one of `use`, `script`, `scripts`, `statement` and `query`"
                        .into(),
                );
            }
        };
        let clients =
            positive("clients", spec.clients.as_ref().or(axes.get("clients")))?.unwrap_or(1);
        if clients > 1 && !matches!(timed, Timed::Scripts(_)) {
            return Err(
                "a `statement` or `query` runs on one client; use `script` for several".into()
            );
        }
        let background = spec.background.iter().map(|group| {
            let (script, holds) = match (&group.hold, &group.script) {
                (Some(script), None) => (script, true),
                (None, Some(script)) => (script, false),
                _ => {
                    return Err(
                        "give each `background` exactly one of `hold` and `script`".to_owned()
                    );
                }
            };
            let sessions =
                group.sessions.as_ref().map_or(Ok(1), |value| count("sessions", value, 0))?;
            Ok(Background { sessions, script: fill(script), holds })
        });
        let protocol =
            spec.protocol.as_ref().map(fill).or(axes.get("protocol").map(Value::to_string));
        let scale = positive("scale", spec.init.as_ref().map(|init| &init.scale))?;
        let mut variables = self.variables(axes);
        if let Some(scale) = scale {
            variables.insert("scale".into(), scale.to_string());
        }
        Ok(CellWork {
            timed,
            scale,
            setup: fill_all(&spec.setup),
            reset: fill_all(&spec.reset),
            after_open: fill_all(&spec.after_open),
            data_files: fill_all(&spec.files),
            background: background.collect::<Result<_, _>>()?,
            settings: spec
                .settings
                .iter()
                .map(|(name, value)| (name.clone(), fill(&value.to_string())))
                .collect(),
            clients,
            threads: positive("threads", spec.threads.as_ref())?,
            protocol: protocol
                .map_or(Ok(Protocol::Simple), |word| word.parse())
                .map_err(|error| format!("protocol {error}"))?,
            variables,
        })
    }
}

fn split_weight(name: &str) -> (String, u32) {
    let weighted = name
        .rsplit_once('@')
        .and_then(|(file, weight)| Some((file.to_owned(), weight.parse().ok()?)));
    weighted.unwrap_or((name.to_owned(), 1))
}
