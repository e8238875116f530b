//! Tells which cells, of any workloads, start from the same data.

use anyhow::Result;
use patchbench_model::Workload;
use patchbench_model::options::CellOptions;
use patchbench_model::spec::is_shell_script;
use patchbench_model::workload::{CellWork, Timed};
use regex_lite::Regex;
use std::borrow::Cow;

/// The starts of the names of settings that change how a load runs, but not what it stores.
/// Any other may do that, a patch's own among them.
const STORE_NOTHING: &[&str] = &[
    "backend_flush_after",
    "bgwriter_",
    "checkpoint_",
    "commit_delay",
    "commit_siblings",
    "constraint_exclusion",
    "cpu_",
    "deadlock_timeout",
    "debug_io_direct",
    "effective_",
    "enable_",
    "from_collapse_limit",
    "fsync",
    "geqo",
    "hash_mem_multiplier",
    "huge_page",
    "io_",
    "jit",
    "join_collapse_limit",
    "log_",
    "logical_decoding_work_mem",
    "maintenance_io_concurrency",
    "max_connections",
    "max_parallel_workers_per_gather",
    "min_parallel_",
    "parallel_",
    "plan_cache_mode",
    "random_page_cost",
    "seq_page_cost",
    "shared_buffers",
    "synchronous_commit",
    "temp_buffers",
    "track_io_timing",
    "wal_buffers",
    "wal_compression",
    "wal_sync_method",
    "wal_writer_",
    "work_mem",
];

/// All that loading depends on. A variable or a harmless setting counts only if a script names it.
pub fn data_key(workload: &Workload, work: &CellWork, options: &CellOptions) -> Result<String> {
    let texts = loading_scripts(workload, work, options);
    let mut variables = Vec::new();
    for (name, value) in &work.variables {
        let mention =
            Regex::new(&format!(r#"(:(['"]|\{{\?)?|\$\{{?){}"#, regex_lite::escape(name)))?;
        variables.extend(texts.iter().any(|text| mention.is_match(text)).then_some((name, value)));
    }
    let lowercase: Vec<_> = texts.iter().map(|text| text.to_lowercase()).collect();
    let settings = work.settings.iter().filter(|(name, _)| {
        // The WAL that is to be replayed is data too.
        !recovered(work).is_empty()
            || !STORE_NOTHING.iter().any(|start| name.starts_with(start))
            || lowercase.iter().any(|text| text.contains(name.as_str()))
    });
    let files = (&work.setup, &work.reset, &work.data_files, recovered(work));
    let files = (files, contents(workload, work, options));
    let tables = (work.scale, &options.init_flags, &options.database, &options.nodes);
    let manner = (options.keep_data, options.share_data, work.timed == Timed::AutovacuumPass);
    // A follower's files record its workload's number of connections.
    let owner = (!options.nodes.is_empty()).then_some(&workload.name);
    Ok(format!("{:?}", (owner, manner, tables, files, Vec::from_iter(settings), variables)))
}

/// The checksum of each file that loading may read, the extension's among them.
fn contents(workload: &Workload, work: &CellWork, options: &CellOptions) -> Vec<String> {
    let extension = workload.spec.extension.as_ref().map(|folder| format!("{folder}/"));
    let sources = workload.files.keys();
    let sources = sources.filter(|name| extension.as_ref().is_some_and(|it| name.starts_with(it)));
    let names = script_names(work, options).chain(&work.data_files).chain(sources);
    names.filter_map(|name| Some(workload.files.get(name)?.sha256())).collect()
}

fn script_names<'a>(
    work: &'a CellWork,
    options: &'a CellOptions,
) -> impl Iterator<Item = &'a String> {
    let names = work.setup.iter().chain(&work.reset).chain(recovered(work));
    names.chain(options.nodes.iter().flat_map(|node| &node.setup))
}

/// The text of each script that loading may run.
pub fn loading_scripts<'a>(
    workload: &'a Workload,
    work: &CellWork,
    options: &CellOptions,
) -> Vec<Cow<'a, str>> {
    let text = |name| workload.files.get(name).map(|file| file.text());
    let mut texts: Vec<_> = script_names(work, options).filter_map(text).collect();
    let runs_shell = script_names(work, options).any(|name| is_shell_script(name));
    if runs_shell || texts.iter().any(|text| text.contains("\\i")) {
        texts.extend(work.data_files.iter().filter_map(text));
    }
    texts
}

/// The scripts whose WAL a load leaves to be replayed.
pub fn recovered(work: &CellWork) -> &[String] {
    if let Timed::Recovery(scripts) = &work.timed { scripts } else { &[] }
}
