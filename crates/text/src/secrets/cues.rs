//! Finds the cues of all rules in one pass.
//!
//! Most processes mask a few dozen notes and end, and building an automaton would take them longer
//! than that. This needs only a table of the four letters with which each cue begins.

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
    /// A bit for each four letters, set if some cue may begin with them. A letter is the low five
    /// bits of a byte, which do not depend on case. Three choose the number, and the fourth its bit.
    may_begin: Vec<u32>,
    /// In the order of their openings, and the longest first.
    cues: Vec<(u16, SecretCue)>,
}

const LETTERS: usize = 32;
const TRIPLES: usize = LETTERS.pow(3);

static TABLE: LazyLock<CueTable> = LazyLock::new(|| {
    let mut cues = Vec::new();
    let mut may_begin = vec![0; TRIPLES];
    for (row, rule) in RULES.iter().enumerate() {
        for &spelling in rule.cues {
            let bytes = spelling.as_bytes();
            cues.push((opening(bytes), SecretCue { spelling, row }));
            // Any letter may follow a short cue.
            let fourth = bytes.get(3).map_or(u32::MAX, |&byte| 1 << letter(byte));
            for third in bytes.get(2).map_or(0..=u8::MAX, |&byte| byte..=byte) {
                may_begin[triple(bytes[0], bytes[1], third)] |= fourth;
            }
        }
    }
    cues.sort_by_key(|(opening, cue)| (*opening, Reverse(cue.spelling.len())));
    CueTable { may_begin, cues }
});

fn letter(byte: u8) -> usize {
    usize::from(byte) % LETTERS
}

fn triple(first: u8, second: u8, third: u8) -> usize {
    (letter(first) * LETTERS + letter(second)) * LETTERS + letter(third)
}

/// The first two bytes, in lower case.
fn opening(bytes: &[u8]) -> u16 {
    u16::from_le_bytes([bytes[0], bytes[1]].map(|byte| byte.to_ascii_lowercase()))
}

/// Each cue in `text`, in any ASCII case. Of two that overlap, the first and longest counts.
pub(super) fn find(text: &str) -> Vec<(Range<usize>, &'static SecretCue)> {
    let (table, bytes) = (&*TABLE, text.as_bytes());
    let may_begin = &table.may_begin[..TRIPLES];
    let mut found = Vec::new();
    let mut taken_to = 0;
    let mut look_at = |at: usize| {
        if at >= taken_to
            && let Some(cue) = table.longest_at(&bytes[at..])
        {
            taken_to = at + cue.spelling.len();
            found.push((at..taken_to, cue));
        }
    };
    for (at, &[first, second, third, fourth]) in bytes.array_windows().enumerate() {
        if may_begin[triple(first, second, third)] >> letter(fourth) & 1 == 1 {
            look_at(at);
        }
    }
    (bytes.len().saturating_sub(3)..bytes.len().saturating_sub(1)).for_each(look_at);
    found
}

impl CueTable {
    #[inline(never)]
    fn longest_at(&self, text: &[u8]) -> Option<&SecretCue> {
        let wanted = opening(text);
        let from = self.cues.partition_point(|(opening, _)| *opening < wanted);
        let is_there = |cue: &&SecretCue| {
            text.get(..cue.spelling.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(cue.spelling.as_bytes()))
        };
        self.cues[from..]
            .iter()
            .map_while(|(opening, cue)| (*opening == wanted).then_some(cue))
            .find(is_there)
    }
}
