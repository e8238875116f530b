//! Opening a connection, sending on it, and closing it.

use super::inbox::Inbox;
use super::message::NodeError;
use crate::error::Error;
use crate::load::{Load, Target};
use crate::system::{Nanos, WATCH_INTERVAL, nanos, now, timespec};
use bytes::{Buf, Bytes, BytesMut};
use postgres_protocol::message::{backend, frontend};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SendFlags, SocketAddrUnix, SocketFlags, SocketType};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Backends start side by side, but few enough at once for the node's listen queue.
const STARTING_AT_ONCE: usize = 16;
const COPY_MESSAGE_BYTES: usize = 64 * 1024;

pub struct Connection {
    pub socket: OwnedFd,
    pub inbox: Inbox,
    pub outbox: BytesMut,
    /// Shared COPY data, which leaves before `outbox`.
    pub bulk: Bytes,
    /// The node has accepted the session.
    pub ready: bool,
    /// The backend's process id and secret, with which its statement can be cancelled.
    key: [i32; 2],
}

impl Connection {
    /// Returns once the node has accepted them all.
    pub fn open_all(load: &Load, target: &Target, count: usize) -> Result<Vec<Self>, Error> {
        let mut connections = Vec::new();
        while connections.len() < count {
            let first = connections.len();
            for _ in first..count.min(first + STARTING_AT_ONCE) {
                connections.push(Self::start(load, target)?);
            }
            let deadline = Deadline::of(load);
            for new in &mut connections[first..] {
                while !new.ready {
                    deadline.check().map_err(while_connecting(target))?;
                    let readable = &mut [PollFd::new(&new.socket, PollFlags::IN)];
                    let _ = poll(readable, Some(&timespec(WATCH_INTERVAL)));
                    new.read_greeting(target)?;
                }
            }
        }
        Ok(connections)
    }

    /// Asks for a session, and leaves the answer to [`read_greeting`](Self::read_greeting).
    pub fn start(load: &Load, target: &Target) -> Result<Self, Error> {
        Self::send_startup(target, &Deadline::of(load)).map_err(while_connecting(target))
    }

    fn send_startup(target: &Target, deadline: &Deadline) -> Result<Self, Error> {
        let socket = loop {
            deadline.check()?;
            match connect(&target.socket) {
                Err(Errno::AGAIN | Errno::INTR) => std::thread::sleep(Duration::from_millis(2)),
                Err(Errno::MFILE) => return Err(Error::lost("too many files; raise `ulimit -Hn`")),
                connected => break connected.map_err(Error::lost)?,
            }
        };
        let parameters = [
            ("user", target.user.as_str()),
            ("database", &target.database),
            ("application_name", "patchbench"),
        ];
        let mut outbox = BytesMut::new();
        frontend::startup_message(parameters, &mut outbox).map_err(Error::lost)?;
        let mut new = Self {
            socket,
            inbox: Inbox::default(),
            outbox,
            bulk: Bytes::new(),
            ready: false,
            key: [0; 2],
        };
        new.flush()?;
        Ok(new)
    }

    /// Reads what has come, and sets `ready` if that was all.
    pub fn read_greeting(&mut self, target: &Target) -> Result<(), Error> {
        let mut read = || {
            self.inbox.fill(&self.socket)?;
            while !self.ready
                && let Some(message) = self.inbox.take()?
            {
                match message {
                    (backend::READY_FOR_QUERY_TAG, _) => self.ready = true,
                    (backend::ERROR_RESPONSE_TAG, body) => {
                        return Err(Error::lost(NodeError(body).describe()));
                    }
                    (backend::AUTHENTICATION_TAG, body) if body != [0; 4] => {
                        return Err(Error::lost("it wants a password; use `trust` in pg_hba.conf"));
                    }
                    (backend::BACKEND_KEY_DATA_TAG, mut body) if body.len() == 8 => {
                        self.key = [body.get_i32(), body.get_i32()];
                    }
                    _ => {}
                }
            }
            Ok(())
        };
        read().map_err(while_connecting(target))
    }

    pub fn backend(&self) -> u32 {
        self.key[0].cast_unsigned()
    }

    pub fn has_unsent(&self) -> bool {
        !self.outbox.is_empty() || !self.bulk.is_empty()
    }

    /// Sends as much as the socket takes.
    pub fn flush(&mut self) -> Result<(), Error> {
        if !self.bulk.is_empty() {
            self.bulk.advance(send(&self.socket, &self.bulk)?);
        }
        if self.bulk.is_empty() && !self.outbox.is_empty() {
            match send(&self.socket, &self.outbox)? {
                sent if sent == self.outbox.len() => self.outbox.clear(),
                sent => self.outbox.advance(sent),
            }
        }
        Ok(())
    }

    pub fn terminate(&mut self) {
        if !self.has_unsent() {
            frontend::terminate(&mut self.outbox);
            let _ = self.flush();
        }
    }

    /// A backend keeps its socket open until its process ends.
    pub fn await_hang_up(&self, deadline: Nanos) {
        let hung_up = &mut [PollFd::new(&self.socket, PollFlags::HUP)];
        let _ = poll(hung_up, Some(&timespec(deadline.saturating_sub(now()))));
    }

    /// A backend does not notice that its client has gone until its statement ends, and meanwhile
    /// it would take CPU from whatever is measured next.
    pub fn cancel_statement(&self, node: &Path) {
        let mut request = BytesMut::new();
        frontend::cancel_request(self.key[0], self.key[1], &mut request);
        if let Ok(socket) = connect(node) {
            let _ = send(&socket, &request);
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.terminate();
    }
}

/// All the messages that send `data` to a `COPY FROM STDIN`.
pub fn frame_copy_data(data: &[u8]) -> Bytes {
    let mut framed = BytesMut::with_capacity(data.len());
    for chunk in data.chunks(COPY_MESSAGE_BYTES) {
        frontend::CopyData::new(chunk).expect("a chunk fits a message").write(&mut framed);
    }
    frontend::copy_done(&mut framed);
    framed.freeze()
}

fn while_connecting(target: &Target) -> impl Fn(Error) -> Error {
    |error| match error {
        Error::Lost { cause } => Error::Connect { socket: target.socket.clone(), cause },
        other => other,
    }
}

fn connect(path: &Path) -> rustix::io::Result<OwnedFd> {
    let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
    let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    net::connect(&socket, &SocketAddrUnix::new(path)?)?;
    Ok(socket)
}

fn send(socket: &OwnedFd, bytes: &[u8]) -> Result<usize, Error> {
    match net::send(socket, bytes, SendFlags::NOSIGNAL) {
        Err(Errno::AGAIN | Errno::INTR) => Ok(0),
        // The next read reports this, with the reason if the node left one.
        Err(Errno::PIPE | Errno::CONNRESET) => Ok(bytes.len()),
        sent => sent.map_err(Error::lost),
    }
}

struct Deadline<'a> {
    load: &'a Load,
    time: Nanos,
}

impl<'a> Deadline<'a> {
    fn of(load: &'a Load) -> Self {
        Self { load, time: now() + nanos(load.timeout) }
    }

    fn check(&self) -> Result<(), Error> {
        if self.load.cancel.load(Relaxed) {
            Err(Error::Cancelled)
        } else if now() > self.time {
            Err(Error::lost(format!("no answer for {} s", self.load.timeout.as_secs_f64())))
        } else {
            Ok(())
        }
    }
}
