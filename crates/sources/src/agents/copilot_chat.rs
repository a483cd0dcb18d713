//! Copilot Chat in VS Code: where its chats and its memory are, and what a chat holds.
//!
//! A chat is one object. Its file is that object, or a log of changes to it, which is replayed.

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::json::{list_at, text_at, whole_text};
use super::key::scoped_key;
use super::recorder::Recorder;
use super::session::TitleSource;
use super::truncation::with_rewinds;
use super::work::Work;
use super::{
    Agent, AgentFolders, AgentMemory, Environment, Finder, MemoryScope, NewsSink, Replay,
    TranscriptFile,
};
use crate::discovery::disk::Disk;

const WORKSPACES: &str = "workspaceStorage";
const SNAPSHOT: u64 = 0;
const SET: u64 = 1;
const PUSH: u64 = 2;
const DELETE: u64 = 3;
/// The editor wraps each edit in a block of code, which holds nothing else.
const EMPTY_FENCE: &str = "```";

#[derive(Debug)]
pub struct CopilotChat;

impl Agent for CopilotChat {
    fn name(&self) -> &'static str {
        "copilot-chat"
    }

    fn title(&self) -> &'static str {
        "Copilot Chat"
    }

    fn folders(&self, environment: &mut Environment<'_>) -> AgentFolders {
        let home = environment.editor("Code");
        let without_folder = home.join("globalStorage").join("emptyWindowChatSessions");
        let transcripts = vec![home.join(WORKSPACES), without_folder];
        AgentFolders { home, transcripts }
    }

    fn shell_variables(&self) -> &'static [&'static str] {
        &["COPILOT_AGENT"]
    }

    fn transcripts(&self, finder: Finder<'_>) -> Vec<TranscriptFile> {
        let is_chat = |name: &str| name.ends_with(".jsonl") || name.ends_with(".json");
        if !finder.folder.path.ends_with(WORKSPACES) {
            return finder.files_below(&finder.folder.path, 1, &is_chat);
        }
        let chats = |it: PathBuf| finder.files_below(&it.join("chatSessions"), 1, &is_chat);
        let workspaces = finder.folders_in(&finder.folder.path);
        workspaces.into_iter().flat_map(chats).collect()
    }

    fn read(&self, transcript: &TranscriptFile, cursor: Option<&str>, sink: NewsSink<'_>) {
        with_rewinds(cursor, sink, |_, sink| {
            let mut chat = Value::Null;
            let outcome = replay_changes(&transcript.path, &mut chat);
            let mut replay = Replay::new(transcript, None, sink);
            if !chat.is_null() {
                let _ = replay.session(|recorder| read_chat(&chat, recorder));
            }
            replay.finish(outcome);
        });
    }

    fn memory(&self, folders: &AgentFolders, disk: Disk<'_>) -> Vec<AgentMemory> {
        let global = "globalStorage/github.copilot-chat/memory-tool/memories";
        let mut memories = vec![AgentMemory {
            path: folders.home.join(global),
            about: MemoryScope::Global,
            left_out: &[],
        }];
        let workspaces = folders.home.join(WORKSPACES);
        for (name, _) in disk.list(&workspaces).unwrap_or_default() {
            let workspace = workspaces.join(name);
            let path = workspace.join("GitHub.copilot-chat/memory-tool/memories/repo");
            if disk.is_dir(&path) {
                memories.push(AgentMemory {
                    path,
                    about: MemoryScope::of_folder(folder_of(&workspace, disk)),
                    left_out: &[],
                });
            }
        }
        memories
    }

    fn instruction_names(&self) -> Vec<&'static str> {
        vec![
            ".github/copilot-instructions.md",
            ".github/instructions",
            "AGENTS.md",
        ]
    }

    fn user_instruction_names(&self) -> &'static [&'static str] {
        &[]
    }
}

/// `None` for a window with several folders, or with one on another machine.
fn folder_of(workspace: &Path, disk: Disk<'_>) -> Option<String> {
    let text = disk.read(&workspace.join("workspace.json")).ok()?;
    let facts: Value = serde_json::from_str(&text).ok()?;
    let encoded = facts["folder"].as_str()?.strip_prefix("file://")?;
    let path = percent_decode_str(encoded).decode_utf8().ok()?;
    path.starts_with('/').then(|| native(&path))
}

/// A URI's path on Windows is like `/c:/code`.
fn native(path: &str) -> String {
    match path
        .strip_prefix('/')
        .filter(|it| it.get(1..2) == Some(":"))
    {
        Some(with_drive) => with_drive.replace('/', "\\"),
        None => path.to_owned(),
    }
}

/// After a damaged change the later ones would go astray, so `chat` stays as it was before that.
fn replay_changes(file: &str, chat: &mut Value) -> io::Result<()> {
    let text = whole_text(file)?;
    for change in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
        let mut change = match change {
            // It is still being written.
            Err(error) if error.is_eof() => break,
            change => change?,
        };
        let Some(kind) = change["kind"].as_u64() else {
            *chat = change;
            continue;
        };
        let value = change["v"].take();
        let mut keys = list_at(&change["k"]).iter();
        match (kind, keys.try_fold(&mut *chat, child_of)) {
            (SNAPSHOT | SET | DELETE, Some(place)) => *place = value,
            (PUSH, Some(place)) => {
                let mut items = into_list(place.take());
                let kept = change["i"].as_u64().and_then(|it| it.try_into().ok());
                items.truncate(kept.unwrap_or(usize::MAX));
                items.extend(into_list(value));
                *place = items.into();
            }
            _ => {}
        }
    }
    Ok(())
}

