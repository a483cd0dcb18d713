//! Cursor's editor: the chats in its table of keys and values. It calls a chat a composer, and a
//! message a bubble. It is closed source, and this goes by how others have described its store.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, Result, Row};
use serde_json::{Value, json};

use super::instructions::{LoadedFiles, Start};
use super::json::{RawRecord, list_at, text_at};
use super::key::scoped_key;
use super::prompt::own_words;
use super::recorder::{LOST_PROMPT, Recorder};
use super::session_tables::{self, Reading, SessionTables, hash_of};
use super::{Agent, AgentFolders, Environment, Finder, NewsSink, TranscriptFile};

const USER: u64 = 1;
const ASSISTANT: u64 = 2;

#[derive(Debug)]
pub struct Cursor;

impl Agent for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn title(&self) -> &'static str {
        "Cursor"
    }

    fn folders(&self, environment: &mut Environment<'_>) -> AgentFolders {
        let storage = environment.editor("Cursor").join("globalStorage");
        AgentFolders {
            home: environment.path_or("CURSOR_CONFIG_DIR", ".cursor"),
            transcripts: vec![storage.join("state.vscdb")],
        }
    }

    fn shell_variables(&self) -> &'static [&'static str] {
        &["CURSOR_AGENT"]
    }

    fn transcripts(&self, finder: Finder<'_>) -> Vec<TranscriptFile> {
        Vec::from_iter(finder.database(&finder.folder.path))
    }

    fn read(&self, transcript: &TranscriptFile, cursor: Option<&str>, sink: NewsSink<'_>) {
        session_tables::follow::<Self>(transcript, cursor, sink);
    }

    fn instruction_names(&self) -> Vec<&'static str> {
        vec!["AGENTS.md", ".cursor/rules"]
    }

    fn user_instruction_names(&self) -> &'static [&'static str] {
        &[]
    }

    /// Each rule has conditions of its own.
    fn loaded_at(&self, start: &Start<'_>) -> LoadedFiles {
        let mut loaded = LoadedFiles::default();
        loaded.add_named(start.folders_in_repository(), &["AGENTS.md"]);
        loaded
    }
}

impl SessionTables for Cursor {
    /// Its login is in the other table.
    const TABLES: &[&str] = &["cursorDiskKV"];
    const DELETES_REWOUND_TURNS: bool = true;

    fn version(_: &Connection) -> Option<String> {
        None
    }

    /// A row that is replaced gets a new number, and one that is updated nearly always a new length.
    fn sessions(database: &Connection) -> Result<BTreeMap<String, u64>> {
        let sql = "SELECT substr(key, 14), rowid, octet_length(value) FROM cursorDiskKV
                   WHERE key > 'composerData:' AND key < 'composerData;'";
        let session = |row: &Row<'_>| {
            let (id, number, length): (_, i64, Option<i64>) = row.try_into()?;
            Ok((id, hash_of((number, length))))
        };
        database.prepare(sql)?.query_map([], session)?.collect()
    }

    fn read(database: &Connection, id: &str, reading: &mut Reading) -> Result<()> {
        let Some(chat) = json_at(database, &format!("composerData:{id}"))? else {
            return Ok(());
        };
        read_facts(&chat, reading);
        // Old releases kept the bubbles within the chat.
        let headers = chat
            .get("fullConversationHeadersOnly")
            .or(chat.get("conversation"));
        reading.recorder.session.has_drifted |= headers.is_none();
        let (headers, from) = (
            headers.map(list_at).unwrap_or_default(),
            reading.from.unwrap_or(0),
        );
        for (position, header) in (0..).zip(headers).filter(|it| it.0 >= from) {
            reading.start_row(position);
            let key = format!("bubbleId:{id}:{}", text_at(&header["bubbleId"]));
            let stored = json_at(database, &key)?;
            if let Some(bubble) = stored.as_ref().or(header.get("text").and(Some(header))) {
                read_bubble(database, &chat, bubble, &mut reading.recorder)?;
            } else if header["type"] == USER {
                // Upgrades have lost rows.
                let key = scoped_key(text_at(&header["bubbleId"]), id, "");
                (reading.recorder).begin(reading.recorder.turn(&key, LOST_PROMPT));
            }
        }
        Ok(())
    }
}

/// `None` for a row that is missing or empty.
fn bytes_at(database: &Connection, key: &str) -> Result<Option<Vec<u8>>> {
    let mut select = database.prepare_cached("SELECT value FROM cursorDiskKV WHERE key = ?")?;
    let bytes = |row: &Row<'_>| Ok(row.get_ref(0)?.as_bytes().unwrap_or_default().to_vec());
    Ok((select.query_row([key], bytes).optional()?).filter(|it| !it.is_empty()))
}

fn json_at(database: &Connection, key: &str) -> Result<Option<Value>> {
    Ok(bytes_at(database, key)?.map(|bytes| RawRecord(&bytes).whole()))
}

