//! A load made ready for one target: its scripts joined into one list, and their COPY data read.

use crate::error::Error;
use crate::expression::Scope;
use crate::load::{Load, Target};
use crate::random::Random;
use crate::script::{Action, CopyData, Sql};
use crate::value::Value;
use crate::variables::{Names, Variables};
use crate::wire::frame_copy_data;
use bytes::Bytes;
use std::collections::HashMap;
use std::ops::Range;

pub struct Program {
    pub load: Load,
    pub target: Target,
    pub names: Names,
    pub instructions: Vec<Instruction>,
    /// Where each of the load's scripts lies in `instructions`.
    scripts: Vec<Range<usize>>,
    total_weight: u64,
}

pub struct Instruction {
    script: usize,
    pub line: usize,
    /// Its destinations count from the start of its script.
    pub action: Action,
    /// What the node calls it in the prepared protocol.
    pub statement_name: String,
    /// The messages that answer the node's request for COPY data.
    pub copy_input: Option<Bytes>,
}

/// What one client starts with. It depends on the load alone, so every target gets the same.
pub struct Seeded {
    pub scope: Scope,
    pub script_choice: Random,
    pub arrival_times: Random,
}

impl Program {
    pub fn new(load: &Load, target: &Target) -> Result<Self, Error> {
        let total_weight = load.scripts.iter().map(|(_, weight)| u64::from(*weight)).sum();
        if total_weight == 0 {
            return Err(Error::Setup("give at least one script a weight above 0".into()));
        }
        let mut program = Self {
            load: load.clone(),
            target: target.clone(),
            names: Names::default(),
            instructions: Vec::new(),
            scripts: Vec::new(),
            total_weight,
        };
        let mut files = HashMap::new();
        for (index, (script, _)) in load.scripts.iter().enumerate() {
            let first = program.instructions.len();
            for step in script.steps(&mut program.names) {
                let copy_input =
                    copy_input(&step.action, target, &mut files).map_err(|message| {
                        Error::Script { script: script.name().into(), line: step.line, message }
                    })?;
                program.instructions.push(Instruction {
                    script: index,
                    line: step.line,
                    action: step.action,
                    statement_name: format!("P_{}", program.instructions.len()),
                    copy_input,
                });
            }
            program.scripts.push(first..program.instructions.len());
        }
        Ok(program)
    }

    /// Draws seeds in the order of a pgbench that has a thread for each client.
    pub fn seed_clients(&self) -> Vec<Seeded> {
        let mut seeds = Random::new(self.load.seed);
        let streams: Vec<_> = (0..self.load.clients).map(|_| seeds.split()).collect();
        let default_seed = match self.load.variables.contains_key("default_seed") {
            true => 0,
            false => seeds.bits().cast_signed(),
        };
        let seed_client = |(client, random)| {
            let script_choice = seeds.split();
            let arrival_times = seeds.split();
            // pgbench draws one more, for sampling its log.
            seeds.bits();
            let variables = self.first_variables(client, default_seed);
            Seeded { scope: Scope { variables, random }, script_choice, arrival_times }
        };
        streams.into_iter().enumerate().map(seed_client).collect()
    }

    fn first_variables(&self, client: usize, default_seed: i64) -> Variables {
        let mut variables = Variables::new(&self.names);
        let automatic = [
            ("scale", 1),
            ("client_id", client as i64),
            ("default_seed", default_seed),
            ("random_seed", self.load.seed.cast_signed()),
        ];
        for (name, number) in automatic {
            if let Some(slot) = self.names.find(name.as_bytes()) {
                variables.set(slot, Value::Integer(number));
            }
        }
        for (name, text) in &self.load.variables {
            let Some(slot) = self.names.find(name.as_bytes()) else { continue };
            // A plain integer is parsed once here, instead of in every transaction.
            match text.parse::<i64>() {
                Ok(number) if number.to_string() == *text => {
                    variables.set(slot, Value::Integer(number));
                }
                _ => variables.set_text(slot, text.as_bytes()),
            }
        }
        variables
    }

    pub fn choose_script(&self, random: &mut Random) -> Range<usize> {
        if let [only] = self.scripts.as_slice() {
            return only.clone();
        }
        let (drawn, mut reached) = (random.below(self.total_weight), 0);
        let chosen = self.load.scripts.iter().position(|(_, weight)| {
            reached += u64::from(*weight);
            drawn < reached
        });
        self.scripts[chosen.expect("the number drawn is below the total")].clone()
    }

    pub fn sql(&self, at: usize) -> Option<&Sql> {
        match &self.instructions[at].action {
            Action::Sql(sql) => Some(sql),
            _ => None,
        }
    }

    /// The script and line of an instruction.
    pub fn place(&self, at: usize) -> (String, usize) {
        let instruction = &self.instructions[at];
        (self.load.scripts[instruction.script].0.name().into(), instruction.line)
    }

    pub fn error(&self, at: usize, message: impl Into<String>) -> Error {
        let (script, line) = self.place(at);
        Error::Script { script, line, message: message.into() }
    }
}

fn copy_input(
    action: &Action,
    target: &Target,
    files: &mut HashMap<String, Bytes>,
) -> Result<Option<Bytes>, String> {
    let Action::Sql(Sql { copy: Some(copy), .. }) = action else { return Ok(None) };
    match copy {
        CopyData::Received => Ok(None),
        CopyData::Inline(data) => Ok(Some(frame_copy_data(data.as_bytes()))),
        CopyData::File(name) => {
            if !files.contains_key(name) {
                let data = std::fs::read(target.files.join(name)).map_err(|error| {
                    format!("cannot read {name:?}: {error}; list it in the workload's `files`")
                })?;
                files.insert(name.clone(), frame_copy_data(&data));
            }
            Ok(files.get(name).cloned())
        }
    }
}
