//! The one rule for a label and its value. A value is a secret if
//!
//! ```text
//! strength of the label + tightness of the tie + strangeness of the value >= 10
//! ```
//!
//! So "the password is swordfish" is one (6 + 3 + 1) and "the token is swordfish" is not
//! (3 + 3 + 1), while a long random value is one anywhere in a sentence about a key (0 + 0 + 10).

use super::label::Class;
use super::shape::{self, has_both_cases, has_digit, has_sign, is_random};
use super::value::Value;

const THRESHOLD: u8 = 10;

/// A value that stands where a label's secret could.
pub(super) struct ValueCandidate<'a> {
    pub tie: Tie,
    pub value: Value<'a>,
}

/// How surely the text gives a value to a label.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tie {
    /// Somewhere in the same sentence.
    Near,
    /// Next to the label, on the next line or in a list below it.
    Beside,
    /// After a user's name, as in "admin / X", which makes any label one of a password.
    Paired,
    /// After a word such as "is".
    Stated,
    /// After a colon, in the label's column, or as the whole of a reply.
    Assigned,
    /// As in `password=X` or `password: "X"`, where no word is read as prose.
    Literal,
}

impl<'a> ValueCandidate<'a> {
    pub fn new(tie: Tie, value: Value<'a>) -> Self {
        Self { tie, value }
    }

    pub fn is_secret(&self, class: Class) -> bool {
        self.reaches_threshold(class) && !self.is_something_else(class)
    }

    pub fn reaches_threshold(&self, class: Class) -> bool {
        let strength = match class {
            _ if self.tie == Tie::Paired => 6,
            Class::Password | Class::Pin => 6,
            Class::Token | Class::Vague => 3,
            Class::Key | Class::Login => 0,
        };
        let tightness = match self.tie {
            Tie::Literal | Tie::Assigned => 4,
            Tie::Stated => 3,
            Tie::Beside | Tie::Paired => 2,
            Tie::Near => 0,
        };
        strength + tightness + self.strangeness() >= THRESHOLD
    }

    fn strangeness(&self) -> u8 {
        let text = self.value.text;
        if !shape::is_odd(text) || text.contains(' ') {
            // A word, a number or a phrase. Twelve letters in a setting are more likely made up.
            let is_long = text.len() >= 12 && text.bytes().all(|b| b.is_ascii_lowercase());
            let is_made_up = self.tie == Tie::Literal && is_long && !shape::is_prose(text);
            return if is_made_up { 3 } else { 1 };
        }
        let is_mixed = has_digit(text) && has_both_cases(text);
        let is_jumble = is_mixed && is_random(text) && shape::has_scattered_digits(text);
        let is_token = has_digit(text) && shape::is_token(text);
        let longest = shape::pieces(text).map(str::len).max().unwrap_or(0);
        if is_mixed && is_random(text) && text.len() >= 20 && !text.contains('/') {
            10 // a1B2c3D4e5F6g7H8i9J0k1L2
        } else if is_jumble && (longest >= 12 || text.len() >= 16)
            || is_token && longest >= 32 && !shape::is_commit(text)
        {
            7 // Vq7mZp2xLw9k, or 32 hexadecimal digits
        } else if is_token || has_digit(text) && has_sign(text) {
            5 // Tr0ub4dor&3, or a UUID
        } else if text.len() >= 8 && (is_mixed || longest == text.len()) {
            3 // hunter2x
        } else {
            2 // summer-2026
        }
    }

    /// Whether the value is known for what it is, however high its score.
    fn is_something_else(&self, class: Class) -> bool {
        let text = self.value.text;
        let is_number = text.bytes().all(|byte| byte.is_ascii_digit());
        let is_year = text.len() == 4 && text.starts_with("20") && self.tie != Tie::Literal;
        let is_no_pin = class == Class::Pin && (!is_number || text.len() > 8 || is_year);
        let is_id = !(has_digit(text) && (has_both_cases(text) || has_sign(text)));
        let is_usual_here = match self.tie {
            // Notes mention hashes, ids and commits in sentences about anything.
            Tie::Near => is_id,
            Tie::Beside | Tie::Paired => shape::is_commit(text),
            Tie::Stated | Tie::Assigned => shape::is_prose(text),
            Tie::Literal => false,
        };
        text.chars().count() < 4 || is_no_pin || is_usual_here || shape::is_stand_in(text)
    }
}
