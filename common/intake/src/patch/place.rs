//! Finding where each hunk belongs in a file, with the offsets and fuzz that GNU patch allows.

use super::hunk::{Hunk, Kind, NO_BREAK_SPACE};
use patchbench_model::limits;

const MOST_FUZZ: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mismatch {
    Reversed,
    Respaced,
    Absent,
    TooMuchSearching,
}

#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// How many of the file's lines come before the hunk.
    pub start: usize,
    pub offset: isize,
    pub fuzz: usize,
    /// It fits once no-break spaces and the ends of lines are disregarded.
    pub repaired: bool,
}

/// Applies one file's hunks in order.
pub struct Editor<'a> {
    old: Vec<&'a [u8]>,
    new: Vec<u8>,
    /// How many old lines are already copied or removed.
    done: usize,
    offset: isize,
    is_first_hunk: bool,
    /// The bytes compared so far, for all of a variant's patches.
    work: &'a mut u64,
}

/// The lines that a hunk expects, and how many at each end are context.
struct Pattern<'a> {
    lines: Vec<&'a [u8]>,
    start: usize,
    leading: usize,
    trailing: usize,
}

type Equality = fn(&[u8], &[u8]) -> bool;

impl<'a> Pattern<'a> {
    fn new(hunk: &Hunk<'a>, without: Kind, start: usize) -> Self {
        let is_context = hunk.lines.iter().map(|line| line.kind == Kind::Context);
        Self {
            lines: hunk.without(without).collect(),
            start,
            leading: is_context.clone().take_while(|is| *is).count(),
            trailing: is_context.rev().take_while(|is| *is).count(),
        }
    }
}

impl<'a> Editor<'a> {
    pub fn new(old: Vec<&'a [u8]>, work: &'a mut u64) -> Self {
        Self { old, new: Vec::new(), done: 0, offset: 0, is_first_hunk: true, work }
    }

    pub fn apply(&mut self, hunk: &Hunk) -> Result<Placement, Mismatch> {
        let placement = self.place(hunk)?;
        (self.offset, self.is_first_hunk) = (placement.offset, false);
        let mut at = placement.start;
        let ends_in_crlf = self.old.get(at).is_some_and(|line| line.ends_with(b"\r\n"));
        // Copying from a terminal pads the lines, and a space after a macro's backslash ends the macro.
        let mut pairs = hunk.without(Kind::Added).zip(self.old.iter().skip(at));
        let is_padded =
            pairs.any(|(expected, found)| expected.ends_with(b" \n") && !found.ends_with(b" \n"));
        for line in &hunk.lines {
            if line.kind != Kind::Context {
                self.copy_up_to(at);
            }
            match line.kind {
                Kind::Context => at += 1,
                Kind::Removed => (at, self.done) = (at + 1, at + 1),
                Kind::Added if placement.repaired => {
                    self.push(&repaired_line(line.text, LineEnds { is_padded, ends_in_crlf }))
                }
                Kind::Added => self.push(line.text),
            }
        }
        Ok(placement)
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.copy_up_to(self.old.len());
        self.new
    }

    fn copy_up_to(&mut self, end: usize) {
        while self.done < end.min(self.old.len()) {
            self.push(self.old[self.done]);
            self.done += 1;
        }
    }

    fn push(&mut self, line: &[u8]) {
        if self.new.last().is_some_and(|byte| *byte != b'\n') {
            self.new.push(b'\n');
        }
        self.new.extend(line);
    }

