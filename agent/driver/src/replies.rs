//! Matches the node's messages to the requests that a client has sent.

use crate::answer::Answer;
use crate::capture::Capture;
use crate::error::Error;
use crate::execution::Outline;
use crate::program::Program;
use crate::variables::Variables;
use crate::wire::message::NodeError;
use bytes::Bytes;
use postgres_protocol::message::backend;
use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq)]
pub enum Request {
    /// In the simple protocol; it ends with `ReadyForQuery`.
    Query,
    /// In the extended protocol; it ends with its command's completion.
    Execute,
    /// A `Sync` or our own `ROLLBACK`, of which only `ReadyForQuery` matters.
    Sync,
}

#[derive(Default)]
pub struct Replies {
    /// Each request comes with the index of its instruction.
    awaited: VecDeque<(Request, usize)>,
    capture: Capture,
    /// For each instruction, whether the node has it as a named statement.
    pub prepared: Vec<bool>,
    /// This transaction met a serialization failure or deadlock.
    pub conflicted: bool,
    pub in_transaction_block: bool,
    /// Set when answers are kept. A conflict is then an error like any other.
    pub answers: Option<Vec<Answer>>,
    answered: usize,
    /// Is set in place of `answers` for a timed execution.
    pub outline: Option<Outline>,
}

impl Replies {
    pub fn new(program: &Program) -> Self {
        Self { prepared: vec![false; program.instructions.len()], ..Self::default() }
    }

    pub fn expect(&mut self, request: Request, at: usize) {
        self.awaited.push_back((request, at));
    }

    /// The instruction that the node is working on.
    pub fn awaited(&self) -> Option<usize> {
        self.awaited.front().map(|(_, at)| *at)
    }

    pub fn keep_answers(&mut self) {
        (self.answers, self.answered) = (Some(Vec::new()), 0);
    }

    /// Returns the COPY data that the message asks for, if any.
    pub fn absorb(
        &mut self,
        (tag, body): (u8, &[u8]),
        program: &Program,
        variables: &mut Variables,
    ) -> Result<Option<Bytes>, Error> {
        let Some(&(request, at)) = self.awaited.front() else {
            return match tag {
                backend::ERROR_RESPONSE_TAG => Err(Error::lost(NodeError(body).describe())),
                _ => Ok(None),
            };
        };
        let mut ends_command = false;
        match tag {
            backend::PARSE_COMPLETE_TAG => self.prepared[at] = true,
            backend::COMMAND_COMPLETE_TAG | backend::EMPTY_QUERY_RESPONSE_TAG
                if request == Request::Execute =>
            {
                self.awaited.pop_front();
                ends_command = true;
            }
            backend::READY_FOR_QUERY_TAG => {
                // After an error, the node skips every statement up to the next Sync.
                while let Some((Request::Execute, _)) = self.awaited.pop_front() {}
                self.in_transaction_block = body != b"I";
                ends_command = !self.conflicted;
            }
            backend::ERROR_RESPONSE_TAG => {
                let error = NodeError(body);
                let counted =
                    error.is_conflict() || (self.conflicted && error.follows_earlier_error());
                if !counted || self.answers.is_some() || self.outline.is_some() {
                    return Err(program.error(at, error.describe()));
                }
                self.conflicted = true;
            }
            backend::COPY_IN_RESPONSE_TAG => {
                let missing = || program.error(at, "write `COPY ... FROM STDIN;` with its data");
                return program.instructions[at].copy_input.clone().map(Some).ok_or_else(missing);
            }
            _ => {}
        }
        if request == Request::Sync {
            return Ok(None);
        }
        if let Some(store) = program.sql(at).and_then(|sql| sql.store.as_ref()) {
            let refused = |message| program.error(at, message);
            self.capture.absorb((tag, body), store, &program.names, variables).map_err(refused)?;
            if ends_command {
                self.capture.end_command(store, &program.names, variables).map_err(refused)?;
            }
        }
        if let Some(outline) = &mut self.outline {
            outline.absorb(tag, body);
        }
        if let Some(answers) = &mut self.answers {
            answers[self.answered].absorb(tag, body);
            self.answered += usize::from(ends_command);
        }
        Ok(None)
    }
}
