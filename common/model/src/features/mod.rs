//! What a plan, an event or a result uses that the first release did not have.
//!
//! A feature is a key or an enum's variant, named by its path, as in `result.findings.kind.other-load`.
//! The features that this release knows are read off its types, so adding one takes no edit here.
//! A new key must only be left out when unset, or every document would use it. A plan
//! that asks for something new in old keys must also get a new key, or older agents would take it.
//!
//! A reader refuses a document with a feature that it does not know, instead of ignoring a key
//! that may change what the numbers mean.

mod scan;
mod shape;
#[cfg(test)]
mod tests;

use crate::farm::Delivery;
use crate::words::shortened;
use crate::{Event, Plan, RunResult, builtin, suite};
use serde::{Deserialize, Serialize};
use shape::Shape;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

const RESULT: &str = "result";
const PLAN: &str = "result.plan";
const EVENT: &str = "event";

static RESULT_SHAPE: LazyLock<Shape> = LazyLock::new(Shape::of::<RunResult>);
static PLAN_SHAPE: LazyLock<Shape> = LazyLock::new(Shape::of::<Plan>);
static EVENT_SHAPE: LazyLock<Shape> = LazyLock::new(Shape::of::<Event>);

static FIRST_RELEASE: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let lines = include_str!("first-release.txt").lines().filter_map(|line| line.split_once(": "));
    lines.flat_map(|(path, names)| names.split(' ').map(move |it| format!("{path}.{it}"))).collect()
});

/// Features beyond those of the first release, so that release has and needs none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Features(BTreeSet<String>);

impl Features {
    /// All that this release knows.
    pub fn known() -> &'static Self {
        static KNOWN: LazyLock<Features> = LazyLock::new(|| known_paths().collect());
        &KNOWN
    }

    /// What an agent must know to run it. That includes each built-in, although the plan holds all
    /// of its files, because a built-in may rely on how its own release measures.
    pub fn of_plan(plan: &Plan) -> Self {
        let builtins = plan.workloads.iter().filter_map(|it| it.spec.builtin.as_deref());
        let builtins = builtins.map(|name| suite::get(name).map_or(name, |_| suite::ALL));
        scan::paths(&json(plan), &PLAN_SHAPE, PLAN)
            .into_iter()
            .chain(builtins.map(builtin_path))
            .collect()
    }

    pub fn of_event(event: &Event) -> Self {
        Self::in_events(&json(event))
    }

    /// In the JSON of a result, or of the first line of a journal.
    pub fn in_result(json: &[u8]) -> Self {
        scan::paths(json, &RESULT_SHAPE, RESULT).into_iter().collect()
    }

    /// In the JSON of any object, under its key `plan`.
    pub fn in_plan_of(json: &[u8]) -> Self {
        Self::in_result(json).0.into_iter().filter(|path| is_below(path, PLAN)).collect()
    }

    /// In the JSON of an event, or of a list of events.
    pub fn in_events(json: &[u8]) -> Self {
        scan::paths(json, &EVENT_SHAPE, EVENT).into_iter().collect()
    }

    /// In the JSON of a [`Delivery`].
    pub fn in_delivery(json: &[u8]) -> Self {
        static SHAPE: LazyLock<Shape> = LazyLock::new(Shape::of::<Delivery>);
        let paths = scan::paths(json, &SHAPE, "").into_iter();
        paths
            .filter_map(|path| Some(format!("{EVENT}.{}", path.strip_prefix(".events.")?)))
            .collect()
    }

    /// Those that `others` lacks.
    pub fn without(&self, others: &Self) -> Self {
        Self(&self.0 - &others.0)
    }

    /// Those that only a later release knows.
    pub fn unknown(&self) -> Self {
        self.without(Self::known())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

impl FromIterator<String> for Features {
    fn from_iter<I: IntoIterator<Item = String>>(paths: I) -> Self {
        Self(paths.into_iter().filter(|path| !FIRST_RELEASE.contains(path)).collect())
    }
}

/// A short list for a message, in which a key stands for all that is below it.
impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_topmost =
            |path: &&str| path.rsplit_once('.').is_none_or(|(parent, _)| !self.0.contains(parent));
        let quoted = |path: &str| {
            let below = |root| path.strip_prefix(root)?.strip_prefix('.');
            format!("`{}`", below(PLAN).or(below(RESULT)).unwrap_or(path).escape_debug())
        };
        let names: Vec<_> = self.paths().filter(is_topmost).map(quoted).collect();
        f.write_str(&shortened(&names.join(", "), 200))
    }
}

fn known_paths() -> impl Iterator<Item = String> {
    let builtins = builtin::names().into_iter().chain([suite::ALL]).map(builtin_path);
    RESULT_SHAPE.paths(RESULT).into_iter().chain(EVENT_SHAPE.paths(EVENT)).chain(builtins)
}

fn builtin_path(name: &str) -> String {
    format!("{PLAN}.workloads.spec.use.{name}")
}

fn is_below(path: &str, root: &str) -> bool {
    path.strip_prefix(root).is_some_and(|rest| rest.starts_with('.'))
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("plans and events have only string keys")
}
