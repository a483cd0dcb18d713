//! Turns bytes into masked documents and passages, with no I/O but to look up the time zone. It
//! holds the one analyser.

pub mod calendar;
mod chunks;
mod dates;
mod dictionary;
mod document;
mod fold;
pub mod lexicon;
mod literal;
mod marks;
pub mod negation;
pub mod note;
mod passage;
mod publishing;
mod safe;
mod secrets;
pub mod sentences;
mod short_token;
mod stem;
mod stop_words;
mod surrogates;
pub mod thesaurus;
mod tokens;
mod zone;

use std::borrow::Cow;

use sha2::{Digest, Sha256};

pub use chunks::for_each_chunk;
pub use dates::{age, parse_date};
pub use dictionary::{Rarity, rarity};
pub use document::Document;
pub use fold::{fold, is_unspaced};
pub use literal::{Folded, Literal};
pub use marks::{highlight, spans_of};
pub use passage::{Passage, PassageRole};
pub use publishing::{markdown_text, without_local_paths};
pub use safe::{one_line, printable, quoted_for_agent, shorten};
pub use secrets::{
    MASKER_VERSION, Secret, find_secrets, is_distinctive, mask, mask_reply, mask_secrets,
};
pub use short_token::ShortToken;
pub use stem::{Stemmer, may_be_inflected, stem};
pub use stop_words::{StopWords, is_stop_word};
pub use surrogates::without_lone_surrogates;
pub use tokens::{Token, TokenRole, Word, tokenize, words};
pub use zone::{day, is_bare_date, local, note_time, utc_date};

/// A file's bytes as text with `\n` line ends. A byte order mark chooses the encoding.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text
    }
}

/// Each line without its line end, with the offset at which it starts.
pub fn lines_with_offsets(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let line = &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())];
        let offset = start;
        start += line.len() + 1;
        Some((offset, line))
    })
}

pub fn count_newlines(text: &str) -> u32 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32
}

/// "1 note", "2 notes".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// In hexadecimal.
pub fn sha256(text: &str) -> String {
    let digest = Sha256::digest(text);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}
