//! Qwen Code: where its chats and its memory are, and what each record means for the turn.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::choice::choice_text;
use super::gemini_parts::{diff_in, prompt_in, texts};
use super::instructions::{LoadedFiles, Start};
use super::json::{list_at, strings_at, text_at};
use super::jsonl::{self, LineParser};
use super::key::scoped_key;
use super::lines::Lines;
use super::recorder::Recorder;
use super::session::TitleSource;
use super::subagent::add_runs_in;
use super::turn::PartKind;
use super::{
    Agent, AgentFolders, AgentMemory, Environment, Finder, MemoryScope, NewsSink, TranscriptFile,
};
use crate::discovery::disk::{Disk, Scope};
use crate::platform;
use crate::repositories::slug;

const INSTRUCTIONS: &str = "QWEN.md";

#[derive(Debug)]
pub struct QwenCode;

impl Agent for QwenCode {
    fn name(&self) -> &'static str {
        "qwen-code"
    }

    fn title(&self) -> &'static str {
        "Qwen Code"
    }

    fn folders(&self, environment: &mut Environment<'_>) -> AgentFolders {
        let home = environment.path_or("QWEN_HOME", ".qwen");
        let runtime = environment.path("QWEN_RUNTIME_DIR");
        let transcripts = vec![runtime.as_ref().unwrap_or(&home).join("projects")];
        AgentFolders { home, transcripts }
    }

    fn shell_variables(&self) -> &'static [&'static str] {
        &["QWEN_CODE", "QWEN_CODE_SESSION_ID"]
    }

    /// A chat that the user has put away lies in `chats/archive`.
    fn transcripts(&self, finder: Finder<'_>) -> Vec<TranscriptFile> {
        let chats = |project: PathBuf| finder.files_below(&project.join("chats"), 2, &is_chat);
        let projects = finder.folders_in(&finder.folder.path);
        projects.into_iter().flat_map(chats).collect()
    }

    fn read(&self, transcript: &TranscriptFile, cursor: Option<&str>, sink: NewsSink<'_>) {
        let mut above = Path::new(&transcript.path).ancestors();
        let chats = above.find(|folder| folder.ends_with("chats"));
        let subagents = chats.map(|chats| chats.with_file_name("subagents"));
        jsonl::follow::<QwenParser>(transcript, cursor, &mut |mut news| {
            if let Some(subagents) = &subagents {
                add_runs_in(subagents, transcript, &mut news.turns, read_tools);
            }
            sink(news)
        });
    }

    fn resume(&self, session: &str) -> Option<String> {
        Some(format!("qwen --resume {session}"))
    }

    /// It saves memories in the user's QWEN.md too, from any project.
    fn memory(&self, folders: &AgentFolders, disk: Disk<'_>) -> Vec<AgentMemory> {
        let mut memories = Vec::new();
        let mut add = |path, about| {
            memories.push(AgentMemory {
                path,
                about,
                left_out: &[],
            });
        };
        add(folders.home.join(INSTRUCTIONS), MemoryScope::Global);
        for projects in &folders.transcripts {
            add(projects.with_file_name("memories"), MemoryScope::Global);
            let names = disk.list(projects).unwrap_or_default();
            for (name, _) in &names {
                let memory = projects.join(name).join("memory");
                if disk.is_dir(&memory) {
                    // Memory is filed by the repository, and a chat by the folder that it began in.
                    let within = names.iter().filter(|(other, _)| other.starts_with(name));
                    let mut started = within.flat_map(|it| started_in(&projects.join(&it.0), disk));
                    let folder = started.find_map(|it| folder_named(name, &it));
                    let by_slug = || MemoryScope::Slug(slug::with_one_drive_spelling(name));
                    add(memory, folder.map_or_else(by_slug, MemoryScope::Folder));
                }
            }
        }
        memories
    }

    fn instruction_names(&self) -> Vec<&'static str> {
        vec![INSTRUCTIONS, "AGENTS.md", ".qwen/QWEN.local.md"]
    }

    fn user_instruction_names(&self) -> &'static [&'static str] {
        &[]
    }

    fn loaded_at(&self, start: &Start<'_>) -> LoadedFiles {
        let mut loaded = LoadedFiles::default();
        loaded.add_named(start.folders_in_repository(), &self.instruction_names());
        loaded.add_named(start.agent_home, &[INSTRUCTIONS]);
        loaded
    }
}

fn is_chat(name: &str) -> bool {
    name.ends_with(".jsonl") && !name.ends_with(".ledger.jsonl")
}

