//! Counts and logs requests, and writes the counts for Prometheus.

use crate::app::StateCounts;
use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

/// How many requests there were and how many seconds they took, by route and status.
type Requests = BTreeMap<(String, u16), (u64, f64)>;

#[derive(Clone, Default)]
pub struct Metrics(Arc<Mutex<Requests>>);

/// Logs the path alone, since a query or a header may hold a token.
pub async fn observe(State(metrics): State<Metrics>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str);
    let (route, method, uri) = (route.to_owned(), request.method().clone(), request.uri().clone());
    let started = Instant::now();
    let response = next.run(request).await;
    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    match status {
        500.. => tracing::warn!(%method, path = uri.path(), status, seconds, "request failed"),
        _ => tracing::debug!(%method, path = uri.path(), status, seconds, "request"),
    }
    let mut requests = metrics.requests();
    let total = requests.entry((route, status)).or_default();
    *total = (total.0 + 1, total.1 + seconds);
    response
}

impl Metrics {
    fn requests(&self) -> MutexGuard<'_, Requests> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub fn render(&self, counts: &StateCounts) -> String {
        let by_state = |name: &str, help: &str, counts: &[(&str, usize)]| {
            let lines =
                counts.iter().map(|(state, n)| format!("{name}{{state=\"{state}\"}} {n}\n"));
            heading(name, "gauge", help) + &lines.collect::<String>()
        };
        let runs = [("queued", counts.queued), ("running", counts.running)];
        let agents = [("idle", counts.idle), ("busy", counts.busy), ("offline", counts.offline)];
        let mut text = by_state("patchbench_runs", "Runs that have not ended.", &runs)
            + &by_state("patchbench_agents", "Agents that ever registered.", &agents);

        let name = "patchbench_http_request_duration_seconds";
        text += &heading(name, "summary", "Requests that this server answered.");
        for ((route, status), (count, seconds)) in self.requests().iter() {
            let labels = format!("{{route=\"{route}\",status=\"{status}\"}}");
            text += &format!("{name}_count{labels} {count}\n{name}_sum{labels} {seconds}\n");
        }
        text
    }
}

fn heading(name: &str, kind: &str, help: &str) -> String {
    format!("# HELP {name} {help}\n# TYPE {name} {kind}\n")
}
