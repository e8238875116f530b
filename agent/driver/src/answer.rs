//! What the node answered, kept for [`Sessions`](crate::Sessions).

use crate::random::{fnv1a, scramble};
use crate::wire::message;
use postgres_protocol::message::backend;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Transaction {
    pub elapsed: Duration,
    /// One for each SQL command that ran, in order.
    pub answers: Vec<Answer>,
}

/// Where `\;` joins statements, `tag` is the last one's, `columns` and `first_row` are those of the
/// last that returns rows, and `digest` covers them all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answer {
    pub script: String,
    pub line: usize,
    /// With its variables substituted, so that it can be run as it is.
    pub sql: String,
    /// Such as `UPDATE 3`.
    pub tag: String,
    pub columns: Vec<String>,
    pub first_row: Option<Vec<Option<String>>>,
    /// Of the tag and all rows, whatever their order.
    pub digest: u64,
}

impl Answer {
    pub(crate) fn absorb(&mut self, tag: u8, body: &[u8]) {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        match tag {
            backend::ROW_DESCRIPTION_TAG => {
                self.columns = message::columns(body).map(text).collect();
                self.first_row = None;
            }
            backend::DATA_ROW_TAG | backend::COPY_DATA_TAG => {
                // A sum ignores order but, unlike exclusive or, not duplicates.
                self.digest = self.digest.wrapping_add(scramble(fnv1a(body, 0)));
                if tag == backend::DATA_ROW_TAG && self.first_row.is_none() {
                    let row = message::values(body).map(|value| value.map(text));
                    self.first_row = Some(row.collect());
                }
            }
            backend::COMMAND_COMPLETE_TAG => {
                self.tag = text(message::string(body));
                self.digest = scramble(fnv1a(body, self.digest));
            }
            _ => {}
        }
    }
}