/// The folder that a project's chats were started in. Its name cannot be turned back into the path.
fn started_in(project: &Path, disk: Disk<'_>) -> Option<String> {
    let chats = project.join("chats");
    let names = disk.within(Scope::Clues).list(&chats).ok()?;
    names.iter().filter(|it| is_chat(&it.0)).find_map(|it| {
        let (file, _) = platform::open_regular(&chats.join(&it.0)).ok()?;
        let mut lines = Lines::new(BufReader::new(file));
        strings_at(lines.next_line().ok()??.bytes, r#""cwd""#).next()
    })
}

/// The one of `folder` and those above it that a project's `name` stands for.
fn folder_named(name: &str, folder: &str) -> Option<PathBuf> {
    let is_named = |it: &&Path| slug::encode(&it.to_string_lossy()).eq_ignore_ascii_case(name);
    Some(Path::new(folder).ancestors().find(is_named)?.to_owned())
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct QwenParser {}

impl LineParser for QwenParser {
    fn read_line(&mut self, line: &[u8], recorder: &mut Recorder) {
        recorder.read_records(line, r#""type":"user""#, read_record);
    }

    fn holds_text(&self) -> bool {
        false
    }
}

fn read_record(record: &Value, recorder: &mut Recorder) {
    let text = |key: &str| text_at(&record[key]);
    let (parts, payload) = (&record["message"]["parts"], &record["systemPayload"]);
    recorder.set_time(text("timestamp"));
    recorder.set_session(text("sessionId"));
    recorder.set_folder(text("cwd"));
    recorder.set_branch(text("gitBranch"));
    recorder.set_version(text("version"));
    recorder.set_parent(text_at(&record["forkedFrom"]["sessionId"]));
    match (text("type"), text("subtype")) {
        ("user" | "assistant", "") if !parts.is_array() => recorder.session.has_drifted = true,
        ("user", "") if matches!(text("provenance"), "real_user" | "") => {
            if let Some(prompt) = typed_in(record) {
                let key = scoped_key(text("uuid"), text("sessionId"), text("cwd"));
                let mut turn = recorder.turn(&key, &prompt);
                turn.origin.is_inherited = record["forkedFrom"].is_object();
                recorder.begin_with_mentions(turn);
            }
        }
        ("user", "mid_turn_user_message") => {
            recorder.add(PartKind::Aside, &typed_in(record).unwrap_or_default());
        }
        ("user", "cron") => recorder.leave_turn(),
        ("assistant", _) => recorder.say(&String::from_iter(texts(parts))),
        ("system", "rewind") => recorder.rewind_to(text("parentUuid")),
        ("system", "custom_title") => {
            let source = match text_at(&payload["titleSource"]) {
                "auto" => TitleSource::Model,
                _ => TitleSource::Person,
            };
            recorder.set_title(source, text_at(&payload["customTitle"]));
        }
        _ => {}
    }
    read_tools(record, recorder);
    recorder.history.note_record(text("uuid"));
}

fn typed_in(record: &Value) -> Option<String> {
    let shown = prompt_in(&record["systemPayload"]["displayText"]);
    shown.or_else(|| prompt_in(&record["message"]["parts"]))
}

fn read_tools(record: &Value, recorder: &mut Recorder) {
    for part in list_at(&record["message"]["parts"]) {
        if let Some(call) = part.get("functionCall") {
            recorder.set_folder(text_at(&record["cwd"]));
            read_call(call, recorder);
        } else if let Some(result) = part.get("functionResponse") {
            read_result(result, &record["toolCallResult"]["resultDisplay"], recorder);
        }
    }
}

fn read_call(call: &Value, recorder: &mut Recorder) {
    let (tool, input) = (text_at(&call["name"]), &call["args"]);
    recorder.start_call(text_at(&call["id"]), tool, input);
    let folder = recorder.session.folder.clone();
    if let Some(folders) = recorder.folders() {
        folders.visit(&folder);
    }
    match (tool, recorder.questions()) {
        ("ask_user_question", Some(asked)) => asked.extend_from_slice(list_at(&input["questions"])),
        ("exit_plan_mode", _) => recorder.add(PartKind::Plan, text_at(&input["plan"])),
        _ => {}
    }
}

fn read_result(result: &Value, display: &Value, recorder: &mut Recorder) {
    let response = &result["response"];
    // Only the display has git's words at the start of a line, and a subagent records none.
    let output = text_at(&response["output"]).replacen("\nOutput: ", "\n", 1);
    let searched = Value::from_iter([output.into(), display.clone()] as [Value; 2]);
    let has_succeeded = response.get("error").is_none();
    recorder.finish_call(
        text_at(&result["id"]),
        &searched,
        has_succeeded,
        diff_in(display),
    );
    if display["type"] == "task_execution" {
        recorder.add(PartKind::Report, text_at(&display["result"]));
    }
    for reply in list_at(&display["answers"]) {
        let asked = recorder.questions().map_or(&[][..], |it| it.as_slice());
        let question = asked.iter().rfind(|it| it["question"] == reply["question"]);
        let choice = choice_text(question.unwrap_or(reply), &[text_at(&reply["answer"])]);
        recorder.add(PartKind::Choice, &choice);
    }
}
