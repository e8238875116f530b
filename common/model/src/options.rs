//! What a workload says about one cell beyond its [`CellWork`](crate::workload::CellWork).

use crate::keywords;
use crate::metrics::Planning;
use crate::spec::{InitOptions, Role};
use crate::value::{Axes, Span, Value};
use crate::workload::Workload;
use indexmap::IndexMap;
use std::{collections::BTreeMap, str::FromStr, time::Duration};

/// A cell's further options, with every `{axis}` filled in.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct CellOptions {
    /// Unset, the clients use the database in which the setup ended.
    pub database: Option<String>,
    pub restore: Restore,
    pub cache: CacheState,
    /// The flags of `pgbench --initialize`, other than the scale.
    pub init_flags: Vec<String>,
    pub keep_data: bool,
    pub share_data: bool,
    /// The node does not run during the command.
    pub stopped: bool,
    /// By metric, the regular expression whose one group finds it in the command's output.
    pub patterns: IndexMap<String, String>,
    /// Those beside the primary.
    pub nodes: Vec<NodeOptions>,
    /// One of `nodes`. Unset, the clients use the primary.
    pub clients_on: Option<String>,
    /// The standby or subscriber that must have caught up before the time stops.
    pub wait_for: Option<String>,
    /// Each transaction has a connection of its own.
    pub connect: bool,
    /// Transactions a second, of all clients together.
    pub rate: Option<f64>,
    pub latency_limit: Option<Duration>,
    pub planning: Planning,
}

/// What the first node is called.
pub const PRIMARY: &str = "primary";

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NodeOptions {
    pub name: String,
    pub role: Role,
    pub setup: Vec<String>,
    /// These replace the workload's of the same names.
    pub settings: BTreeMap<String, String>,
}

/// How often the data goes back to what the setup left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Restore {
    /// Before each execution where repeats differ from the first, and else before each trial.
    #[default]
    Auto,
    Trial,
    Execution,
}

/// What the caches hold when timing begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheState {
    #[default]
    Warm,
    /// Shared buffers are empty.
    ColdBuffers,
    /// The operating system's cache holds none of the node's files either.
    Cold,
}

keywords!(Restore { Auto = "auto", Trial = "trial", Execution = "execution" });
keywords!(CacheState { Warm = "warm", ColdBuffers = "cold-buffers", Cold = "cold" });

impl Workload {
    /// An error starts with the key at fault, in backquotes.
    pub fn options(&self, axes: &Axes) -> Result<CellOptions, String> {
        let spec = &self.spec;
        let fill = |text: &String| self.fill(axes, text);
        let filled = |value: &Value| fill(&value.to_string());
        let connect = spec.connect.as_ref().map(|value| switch("connect", &filled(value)));
        let latency_limit =
            self.word::<Span>(axes, "latency_limit", spec.latency_limit.as_ref())?;
        Ok(CellOptions {
            database: spec.database.as_ref().map(|name| self.fill(axes, name)),
            restore: self.restore(axes)?,
            cache: self.word(axes, "cache", spec.cache.as_ref())?.unwrap_or_default(),
            init_flags: self.init_flags(axes).map_err(|why| format!("`init_options`: {why}"))?,
            keep_data: spec.keep_data,
            share_data: spec.share_data,
            stopped: spec.stopped,
            patterns: spec.patterns.clone(),
            nodes: self.nodes(axes)?,
            clients_on: spec.clients_on.as_ref().map(fill).filter(|name| name != PRIMARY),
            wait_for: spec.wait_for.as_ref().map(fill),
            connect: connect.transpose()?.unwrap_or(false),
            rate: spec.rate.as_ref().map(|value| rate(&filled(value))).transpose()?,
            latency_limit: latency_limit.map(|span| span.0),
            planning: self.planning(),
        })
    }

