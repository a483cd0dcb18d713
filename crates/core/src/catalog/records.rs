//! Which decision record supersedes which. Records name each other by a link or by a number.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::replacement::links_after;
use super::{Catalog, Loaded, Selection};
use crate::index::Doc;
use whydex_sources::{PlaceRole, record_name};
use whydex_text::note::{Link, LinkKind, links};
use whydex_text::{lexicon, stem};

/// A record with such a status has taken the place of no other, whatever it says.
const NOT_IN_FORCE: [&str; 4] = ["proposed", "draft", "rejected", "withdrawn"];

impl Catalog {
    pub(super) fn next_record(
        &self,
        old: &Loaded,
        selection: &Selection,
    ) -> Result<Option<Loaded>> {
        let others = self.records_beside(old, selection)?;
        let named = links_after(lexicon::list("replaced-by"), &old.document, references);
        let is_named = |path: &Path| named.iter().any(|it| leads_to(it, &old.path, path));
        let mut claiming = Vec::new();
        for phrase in lexicon::list("replaces").phrases() {
            claiming.extend(self.snapshot.docs_holding(&stem(&phrase.words[0]))?.iter());
        }
        let claims_it = |other: &Loaded| {
            let replaced = links_after(lexicon::list("replaces"), &other.document, references);
            !NOT_IN_FORCE.contains(&other.document.status.as_deref().unwrap_or_default())
                && replaced
                    .iter()
                    .any(|it| leads_to(it, &other.path, &old.path))
        };
        let newer = others
            .iter()
            .filter_map(|(doc, path)| match is_named(path) {
                true => self.load(*doc),
                false if claiming.contains(doc) => self.load(*doc).filter(claims_it),
                false => None,
            });
        Ok(newer.max_by_key(|it| (it.document.modified, number_of(&it.path))))
    }

    /// Those of its project, but for earlier ones of its series: a record's history may well say
    /// that one of those "was replaced by" another.
    fn records_beside(&self, own: &Loaded, selection: &Selection) -> Result<Vec<(Doc, PathBuf)>> {
        let (project, number) = (self.place(own.doc).project, number_of(&own.path));
        let is_earlier = |path: &Path| {
            let both = number_of(path).zip(number);
            series(path) == series(&own.path) && both.is_some_and(|(its, own)| its < own)
        };
        let mut records = Vec::new();
        let places = self.layout.places.iter();
        for place in places.filter(|it| it.role == PlaceRole::Records && it.project == project) {
            for doc in self.snapshot.docs_in(place.id)? {
                let path = self.path(doc)?;
                if doc != own.doc && selection.admits(self.snapshot.row(doc)) && !is_earlier(&path)
                {
                    records.push((doc, path));
                }
            }
        }
        Ok(records)
    }
}

/// The links in a text, and the mentions such as `ADR-7` and `0007`.
fn references(text: &str) -> Vec<Link> {
    static MENTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\b(adr[- _#]*[0-9]+|0[0-9]{2,3})\b").expect("it is valid")
    });
    let mut found = links(text);
    for mention in MENTION.find_iter(text) {
        if !found.iter().any(|it| it.span.contains(&mention.start())) {
            found.push(Link {
                kind: LinkKind::Wiki,
                target: mention.as_str().to_owned(),
                span: mention.range(),
            });
        }
    }
    found.sort_by_key(|link| link.span.start);
    found
}

fn leads_to(link: &Link, from: &Path, record: &Path) -> bool {
    let path = link.path_from(from);
    let number = number_in(&link.target).filter(|_| link.kind == LinkKind::Wiki);
    path == record
        || path.file_name() == record.file_name() && record_name(record) == Some(record)
        || number.is_some() && number == number_of(record) && series(from) == series(record)
}

/// Each folder counts its records by itself.
fn series(record: &Path) -> Option<&Path> {
    record_name(record)?.parent()
}

fn number_of(record: &Path) -> Option<u64> {
    number_in(record_name(record)?.file_name()?.to_str()?)
}

fn number_in(name: &str) -> Option<u64> {
    let digits = name.trim_start_matches(|c| "adrADR-_# ".contains(c));
    digits
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}
