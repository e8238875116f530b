//! The agent's side of the server's API.

use crate::os::fault::bad_input;
use crate::os::http::{http, route};
use anyhow::Result;
use patchbench_model::farm::{Consequence, Pushed, Refusal};
use patchbench_model::{RunId, RunResult, limits};
use serde::{Serialize, de::DeserializeOwned};
use std::time::Duration;
use ureq::http::Response;

/// A request that did not succeed.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Unanswered {
    pub consequence: Consequence,
    pub retry_after: Option<Duration>,
    /// It is None where no answer came.
    pub status: Option<u16>,
    message: String,
}

/// The server and the run of a run's page, or of any address below it.
pub fn split_page(url: &str) -> Result<(&str, RunId)> {
    let not_a_run = || bad_input(format!("{url} is not a run's address, which ends in /runs/ID"));
    let (address, rest) = url.rsplit_once("/runs/").ok_or_else(not_a_run)?;
    let run = rest.split(['/', '?', '#']).next().and_then(|id| id.parse().ok());
    Ok((address.trim_end_matches("/api/v1"), run.ok_or_else(not_a_run)?))
}

#[derive(Clone)]
pub struct Api {
    address: String,
    token: Option<String>,
    http: ureq::Agent,
}

impl Api {
    /// The token comes from `PATCHBENCH_TOKEN` alone, since others can see a command line.
    pub fn new(address: &str) -> Result<Self> {
        let address = address.trim().trim_end_matches('/');
        if !patchbench_intake::is_web(address) {
            return Err(bad_input(format!(
                "`{address}` is not a server's address; write it like http://127.0.0.1:8080"
            )));
        }
        let token = std::env::var("PATCHBENCH_TOKEN")
            .ok()
            .map(|token| token.trim().to_owned())
            .filter(|token| !token.is_empty());
        Ok(Self { address: address.into(), token, http: http(address, Duration::from_secs(300)) })
    }

    pub fn for_writing(address: &str) -> Result<Self> {
        let api = Self::new(address)?;
        match api.token {
            Some(_) => Ok(api),
            None => Err(bad_input(
                "writing to a server needs a token in PATCHBENCH_TOKEN; its owner makes one with `server token create NAME --role user`",
            )),
        }
    }

    /// Gives up on each request after `timeout`.
    pub fn impatient(self, timeout: Duration) -> Self {
        Self { http: http(&self.address, timeout), ..self }
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    /// JSON both ways. An empty answer reads as `null`.
    pub fn call<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &impl Serialize,
    ) -> Result<T, Unanswered> {
        let body = serde_json::to_vec(body).expect("messages have only string keys");
        self.parse(&self.post(route, "application/json", &body)?)
    }

    pub fn parse<T: DeserializeOwned>(&self, answer: &[u8]) -> Result<T, Unanswered> {
        serde_json::from_slice(if answer.is_empty() { b"null" } else { answer }).map_err(|error| {
            Unanswered {
                consequence: Consequence::Retry,
                retry_after: None,
                status: None,
                message: format!(
                    "{} does not answer like a patchbench server of this version: {error}",
                    self.address
                ),
            }
        })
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
                (answer, _) => return Ok(self.parse(&answer?)?),
            }
        }
    }

    /// The result behind a run's page.
    pub fn result_at(url: &str) -> Result<Vec<u8>> {
        let (address, run) = split_page(url)?;
        Ok(Self::new(address)?.get(&format!("/runs/{run}/result"))?)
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
            status: None,
            message: format!("cannot reach {}: {error}", route(&self.address)),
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
            status: Some(head.status.as_u16()),
            retry_after: head
                .headers
                .get("Retry-After")
                .and_then(|value| value.to_str().ok()?.parse().ok())
                .map(|seconds: u64| Duration::from_secs(seconds.min(60))),
            message: format!("{} refused: {reason}", self.address),
        })
    }
}
