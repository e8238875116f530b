//! Says what the cells ran of each variant's changed code.

use crate::number;
use crate::view::{CellReach, VariantReach, Warning, WarningKind};
use crate::words::{distinct, grouped, listed};
use patchbench_model::RunResult;
use patchbench_model::reach::{ChangedCode, Reach};
use patchbench_model::screening::RegressionTests;
use patchbench_model::words::counted;
use std::collections::{BTreeMap, BTreeSet};

/// Longer lists end in `and 7 more`. JSON has all the functions.
const MOST_FUNCTIONS: usize = 20;
const MOST_PLACES: usize = 4;

/// The reach of every variant in a result.
pub(crate) struct Reaches<'a> {
    result: &'a RunResult,
    /// By variant. It is empty for a result that records no reach.
    variants: Vec<OfVariant<'a>>,
}

struct OfVariant<'a> {
    name: &'a str,
    changed: &'a ChangedCode,
    /// The cells whose reach is known.
    cells: BTreeMap<usize, &'a Reach>,
    is_known_everywhere: bool,
    /// The changed functions that ran in cells that a hunt did not go on to measure.
    run_elsewhere: BTreeSet<usize>,
    regression_tests: Option<&'a RegressionTests>,
}

impl<'a> Reaches<'a> {
    pub fn new(result: &'a RunResult) -> Self {
        let builds = result.provenance.iter().flat_map(|known| &known.builds);
        let of_variant = |(index, (name, changed)): (usize, (&'a String, Option<_>))| {
            let own = result.evidence.iter().filter(|it| it.variant == index);
            let cells: BTreeMap<_, _> =
                own.filter_map(|it| Some((it.cell, it.reach.as_ref()?))).collect();
            let is_known_everywhere = !cells.is_empty() && cells.len() == result.design.cells.len();
            let run_elsewhere = result.screening().and_then(|it| it.functions.get(&index).cloned());
            let run_elsewhere = run_elsewhere.unwrap_or_default();
            let regression_tests =
                result.screening().and_then(|it| it.regression_tests.get(&index));
            Some(OfVariant {
                name,
                changed: changed?,
                cells,
                is_known_everywhere,
                run_elsewhere,
                regression_tests,
            })
        };
        let changes = result.design.variants.iter().zip(builds.map(|it| it.changed.as_ref()));
        let variants: Option<_> = changes.enumerate().map(of_variant).collect();
        Self { result, variants: variants.unwrap_or_default() }
    }

    pub fn of_cell(&self, cell: usize, variant: usize) -> CellReach {
        let Some(variant) = self.variants.get(variant) else { return CellReach::NotRecorded };
        match variant.cells.get(&cell) {
            Some(&&Reach { lines, of, per_second, .. }) => {
                CellReach::Known { lines, of, per_second }
            }
            None if variant.changes_code() => CellReach::Unknown,
            None => CellReach::NoChangedCode,
        }
    }

    /// What no cell ran, as the subject of a sentence: `the patch`, or `the patch of v2` if the
    /// run has others.
    pub fn unreached(&self) -> Option<String> {
        let changed = self.variants.iter().filter(|it| it.changed.files > 0);
        let (unreached, others): (Vec<_>, Vec<_>) = changed.partition(|it| it.is_unreached());
        let names = listed(unreached.iter().map(|it| it.name), MOST_PLACES);
        let owner = if others.is_empty() { String::new() } else { format!(" of {names}") };
        // A changed struct or constant may be at work though no line ran.
        let is_whole = unreached.iter().all(|it| it.changed.uncounted.is_empty());
        let part = if is_whole { "" } else { "the statements changed by " };
        (!unreached.is_empty()).then(|| format!("{part}the patch{owner}"))
    }

    pub fn describe(&self) -> Vec<VariantReach> {
        let changed = self.variants.iter().filter(|it| it.changed.files > 0);
        changed.map(|it| it.describe(self.result)).collect()
    }

    pub fn warnings(&self) -> Vec<Warning> {
        [self.not_reached(), self.not_built()].into_iter().flatten().collect()
    }

    fn not_reached(&self) -> Option<Warning> {
        let unreached: Vec<_> = self.variants.iter().filter(|it| it.is_unreached()).collect();
        let names = listed(unreached.iter().map(|it| it.name), 6);
        let mut message = format!("No cell ran a changed line of {names} while it was timed.");
        if unreached.iter().any(|it| it.cells.values().any(|reach| reach.untimed_lines > 0)) {
            message += " Some ran before that, as at the start of a node or a session, and may still have an effect.";
        }
        if unreached.iter().any(|it| !it.changed.uncounted.is_empty()) {
            message += " Other changes have no line to run, and may still have an effect.";
        }
        (!unreached.is_empty()).then(|| Warning {
            cells: vec![None],
            kind: WarningKind::PatchNotReached,
            message,
            remedy: "Measure a workload that runs the changed functions.".into(),
        })
    }

    fn not_built(&self) -> Option<Warning> {
        let (mut clauses, mut flags, mut is_any_unloaded) = (Vec::new(), Vec::new(), false);
        for variant in &self.variants {
            // Code for other systems or for assertions matters only where there is no other.
            let unbuilt = (variant.changed.unbuilt.iter())
                .filter(|it| it.flag.is_some() || variant.changed.functions.is_empty());
            flags.extend(unbuilt.clone().filter_map(|it| it.flag.as_deref()));
            let unloaded = variant.unloaded();
            is_any_unloaded |= !unloaded.is_empty();
            let places: Vec<_> =
                unbuilt.map(|it| format!("{} is not built", it.place)).chain(unloaded).collect();
            if !places.is_empty() {
                clauses.push((listed(places, MOST_PLACES), variant.name));
            }
        }
        let clause = |(places, names): (_, Vec<_>)| format!("in {}, {places}", listed(names, 6));
        let clauses: Vec<_> = grouped(clauses).into_iter().map(clause).collect();
        let mut remedies = Vec::new();
        if !flags.is_empty() {
            remedies.push(format!("Add {} to the base's configure.", distinct(flags).join(" ")));
        }
        if is_any_unloaded {
            remedies.push("Measure a workload that uses that program or module.".into());
        }
        if remedies.is_empty() {
            remedies.push("Measure on a host and with flags that build this code.".into());
        }
        (!clauses.is_empty()).then(|| Warning {
            cells: vec![None],
            kind: WarningKind::PatchNotBuilt,
            message: format!(
                "Changed code is in none of the programs that ran: {}.",
                clauses.join("; ")
            ),
            remedy: remedies.join(" "),
        })
    }
}

impl OfVariant<'_> {
    fn changes_code(&self) -> bool {
        let ChangedCode { functions, uncounted, unbuilt, problem, .. } = self.changed;
        !(functions.is_empty() && uncounted.is_empty() && unbuilt.is_empty() && problem.is_none())
    }

