//! `\gset` and `\aset`: rows into variables.

use crate::script::Store;
use crate::variables::{Names, Variables, is_name};
use crate::wire::message;
use postgres_protocol::message::backend;

/// Its buffers are used again for every statement.
#[derive(Default)]
pub struct Capture {
    description: Vec<u8>,
    last_row: Vec<u8>,
    name: Vec<u8>,
    rows_so_far: u64,
    /// Of the last statement that completed.
    rows: u64,
}

impl Capture {
    pub fn absorb(
        &mut self,
        (tag, body): (u8, &[u8]),
        store: &Store,
        names: &Names,
        variables: &mut Variables,
    ) -> Result<(), String> {
        match tag {
            backend::ROW_DESCRIPTION_TAG => {
                body.clone_into(&mut self.description);
            }
            backend::DATA_ROW_TAG => {
                body.clone_into(&mut self.last_row);
                self.rows_so_far += 1;
            }
            backend::ERROR_RESPONSE_TAG => self.rows_so_far = 0,
            backend::COMMAND_COMPLETE_TAG | backend::EMPTY_QUERY_RESPONSE_TAG => {
                self.rows = std::mem::take(&mut self.rows_so_far);
                if store.every_statement && self.rows > 0 {
                    self.assign(store, names, variables)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Is called after the command's last message, when `\gset` knows its row.
    pub fn end_command(
        &mut self,
        store: &Store,
        names: &Names,
        variables: &mut Variables,
    ) -> Result<(), String> {
        match self.rows {
            _ if store.every_statement => Ok(()),
            1 => self.assign(store, names, variables),
            rows => {
                Err(format!("\\gset needs exactly one row, not {rows}; \\aset takes any number"))
            }
        }
    }

    fn assign(
        &mut self,
        store: &Store,
        names: &Names,
        variables: &mut Variables,
    ) -> Result<(), String> {
        let values = message::values(&self.last_row);
        for (column, value) in message::columns(&self.description).zip(values) {
            store.prefix.as_bytes().clone_into(&mut self.name);
            self.name.extend_from_slice(column);
            if !is_name(&self.name) {
                let name = String::from_utf8_lossy(&self.name);
                return Err(format!("{name:?} cannot name a variable; rename the column with AS"));
            }
            if let Some(slot) = names.find(&self.name) {
                variables.set_text(slot, value.unwrap_or_default());
            }
        }
        Ok(())
    }
}
