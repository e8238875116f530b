//! Variable names become slots when a script is parsed, so that running it looks nothing up.

use crate::value::Value;
use bytes::BytesMut;
use std::collections::HashMap;

pub fn starts_name(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii()
}

pub fn continues_name(byte: u8) -> bool {
    starts_name(byte) || byte.is_ascii_digit()
}

pub fn is_name(name: &[u8]) -> bool {
    name.first().is_some_and(|first| starts_name(*first))
        && name.iter().all(|byte| continues_name(*byte))
}

/// Splits `text` where `belongs` first fails. It must treat all non-ASCII bytes alike.
pub fn split_while(text: &str, belongs: impl Fn(u8) -> bool) -> (&str, &str) {
    text.split_at(text.bytes().take_while(|byte| belongs(*byte)).count())
}

/// A variable's place in [`Names`] and [`Variables`].
pub type Slot = usize;

#[derive(Clone, Debug, Default)]
pub struct Names {
    names: Vec<String>,
    slots: HashMap<Vec<u8>, Slot>,
}

impl Names {
    pub fn add(&mut self, name: &str) -> Slot {
        *self.slots.entry(name.into()).or_insert_with(|| {
            self.names.push(name.into());
            self.names.len() - 1
        })
    }

    pub fn find(&self, name: &[u8]) -> Option<Slot> {
        self.slots.get(name).copied()
    }

    pub fn name(&self, slot: Slot) -> &str {
        &self.names[slot]
    }
}

#[derive(Clone, Copy, Default)]
enum Content {
    #[default]
    Undefined,
    Computed(Value),
    /// From the load or a query. It reaches SQL as written, so `007` and `t` keep their form.
    Text,
}

/// One client's variables, which outlive its transactions.
#[derive(Clone)]
pub struct Variables(Vec<(Content, Vec<u8>)>);

impl Variables {
    pub fn new(names: &Names) -> Self {
        Self(vec![Default::default(); names.names.len()])
    }

    pub fn set(&mut self, slot: Slot, value: Value) {
        self.0[slot].0 = Content::Computed(value);
    }

    pub fn set_text(&mut self, slot: Slot, text: &[u8]) {
        let (content, buffer) = &mut self.0[slot];
        *content = Content::Text;
        text.clone_into(buffer);
    }

    pub fn value(&self, slot: Slot, names: &Names) -> Result<Value, String> {
        let name = || names.name(slot);
        match &self.0[slot] {
            (Content::Computed(value), _) => Ok(*value),
            (Content::Text, text) => {
                let text = String::from_utf8_lossy(text);
                Value::parse(&text).ok_or_else(|| {
                    format!(":{} is {text:?}, but an expression needs a number or boolean", name())
                })
            }
            (Content::Undefined, _) => {
                Err(format!(":{} is not defined; \\set it first, or make it an axis", name()))
            }
        }
    }

    /// Appends the variable's text, and tells whether it is defined.
    pub fn write(&self, slot: Slot, out: &mut BytesMut) -> bool {
        match &self.0[slot] {
            (Content::Computed(value), _) => value.write(out),
            (Content::Text, text) => out.extend_from_slice(text),
            (Content::Undefined, _) => return false,
        }
        true
    }
}
