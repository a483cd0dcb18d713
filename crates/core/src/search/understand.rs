//! The first stage: from a query's text to what it asks for.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::Result;
use foldhash::HashSet;

use super::bm25f::idf;
use super::collection::Collection;
use super::concept::{Concept, Form, Origin};
use super::matches::{Match, Matcher, matched_idf};
use super::query::Query;
use super::spelling::Guesser;
use crate::weights::WeightSection;
use whydex_models::is_english;
use whydex_text::{
    Literal, Rarity, Stemmer, StopWords, Token, TokenRole, fold, is_unspaced, lexicon, rarity,
    stem, thesaurus, tokenize,
};

/// A longer query keeps its rarest concepts.
const MAX_CONCEPTS: usize = 96;
pub(super) const MAX_GUESSED_WORDS: usize = 6;
const MAX_IDENTIFIERS: usize = 16;
/// A query of more words than this is a sentence, and not a handful of keywords.
const MAX_KEYWORDS: usize = 3;
const MAX_QUOTED_WORDS: u32 = 40;
const MOST_OF_A_QUERY: f32 = 0.7;

/// In "why did we drop kafka", the subject is Kafka. Any note about a decision could have the verb.
static DECIDING: LazyLock<HashSet<&str>> =
    LazyLock::new(|| lexicon::list("deciding").iter().collect());

static ASKING: LazyLock<HashSet<&str>> = LazyLock::new(|| lexicon::list("asking").iter().collect());

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    /// Keywords, which may be misspelt or unfinished, or any other text.
    Lookup,
    /// A question about a decision. A wrong guess at its words would invent an answer.
    Reason,
}

/// A piece of the query whose exact spelling matters.
pub struct Identifier {
    pub literal: Literal,
    /// The terms that a document with this spelling must hold.
    pub terms: Vec<String>,
    span: Range<usize>,
    /// The weighted IDF of its words and parts.
    pub idf: f32,
}

pub struct Understood {
    pub intent: Intent,
    /// Whether it asks why, whatever the command.
    pub is_about_a_decision: bool,
    pub concepts: Vec<Concept>,
    pub identifiers: Vec<Identifier>,
    /// Each must stand in a document exactly.
    pub required: Vec<Literal>,
    /// Terms that a document with all of `required` must hold.
    pub required_terms: Vec<String>,
    /// A document that holds all the terms of any of these is left out.
    pub excluded_terms: Vec<Vec<String>>,
    /// The weighted IDF of all the query's words. Never zero.
    pub total_idf: f32,
    /// The IDF of a word that no document holds.
    pub max_idf: f32,
    /// The whole query, if it has the length of a message that someone might paste.
    pub as_a_quotation: Option<Literal>,
    /// With its stop words. In a script without spaces, each character counts.
    pub word_count: u32,
    pub is_english: bool,
    pub matcher: Matcher,
}

impl Understood {
    /// Whether any of its concepts stands in `text`.
    pub fn is_touched_by(&self, text: &str) -> bool {
        !self.matcher.find(text).is_empty()
    }

    pub fn is_about_identifiers(&self) -> bool {
        let is_within = |word: &Concept| {
            self.identifiers
                .iter()
                .any(|identifier| identifier.span.contains(&word.span.start))
        };
        let words = self
            .concepts
            .iter()
            .filter(|word| word.is_word && is_within(word));
        words.map(Concept::weighted_idf).sum::<f32>() > MOST_OF_A_QUERY * self.total_idf
    }

    /// The weighted IDF of the concepts among `matches`, each counted once.
    pub fn matched_idf<'a>(&self, matches: impl IntoIterator<Item = &'a Match>) -> f32 {
        matched_idf(matches, &self.concepts)
    }
}

