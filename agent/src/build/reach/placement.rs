//! Chooses the lines at which a function's changes are counted.
//!
//! Many lines have no instructions of their own: the rest of a statement, a declaration, a deleted
//! line. Each is counted at a line that runs whenever control passes it, so that code which ran
//! never seems not to have.

use super::difference::{EditedFunction, Hunk, Line};
use std::collections::BTreeSet;

/// What the compiler made of a file's lines in one object.
pub struct Compiled<'a> {
    pub has_instructions: &'a dyn Fn(u32) -> bool,
    pub is_left_out: &'a dyn Fn(u32) -> bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Placement {
    pub counted: BTreeSet<u32>,
    /// The changed lines under a condition that is off.
    pub left_out: BTreeSet<u32>,
}

impl Compiled<'_> {
    pub fn place(&self, function: &EditedFunction) -> Placement {
        let (lines, mut placement) = (&function.lines[..], Placement::default());
        for hunk in &function.hunks {
            let added = hunk.added.clone().filter(|index| holds_code(&lines[*index]));
            let (left_out, built): (Vec<_>, Vec<_>) =
                added.partition(|index| (self.is_left_out)(lines[*index].number));
            placement.left_out.extend(left_out.iter().map(|index| lines[*index].number));
            let own: Vec<_> = built.iter().filter_map(|it| self.in_statement(lines, *it)).collect();
            let is_only_left_out =
                built.is_empty() && hunk.deleted.is_empty() && !left_out.is_empty();
            if !own.is_empty() || is_only_left_out {
                placement.counted.extend(own);
                continue;
            }
            let before = lines[hunk.added.start.saturating_sub(1)].number;
            if !(self.is_left_out)(before) {
                placement.counted.extend(self.where_it_stands(lines, hunk));
            } else if left_out.is_empty() {
                placement.left_out.insert(before);
            }
        }
        placement
    }

    fn first_counted<'l>(&self, lines: impl Iterator<Item = &'l Line>) -> Option<u32> {
        lines.map(|line| line.number).find(|number| (self.has_instructions)(*number))
    }

    /// The line itself, or else the nearest of its statement.
    fn in_statement(&self, lines: &[Line], index: usize) -> Option<u32> {
        let statement = lines[index].statement;
        let later = lines[index..].iter().take_while(|line| line.statement == statement);
        self.first_counted(lines[statement..=index].iter().rev().chain(later))
    }

    fn where_it_stands(&self, lines: &[Line], hunk: &Hunk) -> Option<u32> {
        let (start, end) = (hunk.added.start, hunk.added.end);
        let mut depth = start.checked_sub(1).map_or(0, |index| lines[index].depth_at_end);
        // What a deleted `case` caught now goes elsewhere in its switch.
        if hunk.deleted.iter().any(is_case) {
            depth = depth.saturating_sub(1);
        } else {
            let is_inside_statement = lines.get(start).is_some_and(|line| line.statement < start);
            let within = is_inside_statement.then(|| self.in_statement(lines, start)).flatten();
            let following = lines[end..].iter().take_while(|it| !is_case(it) && !ends_block(it));
            if let Some(number) = within.or_else(|| self.first_counted(following)) {
                return Some(number);
            }
        }
        for (index, line) in lines[..start].iter().enumerate().rev() {
            if line.depth > depth || line.statement != index {
                continue;
            }
            depth = line.depth;
            match self.in_statement(lines, index) {
                Some(number) if !ends_block(line) => return Some(number),
                None if is_case(line) => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        self.first_counted(lines.iter())
    }
}

fn holds_code(line: &Line) -> bool {
    !line.text.starts_with('#') && line.text.contains(|it| !"{} ".contains(it))
}

fn is_case(line: &Line) -> bool {
    line.text.starts_with("case ") || line.text.starts_with("default ")
}

fn ends_block(line: &Line) -> bool {
    line.text.starts_with('}') || line.text.starts_with("else ")
}

#[cfg(test)]
mod tests {
    use super::super::difference::ChangedFile;
    use super::*;

    /// Lines with `run` have instructions, and those with `off` are left out.
    const AFTER: &str = "int f(int a)
{
	int b;
	run(1,
		2);
	if (run(a))
	{
		run(3);
	}
	else
	{
		if (run(4))
			run(5);
	}
#ifdef off
	off(6);
#endif
	switch (run(a))
	{
		case 1:
			run(7);
	}
}";

    /// Where a change is counted and left out, if the base has `old` in place of `new`.
    fn placed(old: &str, new: &str) -> (Vec<u32>, Vec<u32>) {
        let before = AFTER.replacen(new, old, 1);
        let file = ChangedFile::new("src/a.c", before.as_bytes(), AFTER.as_bytes());
        let has =
            |number: u32, word| AFTER.lines().nth(number as usize - 1).unwrap().contains(word);
        let compiled = Compiled {
            has_instructions: &|number| has(number, "run"),
            is_left_out: &|number| has(number, "off"),
        };
        let Placement { counted, left_out } = compiled.place(&file.functions[0]);
        (counted.into_iter().collect(), left_out.into_iter().collect())
    }

    #[test]
    fn a_change_is_counted_where_control_passes_it() {
        for (old, new, line) in [
            ("run(0)", "run(3)", 8),
            ("0);", "2);", 4),
            ("long b", "int b", 4),
            ("long a", "int a", 4),
            ("gone();\nrun(3)", "run(3)", 8),
            ("run(3);\ngone();", "run(3);", 8),
            ("run(5);\ngone();", "run(5);", 12),
            ("run(7);\ncase 2:\ngone();", "run(7);", 18),
            ("run(7);\n}\ngone();", "run(7);\n\t}", 18),
        ] {
            assert_eq!(placed(old, new), (vec![line], vec![]), "{old}");
        }
    }

    #[test]
    fn code_under_a_condition_that_is_off_is_left_out() {
        assert_eq!(placed("off(0)", "off(6)"), (vec![], vec![16]));
        assert_eq!(placed("off(6);\ngone();", "off(6);"), (vec![], vec![16]));
        assert_eq!(placed("", "#ifdef off\n\toff(6);\n#endif"), (vec![], vec![16]));
        // Code that the change switches off no longer runs where it stood.
        assert_eq!(placed("off(6);", "#ifdef off\n\toff(6);\n#endif").0, [18]);
    }
}
