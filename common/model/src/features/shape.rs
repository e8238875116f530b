//! The keys and enum variants that a type reads, learned from its `Deserialize`.

use serde::de::value::{MapDeserializer, SeqDeserializer, StrDeserializer};
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, IntoDeserializer,
    VariantAccess, Visitor,
};
use std::{fmt, iter::once};

/// Bounds a type that contains itself.
const DEPTH: usize = 16;

pub enum Shape {
    /// A struct's keys or an enum's variants.
    Named(Vec<(&'static str, Shape)>),
    /// A list, or a map whose keys are data.
    Items(Box<Shape>),
    /// A plain value, or an untagged or internally tagged enum, which serde does not describe.
    Opaque,
}

impl Shape {
    pub fn of<T: DeserializeOwned>() -> Self {
        Self::at::<T>(&[])
    }

    fn at<T: DeserializeOwned>(path: &[&'static str]) -> Self {
        let below = |step| Self::at::<T>(&[path, &[step]].concat());
        match T::deserialize(Probe(path)) {
            _ if path.len() == DEPTH => Self::Opaque,
            Err(Asked::Named(names)) => {
                Self::Named(names.iter().map(|name| (*name, below(name))).collect())
            }
            Err(Asked::Items) => Self::Items(below("item").into()),
            Err(Asked::Other) | Ok(_) => Self::Opaque,
        }
    }

    /// The path of every key and variant below `path`.
    pub fn paths(&self, path: &str) -> Vec<String> {
        match self {
            Self::Named(parts) => {
                let with_own = |(name, shape): &(&str, Shape)| {
                    let own = format!("{path}.{name}");
                    once(own.clone()).chain(shape.paths(&own))
                };
                parts.iter().flat_map(with_own).collect()
            }
            Self::Items(item) => item.paths(path),
            Self::Opaque => Vec::new(),
        }
    }
}

/// Leads a type down one path, and fails with what the type asks for at its end.
#[derive(Clone, Copy)]
struct Probe<'a>(&'a [&'static str]);

#[derive(Debug, thiserror::Error)]
#[error("{self:?}")]
enum Asked {
    Named(&'static [&'static str]),
    Items,
    Other,
}

impl de::Error for Asked {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Other
    }
}

impl Probe<'_> {
    fn step(self, asked: Asked) -> Result<(&'static str, Self), Asked> {
        self.0.split_first().map(|(name, rest)| (*name, Self(rest))).ok_or(asked)
    }
}

impl IntoDeserializer<'_, Asked> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Asked;

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf
        unit unit_struct tuple tuple_struct identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Asked> {
        Err(Asked::Other)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Asked> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Asked> {
        match name {
            crate::value::LIST => self.deserialize_seq(visitor),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Asked> {
        visitor.visit_seq(SeqDeserializer::new(once(self.step(Asked::Items)?.1)))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Asked> {
        visitor.visit_map(MapDeserializer::new(once(self.step(Asked::Items)?)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Asked> {
        visitor.visit_map(MapDeserializer::new(once(self.step(Asked::Named(keys))?)))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Asked> {
        self.step(Asked::Named(variants))?;
        visitor.visit_enum(self)
    }
}

impl<'de> EnumAccess<'de> for Probe<'_> {
    type Error = Asked;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Asked> {
        let (name, content) = self.step(Asked::Other)?;
        Ok((seed.deserialize(StrDeserializer::<Asked>::new(name))?, content))
    }
}

impl<'de> VariantAccess<'de> for Probe<'_> {
    type Error = Asked;

    fn unit_variant(self) -> Result<(), Asked> {
        Err(Asked::Other)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Asked> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, _: V) -> Result<V::Value, Asked> {
        Err(Asked::Other)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Asked> {
        self.deserialize_struct("", keys, visitor)
    }
}
