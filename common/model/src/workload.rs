//! A workload with its files, and what it means for one cell.

use crate::blob::{Blob, Files};
use crate::plan::Variant;
use crate::spec::{FileKind, Protocol, Settings, WorkloadSpec};
use crate::value::{Axes, Value};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;

pub use crate::metrics::{LATENCY_MEAN, LATENCY_P50, LATENCY_P99, MILLISECONDS, TPS};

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
    /// A command line for bash.
    Command(String),
    /// The replay, after a crash, of the WAL that these untimed scripts wrote.
    Recovery(Vec<File>),
    /// One autovacuum worker's pass over what the setup left.
    AutovacuumPass,
    /// A node's catching up with these untimed scripts, which ran while it was held back.
    Backlog(Vec<File>),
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
        let untimed = untimed.chain(self.timed.replayed());
        let background = self.background.iter().map(|group| &group.script);
        self.timed.weighted().into_iter().map(|(name, _)| name).chain(untimed).chain(background)
    }

    pub fn connections(&self) -> usize {
        self.background.iter().fold(self.clients, |sum, group| sum.saturating_add(group.sessions))
    }
}

impl<File> Timed<File> {
    /// The clients' scripts.
    pub fn weighted(&self) -> Vec<(&File, u32)> {
        match self {
            Self::Scripts(scripts) => {
                scripts.iter().map(|(file, weight)| (file, *weight)).collect()
            }
            Self::Statement(file) | Self::Query(file) => vec![(file, 1)],
            Self::Command(_) | Self::Recovery(_) | Self::AutovacuumPass | Self::Backlog(_) => {
                Vec::new()
            }
        }
    }

    /// The untimed scripts that write the WAL whose replay is timed.
    pub fn replayed(&self) -> &[File] {
        match self {
            Self::Recovery(files) | Self::Backlog(files) => files,
            _ => &[],
        }
    }
}

impl Workload {
    pub fn file(&self, name: &str) -> Result<&Blob, String> {
        self.files.get(name).ok_or_else(|| format!("workload {} has no file {name}", self.name))
    }

    /// With the variant's variables in place of its own.
    pub fn for_variant(&self, variant: &Variant) -> Cow<'_, Self> {
        let mut workload = Cow::Borrowed(self);
        for (name, value) in &variant.variables {
            if self.spec.variables.get(name) != Some(value) {
                workload.to_mut().spec.variables.insert(name.clone(), value.clone());
            }
        }
        workload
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

    /// `${name}` is the shell's own syntax, and stays for it to expand.
    fn fill_command(&self, axes: &Axes, line: &str) -> String {
        Vec::from_iter(line.split("${").map(|part| self.fill(axes, part))).join("${")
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

    /// One whose value is only an empty variable is left out, since that variant may not have it.
    pub(crate) fn settings(&self, axes: &Axes, written: &Settings) -> BTreeMap<String, String> {
        let filled = written.iter().filter_map(|(name, value)| {
            let written = value.to_string();
            let value = self.fill(axes, &written);
            (written.is_empty() || !value.is_empty()).then(|| (name.clone(), value))
        });
        filled.collect()
    }

    pub(crate) fn fill_all(&self, axes: &Axes, names: &[String]) -> Vec<String> {
        names.iter().map(|name| self.fill(axes, name)).collect()
    }

    fn timed(&self, axes: &Axes) -> Result<Timed<String>, String> {
        let spec = &self.spec;
        let fill = |text: &String| self.fill(axes, text);
        let files = |names| Some(self.fill_all(axes, names)).filter(|names| !names.is_empty());
        let scripts = spec.script.iter().chain(spec.scripts.iter());
        let scripts: Vec<_> = scripts.map(|name| split_weight(&fill(name))).collect();
        let given = [
            (!scripts.is_empty()).then_some(Timed::Scripts(scripts)),
            spec.statement.as_ref().map(fill).map(Timed::Statement),
            spec.query.as_ref().map(fill).map(Timed::Query),
            spec.command.as_ref().map(|line| self.fill_command(axes, line)).map(Timed::Command),
            files(&spec.recovery).map(Timed::Recovery),
            files(&spec.backlog).map(Timed::Backlog),
            spec.autovacuum_pass.then_some(Timed::AutovacuumPass),
        ];
        let mut given = given.into_iter().flatten();
        given.next().filter(|_| given.next().is_none()).ok_or_else(|| {
            "give exactly one of `use`, `script`, `scripts`, `statement` and `query`, or else one of \
             `command`, `recovery`, `backlog` and `autovacuum_pass`"
                .into()
        })
    }

    pub fn work(&self, axes: &Axes) -> Result<CellWork, String> {
        let spec = &self.spec;
        let fill = |text: &String| self.fill(axes, text);
        let fill_all = |names: &[String]| self.fill_all(axes, names);
        let count = |key: &str, value: &Value, least: usize| {
            let text = fill(&value.to_string());
            let number = text.parse().ok().filter(|number| *number >= least);
            number.ok_or_else(|| {
                format!("`{key}` must be a whole number of {least} or more, not `{text}`")
            })
        };
        let positive =
            |key: &str, value: Option<&Value>| value.map(|value| count(key, value, 1)).transpose();

        let timed = self.timed(axes)?;
        let clients = match timed {
            // A command starts its own clients, so that an axis of this name is like any other.
            Timed::Command(_) => None,
            _ => positive("clients", spec.clients.as_ref().or(axes.get("clients")))?,
        };
        let clients = clients.unwrap_or(1);
        match timed {
            _ if clients == 1 => {}
            Timed::Scripts(_) => {}
            Timed::Statement(_) | Timed::Query(_) => {
                return Err(
                    "a `statement` or `query` runs on one client; use `script` for several".into(),
                );
            }
            _ => return Err("`clients` is for a `script`, and there is none; remove it".into()),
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
            settings: self.settings(axes, &spec.settings),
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
