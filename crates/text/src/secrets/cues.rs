//! Finds the cues of all rules in one pass.
//!
//! Most processes mask a few dozen notes and end, and building an automaton would take them longer
//! than that. This needs only a table of the three letters with which each cue begins.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use super::rules::{RULES, SecretRule};

pub(super) struct SecretCue {
    pub spelling: &'static str,
    /// The rule's place in `RULES`.
    pub row: usize,
}

impl SecretCue {
    pub fn rule(&self) -> &'static SecretRule {
        &RULES[self.row]
    }
}

struct CueTable {
    /// For each three letters, whether some cue may begin with them. A letter is the low five bits
    /// of a byte, which do not depend on case.
    may_begin: Vec<bool>,
    /// By their first two letters, and the longest first.
    cues: Vec<Vec<SecretCue>>,
}

const LETTERS: usize = 32;
const TRIPLES: usize = LETTERS.pow(3);
const BLOCK: usize = u64::BITS as usize;

static TABLE: LazyLock<CueTable> = LazyLock::new(|| {
    let mut cues = Vec::from_iter((0..LETTERS.pow(2)).map(|_| Vec::new()));
    let mut may_begin = vec![false; TRIPLES];
    for (row, rule) in RULES.iter().enumerate() {
        for &spelling in rule.cues {
            let bytes = spelling.as_bytes();
            let alike = &mut cues[opening(bytes)];
            alike.push(SecretCue { spelling, row });
            alike.sort_by_key(|cue| Reverse(cue.spelling.len()));
            // Any letter may follow a short cue.
            for third in bytes.get(2).map_or(0..=u8::MAX, |&byte| byte..=byte) {
                may_begin[triple(bytes[0], bytes[1], third)] = true;
            }
        }
    }
    CueTable { may_begin, cues }
});

fn letter(byte: u8) -> usize {
    usize::from(byte) % LETTERS
}

fn triple(first: u8, second: u8, third: u8) -> usize {
    (letter(first) * LETTERS + letter(second)) * LETTERS + letter(third)
}

fn opening(bytes: &[u8]) -> usize {
    letter(bytes[0]) * LETTERS + letter(bytes[1])
}

/// Each cue in `text`, in any ASCII case. Of two that overlap, the first and longest counts.
pub(super) fn find(text: &str) -> Vec<(Range<usize>, &'static SecretCue)> {
    let (table, bytes) = (&*TABLE, text.as_bytes());
    let mut found = Vec::new();
    let mut taken_to = 0;
    for start in (0..bytes.len()).step_by(BLOCK) {
        let (rest, mut padded) = (&bytes[start..], [0; BLOCK + 2]);
        let block = rest.first_chunk().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        let mut beginnings = table.beginnings(block);
        while beginnings != 0 {
            let at = start + beginnings.trailing_zeros() as usize;
            beginnings &= beginnings - 1;
            if (taken_to..bytes.len() - 1).contains(&at)
                && let Some(cue) = table.longest_at(&bytes[at..])
            {
                taken_to = at + cue.spelling.len();
                found.push((at..taken_to, cue));
            }
        }
    }
    found
}

impl CueTable {
    /// A bit for each offset at which a cue may begin. The first loop runs in vector registers, and
    /// the second has no branch to mispredict.
    fn beginnings(&self, block: &[u8; BLOCK + 2]) -> u64 {
        let mut triples = [0; BLOCK];
        for (at, letters) in triples.iter_mut().enumerate() {
            *letters = triple(block[at], block[at + 1], block[at + 2]) as u16;
        }
        let may_begin = &self.may_begin[..TRIPLES];
        triples.iter().rev().fold(0, |bits, &letters| {
            2 * bits + u64::from(may_begin[usize::from(letters)])
        })
    }

    fn longest_at(&self, text: &[u8]) -> Option<&SecretCue> {
        self.cues[opening(text)].iter().find(|cue| {
            let spelling = cue.spelling.as_bytes();
            // The last letter turns most away.
            let last = spelling.len() - 1;
            text.get(last)
                .is_some_and(|&byte| letter(byte) == letter(spelling[last]))
                && text[..=last].eq_ignore_ascii_case(spelling)
        })
    }
}
