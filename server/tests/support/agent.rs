//! An agent that speaks the protocol and measures nothing.

use super::{Answer, Client, finished};
use patchbench_model::farm::{Assignment, Claim, Delivery, Heartbeat, Standing};
use patchbench_model::{Event, Host, Progress, Status};
use serde::Serialize;

pub struct Agent {
    pub client: Client,
    pub claim: Claim,
}

impl Agent {
    /// On a machine of its own.
    pub fn new(client: Client, name: &str) -> Self {
        let host = Host { name: format!("{name}-host"), cores: 2, ..Host::default() };
        let (name, machine) = (name.to_owned(), name.to_owned());
        Self { client, claim: Claim { name, labels: Vec::new(), host, machine, nonce: "0".into() } }
    }

    pub fn claim(&mut self) -> Option<Attempt> {
        let answer = self.client.post("claims", &self.claim);
        let assignment = (answer.status != 204).then(|| answer.json())?;
        self.claim.nonce = rand::random::<u64>().to_string();
        Some(Attempt { client: self.client.clone(), assignment })
    }
}

pub struct Attempt {
    pub client: Client,
    pub assignment: Assignment,
}

impl Attempt {
    pub fn post(&self, verb: &str, body: &impl Serialize) -> Answer {
        let Assignment { run, attempt, .. } = &self.assignment;
        self.client.post(&format!("runs/{run}/attempts/{attempt}/{verb}"), body)
    }

    pub fn beat(&self, first_line: u64, lines: &[&str]) -> Standing {
        let progress = Progress { step: "round 1".into(), ..Progress::default() };
        let log = lines.iter().map(|line| line.to_string()).collect();
        self.post("heartbeat", &Heartbeat { progress, first_line, log }).json()
    }

    pub fn deliver(&self, first_event: u64, events: &[Event]) -> Answer {
        self.post("events", &Delivery { first_event, events: events.into() })
    }

    pub fn finish(&self, status: Status) {
        self.deliver(self.beat(0, &[]).next_event, &[finished(status)]).text();
    }
}
