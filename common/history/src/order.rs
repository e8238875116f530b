//! One comparison that is wanted, and the plan of the run that makes it.

use crate::{Commit, Comparison};
use patchbench_model::value::List;
use patchbench_model::words::shortened;
use patchbench_model::{Cell, Percent, Plan, Source, Stop, Variant};

/// Chooses each comparison from the outcomes of those before it.
pub trait Search {
    /// There is none once the search is over.
    fn next(&self) -> Option<Order>;

    /// Takes the outcome of the order that [`Self::next`] gives.
    fn record(&mut self, comparison: Comparison);
}

#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    /// Says why, such as `Bisection, 16 commits left`.
    pub purpose: String,
    pub from: Commit,
    pub to: Commit,
    /// The only cell to measure.
    pub cell: Option<Cell>,
    pub effort: Effort,
    /// Counts a search's orders. Each gets its own link orders and random streams.
    pub number: u64,
}

/// An order may ask for less than its plan does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effort {
    AsPlanned,
    Rounds(u32),
    Precision(Percent),
}

impl Order {
    /// For a first commit, which is compared with itself.
    pub const FIRST_ROUNDS: u32 = 6;

    /// `template` gives the repository, the base's flags and settings, and the workloads.
    pub fn plan(&self, template: &Plan) -> Plan {
        let (mut plan, from, to) = (template.clone(), &self.from, &self.to);
        if let Source::Git { git_ref, .. } = &mut plan.source {
            *git_ref = Some(from.id.clone());
        }
        let base = Variant { name: from.short(), ..template.variants[0].clone() };
        let name = if from.id == to.id { "control".into() } else { to.short() };
        // Commits of one content are one build, so the later is measured as a control.
        let git_ref = (from.tree != to.tree).then(|| to.id.clone());
        let subject = shortened(&to.subject.replace(char::is_control, " "), 100);
        plan.title = format!("{}: {} ({subject}) against {}", self.purpose, to.short(), base.name);
        plan.variants = vec![base.clone(), Variant { name, git_ref, ..base }];
        plan.name_base_by_version = false;
        plan.measure.reference = None;
        plan.measure.seed = plan.measure.seed.wrapping_add(self.number << 32);
        plan.measure.stop = match (self.effort, plan.measure.stop) {
            (Effort::Rounds(rounds), Stop::Rounds(most)) => Stop::Rounds(rounds.min(most)),
            (Effort::Rounds(rounds), _) => Stop::Rounds(rounds),
            (Effort::Precision(enough), Stop::Precision { precision, budget }) => {
                Stop::Precision { precision: Percent(enough.0.max(precision.0)), budget }
            }
            (_, stop) => stop,
        };
        if let Some(cell) = &self.cell {
            narrow(&mut plan, cell);
        }
        plan
    }
}

fn narrow(plan: &mut Plan, cell: &Cell) {
    plan.measure.hunt = false;
    plan.workloads.retain(|workload| workload.name == cell.workload);
    for spec in plan.workloads.iter_mut().map(|workload| &mut workload.spec) {
        spec.candidate = false;
        spec.exclude = Default::default();
        spec.axes.extend(cell.axes.iter().map(|(axis, it)| (axis.clone(), List(vec![it.clone()]))));
    }
}
