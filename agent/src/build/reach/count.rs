//! Reads the counters of an instrumented engine's programs.

use crate::os::files;
use anyhow::{Result, ensure};
use patchbench_model::reach::Reach;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Where an instrumented engine counts what.
#[derive(Default)]
pub struct Counters {
    /// For each object, its file of counts and how many slots that has. Slot 0 counts loads.
    pub objects: Vec<(PathBuf, usize)>,
    /// By the index of a changed function and the line's number.
    pub lines: BTreeMap<(usize, u32), Vec<Slots>>,
    /// The objects that hold each changed file.
    pub files: BTreeMap<String, BTreeSet<usize>>,
    /// How many changed lines the build leaves out.
    pub unbuilt_lines: usize,
    /// Changed lines may also run where nothing counts them.
    pub is_partial: bool,
}

/// The blocks that hold one line in one object.
pub struct Slots {
    pub object: usize,
    pub slots: Vec<usize>,
}

/// By object, then by slot.
type Counts = Vec<Vec<u64>>;

impl Counters {
    fn read(&self) -> Result<Counts> {
        let read = |(file, slots): &(PathBuf, usize)| {
            let length = files::open(file)?.metadata()?.len();
            ensure!(length == 8 * *slots as u64, "a program damaged the file of its counts");
            Ok(files::read(file)?.as_chunks().0.iter().map(|it| u64::from_ne_bytes(*it)).collect())
        };
        self.objects.iter().map(read).collect()
    }

    fn read_since(&self, earlier: &Counts) -> Result<Counts> {
        Ok(less(self.read()?, earlier))
    }
}

fn less(mut counts: Counts, others: &Counts) -> Counts {
    let pairs = counts.iter_mut().flatten().zip(others.iter().flatten());
    pairs.for_each(|(count, other)| *count = count.saturating_sub(*other));
    counts
}

/// What the programs run from its creation on. Only one may be in use for an engine at a time.
pub struct Count<'a> {
    counters: &'a Counters,
    at_start: Counts,
    open_piece: Option<(Counts, Instant)>,
    /// What every piece runs besides its timed work.
    overhead: Counts,
    in_pieces: Counts,
    timed: Duration,
}

impl<'a> Count<'a> {
    pub(super) fn start(counters: &'a Counters) -> Result<Self> {
        let zeros: Counts = counters.objects.iter().map(|(_, slots)| vec![0; *slots]).collect();
        Ok(Self {
            counters,
            at_start: counters.read()?,
            open_piece: None,
            overhead: zeros.clone(),
            in_pieces: zeros,
            timed: Duration::ZERO,
        })
    }

    /// Takes what `overhead` runs, such as the start of sessions, off every later piece.
    pub fn discount(&mut self, overhead: impl FnOnce() -> Result<()>) -> Result<()> {
        let before = self.counters.read()?;
        overhead()?;
        self.overhead = self.counters.read_since(&before)?;
        Ok(())
    }

    /// Marks the beginning of a piece of work that a trial would time.
    pub fn begin_piece(&mut self) -> Result<()> {
        self.open_piece = Some((self.counters.read()?, Instant::now()));
        Ok(())
    }

    pub fn end_piece(&mut self) -> Result<()> {
        let Some((before, began)) = self.open_piece.take() else { return Ok(()) };
        self.timed += began.elapsed();
        let piece = less(self.counters.read_since(&before)?, &self.overhead);
        let pairs = self.in_pieces.iter_mut().flatten().zip(piece.iter().flatten());
        pairs.for_each(|(sum, count)| *sum = sum.saturating_add(*count));
        Ok(())
    }

    pub fn has_seen_a_line(&self) -> bool {
        self.counters.lines.values().any(|holders| executions(holders, &self.in_pieces) > 0.0)
    }

    /// There is none if no line was seen to run but some may have run unseen.
    pub fn reach(&self) -> Result<Option<Reach>> {
        ensure!(!self.timed.is_zero(), "nothing was timed");
        let (counters, mut reach) = (self.counters, Reach::default());
        let ever = counters.read_since(&self.at_start)?;
        // Rounding up keeps a line that ran once from becoming zero.
        let per_second = |count: f64| (count / self.timed.as_secs_f64()).ceil() as u64;
        let mut total = 0.0;
        for ((function, line), holders) in &counters.lines {
            let count = executions(holders, &self.in_pieces);
            if count > 0.0 {
                reach.lines += 1;
                reach.lines_run.entry(*function).or_default().insert(*line);
                total += count;
                let busiest = reach.functions.entry(*function).or_default();
                *busiest = per_second(count).max(*busiest);
            } else if executions(holders, &ever) > 0.0 {
                reach.untimed_lines += 1;
            }
        }
        reach.of = counters.lines.len() + counters.unbuilt_lines;
        reach.per_second = per_second(total);
        let files = counters.files.iter();
        let unloaded = files.filter(|(_, objects)| objects.iter().all(|it| ever[*it][0] == 0));
        reach.unloaded_files = unloaded.map(|(file, _)| file.clone()).collect();
        Ok((reach.lines > 0 || !counters.is_partial).then_some(reach))
    }
}

/// A line such as a loop's head is in several blocks, and runs as often as the busiest.
fn executions(holders: &[Slots], counts: &Counts) -> f64 {
    let busiest = |it: &Slots| it.slots.iter().map(|slot| counts[it.object][*slot]).max();
    holders.iter().filter_map(busiest).map(|count| count as f64).sum()
}
