//! The programs that the agent needs, and how to get them.

use anyhow::{Result, bail};

pub const FOR_BUILDING: &[&str] = &["gcc", "make", "bison", "flex", "perl"];

pub fn is_installed(program: &str) -> bool {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders).any(|folder| folder.join(program).is_file())
}

/// Fails naming all that are missing, with the command that installs them.
pub fn require(programs: &[&str]) -> Result<()> {
    let missing: Vec<_> =
        programs.iter().copied().filter(|program| !is_installed(program)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    bail!("this host lacks {}; install with: {}", missing.join(", "), install_command(&missing))
}

pub fn install_command(programs: &[&str]) -> String {
    let uses_dnf = is_installed("dnf");
    let is_ubuntu =
        super::procfs::read("/etc/os-release").is_some_and(|text| text.contains("ubuntu"));
    let packages = programs.iter().map(|program| match (*program, uses_dnf) {
        ("bwrap", _) => "bubblewrap",
        ("gcc", false) => "gcc libc6-dev",
        ("xz", false) => "xz-utils",
        ("perf", false) if is_ubuntu => "linux-tools-$(uname -r)",
        ("perf", false) => "linux-perf",
        (same, _) => same,
    });
    let sudo = if rustix::process::geteuid().is_root() { "" } else { "sudo " };
    format!(
        "{sudo}{} install {}",
        if uses_dnf { "dnf" } else { "apt-get" },
        packages.collect::<Vec<_>>().join(" ")
    )
}
