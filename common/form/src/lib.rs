//! The form that schedules a run, without its markup. Each request holds all of the form's state,
//! and gets it back checked. No I/O happens here.

mod axes;
mod bundle;
mod check;
mod draft;
mod fields;
mod load;
pub mod names;
mod pasted;
mod paths;
mod places;
mod series;
mod uploads;
mod view;
mod workloads;

pub use patchbench_intake::Error;
pub use workloads::{Group, WorkloadRow};

use bundle::Upload;
use draft::{Draft, Written};
use fields::Fields;
use names::{ACTION, CARRIED, FILE_FOR, TOML, UPLOAD, WHOLE};
use patchbench_intake as intake;
use patchbench_model::farm::Submission;
use patchbench_model::{Files, Plan, Spec, Value};

const DEFAULT_RELEASE: &str = "18";
/// A dropped folder may hold any number of files that are of no use.
const MOST_REFUSALS: usize = 10;

/// One part of a `multipart/form-data` request.
pub struct Part {
    pub name: String,
    pub file_name: Option<String>,
    pub bytes: Vec<u8>,
}

/// What the user asks for, besides seeing the form again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Preview,
    /// The form has no problem.
    Schedule,
    Download,
}

/// Refuses what is sound but cannot be queued.
pub type Check = fn(&Plan) -> Result<(), Error>;

/// What is merely not filled in yet becomes a problem only when the user schedules.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Editing,
    /// The workloads may be left to the agent.
    Reviewing,
    Scheduling,
}

pub struct Form {
    draft: Draft,
    written: Written,
    /// By the name of a field or of a part of the form.
    problems: Fields,
    stage: Stage,
    plan: Option<Plan>,
}

impl Form {
    pub fn blank(check: Check) -> Self {
        let mut spec = Spec::default();
        spec.base.release = Some(Value::Text(DEFAULT_RELEASE.into()));
        Self::checked(Draft::of(spec, Files::new()), Stage::Editing, check)
    }

    /// Starts from an earlier run, and queues as the text of its spec did.
    pub fn again(plan: &Plan, spec_text: &str, check: Check) -> Self {
        let (mut spec, files) = intake::unplan(plan);
        if let Ok(original) = intake::spec::parse(TOML, spec_text.as_bytes()) {
            spec.queue = original.queue;
        }
        let mut draft = Draft::of(spec, files);
        draft.adopt_pasted();
        draft.adopt(|workload| workload.script.is_some());
        Self::checked(draft, Stage::Editing, check)
    }

    pub fn submitted(parts: Vec<Part>, check: Check) -> Result<(Self, Action), Error> {
        let (mut draft, mut uploads) = (Draft::default(), Vec::new());
        for Part { name, file_name, bytes } in parts {
            match file_name {
                // This is a file input with nothing chosen.
                Some(file_name) if file_name.is_empty() => {}
                Some(file_name) => uploads.push((name, Upload::new(&file_name, bytes))),
                None => {
                    let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
                    let field = draft.fields.entry(name).or_default();
                    *field += if field.is_empty() { "" } else { "\n" };
                    *field += &text;
                }
            }
        }
        let carried = draft.fields.remove(CARRIED).unwrap_or_default();
        draft.carried = serde_json::from_str(&carried)
            .map_err(|_| Error::new("this form is damaged or out of date; load it anew"))?;

        let action = draft.fields.remove(ACTION).unwrap_or_default();
        let mut problems = Fields::new();
        match action.split_once(' ') {
            Some(("remove", number)) => {
                number.parse().into_iter().for_each(|it| draft.remove_variant(it))
            }
            Some(("add", "variant")) => {
                draft.add_variant("changed".into(), Default::default());
            }
            Some(("load", _)) => {
                let toml = draft.typed(TOML).to_owned();
                let refusal = match toml.trim() {
                    "" => Some(Error::new("paste a bench.toml here first")),
                    _ => draft.take(vec![Upload::new(bundle::SPEC, toml.into())]).pop(),
                };
                if refusal.is_none() {
                    draft.fields.remove(TOML);
                }
                problems.extend(refusal.map(|error| (TOML.to_owned(), error.to_string())));
            }
            _ => {}
        }
        let mut dropped = Vec::new();
        for (field, upload) in uploads {
            match field.strip_prefix(FILE_FOR) {
                Some(path) => draft.take_as(path, upload),
                None => dropped.push(upload),
            }
        }
        if !dropped.is_empty() {
            let mut refused = Vec::from_iter(draft.take(dropped).iter().map(Error::to_string));
            let unlisted = refused.split_off(refused.len().min(MOST_REFUSALS)).len();
            refused.extend((unlisted > 0).then(|| format!("and {unlisted} more")));
            problems.extend((!refused.is_empty()).then(|| (UPLOAD.to_owned(), refused.join("\n"))));
        }

        let stage = match &*action {
            "schedule" => Stage::Scheduling,
            "review" => Stage::Reviewing,
            _ => Stage::Editing,
        };
        let mut form = Self::checked(draft, stage, check);
        form.problems.extend(problems);
        let asked = match &*action {
            "schedule" | "review" if form.problems.is_empty() => Action::Schedule,
            "download" if form.written.problems.is_empty() => Action::Download,
            _ => Action::Preview,
        };
        Ok((form, asked))
    }

    fn checked(draft: Draft, stage: Stage, check: Check) -> Self {
        let written = draft.write();
        let mut spec = written.spec.clone();
        let mut form =
            Self { problems: written.problems.clone(), draft, written, stage, plan: None };
        if !form.has_comparison() {
            // This lets the rest be checked and counted meanwhile.
            spec.measure.control = true;
            if stage != Stage::Editing {
                let remedy = "there is nothing to compare with the base; drop a patch here";
                form.problems.insert("variants".into(), remedy.into());
            }
        }
        if form.written.is_review && stage == Stage::Scheduling {
            form.problems.insert("workloads".into(), "tick a workload, or paste a script".into());
        }
        if form.written.is_review && stage == Stage::Editing {
            check::shorten_review(&mut spec);
        }
        match check::plan(spec, &form.written.files, check) {
            Ok(plan) => form.plan = Some(plan).filter(|_| form.written.problems.is_empty()),
            Err(errors) => {
                for mut error in errors {
                    if error.key.as_deref() == Some("base") && !form.draft.names_base() {
                        error.message = "say which PostgreSQL to compare with".into();
                    }
                    form.refuse(&error);
                }
            }
        }
        form
    }

    /// Puts an error beside the field that caused it.
    pub fn refuse(&mut self, error: &Error) {
        let field =
            error.key.as_ref().and_then(|key| self.written.field_of(key, &self.draft.fields));
        self.problems.entry(field.unwrap_or(WHOLE.into())).or_insert(error.to_string());
    }

    pub fn toml(&self) -> String {
        intake::spec::to_toml(&self.written.spec)
    }

    pub fn files(&self) -> &Files {
        &self.written.files
    }

    /// The very plan that the form shows, once the user has asked to run it and nothing is wrong.
    pub fn submission(&self) -> Option<Submission> {
        let is_ready = self.stage != Stage::Editing && self.problems.is_empty();
        let plan = self.plan.clone().filter(|_| is_ready)?;
        Some(Submission::new(plan, self.written.spec.queue.clone(), Some(self.toml())))
    }

    /// A tar archive of the folder `bench`, in which `agent run` needs nothing else.
    pub fn archive(&self) -> std::io::Result<Vec<u8>> {
        bundle::pack(&self.toml(), self.files())
    }
}