pub fn understand(
    query: &Query,
    intent: Intent,
    collection: &Collection<'_>,
    weights: &WeightSection,
) -> Result<Understood> {
    let (index, text) = (collection.index(), &*query.text);
    let mut stemmer = Stemmer::new();
    let is_short = text.split_whitespace().count() <= MAX_KEYWORDS;
    let is_about_a_decision = is_about_a_decision(text, intent);
    let mut concepts = typed_concepts(
        text,
        intent,
        is_about_a_decision,
        is_short,
        weights,
        &mut stemmer,
    );
    measure_and_limit(&mut concepts, collection)?;
    add_synonyms(&mut concepts, weights.get("synonym"), &mut stemmer);
    add_guesses(
        &mut concepts,
        query,
        intent,
        collection,
        weights.get("guess"),
    )?;

    let word_count = tokenize(text, |_| {});
    let is_quotable = intent == Intent::Lookup && !is_short && word_count <= MAX_QUOTED_WORDS;
    let mut required: Vec<Literal> = query
        .phrases
        .iter()
        .map(|text| Literal::new(text))
        .collect();
    // A query of signs alone, such as `=>`, has no terms. It is looked for as it is.
    if required.is_empty() && word_count == 0 {
        required.extend(text.split_whitespace().map(Literal::new));
    }
    let words = concepts.iter().filter(|concept| concept.is_word);
    let matcher = Matcher::new(&concepts);
    Ok(Understood {
        intent,
        is_about_a_decision,
        identifiers: identifiers(text, &concepts, &matcher),
        required,
        required_terms: terms_of(&query.phrases.join(" "), false),
        excluded_terms: query
            .excluded
            .iter()
            .map(|word| terms_of(word, true))
            .collect(),
        total_idf: words.map(Concept::weighted_idf).sum::<f32>().max(1e-3),
        max_idf: idf(0, index),
        as_a_quotation: is_quotable.then(|| Literal::new(text.trim())),
        word_count,
        is_english: is_english(text),
        matcher,
        concepts,
    })
}

/// The concepts of `text` with their synonyms, as far as no index is needed to tell them.
pub(super) fn unmeasured_concepts(text: &str, weights: &WeightSection) -> Vec<Concept> {
    let (stemmer, intent) = (&mut Stemmer::new(), Intent::Lookup);
    let is_short = text.split_whitespace().count() <= MAX_KEYWORDS;
    let is_about_a_decision = is_about_a_decision(text, intent);
    let mut concepts = typed_concepts(
        text,
        intent,
        is_about_a_decision,
        is_short,
        weights,
        stemmer,
    );
    concepts.sort_by_key(|concept| std::cmp::Reverse((concept.is_word, concept.typed.len())));
    concepts.truncate(MAX_CONCEPTS);
    add_synonyms(&mut concepts, weights.get("synonym"), stemmer);
    concepts
}

fn typed_concepts(
    text: &str,
    intent: Intent,
    is_about_a_decision: bool,
    is_short: bool,
    weights: &WeightSection,
    stemmer: &mut Stemmer,
) -> Vec<Concept> {
    let stop_words = StopWords::of(text);
    let names = Names::of(text, &stop_words);
    let (mut concepts, mut stopped) = (Vec::new(), Vec::new());
    let mut previous: Option<(String, TokenRole, usize)> = None;
    tokenize(text, |token| {
        let is_deciding = is_about_a_decision && DECIDING.contains(token.text);
        let weight = match token.role {
            TokenRole::Word if is_deciding => weights.get("deciding_verb"),
            TokenRole::Word => 1.0,
            TokenRole::Bigram | TokenRole::Joined | TokenRole::Part => weights.get("piece"),
            TokenRole::Character => weights.get("character"),
            TokenRole::NumberedPart => return,
        };
        let is_name = token.role == TokenRole::Word && names.include(&token);
        let is_asking = intent == Intent::Reason && ASKING.contains(token.text);
        let is_stop_word = !is_name && (is_asking || stop_words.contains(token.text));
        let concept = Concept {
            is_word: matches!(token.role, TokenRole::Word | TokenRole::Bigram),
            is_name,
            is_deciding,
            ..plain_concept(token.text, &token, weight, stemmer)
        };
        if is_stop_word {
            &mut stopped
        } else {
            &mut concepts
        }
        .push(concept);

        if !matches!(token.role, TokenRole::Word | TokenRole::Character) {
            return;
        }
        // Two keywords typed apart may be one in a note, such as `auth token`.
        if let Some((before, role, end)) = previous.take()
            && role == token.role
            && text.get(end..token.span.start) == Some(" ")
            && (is_short || role == TokenRole::Character)
        {
            let weight = weights.get("keyword_pair");
            let joined = format!("{before}{}", token.text);
            concepts.push(plain_concept(&joined, &token, weight, stemmer));
        }
        if !is_stop_word {
            previous = Some((token.text.to_owned(), token.role, token.span.end));
        }
    });
    if concepts.is_empty() {
        concepts = stopped;
    }
    concepts.retain(|concept| concept.weight > 0.0);
    concepts.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let mut seen = HashSet::default();
    concepts.retain(|concept| seen.insert(concept.term().to_owned()));
    concepts.sort_by_key(|concept| concept.position);
    concepts
}

