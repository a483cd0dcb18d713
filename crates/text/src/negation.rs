//! Negation: which clauses of a text deny or forbid what they speak of.
//!
//! The method is NegEx's. Listed cues are matched longest first, so that "not only" hides "not",
//! and a cue's scope ends with its clause. The scope is the whole clause, and not only what follows
//! the cue, because German, Japanese, Korean and the English passive put the cue last.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::lexicon::{self, Language, Phrase};
use super::stop_words::stop_word_languages;
use super::tokens::{TokenRole, tokenize};

/// How many words after a comma the "or" of a list may stand, as in "no npm, yarn or bun".
const LIST_WORDS: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clause {
    pub span: Range<usize>,
    pub kind: ClauseKind,
    pub is_negated: bool,
    /// Where the last word that turns the clause round ends, if it has one.
    pub negation_end: Option<usize>,
    /// The words that give the clause its sign and say nothing of its subject.
    cues: Vec<Range<usize>>,
}

impl Clause {
    /// Whether the word at `span` is a cue, or a part of one.
    pub fn is_cue(&self, span: &Range<usize>) -> bool {
        let mut cues = self.cues.iter();
        cues.any(|cue| cue.start < span.end && span.start < cue.end)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClauseKind {
    Main,
    /// When or why the main clause holds: "if the tests fail".
    Condition,
    /// "Without asking". It has the opposite sign of the clause before it, so asking is denied in
    /// "push without asking" and demanded in "never push without asking".
    Exception,
}

/// Whether any word of `text` denies or forbids something.
pub fn has_negation(text: &str) -> bool {
    clauses(text).iter().any(|clause| clause.is_negated)
}

/// The clauses of `text`, in order. Every word lies in one of them.
pub fn clauses(text: &str) -> Vec<Clause> {
    let pieces = pieces(text);
    let mut clauses = Vec::new();
    let mut start = 0;
    for at in 1..=pieces.len() {
        if at == pieces.len() || starts_clause(&pieces[start..at], &pieces[at..]) {
            clauses.push(clause(&pieces[start..at], clauses.last()));
            start = at;
        }
    }
    clauses
}

/// What a listed word or phrase does. `lexicon/en.txt` explains each list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cue {
    Negation,
    Refusal,
    Contrast,
    Exception,
    Condition,
    Turn,
    Conjunction,
    Affirmation,
    PseudoNegation,
}

/// The punctuation before a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pause {
    None,
    Comma,
    Stop,
}

/// A word, or one character of a script without spaces.
struct ClauseWord {
    folded: String,
    span: Range<usize>,
    pause: Pause,
    /// Code such as `--no-verify` denies nothing.
    is_code: bool,
}

/// A cue of one or more words, or one word that is no cue.
struct Piece {
    cue: Option<Cue>,
    span: Range<usize>,
    pause: Pause,
}

/// Every cue, by its first word.
static CUES: LazyLock<HashMap<&str, Vec<(Cue, &Phrase)>>> = LazyLock::new(|| {
    let mut cues = HashMap::<_, Vec<_>>::default();
    for (cue, list) in [
        (Cue::Negation, lexicon::list("negation")),
        (Cue::Refusal, lexicon::list("refusal")),
        (Cue::Contrast, lexicon::list("contrast")),
        (Cue::Exception, lexicon::list("exception")),
        (Cue::Condition, lexicon::list("condition")),
        (Cue::Turn, lexicon::list("turn")),
        (Cue::Conjunction, lexicon::list("conjunction")),
        (Cue::Affirmation, lexicon::list("affirmation")),
        (Cue::PseudoNegation, lexicon::list("pseudo-negation")),
    ] {
        for phrase in list.phrases() {
            let first_word = phrase.words[0].as_str();
            cues.entry(first_word).or_default().push((cue, phrase));
        }
    }
    cues
});

fn words(text: &str) -> Vec<ClauseWord> {
    let mut words: Vec<ClauseWord> = Vec::new();
    let mut in_backticks = false;
    tokenize(text, |token| {
        if !matches!(token.role, TokenRole::Word | TokenRole::Character) {
            return;
        }
        let gap = &text[words.last().map_or(0, |word| word.span.end)..token.span.start];
        in_backticks ^= gap.matches('`').count() % 2 == 1;
        let is_joined_on = gap.ends_with(['-', '/', '.']) || gap == "_" && !words.is_empty();
        let is_in_identifier =
            token.role == TokenRole::Word && (is_joined_on || is_joined(&text[token.span.end..]));
        words.push(ClauseWord {
            folded: token.text.to_owned(),
            span: token.span,
            pause: pause(gap),
            is_code: in_backticks || is_in_identifier,
        });
    });
    words
}

