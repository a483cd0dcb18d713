//! Doubts about an answer, most of all that to a short question such as "why did we drop redis".
//!
//! Any note that mentions the word holds all of such a question, so coverage proves nothing, and
//! the fitted model has seen few like it. These rules are policy, and can only withhold an answer.

use super::candidate::{Candidate, rejects};
use super::terms::Term;
use whydex_text::lexicon::{self, PhraseList};
use whydex_text::{Folded, fold, is_stop_word, stem, words};

const MAX_TERMS: usize = 3;
/// A word that is in more notes than this is mostly mentioned in passing.
const MAX_NOTES_OF_A_RARE_WORD: u32 = 5;
/// The most words between an option and the word that chooses or drops it.
const REACH: usize = 4;

pub fn is_doubtful(question: &str, candidate: &Candidate<'_>) -> bool {
    let terms = &candidate.terms;
    if is_only_asked(candidate) || words(question).iter().all(|word| is_stop_word(&word.text)) {
        return true;
    }
    if terms.all.len() > MAX_TERMS || candidate.ranked.candidate.is_in_other_language {
        return false;
    }
    if terms.lacking(&candidate.held_by_note).any(Term::is_telling) {
        return true;
    }
    let is_common = |term: &Term| term.document_frequency > MAX_NOTES_OF_A_RARE_WORD;
    let is_one_common_word = matches!(&terms.all[..], [only] if is_common(only));
    // A common word counts only where a note states its subject or gives a reason.
    let counts =
        |&at: &usize| !is_one_common_word || at == 0 || candidate.observations[at].has_cause;
    let sentences = (0..candidate.observations.len()).filter(counts);
    let description = candidate.ranked.loaded.document.description.as_deref();
    let mut texts = sentences.map(|at| candidate.text(at)).chain(description);
    if rejects(question) {
        let drops = |before: &str, after: &str| {
            rejects(before) || rejects(after) || has_any(before, lexicon::list("turning-down"))
        };
        !texts.any(|text| says_of_a_term(text, &terms.all, drops))
    } else if is_one_common_word && has_any(question, lexicon::list("choosing")) {
        let chooses = |before: &str, after: &str| {
            has_any(before, lexicon::list("choosing"))
                || has_any(after, lexicon::list("chosen-over"))
        };
        !texts.any(|text| says_of_a_term(text, &terms.all, chooses))
    } else {
        false
    }
}

/// Whether it is a turn that asked the same, and whose answer has neither its words nor a reason.
fn is_only_asked(candidate: &Candidate<'_>) -> bool {
    let prompt = candidate.ranked.loaded.document.prompt();
    let mut sentences = candidate
        .outline
        .sentences
        .iter()
        .zip(&candidate.observations);
    let mut matches = candidate.ranked.matches.body.iter();
    prompt.ends_with(['?', '？'])
        && matches.all(|found| found.span.end <= prompt.len())
        && sentences.all(|(sentence, seen)| {
            sentence.span.end <= prompt.len() || !(seen.has_cause || seen.has_consequence)
        })
}

/// Whether `test` holds of the few words before and after any of the terms.
fn says_of_a_term(text: &str, terms: &[Term], test: impl Fn(&str, &str) -> bool) -> bool {
    let wanted: Vec<String> = (terms.iter())
        .map(|term| stem(&fold(&term.written)).into_owned())
        .collect();
    let words = words(text);
    words.iter().enumerate().any(|(at, word)| {
        let start = words[at.saturating_sub(REACH)].span.start;
        let end = words[(at + REACH).min(words.len() - 1)].span.end;
        let (before, after) = (
            text.get(start..word.span.start),
            text.get(word.span.end..end),
        );
        wanted.iter().any(|term| *term == stem(&word.text))
            && test(before.unwrap_or_default(), after.unwrap_or_default())
    })
}

fn has_any(text: &str, list: &PhraseList) -> bool {
    list.any_is_in(&Folded::new(text))
}
