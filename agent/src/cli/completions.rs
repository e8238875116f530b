//! `agent completions`.

use super::{Cli, Exit, print};
use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Arg, CommandFactory};
use patchbench_model::{Better, Layouts, Mode, Pinning, builtin};
use patchbench_report::{Format, Style};

pub fn main(shell: clap_complete::Shell) -> Result<Exit> {
    let mut command = Cli::command().mut_subcommands(|command| command.mut_args(with_choices));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "agent", &mut script);
    print(&String::from_utf8_lossy(&script))
}

/// Only for completing: the flags themselves also take other spellings, and `--workload` a file.
fn with_choices(flag: Arg) -> Arg {
    fn words(all: &[impl ToString]) -> PossibleValuesParser {
        all.iter().map(|word| &*word.to_string().leak()).into()
    }
    let choices = match flag.get_id().as_str() {
        "better" => words(Better::ALL),
        "format" => words(Format::ALL),
        "layouts" => words(Layouts::ALL),
        "mode" => words(Mode::ALL),
        "pinning" => words(Pinning::ALL),
        "style" => words(Style::ALL),
        "workload" => words(&builtin::usable_names()),
        _ => return flag,
    };
    flag.value_parser(choices)
}
