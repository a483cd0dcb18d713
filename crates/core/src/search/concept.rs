//! One thing that a query asks for, with the terms that can stand for it.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Typed,
    Synonym,
    /// A correction, a completion or a compound, for a word that no document holds.
    Guess,
}

pub struct Form {
    pub term: String,
    pub weight: f32,
    pub origin: Origin,
}

pub struct Concept {
    /// Folded, but not stemmed.
    pub typed: String,
    /// Where it stands in the query, in bytes and in words.
    pub span: Range<usize>,
    pub position: u32,
    /// Whether it is a word of the query itself, and not a piece or a pairing of its words.
    pub is_word: bool,
    /// Whether its capitals mark it as a name, as in "Go" or "MIT".
    pub is_name: bool,
    /// Whether it is a verb such as "drop", in a question about a decision.
    pub is_deciding: bool,
    pub weight: f32,
    /// The typed one comes first. A document is scored by the best form that it holds.
    pub forms: Vec<Form>,
    /// How many documents hold it as typed.
    pub document_frequency: u32,
    /// Whether any of those is one that the asker wants and may see.
    pub is_held: bool,
    /// That of the typed form, or else of the likeliest guess.
    pub idf: f32,
}

impl Concept {
    pub fn term(&self) -> &str {
        &self.forms[0].term
    }

    pub fn weighted_idf(&self) -> f32 {
        self.weight * self.idf
    }
}
