//! Reads the fields of the node's messages in place. A short message yields fewer fields.

/// An `ErrorResponse`.
pub struct NodeError<'a>(pub &'a [u8]);

impl NodeError<'_> {
    fn field(&self, code: u8) -> Option<&[u8]> {
        self.0.split(|byte| *byte == 0).find_map(|field| field.strip_prefix(&[code]))
    }

    /// A serialization failure or a deadlock.
    pub fn is_conflict(&self) -> bool {
        matches!(self.field(b'C'), Some(b"40001" | b"40P01")) && self.field(b'V') == Some(b"ERROR")
    }

    /// Only says that an earlier error aborted the transaction.
    pub fn follows_earlier_error(&self) -> bool {
        self.field(b'C') == Some(b"25P02")
    }

    /// The severity and message, then any detail and hint, on one line.
    pub fn describe(&self) -> String {
        let text = |code| self.field(code).map(String::from_utf8_lossy);
        let mut line = [b'S', b'M'].map(|code| text(code).unwrap_or_default()).join(": ");
        for more in [b'D', b'H'].into_iter().filter_map(text) {
            line += &format!(" ({more})");
        }
        line.replace(char::is_control, " ")
    }
}

/// The text before the first NUL.
pub fn string(body: &[u8]) -> &[u8] {
    body.split(|byte| *byte == 0).next().unwrap_or_default()
}

/// The names in a `RowDescription`.
pub fn columns(body: &[u8]) -> impl Iterator<Item = &[u8]> {
    const AFTER_NAME: usize = 19;
    let mut rest = body.get(2..).unwrap_or_default();
    std::iter::from_fn(move || {
        let name = string(rest);
        rest = rest.get(name.len() + AFTER_NAME..)?;
        Some(name)
    })
}

/// The values in a `DataRow`; `None` is NULL.
pub fn values(body: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
    let mut rest = body.get(2..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (length, after) = rest.split_first_chunk()?;
        let length = usize::try_from(i32::from_be_bytes(*length)).ok();
        let value;
        (value, rest) = after.split_at_checked(length.unwrap_or(0))?;
        Some(length.map(|_| value))
    })
}
