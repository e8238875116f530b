//! From a spec file, flags or both to a plan.

use super::base;
use super::disk::{self, Disk};
use super::terminal::say;
use crate::os::fault::bad_input;
use crate::run::continuation::More;
use anyhow::Result;
use patchbench_intake::{self as intake, Selection};
use patchbench_model::spec::{BaseSpec, InitSpec, VariantSpec, WorkloadSpec};
use patchbench_model::value::List;
use patchbench_model::{Layouts, Mode, Percent, Pinning, Plan, Span, Spec, Value, limits, suite};
use std::path::{Path, PathBuf};

pub const DEFAULT_SPEC: &str = "bench.toml";
const CONTROL: &str = "control";

#[derive(clap::Args, Clone, Default, PartialEq)]
pub struct Request {
    /// The spec; by default ./bench.toml, unless --base is given
    spec: Option<PathBuf>,
    #[arg(skip)]
    pub purpose: Purpose,

    /// A release number, master, a tarball, a source tree, an install or REPO#REF
    #[arg(long, value_name = "SOURCE", help_heading = "What to compare")]
    base: Option<String>,
    /// A patch, folder, archive or mail; repeatable. Each version in them becomes a variant
    #[arg(long, value_name = "FILE", num_args = 1.., help_heading = "What to compare")]
    patch: Vec<String>,
    /// A branch of the base's repository as a variant; repeatable. Without #REF, the base is its merge base
    #[arg(long, value_name = "REF", help_heading = "What to compare")]
    branch: Vec<String>,
    /// A git checkout as it is on disk, as the variant `working`. Without --base, the base is its HEAD
    #[arg(long, value_name = "DIR", help_heading = "What to compare")]
    tree: Option<String>,
    /// A commitfest entry's number or link: cfbot's branch against the master that it was applied to
    #[arg(long, value_name = "N", value_parser = base::commitfest_entry, conflicts_with_all = ["base", "tree"], help_heading = "What to compare")]
    commitfest: Option<u32>,
    /// Only the base and this variant; repeatable
    #[arg(long, value_name = "NAME", help_heading = "What to compare")]
    variant: Vec<String>,
    /// Add a copy of the base, to measure the host's noise
    #[arg(long, help_heading = "What to compare")]
    control: bool,
    /// Measure a series cumulatively, patch by patch
    #[arg(long, help_heading = "What to compare")]
    each_patch: bool,
    /// One of the spec's workloads, a built-in, suite, auto, or a pgbench script; repeatable
    #[arg(long, value_name = "NAME", help_heading = "What to compare")]
    workload: Vec<String>,
    /// An axis's values, as in rows=10,1000; repeatable
    #[arg(long, value_name = "AXIS=VALUES", help_heading = "What to compare")]
    axis: Vec<String>,
    /// A variable for the scripts, as pgbench's -D gives one; repeatable
    #[arg(short = 'D', long, value_name = "NAME=VALUE", value_parser = definition, help_heading = "What to compare")]
    define: Vec<(String, String)>,
    /// The report's title
    #[arg(long, help_heading = "What to compare")]
    title: Option<String>,
    /// The mailing-list thread's link or the commitfest number
    #[arg(long, help_heading = "What to compare")]
    thread: Option<String>,

    /// A fixed number of rounds, instead of a precision
    #[arg(long, value_name = "N", conflicts_with_all = ["precision", "budget"], help_heading = "How to measure")]
    rounds: Option<u32>,
    /// Stop a cell at this half-width, or once its verdict is clear [default: 1%]
    #[arg(long, value_name = "PERCENT", help_heading = "How to measure")]
    precision: Option<Percent>,
    /// Stop after this much measuring [default: 10m, or 5m in a review]
    #[arg(long, value_name = "T", help_heading = "How to measure")]
    budget: Option<Span>,
    /// Screen all cells, then confirm the best and the worst
    #[arg(long, help_heading = "How to measure")]
    hunt: bool,
    /// The length of one trial; the default suits the mode
    #[arg(long, value_name = "T", help_heading = "How to measure")]
    duration: Option<Span>,
    /// auto, paired or isolated
    #[arg(long, value_name = "M", help_heading = "How to measure")]
    mode: Option<Mode>,
    /// shuffled, for a new link order each round, or fixed
    #[arg(long, help_heading = "How to measure")]
    layouts: Option<Layouts>,
    /// Seeds the orders, layouts and random streams [default: 1]
    #[arg(long, value_name = "N", help_heading = "How to measure")]
    seed: Option<u64>,
    /// auto, to put each client on one CPU with its backend, or off
    #[arg(long, help_heading = "How to measure")]
    pinning: Option<Pinning>,
    /// Pin the clients to these CPUs, as in 0,1
    #[arg(long, value_name = "CPUS", value_delimiter = ',', help_heading = "How to measure")]
    client_cpus: Vec<usize>,
    /// Pin the servers to these CPUs
    #[arg(long, value_name = "CPUS", value_delimiter = ',', help_heading = "How to measure")]
    server_cpus: Vec<usize>,

