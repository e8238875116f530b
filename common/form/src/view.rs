//! What a page needs to know to draw the form.

use crate::names::WHOLE;
use crate::places::{self, Kind};
use crate::{Form, WorkloadRow, paths, series, workloads};
use patchbench_model::spec::VariantSpec;
use patchbench_model::{Patch, Plan};
use std::collections::BTreeMap;

impl Form {
    /// The value of the hidden field [`crate::names::CARRIED`].
    pub fn carried(&self) -> String {
        serde_json::to_string(&self.draft.carried).expect("it has only plain keys")
    }

    pub fn typed(&self, field: &str) -> &str {
        self.draft.typed(field)
    }

    /// What is wrong with a field or a part of the form.
    pub fn problem(&self, name: &str) -> Option<&str> {
        self.problems.get(name).map(String::as_str)
    }

    /// Whether a field whose name starts so has a problem.
    pub fn has_problem_under(&self, prefix: &str) -> bool {
        self.problems.keys().any(|name| name.starts_with(prefix))
    }

    /// How many fields and parts have a problem. The form as a whole is not counted.
    pub fn problem_count(&self) -> usize {
        self.problems.keys().filter(|name| *name != WHOLE).count()
    }

    /// Each comes with the number in its fields' names.
    pub fn variants(&self) -> impl Iterator<Item = (usize, &VariantSpec)> {
        self.draft.carried.variants.iter().map(|(number, variant)| (*number, variant))
    }

    /// The paths of the patches that every variant gets.
    pub fn base_patches(&self) -> &[String] {
        &self.draft.carried.spec.base.patches
    }

    /// It is None while the file at this path has yet to be uploaded.
    pub fn patches_at(&self, path: &str) -> Option<Vec<Patch>> {
        series::patches_at(&self.written.files, &[path.to_owned()])
    }

    /// The files that are no patches, each with whether it is there or has yet to be uploaded.
    pub fn other_files(&self) -> BTreeMap<String, bool> {
        let (files, places) = (&self.draft.carried.files, self.draft.places());
        let is_patch = |name: &&String| {
            places.iter().any(|it| it.kind == Kind::Patches && paths::is_within(&it.path, name))
        };
        let named = self.written.spec.workloads.iter().flat_map(places::of_workload);
        let missing = named.filter(|it| {
            it.kind == Kind::File
                && !paths::is_pattern(&it.path)
                && !paths::holds(self.files(), &it.path)
        });
        let present = files.keys().filter(|name| !is_patch(name)).map(|name| (name.clone(), true));
        present.chain(missing.map(|place| (place.path, false))).collect()
    }

    /// All that can be ticked.
    pub fn workloads(&self) -> impl Iterator<Item = WorkloadRow> {
        self.draft.rows().into_iter().map(|(row, _)| row)
    }

    /// Those that were chosen, in the order in which they run.
    pub fn workload_names(&self) -> Vec<&str> {
        self.written.spec.workloads.iter().map(workloads::name).collect()
    }

    /// Whether no workload is chosen, so that the agent finds those that run the patch.
    pub fn is_review(&self) -> bool {
        self.written.is_review
    }

    /// The plan so far. Until the form [`Self::has_comparison`], a control stands in for a variant.
    /// Until a review is scheduled, one workload may stand in for the suite.
    pub fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()
    }

    pub fn has_comparison(&self) -> bool {
        !self.written.spec.variants.is_empty() || self.written.spec.measure.control
    }
}
