//! What Claude Code's tools and subagents changed, and where they worked.

use std::path::Path;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::bytes::Regex;
use serde_json::Value;

use super::TranscriptFile;
use super::calls::{Call, WaitingCalls, may_commit};
use super::folders::{ToolInput, TurnFolders};
use super::json::{RawRecord, list_at, strings_at, text_at};
use super::jsonl;
use super::recorder::SeenTurn;
use super::subagent::SubagentRun;
use super::work::{Work, hash_of_masked};
use whydex_text::mask_secrets;

/// A subagent's transcript lies in `subagents/`, or two folders below it if a workflow ran it.
const SUBAGENT_DEPTH: usize = 3;

static CALL: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#""tool_use""#));
static WRITING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""name": ?"(?:Edit|MultiEdit|Write|NotebookEdit)"|<<"#)
        .expect("the pattern is valid")
});
static PATCH: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#""structuredPatch""#));
static FAILURE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""is_error": ?true"#).expect("the pattern is valid"));

pub(super) fn calls_a_tool(record: &[u8]) -> bool {
    CALL.find(record).is_some()
}

pub(super) fn note_calls(record: RawRecord<'_>, folder: &str, calls: &mut WaitingCalls) {
    if !WRITING.is_match(record.0) && !may_commit(record.0) {
        return;
    }
    for block in blocks_of(&record.whole()) {
        let (input, mut edits) = (&block["input"], Work::default());
        let command = text_at(&input["command"]);
        let mut edit = |path: &str, old: &Value, new: &Value| {
            edits.add_edit(folder, text_at(&input[path]), text_at(old), text_at(new));
        };
        match text_at(&block["name"]) {
            "Edit" => edit("file_path", &input["old_string"], &input["new_string"]),
            "MultiEdit" => {
                for it in list_at(&input["edits"]) {
                    edit("file_path", &it["old_string"], &it["new_string"]);
                }
            }
            "Write" => edit("file_path", &Value::Null, &input["content"]),
            "NotebookEdit" => edit("notebook_path", &Value::Null, &input["new_source"]),
            "Bash" => edits.add_command(folder, command),
            _ => continue,
        }
        calls.push(Call {
            id: text_at(&block["id"]).to_owned(),
            edits,
            may_commit: may_commit(command.as_bytes()),
        });
    }
}

/// What the results in a record confirm. It is parsed only if one of them is an error.
pub(super) fn settle_calls(record: RawRecord<'_>, calls: &mut WaitingCalls) -> Work {
    let mut work = Work::default();
    if calls.is_empty() {
        return work;
    }
    for id in strings_at(record.0, r#""tool_use_id""#) {
        let is_success = |block: &Value| block["tool_use_id"] == *id && block["is_error"] != true;
        let has_succeeded =
            || !FAILURE.is_match(record.0) || blocks_of(&record.whole()).iter().any(is_success);
        let settled = calls.settle(&id, record.0, has_succeeded);
        work.add(settled.map(|it| corrected(it, record)).unwrap_or_default());
    }
    work
}

/// A Write holds the lines that it keeps too, and an Edit may hold a part of a line. Only a result
/// says what changed, and it may be missing or cut short, so it corrects the call and no more.
fn corrected(mut work: Work, record: RawRecord<'_>) -> Work {
    if work.files.len() != 1 || PATCH.find(record.0).is_none() {
        return work;
    }
    let result = &record.whole()["toolUseResult"];
    let path = work.files.keys().next().cloned().unwrap_or_default();
    if result["type"] == "update" {
        let original = mask_secrets(text_at(&result["originalFile"]));
        for hash in original.lines().filter_map(hash_of_masked) {
            work.files.entry(path.clone()).or_default().remove(&hash);
        }
    }
    let hunks = list_at(&result["structuredPatch"]).iter();
    let lines = hunks.flat_map(|it| list_at(&it["lines"])).map(text_at);
    let [old, new] = ['-', '+'].map(|mark| {
        let side = lines.clone().filter_map(|it| it.strip_prefix([mark, ' ']));
        Vec::from_iter(side).join("\n")
    });
    work.add_edit("", &path, &old, &new);
    work
}

/// A `progress` record has a subagent's message nested in it.
fn blocks_of(record: &Value) -> &[Value] {
    let message = record.get("message");
    list_at(&message.unwrap_or(&record["data"]["message"]["message"])["content"])
}

pub(super) fn add_work_of_subagents(transcript: &TranscriptFile, turns: &mut [SeenTurn]) {
    let Some(earliest) = turns.iter().map(|seen| seen.turn.time.as_second()).min() else {
        return;
    };
    let folder = Path::new(&transcript.path)
        .with_extension("")
        .join("subagents");
    let mut files = super::Finder::unwatched(&transcript.folder).files_below(
        &folder,
        SUBAGENT_DEPTH,
        &jsonl::is_named_so,
    );
    files.sort_by(|a, b| a.path.cmp(&b.path));
    for file in files
        .iter()
        .filter(|it| it.modified.as_second() >= earliest)
    {
        let mut calls = WaitingCalls::default();
        let read_line = |line: &[u8], folders: &mut TurnFolders| {
            if calls_a_tool(line) {
                let folder = strings_at(line, r#""cwd""#).last().unwrap_or_default();
                folders.give("", &folder);
                folders.note_input(&folder, &ToolInput::new(line));
                note_calls(RawRecord(line), &folder, &mut calls);
            }
            settle_calls(RawRecord(line), &mut calls)
        };
        if let Ok(run) = SubagentRun::read(&file.path, read_line) {
            let during = turns.iter_mut().filter(|seen| run.overlaps(seen));
            during.for_each(|seen| run.add_to(seen));
        }
    }
}
