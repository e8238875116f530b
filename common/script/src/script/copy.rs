//! COPY through the client: `FROM STDIN` with inline data, `\copy` from a file, and `TO STDOUT`.

use super::is_space;
use super::scanner::{Command, Scanner, begins_with, is_blank};
use std::path::{Component, Path};

#[derive(Debug)]
pub enum CopyData {
    Inline(String),
    /// Relative to the target's folder of files.
    File(String),
    /// The node sends the rows.
    Received,
}

/// If `command` copies through the client, its data, taken from the lines after it.
pub fn data_of(command: &Command, scanner: &mut Scanner) -> Result<Option<CopyData>, String> {
    let copies = |way: [&str; 2]| {
        let statements = command.statements.iter();
        let copies = statements.filter(|tokens| begins_with(tokens, &["copy"]));
        copies.filter(|tokens| tokens.windows(2).any(|pair| begins_with(pair, &way))).count()
    };
    match copies(["from", "stdin"]) {
        0 => Ok((copies(["to", "stdout"]) > 0).then_some(CopyData::Received)),
        1 => {
            let rest_of_line = scanner.take_line().trim_matches(is_space);
            if !rest_of_line.is_empty() && !rest_of_line.starts_with("--") {
                return Err(
                    "end COPY FROM STDIN with `;` and begin its data on the next line".into()
                );
            }
            inline_data(scanner).map(Some)
        }
        _ => Err("two COPY FROM STDIN are joined by `\\;`; end each with `;` and its data".into()),
    }
}

fn inline_data(scanner: &mut Scanner) -> Result<CopyData, String> {
    let mut data = String::new();
    loop {
        match scanner.take_line() {
            "" => return Err("the COPY's data never ends; put `\\.` on a line after it".into()),
            line if line.trim_end_matches(is_space) == "\\." => return Ok(CopyData::Inline(data)),
            line => data.push_str(line),
        }
    }
}

/// Turns the arguments of `\copy` into SQL and its data.
pub fn backslash_copy(arguments: &str, script: &mut Scanner) -> Result<(String, CopyData), String> {
    const USAGE: &str = "write \\copy as `\\copy table from 'file' [options]`";
    let mut scanner = Scanner::new(arguments.trim_end_matches(is_space).trim_end_matches(';'));
    let mut table = String::new();
    loop {
        match scanner.token()? {
            token if token.is_empty() || token.eq_ignore_ascii_case("to") => {
                return Err(format!("{USAGE}; to read rows, use COPY ... TO STDOUT"));
            }
            "(" if table.is_empty() => return Err(USAGE.into()),
            token if token.eq_ignore_ascii_case("from") => break,
            token if table.is_empty() && is_blank(token) => {}
            token => table.push_str(token),
        }
    }
    scanner.skip_blanks();
    let (data, options) = if scanner.rest().starts_with('\'') {
        let quoted = scanner.token()?;
        (file(&quoted[1..quoted.len() - 1].replace("''", "'"))?, scanner.rest())
    } else {
        let (word, options) = scanner.rest().split_once(is_space).unwrap_or((scanner.rest(), ""));
        match word.to_ascii_lowercase().as_str() {
            "stdin" => (inline_data(script)?, options),
            "" | "program" | "pstdin" => return Err(USAGE.into()),
            _ => (file(word)?, options),
        }
    };
    Ok((format!("COPY {table}FROM STDIN {}", options.trim_start()).trim_end().into(), data))
}

fn file(name: &str) -> Result<CopyData, String> {
    let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if name.is_empty() || !Path::new(name).components().all(stays_inside) {
        return Err(format!(
            "\\copy cannot read {name:?}; list the file in the workload's `files` and use that \
             relative name, without `..`"
        ));
    }
    Ok(CopyData::File(name.into()))
}
