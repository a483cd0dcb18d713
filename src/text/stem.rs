//! Turns a token into the term that the index holds.

use frostem::Algorithm;

/// A token of up to 15 bytes and its length, in one word that compares at once.
type Packed = [u8; 16];

/// Snowball stemming of English and Russian, behind a direct-mapped cache.
pub struct Stemmer {
    cache: Vec<[Packed; 2]>,
    spill: String,
}

impl Stemmer {
    /// For a query or a few notes.
    pub fn new() -> Self {
        Self::with_slots(1 << 9)
    }

    /// For a build: a megabyte holds most of a language and still fits a processor's cache.
    pub fn for_many_notes() -> Self {
        Self::with_slots(1 << 15)
    }

    fn with_slots(slots: usize) -> Self {
        Self { cache: vec![[[0; 16]; 2]; slots], spill: String::new() }
    }

    #[inline]
    pub fn stem<'a>(&'a mut self, token: &'a str) -> &'a str {
        let algorithm = match token.as_bytes() {
            [_] | [_, _] => return token,
            [b'a'..=b'z', .., b'a'..=b'z'] => Algorithm::English,
            [0xd0 | 0xd1, ..] => Algorithm::Russian,
            _ => return token,
        };
        let stem = || frostem::Stemmer::new(algorithm).stem(token);
        let Some(key) = pack(token) else {
            self.spill = stem().into_owned();
            return &self.spill;
        };
        let slots = self.cache.len();
        let [held, value] = &mut self.cache[xxhash_rust::xxh3::xxh3_64(token.as_bytes()) as usize & (slots - 1)];
        if *held != key {
            (*held, *value) = (key, pack(&stem()).unwrap_or(key));
        }
        std::str::from_utf8(&value[..usize::from(value[15])]).unwrap_or(token)
    }
}

#[inline]
fn pack(token: &str) -> Option<Packed> {
    let mut packed = [0; 16];
    packed[..15].get_mut(..token.len())?.copy_from_slice(token.as_bytes());
    packed[15] = token.len() as u8;
    Some(packed)
}

#[cfg(test)]
mod tests {
    #[test]
    fn stems_the_same_from_the_cache() {
        let mut stemmer = super::Stemmer::with_slots(2);
        for _ in 0..2 {
            for (word, stem) in [
                ("dropped", "drop"),
                ("dying", "die"),
                ("libraries", "librari"),
                ("internationalizations", "internation"),
                ("тестами", "тест"),
                ("sha256", "sha256"),
            ] {
                assert_eq!(stemmer.stem(word), stem);
                assert_eq!(stemmer.stem(word), stem);
            }
        }
    }
}
