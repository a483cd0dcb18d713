//! The rule that a judge drafts to stand for several notes: the instruction, its exceptions and a
//! line of why. It will steer every session, so it may say nothing that the notes do not.

use anyhow::{Result, ensure};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::batch::Line;
use super::verdicts::{RuleKey, key_of_note};
use crate::catalog::{Catalog, Loaded};
use crate::dupes::content::content_words;
use crate::dupes::stance::{Agreement, Stance};
use crate::index::Doc;
use whydex_text::note::link_key;
use whydex_text::sentences::sentences;
use whydex_text::{find_secrets, one_line, printable, shorten, stem};

pub(in crate::dupes) const USUAL_RULE_LINES: usize = 3;
/// A note with more instructions than this does not fit a short rule. It is never cut to fit, since
/// the judge would then vouch for text that it has not read.
const MAX_INSTRUCTION_CHARS: usize = 1200;
const REASON_CHARS: usize = 160;
/// Models count characters loosely, so this is a quarter more than the prompt allows in all.
const MAX_RULE_CHARS: usize = 1125;
const MAX_NAME_CHARS: usize = 60;

#[derive(Deserialize)]
pub struct DraftReply {
    pub(super) notes: Vec<usize>,
    name: Option<String>,
    rule: String,
    except: Option<String>,
    why: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::dupes) struct ShortRule {
    /// The notes that it stands for.
    pub notes: Vec<RuleKey>,
    pub name: String,
    pub text: String,
}

pub(in crate::dupes) fn can_be_drafted(catalog: &Catalog, doc: Doc) -> bool {
    catalog.load_file(doc).as_ref().and_then(line_of).is_some()
}

/// All of a note's instructions, and the start of its reason.
pub(super) fn line_of(loaded: &Loaded) -> Option<Line> {
    let note = &loaded.document;
    let plain = |text: &str| one_line(&text.replace("**", ""));
    let description = note.description.as_deref().unwrap_or_default();
    let mut text = plain(&format!("{description} | {}", note.without_reasons()));
    if text.chars().count() > MAX_INSTRUCTION_CHARS || !note.secrets().is_empty() {
        return None;
    }
    if let Some(reason) = note.reason() {
        text += &format!(" | Why: {}", shorten(&plain(reason), REASON_CHARS));
    }
    let key = key_of_note(note);
    Some(Line { key, text })
}

impl ShortRule {
    pub(super) fn checked(reply: &DraftReply, notes: &[&Line]) -> Result<Self> {
        let plain = |text: Option<&str>| one_line(&printable(text.unwrap_or_default()));
        let parts = [
            Some(&*reply.rule),
            reply.except.as_deref(),
            reply.why.as_deref(),
        ];
        let [rule, except, why] = parts.map(plain);
        let said = [&*rule, &except, &why].join("\n");
        ensure!(!rule.is_empty(), "a draft has no rule");
        ensure!(
            said.chars().count() <= MAX_RULE_CHARS,
            "a draft is too long"
        );
        ensure!(find_secrets(&said).is_empty(), "a draft holds a secret");

        let sources = String::from_iter(notes.iter().flat_map(|note| [&note.text, "\n"]));
        let (known, mut parts) = (stems(&sources), said.lines().flat_map(sentences));
        ensure!(
            parts.all(|sentence| 2 * shared(sentence, &known) >= stems(sentence).len())
                && literals(&said).all(|literal| sources.contains(literal)),
            "a draft says what its notes do not"
        );
        let stance = Stance::new("", &rule, "");
        let opposes = |it| Stance::new("", headline(it), "").towards(&stance) == Agreement::Oppose;
        ensure!(
            !notes.iter().copied().any(opposes),
            "a draft says the opposite of its notes"
        );

        // A note of which the draft has next to no word stays where it is, whatever the judge says.
        let drafted = stems(&said);
        let is_kept = |note: &&&Line| {
            4 * shared(headline(note), &drafted) >= stems(headline(note)).len().max(1)
        };
        let labelled = [("", rule), ("**Except:** ", except), ("**Why:** ", why)];
        let lines = labelled.iter().filter(|(_, text)| !text.is_empty());
        let name = plain(reply.name.as_deref()).replace(|c: char| !c.is_alphanumeric(), " ");
        Ok(Self {
            notes: notes.iter().filter(is_kept).map(|it| it.key).collect(),
            name: link_key(&String::from_iter(name.chars().take(MAX_NAME_CHARS))),
            text: (lines.flat_map(|(label, text)| [label, text.as_str(), "\n"])).collect(),
        })
    }
}

fn headline(note: &Line) -> &str {
    let mut parts = note.text.split('|').map(str::trim);
    parts.find(|part| !part.is_empty()).unwrap_or_default()
}

fn stems(text: &str) -> HashSet<String> {
    let mut stems = HashSet::default();
    content_words(text, |word, _| {
        stems.insert(stem(word).into_owned());
    });
    stems
}

fn shared(text: &str, known: &HashSet<String>) -> usize {
    stems(text).intersection(known).count()
}

/// Code and addresses, in which one changed letter is another instruction.
fn literals(text: &str) -> impl Iterator<Item = &str> {
    let addresses = text.split_whitespace().filter(|word| word.contains("://"));
    let addresses = addresses.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    text.split('`').skip(1).step_by(2).chain(addresses)
}
