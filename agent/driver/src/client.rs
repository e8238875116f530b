//! One client: runs a script's instructions until it has to wait.

use crate::answer::Answer;
use crate::error::Error;
use crate::expression::{Expression, Scope};
use crate::program::{Program, Seeded};
use crate::random::Random;
use crate::replies::{Replies, Request};
use crate::script::{Action, Sql};
use crate::system::{FOREVER, Nanos, now};
use crate::value::Value;
use crate::wire::Connection;
use bytes::{BufMut, BytesMut};
use patchbench_model::Protocol;
use postgres_protocol::IsNull;
use postgres_protocol::message::frontend;
use std::ops::Range;

/// Why a client stopped running instructions.
#[derive(Clone, Copy, PartialEq)]
pub enum Pause {
    /// Nothing new: it is idle or asleep, or waits for the node.
    Waiting,
    SleepsUntil(Nanos),
    Finished,
}

pub struct Client {
    pub connection: Connection,
    pub replies: Replies,
    /// When its transaction began, if it is in one.
    pub began: Option<Nanos>,
    /// A thread's first client lends this stream to the schedule of a fixed rate.
    pub arrival_times: Random,
    scope: Scope,
    script_choice: Random,
    script: Range<usize>,
    /// The instruction last begun, and the one to run next.
    current: usize,
    next: usize,
    in_pipeline: bool,
}

impl Client {
    pub fn new(program: &Program, connection: Connection, seeded: Seeded) -> Self {
        Self {
            connection,
            replies: Replies::new(program),
            began: None,
            arrival_times: seeded.arrival_times,
            scope: seeded.scope,
            script_choice: seeded.script_choice,
            script: 0..0,
            current: 0,
            next: 0,
            in_pipeline: false,
        }
    }

    /// Its variables and random streams go on where they were.
    pub fn replace_connection(&mut self, program: &Program, connection: Connection) {
        (self.connection, self.replies) = (connection, Replies::new(program));
    }

    /// The instruction that it is waiting on, or ran last.
    pub fn position(&self) -> usize {
        self.replies.awaited().unwrap_or(self.current)
    }

    pub fn begin(&mut self, program: &Program, time: Nanos) -> Result<Pause, Error> {
        self.script = program.choose_script(&mut self.script_choice);
        (self.current, self.next) = (self.script.start, self.script.start);
        self.began = Some(time);
        self.replies.conflicted = false;
        if self.connection.ready { self.resume(program) } else { Ok(Pause::Waiting) }
    }

    /// Reads what the node has sent, and goes on if that was all it waited for.
    pub fn receive(&mut self, program: &Program) -> Result<Pause, Error> {
        if !self.connection.ready {
            self.connection.read_greeting(&program.target)?;
            return if self.connection.ready { self.resume(program) } else { Ok(Pause::Waiting) };
        }
        let was_awaiting = self.replies.awaited().is_some() && !self.in_pipeline;
        self.read(program)?;
        match was_awaiting && self.replies.awaited().is_none() {
            true => self.resume(program),
            false => Ok(Pause::Waiting),
        }
    }

    /// For an idle client. Notices may come before the node's last word, so it reads everything.
    pub fn check_alive(&mut self, program: &Program) -> Result<(), Error> {
        while self.read(program)? {}
        Ok(())
    }

    fn read(&mut self, program: &Program) -> Result<bool, Error> {
        let Connection { socket, inbox, bulk, .. } = &mut self.connection;
        let received = inbox.fill(socket)?;
        while let Some(message) = inbox.take()? {
            if let Some(data) = self.replies.absorb(message, program, &mut self.scope.variables)? {
                *bulk = data;
            }
        }
        Ok(received)
    }

    pub fn resume(&mut self, program: &Program) -> Result<Pause, Error> {
        if self.replies.conflicted && !self.in_pipeline {
            return self.roll_back();
        }
        while self.next < self.script.end {
            (self.current, self.next) = (self.next, self.next + 1);
            match self.execute(program) {
                Ok(None) => {}
                Ok(Some(pause)) => return Ok(pause),
                Err(message) => return Err(program.error(self.current, message)),
            }
        }
        if self.in_pipeline {
            return Err(program.error(self.current, "the pipeline never ends; add \\endpipeline"));
        }
        Ok(Pause::Finished)
    }

    fn roll_back(&mut self) -> Result<Pause, Error> {
        if !self.replies.in_transaction_block {
            return Ok(Pause::Finished);
        }
        frontend::query("ROLLBACK", &mut self.connection.outbox).map_err(Error::system)?;
        self.replies.expect(Request::Sync, self.current);
        Ok(Pause::Waiting)
    }