    fn is_unreached(&self) -> bool {
        self.is_known_everywhere && self.cells.values().all(|reach| reach.lines == 0)
    }

    /// A phrase for each changed file whose programs ran in no cell.
    fn unloaded(&self) -> Vec<String> {
        let is_unloaded = |file: &String| {
            self.is_known_everywhere
                && self.cells.values().all(|reach| reach.unloaded_files.contains(file))
        };
        let unloaded = self.changed.programs.iter().filter(|(file, _)| is_unloaded(file));
        unloaded
            .map(|(file, programs)| format!("{file} is only in {}", listed(programs, 3)))
            .collect()
    }

    fn describe(&self, result: &RunResult) -> VariantReach {
        let has_run = |index: &usize| {
            self.run_elsewhere.contains(index)
                || self.cells.values().any(|it| it.functions.contains_key(index))
        };
        let is_complete = self.is_known_everywhere
            && result
                .screening()
                .is_none_or(|it| it.skipped == 0 && (it.counted > 0 || it.only_screened == 0));
        let not_run: Vec<_> = (self.changed.functions.iter().enumerate())
            .filter(|(index, it)| {
                !self.cells.is_empty() && !has_run(index) && !it.is_partly_counted
            })
            .map(|(_, it)| format!("{} ({})", it.name, file_name(&it.file)))
            .collect();
        let not_run = distinct(not_run);
        let mut sentences = vec![self.extent(result)];
        if !not_run.is_empty() {
            let subject = if is_complete { "No cell" } else { "No cell whose reach is known" };
            sentences.push(format!(
                "{subject} ran the changes in {}.",
                listed(&not_run, MOST_FUNCTIONS)
            ));
            sentences.extend(self.tests_that_run(|index| !has_run(index)));
        }
        let ChangedCode { functions, uncounted, unbuilt, .. } = self.changed;
        let partly = functions.iter().filter(|it| it.is_partly_counted).map(|it| &it.name);
        if let names @ [_, ..] = &distinct(partly)[..] {
            let names = listed(names, MOST_PLACES);
            sentences.push(format!("Only some of the files that inline {names} are counted."));
        }
        if !uncounted.is_empty() {
            let files = listed(uncounted.iter().map(|it| file_name(it)), MOST_PLACES);
            sentences.push(format!("Changes with no line to run are in {files}."));
        }
        if !unbuilt.is_empty() {
            let places = listed(unbuilt.iter().map(|it| &it.place), MOST_PLACES);
            sentences.push(format!("The build leaves out {places}."));
        }
        VariantReach { variant: self.name.into(), text: sentences.join(" "), not_run }
    }

