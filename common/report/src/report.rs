//! Puts a report together.

use crate::compare::{Comparer, is_shown};
use crate::hunt::Hunt;
use crate::letter::Letter;
use crate::metric::never_yielded;
use crate::options::{Error, Format, MoreOptions, Options, Verdict};
use crate::view::{CellEvidence, Fact, FailureNote, Step, Table, VariantReach, Warning};
use crate::words::distinct;
use crate::{evidence, failures, footer, hunt, overview, render, summary, table, warnings};
use patchbench_model::{Percent, RunResult, design::WorkloadDesign};

/// Everything that is said about one result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    pub title: String,
    /// One sentence.
    pub summary: String,
    /// The variant that the others are compared with.
    pub reference: String,
    pub margin: Percent,
    /// Empty where nothing was measured.
    pub tables: Vec<Table>,
    /// Explains the marks in the tables; may be empty.
    pub legend: String,
    /// Where the cells were chosen from many.
    pub hunt: Option<Hunt>,
    /// Which patch of a series causes what.
    pub steps: Vec<Step>,
    /// For each variant whose source differs from the base's.
    pub reach: Vec<VariantReach>,
    pub failures: Vec<FailureNote>,
    pub warnings: Vec<Warning>,
    /// As a fraction, how far from 1 the interval of a control reaches in its worst cell.
    pub noise_floor: Option<f64>,
    pub evidence: Vec<CellEvidence>,
    pub footer: Vec<Fact>,
    /// Repeats the run.
    pub command: Option<String>,
    /// Every variant, metric and axis that [`Options`](crate::Options) may name, less the
    /// secondary metrics that no trial yielded.
    pub variants: Vec<String>,
    pub metrics: Vec<String>,
    pub axes: Vec<String>,
    pub(crate) options: Options,
    pub(crate) more: MoreOptions,
    pub(crate) letter: Letter,
    pub(crate) observations: render::json::Observations,
}

impl Report {
    pub fn new(result: &RunResult, options: &Options) -> Result<Self, Error> {
        Self::with(result, options, &MoreOptions::default())
    }

    pub fn with(result: &RunResult, options: &Options, more: &MoreOptions) -> Result<Self, Error> {
        result.validate().map_err(|error| Error::Damaged(error.to_string()))?;
        let design = &result.design;
        let variants = design.variants.clone();
        let metrics = design.workloads.iter().flat_map(|it| &it.metrics);
        let metrics = distinct(metrics.map(|metric| metric.name.clone()));
        let axes = distinct(design.cells.iter().flat_map(|cell| cell.axes.keys().cloned()));

        let options = options.resolved(&variants, &metrics, &axes)?;
        let absent = never_yielded(result);
        let metrics = distinct(design.workloads.iter().flat_map(|workload| {
            let names = workload.metrics.iter().map(|metric| &metric.name);
            names.filter(|name| !absent.contains(&(&workload.name, name))).cloned()
        }));
        let is_reference = |name: &String| options.reference.as_ref() == Some(name);
        let reference = variants.iter().position(is_reference).unwrap_or(0);
        let (metric, margin) = (options.metric.as_deref(), options.margin.unwrap_or(design.margin));
        let comparer = Comparer::new(result, reference, metric, margin);
        let compare = |reference, others: &[usize]| {
            let mut tables = compare_all(&comparer, metric, reference, others);
            tables.retain(|table| !absent.contains(&(&table.workload, &table.metric)));
            tables
        };

        let others: Vec<usize> = (0..variants.len()).filter(|it| *it != reference).collect();
        let mut tables = compare(reference, &others);
        if result.screening().is_some() {
            hunt::sort(&mut tables);
        }
        let layout = overview::layout(&options, more, variants.len());
        let legend = table::lay_out(&mut tables, &layout, margin);
        tables.iter_mut().for_each(|table| overview::apply(table, more));
        let copies: Vec<usize> =
            (1..variants.len()).filter(|it| comparer.is_control(*it, 0)).collect();
        let controls = if copies.is_empty() { Vec::new() } else { compare(0, &copies) };
        let noise_floor = (controls.iter().flat_map(Table::comparisons))
            .filter_map(|(_, it)| Some((1.0 - it.low?).max(it.high? - 1.0)))
            .reduce(f64::max);
        let footer = footer::facts(&comparer, &tables, noise_floor);
        Ok(Self {
            title: result.title.clone(),
            summary: match metric.filter(|_| tables.is_empty() && !result.trials.is_empty()) {
                Some(metric) => format!("No trial yielded {metric}."),
                None => summary::sentence(&comparer, &tables, reference),
            },
            reference: variants[reference].clone(),
            margin,
            legend,
            hunt: hunt::describe(result, &tables, margin),
            steps: summary::steps(&comparer, compare),
            reach: comparer.reaches.describe(),
            failures: failures::list(result, metric),
            warnings: [
                warnings::missing_metrics(&comparer, metric),
                warnings::list(&comparer, &tables, &controls),
            ]
            .concat(),
            noise_floor,
            evidence: evidence::by_cell(result, reference),
            letter: Letter::new(result, &options, more.attach, &footer),
            more: more.clone(),
            footer,
            command: result
                .provenance
                .as_ref()
                .map(|it| it.command.clone())
                .filter(|it| !it.is_empty()),
            observations: render::json::Observations::new(result),
            tables,
            variants,
            metrics,
            axes,
            options,
        })
    }

    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => render::text::render(self, render::Reader::Operator),
            Format::Markdown => render::markdown::render(self),
            Format::Csv => render::csv::render(self),
            Format::Json => render::json::render(self),
            Format::Mail => render::mail::render(self),
        }
    }

    /// The text of [`Format::Mail`], without its headers and attachments.
    pub fn mail_body(&self) -> String {
        render::mail::body(self)
    }

    /// What it was made with.
    pub fn more_options(&self) -> &MoreOptions {
        &self.more
    }

    /// Whether some comparison has this verdict. A control never counts as faster or slower, and
    /// any listed failure counts as failed.
    pub fn any(&self, verdict: Verdict) -> bool {
        let mut comparisons = self.tables.iter().flat_map(Table::comparisons);
        comparisons.any(|(_, it)| it.verdict == verdict && !it.is_noise())
            || (verdict == Verdict::Failed && !self.failures.is_empty())
    }
}

/// One table for each workload and shown metric; none before the first trial.
fn compare_all(
    comparer: &Comparer,
    asked: Option<&str>,
    reference: usize,
    others: &[usize],
) -> Vec<Table> {
    let RunResult { design, trials, .. } = comparer.result;
    let mut tables = Vec::new();
    for WorkloadDesign { name, metrics } in design.workloads.iter().filter(|_| !trials.is_empty()) {
        let cells = || (0..design.cells.len()).filter(|cell| design.cells[*cell].workload == *name);
        for metric in metrics.iter().filter(|metric| is_shown(metric, asked)) {
            let compared = cells().map(|cell| comparer.compare(cell, metric, reference, others));
            tables.push(Table::new(name, metric, compared.collect()));
        }
    }
    tables.retain(|table| !table.cells.is_empty());
    tables
}