fn plain_concept(typed: &str, token: &Token<'_>, weight: f32, stemmer: &mut Stemmer) -> Concept {
    let term = stemmer.stem(typed).to_owned();
    Concept {
        typed: typed.to_owned(),
        span: token.span.clone(),
        position: token.position,
        is_word: false,
        is_name: false,
        is_deciding: false,
        weight,
        forms: vec![Form {
            term,
            weight: 1.0,
            origin: Origin::Typed,
        }],
        document_frequency: 0,
        is_held: false,
        idf: 0.0,
    }
}

fn is_about_a_decision(text: &str, intent: Intent) -> bool {
    let mut opening = text.split_whitespace().take(2);
    intent == Intent::Reason
        || opening.any(|word| lexicon::list("asking-why").contains(&fold(word)))
}

/// Tells the words of a query that are written as names are.
struct Names<'a> {
    text: &'a str,
    /// Capitals say nothing in a query that is shouted, or in which every word has one.
    capitals_matter: bool,
}

impl<'a> Names<'a> {
    fn of(text: &'a str, stop_words: &StopWords) -> Self {
        let mut words = text.split_whitespace();
        let has_lower_case_word = words.any(|word| word.starts_with(char::is_lowercase));
        let is_short = text.split_whitespace().count() <= MAX_KEYWORDS;
        let capitalises_nouns = stop_words.language() == "de";
        Self {
            text,
            capitals_matter: (has_lower_case_word || is_short) && !capitalises_nouns,
        }
    }

    fn include(&self, token: &Token<'_>) -> bool {
        let written = &self.text[token.span.clone()];
        let before =
            self.text[..token.span.start].trim_end_matches([' ', '"', '\'', '(', '*', '¿', '¡']);
        let starts_sentence =
            before.is_empty() || before.ends_with(['.', '!', '?', ':', '\n', '-']);
        let has_capital = written
            .chars()
            .skip(usize::from(starts_sentence))
            .any(char::is_uppercase);
        self.capitals_matter && has_capital && token.text.chars().nth(1).is_some()
    }
}

fn measure_and_limit(concepts: &mut Vec<Concept>, collection: &Collection<'_>) -> Result<()> {
    let index = collection.index();
    let is_long = concepts.len() > MAX_CONCEPTS;
    if is_long {
        // Counting the documents of thousands of words would take seconds.
        concepts.retain(|concept| index.may_hold(concept.term()));
        concepts.sort_by_key(|concept| std::cmp::Reverse(concept.typed.len()));
        concepts.truncate(8 * MAX_CONCEPTS);
    }
    for concept in concepts.iter_mut() {
        let holding = index.docs_holding(concept.term())?;
        concept.document_frequency = index.document_frequency(concept.term(), holding.len());
        concept.is_held = holding.iter().any(|doc| collection.admits(index.row(doc)));
        concept.idf = idf(concept.document_frequency, index);
    }
    if is_long {
        concepts.retain(|concept| concept.document_frequency > 0);
        concepts.sort_by(|a, b| b.weighted_idf().total_cmp(&a.weighted_idf()));
        concepts.truncate(MAX_CONCEPTS);
        concepts.sort_by_key(|concept| concept.position);
    }
    Ok(())
}

