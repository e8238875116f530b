//! The CPU's count of instructions in user space, where the host has counters and allows them.

use crate::os::process::Process;
use perf_event::events::{Event, Hardware};
use perf_event::{Builder, Counter};
use std::io;

/// Counts for some processes, and for all that they start later.
pub struct Instructions(Vec<Counter>);

impl Instructions {
    pub fn start(processes: &[Process]) -> io::Result<Self> {
        Self::of_event(Hardware::INSTRUCTIONS.into(), processes)
    }

    fn of_event(event: Event, processes: &[Process]) -> io::Result<Self> {
        let open = |process: &Process| {
            let mut builder = Builder::new().kind(event.clone()).observe_pid(process.0 as i32);
            builder.inherit(true);
            let mut counter = builder.build()?;
            counter.enable()?;
            Ok(counter)
        };
        processes.iter().map(open).collect::<io::Result<_>>().map(Self)
    }

    /// A count is unknown if the counter had to take turns with another.
    pub fn finish(self) -> Option<u64> {
        let read = |mut counter: Counter| {
            let read = counter.read_count_and_time().ok()?;
            (read.time_running == read.time_enabled).then_some(read.count)
        };
        self.0.into_iter().map(read).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use perf_event::events::Software;
    use std::io::Write;
    use std::process::{Command, Stdio};

    /// Many hosts have no hardware counters, so page faults stand in for instructions.
    #[test]
    fn children_that_have_ended_are_counted() {
        let faults = |script: &str| {
            let mut shell = Command::new("sh").stdin(Stdio::piped()).spawn().unwrap();
            let counted =
                Instructions::of_event(Software::PAGE_FAULTS.into(), &[Process(shell.id())]);
            shell.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
            shell.wait().unwrap();
            counted.expect("perf may sample; see `agent doctor`").finish().unwrap()
        };
        assert!(faults(&"/bin/true\n".repeat(50)) > faults("") + 50 * 20);
    }
}
