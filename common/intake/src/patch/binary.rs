//! Git's binary patches: zlib in base 85, holding the new file or a delta from the old.

use super::hunk::Cursor;
use super::lossy;
use crate::Error;
use patchbench_model::limits;
use std::io::Read;

const DIGITS: &[u8] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

#[derive(Debug)]
pub struct Binary {
    is_delta: bool,
    size: usize,
    compressed: Vec<u8>,
}

/// Reads the block that makes the change, and skips the one that would undo it.
pub fn parse(cursor: &mut Cursor) -> Result<Binary, Error> {
    let forward = block(cursor)?.ok_or_else(|| cursor.stray_line())?;
    if cursor.peek(1).starts_with(b"literal ") || cursor.peek(1).starts_with(b"delta ") {
        cursor.at += 1;
        block(cursor)?;
    }
    Ok(forward)
}

fn block(cursor: &mut Cursor) -> Result<Option<Binary>, Error> {
    let header = lossy(cursor.peek(0));
    let Some((kind @ ("literal" | "delta"), size)) = header.split_once(' ') else {
        return Ok(None);
    };
    let size = size.parse().map_err(|_| cursor.stray_line())?;
    if size > limits::UPLOAD_BYTES {
        return Err(cursor.error(too_large()));
    }
    cursor.at += 1;
    let mut compressed = Vec::new();
    while !cursor.peek(0).trim_ascii().is_empty() {
        compressed.extend(decode(cursor.peek(0).trim_ascii()).ok_or_else(|| cursor.stray_line())?);
        cursor.at += 1;
    }
    Ok(Some(Binary { is_delta: kind == "delta", size, compressed }))
}

fn too_large() -> String {
    format!("a binary file is larger than the limit of {}", limits::size(limits::UPLOAD_BYTES))
}

fn decode(line: &[u8]) -> Option<Vec<u8>> {
    let (letter, digits) = line.split_first()?;
    let length = 1 + DIGITS[10..62].iter().position(|digit| digit == letter)?;
    if digits.len() != length.div_ceil(4) * 5 {
        return None;
    }
    let mut bytes = Vec::new();
    for group in digits.chunks(5) {
        let word = group.iter().try_fold(0_u32, |word, digit| {
            let value = DIGITS.iter().position(|known| known == digit)?;
            word.checked_mul(85)?.checked_add(value as u32)
        })?;
        bytes.extend(word.to_be_bytes());
    }
    bytes.truncate(length);
    Some(bytes)
}

impl Binary {
    pub fn apply(&self, old: &[u8]) -> Result<Vec<u8>, String> {
        let mut data = Vec::new();
        let inflater = flate2::read::ZlibDecoder::new(self.compressed.as_slice());
        let read = inflater.take(self.size as u64 + 1).read_to_end(&mut data);
        if read.ok() != Some(self.size) {
            return Err("its binary data is damaged or cut short".into());
        }
        if !self.is_delta {
            return Ok(data);
        }
        let mut delta = data.as_slice();
        let sizes = (varint(&mut delta), varint(&mut delta));
        let new = match sizes {
            (_, Some(new)) if new > limits::UPLOAD_BYTES => return Err(too_large()),
            (Some(size), Some(new)) if size == old.len() => follow(delta, old, new),
            _ => None,
        };
        new.ok_or_else(|| "its binary delta was made from another version of the file".into())
    }
}

fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let length = 1 + bytes.iter().take(8).position(|byte| byte & 0x80 == 0)?;
    let digits = bytes.split_off(..length)?;
    Some(digits.iter().rev().fold(0, |value, byte| value << 7 | usize::from(byte & 0x7f)))
}

/// Each instruction inserts its own bytes or, with the top bit set, copies a stretch of `old`.
fn follow(mut delta: &[u8], old: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut new = Vec::new();
    while let Some(&instruction) = delta.split_off_first() {
        if instruction & 0x80 == 0 {
            new.extend(delta.split_off(..usize::from(instruction))?);
        } else {
            let mut operands = [0; 8];
            for bit in (0..7).filter(|bit| instruction >> bit & 1 == 1) {
                operands[bit] = *delta.split_off_first()?;
            }
            let operands = u64::from_le_bytes(operands);
            let (offset, length) = (operands as u32 as usize, (operands >> 32) as usize);
            new.extend(old.get(offset..)?.get(..if length == 0 { 1 << 16 } else { length })?);
        }
        if new.len() > size {
            return None;
        }
    }
    (new.len() == size).then_some(new)
}
