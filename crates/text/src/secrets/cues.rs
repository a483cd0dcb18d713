//! Finds the cues of all rules in one pass.
//!
//! Most processes mask a few dozen notes and end, and building an automaton would take them longer
//! than that. This needs only a table of the four letters with which each cue begins.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use super::rules::{RULES, Rule};

pub(super) struct Cue {
    pub spelling: &'static str,
    /// The rule's place in `RULES`.
    pub row: usize,
}

impl Cue {
    pub fn rule(&self) -> &'static Rule {
        &RULES[self.row]
    }
}

struct Table {
    /// By the hash of four bytes, whether some cue may begin with them.
    may_begin: Vec<bool>,
    /// In the order of their openings, and the longest first.
    cues: Vec<(u16, Cue)>,
}

const HASH_BITS: u32 = 16;
/// The low five bits of a byte, which do not depend on case.
const CASELESS: u32 = 0x1f1f_1f1f;

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut cues = Vec::new();
    let mut may_begin = vec![false; 1 << HASH_BITS];
    for (row, rule) in RULES.iter().enumerate() {
        for &spelling in rule.cues {
            let bytes = spelling.as_bytes();
            cues.push((opening(bytes), Cue { spelling, row }));
            // Whatever follows a short cue is hashed with it.
            let following = 4_usize.saturating_sub(bytes.len());
            for any in 0..1_u32 << (5 * following) {
                let filler = [any as u8, (any >> 5) as u8];
                let byte = |at: usize| *bytes.get(at).unwrap_or_else(|| &filler[at - bytes.len()]);
                may_begin[hash(std::array::from_fn(byte))] = true;
            }
        }
    }
    cues.sort_by_key(|(opening, cue)| (*opening, Reverse(cue.spelling.len())));
    Table { may_begin, cues }
});

fn hash(bytes: [u8; 4]) -> usize {
    let mixed = (u32::from_le_bytes(bytes) & CASELESS).wrapping_mul(0x9e37_79b1);
    (mixed >> (u32::BITS - HASH_BITS)) as usize
}

/// The first two bytes, in lower case.
fn opening(bytes: &[u8]) -> u16 {
    u16::from_le_bytes([bytes[0], bytes[1]].map(|byte| byte.to_ascii_lowercase()))
}

/// Each cue in `text`, in any ASCII case. Of two that overlap, the first and longest counts.
pub(super) fn find(text: &str) -> Vec<(Range<usize>, &'static Cue)> {
    let (table, bytes) = (&*TABLE, text.as_bytes());
    let may_begin = &table.may_begin[..1 << HASH_BITS];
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
    for (at, &four) in bytes.array_windows().enumerate() {
        if may_begin[hash(four)] {
            look_at(at);
        }
    }
    (bytes.len().saturating_sub(3)..bytes.len().saturating_sub(1)).for_each(look_at);
    found
}

impl Table {
    #[inline(never)]
    fn longest_at(&self, text: &[u8]) -> Option<&Cue> {
        let wanted = opening(text);
        let from = self.cues.partition_point(|(opening, _)| *opening < wanted);
        let is_there = |cue: &&Cue| {
            text.get(..cue.spelling.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(cue.spelling.as_bytes()))
        };
        self.cues[from..]
            .iter()
            .map_while(|(opening, cue)| (*opening == wanted).then_some(cue))
            .find(is_there)
    }
}
