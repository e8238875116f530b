//! The agent's side of the server's API.

use crate::fault::bad_input;
use anyhow::{Context, Result};
use patchbench_model::farm::{Consequence, Pushed, Refusal};
use patchbench_model::{RunId, RunResult, limits};
use std::time::Duration;
use ureq::http::Response;

/// A request that did not succeed.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Unanswered {
    pub consequence: Consequence,
    pub retry_after: Option<Duration>,
    message: String,
}

#[derive(Clone)]
pub struct Client {
    address: String,
    token: Option<String>,
    http: ureq::Agent,
}

impl Client {
    /// The token comes from `PATCHBENCH_TOKEN` alone, since others can see a command line.
    pub fn new(address: &str) -> Result<Self> {
        let address = address.trim().trim_end_matches('/');
        if !address.starts_with("http://") && !address.starts_with("https://") {
            return Err(bad_input(format!(
                "`{address}` is not a server's address; write it like http://127.0.0.1:8080"
            )));
        }
        let token = std::env::var("PATCHBENCH_TOKEN")
            .ok()
            .map(|token| token.trim().to_owned())
            .filter(|token| !token.is_empty());
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .timeout_connect(Some(Duration::from_secs(10)))
            .timeout_global(Some(Duration::from_secs(300)));
        Ok(Self { address: address.into(), token, http: config.build().new_agent() })
    }

    pub fn for_writing(address: &str) -> Result<Self> {
        let client = Self::new(address)?;
        match client.token {
            Some(_) => Ok(client),
            None => Err(bad_input(
                "writing to a server needs a token in PATCHBENCH_TOKEN; its owner makes one with `server token create NAME --role user`",
            )),
        }
    }

    pub fn page(&self, run: &RunId) -> String {
        format!("{}/runs/{run}", self.address)
    }

    /// Safe to repeat, so it retries a few times by itself.
    pub fn push(&self, result: &RunResult) -> Result<Pushed> {
        let body = result.to_json();
        let mut pauses = [1, 2, 4].map(Duration::from_secs).into_iter();
        loop {
            match (self.post("/results", "application/json", &body), pauses.next()) {
                (Err(error), Some(pause)) if error.consequence == Consequence::Retry => {
                    std::thread::sleep(error.retry_after.unwrap_or(pause))
                }
                (answer, _) => {
                    return serde_json::from_slice(&answer?)
                        .with_context(|| format!("{} is not a patchbench server", self.address));
                }
            }
        }
    }

    /// The result behind a run's page, or any address below it.
    pub fn result_at(url: &str) -> Result<Vec<u8>> {
        let not_a_run =
            || bad_input(format!("{url} is not a run's address, which ends in /runs/ID"));
        let (address, rest) = url.rsplit_once("/runs/").ok_or_else(not_a_run)?;
        let run: RunId = rest
            .split(['/', '?', '#'])
            .next()
            .and_then(|id| id.parse().ok())
            .ok_or_else(not_a_run)?;
        Ok(Self::new(address.trim_end_matches("/api/v1"))?.get(&format!("/runs/{run}/result"))?)
    }

    pub fn get(&self, route: &str) -> Result<Vec<u8>, Unanswered> {
        self.answer(self.authorized(self.http.get(self.url(route))).call())
    }

    pub fn post(
        &self,
        route: &str,
        content_type: &str,
        body: &[u8],
    ) -> Result<Vec<u8>, Unanswered> {
        self.answer(
            self.authorized(self.http.post(self.url(route))).content_type(content_type).send(body),
        )
    }

    fn url(&self, route: &str) -> String {
        format!("{}/api/v1{route}", self.address)
    }

    fn authorized<B>(&self, request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
        match &self.token {
            Some(token) => request.header("Authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    fn answer(
        &self,
        response: Result<Response<ureq::Body>, ureq::Error>,
    ) -> Result<Vec<u8>, Unanswered> {
        let unreachable = |error| Unanswered {
            consequence: Consequence::Retry,
            retry_after: None,
            message: format!("cannot reach {}: {error}", self.address),
        };
        let (head, body) = response.map_err(unreachable)?.into_parts();
        let body = body
            .into_with_config()
            .limit(limits::RESULT_BYTES as u64 + 1)
            .read_to_vec()
            .map_err(unreachable)?;
        if head.status.is_success() {
            return Ok(body);
        }
        let reason = serde_json::from_slice::<Refusal>(&body)
            .map_or(head.status.to_string(), |refusal| refusal.error);
        Err(Unanswered {
            consequence: Consequence::of_status(head.status.as_u16()),
            retry_after: head
                .headers
                .get("Retry-After")
                .and_then(|value| value.to_str().ok()?.parse().ok())
                .map(|seconds: u64| Duration::from_secs(seconds.min(60))),
            message: format!("{} refused: {reason}", self.address),
        })
    }
}
