//! What a judge has said of each rule. It is a cache: if it is lost or damaged, the judge is asked again.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use foldhash::HashMap;
use regex::Regex;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::short_rule::ShortRule;
use crate::catalog::{Catalog, Loaded};
use crate::dupes::group::Group;
use crate::dupes::rule::Rule;
use whydex_sources::platform::{self, Durability};
use whydex_text::{Document, Stemmer};

/// The number rises when the prompts come to mean something else.
const FILE_NAME: &str = "verdicts-1.json";

/// A hash of what a rule says, wherever it is saved.
pub type RuleKey = u64;

/// Links do not count, since tidying one note rewrites the links to it in others.
pub fn key_of_note(note: &Document) -> RuleKey {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[\[[^\]]*\]\]|\[[^\]]*\]\([^)]*\)").expect("it is valid"));
    let head = [&*note.name, note.description.as_deref().unwrap_or_default()];
    let parts = head.into_iter().chain(LINK.split(&note.body));
    parts.fold(0, |key, part| xxh3_64_with_seed(part.as_bytes(), key))
}

#[derive(Default, Serialize, Deserialize)]
pub struct Verdicts {
    pub(super) topics: HashMap<RuleKey, String>,
    /// For each rule that has been compared, the key of the first rule that says the same.
    pub(super) groups: HashMap<RuleKey, RuleKey>,
    /// The two camps of each conflict. A rule may be in one through a side remark, which the others of
    /// its group lack.
    conflicts: Vec<[Vec<RuleKey>; 2]>,
    pub(super) drafts: Vec<Drafted>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::dupes) struct Drafted {
    /// The notes that the judge was given.
    pub asked: Vec<RuleKey>,
    /// `None` if it found no short rule in them that holds in every project.
    pub rule: Option<ShortRule>,
}

impl Verdicts {
    pub fn load(cache_dir: &Path) -> Self {
        let bytes = fs::read(cache_dir.join(FILE_NAME)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn save(&self, cache_dir: &Path) -> Result<()> {
        let (path, bytes) = (cache_dir.join(FILE_NAME), serde_json::to_vec(self)?);
        platform::create_private_dir_and_parent(cache_dir)
            .and_then(|()| platform::write_atomically(&path, &bytes, Durability::Cache))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Drafts are all that it holds of any note's words.
    pub fn erase_drafts(cache_dir: &Path) -> Result<()> {
        let mut verdicts = Self::load(cache_dir);
        if std::mem::take(&mut verdicts.drafts).is_empty() {
            return Ok(());
        }
        verdicts.save(cache_dir)
    }

    /// Gives the files that were written in place of a group's notes the verdict on those, so that
    /// the next run need not pay for them.
    pub fn hand_down(&mut self, group: &Group, catalog: &Catalog, written: &[PathBuf]) {
        let first = group.notes[0].key;
        let Some(label) = self.group_of(first) else {
            return;
        };
        let named = written.iter().filter_map(|path| path.to_str());
        let docs = named.filter_map(|path| catalog.find(path, |_| true).ok()?);
        for file in docs.filter_map(|doc| catalog.load(doc)) {
            for rule in Rule::all_in(catalog, &file, None, &mut Stemmer::new()) {
                self.groups.insert(rule.key(), label);
                let merged = group
                    .notes
                    .iter()
                    .filter(|it| it.note.path.parent() == file.path.parent());
                for camp in self.conflicts.iter_mut().flatten() {
                    if merged.clone().any(|it| camp.contains(&it.key)) {
                        camp.push(rule.key());
                    }
                }
                let topic = self.topics.get(&first).cloned();
                self.topics.extend(topic.map(|topic| (rule.key(), topic)));
            }
        }
    }

    /// The name and the text of the rule that was drafted to stand for exactly these notes.
    pub(crate) fn rule_for(&self, notes: &[Loaded]) -> Option<(&str, &str)> {
        let keys = Vec::from_iter(notes.iter().map(|note| key_of_note(&note.document)));
        let mut rules = self.drafts.iter().filter_map(|it| it.rule.as_ref());
        let rule = rules.rfind(|rule| are_the_same(&rule.notes, &keys))?;
        Some((&rule.name, &rule.text))
    }

    pub(in crate::dupes) fn drafted(&self, asked: &[RuleKey]) -> Option<&Drafted> {
        self.drafts
            .iter()
            .rfind(|it| are_the_same(&it.asked, asked))
    }

    /// `None` if the rule has not been compared.
    pub(in crate::dupes) fn group_of(&self, rule: RuleKey) -> Option<RuleKey> {
        self.groups.get(&rule).copied()
    }

    pub(in crate::dupes) fn conflicts(&self) -> &[[Vec<RuleKey>; 2]] {
        &self.conflicts
    }

    pub(in crate::dupes) fn are_opposed(&self, [a, b]: [RuleKey; 2]) -> bool {
        let parts =
            |camps: &[Vec<RuleKey>; 2], a, b| camps[0].contains(&a) && camps[1].contains(&b);
        (self.conflicts.iter()).any(|camps| parts(camps, a, b) || parts(camps, b, a))
    }

    /// If a known conflict has all of its earlier rules, on the same sides, the new ones join that.
    pub(super) fn add_conflict(
        &mut self,
        camps: [Vec<RuleKey>; 2],
        is_new: impl Fn(&RuleKey) -> bool,
    ) {
        let [ours, theirs] = camps;
        if ours.is_empty() || theirs.is_empty() || ours.iter().any(|it| theirs.contains(it)) {
            return;
        }
        let fits = |known: &[RuleKey], camp: &[RuleKey]| {
            let mut earlier = camp.iter().filter(|it| !is_new(it)).peekable();
            earlier.peek().is_some() && earlier.all(|it| known.contains(it))
        };
        for known in &mut self.conflicts {
            if let Some(side) =
                (0..2).find(|&it| fits(&known[it], &ours) && fits(&known[1 - it], &theirs))
            {
                known[side].extend(ours.into_iter().filter(&is_new));
                return known[1 - side].extend(theirs.into_iter().filter(&is_new));
            }
        }
        // An earlier rule was sent to speak for its group.
        let whole = |camp: Vec<RuleKey>| {
            let earlier = camp.iter().filter(|it| !is_new(it));
            let groups = Vec::from_iter(earlier.filter_map(|&it| self.group_of(it)));
            let fellows = self
                .groups
                .iter()
                .filter(|it| !is_new(it.0) && groups.contains(it.1));
            Vec::from_iter(fellows.map(|it| *it.0).chain(camp))
        };
        self.conflicts.push([ours, theirs].map(whole));
    }
}

fn are_the_same(a: &[RuleKey], b: &[RuleKey]) -> bool {
    a.iter().all(|key| b.contains(key)) && b.iter().all(|key| a.contains(key))
}
