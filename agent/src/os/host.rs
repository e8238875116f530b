//! The machine that the agent runs on.

use super::procfs::{field, memory, read};
use patchbench_model::Host;

pub fn describe() -> Host {
    let system = rustix::system::uname();
    let cpu = |key| field(&read("/proc/cpuinfo")?, key).map(str::to_owned);
    let os = read("/etc/os-release").and_then(|text| {
        Some(
            text.lines()
                .find_map(|line| line.strip_prefix("PRETTY_NAME="))?
                .trim_matches('"')
                .to_owned(),
        )
    });
    let switch = |path| Some(read(path)? == "1");
    Host {
        name: system.nodename().to_string_lossy().into(),
        cpu: cpu("model name").unwrap_or_else(|| system.machine().to_string_lossy().into()),
        cores: cores(),
        memory_bytes: memory("MemTotal").unwrap_or(0),
        kernel: format!("Linux {}", system.release().to_string_lossy()),
        os: os.unwrap_or_default(),
        governor: read("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"),
        turbo: switch("/sys/devices/system/cpu/intel_pstate/no_turbo")
            .map(|off| !off)
            .or_else(|| switch("/sys/devices/system/cpu/cpufreq/boost")),
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The cores of a process that is pinned to `cpus`, or to none.
pub fn cores_among(cpus: &[usize]) -> usize {
    if cpus.is_empty() { cores() } else { cpus.len() }
}

/// The CPUs that the agent may use.
pub fn cpus() -> Vec<usize> {
    let allowed = rustix::thread::sched_getaffinity(None).unwrap_or_default();
    (0..rustix::thread::CpuSet::MAX_CPU).filter(|cpu| allowed.is_set(*cpu)).collect()
}