fn read_facts(chat: &Value, reading: &mut Reading) {
    text_at(&chat["name"]).clone_into(&mut reading.title);
    let subagents = list_at(&chat["subagentComposerIds"]).iter();
    reading.subagents = subagents.map(|id| text_at(id).to_owned()).collect();
    let recorder = &mut reading.recorder;
    // It records the version of its format, and not its own.
    recorder.set_version(&format!("format-{}", chat["_v"].as_u64().unwrap_or(1)));
    recorder.session.is_subagent |= chat["subagentInfo"].is_object();
    recorder.set_millisecond(chat["createdAt"].as_i64().unwrap_or_default());
    let folder = chat["workspaceIdentifier"]["uri"]["fsPath"].as_str();
    recorder.set_folder(folder.unwrap_or(text_at(&chat["trackedGitRepos"][0]["repoPath"])));
}

fn read_bubble(
    database: &Connection,
    chat: &Value,
    bubble: &Value,
    recorder: &mut Recorder,
) -> Result<()> {
    match bubble.get("createdAt").unwrap_or(&bubble["timestamp"]) {
        Value::String(time) => recorder.set_time(time),
        time => (time.as_i64().into_iter()).for_each(|it| recorder.set_millisecond(it)),
    }
    match (bubble["type"].as_u64(), bubble["text"].as_str()) {
        (Some(USER), _) if bubble["isSimulatedMsg"] == true => recorder.close(),
        (Some(USER), Some(text)) => begin(chat, bubble, text, recorder),
        (Some(ASSISTANT), text) => {
            recorder.say(text.unwrap_or_default());
            if bubble["toolFormerData"]["name"].is_string() {
                use_tool(database, &bubble["toolFormerData"], recorder)?;
            }
        }
        (Some(USER) | None, _) => recorder.session.has_drifted = true,
        _ => {}
    }
    Ok(())
}

fn begin(chat: &Value, bubble: &Value, text: &str, recorder: &mut Recorder) {
    if recorder.session.folder.is_empty() {
        recorder.set_folder(text_at(&bubble["workspaceProjectDir"]));
    }
    let words = own_words([text].into_iter());
    let key = scoped_key(text_at(&bubble["bubbleId"]), &recorder.session.id, "");
    let turn = recorder.turn(&key, if words.is_empty() { "[image]" } else { &words });
    recorder.begin_with_mentions(turn);
    // A window may have several repositories open, and the person may attach files from anywhere.
    recorder.start_call(
        "",
        "read",
        &json!([chat["trackedGitRepos"], bubble["context"]]),
    );
}

/// A call and its result are one row, whose fields are JSON in strings.
fn use_tool(database: &Connection, call: &Value, recorder: &mut Recorder) -> Result<()> {
    let field = |name: &str| match &call[name] {
        Value::String(json) => serde_json::from_str(json).unwrap_or_else(|_| call[name].clone()),
        value => value.clone(),
    };
    let (mut input, result) = (json!({}), field("result"));
    for fields in [field("params"), field("rawArgs")] {
        match fields {
            Value::Object(fields) => fields.into_iter().for_each(|(name, it)| input[name] = it),
            Value::String(patch) => input["patch"] = patch.into(),
            _ => {}
        }
    }
    // An edit names the rows that hold the whole file before and after it.
    for (id, text) in [
        ("beforeContentId", "old_string"),
        ("afterContentId", "new_string"),
    ] {
        if let Some(key) = result[id]
            .as_str()
            .filter(|it| it.starts_with("composer.content."))
        {
            input[text] =
                String::from_utf8_lossy(&bytes_at(database, key)?.unwrap_or_default()).into();
        }
    }
    let has_succeeded = call["status"] == "completed" && call["userDecision"] != "rejected";
    record_call(
        text_at(&call["name"]),
        input,
        has_succeeded.then_some(&result),
        recorder,
    );
    Ok(())
}

/// A call by the editor or the CLI, with its result if it has succeeded.
pub(super) fn record_call(
    tool: &str,
    mut input: Value,
    result: Option<&Value>,
    recorder: &mut Recorder,
) {
    let tool = match tool {
        "Write" | "StrReplace" | "write" | "search_replace" | "edit_file" | "edit_file_v2" => {
            "edit"
        }
        "Shell" | "run_terminal_cmd" | "run_terminal_command_v2" => "bash",
        "ApplyPatch" => "apply_patch",
        other => other,
    };
    for (own, usual) in [
        ("relativeWorkspacePath", "path"),
        ("target_file", "path"),
        ("targetFile", "path"),
        ("targetDirectory", "path"),
        ("contents", "content"),
        ("code_edit", "content"),
        ("streamingContent", "content"),
        ("cwd", "workdir"),
        ("working_directory", "workdir"),
    ] {
        if let Some(value) = input.as_object_mut().and_then(|it| it.remove(own)) {
            input[usual] = value;
        }
    }
    recorder.start_call("", tool, &input);
    recorder.finish_call("", result.unwrap_or(&Value::Null), result.is_some(), "");
}
