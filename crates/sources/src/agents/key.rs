//! A turn's key is its agent's id, where that is unique.

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

const SCOPE_DIGITS: usize = 12;

/// An agent may number its turns, so that many sessions have a `rollout-7`. An id that is no UUID is
/// followed by a hash of its session.
pub fn scoped_key(id: &str, session: &str, launched_in: &str) -> String {
    if is_uuid(id) || id.is_empty() {
        return id.to_owned();
    }
    let scope = xxh3_64(format!("{session}\0{launched_in}").as_bytes()) >> (64 - 4 * SCOPE_DIGITS);
    format!("{id}@{scope:0SCOPE_DIGITS$x}")
}

/// The agent's own id in a key that is scoped. Version 1 of the archive had that as the key.
pub fn unscoped_key(key: &str) -> Option<&str> {
    let (id, scope) = key.rsplit_once('@')?;
    (scope.len() == SCOPE_DIGITS).then_some(id)
}

pub(super) fn is_uuid(id: &str) -> bool {
    let digits = id.bytes().filter(u8::is_ascii_hexdigit).count();
    digits == 32 && id.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-')
}

/// For a turn with no id that a copy of it would keep. Its start is its time, or what stands for that.
/// Only the prompt's first line counts, by a hash that is too short to tell what it says.
pub(super) fn key_by_start(start: &str, folder: &str, prompt: &str) -> String {
    let opening = xxh3_64(prompt.lines().next().unwrap_or_default().as_bytes()) as u16;
    let facts = format!("{start}\0{folder}\0{opening}");
    format!("{:032x}", xxh3_128(facts.as_bytes()))
}
