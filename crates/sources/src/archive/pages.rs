//! Reads the rows of a SQLite file page by page, trusting neither its header nor its trees.
//!
//! The format is that of <https://www.sqlite.org/fileformat.html>. A page does not say which table it
//! is of, and garbage may look like a row, so the caller must recognise what it is given.

use rusqlite::types::Value;

pub(super) const PAGE_BYTES: usize = 4096;
const INDEX_INTERIOR: u8 = 2;
const INDEX_LEAF: u8 = 10;
const TABLE_LEAF: u8 = 13;

pub(super) struct RawRow {
    /// `None` in an index, and in a table that is `WITHOUT ROWID`.
    pub id: Option<i64>,
    pub values: Vec<Value>,
}

/// Freed pages are zeroed, so none of these has been deleted. The first page has only the schema.
pub(super) fn rows_in(file: &[u8]) -> impl Iterator<Item = RawRow> {
    file.chunks_exact(PAGE_BYTES).skip(1).flat_map(move |page| {
        let pointers = match page[0] {
            INDEX_INTERIOR => &page[12..],
            INDEX_LEAF | TABLE_LEAF => &page[8..],
            _ => &[],
        };
        let pointers = pointers.chunks_exact(2).take(number(&page[3..5]));
        pointers.filter_map(move |at| row_in(page.get(number(at)..)?, page[0], file))
    })
}

fn row_in(mut cell: &[u8], kind: u8, file: &[u8]) -> Option<RawRow> {
    if kind == INDEX_INTERIOR {
        cell.split_off(..4)?;
    }
    let length = usize::try_from(varint(&mut cell)?).ok();
    let length = length.filter(|&it| it <= file.len())?;
    let (id, most) = match kind {
        TABLE_LEAF => (Some(varint(&mut cell)?), PAGE_BYTES - 35),
        _ => (None, (PAGE_BYTES - 12) * 64 / 255 - 23),
    };
    let values = if length <= most {
        values_in(cell.get(..length)?)?
    } else {
        values_in(&with_overflow(cell, length, most, file)?)?
    };
    Some(RawRow { id, values })
}

/// A cell holds at `most` so much of its row. The rest is in a chain of pages.
fn with_overflow(mut cell: &[u8], length: usize, most: usize, file: &[u8]) -> Option<Vec<u8>> {
    let least = (PAGE_BYTES - 12) * 32 / 255 - 23;
    let local = least + (length - least) % (PAGE_BYTES - 4);
    let local = if local <= most { local } else { least };
    let mut bytes = cell.split_off(..local)?.to_vec();
    let mut next = cell.get(..4)?;
    while bytes.len() < length {
        let page = file.chunks(PAGE_BYTES).nth(number(next).checked_sub(1)?)?;
        next = page.get(..4)?;
        bytes.extend(page.get(4..PAGE_BYTES.min(4 + length - bytes.len()))?);
    }
    Some(bytes)
}

/// The archive has only nulls, integers and text.
fn values_in(bytes: &[u8]) -> Option<Vec<Value>> {
    let header_length = usize::try_from(varint(&mut &*bytes)?).ok()?;
    let (mut header, mut body) = bytes.split_at_checked(header_length)?;
    varint(&mut header)?;
    let mut values = Vec::new();
    while !header.is_empty() {
        values.push(match usize::try_from(varint(&mut header)?).ok()? {
            0 => Value::Null,
            kind @ 1..=6 => {
                let bytes = body.split_off(..[1, 2, 3, 4, 6, 8][kind - 1])?;
                let sign = -i64::from(bytes[0] >> 7);
                Value::Integer(bytes.iter().fold(sign, |all, &it| all << 8 | i64::from(it)))
            }
            kind @ (8 | 9) => Value::Integer(i64::from(kind == 9)),
            kind @ 13.. if kind % 2 == 1 => {
                let text = str::from_utf8(body.split_off(..(kind - 13) / 2)?);
                Value::Text(text.ok()?.to_owned())
            }
            _ => return None,
        });
    }
    body.is_empty().then_some(values)
}

fn varint(bytes: &mut &[u8]) -> Option<i64> {
    let mut value = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first()?;
        value = value << 7 | i64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(value);
        }
    }
    Some(value << 8 | i64::from(*bytes.split_off_first()?))
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |all, &it| all << 8 | usize::from(it))
}
