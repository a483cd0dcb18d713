//! Cursor's CLI. Its transcripts have no ids, no results of tools, and times only in the prompts.
//! It is closed source, and this goes by how others have described them.

use std::io;
use std::path::Path;

use foldhash::HashSet;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde_json::Value;

use super::cursor::{Cursor, record_call};
use super::instructions::{LoadedFiles, Start};
use super::json::{RawRecord, list_at, text_at, whole_text};
use super::key::key_by_start;
use super::prompt::{element, is_from_a_program};
use super::recorder::Recorder;
use super::truncation::with_rewinds;
use super::{Agent, AgentFolders, Environment, Finder, NewsSink, Replay, TranscriptFile, jsonl};

#[derive(Debug)]
pub struct CursorCli;

impl Agent for CursorCli {
    fn name(&self) -> &'static str {
        "cursor-cli"
    }

    fn title(&self) -> &'static str {
        "Cursor CLI"
    }

    fn folders(&self, environment: &mut Environment<'_>) -> AgentFolders {
        let home = Cursor.folders(environment).home;
        let transcripts = vec![home.join("projects")];
        AgentFolders { home, transcripts }
    }

    /// The editor also writes its chats here. Only those of the CLI have a folder in `chats`.
    fn transcripts(&self, finder: Finder<'_>) -> Vec<TranscriptFile> {
        let projects = &finder.folder.path;
        let workspaces = finder.folders_in(&projects.with_file_name("chats"));
        let chats = Vec::from_iter(workspaces.iter().flat_map(|it| finder.folders_in(it)));
        let ids = HashSet::from_iter(chats.iter().filter_map(|it| it.file_name()?.to_str()));
        let is_chat = |name: &str| {
            name.strip_suffix(".jsonl")
                .is_some_and(|id| ids.contains(id))
        };
        let projects = finder.folders_in(projects).into_iter();
        let files =
            projects.flat_map(|it| finder.files_below(&it.join("agent-transcripts"), 2, &is_chat));
        files.collect()
    }

    fn read(&self, transcript: &TranscriptFile, cursor: Option<&str>, sink: NewsSink<'_>) {
        with_rewinds(cursor, sink, |_, sink| {
            let mut replay = Replay::new(transcript, None, sink);
            let mut outcome = Ok(());
            let _ = replay.session(|recorder| outcome = read_chat(transcript, recorder));
            replay.finish(outcome);
        });
    }

    fn resume(&self, session: &str) -> Option<String> {
        Some(format!("cursor-agent --resume {session}"))
    }

    fn instruction_names(&self) -> Vec<&'static str> {
        Cursor.instruction_names()
    }

    fn user_instruction_names(&self) -> &'static [&'static str] {
        Cursor.user_instruction_names()
    }

    fn loaded_at(&self, start: &Start<'_>) -> LoadedFiles {
        Cursor.loaded_at(start)
    }
}

fn read_chat(transcript: &TranscriptFile, recorder: &mut Recorder) -> io::Result<()> {
    let (path, finder) = (
        Path::new(&transcript.path),
        Finder::unwatched(&transcript.folder),
    );
    let id = path.file_stem().unwrap_or_default();
    recorder.set_session(&id.to_string_lossy());
    // The name of the transcript's folder cannot be turned back into a path.
    for workspace in finder.folders_in(&finder.folder.path.with_file_name("chats")) {
        if let Ok(facts) = whole_text(&workspace.join(id).join("meta.json").to_string_lossy()) {
            recorder.set_folder(text_at(&RawRecord(facts.as_bytes()).whole()["cwd"]));
        }
    }
    let subagents = finder.files_below(&path.with_file_name("subagents"), 1, &jsonl::is_named_so);
    let mut prompts = Vec::new();
    for line in whole_text(&transcript.path)?.lines() {
        recorder.start_line();
        recorder.read_records(line.as_bytes(), "<user_query>", |record, recorder| {
            let content = &record["message"]["content"];
            match text_at(&record["role"]) {
                "" => {}
                _ if !content.is_string() && !content.is_array() => {
                    recorder.session.has_drifted = true
                }
                "user" => user(content, &mut prompts, recorder),
                "assistant" => assistant(content, &subagents, recorder),
                _ => {}
            }
        });
    }
    Ok(())
}

/// `prompts` gathers what tells the earlier ones apart.
fn user(content: &Value, prompts: &mut Vec<String>, recorder: &mut Recorder) {
    let texts = list_at(content).iter().map(|block| text_at(&block["text"]));
    let text = Vec::from_iter(texts.chain(content.as_str())).join("\n");
    let plain = Some(text.trim()).filter(|it| !it.starts_with('<'));
    let prompt = element(&text, "user_query").or(plain).unwrap_or_default();
    recorder.close();
    if prompt.is_empty() || is_from_a_program(prompt) {
        return;
    }
    let before_prompt = text.split("<user_query>").next().unwrap_or_default();
    let time = element(before_prompt, "timestamp");
    // Turns of one minute are kept in order.
    if let Some(time) = time.and_then(parsed_time) {
        recorder.set_millisecond(time.as_millisecond() + prompts.len() as i64);
    }
    // Its position would change if earlier turns were dropped, so only its own repeats are counted.
    let (start, folder) = (
        time.unwrap_or(&recorder.session.id),
        &recorder.session.folder,
    );
    let own = key_by_start(start, folder, prompt);
    let repeats = prompts.iter().filter(|it| **it == own).count();
    let key = key_by_start(&format!("{repeats} {start}"), folder, prompt);
    prompts.push(own);
    recorder.begin_with_mentions(recorder.turn(&key, prompt));
}

/// Such as `Sunday, Jul 26, 2026, 1:06 PM (UTC+5:30)`.
fn parsed_time(text: &str) -> Option<Timestamp> {
    let (local, offset) = text.strip_suffix(')')?.split_once(" (UTC")?;
    let local = DateTime::strptime("%A, %b %d, %Y, %I:%M %p", local).ok()?;
    let (hours, minutes) = offset.split_once(':').unwrap_or((offset, ""));
    let [hours, minutes] =
        [hours, minutes].map(|it| i32::from(it.parse::<i8>().unwrap_or(0)).abs());
    let sign = if offset.starts_with('-') { -1 } else { 1 };
    let offset = Offset::from_seconds(sign * 60 * (60 * hours + minutes));
    offset.ok()?.to_timestamp(local).ok()
}

/// With no result to go by, every edit counts.
fn assistant(content: &Value, subagents: &[TranscriptFile], recorder: &mut Recorder) {
    recorder.say(text_at(content));
    for block in list_at(content) {
        match (text_at(&block["type"]), text_at(&block["name"])) {
            ("text", _) => recorder.say(text_at(&block["text"]).trim_end_matches("[REDACTED]")),
            ("tool_use", tool) => {
                record_call(tool, block["input"].clone(), Some(&Value::Null), recorder);
                if tool == "Task" {
                    subagents
                        .iter()
                        .for_each(|it| note_folders_of(it, recorder));
                }
            }
            _ => {}
        }
    }
}

/// Nothing tells which call began a subagent, so a turn that began any has worked wherever one did.
fn note_folders_of(subagent: &TranscriptFile, recorder: &mut Recorder) {
    for line in whole_text(&subagent.path).unwrap_or_default().lines() {
        let record = RawRecord(line.as_bytes()).whole();
        for block in list_at(&record["message"]["content"]) {
            record_call(
                text_at(&block["name"]),
                block["input"].clone(),
                None,
                recorder,
            );
        }
    }
}