    fn restore(&self, axes: &Axes) -> Result<Restore, String> {
        let spec = &self.spec;
        let written = self.word(axes, "restore", spec.restore.as_ref())?.unwrap_or_default();
        let one_time = [
            ("stopped", spec.stopped),
            ("recovery", !spec.recovery.is_empty()),
            ("autovacuum_pass", spec.autovacuum_pass),
        ];
        match one_time.into_iter().find(|(_, is_set)| *is_set) {
            None => Ok(written),
            Some((key, _)) if written == Restore::Trial => Err(format!(
                "`restore` cannot be trial, since `{key}` restores before each execution; remove it"
            )),
            Some(_) => Ok(Restore::Execution),
        }
    }

    fn nodes(&self, axes: &Axes) -> Result<Vec<NodeOptions>, String> {
        let nodes = self.spec.nodes.iter().map(|(name, node)| {
            let role = node.role.ok_or_else(|| {
                format!("`nodes.{name}` needs role = \"standby\", \"subscriber\" or \"plain\"")
            })?;
            let setup = self.fill_all(axes, &node.setup);
            let settings = self.settings(axes, &node.settings);
            Ok(NodeOptions { name: name.clone(), role, setup, settings })
        });
        nodes.collect()
    }

    fn word<T: FromStr<Err = String>>(
        &self,
        axes: &Axes,
        key: &str,
        written: Option<&String>,
    ) -> Result<Option<T>, String> {
        let word = written.map(|word| self.fill(axes, word).parse());
        word.transpose().map_err(|why| format!("`{key}` has a wrong value: {why}"))
    }

    fn init_flags(&self, axes: &Axes) -> Result<Vec<String>, String> {
        let options = &self.spec.init_options;
        if self.spec.init.is_none() && *options != InitOptions::default() {
            return Err("they shape pgbench's tables, so add init = { scale = 1 }".into());
        }
        let filled = |value: &Option<Value>| {
            value.as_ref().map(|value| self.fill(axes, &value.to_string()).to_lowercase())
        };
        let number = |key: &str, value, range: std::ops::RangeInclusive<u32>| {
            let parse = |text: String| {
                text.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
                    format!(
                        "`{key}` must be from {} to {}, not `{text}`",
                        range.start(),
                        range.end()
                    )
                })
            };
            filled(value).map(parse).transpose()
        };
        let mut flags = Vec::new();
        let method = filled(&options.partition_method);
        if let Some(method) = method.as_deref().filter(|word| !matches!(*word, "range" | "hash")) {
            return Err(format!("`partition_method` must be range or hash, not `{method}`"));
        }
        match number("partitions", &options.partitions, 0..=crate::limits::PARTITIONS)? {
            None if method.is_some() => return Err("`partition_method` needs `partitions`".into()),
            // pgbench refuses a method beside zero partitions, which an axis may well hold.
            None | Some(0) => {}
            Some(count) => {
                flags.push(format!("--partitions={count}"));
                flags.extend(method.map(|method| format!("--partition-method={method}")));
            }
        }
        let fillfactor = number("fillfactor", &options.fillfactor, 10..=100)?;
        flags.extend(fillfactor.map(|percent| format!("--fillfactor={percent}")));
        for (key, value, flag) in [
            ("unlogged", &options.unlogged, "--unlogged-tables"),
            ("foreign_keys", &options.foreign_keys, "--foreign-keys"),
        ] {
            if filled(value).map(|word| switch(key, &word)).transpose()? == Some(true) {
                flags.push(flag.into());
            }
        }
        Ok(flags)
    }
}

fn switch(key: &str, word: &str) -> Result<bool, String> {
    match &*word.to_lowercase() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        other => Err(format!("`{key}` must be true or false, not `{other}`")),
    }
}

fn rate(text: &str) -> Result<f64, String> {
    let range = crate::limits::RATE;
    text.parse().ok().filter(|rate| range.contains(rate)).ok_or_else(|| {
        let (least, most) = range.into_inner();
        format!("`rate` must be from {least} to {most} transactions a second, not `{text}`")
    })
}
