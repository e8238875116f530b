//! The one workload whose scripts are typed into the form.

use crate::draft::{Draft, Written};
use crate::fields::{self, Fields};
use crate::names::{
    AXES, CACHE, CACHES, CONNECT, KIND, NAME, PASTED, PASTED_NAME, PROTOCOL, PROTOCOLS, RATE,
    RESET, SCRIPT, SETUP, free_name,
};
use crate::{Group, axes, paths, places, workloads};
use patchbench_model::spec::{FILE_KEYS, WorkloadSpec, is_shell_script};
use patchbench_model::value::List;
use patchbench_model::{Blob, Files, Value};

const TEXTS: [&str; 3] = [SCRIPT, SETUP, RESET];
const COMMAND: &str = "command";

impl Draft {
    pub fn pastes_command(&self) -> bool {
        self.typed(KIND) == COMMAND
    }

    pub fn has_pasted(&self) -> bool {
        TEXTS.iter().any(|field| !self.typed(field).trim().is_empty())
    }

    /// Whether these fields would change nothing, but for giving the workload a name.
    fn has_pasted_just(&self, other: &Fields) -> bool {
        let [(own, own_files), (other, other_files)] = [&self.fields, other].map(|typed| {
            let mut files = Files::new();
            (read(typed, PASTED, &mut files, &mut Fields::new()), files)
        });
        let name = own.name.clone().or(other.name.clone());
        WorkloadSpec { name, ..own } == other && own_files == other_files
    }

    pub fn write_pasted(&self, written: &mut Written) {
        if !self.has_pasted() {
            return;
        }
        // Another workload may have come from a form too, with the same folder and name.
        let places = self.places();
        let folder = free_name(PASTED, |folder| {
            paths::holds(&written.files, folder)
                || places.iter().any(|it| paths::is_within(folder, &it.path))
        });
        let mut workload = read(&self.fields, &folder, &mut written.files, &mut written.problems);
        let is_taken =
            |name: &str| written.spec.workloads.iter().any(|it| workloads::name(it) == name);
        workload.name.get_or_insert_with(|| free_name(PASTED_NAME, is_taken));
        let key = format!("workloads.{}", written.spec.workloads.len());
        let timed =
            ["statement", COMMAND, "recovery"].map(|it| (format!("{key}.{it}"), SCRIPT.into()));
        written.renamed.extend(timed);
        written.add_workload(workload, PASTED.into());
    }

    /// Makes the last workload editable again if it came from these fields.
    pub fn adopt_pasted(&mut self) {
        self.adopt(|workload| {
            let is_ours = |it: &places::Place| {
                it.kind == places::Kind::Mention || it.path.starts_with(PASTED)
            };
            places::of_workload(workload).iter().all(is_ours)
        });
    }

    /// Moves the last workload into the fields, if they can hold all of it and nothing is lost.
    pub fn adopt(&mut self, is_wanted: impl Fn(&WorkloadSpec) -> bool) {
        let Some((row, workload)) = self.rows().into_iter().rfind(|it| it.0.group == Group::Own)
        else {
            return;
        };
        let mut problems = Fields::new();
        let workload = self.with_axes(&row, workload, &mut problems);
        let Some(fields) = fields_of(&workload, &self.carried.files) else { return };
        let again = read(&fields, PASTED, &mut Files::new(), &mut problems);
        let is_whole = problems.is_empty() && without_paths(&again) == without_paths(&workload);
        let is_free = !self.has_pasted() || self.has_pasted_just(&fields);
        if is_whole && is_free && self.is_ticked(&row) && is_wanted(&workload) {
            self.fields.extend(fields);
            self.carried.workloads.pop_last();
            self.discard(&Vec::from_iter(
                places::of_workload(&workload).into_iter().map(|it| it.path),
            ));
        }
    }
}

