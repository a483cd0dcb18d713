//! Whether a note still holds: a later one may say that it "supersedes" this one, or this one that
//! it was "replaced by" another.

use anyhow::Result;

use super::filter::Selection;
use super::{Catalog, Loaded};
use crate::index::Zone;
use whydex_text::Document;
use whydex_text::lexicon::PhraseList;
use whydex_text::note::{Link, LinkKind, links};
use whydex_text::{lexicon, negation, stem, words};

/// A longer chain of replacements is most likely a circle.
const MAX_REPLACEMENTS: usize = 8;
/// As in "supersedes the earlier note [[db-choice]]".
const MAX_WORDS_BETWEEN: usize = 4;
const MAX_BYTES_BEFORE: usize = 160;

impl Catalog {
    /// The newest note in the chain that replaces this one, if any does.
    pub fn replacement_of(&self, note: &Loaded, selection: &Selection) -> Result<Option<Loaded>> {
        let mut chain: Vec<Loaded> = Vec::new();
        while chain.len() < MAX_REPLACEMENTS
            && let Some(next) = self.successor(chain.last().unwrap_or(note), selection)?
        {
            if next.doc == note.doc {
                return Ok(None);
            }
            chain.push(next);
        }
        Ok(chain.pop())
    }

    fn successor(&self, old: &Loaded, selection: &Selection) -> Result<Option<Loaded>> {
        if old.document.is_record {
            return self.next_record(old, selection);
        }
        if !self.snapshot.row(old.doc).source.holds_one_subject() {
            return Ok(None);
        }
        let mut newer = self.follow(
            old,
            &links_after(lexicon::list("replaced-by"), &old.document, links),
        )?;
        newer.retain(|note| selection.admits(self.snapshot.row(note.doc)));
        let (mentioning, mut replacing) = (self.mentioning(old, selection)?, Vec::new());
        for phrase in lexicon::list("replaces")
            .phrases()
            .iter()
            .take_while(|_| !mentioning.is_empty())
        {
            for zone in Zone::BOTH {
                replacing.extend(self.snapshot.holding_among(
                    &mentioning,
                    zone,
                    &stem(&phrase.words[0]),
                )?);
            }
        }
        for other in self.load_newest(replacing) {
            if links_after(lexicon::list("replaces"), &other.document, links)
                .iter()
                .any(|link| self.leads_to(link, &other, old))
            {
                newer.push(other);
            }
        }
        Ok(newer.into_iter().max_by_key(|note| note.document.modified))
    }
}

/// The links that one of `phrases` introduces, in the body, the description or a frontmatter key.
pub(super) fn links_after(
    phrases: &PhraseList,
    note: &Document,
    links: fn(&str) -> Vec<Link>,
) -> Vec<Link> {
    let mut found = Vec::new();
    for text in [
        &*note.body,
        note.description.as_deref().unwrap_or_default(),
        &note.extra,
    ] {
        let mut last_end = None;
        for link in links(text) {
            // "Supersedes [[a]] and [[b]]" introduces both.
            let continues = last_end.is_some_and(|end| {
                let between: &str = text.get(end..link.span.start).unwrap_or(".");
                !between.contains(['.', ';', '\n', '(']) && words(between).len() <= 1
            });
            last_end = None;
            if continues || introduces(phrases, text, link.span.start) {
                last_end = Some(link.span.end);
                found.push(link);
            }
        }
    }
    // A key such as `supersedes: db-choice` needs no brackets.
    for (key, value) in note.extra.lines().filter_map(|line| line.split_once(':')) {
        if matches!(phrases.strip_from(&words(key)), Some((_, []))) {
            let names = value
                .split(',')
                .map(|name| name.trim_matches([' ', '"', '\'', '[', ']']));
            found.extend(names.map(|name| Link {
                kind: LinkKind::Wiki,
                target: name.to_owned(),
                span: 0..0,
            }));
        }
    }
    found
}

fn introduces(phrases: &PhraseList, text: &str, link_start: usize) -> bool {
    let start = text.ceil_char_boundary(link_start.saturating_sub(MAX_BYTES_BEFORE));
    let before = &text[start..link_start];
    // A semicolon, a bracket or "see" between the two would make the link a mere reference.
    let clause_start = [". ", "; ", "。", "(", "\n\n", "\n-", " — "]
        .iter()
        .filter_map(|end| before.rfind(end))
        .max();
    let clause = &before[clause_start.unwrap_or(0)..];
    let said = words(clause);
    let (fillers, hedges) = (lexicon::list("earlier-note"), lexicon::list("partly"));
    let is_hedged = said.iter().any(|word| hedges.contains(&word.text));
    let skippable = said
        .iter()
        .rev()
        .take(MAX_WORDS_BETWEEN)
        .take_while(|word| fillers.contains(&word.text));
    let ends_in_phrase = (0..=skippable.count()).any(|skipped| {
        let said = &said[..said.len() - skipped];
        (0..said.len()).any(|start| matches!(phrases.strip_from(&said[start..]), Some((_, []))))
    });
    ends_in_phrase && !is_hedged && !negation::has_negation(clause)
}
