//! Which CPUs are best to pin work to.

use super::host;
use super::procfs::read;
use std::cmp::Reverse;
use std::path::Path;

/// A core below this share of the quickest one's speed is an efficiency core. Cores of one kind
/// differ by a few percent.
const SLOW: f64 = 0.8;

/// One for each of `wanted` busy processes, or as many as the agent can keep busy.
///
/// A quota counts as that many cores, since work on more would be stopped in the middle of turns.
pub fn best(wanted: usize) -> Vec<usize> {
    let mut cpus = ranked(Path::new("/sys/devices"), &host::cpus());
    cpus.truncate(wanted.min(host::cores()));
    cpus
}

struct Cpu {
    number: usize,
    /// Each of these is named by its lowest CPU. Hyperthreads share a core.
    core: usize,
    cache: usize,
    package: usize,
    is_slow: bool,
}

/// The `allowed` CPUs in the order in which the kernel would fill them: whole performance cores,
/// efficiency cores, and then second hyperthreads.
///
/// Within each kind, those that share a package and a last cache stay together, since locks cost
/// more across them. Higher numbers come first, since the first CPU tends to get the interrupts.
fn ranked(devices: &Path, allowed: &[usize]) -> Vec<usize> {
    let cpus = describe(devices, allowed);
    let rank = |cpu: &&Cpu| {
        let thread = cpus.iter().filter(|it| it.core == cpu.core && it.number > cpu.number).count();
        (thread, cpu.is_slow, Reverse((cpu.package, cpu.cache, cpu.core)))
    };
    let mut ranked = Vec::from_iter(&cpus);
    ranked.sort_by_cached_key(rank);
    ranked.into_iter().map(|cpu| cpu.number).collect()
}

/// What the kernel does not say, as in some containers, makes no difference between CPUs.
fn describe(devices: &Path, allowed: &[usize]) -> Vec<Cpu> {
    let file = |cpu: usize, name: &str| read(devices.join(format!("system/cpu/cpu{cpu}/{name}")));
    let lowest = |cpu, name| list(&file(cpu, name)?).first().copied();
    let speed = |cpu, name| file(cpu, name)?.parse::<f64>().ok();
    let slow_by = |name| {
        let quickest = allowed.iter().filter_map(|cpu| speed(*cpu, name)).fold(0.0, f64::max);
        allowed
            .iter()
            .copied()
            .filter(move |cpu| speed(*cpu, name).is_some_and(|it| it < SLOW * quickest))
    };
    // Intel names its efficiency cores, Arm gives capacities, and AMD's only have a lower clock.
    let mut slow = list(&read(devices.join("cpu_atom/cpus")).unwrap_or_default());
    slow.extend(["cpu_capacity", "cpufreq/cpuinfo_max_freq"].into_iter().flat_map(slow_by));
    let describe = |&number: &usize| Cpu {
        number,
        core: lowest(number, "topology/thread_siblings_list").unwrap_or(number),
        cache: lowest(number, "cache/index3/shared_cpu_list").unwrap_or(0),
        package: lowest(number, "topology/core_siblings_list").unwrap_or(0),
        is_slow: slow.contains(&number),
    };
    allowed.iter().map(describe).collect()
}

/// Reads a list such as `0-3,8`.
fn list(text: &str) -> Vec<usize> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    text.split(',').filter_map(range).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const THREADS: &str = "topology/thread_siblings_list";

    struct Sysfs(tempfile::TempDir);

    impl Sysfs {
        fn new() -> Self {
            Self(tempfile::tempdir().unwrap())
        }

        fn write(self, path: &str, text: &str) -> Self {
            let path = self.0.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{text}\n")).unwrap();
            self
        }

        fn set(self, cpus: &str, name: &str, text: &str) -> Self {
            let write = |tree: Self, cpu| tree.write(&format!("system/cpu/cpu{cpu}/{name}"), text);
            list(cpus).into_iter().fold(self, write)
        }

        fn group(self, name: &str, groups: &str) -> Self {
            groups.split(' ').fold(self, |tree, group| tree.set(group, name, group))
        }

        fn ranked(&self, allowed: &str) -> Vec<usize> {
            ranked(self.0.path(), &list(allowed))
        }
    }

    #[test]
    fn every_core_is_used_before_a_second_hyperthread() {
        assert_eq!(Sysfs::new().group(THREADS, "0-1 2-3").ranked("0-3"), [3, 1, 2, 0]);
        assert_eq!(Sysfs::new().group(THREADS, "0,2 1,3").ranked("0-3"), [3, 2, 1, 0]);
    }

    #[test]
    fn efficiency_cores_come_after_performance_cores() {
        let intel = Sysfs::new().group(THREADS, "0-1 2-3 4 5").write("cpu_atom/cpus", "4-5");
        assert_eq!(intel.ranked("0-5"), [3, 1, 5, 4, 2, 0]);
        let arm = Sysfs::new().set("0-1", "cpu_capacity", "1024").set("2-3", "cpu_capacity", "446");
        assert_eq!(arm.ranked("0-3"), [1, 0, 3, 2]);
        let clock = "cpufreq/cpuinfo_max_freq";
        let amd = Sysfs::new().set("0", clock, "5100000").set("1", clock, "4900000");
        assert_eq!(amd.set("2", clock, "3300000").ranked("0-2"), [1, 0, 2]);
    }

    #[test]
    fn only_the_cpuset_counts() {
        let host = Sysfs::new().group(THREADS, "0-1 2-3 4-5").write("cpu_atom/cpus", "6-7");
        assert_eq!(host.ranked("0-2,7"), [2, 1, 7, 0]);
        assert_eq!(host.ranked("6-7"), [7, 6]);
    }

    #[test]
    fn a_few_clients_stay_within_one_cache_and_package() {
        let host = Sysfs::new()
            .group("topology/core_siblings_list", "0,2,4,6 1,3,5,7")
            .group("cache/index3/shared_cpu_list", "0,4 2,6 1,5 3,7");
        assert_eq!(host.ranked("0-7"), [7, 3, 5, 1, 6, 2, 4, 0]);
    }

    #[test]
    fn a_host_that_says_nothing_is_filled_from_the_end() {
        assert_eq!(Sysfs::new().ranked("0-2,511"), [511, 2, 1, 0]);
        assert_eq!(best(usize::MAX).len(), host::cores());
        assert_eq!(best(1).len(), 1);
    }
}