    fn execute(&mut self, program: &Program) -> Result<Option<Pause>, String> {
        match &program.instructions[self.current].action {
            Action::Sql(sql) => {
                self.send(sql, program)?;
                return Ok((!self.in_pipeline).then_some(Pause::Waiting));
            }
            Action::Set(slot, expression) => {
                let value = self.scope.evaluate(expression, &program.names)?;
                self.scope.variables.set(*slot, value);
            }
            Action::Sleep { count, unit } => return self.sleep(count, *unit, program),
            Action::Branch { condition, otherwise } => {
                if !self.scope.evaluate(condition, &program.names)?.is_true() {
                    self.next = self.script.start + otherwise;
                }
            }
            Action::Jump(to) => self.next = self.script.start + to,
            Action::StartPipeline if program.load.protocol == Protocol::Simple => {
                return Err("a pipeline needs `protocol = \"extended\"` or `\"prepared\"`".into());
            }
            Action::StartPipeline if self.in_pipeline => {
                return Err("a pipeline is already open; close it with \\endpipeline".into());
            }
            Action::StartPipeline => self.in_pipeline = true,
            Action::SyncPipeline | Action::EndPipeline if !self.in_pipeline => {
                return Err("no pipeline is open; begin one with \\startpipeline".into());
            }
            Action::SyncPipeline => self.sync(),
            Action::EndPipeline => {
                self.sync();
                self.in_pipeline = false;
                return Ok(Some(Pause::Waiting));
            }
        }
        Ok(None)
    }

    fn sleep(
        &mut self,
        count: &Expression,
        unit: Nanos,
        program: &Program,
    ) -> Result<Option<Pause>, String> {
        // pgbench drops a fraction here, where elsewhere it rounds.
        let count = match self.scope.evaluate(count, &program.names)? {
            Value::Double(count) => count as i64,
            other => other.integer()?,
        };
        let length = (count.max(0) as Nanos).saturating_mul(unit).min(FOREVER);
        Ok((length > 0).then(|| Pause::SleepsUntil(now() + length)))
    }

    fn sync(&mut self) {
        frontend::sync(&mut self.connection.outbox);
        self.replies.expect(Request::Sync, self.current);
    }

    fn send(&mut self, sql: &Sql, program: &Program) -> Result<(), String> {
        if self.in_pipeline && (sql.store.is_some() || sql.copy.is_some()) {
            return Err("\\gset, \\aset and COPY do not work in a pipeline; move it out".into());
        }
        // COPY takes no parameters.
        let simple = program.load.protocol == Protocol::Simple || sql.copy.is_some();
        if let Some(answers) = &mut self.replies.answers {
            let mut text = BytesMut::new();
            match simple {
                true => sql.template.substitute(&self.scope.variables, &program.names, &mut text),
                false => sql.template.substitute_literals(&self.scope.variables, &mut text),
            }
            let (script, line) = program.place(self.current);
            let sql = String::from_utf8_lossy(&text).trim_end().into();
            answers.push(Answer { script, line, sql, ..Answer::default() });
        }
        if simple { self.send_query(sql, program) } else { self.send_extended(sql, program) }
    }

    /// Substitutes straight into the message, where `frontend::query` would need a copy.
    fn send_query(&mut self, sql: &Sql, program: &Program) -> Result<(), String> {
        let out = &mut self.connection.outbox;
        out.put_slice(b"Q\0\0\0\0");
        let start = out.len() - 4;
        sql.template.substitute(&self.scope.variables, &program.names, out);
        out.put_u8(0);
        let length = i32::try_from(out.len() - start).map_err(|_| "the SQL is over 2 GiB")?;
        out[start..start + 4].copy_from_slice(&length.to_be_bytes());
        self.replies.expect(Request::Query, self.current);
        Ok(())
    }

    /// Sends what libpq does, `Describe` included, so that the node does the same work.
    fn send_extended(&mut self, sql: &Sql, program: &Program) -> Result<(), String> {
        let name = match program.load.protocol {
            Protocol::Prepared => program.instructions[self.current].statement_name.as_str(),
            _ => "",
        };
        let out = &mut self.connection.outbox;
        let unsendable = |error: std::io::Error| error.to_string();
        if name.is_empty() || !self.replies.prepared[self.current] {
            frontend::parse(name, &sql.template.parameterized, [], out).map_err(unsendable)?;
        }
        let write = |slot, out: &mut BytesMut| {
            Ok(if self.scope.variables.write(slot, out) { IsNull::No } else { IsNull::Yes })
        };
        frontend::bind("", name, [], sql.template.slots(), write, [0], out)
            .map_err(|_| "the statement has too many variables; use the simple protocol")?;
        frontend::describe(b'P', "", out).map_err(unsendable)?;
        frontend::execute("", 0, out).map_err(unsendable)?;
        self.replies.expect(Request::Execute, self.current);
        if !self.in_pipeline {
            self.sync();
        }
        Ok(())
    }
}
