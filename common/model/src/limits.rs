//! The limits on what users bring, each well above real use. `docs/limits.md` states them all.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// One request that schedules a run, and any one patch, archive, mail, CSV or data file.
pub const UPLOAD_BYTES: usize = 32 * MIB;
/// All that one variant's archives and mails unpack to, at every level, or one folder holds.
pub const UNPACKED_BYTES: usize = 64 * MIB;
/// Archives, compressed files and mails inside one another.
pub const NESTING: usize = 8;
/// Files and mails in one variant's folders, archives and mailboxes together.
pub const ARCHIVE_FILES: usize = 10_000;
/// The patches, scripts and data files of one run, a patch counting once for each variant.
pub const PLAN_BYTES: usize = 64 * MIB;
/// The source files that one variant's patches change, together.
pub const PATCHED_BYTES: usize = 128 * MIB;
/// Of one patch, and of one file that it changes.
pub const PATCH_LINES: usize = 2_000_000;
/// What is compared and copied to place one variant's hunks.
pub const SEARCHED_BYTES: u64 = 2048 * MIB as u64;
pub const SPEC_BYTES: usize = 256 * KIB;
pub const SCRIPT_BYTES: usize = 8 * MIB;
/// The workloads' products of axes, before `exclude`.
pub const CELLS: usize = 10_000;
/// One workload's keys, its axes aside.
pub const WORKLOAD_BYTES: usize = 16 * KIB;
/// Flags, settings, variables or log patterns in one list.
pub const LIST_ITEMS: usize = 256;
/// The size of the kernel's default CPU set.
pub const CPUS: usize = 1024;
pub const AXES: usize = 16;
pub const WORKLOADS: usize = 500;
/// The base included.
pub const VARIANTS: usize = 64;
/// Of one variant, the base's included.
pub const PATCHES: usize = 1000;
/// Samples in one CSV.
pub const CSV_ROWS: usize = 250_000;
pub const CLIENTS: usize = 4096;
/// A cell's clients and background sessions together.
pub const CONNECTIONS: usize = 10_000;
/// In one weighted mix; pgbench takes no more.
pub const SCRIPTS: usize = 128;
/// Of pgbench's accounts table.
pub const PARTITIONS: u32 = 100_000;
/// Of one workload, beside the primary.
pub const NODES: usize = 4;
/// Transactions a second.
pub const RATE: std::ops::RangeInclusive<f64> = 0.1..=10_000_000.0;
/// Of one trial's time series. A longer trial's points span several seconds each.
pub const SERIES_POINTS: usize = 600;
/// The trials of one variant on one cell whose time series are kept.
pub const SERIES_TRIALS: usize = 5;
pub const ROUNDS: u32 = 100_000;
/// Any length of time in a spec.
pub const SPAN_SECONDS: u64 = 30 * 24 * 3600;
/// Nesting in a script's expressions.
pub const EXPRESSION_DEPTH: usize = 200;
/// What is kept of one run's log.
pub const LOG_BYTES: usize = 4 * MIB;
pub const RESULT_BYTES: usize = 128 * MIB;
/// Names of variants, workloads, axes, metrics, labels and hosts.
pub const NAME_CHARS: usize = 63;
/// Titles, subjects and the values of axes.
pub const TITLE_CHARS: usize = 300;
/// Paths, addresses, flags and the values of settings.
pub const TEXT_CHARS: usize = 4096;
/// Of an agent or a queued run, and the hosts that one run targets.
pub const LABELS: usize = 100;
/// On one page of a server's list.
pub const PAGE_ITEMS: usize = 500;
/// From one address.
pub const FAILED_LOGINS_PER_MINUTE: u32 = 10;
/// Pushed and scheduled runs by one token, unless the server is told otherwise.
pub const UPLOADS_PER_MINUTE: u32 = 600;

/// A limit in bytes as messages and docs write it.
pub fn size(bytes: usize) -> String {
    if bytes >= MIB { format!("{} MiB", bytes / MIB) } else { format!("{} KiB", bytes / KIB) }
}