    /// Profile each variant with perf
    #[arg(long, help_heading = "Evidence")]
    profile: bool,
    /// Run `make check` on each variant, with and without assertions
    #[arg(long, help_heading = "Evidence")]
    check: bool,
    /// Count the server's log lines that match; repeatable
    #[arg(long, value_name = "REGEX", help_heading = "Evidence")]
    log_pattern: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Purpose {
    #[default]
    Run,
    /// It adds `auto` to the workloads.
    Review,
    /// It needs no workload, and no variant beside the base.
    Shell,
}

pub struct Planned {
    /// With the flags merged in.
    pub spec: Spec,
    /// The spec file as written.
    pub text: Option<String>,
    pub plan: Plan,
    /// What the plan's paths are relative to.
    pub origin: PathBuf,
}

impl Request {
    pub fn plan(&self) -> Result<Planned> {
        let path = self.spec_path()?;
        let name = path.as_ref().map(|path| path.display().to_string()).unwrap_or_default();
        let bytes = path.as_ref().map(|path| disk::read(path, limits::SPEC_BYTES)).transpose()?;
        let mut spec = bytes
            .as_ref()
            .map(|bytes| intake::spec::parse(&name, bytes))
            .transpose()?
            .unwrap_or_default();
        let spec_notes = bytes.as_ref().map(|bytes| intake::spec::notes(&name, bytes));
        let text = bytes.map(|bytes| intake::text::decode(&name, &bytes)).transpose()?;

        let here = std::env::current_dir()?;
        let folder = path
            .as_ref()
            .and_then(|path| path.parent())
            .filter(|folder| !["", "."].contains(&&*folder.to_string_lossy()));
        // A flag's path is relative to where the user stands, a spec's to the spec.
        let flag_path =
            |path: &str| folder.map_or(path.to_owned(), |_| here.join(path).display().to_string());
        let selection = self.merge_into(&mut spec, &flag_path)?;
        let origin = folder.map_or(here.clone(), |folder| here.join(folder));
        let (mut plan, script_notes) =
            intake::plan_with_notes(&spec, &Disk(origin.clone()), &selection).map_err(|error| {
                match &text {
                    Some(text) => intake::spec::locate(error, &name, text),
                    None => error,
                }
            })?;
        if self.purpose == Purpose::Shell && !self.variant.iter().any(|name| name == CONTROL) {
            plan.variants.retain(|variant| variant.name != CONTROL);
        }
        let axis_notes = self.axis.iter().filter_map(|flag| intake::spec::axis_note(flag));
        for note in spec_notes.into_iter().flatten().chain(axis_notes).chain(script_notes) {
            say(&format!("note: {note}"));
        }
        Ok(Planned { spec, text, plan, origin })
    }

    /// This base beside a control, for a command that makes its own variants.
    pub fn plan_without_variants(&self, base: String) -> Result<Planned> {
        let spec =
            self.spec.clone().or(Some(DEFAULT_SPEC.into()).filter(|it: &PathBuf| it.exists()));
        let variant = vec!["control".into()];
        Self { spec, base: Some(base), control: true, variant, ..self.clone() }.plan()
    }

    /// How much to add to an earlier result, which settles all else.
    pub fn more(&self) -> Result<More> {
        let Self { rounds, precision, budget, purpose, .. } = *self;
        if *self != (Self { rounds, precision, budget, purpose, ..Self::default() }) {
            return Err(bad_input(
                "--continue measures what the result did, so it takes no spec, and of the flags that shape a run only --budget, --precision and --rounds",
            ));
        }
        Ok(More { rounds, precision, budget })
    }

    fn spec_path(&self) -> Result<Option<PathBuf>> {
        match &self.spec {
            Some(folder) if folder.is_dir() => Ok(Some(folder.join(DEFAULT_SPEC))),
            Some(path) => Ok(Some(path.clone())),
            None if self.base.is_some() => Ok(None),
            None if Path::new(DEFAULT_SPEC).exists() => Ok(Some(DEFAULT_SPEC.into())),
            None if self.tree.is_some() || self.commitfest.is_some() => Ok(None),
            None if !self.patch.is_empty() || !self.branch.is_empty() => Err(bad_input(
                "there is no bench.toml here to name the base; add --base, as in --base 18",
            )),
            None => Err(bad_input(
                "there is no bench.toml here; write one with `agent init`, or try: agent review --base 18 --patch FILE",
            )),
        }
    }

