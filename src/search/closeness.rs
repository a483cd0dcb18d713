//! What counts alone cannot see: whether the query's words stand together in a note, name it, or
//! spell one of its identifiers exactly.

use super::concepts::Concept;
use super::matches::{Match, Matcher, densest, mass, presence};
use crate::note::Note;
use crate::text::{Folded, Literal, Role, is_stop_word, tokenize};

/// How much of a very long note is read for closeness. All of it is indexed.
const EXAMINED_BYTES: usize = 64 * 1024;
const PASSAGE_WORDS: u32 = 20;

/// People ask why a thing was dropped, and notes say it in phrases that no single word stands for.
const REJECTING_TERMS: [&str; 5] = ["drop", "reject", "abandon", "ditch", "avoid"];
const REJECTING_PHRASES: [&str; 7] = [
    "ruled out",
    "decided against",
    "moved away",
    "moved off",
    "gave up",
    "turned down",
    "stopped using",
];

pub(super) struct Found {
    pub name: Vec<Match>,
    pub description: Vec<Match>,
    pub body: Vec<Match>,
}

impl Found {
    pub fn in_note(note: &Note, matcher: &mut Matcher) -> Self {
        Self {
            name: matcher.find(&note.name),
            description: matcher.find(note.description.as_deref().unwrap_or_default()),
            body: matcher.find(&note.body[..note.body.floor_char_boundary(EXAMINED_BYTES)]),
        }
    }

    pub fn in_head(&self) -> impl Iterator<Item = &Match> {
        self.name.iter().chain(&self.description)
    }

    pub fn all(&self) -> impl Iterator<Item = &Match> {
        self.in_head().chain(&self.body)
    }

    fn fields(&self) -> [&[Match]; 3] {
        [&self.name, &self.description, &self.body]
    }

    /// The most of the query that any one passage holds.
    pub fn passage_mass(&self, concepts: &[Concept]) -> f32 {
        let in_body = densest(&self.body, PASSAGE_WORDS, concepts).1;
        in_body.max(mass(&presence(self.in_head(), concepts), concepts))
    }

    /// Points for each two words that are neighbours in the query and near each other in the note.
    pub fn nearness(&self, concepts: &[Concept]) -> f32 {
        let words: Vec<usize> = (0..concepts.len())
            .filter(|&at| concepts[at].is_word)
            .collect();
        let mut rank = vec![None; concepts.len()];
        words
            .iter()
            .enumerate()
            .for_each(|(nth, &concept)| rank[concept] = Some(nth));
        let mut closest = vec![0.0_f32; words.len()];
        for matches in self.fields() {
            let mut last_seen: Vec<Option<&Match>> = vec![None; words.len() + 1];
            for (found, nth) in matches
                .iter()
                .filter_map(|found| Some((found, rank[found.concept]?)))
            {
                // In the query's order, or reversed and so one step further.
                for (other, pair, detour) in [
                    (nth.wrapping_sub(1), nth.wrapping_sub(1), 0),
                    (nth + 1, nth, 1),
                ] {
                    if let Some(Some(other)) = last_seen.get(other) {
                        let distance = (found.position - other.position + detour).max(1) as f32;
                        closest[pair] = closest[pair].max(found.weight * other.weight / distance);
                    }
                }
                last_seen[nth] = Some(found);
            }
        }
        let worth = |concept: usize| concepts[concept].weight * concepts[concept].rarity;
        words
            .windows(2)
            .zip(closest)
            .map(|(pair, closeness)| closeness * worth(pair[0]).min(worth(pair[1])))
            .sum()
    }

    /// The mass of a word such as "drop" that the note says only with a phrase such as "ruled out".
    pub fn rejection(&self, note: &Note, concepts: &[Concept]) -> f32 {
        let is_wanted = |&at: &usize| {
            REJECTING_TERMS.contains(&&*concepts[at].forms[0].term)
                && self.all().all(|found| found.concept != at)
        };
        let says = |text: &str| {
            REJECTING_PHRASES
                .iter()
                .any(|phrase| text.to_ascii_lowercase().contains(phrase))
        };
        let wanted = (0..concepts.len()).find(is_wanted);
        wanted
            .filter(|_| {
                note.description
                    .as_deref()
                    .into_iter()
                    .chain(note.statement())
                    .any(says)
            })
            .map_or(0.0, |at| concepts[at].weight * concepts[at].rarity)
    }

    /// Points for a query that is the note's name, falling away quickly as the two differ.
    pub fn likeness_to_name(&self, note: &Note, concepts: &[Concept], query_mass: f32) -> f32 {
        let (mut words, mut matched) = (0.0_f32, 0.0);
        tokenize(&note.name, |token| {
            if matches!(token.role, Role::Word | Role::Character) && !is_stop_word(token.text) {
                words += 1.0;
                matched += self
                    .name
                    .iter()
                    .filter(|found| found.position == token.position)
                    .map(|found| found.weight)
                    .fold(0.0, f32::max);
            }
        });
        let in_name = mass(&presence(&self.name, concepts), concepts);
        in_name * (in_name / query_mass).min(1.0) * (matched / words.max(1.0)).powi(2)
    }
}

/// A piece of the query whose exact spelling matters, and what its words are worth.
pub(super) struct Identifier {
    literal: Literal,
    mass: f32,
}

impl Identifier {
    pub fn all_in(query: &str, concepts: &[Concept], matcher: &mut Matcher) -> Vec<Self> {
        let is_quoting = |c: char| "\"'`()[]{},;:?!“”‘’".contains(c) || crate::text::is_unspaced(c);
        let pieces = query.split_whitespace().map(|piece| {
            piece
                .trim_start_matches(is_quoting)
                .trim_end_matches(|c| is_quoting(c) || c == '.')
        });
        let is_alone = query.split_whitespace().nth(1).is_none();
        let is_spelled = |piece: &&str| {
            let mut is_compound =
                piece.contains(|c: char| c.is_ascii_punctuation() && (is_alone || c != '\''));
            tokenize(piece, |token| is_compound |= token.role == Role::Part);
            is_compound
        };
        let identifier = |piece| Self {
            literal: Literal::new(piece),
            mass: mass(&presence(&matcher.find(piece), concepts), concepts),
        };
        pieces
            .filter(is_spelled)
            .take(16)
            .map(identifier)
            .filter(|identifier| identifier.mass > 0.0)
            .collect()
    }

    /// An identifier that is all of the query outweighs whatever its parts can earn elsewhere.
    pub fn points(identifiers: &[Self], note: &Note, query_mass: f32) -> f32 {
        if identifiers.is_empty() {
            return 0.0;
        }
        let text = whole_text(note);
        let worth = |identifier: &Self| {
            identifier.mass * (0.2 + 6.0 * (identifier.mass / query_mass).min(1.0).powi(8))
        };
        identifiers
            .iter()
            .filter(|identifier| identifier.literal.is_in(&text))
            .map(worth)
            .sum()
    }
}

pub(super) fn whole_text(note: &Note) -> Folded {
    Folded::new(
        &[
            &note.name,
            note.description.as_deref().unwrap_or_default(),
            &note.extra,
            &note.body,
        ]
        .join(" \0 "),
    )
}
