//! Masks a value throughout a turn once it has been masked anywhere in it. After "the password is
//! Marz1pan77", the answer "`Marz1pan77` works" has no label of its own to go by.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::turn::Turn;
use whydex_text::{is_distinctive, mask_reply, mask_secrets};

/// Each costs a search of the whole turn.
const MAX_VALUES: usize = 1000;

/// The values that have been masked. The longest is first, since it may hold a shorter one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct TurnSecrets(BTreeSet<(Reverse<usize>, String)>);

impl TurnSecrets {
    pub fn mask(&mut self, text: &str) -> String {
        self.learn(text, mask_secrets(text))
    }

    pub fn mask_reply(&mut self, question: &str, reply: &str) -> String {
        self.learn(reply, mask_reply(question, reply))
    }

    pub fn mask_repeats(&self, text: &mut String) {
        for (_, value) in &self.0 {
            *text = text.replace(value, &"x".repeat(value.len()));
        }
    }

    /// Masks the paths of its files, and every repeat in those and in its parts.
    pub fn mask_throughout(&mut self, turn: &mut Turn) {
        let files = std::mem::take(&mut turn.work.files).into_iter();
        let files = Vec::from_iter(files.map(|(path, hashes)| (self.mask(&path), hashes)));
        for (mut path, hashes) in files {
            self.mask_repeats(&mut path);
            turn.work.files.entry(path).or_default().extend(hashes);
        }
        (turn.parts.iter_mut()).for_each(|part| self.mask_repeats(&mut part.text));
    }

    /// A mask keeps every offset, so the values are what `text` has where `masked` has runs of `x`.
    fn learn(&mut self, text: &str, masked: Cow<'_, str>) -> String {
        if masked != text {
            let mut end = 0;
            for run in masked.as_bytes().chunk_by(|a, b| a == b) {
                end += run.len();
                let value = text.get(end - run.len()..end).unwrap_or_default();
                if value.as_bytes() != run && is_distinctive(value) && self.0.len() < MAX_VALUES {
                    self.0.insert((Reverse(value.len()), value.to_owned()));
                }
            }
        }
        masked.into_owned()
    }
}
