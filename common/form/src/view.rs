//! What a page needs to know to draw the form.

use crate::names::WHOLE;
use crate::{Form, WorkloadRow};
use patchbench_intake::{Reader, patch};
use patchbench_model::spec::VariantSpec;
use patchbench_model::{Patch, Plan};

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
        let entry = self.written.files.read(path).ok()?;
        let versions = patch::series(&[(path.to_owned(), entry)]).ok()?;
        Some(versions.into_iter().flat_map(|version| version.patches).collect())
    }

    /// All that can be ticked.
    pub fn workloads(&self) -> impl Iterator<Item = WorkloadRow> {
        let workloads = self.draft.carried.workloads.iter().enumerate();
        workloads.map(|(index, workload)| WorkloadRow::of(index, workload))
    }

    /// The plan so far. Until the form [`Self::has_comparison`], a control stands in for a variant.
    pub fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()
    }

    pub fn has_comparison(&self) -> bool {
        !self.written.spec.variants.is_empty() || self.written.spec.measure.control
    }
}