    fn merge_into(&self, spec: &mut Spec, flag_path: &dyn Fn(&str) -> String) -> Result<Selection> {
        let source = match (self.base.as_deref(), &self.tree) {
            (base, Some(tree)) => Some(base::of_tree(tree, base, &self.branch, flag_path)?),
            (Some(base), None) => Some(base::source(base, &self.branch, flag_path)?),
            (None, None) => self.commitfest.map(base::of_commitfest),
        };
        if let Some(source) = source {
            let BaseSpec { patches, configure, cflags, settings, env, variables, .. } =
                std::mem::take(&mut spec.base);
            spec.base = BaseSpec { patches, configure, cflags, settings, env, variables, ..source };
        }
        let patched = (!self.patch.is_empty()).then(|| {
            (
                "patched",
                VariantSpec {
                    patches: List(self.patch.iter().map(|path| flag_path(path)).collect()),
                    ..Default::default()
                },
            )
        });
        let refs = Vec::from_iter(
            self.branch.iter().cloned().chain(self.commitfest.map(base::cfbot_branch)),
        );
        let branches = refs.iter().map(|branch| {
            (branch.as_str(), VariantSpec { git_ref: Some(branch.clone()), ..Default::default() })
        });
        let working = self.tree.iter().map(|tree| {
            ("working", VariantSpec { dir: Some(flag_path(tree)), ..Default::default() })
        });
        for (name, variant) in branches.chain(working).chain(patched) {
            if spec.variants.insert(name.replace('/', "-"), variant).is_some() {
                return Err(bad_input(format!(
                    "there is already a variant `{name}`; rename it in the spec, or drop the flag"
                )));
            }
        }
        let mut workloads = self.workload.clone();
        for name in &mut workloads {
            let is_named = spec.workloads.iter().any(|own| own.name.as_ref() == Some(name));
            let is_file = name.contains(['.', '/']) && Path::new(name).is_file();
            if is_file || (!is_named && (name.contains('/') || name.ends_with(".sql"))) {
                let workload = script_workload(name, flag_path(name))?;
                *name = workload.name.clone().unwrap_or_default();
                spec.workloads.push(workload);
            }
        }
        if self.purpose == Purpose::Shell && spec.workloads.is_empty() && workloads.is_empty() {
            let (name, command) = (Some("empty".into()), Some("true".into()));
            spec.workloads.push(WorkloadSpec { name, command, ..Default::default() });
        }
        let mut variants = self.variant.clone();
        if self.purpose == Purpose::Shell {
            // A plan must compare something, so a control stands in until it is made.
            spec.measure.control = !spec.variants.contains_key(CONTROL);
            variants.extend((!variants.is_empty()).then(|| CONTROL.into()));
        }
        if self.purpose == Purpose::Review {
            let auto = WorkloadSpec { builtin: Some(suite::AUTO.into()), ..Default::default() };
            spec.workloads.push(auto);
            workloads.extend((!workloads.is_empty()).then(|| suite::AUTO.into()));
        }
        let own = spec.workloads.iter_mut().map(|workload| &mut workload.variables);
        own.chain([&mut spec.base.variables]).for_each(|it| it.extend(self.define.clone()));
        spec.title = self.title.clone().or(spec.title.take());
        let thread = self.thread.clone().or(self.commitfest.map(|entry| entry.to_string()));
        spec.thread = thread.map(Value::Text).or(spec.thread.take());
        self.merge_measure(spec);
        spec.evidence.profile |= self.profile;
        spec.evidence.check |= self.check;
        spec.evidence.log_patterns.0.extend(self.log_pattern.iter().cloned());
        let axes =
            self.axis.iter().map(|flag| intake::spec::axis(flag)).collect::<Result<_, _>>()?;
        Ok(Selection { variants, workloads, axes })
    }

    fn merge_measure(&self, spec: &mut Spec) {
        let measure = &mut spec.measure;
        if self.rounds.is_some() {
            (measure.rounds, measure.precision, measure.budget) = (self.rounds, None, None);
        } else if self.precision.is_some() || self.budget.is_some() {
            (measure.rounds, measure.precision, measure.budget) =
                (None, self.precision.or(measure.precision), self.budget.or(measure.budget));
        }
        measure.duration = self.duration.or(measure.duration);
        measure.mode = self.mode.or(measure.mode);
        measure.layouts = self.layouts.or(measure.layouts);
        measure.pinning = self.pinning.or(measure.pinning);
        measure.seed = self.seed.or(measure.seed);
        measure.hunt |= self.hunt;
        measure.control |= self.control;
        measure.each_patch |= self.each_patch;
        for (cpus, flag) in [
            (&mut measure.client_cpus, &self.client_cpus),
            (&mut measure.server_cpus, &self.server_cpus),
        ] {
            if !flag.is_empty() {
                *cpus = List(flag.clone());
            }
        }
    }
}

fn definition(flag: &str) -> Result<(String, String), String> {
    let (name, value) = flag.split_once('=').ok_or("write it like width=10")?;
    Ok((name.trim().into(), value.into()))
}

/// A script that names pgbench's tables gets them, with their size as an axis.
fn script_workload(path: &str, script: String) -> Result<WorkloadSpec> {
    let text = intake::text::decode(path, &disk::read(Path::new(path), limits::SCRIPT_BYTES)?)?
        .to_lowercase();
    let name = Path::new(path).file_stem().unwrap_or_default().to_string_lossy().into();
    let mut workload =
        WorkloadSpec { name: Some(name), script: Some(script), ..Default::default() };
    let tables = ["pgbench_accounts", "pgbench_branches", "pgbench_history", "pgbench_tellers"];
    if tables.iter().any(|table| text.contains(table)) {
        workload.init = Some(InitSpec { scale: Value::Text("{scale}".into()) });
        workload.axes.insert("scale".into(), List(vec![Value::Int(1)]));
    }
    Ok(workload)
}
