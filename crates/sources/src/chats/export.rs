//! Cuts an export into its conversations. It is a JSON array of them, or a zip that holds such arrays.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

use anyhow::{Context, Result, bail, ensure};
use zip::ZipArchive;

const MAX_UNPACKED_BYTES: u64 = 4_000_000_000;
const MAX_CONVERSATION_BYTES: usize = 32_000_000;
const BUFFER_BYTES: usize = 256 << 10;
const BOM: &[u8] = "\u{feff}".as_bytes();

/// Is given each conversation's JSON, or `None` for one that is too large.
type Visit<'a> = &'a mut dyn FnMut(Option<&[u8]>) -> Result<()>;

pub(super) fn is_zip(file: &File) -> io::Result<bool> {
    Ok(from_start(file)?.fill_buf()?.starts_with(b"PK"))
}

pub(super) fn is_array(file: &File) -> io::Result<bool> {
    enter_array(&mut from_start(file)?)
}

fn from_start(mut file: &File) -> io::Result<BufReader<&File>> {
    file.rewind()?;
    Ok(BufReader::with_capacity(BUFFER_BYTES, file))
}

pub(super) fn for_each_conversation(file: &File, visit: Visit<'_>) -> Result<()> {
    if !is_zip(file)? {
        return for_each_item(from_start(file)?, visit);
    }
    let mut zip = ZipArchive::new(from_start(file)?).context("the zip is damaged or cut short")?;
    let mut wanted = Vec::new();
    for at in 0..zip.len() {
        let entry = zip.by_index_raw(at)?;
        if holds_conversations(entry.name_raw()) {
            wanted.push((at, entry.size()));
        }
    }
    ensure!(!wanted.is_empty(), "the zip has no conversations.json");
    ensure!(
        wanted.iter().map(|it| it.1).fold(0, u64::saturating_add) <= MAX_UNPACKED_BYTES,
        "its conversations unpack to more than the limit of {} GB; unpack it, and import the JSON",
        MAX_UNPACKED_BYTES / 1_000_000_000
    );
    for (at, size) in wanted {
        // The size is only what the zip claims. One byte more lets the reader check the checksum.
        let entry = zip.by_index(at)?.take(size + 1);
        for_each_item(BufReader::with_capacity(BUFFER_BYTES, entry), visit)?;
    }
    Ok(())
}

/// A large export numbers them, as in `conversations-001.json`.
fn holds_conversations(path: &[u8]) -> bool {
    let name = path
        .rsplit(|byte| b"/\\".contains(byte))
        .next()
        .unwrap_or(path);
    name.starts_with(b"conversations") && name.ends_with(b".json")
}

/// Reads past the opening bracket, if that is how the input begins.
fn enter_array(input: &mut impl BufRead) -> io::Result<bool> {
    if input.fill_buf()?.starts_with(BOM) {
        input.consume(BOM.len());
    }
    Ok(next_mark(input)? == Some(b'['))
}

fn next_mark(input: &mut impl BufRead) -> io::Result<Option<u8>> {
    let mut bytes = input.bytes();
    (bytes.find(|byte| !byte.as_ref().is_ok_and(u8::is_ascii_whitespace))).transpose()
}

/// Only brackets and quotes are read here, so that one bad conversation costs no other.
fn for_each_item(mut input: impl BufRead, visit: Visit<'_>) -> Result<()> {
    ensure!(enter_array(&mut input)?, "it is no list of conversations");
    let mut item = Vec::new();
    loop {
        match next_mark(&mut input)? {
            Some(b'{') => {
                let is_whole = read_object(&mut input, &mut item)?;
                visit(is_whole.then_some(&item))?;
            }
            Some(b',') => {}
            Some(b']') if next_mark(&mut input)?.is_none() => return Ok(()),
            Some(_) => bail!("it is no list of conversations"),
            None => bail!("it is cut short"),
        }
    }
}

/// Reads the object whose opening brace has just been read. Returns whether it fitted in `object`.
fn read_object(input: &mut impl BufRead, object: &mut Vec<u8>) -> Result<bool> {
    object.clear();
    object.push(b'{');
    let (mut depth, mut is_in_string, mut is_escaped) = (1_u64, false, false);
    while depth > 0 {
        let chunk = input.fill_buf()?;
        ensure!(!chunk.is_empty(), "it is cut short");
        let mut at = 0;
        while depth > 0 && at < chunk.len() {
            match chunk[at] {
                _ if is_escaped => is_escaped = false,
                b'"' => is_in_string = !is_in_string,
                b'\\' => is_escaped = true,
                _ if is_in_string => {
                    at +=
                        memchr::memchr2(b'"', b'\\', &chunk[at..]).unwrap_or(chunk.len() - at) - 1;
                }
                b'{' => depth += 1,
                b'}' => depth -= 1,
                _ => {}
            }
            at += 1;
        }
        if object.len() <= MAX_CONVERSATION_BYTES {
            object.extend_from_slice(&chunk[..at]);
        }
        input.consume(at);
    }
    Ok(object.len() <= MAX_CONVERSATION_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_the_same_wherever_a_buffer_ends() {
        let items = [r#"{"a":"}\\","b":{"c":["\"{"]}}"#, "{}"];
        let json = format!("\u{feff}\r\n[ {} ,\r\n{}]\n", items[0], items[1]);
        for capacity in BOM.len()..json.len() {
            let mut found = Vec::new();
            let input = BufReader::with_capacity(capacity, json.as_bytes());
            for_each_item(input, &mut |item| {
                found.push(String::from_utf8(item.unwrap().to_vec())?);
                Ok(())
            })
            .unwrap();
            assert_eq!(found, items);
        }
    }
}