fn without_paths(workload: &WorkloadSpec) -> WorkloadSpec {
    let mut workload = workload.clone();
    for key in FILE_KEYS {
        (key.names)(&mut workload).into_iter().for_each(String::clear);
    }
    workload
}

fn fields_of(workload: &WorkloadSpec, files: &Files) -> Option<Fields> {
    let text = |path: Option<&String>| match path {
        // Such an ending says which program runs the script, and the fields give it another.
        Some(path) if is_shell_script(path) || path.ends_with(".pgbench") => None,
        Some(path) => String::from_utf8(files.get(&paths::tidy(path))?.0.clone()).ok(),
        None => Some(String::new()),
    };
    let choice = |value: &Option<String>, choices: &[(&str, &str)]| {
        let listed = |value: &String| !value.is_empty() && choices.iter().any(|it| it.0 == value);
        value.as_ref().is_none_or(listed).then(|| value.clone().unwrap_or_default())
    };
    let (kind, timed) = match (&workload.command, &workload.statement, workload.recovery.first()) {
        (Some(command), ..) => (COMMAND, command.clone()),
        (_, Some(file), _) => ("statement", text(Some(file))?),
        (.., Some(file)) => ("recovery", text(Some(file))?),
        _ => ("", text(workload.script.as_ref())?),
    };
    let shown = |value: &Option<Value>| value.as_ref().map(Value::to_string).unwrap_or_default();
    let axes = workload.axes.iter().map(|(axis, it)| format!("{axis} = {}\n", axes::write(it)));
    let fields = [
        (KIND, kind.into()),
        (SCRIPT, timed),
        (SETUP, text(workload.setup.first())?),
        (RESET, text(workload.reset.first())?),
        (AXES, axes.collect()),
        (NAME, workload.name.clone()?),
        (PROTOCOL, choice(&workload.protocol, &PROTOCOLS)?),
        (CACHE, choice(&workload.cache, &CACHES)?),
        (RATE, shown(&workload.rate)),
        (CONNECT, shown(&workload.connect)),
    ];
    Some(fields.into_iter().map(|(field, text)| (field.to_owned(), text)).collect())
}

fn read(typed: &Fields, folder: &str, files: &mut Files, problems: &mut Fields) -> WorkloadSpec {
    let given = |field: &str| typed.get(field).filter(|text| !text.trim().is_empty());
    let word = |field| given(field).map(|text| text.trim().to_owned());
    let mut file = |field: &str, name: &str| {
        let path = format!("{folder}/{name}.sql");
        files.insert(path.clone(), Blob::from(given(field)?.as_str()));
        Some(path)
    };
    let mut workload = WorkloadSpec {
        name: word(NAME),
        setup: List(Vec::from_iter(file(SETUP, "setup"))),
        reset: List(Vec::from_iter(file(RESET, "reset"))),
        protocol: word(PROTOCOL),
        cache: word(CACHE),
        rate: word(RATE).map(|rate| rate.parse().map_or(Value::Text(rate), Value::Int)),
        connect: given(CONNECT).map(|_| Value::Bool(true)),
        ..WorkloadSpec::default()
    };
    match given(KIND).map(String::as_str) {
        Some(COMMAND) => workload.command = word(SCRIPT),
        Some("statement") => workload.statement = file(SCRIPT, "script"),
        Some("recovery") => workload.recovery.0.extend(file(SCRIPT, "script")),
        _ => workload.script = file(SCRIPT, "script"),
    }
    if given(SCRIPT).is_none() {
        problems.insert(SCRIPT.into(), "paste the script that is to be timed".into());
    }
    let lists = fields::pairs(given(AXES).map_or("", |text| text)).and_then(|pairs| {
        let list = |(axis, typed): (&str, &str)| Ok((axis.to_owned(), List(axes::read(typed)?)));
        pairs.into_iter().map(list).collect::<Result<_, String>>()
    });
    match lists {
        Ok(lists) => workload.axes = lists,
        Err(problem) => drop(problems.insert(AXES.into(), problem)),
    }
    workload
}