fn child_of<'a>(parent: &'a mut Value, key: &Value) -> Option<&'a mut Value> {
    match parent {
        Value::Object(members) => Some(members.entry(key.as_str()?).or_insert(Value::Null)),
        _ => parent.get_mut(usize::try_from(key.as_u64()?).ok()?),
    }
}

fn into_list(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        _ => Vec::new(),
    }
}

fn read_chat(chat: &Value, recorder: &mut Recorder) {
    let workspace = recorder.transcript.ancestors().nth(2);
    let folder = workspace.and_then(|it| folder_of(it, Disk::UNWATCHED));
    recorder.set_folder(&folder.unwrap_or_default());
    recorder.set_session(text_at(&chat["sessionId"]));
    recorder.session.has_drifted = !chat["requests"].is_array();
    set_time(&chat["creationDate"], recorder);
    for (nth, request) in list_at(&chat["requests"]).iter().enumerate() {
        recorder.start_line();
        recorder.set_version(text_at(&request["agent"]["extensionVersion"]));
        read_request(request, recorder);
        // The model makes the title from the first turn, which knows the secrets in it.
        if nth == 0 {
            recorder.set_title(TitleSource::Model, text_at(&chat["customTitle"]));
        }
    }
}

fn set_time(milliseconds: &Value, recorder: &mut Recorder) {
    if let Some(Ok(time)) = milliseconds.as_i64().map(Timestamp::from_millisecond) {
        recorder.session.time = time;
    }
}

fn read_request(request: &Value, recorder: &mut Recorder) {
    let message = &request["message"];
    let Some(prompt) = message.get("text").unwrap_or(message).as_str() else {
        recorder.session.has_drifted = true;
        return recorder.leave_turn();
    };
    set_time(&request["timestamp"], recorder);
    // A click on "Continue", or the news that a command has ended, goes on with the turn.
    if request["confirmation"].is_null() && request["isSystemInitiated"] != true {
        let id = text_at(&request["requestId"]).trim_start_matches("request_");
        let key = scoped_key(id, &recorder.session.id, "");
        recorder.begin(recorder.turn(&key, prompt));
    }
    note_files(&request["variableData"], recorder);
    note_files(&request["response"], recorder);
    let mut said = String::new();
    for part in list_at(&request["response"]) {
        match text_at(&part["kind"]) {
            "" => {
                let text = text_at(part.get("value").unwrap_or(part));
                if text.trim() != EMPTY_FENCE || said.matches(EMPTY_FENCE).count() % 2 == 1 {
                    said.push_str(text);
                }
            }
            "inlineReference" => said.push_str(name_of(part)),
            "toolInvocationSerialized" => {
                recorder.say(&std::mem::take(&mut said));
                read_tool(part, recorder);
            }
            "textEditGroup" => read_edits(part, recorder),
            _ => {}
        }
    }
    // By its later time, the finished answer replaces one that was read while it streamed.
    recorder.session.time = recorder.session.time.max(ended(request));
    recorder.say(&said);
}

fn ended(request: &Value) -> Timestamp {
    let time = request["modelState"]["completedAt"].as_i64();
    (time.and_then(|it| Timestamp::from_millisecond(it).ok())).unwrap_or_default()
}

/// How the editor shows a link to a file or a symbol.
fn name_of(link: &Value) -> &str {
    let target = &link["inlineReference"];
    let path = text_at(&target.get("uri").unwrap_or(target)["path"]);
    let name = link["name"].as_str().or(target["name"].as_str());
    name.or(path.rsplit('/').next()).unwrap_or_default()
}

fn read_tool(call: &Value, recorder: &mut Recorder) {
    let (id, terminal) = (text_at(&call["toolCallId"]), &call["toolSpecificData"]);
    let line = &terminal["commandLine"];
    let command = line.get("userEdited").unwrap_or(&line["original"]);
    let folder = native(text_at(&terminal["cwd"]["path"]));
    recorder.start_call(
        id,
        "bash",
        &json!({ "command": command, "directory": folder }),
    );
    let has_succeeded = terminal["terminalCommandState"]["exitCode"] == 0;
    recorder.finish_call(id, &terminal["terminalCommandOutput"], has_succeeded, "");
}

fn read_edits(group: &Value, recorder: &mut Recorder) {
    let (path, mut work) = (native(text_at(&group["uri"]["path"])), Work::default());
    for edit in list_at(&group["edits"]).iter().flat_map(list_at) {
        work.add_edit("", &path, "", text_at(&edit["text"]));
    }
    recorder.add_work(work);
}

/// The files that were attached or read, which are URIs at any depth.
fn note_files(value: &Value, recorder: &mut Recorder) {
    if let (true, Some(folders)) = (value["scheme"] == "file", recorder.folders()) {
        folders.give("", &native(text_at(&value["path"])));
    }
    let members = value.as_object().into_iter().flat_map(|it| it.values());
    (members.chain(list_at(value))).for_each(|inner| note_files(inner, recorder));
}
