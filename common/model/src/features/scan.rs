//! The keys and enum variants that a JSON document uses, found without building the document.

use super::shape::Shape;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::collections::BTreeSet;
use std::fmt;

/// Their paths below `root`, with those that `shape` lacks but nothing below these. Scanning stops
/// at damage, which is left for the real parser to report.
pub fn paths(json: &[u8], shape: &Shape, root: &str) -> BTreeSet<String> {
    let (mut path, mut found) = (root.to_owned(), BTreeSet::new());
    let scan = Scan { shape, path: &mut path, found: &mut found };
    let _ = scan.deserialize(&mut serde_json::Deserializer::from_slice(json));
    found
}

struct Scan<'a> {
    shape: &'a Shape,
    path: &'a mut String,
    found: &'a mut BTreeSet<String>,
}

impl<'a> Scan<'a> {
    fn with(&mut self, shape: &'a Shape) -> Scan<'_> {
        Scan { shape, path: self.path, found: self.found }
    }

    /// Notes a key or variant, adds it to the path, and returns the shape of its value.
    fn enter(&mut self, name: &str) -> &'a Shape {
        match self.shape {
            Shape::Named(parts) => {
                self.path.extend([".", name]);
                if !self.found.contains(self.path) {
                    self.found.insert(self.path.clone());
                }
                parts.iter().find(|part| part.0 == name).map_or(&Shape::Opaque, |part| &part.1)
            }
            Shape::Items(item) => item,
            Shape::Opaque => self.shape,
        }
    }
}

impl<'de> DeserializeSeed<'de> for Scan<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        match self.shape {
            Shape::Opaque => json.deserialize_ignored_any(IgnoredAny).map(drop),
            _ => json.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Scan<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object, a list, a word or null")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E: Error>(mut self, variant: &str) -> Result<(), E> {
        let length = self.path.len();
        self.enter(variant);
        self.path.truncate(length);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let item = if let Shape::Items(item) = self.shape { item } else { self.shape };
        while items.next_element_seed(self.with(item))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        let length = self.path.len();
        while let Some(key) = entries.next_key::<String>()? {
            let value = self.enter(&key);
            entries.next_value_seed(self.with(value))?;
            self.path.truncate(length);
        }
        Ok(())
    }
}
