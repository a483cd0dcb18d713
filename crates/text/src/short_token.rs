//! A token of up to 15 bytes in two machine words, which hash and compare faster than a string.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use super::tokens::Token;

const MAX_BYTES: usize = 15;
/// For each length, the bits of so many bytes.
static MASKS: [u128; MAX_BYTES + 1] = {
    let (mut masks, mut length) = ([0; _], 0);
    while length <= MAX_BYTES {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

/// The text, then zeros, and then the length in the last byte.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ShortToken([u8; 16]);

impl ShortToken {
    #[inline]
    pub fn new(token: &str) -> Option<Self> {
        // Two loads that may overlap take the place of a copy, which the next load would wait for.
        let (bytes, length) = (token.as_bytes(), token.len());
        let own = match length {
            16.. => return None,
            8.. => from_both_ends::<8>(bytes),
            4.. => from_both_ends::<4>(bytes),
            2.. => from_both_ends::<2>(bytes),
            _ => bytes.first().map_or(0, |&byte| byte.into()),
        };
        Some(Self::of(own, length))
    }

    #[inline(always)]
    fn of(own: u128, length: usize) -> Self {
        Self((own | (length as u128) << 120).to_le_bytes())
    }

    /// As [`Self::new`] of `text[span]`, but loaded in one step.
    #[inline(always)]
    pub fn at(text: &str, span: Range<usize>) -> Option<Self> {
        let length = span.end - span.start;
        match text.as_bytes()[span.start..].first_chunk() {
            _ if length > MAX_BYTES => None,
            Some(bytes) => Some(Self::of(
                u128::from_le_bytes(*bytes) & MASKS[length],
                length,
            )),
            None => Self::new(&text[span]),
        }
    }

    /// As [`Self::new`]. Most tokens are a slice of their `text`.
    #[inline(always)]
    pub fn within(text: &str, token: &Token<'_>) -> Option<Self> {
        let start = token.span.start;
        if text.as_ptr().wrapping_add(start) == token.text.as_ptr() {
            Self::at(text, start..start + token.text.len())
        } else {
            Self::new(token.text)
        }
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        let bytes = &self.0[..usize::from(self.0[MAX_BYTES])];
        std::str::from_utf8(bytes).expect("they were copied from a string")
    }
}

/// From `N` to twice `N` bytes as a little-endian number.
#[inline(always)]
fn from_both_ends<const N: usize>(bytes: &[u8]) -> u128 {
    let from = |start: usize| {
        let mut word = [0; 8];
        word[..N].copy_from_slice(&bytes[start..start + N]);
        u128::from(u64::from_le_bytes(word)) << (8 * start)
    };
    from(0) | from(bytes.len() - N)
}

impl Hash for ShortToken {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u128(u128::from_le_bytes(self.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tokenize;

    #[test]
    fn a_token_is_the_same_however_it_was_loaded() {
        let words: Vec<String> = (1..=17)
            .map(|length| ('a'..).take(length).collect())
            .collect();
        let text = format!("{} Capital useAuth 数据库 é last", words.join(" "));
        tokenize(&text, |token| {
            let short = ShortToken::within(&text, &token);
            assert!(short == ShortToken::new(token.text), "{}", token.text);
            let expected = Some(token.text).filter(|text| text.len() <= MAX_BYTES);
            assert_eq!(short.as_ref().map(ShortToken::as_str), expected);
        });
    }
}
