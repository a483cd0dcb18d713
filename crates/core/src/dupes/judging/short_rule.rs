//! The rule that a judge drafts to stand for several notes: the instruction, its exceptions and a
//! line of why. It will steer every session, so it may say nothing that the notes do not, and it
//! stands only for those notes of which it carries every instruction.

use std::slice;

use anyhow::{Result, ensure};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::batch::Line;
use super::verdicts::{RuleKey, key_of_note};
use crate::catalog::{Catalog, Loaded};
use crate::dupes::content::content_words;
use crate::dupes::instruction::{Instruction, instructions_in};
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
    Some(Line {
        key: key_of_note(note),
        text,
        instructions: instructions_in(note),
    })
}

impl ShortRule {
    /// An error means that the judge is not to be believed. `None` is for a draft that is only doubtful.
    pub(super) fn checked(reply: &DraftReply, notes: &[&Line]) -> Result<Option<Self>> {
        let plain = |text: Option<&str>| one_line(&printable(text.unwrap_or_default()));
        let parts = [
            Some(&*reply.rule),
            reply.except.as_deref(),
            reply.why.as_deref(),
        ];
        // A prompt shows "<" as "‹", and a judge may copy that.
        let [rule, except, why] = parts.map(|part| plain(part).replace('‹', "<"));
        let said = [&*rule, &except, &why].join("\n");
        ensure!(!rule.is_empty(), "a draft has no rule");
        ensure!(
            said.chars().count() <= MAX_RULE_CHARS,
            "a draft is too long"
        );
        ensure!(find_secrets(&said).is_empty(), "a draft holds a secret");

        let [mut rule, mut except, mut why] = [&rule, &except, &why].map(|it| instructions_of(it));
        let sources = String::from_iter(notes.iter().flat_map(|note| [&note.text, " | "]));
        let (known, whole) = (stems(&sources), instructions_of(&sources));
        let each = Vec::from_iter(notes.iter().map(|it| Instruction::all(&it.instructions)));
        let ordered = notes
            .iter()
            .flat_map(|it| Instruction::all(&it.instructions));
        let ordered = Vec::from_iter(ordered);
        for sentence in rule.iter().chain(&except) {
            ensure_founded(sentence, &ordered, &known)?;
        }
        for sentence in &why {
            ensure_founded(sentence, &whole, &known)?;
        }
        // Past a sentence's first clause, an honest rewording too may look like a reversal.
        if (rule.iter().chain(&except)).any(|it| it.reversed_clause(&ordered).is_some()) {
            return Ok(None);
        }

        // What one project allows, the others have not. Its note then lacks a sentence, and stays.
        let is_in_all = |it: &Instruction<'_>| each.iter().all(|note| it.is_carried_by(note));
        let grants = ordered.iter().filter(|it| it.grants() && !is_in_all(it));
        let grants = Vec::from_iter(grants);
        let loosens = |it: &Instruction<'_>| {
            let is_granted = |grant: &&Instruction<'_>| it.is_carried_by(slice::from_ref(grant));
            it.grants() || grants.iter().any(is_granted)
        };
        rule.retain(|it| !loosens(it) || is_in_all(it));
        except.retain(is_in_all);
        why.retain(|it| it.reversed_clause(&whole).is_none());

        let text = |part: &[Instruction<'_>]| String::from_iter(part.iter().map(|it| it.text));
        let labelled = [("", &rule), ("**Except:** ", &except), ("**Why:** ", &why)];
        let lines = labelled.iter().filter(|(_, part)| !part.is_empty());
        let lines = lines.map(|(label, part)| format!("{label}{}\n", text(part).trim_end()));
        let text = lines.collect();
        rule.append(&mut except);
        let carried = notes
            .iter()
            .zip(&each)
            .filter(|(_, own)| !own.is_empty() && own.iter().all(|it| it.is_carried_by(&rule)));
        let name = plain(reply.name.as_deref()).replace(|c: char| !c.is_alphanumeric(), " ");
        Ok(Some(Self {
            notes: carried.map(|(note, _)| note.key).collect(),
            name: link_key(&String::from_iter(name.chars().take(MAX_NAME_CHARS))),
            text,
        }))
    }
}

fn instructions_of(line: &str) -> Vec<Instruction<'_>> {
    sentences(line).into_iter().map(Instruction::new).collect()
}

/// `known` are the stems of all that the judge was sent of the notes.
fn ensure_founded(
    sentence: &Instruction<'_>,
    sources: &[Instruction<'_>],
    known: &HashSet<String>,
) -> Result<()> {
    let own = stems(sentence.text);
    ensure!(
        2 * own.intersection(known).count() >= own.len()
            && sentence.has_its_numbers_in(sources)
            && sentence.has_its_code_in(sources),
        "a draft says what its notes do not"
    );
    ensure!(
        sentence.reversed_clause(sources) != Some(0),
        "a draft says the opposite of its notes"
    );
    Ok(())
}

fn stems(text: &str) -> HashSet<String> {
    let mut stems = HashSet::default();
    content_words(text, |word, _| {
        stems.insert(stem(word).into_owned());
    });
    stems
}
