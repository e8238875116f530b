//! The addresses of pages.

use indexmap::IndexMap;
use patchbench_model::RunId;
use patchbench_report::{Format, Options};

pub fn run(id: &RunId) -> String {
    format!("/runs/{id}")
}

pub fn run_in_view(id: &RunId, options: &Options) -> String {
    with_query(&run(id), view(options))
}

pub(crate) fn cell(id: &RunId, cell: usize, options: &Options) -> String {
    with_query(&format!("{}/cells/{cell}", run(id)), view(options))
}

pub(crate) fn report(id: &RunId, options: &Options, format: Format) -> String {
    let pairs = [("format", format.to_string())].into_iter().chain(view(options));
    with_query(&format!("{}/report", run(id)), pairs)
}

/// What a reader chose about a report, under the names that the API's report takes too.
pub(crate) fn view(options: &Options) -> IndexMap<&'static str, String> {
    let list = |axes: &[String]| (!axes.is_empty()).then(|| axes.join(","));
    let flag = |set: bool| set.then(|| set.to_string());
    let pairs = [
        ("style", options.style.map(|style| style.to_string())),
        ("metric", options.metric.clone()),
        ("row_axes", list(&options.rows)),
        ("column_axes", list(&options.columns)),
        ("reference", options.reference.clone()),
        ("margin", options.margin.map(|margin| margin.to_string())),
        ("intervals", flag(options.intervals)),
        ("evidence", flag(options.evidence)),
    ];
    pairs.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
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