    /// A sentence on the regression tests that run these functions, if they were looked for.
    fn tests_that_run(&self, is_wanted: impl Fn(&usize) -> bool) -> Option<String> {
        let RegressionTests { untried, by_function, .. } = self.regression_tests?;
        let wanted = by_function.iter().filter(|(index, _)| is_wanted(index));
        let named = wanted
            .filter_map(|(index, tests)| Some((tests, &self.changed.functions.get(*index)?.name)));
        let clause = |(tests, names): (&Vec<String>, Vec<_>)| {
            format!("{} in {}", listed(names, MOST_PLACES), listed(tests, MOST_PLACES))
        };
        let clauses = Vec::from_iter(grouped(named).into_iter().take(MOST_FUNCTIONS).map(clause));
        let lacks_tests = |index| is_wanted(&index) && !by_function.contains_key(&index);
        let rest = match *untried > 0 && (0..self.changed.functions.len()).any(lacks_tests) {
            true => format!(" ({} not tried)", counted(*untried, "test")),
            false => String::new(),
        };
        Some(match clauses.is_empty() {
            true => format!("No regression test was seen to run them either{rest}."),
            false => format!(
                "As a start for a workload, the regression tests run {}{rest}.",
                clauses.join("; ")
            ),
        })
    }

    /// The first sentence, which follows the variant's name.
    fn extent(&self, result: &RunResult) -> String {
        let busiest = self.cells.iter().max_by_key(|(_, reach)| reach.per_second);
        let most = self.cells.values().map(|reach| reach.lines).max().unwrap_or(0);
        match (busiest, &self.changed.problem) {
            (None, Some(problem)) => format!("unknown, because {problem}."),
            (None, _) if self.changes_code() => "unknown.".into(),
            (None, _) => "only comments, spacing, documentation or tests changed.".into(),
            (Some((_, reach)), _) if most == 0 => {
                let place = if self.is_known_everywhere { "" } else { " where reach is known" };
                format!("0 of {} ran{place}.", counted(reach.of, "changed line"))
            }
            (Some((cell, reach)), _) => {
                let (lines, rate) = (counted(reach.of, "changed line"), spoken(reach.per_second));
                match self.cells.len() {
                    1 => format!("{most} of {lines} ran, {rate} times a second in all."),
                    _ => format!(
                        "up to {most} of {lines} ran in a cell, most often in {} ({rate} times a second in all).",
                        result.design.cells[*cell]
                    ),
                }
            }
        }
    }
}

/// A count that varies from run to run needs no more than its first digits.
fn spoken(count: u64) -> String {
    match count {
        ..1_000_000 => count.to_string(),
        _ => format!("{} million", number::rough(count as f64 / 1e6)),
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
