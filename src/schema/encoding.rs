//! Turns the bytes that editors save into text.

use std::borrow::Cow;

use crate::error::{Error, Position, Result};

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark. Line endings stay as they are.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => utf8(rest),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        // Without a mark, an ASCII first character gives UTF-16 away.
        [1..=0x7F, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7F, ..] => utf16(bytes, u16::from_be_bytes),
        _ => utf8(bytes),
    }
}

/// The same lines, each ended by a plain LF.
pub fn plain_lines(text: &str) -> String {
    text.split_terminator('\n').flat_map(|line| [line.trim_end_matches('\r'), "\n"]).collect()
}

fn utf8(bytes: &[u8]) -> Result<Cow<'_, str>> {
    std::str::from_utf8(bytes).map(Cow::Borrowed).map_err(|error| {
        let readable = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
        unreadable("UTF-8").at(Position::of(&readable, readable.len()))
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'static, str>> {
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    match text {
        Ok(text) if odd_byte.is_empty() => Ok(text.into()),
        _ => Err(unreadable("UTF-16")),
    }
}

fn unreadable(encoding: &str) -> Error {
    Error::new("encoding", format!("the text is not valid {encoding}"))
        .help("save the file as UTF-8")
}
