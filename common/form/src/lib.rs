//! The form that schedules a run, without its markup. Each request holds all of the form's state,
//! and gets it back checked. No I/O happens here.

mod draft;
mod fields;
pub mod names;
mod uploads;
mod view;
mod workloads;

pub use patchbench_intake::Error;
pub use workloads::WorkloadRow;

use draft::{Draft, Written};
use fields::Fields;
use names::{ACTION, CARRIED, TOML, UPLOAD, WHOLE};
use patchbench_intake::{self as intake, Selection};
use patchbench_model::{Files, Plan, Spec, Value};

const DEFAULT_RELEASE: &str = "18";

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
    Scheduling,
}

pub struct Form {
    draft: Draft,
    written: Written,
    /// By the name of a field or of a part of the form.
    problems: Fields,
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
        Self::checked(Draft::of(spec, files), Stage::Editing, check)
    }

    pub fn submitted(parts: Vec<Part>, check: Check) -> Result<(Self, Action), Error> {
        let (mut draft, mut uploads) = (Draft::default(), Vec::new());
        for Part { name, file_name, bytes } in parts {
            match file_name {
                // This is a file input with nothing chosen.
                Some(file_name) if file_name.is_empty() => {}
                Some(file_name) => uploads.push((file_name, bytes)),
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
            Some(("add", "variant")) => draft.add_variant("changed".into(), Default::default()),
            Some(("load", _)) => {
                let toml = draft.typed(TOML).to_owned();
                let refusal = match toml.trim() {
                    "" => Some(Error::new("paste a bench.toml here first")),
                    _ => draft.load("bench.toml", toml.as_bytes()).err(),
                };
                problems.extend(refusal.map(|error| (TOML.to_owned(), error.to_string())));
            }
            _ => {}
        }
        let refused: Vec<_> = draft.take(uploads).iter().map(Error::to_string).collect();
        problems.extend((!refused.is_empty()).then(|| (UPLOAD.to_owned(), refused.join("\n"))));

        let stage = if action == "schedule" { Stage::Scheduling } else { Stage::Editing };
        let mut form = Self::checked(draft, stage, check);
        form.problems.extend(problems);
        let asked = match &*action {
            "schedule" if form.problems.is_empty() => Action::Schedule,
            "download" if form.written.problems.is_empty() => Action::Download,
            _ => Action::Preview,
        };
        Ok((form, asked))
    }

    fn checked(draft: Draft, stage: Stage, check: Check) -> Self {
        let written = draft.write();
        let mut spec = written.spec.clone();
        let mut form = Self { problems: written.problems.clone(), draft, written, plan: None };
        let mut lacks = |part: &str, remedy: &str| {
            if stage == Stage::Scheduling {
                form.problems.insert(part.to_owned(), remedy.to_owned());
            }
        };
        if spec.variants.is_empty() && !spec.measure.control {
            lacks("variants", "there is nothing to compare with the base; drop a patch here");
            // This lets the rest be checked and counted meanwhile.
            spec.measure.control = true;
        }
        if spec.workloads.is_empty() {
            lacks("workloads", "tick a workload, or paste a script");
        }
        let plan = intake::plan(&spec, &form.written.files, &Selection::default());
        match plan.and_then(|plan| check(&plan).map(|()| plan)) {
            Ok(plan) => form.plan = Some(plan).filter(|_| form.written.problems.is_empty()),
            Err(error)
                if spec.workloads.is_empty() && error.key.as_deref() == Some("workloads") => {}
            Err(error) if error.key.as_deref() == Some("base") && !form.draft.names_base() => {
                form.problems.insert("base".into(), "say which PostgreSQL to compare with".into());
            }
            Err(error) => form.refuse(&error),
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

    /// A tar archive of the folder `bench`, in which `agent run` needs nothing else.
    pub fn archive(&self) -> std::io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        let toml = self.toml();
        let files = self.files().iter().map(|(name, content)| (&**name, &*content.0));
        for (name, bytes) in files.chain([("bench.toml", toml.as_bytes())]) {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o644);
            header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
            archive.append_data(&mut header, format!("bench/{name}"), bytes)?;
        }
        archive.into_inner()
    }
}