    fn place(&mut self, hunk: &Hunk) -> Result<Placement, Mismatch> {
        let forward = Pattern::new(hunk, Kind::Added, hunk.old_start);
        let backward = Pattern::new(hunk, Kind::Removed, hunk.new_start);
        let placed = |start: usize, fuzz| {
            let offset = start as isize - hunk.old_start as isize;
            Placement { start, offset, fuzz, repaired: hunk.is_mangled }
        };
        let has_tab = hunk.lines.iter().any(|line| line.text.contains(&b'\t'));
        let mut is_respaced = false;
        for fuzz in 0..=MOST_FUZZ.min(forward.leading.max(forward.trailing)) {
            if let Some(start) = self.find(&forward, fuzz, <[u8]>::eq)? {
                return Ok(placed(start, fuzz));
            }
            // Before more fuzz, which could add the same lines a second time.
            if (fuzz == 0 || self.is_first_hunk)
                && !backward.lines.is_empty()
                && self.find(&backward, fuzz, <[u8]>::eq)?.is_some()
            {
                return Err(Mismatch::Reversed);
            }
            if fuzz > 0 {
                continue;
            }
            if let Some(start) = self.find(&forward, 0, same_once_repaired)? {
                return Ok(Placement { repaired: true, ..placed(start, 0) });
            }
            if let Some(start) = self.find(&forward, 0, same_but_for_spacing)? {
                is_respaced = true;
                let mut found = self.old.iter().skip(start).take(forward.lines.len());
                if !has_tab && found.any(|line| line.contains(&b'\t')) {
                    break;
                }
            }
        }
        Err(if is_respaced { Mismatch::Respaced } else { Mismatch::Absent })
    }

    /// The nearest match, a later one before an earlier. Fuzz disregards the outermost context.
    fn find(
        &mut self,
        pattern: &Pattern,
        fuzz: usize,
        same: Equality,
    ) -> Result<Option<usize>, Mismatch> {
        let length = pattern.lines.len();
        let guess = pattern.start.saturating_add_signed(self.offset);
        if length == 0 {
            return Ok(Some(guess).filter(|guess| (self.done..=self.old.len()).contains(guess)));
        }
        // An end with less context than the other touches that end of the file.
        let context = pattern.leading.max(pattern.trailing);
        let head = (fuzz + pattern.leading).checked_sub(context);
        let tail = (fuzz + pattern.trailing).checked_sub(context);
        let compared = head.unwrap_or(0)..length - tail.unwrap_or(0);
        let Some(mut last) = self.old.len().checked_sub(compared.end) else { return Ok(None) };
        let mut first = self.done.saturating_sub(pattern.leading);
        if head.is_none() && pattern.start == 0 {
            last = 0;
        } else if tail.is_none() {
            first = first.max(last);
        }
        if first > last {
            return Ok(None);
        }
        let guess = guess.clamp(first, last);
        for distance in 0..=(last - guess).max(guess - first) {
            let earlier = guess.checked_sub(distance).filter(|_| distance > 0);
            for start in std::iter::once(guess + distance).chain(earlier) {
                let mut matches = |index: usize| {
                    let (expected, found) = (pattern.lines[index], self.old[start + index]);
                    *self.work += (8 + expected.len() + found.len()) as u64;
                    same(expected, found)
                };
                if (first..=last).contains(&start) && compared.clone().all(&mut matches) {
                    return Ok(Some(start));
                }
            }
            if *self.work > limits::SEARCHED_BYTES {
                return Err(Mismatch::TooMuchSearching);
            }
        }
        Ok(None)
    }
}

fn with_plain_spaces(mut line: &[u8]) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || match line.strip_prefix(NO_BREAK_SPACE) {
        Some(rest) => {
            line = rest;
            Some(b' ')
        }
        None => line.split_off_first().copied(),
    })
}

fn same_once_repaired(expected: &[u8], found: &[u8]) -> bool {
    with_plain_spaces(expected.trim_ascii_end()).eq(with_plain_spaces(found.trim_ascii_end()))
}

fn same_but_for_spacing(expected: &[u8], found: &[u8]) -> bool {
    let visible = |line| with_plain_spaces(line).filter(|byte| !byte.is_ascii_whitespace());
    visible(expected).eq(visible(found))
}

#[derive(Clone, Copy)]
struct LineEnds {
    /// The patch's lines have gained spaces at their ends.
    is_padded: bool,
    /// The file's lines end in CR LF.
    ends_in_crlf: bool,
}

/// An added line with plain spaces, ending as the file's lines do.
fn repaired_line(line: &[u8], LineEnds { is_padded, ends_in_crlf }: LineEnds) -> Vec<u8> {
    let Some(text) = line.strip_suffix(b"\n") else { return with_plain_spaces(line).collect() };
    let ending: &[u8] = if ends_in_crlf { b"\r\n" } else { b"\n" };
    let text = if is_padded { text.trim_ascii_end() } else { text };
    with_plain_spaces(text.strip_suffix(b"\r").unwrap_or(text)).chain(ending.to_vec()).collect()
}
