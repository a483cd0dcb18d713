//! Whether a sentence knows that a file it names is not there.

use whydex_text::lexicon::{self, PhraseList};
use whydex_text::{fold, is_unspaced};

/// Whether it says that something was moved, merged or removed.
pub(super) fn tells_of_move(text: &str) -> bool {
    says_any(text, lexicon::list("moved"))
}

/// The same, or that something is yet to be made or is only an example.
pub(super) fn tells_of_absence(text: &str) -> bool {
    tells_of_move(text) || says_any(text, lexicon::list("absent"))
}

/// Words within a path or an identifier say nothing.
fn says_any(text: &str, phrases: &PhraseList) -> bool {
    let text = fold(text);
    let joins = |c: char| c.is_alphanumeric() && !is_unspaced(c) || "/_-".contains(c);
    phrases.iter().any(|phrase| {
        text.match_indices(phrase).any(|(start, _)| {
            let after = &text[start + phrase.len()..];
            phrase.starts_with(is_unspaced)
                || !text[..start].ends_with(joins)
                    && !after.strip_prefix('.').unwrap_or(after).starts_with(joins)
        })
    })
}
