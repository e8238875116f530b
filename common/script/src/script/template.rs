//! SQL text with its `:variables` found. Like pgbench, this looks inside quotes and comments too.

use crate::variables::{Names, Slot, Variables, continues_name, is_name, split_while};
use bytes::BytesMut;
use std::fmt::Write;

#[derive(Debug)]
pub struct Template {
    /// Each variable, with the text before it.
    holes: Vec<(String, Slot)>,
    tail: String,
    /// With `$1`, `$2` and so on in the holes.
    pub parameterized: String,
}

impl Template {
    pub fn new(sql: &str, names: &mut Names) -> Self {
        let (mut holes, mut parameterized) = (Vec::new(), String::new());
        let (mut rest, mut searched) = (sql, 0);
        while let Some(colon) = rest[searched..].find(':').map(|offset| searched + offset) {
            let (colons, after) = split_while(&rest[colon..], |byte| byte == b':');
            let (name, after) = split_while(after, continues_name);
            if colons.len() == 1 && is_name(name.as_bytes()) {
                holes.push((rest[..colon].to_owned(), names.add(name)));
                let _ = write!(parameterized, "{}${}", &rest[..colon], holes.len());
                (rest, searched) = (after, 0);
            } else {
                searched = colon + colons.len();
            }
        }
        Self { holes, tail: rest.into(), parameterized: parameterized + rest }
    }

    pub fn prepend(&mut self, text: &str) {
        self.holes.first_mut().map_or(&mut self.tail, |(first, _)| first).insert_str(0, text);
        self.parameterized.insert_str(0, text);
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.holes.iter().map(|(_, slot)| *slot)
    }

    /// Appends the text for the simple protocol, in which an undefined variable stays as written.
    pub fn substitute(&self, variables: &Variables, names: &Names, out: &mut BytesMut) {
        self.fill(out, |slot, out| {
            if !variables.write(slot, out) {
                let _ = write!(out, ":{}", names.name(slot));
            }
        });
    }

    /// Appends text that means what the parameterized form does: an untyped parameter is read like
    /// a quoted literal, and an undefined one is NULL.
    pub fn substitute_literals(&self, variables: &Variables, out: &mut BytesMut) {
        self.fill(out, |slot, out| {
            let mut value = BytesMut::new();
            let _ = match variables.write(slot, &mut value) {
                true => write!(out, "'{}'", String::from_utf8_lossy(&value).replace('\'', "''")),
                false => write!(out, "NULL"),
            };
        });
    }

    fn fill(&self, out: &mut BytesMut, hole: impl Fn(Slot, &mut BytesMut)) {
        for (text, slot) in &self.holes {
            out.extend_from_slice(text.as_bytes());
            hole(*slot, out);
        }
        out.extend_from_slice(self.tail.as_bytes());
    }
}
