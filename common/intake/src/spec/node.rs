//! Reads TOML values into the spec's types, taking each as leniently as its key allows.
//!
//! The leniency lives here and not in the types, so that stored JSON is always read as it is.

use super::values;
use crate::{Error, suggest};
use patchbench_model::spec::{
    BaseSpec, EvidenceSpec, FILE_KEYS, InitOptions, MeasureSpec, QueueSpec, WorkloadSpec,
};
use patchbench_model::{Value, value::LIST};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, IntoDeserializer, Visitor};
use toml::de::{DeTable, DeValue};

/// The keys that hold paths, beside [`FILE_KEYS`].
const OTHER_PATH_KEYS: [&str; 5] = ["patches", "tarball", "dir", "install", "extension"];

fn holds_paths(field: &str) -> bool {
    OTHER_PATH_KEYS.contains(&field)
        || FILE_KEYS.iter().any(|key| key.path.rsplit('.').next() == Some(field))
}

impl de::Error for Error {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self::new(message.to_string())
    }
}

#[derive(Clone)]
enum Content<'a> {
    Written(&'a DeValue<'a>),
    /// One of the items that a string held.
    Item(Value),
}

#[derive(Clone)]
pub struct Node<'a> {
    content: Content<'a>,
    /// The whole path to it.
    key: String,
    /// The innermost key that the spec defines, as against one that the user named.
    field: &'a str,
}

impl<'a> Node<'a> {
    pub fn root(value: &'a DeValue<'a>) -> Self {
        Self { content: Content::Written(value), key: String::new(), field: "" }
    }

    fn child(&self, name: &str, value: &'a DeValue<'a>) -> Self {
        let key =
            if self.key.is_empty() { name.to_owned() } else { format!("{}.{name}", self.key) };
        Self { content: Content::Written(value), key, field: self.field }
    }

    fn located<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        result.map_err(|error| if error.key.is_some() { error } else { error.at_key(&self.key) })
    }

    fn expected(&self, what: &str) -> Error {
        let found = match (self.text(), &self.content) {
            (Some(text), _) => format!("`{}`", crate::text::one_line(&text)),
            (_, Content::Written(DeValue::Array(_))) => "a list".to_owned(),
            _ => "a table".to_owned(),
        };
        let hint = match self.field {
            "clients" | "protocol" => {
                format!("; for several, use axes = {{ {} = [...] }}", self.field)
            }
            "variants" => "; start each variant with [variants.NAME]".to_owned(),
            "nodes" => "; write nodes = { NAME = { role = \"standby\" } }".to_owned(),
            "command" => "; write it as one line for the shell".to_owned(),
            "patterns" => "; write patterns = { METRIC = 'tps = (\\S+)' }".to_owned(),
            "init" => "; write init = { scale = 10 }".to_owned(),
            _ => String::new(),
        };
        Error::new(format!("`{}` takes {what}, not {found}{hint}", self.key)).at_key(&self.key)
    }

    /// A single value as it was written, so that `18.10` keeps its zero.
    fn text(&self) -> Option<String> {
        match &self.content {
            Content::Item(value) => Some(value.to_string()),
            Content::Written(DeValue::String(text)) => Some(text.to_string()),
            Content::Written(DeValue::Integer(number)) => Some(number.to_string()),
            Content::Written(DeValue::Float(number)) => Some(number.to_string()),
            Content::Written(DeValue::Boolean(truth)) => Some(truth.to_string()),
            Content::Written(DeValue::Datetime(date)) => Some(date.to_string()),
            Content::Written(DeValue::Array(_) | DeValue::Table(_)) => None,
        }
    }

    fn value(&self) -> Result<Value, Error> {
        let text = self.text().ok_or_else(|| self.expected("one value"))?;
        let is_axis = matches!(self.field, "axes" | "exclude");
        let is_count = matches!(
            self.field,
            "clients" | "threads" | "sessions" | "scale" | "rate" | "partitions"
        );
        let value = match &self.content {
            Content::Item(value) => Some(value.clone()),
            Content::Written(DeValue::Boolean(truth)) => Some(Value::Bool(*truth)),
            Content::Written(DeValue::Integer(number)) => {
                i64::from_str_radix(number.as_str(), number.radix()).ok().map(Value::Int)
            }
            Content::Written(DeValue::Float(_)) if self.field != "release" => {
                text.parse().ok().and_then(values::decimal)
            }
            _ if is_axis || is_count => Some(values::listed(&text)),
            _ => Some(Value::Text(text)),
        };
        value.ok_or_else(|| self.expected("a number of ordinary size"))
    }

    fn whole<T: std::str::FromStr>(&self) -> Result<T, Error> {
        let text = self.text().unwrap_or_default();
        let lenient = || values::number(&text)?.to_string().parse().ok();
        text.parse().ok().or_else(lenient).ok_or_else(|| self.expected("a whole number in range"))
    }

    /// The items of a list, which may be written as its only item or, for some keys, as a string.
    fn items(&self) -> Result<Vec<Self>, Error> {
        let text = match self.content {
            Content::Written(DeValue::Array(items)) => {
                let items = items.iter().enumerate();
                return Ok(items.map(|(n, v)| self.child(&n.to_string(), v.get_ref())).collect());
            }
            Content::Written(table @ DeValue::Table(_)) => return Ok(vec![self.child("0", table)]),
            Content::Written(DeValue::String(text)) => text,
            _ => return Ok(vec![self.clone()]),
        };
        let items = match self.field {
            "axes" | "exclude" => values::axis_values(text)?,
            "client_cpus" | "server_cpus" => values::cpus(text)?,
            "configure" => {
                let unclosed = || Error::new("a quote among these flags is not closed");
                shlex::split(text).ok_or_else(unclosed)?.into_iter().map(Value::Text).collect()
            }
            "primary" => text.split(',').map(|name| Value::Text(name.trim().to_owned())).collect(),
            "contrib" | "labels" | "hosts" => {
                let words = text.split([',', ' ']).filter(|word| !word.is_empty());
                words.map(|word| Value::Text(word.to_owned())).collect()
            }
            _ => return Ok(vec![self.clone()]),
        };
        let item = |value| Self { content: Content::Item(value), ..self.clone() };
        Ok(items.into_iter().map(item).collect())
    }

    fn table(&self) -> Result<&'a DeTable<'a>, Error> {
        match self.content {
            Content::Written(DeValue::Table(table)) => Ok(table),
            _ => Err(self.expected("a table, as in { key = value }")),
        }
    }

    fn entries(&self) -> Result<Vec<(String, Self)>, Error> {
        let mut entries = Vec::new();
        for (name, value) in self.table()? {
            let (name, child) = (name.get_ref(), self.child(name.get_ref(), value.get_ref()));
            // TOML reads the dot in an extension's setting as a table.
            if self.field == "settings" && value.get_ref().is_table() {
                let inner = child.entries()?.into_iter();
                entries.extend(inner.map(|(rest, node)| (format!("{name}.{rest}"), node)));
            } else {
                entries.push((name.to_string(), child));
            }
        }
        Ok(entries)
    }

    fn unknown_key(&self, name: &str, value: &DeValue, known: &[&str]) -> String {
        fn has<T: de::DeserializeOwned>(name: &str) -> bool {
            let read = serde_json::from_value::<T>(serde_json::json!({ name: null }));
            !read.is_err_and(|error| error.to_string().starts_with("unknown field"))
        }
        let homes = [
            (matches!(name, "title" | "thread"), "at the top, before any table"),
            (has::<BaseSpec>(name), "under [base]"),
            (has::<MeasureSpec>(name), "under [measure]"),
            (has::<WorkloadSpec>(name), "under [[workloads]]"),
            (has::<InitOptions>(name), "in the workload's `init_options`"),
            (name == "role", "in one of the workload's `nodes`"),
            (has::<EvidenceSpec>(name), "under [evidence]"),
            (has::<QueueSpec>(name), "under [queue]"),
        ];
        let is_near = suggest::nearest(name, known.iter().copied()).is_some();
        match (homes.iter().find(|(is_home, _)| *is_home), self.key.strip_prefix("variants.")) {
            (Some((_, home)), _) => format!("unknown key `{name}` here; it belongs {home}"),
            (_, Some(variant)) if value.is_table() && !is_near => format!(
                "unknown key `{name}`; quote a name with a dot: [variants.\"{variant}.{name}\"]"
            ),
            _ => suggest::unknown("key", name, known.iter().copied()),
        }
    }
}