/// Whether `rest` carries on the identifier that it follows.
fn is_joined(rest: &str) -> bool {
    rest.strip_prefix(['-', '_', '.'])
        .is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
}

fn pause(gap: &str) -> Pause {
    let is_spaced = gap.contains(char::is_whitespace);
    let starts_block = gap.matches('\n').count() > 1 || gap.contains("- ") || gap.contains("\n* ");
    if starts_block
        || gap.contains([
            ';', '(', ')', '|', '—', '。', '；', '：', '！', '？', '（', '）',
        ])
        || is_spaced && gap.contains(['.', ':', '!', '?', '–'])
    {
        Pause::Stop
    } else if gap.contains(['，', '、']) || is_spaced && gap.contains(',') {
        Pause::Comma
    } else {
        Pause::None
    }
}

fn pieces(text: &str) -> Vec<Piece> {
    let words = words(text);
    // "No" denies in English and Spanish, and is "in the" in Portuguese. Where languages disagree,
    // the one that the text is written in decides.
    let votes = votes_by_language(&words);
    let mut pieces = Vec::new();
    let mut rest = &words[..];
    while let Some(first) = rest.first() {
        let best = cues_at(rest)
            .min_by_key(|(_, phrase)| Reverse((phrase.words.len(), votes.get(&phrase.language))));
        let (cue, length) = best.map_or((None, 1), |(cue, phrase)| (Some(cue), phrase.words.len()));
        pieces.push(Piece {
            cue: cue.filter(|&cue| cue != Cue::PseudoNegation),
            span: first.span.start..rest[length - 1].span.end,
            pause: first.pause,
        });
        rest = &rest[length..];
    }
    pieces
}

/// How many of `words` are cues or stop words in each language.
fn votes_by_language(words: &[ClauseWord]) -> HashMap<Language, usize> {
    let mut votes = HashMap::default();
    for (at, word) in words.iter().enumerate() {
        let mut languages = stop_word_languages(&word.folded).to_vec();
        languages.extend(cues_at(&words[at..]).map(|(_, phrase)| phrase.language));
        languages.sort_unstable();
        languages.dedup();
        for language in languages {
            *votes.entry(language).or_default() += 1;
        }
    }
    votes
}

/// The cues with which `words` begins.
fn cues_at(words: &[ClauseWord]) -> impl Iterator<Item = (Cue, &'static Phrase)> {
    let listed = CUES.get(&*words[0].folded).into_iter().flatten();
    listed.copied().filter(|(_, phrase)| {
        words.get(..phrase.words.len()).is_some_and(|found| {
            found.iter().map(|word| &word.folded).eq(&phrase.words)
                && found.iter().all(|word| !word.is_code)
                && found[1..].iter().all(|word| word.pause == Pause::None)
        })
    })
}

/// Whether the first of `rest` ends the clause that holds `so_far`.
fn starts_clause(so_far: &[Piece], rest: &[Piece]) -> bool {
    match (rest[0].pause, rest[0].cue) {
        (Pause::Stop, _) => true,
        (_, Some(Cue::Contrast | Cue::Exception | Cue::Condition | Cue::Turn)) => true,
        // "Write tests and never mock" is two orders, and "never mock or stub" is one.
        (_, Some(Cue::Conjunction)) => rest.get(1).is_some_and(|next| next.cue.is_some()),
        (Pause::Comma, _) => !(so_far.iter().any(denies) && continues_list(rest)),
        (Pause::None, _) => false,
    }
}

fn denies(piece: &Piece) -> bool {
    matches!(
        piece.cue,
        Some(Cue::Negation | Cue::Refusal | Cue::Contrast)
    )
}

fn continues_list(rest: &[Piece]) -> bool {
    let mut near = rest
        .iter()
        .take(LIST_WORDS)
        .take_while(|piece| piece.pause != Pause::Stop);
    near.find_map(|piece| piece.cue) == Some(Cue::Conjunction)
}