fn add_synonyms(concepts: &mut [Concept], weight: f32, stemmer: &mut Stemmer) {
    for concept in concepts
        .iter_mut()
        .filter(|concept| concept.is_word && weight > 0.0)
    {
        for term in thesaurus::synonyms(concept.term(), stemmer) {
            concept.forms.push(Form {
                term,
                weight,
                origin: Origin::Synonym,
            });
        }
    }
}

fn add_guesses(
    concepts: &mut [Concept],
    query: &Query,
    intent: Intent,
    collection: &Collection<'_>,
    weight: f32,
) -> Result<()> {
    let word_count = concepts.iter().filter(|concept| concept.is_word).count();
    let may_be_unfinished = intent == Intent::Lookup && !query.has_whole_words;
    let mut guesser = Guesser::new(collection);
    let mut guesses_left = MAX_GUESSED_WORDS;
    for concept in concepts
        .iter_mut()
        .filter(|concept| concept.is_word && weight > 0.0)
    {
        let word = &*concept.typed;
        let mut terms = guesser.other_lengths_of_hash(word)?;
        let is_plain = word.chars().all(|c| c.is_alphabetic() && !is_unspaced(c))
            && !has_parts(&query.text[concept.span.clone()]);
        if !concept.is_held
            && is_plain
            && guesses_left > 0
            && !collection.is_a_word_elsewhere(concept.term())?
        {
            guesses_left -= 1;
            // A word of the thesaurus is spelled right, whether or not a note holds it.
            let may_be_a_slip = concept.forms.len() == 1;
            if may_be_a_slip && may_be_unfinished {
                terms.extend(guesser.completions(word)?);
            }
            if may_be_a_slip
                && (intent == Intent::Lookup || !concept.is_name)
                && rarity(concept.term()) == Rarity::Unlisted
            {
                terms.extend(guesser.corrections(word)?);
            }
            if word_count <= MAX_KEYWORDS {
                terms.extend(guesser.compounds(word)?);
            }
        }
        if let (0, Some(likeliest)) = (concept.document_frequency, terms.first()) {
            let index = collection.index();
            let holding = index.docs_holding(likeliest)?.len();
            concept.idf = idf(index.document_frequency(likeliest, holding), index);
        }
        let guesses = terms.into_iter().map(|term| Form {
            term,
            weight,
            origin: Origin::Guess,
        });
        concept.forms.extend(guesses);
    }
    Ok(())
}

fn identifiers(text: &str, concepts: &[Concept], matcher: &Matcher) -> Vec<Identifier> {
    let is_quoting = |c: char| "\"'`()[]{},;:?!“”‘’".contains(c) || is_unspaced(c);
    let is_alone = text.split_whitespace().count() == 1;
    let mut identifiers = Vec::new();
    for piece in text.split_whitespace() {
        let piece = piece.trim_start_matches(is_quoting);
        let piece = piece.trim_end_matches(|c| is_quoting(c) || c == '.');
        let is_sign = |c: char| c.is_ascii_punctuation() && (is_alone || c != '\'');
        let is_compound = piece.contains(is_sign) || has_parts(piece);
        if !is_compound || identifiers.len() == MAX_IDENTIFIERS {
            continue;
        }
        let idf = matched_idf(&matcher.find(piece), concepts);
        if idf > 0.0 {
            let start = text.find(piece).unwrap_or_default();
            let span = start..start + piece.len();
            identifiers.push(Identifier {
                literal: Literal::new(piece),
                terms: terms_of(piece, false),
                span,
                idf,
            });
        }
    }
    identifiers
}

/// Whether it is written in camelCase.
fn has_parts(word: &str) -> bool {
    let mut has_parts = false;
    tokenize(word, |token| has_parts |= token.role == TokenRole::Part);
    has_parts
}

/// The terms of a text's whole words, and perhaps of the pairs that it joins with a sign.
pub(super) fn terms_of(text: &str, with_joined: bool) -> Vec<String> {
    let mut terms = Vec::new();
    tokenize(text, |token| match token.role {
        TokenRole::Part | TokenRole::NumberedPart => {}
        TokenRole::Joined if !with_joined => {}
        _ => terms.push(stem(token.text).into_owned()),
    });
    terms
}
