//! What a workload says about one cell beyond its [`CellWork`](crate::workload::CellWork).

use crate::keywords;
use crate::spec::InitOptions;
use crate::value::{Axes, Value};
use crate::workload::Workload;
use std::str::FromStr;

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
        Ok(CellOptions {
            database: spec.database.as_ref().map(|name| self.fill(axes, name)),
            restore: self.word(axes, "restore", spec.restore.as_ref())?.unwrap_or_default(),
            cache: self.word(axes, "cache", spec.cache.as_ref())?.unwrap_or_default(),
            init_flags: self.init_flags(axes).map_err(|why| format!("`init_options`: {why}"))?,
            keep_data: spec.keep_data,
            share_data: spec.share_data,
        })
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
            match filled(value).as_deref() {
                Some("true" | "yes" | "on" | "1") => flags.push(flag.into()),
                Some("false" | "no" | "off" | "0") | None => {}
                Some(other) => return Err(format!("`{key}` must be true or false, not `{other}`")),
            }
        }
        Ok(flags)
    }
}