/// In `"sql\new.sql"` TOML sees a line break, where a Windows path is meant.
fn with_slashes(path: &str) -> String {
    let escapes =
        [("\n", "n"), ("\t", "t"), ("\r", "r"), ("\x08", "b"), ("\x0c", "f"), ("\x1b", "e")];
    let path = path.replace('\\', "/");
    escapes.iter().fold(path, |path, (escape, letter)| path.replace(escape, &format!("/{letter}")))
}

impl<'de> IntoDeserializer<'de, Error> for Node<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! whole_numbers {
    ($($method:ident => $visit:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.whole()?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Node<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.field == "metrics" && self.text().is_none() {
            return self.deserialize_map(visitor);
        }
        self.located(match self.value()? {
            Value::Bool(truth) => visitor.visit_bool(truth),
            Value::Int(number) => visitor.visit_i64(number),
            Value::Float(number) => visitor.visit_f64(number),
            Value::Text(text) => visitor.visit_string(text),
        })
    }

    whole_numbers!(deserialize_i32 => visit_i32, deserialize_u32 => visit_u32, deserialize_u64 => visit_u64);

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.text().unwrap_or_default().trim().to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => visitor.visit_bool(true),
            "false" | "no" | "off" | "0" => visitor.visit_bool(false),
            _ => Err(self.expected("true or false")),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let text = self.text().ok_or_else(|| self.expected("one string"))?;
        let text = match self.field {
            "use" => text.trim().to_lowercase(),
            field if holds_paths(field) => with_slashes(&text),
            _ => text,
        };
        self.located(visitor.visit_string(text))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_string(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.located(visitor.visit_some(self.clone()))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == LIST {
            self.deserialize_seq(visitor)
        } else {
            visitor.visit_newtype_struct(self)
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = self.located(self.items())?;
        self.located(visitor.visit_seq(SeqDeserializer::new(items.into_iter())))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.located(visitor.visit_map(MapDeserializer::new(self.entries()?.into_iter())))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let mut entries = Vec::new();
        for (name, value) in self.table()? {
            let (field, value) = (name.get_ref().as_ref(), value.get_ref());
            let child = Node { field, ..self.child(field, value) };
            if !fields.contains(&field) {
                return Err(Error::new(self.unknown_key(field, value, fields)).at_key(child.key));
            }
            entries.push((field.to_owned(), child));
        }
        self.located(visitor.visit_map(MapDeserializer::new(entries.into_iter())))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let word = self.text().ok_or_else(|| self.expected("one word"))?.trim().to_lowercase();
        if !words.contains(&word.as_str()) {
            let message = suggest::unknown("value", &word, words.iter().copied());
            return Err(Error::new(message).at_key(self.key));
        }
        visitor.visit_enum(word.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i64 u8 u16 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct
        identifier ignored_any
    }
}
