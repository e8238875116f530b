//! The addresses of pages.

use indexmap::IndexMap;
use patchbench_model::RunId;
use patchbench_report::{Format, MoreOptions, Options};

pub fn run(id: &RunId) -> String {
    format!("/runs/{id}")
}

pub fn run_in_view(id: &RunId, options: &Options) -> String {
    View::new(options, &MoreOptions::default()).run(id)
}

/// What a reader chose about a report, under the names that the API's report takes too.
#[derive(Clone, Debug, Default)]
pub struct View(pub(crate) IndexMap<&'static str, String>);

impl View {
    pub fn new(options: &Options, more: &MoreOptions) -> Self {
        let pairs = Self::pairs(options, more).into_iter();
        Self(pairs.filter_map(|(name, value)| Some((name, value?))).collect())
    }

    /// All the keys that a view can have.
    pub fn keys() -> impl Iterator<Item = &'static str> {
        Self::pairs(&Options::default(), &MoreOptions::default()).into_iter().map(|(name, _)| name)
    }

    fn pairs(options: &Options, more: &MoreOptions) -> [(&'static str, Option<String>); 11] {
        let list = |axes: &[String]| (!axes.is_empty()).then(|| axes.join(","));
        let flag = |set: bool| set.then(|| set.to_string());
        [
            ("style", options.style.map(|style| style.to_string())),
            ("metric", options.metric.clone()),
            ("row_axes", list(&options.rows)),
            ("column_axes", list(&options.columns)),
            ("reference", options.reference.clone()),
            ("margin", options.margin.map(|margin| margin.to_string())),
            ("intervals", flag(options.intervals)),
            ("evidence", flag(options.evidence)),
            ("worst_first", flag(more.worst_first)),
            ("changed_only", flag(more.changed_only)),
            ("mean", flag(more.mean)),
        ]
    }

    pub fn run(&self, id: &RunId) -> String {
        with_query(&run(id), self.0.clone())
    }

    pub(crate) fn cell(&self, id: &RunId, cell: usize) -> String {
        with_query(&format!("{}/cells/{cell}", run(id)), self.0.clone())
    }

    pub(crate) fn report(&self, id: &RunId, format: Format) -> String {
        let pairs = [("format", format.to_string())].into_iter().chain(self.0.clone());
        with_query(&format!("{}/report", run(id)), pairs)
    }
}

/// The page that signs in and then goes to `next`.
pub fn sign_in(next: &str) -> String {
    with_query("/login", [("next", next)])
}

pub(crate) fn thread(thread: &str) -> String {
    with_query("/thread", [("of", thread)])
}

/// Where a thread is discussed. Anything but a commitfest number or a web address gets no link.
pub(crate) fn discussion(thread: &str) -> Option<String> {
    match thread.parse::<u32>() {
        Ok(number) => Some(format!("https://commitfest.postgresql.org/patch/{number}/")),
        Err(_) => (thread.starts_with("https://") || thread.starts_with("http://"))
            .then(|| thread.to_owned()),
    }
}

/// Leaves out the pairs whose value is empty.
pub(crate) fn with_query<'a>(
    path: &str,
    pairs: impl IntoIterator<Item = (&'a str, impl AsRef<str>)>,
) -> String {
    let pairs = pairs.into_iter().filter(|(_, value)| !value.as_ref().is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}
