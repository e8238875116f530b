//! Bytes from the node, handed out as whole messages without copying.

use crate::error::Error;
use postgres_protocol::message::backend::Header;
use rustix::io::Errno;
use rustix::net::{RecvFlags, recv};
use std::os::fd::OwnedFd;

/// Small, because thousands of sessions may each have one.
const FIRST_BYTES: usize = 1024;
/// The buffer grows to this for a stream of rows, and further only for one large message.
const STREAMING_BYTES: usize = 128 * 1024;
const HEADER_BYTES: usize = 5;

#[derive(Default)]
pub struct Inbox {
    buffer: Vec<u8>,
    start: usize,
    end: usize,
}

impl Inbox {
    /// Reads once, and tells whether anything came.
    pub fn fill(&mut self, socket: &OwnedFd) -> Result<bool, Error> {
        let was_full = self.end == self.buffer.len();
        if was_full && (self.start == 0 || self.buffer.len() < STREAMING_BYTES) {
            self.buffer.resize(FIRST_BYTES.max(2 * self.buffer.len()), 0);
        }
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        match recv(socket, &mut self.buffer[self.end..], RecvFlags::empty()) {
            Ok((0, _)) | Err(Errno::CONNRESET) => {
                Err(Error::lost("it closed without a word; see its log for a crash"))
            }
            Ok((length, _)) => {
                self.end += length;
                Ok(true)
            }
            Err(Errno::AGAIN | Errno::INTR) => Ok(false),
            Err(error) => Err(Error::lost(error)),
        }
    }

    /// The tag and body of the next whole message.
    pub fn take(&mut self) -> Result<Option<(u8, &[u8])>, Error> {
        let unread = &self.buffer[self.start..self.end];
        let Some(header) = Header::parse(unread).map_err(Error::lost)? else { return Ok(None) };
        let length = 1 + header.len() as usize;
        let Some(body) = unread.get(HEADER_BYTES..length) else { return Ok(None) };
        self.start += length;
        Ok(Some((header.tag(), body)))
    }
}
