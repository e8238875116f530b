//! The little that a timed execution keeps of the node's answers.

use crate::wire::message;
use postgres_protocol::message::backend;
use std::time::Duration;

/// One pass through a script by [`Sessions::time_once`](crate::Sessions::time_once).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Execution {
    pub elapsed: Duration,
    /// What the client's thread used meanwhile. If it nears `elapsed`, the client set the pace.
    pub client_cpu: Duration,
    /// Every statement that completed has one, such as `UPDATE 3`.
    pub tags: Vec<String>,
    /// These are from the last statement that returns rows, and empty if none does.
    pub columns: Vec<String>,
    pub first_row: Option<Vec<Option<String>>>,
}

/// Messages are kept as they came, and decoded once the clock has stopped.
#[derive(Default)]
pub struct Outline {
    tags: Vec<Vec<u8>>,
    description: Vec<u8>,
    first_row: Option<Vec<u8>>,
}

impl Outline {
    pub fn absorb(&mut self, tag: u8, body: &[u8]) {
        match tag {
            backend::ROW_DESCRIPTION_TAG => {
                (self.description, self.first_row) = (body.into(), None)
            }
            backend::DATA_ROW_TAG if self.first_row.is_none() => self.first_row = Some(body.into()),
            backend::COMMAND_COMPLETE_TAG => self.tags.push(body.into()),
            _ => {}
        }
    }

    pub fn decode(&self, elapsed: Duration, client_cpu: Duration) -> Execution {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let row = |body: &Vec<u8>| message::values(body).map(|value| value.map(text)).collect();
        Execution {
            elapsed,
            client_cpu,
            tags: self.tags.iter().map(|body| text(message::string(body))).collect(),
            columns: message::columns(&self.description).map(text).collect(),
            first_row: self.first_row.as_ref().map(row),
        }
    }
}
