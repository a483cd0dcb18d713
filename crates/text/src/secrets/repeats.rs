//! A secret is one wherever else the text has it. After "the password is Marz1pan77", the sentence
//! "type Marz1pan77" has no label of its own to go by.

use std::collections::BTreeMap;

use super::value::Secret;

/// Each costs a search of the whole text.
const MAX_VALUES: usize = 200;
const MIN_VALUE_BYTES: usize = 4;
const MAX_PLAIN_WORD_BYTES: usize = 12;

/// Where `masked` still has the value of a secret that was `found` in `text`.
pub(super) fn repeats(text: &str, masked: &str, found: &[Secret]) -> Vec<Secret> {
    let values = found.iter().map(|it| (&text[it.span.clone()], it.kind));
    let values = BTreeMap::from_iter(values.filter(|(value, _)| is_distinctive(value)));
    let mut repeats = Vec::new();
    for (value, kind) in values.into_iter().take(MAX_VALUES) {
        for start in memchr::memmem::find_iter(masked.as_bytes(), value) {
            let span = start..start + value.len();
            let joins = |c: char| c.is_ascii_alphanumeric();
            if !masked[..start].ends_with(joins) && !masked[span.end..].starts_with(joins) {
                repeats.push(Secret { span, kind });
            }
        }
    }
    repeats
}

/// A password such as "postgres" is also a word, which the rest of the text may need.
pub fn is_distinctive(value: &str) -> bool {
    let is_plain_word = value.len() <= MAX_PLAIN_WORD_BYTES
        && value.chars().all(char::is_alphabetic)
        && !(value.chars().skip(1).any(char::is_uppercase) && value.contains(char::is_lowercase));
    value.len() >= MIN_VALUE_BYTES && !is_plain_word
}
