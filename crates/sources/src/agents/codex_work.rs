//! What Codex's tools changed, and where they worked.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::calls::{Call, WaitingCalls, may_commit};
use super::codex_fork::Fork;
use super::edits::PATCH_OPENING;
use super::folders::{ToolInput, TurnFolders, seen_from};
use super::json::{RawRecord, holds_any, text_at};
use super::recorder::SeenTurn;
use super::subagent::SubagentRun;
use super::work::Work;
use super::{Agent, Codex, Finder, TranscriptFile};

/// An output has no flag for it, and each of Codex's tools has its own words.
static SUCCESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"Success\. Updated|Script completed|Process running|(?:exit_code\\*": ?|Exit code: |exited with code )0"#)
        .expect("the pattern is valid")
});
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"verification failed|rejected by user|(?:exit_code\\*": ?|Exit code: |exited with code )[1-9-]"#)
        .expect("the pattern is valid")
});

/// Notes the folders that a call runs in and the paths that it names, and finds what it would write.
pub(super) fn read_call(
    id: &str,
    name: &str,
    arguments: &str,
    current: &str,
    folders: &mut TurnFolders,
) -> Call {
    let input = ToolInput::new(arguments.as_bytes());
    let named = input.strings(&["workdir"]);
    let mut workdirs = Vec::from_iter(named.iter().filter_map(|it| seen_from(current, it)));
    workdirs.iter().for_each(|folder| folders.visit(folder));
    workdirs.dedup();
    if workdirs.is_empty() {
        workdirs.push(current.to_owned());
    }
    let patched = patched_files(arguments);
    for folder in &workdirs {
        folders.note_input(folder, &input);
        patched.iter().for_each(|file| folders.give(folder, file));
    }
    // In a script that works in several folders, a relative path may be in any of them.
    let folder = if workdirs.len() == 1 {
        &workdirs[0]
    } else {
        ""
    };
    Call {
        id: id.to_owned(),
        edits: edits_in(folder, arguments),
        // A slow command's output comes with the calls that wait for it.
        may_commit: name == "write_stdin" || may_commit(arguments.as_bytes()),
    }
}

pub(super) fn settle_call(id: &str, output: &[u8], calls: &mut WaitingCalls) -> Work {
    let has_succeeded = || SUCCESS.is_match(output) && !FAILURE.is_match(output);
    calls.settle(id, output, has_succeeded).unwrap_or_default()
}

/// A subagent has a rollout of its own, with its id in the name.
pub(super) fn add_work_of_subagents(transcript: &TranscriptFile, turns: &mut [SeenTurn]) {
    if turns.iter().all(|seen| seen.subagents.is_empty()) {
        return;
    }
    let mut files = Codex.transcripts(Finder::unwatched(&transcript.folder));
    files.sort_by(|a, b| a.path.cmp(&b.path));
    for file in files.iter().filter(|it| it.path != transcript.path) {
        let is_named = |seen: &SeenTurn| seen.subagents.iter().any(|id| file.path.contains(id));
        if turns.iter().any(is_named)
            && let Ok(run) = read_subagent(&file.path)
        {
            let naming = turns.iter_mut().filter(|seen| is_named(seen));
            naming.for_each(|seen| run.add_to(seen));
        }
    }
}

fn read_subagent(path: &str) -> std::io::Result<SubagentRun> {
    let (mut folder, mut fork, mut calls) = (String::new(), None::<Fork>, WaitingCalls::default());
    SubagentRun::read(path, |line, folders| {
        let marks = ["call_id", "FileChange", "session_meta", "task_started"];
        if !holds_any(line, &marks) {
            return Work::default();
        }
        let record = RawRecord(line).whole();
        let (payload, time) = (&record["payload"], text_at(&record["timestamp"]));
        let [kind, id, name] = ["type", "call_id", "name"].map(|key| text_at(&payload[key]));
        match (kind, &mut fork) {
            _ if record["type"] == "session_meta" && folder.is_empty() => {
                text_at(&payload["cwd"]).clone_into(&mut folder);
                folders.give("", &folder);
                fork = Fork::of(payload, time.parse().unwrap_or_default());
            }
            ("task_started", Some(fork)) => {
                fork.start_task(payload, time.parse().unwrap_or_default())
            }
            (_, Some(fork)) if fork.is_replaying() => {}
            ("function_call" | "custom_tool_call", _) => {
                let arguments = text_at(payload.get("input").unwrap_or(&payload["arguments"]));
                calls.push(read_call(id, name, arguments, &folder, folders));
            }
            ("function_call_output" | "custom_tool_call_output", _) => {
                return settle_call(id, line, &mut calls);
            }
            _ => return changes_in(payload.get("item").unwrap_or(payload), &folder),
        }
        Work::default()
    })
}

/// Codex's own account of a patch. It is the only one of a patch that a script has put together.
pub(super) fn changes_in(event: &Value, folder: &str) -> Work {
    let mut work = Work::default();
    if event["success"] != true && event["status"] != "completed" {
        return work;
    }
    for (path, change) in event["changes"].as_object().into_iter().flatten() {
        let written = if change["type"] == "add" {
            text_at(&change["content"])
        } else {
            ""
        };
        work.add_edit(folder, path, "", written);
        let path = change["move_path"].as_str().unwrap_or(path);
        work.add_diff(folder, path, text_at(&change["unified_diff"]));
    }
    work
}

/// The arguments are a patch, or else JSON or JavaScript whose strings may be patches or commands.
fn edits_in(folder: &str, arguments: &str) -> Work {
    let mut work = Work::default();
    if arguments.trim_start().starts_with(PATCH_OPENING) {
        work.add_patch(folder, arguments);
    } else if arguments.contains(PATCH_OPENING) || arguments.contains("<<") {
        let mut rest = arguments;
        while let Some(quote) = rest.find('"') {
            let mut strings =
                serde_json::Deserializer::from_str(&rest[quote..]).into_iter::<String>();
            let Some(Ok(text)) = strings.next() else {
                break;
            };
            if text.trim_start().starts_with(PATCH_OPENING) {
                work.add_patch(folder, &text);
            } else {
                work.add_command(folder, &text);
            }
            rest = &rest[quote + strings.byte_offset()..];
        }
    }
    work
}

/// The files in lines such as `*** Update File: src/main.rs`.
fn patched_files(arguments: &str) -> Vec<String> {
    if !arguments.contains(PATCH_OPENING) {
        return Vec::new();
    }
    // Inside JSON or JavaScript, a patch has its backslashes and line ends escaped.
    let patch = if arguments.starts_with("***") {
        arguments.to_owned()
    } else {
        arguments.replace(r"\\", "/").replace(r"\n", "\n")
    };
    let file = |line: &str| Some(line.strip_prefix("*** ")?.split_once(": ")?.1.trim().into());
    patch.lines().filter_map(file).collect()
}