fn clause(pieces: &[Piece], previous: Option<&Clause>) -> Clause {
    let first = &pieces[0];
    let has = |cue| pieces.iter().any(|piece| piece.cue == Some(cue));
    let kind = match first.cue {
        Some(Cue::Exception) => ClauseKind::Exception,
        Some(Cue::Condition) => ClauseKind::Condition,
        _ => ClauseKind::Main,
    };
    let follows_negation =
        first.pause != Pause::Stop && previous.is_some_and(|previous| previous.is_negated);
    // Several negations are one, as in "ne jamais" and "никогда не". A negation and a refusal
    // cancel, as in "never skip".
    let is_denied = has(Cue::Negation)
        || has(Cue::Contrast)
        || kind == ClauseKind::Exception && !follows_negation;
    Clause {
        span: first.span.start..pieces[pieces.len() - 1].span.end,
        kind,
        is_negated: is_denied != has(Cue::Refusal),
        negation_end: pieces
            .iter()
            .rfind(|piece| denies(piece))
            .map(|piece| piece.span.end),
        cues: pieces
            .iter()
            .filter(|piece| piece.cue.is_some())
            .map(|piece| piece.span.clone())
            .collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text's negated clauses, with a bar between them.
    fn negated(text: &str) -> String {
        let clauses = clauses(text);
        let negated = clauses.iter().filter(|clause| clause.is_negated);
        let parts: Vec<&str> = negated.map(|clause| &text[clause.span.clone()]).collect();
        parts.join(" | ")
    }

    #[test]
    fn each_language_tells_an_order_from_its_ban() {
        for (order, ban) in [
            ("Agents can push", "Agents cannot push"),
            ("Agents can push", "Agents can’t push"),
            ("Agents may push", "Agents may not push"),
            ("Agents are able to push", "Agents are unable to push"),
            ("Agents still push", "Agents no longer push"),
            ("Pushing is allowed", "Pushing is forbidden"),
            ("Never skip the tests", "Skip the tests"),
            ("Don't forget to lint", "DO NOT lint"),
            ("Commits immer squashen", "Commits niemals squashen"),
            ("Agenten dürfen pushen", "Agenten dürfen nicht pushen"),
            ("Pushen ist erlaubt", "Pushen ist verboten"),
            ("Los agentes pueden subir", "Los agentes no pueden subir"),
            ("No olvides las pruebas", "Nunca hagas push"),
            ("Toujours pousser", "Ne jamais pousser"),
            ("N'oublie pas les tests", "N'utilise pas npm"),
            ("Sempre faça squash no merge", "Não faça squash no merge"),
            ("Всегда сжимай", "Никогда не сжимай"),
            ("Можно пушить", "Нельзя пушить"),
            ("总是压缩提交", "不要压缩提交"),
            ("不同项目分别提交", "禁止推送"),
            ("可以推送", "不能推送"),
            ("必ずスカッシュする", "スカッシュしない"),
            ("テストしなければならない", "プッシュできません"),
            ("항상 스쿼시한다", "절대 스쿼시하지 않는다"),
            ("안전하게 푸시한다", "푸시할 수 없다"),
        ] {
            assert_eq!(negated(order), "", "{order}");
            assert_eq!(negated(ban), ban);
        }
    }

    #[test]
    fn a_negation_reaches_as_far_as_its_clause() {
        for (text, expected) in [
            ("Use tabs, not spaces", "not spaces"),
            ("Use tabs instead of spaces", "instead of spaces"),
            ("Don't mock, use Postgres", "Don't mock"),
            ("Never use npm, yarn or bun", "Never use npm, yarn or bun"),
            ("Write tests and never mock", "and never mock"),
            ("Never push but always commit", "Never push"),
            ("No mocks. Postgres runs in CI", "No mocks"),
            ("- No mocks\n- Real data", "No mocks"),
            (
                "Never push to\nthe main branch",
                "Never push to\nthe main branch",
            ),
            ("Retry if it does not start", "if it does not start"),
            ("Push without asking", "without asking"),
            ("Never push without asking", "Never push"),
            ("Nutze Tabs statt Leerzeichen", "statt Leerzeichen"),
            ("Используй табы, а не пробелы", "а не пробелы"),
            ("用制表符而不是空格", "而不是空格"),
            ("Not only lint but also test", ""),
            ("Pass --no-verify and `skip` to a no-op", ""),
            ("_Never_ push", "Never_ push"),
        ] {
            assert_eq!(negated(text), expected, "{text}");
        }
    }

    #[test]
    fn every_listed_denial_denies_and_every_language_has_some() {
        for list in ["negation", "refusal", "contrast"] {
            let entries = lexicon::list(list).entries();
            for language in lexicon::languages() {
                let has_some = entries.iter().any(|entry| entry.0 == language);
                assert!(has_some, "{language} has no {list}");
            }
            for (language, entry) in entries {
                assert!(has_negation(entry), "{language} {list} {entry}");
            }
        }
        for entry in lexicon::list("affirmation").iter() {
            assert!(!has_negation(entry), "{entry}");
        }
    }
}
